"""How the summaries and report.html scale from 100 to 1,000 photos of 20 cracks each.

Run: python benchmarks/report.py. It needs Playwright, and Chromium on the PATH. The photos are copies of one result
under other names.
"""

import os
import shutil
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import sync_playwright

import crackline
from crackline.cli.console import show_table
from crackline.io.photos import write_picture
from crackline.report import write_summaries
from crackline.review.session import Request, Session
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape, render

COUNTS, CRACKS = (100, 1000), 20
QUIET = [f"--disable-{name}" for name in ("gpu", "quic", "background-networking", "component-update", "sync")]


def one_result(scratch: Path) -> ResultFolder:
    rng = np.random.default_rng(0)
    shapes = [crack_shape(rng, (30, y), (370, y), 1 + y / 200, roughness=0.02) for y in range(30, 50 * CRACKS, 50)]
    scene = render(rng, (400, 50 * CRACKS + 20), shapes)
    write_picture(scratch / "wall.png", scene.rgb)
    write_picture(scratch / "mask.png", scene.mask(4))
    options = {"masks": scratch / "mask.png", "mm_per_px": 0.1, "standard": "en1992:XC3"}
    crackline.inspect(scratch / "wall.png", out=scratch / "one", **options)
    return ResultFolder(scratch / "one")


def multiplied(one: ResultFolder, count: int) -> ResultFolder:
    many, index, record = ResultFolder(one.path.with_name(str(count))), one.read_index(), one.read_record("wall.png")
    assert record
    entries = [index.inputs[0].model_copy(update={"source": f"{n}.png", "sha256": str(n)}) for n in range(count)]
    for entry in entries:
        result = record.result.model_copy(update={"source": entry.source})
        many.write(record.model_copy(update={"sha256": entry.sha256, "result": result}).files)
        many.part("views", entry.source).mkdir(parents=True)
        os.link(one.part("views", "wall.png") / "preview.jpg", many.part("views", entry.source) / "preview.jpg")
    many.write_index(index.model_copy(update={"inputs": tuple(entries)}))
    shutil.copy(one.path / "report-settings.json", many.path)
    return many


def cpu_seconds(action) -> float:
    start = time.process_time()
    action()
    return time.process_time() - start


def page_seconds(report: Path) -> tuple[float, float]:
    """The page's own CPU time until the worst crack is shown, and to sort the schedule."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.set_default_timeout(120_000)
        probe = page.context.new_cdp_session(page)
        probe.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            return next(
                m["value"] for m in probe.send("Performance.getMetrics")["metrics"] if m["name"] == "TaskDuration"
            )

        page.goto(report.as_uri())
        page.wait_for_selector("#detail canvas")
        opening = busy()
        page.evaluate("document.querySelectorAll('#crack-table th button')[2].click()")
        return opening, busy() - opening


def measured(folder: ResultFolder) -> list[float]:
    first = cpu_seconds(lambda: write_summaries(folder))
    session = Session(folder, None, lambda: None)
    request = Request(source="7.png", revision=session.state("7.png")["revision"], action="reject", crack_id=1)
    edit, again = cpu_seconds(lambda: session.act(request)), cpu_seconds(lambda: write_summaries(folder))
    report = folder.path / "report.html"
    return [first, edit, again, *page_seconds(report), report.stat().st_size / 1e6]


def main() -> None:
    with TemporaryDirectory() as scratch:
        one = one_result(Path(scratch))
        few, many = (measured(multiplied(one, count)) for count in COUNTS)
    names = ("First summaries, s", "An edit, s", "Summaries after it, s", "Opening, s", "Sorting, s", "report.html, MB")
    rows = [(name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.1f}") for name, a, b in zip(names, few, many, strict=True)]
    show_table(("CPU time", *(f"{count:,} photos" for count in COUNTS), "Ratio"), rows)


if __name__ == "__main__":
    main()
