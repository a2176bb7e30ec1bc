"""How well two visits are compared, each figure beside its target. Prints one Markdown table.

python benchmarks/changes.py DATA [--model NAME] [trials] [masks_given] [unseen] [bridge] [tunnel]

`trials` takes some minutes.
"""

import os
from collections import defaultdict
from dataclasses import replace
from functools import cache
from itertools import permutations
from pathlib import Path
from tempfile import TemporaryDirectory

import cv2
import finding
import numpy as np

import crackline
from crackline.changes.model import GROWTH
from crackline.evaluate.scores import Counts, count
from crackline.geometry import heading
from crackline.io.colour import to_linear
from crackline.io.folders import files_below
from crackline.io.masks import read_mask
from crackline.io.photos import read_photo, write_picture
from crackline.synth import crack_shape
from crackline.synth.noise import log_uniform
from crackline.synth.revisit import any_camera, shortened, visit, widened

SPLIT = os.environ.get("SPLIT", "test")  # develop on train
SEED = 8  # take another whenever a miss has shaped the method
SIDE_PX, WIDTHS_PX, GROWN_PX, WIDER = 520, (3, 12), 50, 1.3
TRIALS = {"unchanged": 100, "wider": 60, "longer": 40, "new": 40, "a little wider": 40}
CLOSE_UPS = ("640.jpg", "659.jpg", "662.jpg")


@cache
def backgrounds(data):
    """Sound concrete: walls with joints and tie holes, and bridges."""
    sets = (data / "segmentation" / name / SPLIT for name in ("crack-free", "cracksight"))
    files = [file for folder in sets for file in files_below(folder / "images")]
    return [file for file in files if not read_photo(file.parents[1] / "masks" / f"{file.stem}.png").rgb.any()]


def background(rng, data):
    rgb = read_photo(rng.choice(backgrounds(data))).rgb[:SIDE_PX, :SIDE_PX]
    return cv2.resize(rgb, (SIDE_PX, SIDE_PX), interpolation=cv2.INTER_CUBIC)


def trial(data, model, kind, number, *, gives_masks=False):
    """The crack's row, if there is one; its true width; and the factor by which that grew. Every second is in sRGB."""
    rng = np.random.default_rng([SEED, number, SPLIT == "test", *kind.encode()])
    wall, width = to_linear(background(rng, data)), log_uniform(rng, *WIDTHS_PX)
    reach, middle = heading(rng.uniform(0, 360)) * rng.uniform(110, 165), SIDE_PX / 2
    crack = crack_shape(
        rng, middle - reach, middle + reach, width, roughness=rng.uniform(0.12, 0.2), grain=max(6, width)
    )
    factor = {"wider": WIDER, "a little wider": rng.uniform(1.05, 1.3)}.get(kind, 1)
    earlier = {"longer": [shortened(crack, GROWN_PX)], "new": []}.get(kind, [crack])
    tone = ("camera", "srgb")[number % 2]
    cameras = [any_camera(rng) if tone == "camera" else replace(any_camera(rng), contrast=1) for _ in range(2)]
    before, first_mask = visit(rng, wall, earlier, is_first=True, camera=cameras[0])
    after, mask = visit(rng, wall, [widened(crack, factor)], is_first=False, camera=cameras[1])
    if kind == "blurred":
        before = cv2.GaussianBlur(before, (0, 0), rng.uniform(2, 6))
    if kind == "smeared":  # in grey levels, as an editor does it, and not in light
        reach = heading(rng.uniform(0, 180)) * rng.uniform(2.5, 8)
        smear = cv2.line(
            np.zeros((21, 21), np.uint8), *np.int32(16 * (10 + np.array([reach, -reach]))), 255, 1, cv2.LINE_AA, 4
        )
        after = cv2.filter2D(after, -1, smear / smear.sum())
    if kind == "hidden":  # by other concrete, or by a plain sheet
        line, cover = crack.strokes[0].points, np.zeros(before.shape[:2], np.uint8)
        ends = line[[0, int(rng.uniform(0.3, 1) * (len(line) - 1))]].astype(np.int32)
        cv2.polylines(cover, [ends], False, 1, int(rng.uniform(70, 130)))
        before = np.where(
            cover[..., None], background(rng, data)[::-1] if number % 4 < 2 else np.uint8(rng.uniform(30, 220)), before
        )
    with TemporaryDirectory() as name:
        for visit_name, rgb, marked, scale in (("before", before, first_mask, 1), ("after", after, mask, None)):
            write_picture(masks := Path(name, "masks", f"{visit_name}.png"), marked)
            options = {"masks": masks} if gives_masks else {"model": model}
            write_picture(photo := Path(name, f"{visit_name}.png"), rgb)
            crackline.inspect_into(Path(name, visit_name), photo, mm_per_px=scale, tone=tone, workers=1, **options)
        try:
            rows = crackline.compare(Path(name, "before"), Path(name, "after")).changes
        except crackline.UsageError:
            rows = ()
    on_crack_px = [(lines(row.stretches, SIDE_PX) & mask).sum() * bool(row.source) for row in rows]
    return rows[np.argmax(on_crack_px)] if any(on_crack_px) else None, crack, factor


def growth_found(tried):
    truths = {
        "wider": ("width_change_mm", lambda crack: (WIDER - 1) * crack.median_width, 0.3),
        "longer": ("length_change_mm", lambda _: GROWN_PX, 0.15),
        "new": ("length_change_mm", lambda crack: crack.length, 0.15),
    }
    for kind, (column, truth, tolerance) in truths.items():
        found = [(row, crack) for row, crack, _ in tried[kind] if row and kind in row.change]
        errors = np.abs([getattr(row, column) / truth(crack) - 1 for row, crack in found])
        listed = sum(bool(row and row.crack_id) for row, _, _ in tried[kind])
        yield (
            f"{len(tried[kind])} that are {kind}: listed; found so; of those, within {tolerance:.0%}; median error",
            f"{listed}; {len(found)}; {(errors <= tolerance).sum()}; {np.median(errors):.0%}",
            "95%",
        )


def masks_given(data, model):
    """The same trials with true masks, which leaves the finder out."""
    kinds = ("wider", "longer", "new")
    yield from growth_found(
        {kind: [trial(data, model, kind, n, gives_masks=True) for n in range(TRIALS[kind])] for kind in kinds}
    )


def trials(data, model):
    tried = {kind: [trial(data, model, kind, number) for number in range(count)] for kind, count in TRIALS.items()}
    yield from growth_found(tried)
    rows = [row for row, _, _ in tried["unchanged"]]
    changed = sum(bool(row) and row.change not in ("unchanged", "not comparable") for row in rows)
    compared = [(row, crack) for row, crack, _ in tried["unchanged"] if row and row.smallest_width_change_mm]
    smallest = np.median([row.smallest_width_change_mm / crack.median_width for row, crack in compared])
    yield (
        f"{len(rows)} unchanged: called changed; compared; median smallest change, as a share of the width",
        f"{changed}; {len(compared)}; {smallest:.0%}",
        "2%",
    )
    by_size = defaultdict(list)
    for row, crack, factor in (*tried["wider"], *tried["a little wider"]):
        if row and row.smallest_width_change_mm:
            times = (factor - 1) * crack.median_width / row.smallest_width_change_mm
            by_size[int(np.digitize(times, (0.75, 1.25)))].append("wider" in row.change)
    yield (
        "Widenings that are found, at under 0.75 times the stated smallest; at about that; at over 1.25 times",
        "; ".join(f"{sum(by_size[size])} of {len(by_size[size])}" for size in range(3)),
        "few; half; all",
    )


def unseen(data, model):
    for kind, photo in (("hidden", "earlier"), ("blurred", "earlier"), ("smeared", "later")):
        rows = [trial(data, model, kind, number)[0] for number in range(30)]
        grown = sum(bool(row) and row.change in GROWTH for row in rows)
        yield f"{len(rows)} unchanged cracks that the {photo} photo has {kind}: called grown", str(grown), "0"


def bridge(data, model):
    with TemporaryDirectory() as name:
        for photo in CLOSE_UPS:
            options = {"scales": data / "revisits/bridge/scales.csv", "model": model}
            crackline.inspect_into(Path(name, photo), data / "revisits/bridge/images" / photo, **options)
        for before, after in permutations(CLOSE_UPS, 2):
            rows = crackline.compare(Path(name, before), Path(name, after)).changes
            main = next(row for row in rows if (row.crack_id, row.before_crack_id) == (1, 1))
            yield (
                f"The bridge, {before} to {after}: its main crack, change and smallest change; rows that have grown",
                f"{main.change}, {main.width_change_mm:+.2f} and {main.smallest_width_change_mm:.2f} mm; "
                f"{sum(row.change in GROWTH for row in rows)} of {len(rows)}",
                "compared; none",
            )


def tunnel(data, model):
    folder = data / "revisits/tunnel"
    with TemporaryDirectory() as name:
        for each in ("without", "with"):
            crackline.inspect_into(Path(name, each), folder / each, model=model)
        rows = crackline.compare(Path(name, "without"), Path(name, "with")).changes
    pooled, false, drawn = defaultdict(Counts), 0, 0
    for file in files_below(folder / "labels"):
        label, own = read_mask(file, (512, 512)), [row for row in rows if Path(row.source).stem == file.stem]
        kind, grown = file.stem.partition("-")[0], [row for row in own if row.change in GROWTH]
        pooled[kind, "rows"] += count(lines(each for row in grown for each in row.stretches), label)
        pooled[kind, "stretches"] += count(
            lines(each for row in grown for each in row.stretches if each.kind == "new"), label
        )
        pooled[kind, "all"] += count(lines(each for row in own if row.crack_id for each in row.stretches), label)
        if kind == "drawn":
            drawn += 1
            for row in (row for row in own if row.change not in ("unchanged", "not comparable")):
                new = lines(each for each in row.stretches if each.kind == "new")
                false += not new.any() or count(new, label).line_precision < 0.5
    for kind, target in (("real", "0.75"), ("drawn", "")):
        yield (
            f"Tunnel, {kind}: centre-line F1 of the grown rows; of their new stretches; of all later rows",
            "; ".join(f"{pooled[kind, part].line_f1:.3f}" for part in ("rows", "stretches", "all")),
            target,
        )
    yield f"False changes on the {drawn} drawn tiles", str(false), str(drawn // 5)


def lines(stretches, side_px=512):
    canvas = np.zeros((side_px, side_px), np.uint8)
    return cv2.polylines(canvas, [np.int32(each.points_px) for each in stretches], False, 1, 2) > 0


SECTIONS = {each.__name__: each for each in (trials, masks_given, unseen, bridge, tunnel)}

if __name__ == "__main__":
    finding.print_table(SECTIONS, __doc__)
