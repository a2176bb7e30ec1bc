"""How the summaries, report.html and the review scale from 100 to 1,000 photos of 20 cracks each.

Run: python benchmarks/report.py. It needs Playwright, and Chromium on the PATH. The photos are copies of one result
under other names.
"""

import os
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from playwright.sync_api import Page, sync_playwright

import crackline
from crackline.cli.console import show_table
from crackline.io.photos import write_picture
from crackline.report.refresh import write_summaries
from crackline.review.session import Request, Session
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape, render

COUNTS, CRACKS = (100, 1000), 20
PAUSE_MS = 700
EDITS = (
    *['judge("accept")', 'judge("reject")'] * 3,
    'act("gauge", { crack_id: 7, at_px: middle(7), width_mm: 0.3, governs: true })',
    'act("measure", { crack_id: 8, edges_px: [middle(8), middle(8).map((px) => px + 2)], governs: true })',
    *(f'act("{action}", {{ crack_id: 9, points_px: [middle(9)] }})' for action in ("leave out", "split")),
    'act("join", { crack_id: 10, other_id: 11 })',
    'act("delete", { crack_id: 12, points_px: [middle(12)] })',
    'act("note", { crack_id: 13, text: "damp" })',
    "judgeMany([], order.filter(isUnjudged))",
    "undo()",
)
TIMED = """async () => {
    const middle = (number) => pointsOf(markKeyed(number).lines[0])[40];
    const [server, start] = [await serverSeconds(), performance.now()];
    await %s;
    const [used] = await Promise.all([serverSeconds(), new Promise(requestAnimationFrame)]);
    return [used - server, (performance.now() - start) / 1000];
}"""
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


@contextmanager
def browser_page() -> Iterator[tuple[Page, Callable[[], float]]]:
    """With a clock of the page's own CPU time."""
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET).new_page()
        page.set_default_timeout(120_000)
        probe = page.context.new_cdp_session(page)
        probe.send("Performance.enable", {"timeDomain": "threadTicks"})

        def busy() -> float:
            metrics = probe.send("Performance.getMetrics")["metrics"]
            return next(metric["value"] for metric in metrics if metric["name"] == "TaskDuration")

        yield page, busy


def page_seconds(report: Path) -> tuple[float, float]:
    """The page's own CPU time until the worst crack is shown, and to sort the schedule."""
    with browser_page() as (page, busy):
        page.goto(report.as_uri())
        page.wait_for_selector("#detail canvas")
        opening = busy()
        page.evaluate("document.querySelectorAll('#crack-table th button')[2].click()")
        return opening, busy() - opening


def edit_seconds(folder: ResultFolder) -> list[float]:
    """From a key to the frame that shows its edit, while the tables of earlier edits are being written.

    The median and the slowest as CPU time, the page's and the whole server's; and the median by the clock.
    """
    cpu, clock = [], []
    with crackline.reviewing(folder.path) as url, browser_page() as (page, busy):
        page.goto(url)
        page.wait_for_selector("#detail canvas")
        page.expose_function("serverSeconds", time.process_time)
        for step in EDITS:
            page.wait_for_timeout(PAUSE_MS)
            before = busy()
            server, elapsed = page.evaluate(TIMED % step)
            cpu.append(server + busy() - before)
            clock.append(elapsed)
    return [np.median(cpu), max(cpu), np.median(clock)]


def measured(folder: ResultFolder) -> list[float]:
    first = cpu_seconds(lambda: write_summaries(folder))
    session = Session(folder, None, lambda: None)
    session.act(Request(source="7.png", revision=session.state("7.png")["revision"], action="reject", crack_id=1))
    again, report = cpu_seconds(lambda: write_summaries(folder)), folder.path / "report.html"
    figures = [first, *edit_seconds(folder), again, *page_seconds(report), report.stat().st_size / 1e6]
    return [*figures, whole_job_seconds(folder)]


def whole_job_seconds(folder: ResultFolder) -> float:
    """To reject a crack in every photo, as one step. The tables follow in the background."""
    session = Session(folder, None, lambda: None)
    first, *others = (
        Request(source=each.source, revision=each.revision, action="judge", verdicts={"reject": (CRACKS,)})
        for each in session.summary.inspected
    )
    return cpu_seconds(lambda: session.act(first.model_copy(update={"others": others})))


def main() -> None:
    with TemporaryDirectory() as scratch:
        one = one_result(Path(scratch))
        few, many = (measured(multiplied(one, count)) for count in COUNTS)
    names = ["First summaries, s", "An edit shows, median, s", "The slowest, s", "The median by the clock, s"]
    names += ["Summaries after it, s", "Opening, s", "Sorting, s", "report.html, MB", "A verdict in every photo, s"]
    rows = [(name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.1f}") for name, a, b in zip(names, few, many, strict=True)]
    show_table(("CPU time", *(f"{count:,} photos" for count in COUNTS), "Ratio"), rows)


if __name__ == "__main__":
    main()
