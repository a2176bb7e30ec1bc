"""Time and memory to show, edit and export a wall of 200 photos of 12 megapixels, against one of 50.

Run: python benchmarks/elevation.py. It needs Playwright, and Chromium on the PATH. Nothing is matched or measured: the
wall is put together from copies of one photo's result, and its tiles are all one file.
"""

import os
import resource
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from report import cpu_seconds, page_seconds

import crackline
from crackline.branches import shifted
from crackline.cli.console import show_table
from crackline.io import pyramid
from crackline.io.photos import write_picture
from crackline.measure import assemble
from crackline.report import pictures
from crackline.report.refresh import write_summaries
from crackline.results import Pyramid, WallPhoto
from crackline.review.session import Request, Session
from crackline.scale.stored import scale_of
from crackline.store.folder import ResultFolder
from crackline.synth import crack_shape, render

GRIDS, PHOTO_PX, STEP_PX = ((10, 5), (20, 10)), np.array([4000, 3000]), np.array([2800, 2100])
WALL = "wall"


def one_photo(scratch: Path) -> ResultFolder:
    """With 3,000 px of cracking."""
    rng = np.random.default_rng(0)
    scene = render(rng, (1600, 1000), [crack_shape(rng, (50, y), (1500, y + 200), 4.0) for y in (200, 600)])
    padding = (0, PHOTO_PX[1] - 1000), (0, PHOTO_PX[0] - 1600)
    write_picture(scratch / "photo.jpg", np.pad(scene.rgb, (*padding, (0, 0)), "wrap"))
    write_picture(scratch / "mask.png", np.pad(scene.mask(4), padding))
    crackline.inspect(scratch / "photo.jpg", out=scratch / "one", masks=scratch / "mask.png", mm_per_px=0.1)
    return ResultFolder(scratch / "one")


def wall_of(one: ResultFolder, grid: tuple[int, int]) -> ResultFolder:
    folder, index, record = ResultFolder(one.path.with_name(str(grid))), one.read_index(), one.read_record("photo.jpg")
    assert record and record.result.scale
    own_views, entries, photos, cracks = one.part("views", "photo.jpg"), [], [], []

    def store(source: str, views: dict[str, Path], entry: dict[str, object], **result: object) -> None:
        entries.append(index.inputs[0].model_copy(update={"source": source, **entry}))
        made = record.result.model_copy(update={"source": source, **result})
        folder.write(record.model_copy(update={"result": made}).files)
        for name, file in views.items():
            (link := folder.part("views", source) / name).parent.mkdir(parents=True, exist_ok=True)
            os.link(file, link)

    for number, corner in enumerate(STEP_PX * np.array(list(np.ndindex(grid)))):
        source, outline = f"{number}.jpg", corner + PHOTO_PX * np.array([[0, 0], [1, 0], [1, 1], [0, 1]]) - 0.5
        store(source, {str(file.relative_to(own_views)): file for file in own_views.rglob("*.jpg")}, {"wall": WALL})
        moved = np.c_[np.eye(3)[:, :2], (*corner, 1)].tolist()
        photos.append(
            WallPhoto(source=source, size_px=PHOTO_PX.tolist(), homography=moved, outline_px=outline.tolist())
        )
        for crack in record.result.cracks:
            read = [each.model_copy(update={"photos": (number,) * len(each.stations)}) for each in crack.branches]
            branches = [shifted(each, corner) for each in read]
            cracks.append(assemble(len(cracks) + 1, branches, scale_of(record.result.scale)))
    size_px = tuple((STEP_PX * np.subtract(grid, 1) + PHOTO_PX).tolist())
    tiles = Pyramid(tile_px=pyramid.TILE_PX, levels=pyramid.level_within(size_px, pyramid.TILE_PX) + 1)
    names = (name for level in range(tiles.levels) for name in pyramid.tile_names(size_px, level))
    wall = {"kind": "wall", "size_px": size_px, "pyramid": tiles, "photos": tuple(photos), "cracks": tuple(cracks)}
    store(WALL, dict.fromkeys(names, own_views / "0/0_0.jpg"), {"photos": tuple(p.source for p in photos)}, **wall)
    level = pyramid.level_within(size_px, 2400)
    preview = pyramid.read_region(folder.part("views", WALL), (0, 0, *pyramid.size_at(size_px, level)), level)
    pictures.write_overview(folder, WALL, preview, size_px, cracks)
    folder.write_index(index.model_copy(update={"inputs": tuple(entries)}))
    return folder


def measured(folder: ResultFolder) -> list[float]:
    first = cpu_seconds(lambda: write_summaries(folder))
    session = Session(folder, None, lambda: None)
    request = Request(source=WALL, revision=session.state(WALL)["revision"], action="reject", crack_id=1)
    edit, again = cpu_seconds(lambda: session.act(request)), cpu_seconds(lambda: write_summaries(folder))
    exports = [cpu_seconds(lambda name=name: crackline.export(folder.path, name)) for name in ("pdf", "dxf")]
    peak_gb = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e9 if sys.platform == "darwin" else 1e6)
    opening, _ = page_seconds(folder.path / "report.html")
    return [first, opening, edit, again, *exports, peak_gb]


def main() -> None:
    with TemporaryDirectory() as scratch, ProcessPoolExecutor(1, get_context("spawn"), max_tasks_per_child=1) as fresh:
        one = fresh.submit(one_photo, Path(scratch)).result()
        few, many = (fresh.submit(measured, fresh.submit(wall_of, one, grid).result()).result() for grid in GRIDS)
    names = "First summaries, s", "Opening, s", "An edit, s", "Summaries after it, s", "PDF, s", "DXF, s"
    figures = zip((*names, "Peak memory, GB"), few, many, strict=True)
    rows = [(name, f"{a:.2f}", f"{b:.2f}", f"{b / a:.1f}") for name, a, b in figures]
    show_table(("CPU time", *(f"{across * down} photos" for across, down in GRIDS), "Ratio"), rows)


if __name__ == "__main__":
    main()
