"""Speed and memory, as ratios within one run. It prints the tables of docs/speed.md.

python benchmarks/speed.py DATA            # all but the slowest
python benchmarks/speed.py DATA --large    # and 200 photos, a 420 MP mosaic and 5,000 small photos
python benchmarks/speed.py DATA --only commands --rows pier --repeats 1
"""

import argparse
import csv
import os
import platform
import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from math import prod
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import cv2
import numpy as np
import psutil
import speed_inputs as inputs
from threadpoolctl import threadpool_limits
from yardstick import resnet_onnx, yardstick_seconds_per_megapixel

from crackline.find.pyramid import pyramid
from crackline.find.unet import UNetFinder
from crackline.io.photos import picture_bytes, read_photo, stored_size
from crackline.io.video import Video
from crackline.measure import measure
from crackline.measure.capture import check_capture
from crackline.models.card import BUNDLED, CARD_FILE, JUDGE_FILE, NETWORK_FILE
from crackline.report.pictures import picture_files
from crackline.scale.marker import find_markers
from crackline.tiling import in_parallel, thread_limit, usable_cores
from crackline.trace import trace

_TUNING = ("MALLOC_", "OMP_", "OPENBLAS_", "PYTHONDONTWRITEBYTECODE")  # a user has none of these set
_CRACKLINE = (sys.executable, "-m", "crackline")
_SECTIONS = ("commands", "networks", "stages", "memory", "hard", "start", "mosaic", "many")
_ROWS = ("photos", "pier", "pan", "survey")


@dataclass(frozen=True)
class Cost:
    seconds: float
    peak_mb: float
    """The largest sum over the command's processes of their resident memory, shared pages counted in each."""


class Bench:
    def __init__(self, data: Path, scratch: Path, chosen: Sequence[str], repeats: int, *, by_cpu_time: bool) -> None:
        self.data, self.field, self.scratch = data, data / "field", scratch
        self.chosen, self.repeats, self.by_cpu_time = chosen, repeats, by_cpu_time
        self.out = scratch / "out"
        self.cores = 1 if by_cpu_time else usable_cores()
        self.clock = time.process_time if by_cpu_time else time.perf_counter
        self.pier = self.field / inputs.PIER
        self.run(*_CRACKLINE, "inspect", inputs.small_photos(scratch / "warm", 1), "--out", self.out)

    def run(self, *command: object) -> Cost:
        environment = {name: value for name, value in os.environ.items() if not name.startswith(_TUNING)}
        start, cpu_start, peak, family, polls = time.perf_counter(), _cpu_of_children(), 0, [], 0
        process = psutil.Popen(
            list(map(str, command)), env=environment, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL
        )
        while process.poll() is None:
            with suppress(psutil.Error):
                family = family if polls % 12 else [process, *process.children(recursive=True)]
                peak = max(peak, sum(member.memory_info().rss for member in family))
            polls += 1
            time.sleep(0.02)
        seconds = _cpu_of_children() - cpu_start if self.by_cpu_time else time.perf_counter() - start
        return Cost(seconds, peak / 1e6)

    def inspect(self, path: Path, *options: object, may_fail: bool = False) -> Cost:
        shutil.rmtree(self.out, ignore_errors=True)
        cost = self.run(*_CRACKLINE, "inspect", path, "--out", self.out, *options)
        if not may_fail and (failed := [row for row in self.rows("inputs") if row["status"] != "ok"]):
            raise SystemExit(f"{failed[0]['source']}: {failed[0]['message']}")
        return cost

    def rows(self, table: str) -> list[dict[str, str]]:
        with (self.out / f"{table}.csv").open(encoding="utf-8-sig", newline="") as file:
            return list(csv.DictReader(file))

    def timed(self, work: Callable[[], object]) -> float:
        start = self.clock()
        work()
        return self.clock() - start

    @cached_property
    def yardstick(self) -> float:
        return yardstick_seconds_per_megapixel(self.cores, self.clock)

    def commands(self) -> None:
        rows = []
        for name, megapixels, arguments in map(self._command, self.chosen):
            costs = [self.inspect(*arguments) for _ in range(self.repeats)]
            seconds = sorted(cost.seconds for cost in costs)
            spread = f"{median(seconds):.1f} ({seconds[0]:.1f} to {seconds[-1]:.1f})"
            ratio, peak_mb = self.yardstick * megapixels / median(seconds), median(cost.peak_mb for cost in costs)
            rows.append((name, f"{megapixels:.0f}", spread, f"{ratio:.0f}", f"{peak_mb:,.0f}"))
        print(f"The yardstick takes {self.yardstick:.2f} s per MP. Medians of {self.repeats}.\n")
        _table(("Whole command on", "MP", "Seconds", "Times the yardstick's rate", "Peak MB"), rows)

    def _command(self, row: str) -> tuple[str, float, tuple[object, ...]]:
        """A row's name, its megapixels, and what `inspect` is given."""
        if row == "pier":
            return "the bridge pier", prod(stored_size(self.pier)) / 1e6, (self.pier,)
        if row == "pan":
            video = Video((stereo := self.data / "rendered/stereo") / "pan.mp4")
            left_megapixels = sum(1 for _ in video) * prod(video.size) / 2e6
            return "the rendered stereo pan", left_megapixels, (video.path, "--stereo", stereo / "rig.yml")
        count = {"photos": 13, "survey": 200}[row]
        folder = inputs.copies(inputs.bridge_photos(self.data), self.scratch / row, count)
        megapixels = sum(prod(stored_size(file)) for file in folder.iterdir()) / 1e6
        return f"{count} bridge photos, `--no-merge`", megapixels, (folder, "--no-merge")

    def networks(self) -> None:
        rgb = read_photo(self.pier).rgb
        rates = {
            "Yardstick: the stereo paper's U-Net, forward pass alone": self.yardstick,
            "ResNet-18 U-Net alone, same tiling": self._network(resnet_onnx(), rgb[:2048, :2048]),
            "Our network alone in floats, same tiling": self._network(
                (BUNDLED / NETWORK_FILE).read_bytes(), rgb[:3072, :3072]
            ),
            "Our network alone as bundled, same tiling": self._network(None, rgb[:3072, :3072]),
        }
        rows = [(name, f"{rate:.3f}", f"{self.yardstick / rate:.0f}") for name, rate in rates.items()]
        _table(("What runs", "Seconds per MP", "Times the yardstick's rate"), rows)

    def _network(self, onnx: bytes | None, rgb: np.ndarray) -> float:
        folder = BUNDLED
        if onnx:
            folder = self.scratch
            for name in (CARD_FILE, JUDGE_FILE):
                shutil.copy(BUNDLED / name, folder)
            (folder / NETWORK_FILE).write_bytes(onnx)
        finder = UNetFinder(folder)
        with thread_limit(self.cores):
            finder.probabilities(rgb)  # as for the yardstick, a first pass brings the memory in
            return min(self.timed(lambda: finder.probabilities(rgb)) for _ in range(3)) / (rgb.size / 3e6)

    def stages(self) -> None:
        """The steps of `inspect_scene`, one by one. What the whole command takes beyond them is the last row."""
        finder, spent = UNetFinder(), {}

        def stage(name: str, work: Callable[[], object]) -> object:
            start = self.clock()
            result = work()
            spent[name] = spent.get(name, 0) + self.clock() - start
            return result

        cv2.setNumThreads(self.cores)
        with threadpool_limits(1), thread_limit(self.cores):
            photo = stage("Decode", lambda: read_photo(self.pier))
            stage("Look for a target, check the capture", lambda: (find_markers(photo), check_capture(photo, None)))
            stage(first := "Network, at three sizes", lambda: pyramid(photo.rgb, finder.probabilities))
            found = stage(rest := "Judge the marks, and look again", lambda: finder.find(photo))
            spent[rest] -= spent[first]
            networks = stage("Trace", lambda: trace(found.mask))
            cracks = stage("Measure", lambda: in_parallel(lambda one: measure(photo, [one])[0], networks))
            stage(
                "Encode mask and pictures",
                lambda: (picture_bytes(found.mask, ".png"), picture_files("a", photo.rgb, cracks)),
            )
        whole = median(self.inspect(self.pier).seconds for _ in range(self.repeats))
        spent["Start, write and report: the rest"] = whole - sum(spent.values())
        rows = [(name, f"{seconds:.2f}", f"{seconds / whole:.0%}") for name, seconds in spent.items()]
        _table((f"Stage on the bridge pier ({len(cracks)} cracks)", "Seconds", "Share"), rows)

    def memory(self) -> None:
        rows = []
        for count in (1, 2, 20):
            folder = inputs.copies([self.pier], self.scratch / f"piers{count}", count)
            cost = self.inspect(folder, "--no-merge", *(("--workers", 2) if self.by_cpu_time else ()))
            rows.append((count, f"{cost.peak_mb:,.0f}"))
        _table(("Copies of the bridge pier", "Peak MB, all processes"), rows)

    def hard(self) -> None:
        usual = self.field / "phone-rotated.JPG"
        seconds, rows = self.inspect(usual).seconds, []
        for name, path in inputs.hard_photos(self.scratch / "hard", read_photo(usual).size).items():
            ratio, (result,) = self.inspect(path, may_fail=True).seconds / seconds, self.rows("inputs")
            branches = sum(int(row["branches"]) for row in self.rows("cracks"))
            rows.append((name, f"{ratio:.1f}", f"{branches} branches" if result["status"] == "ok" else "refused"))
        _table(("8 MP of", "Times a usual photo's time", "Outcome"), rows)

    def start(self) -> None:
        commands = {"import numpy": (sys.executable, "-c", "import numpy"), "crackline --help": (*_CRACKLINE, "--help")}
        seconds = {name: min(self.run(*command).seconds for _ in range(5)) for name, command in commands.items()}
        rows = [(f"`{name}`", f"{each:.2f}", f"{each / seconds['import numpy']:.1f}") for name, each in seconds.items()]
        _table(("Start", "Seconds", "Ratio"), rows)

    def mosaic(self) -> None:
        rows, path = [], self.scratch / "mosaic.tif"
        for width, height in ((8400, 5000), (30_000, 14_000)):
            true_px, megapixels = inputs.mosaic(path, (width, height)), width * height / 1e6
            cost, cracks = self.inspect(path, *(("--workers", 2) if self.by_cpu_time else ())), self.rows("cracks")
            error = float(cracks[0]["length_mm"]) / inputs.MOSAIC_MM_PER_PX / true_px - 1
            rate = f"{cost.seconds / megapixels:.3f}"
            rows.append((f"{megapixels:.0f} MP", rate, f"{cost.peak_mb:,.0f}", len(cracks), f"{error:+.2%}"))
        _table(("Tiled GeoTIFF, one crack across", "Seconds per MP", "Peak MB", "Cracks", "Error of length"), rows)

    def many(self) -> None:
        rows = []
        for count in (500, 5000):
            cost = self.inspect(inputs.small_photos(self.scratch / f"many{count}", count))
            rows.append((f"{count:,}", f"{1000 * cost.seconds / count:.0f}", f"{cost.peak_mb:,.0f}"))
        _table(("Photos of 320 x 240 px", "Milliseconds each", "Peak MB"), rows)


def _cpu_of_children() -> float:
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def _table(columns: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    for cells in (columns, ["---"] * len(columns), *rows):
        print("|", " | ".join(map(str, cells)), "|")
    print(flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the data's root, laid out as docs/data.md says")
    parser.add_argument("--large", action="store_true", help="add the 200 photos, the mosaics and the small photos")
    parser.add_argument("--only", nargs="+", choices=_SECTIONS, help="just these tables")
    parser.add_argument("--rows", nargs="+", choices=_ROWS, help="just these rows of the first table")
    parser.add_argument("--repeats", type=int, default=5, help="of each row of the first table")
    parser.add_argument("--cpu-time", action="store_true", help="for a busy machine: pin it to one core, and use this")
    options = parser.parse_args()
    with TemporaryDirectory() as scratch:
        rows = options.rows or _ROWS[: None if options.large else -1]
        bench = Bench(options.data, Path(scratch), rows, options.repeats, by_cpu_time=options.cpu_time)
        clock = "CPU time" if options.cpu_time else "wall-clock time"
        print(f"{platform.system()} {platform.machine()}, cores used: {bench.cores}, {clock}.\n")
        for section in options.only or _SECTIONS[: None if options.large else -2]:
            getattr(bench, section)()


if __name__ == "__main__":
    main()
