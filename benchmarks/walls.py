"""How overlapping photos become walls, each figure beside its target. Prints one Markdown table.

python benchmarks/walls.py DATA [--model NAME] [SECTION ...]

The sections are rendered, cut, cut_causes, close_ups, steps, one_spot, cards, bridge, merges, added, growth and memory.
`steps` and the last two take some minutes each.
`merges` leaves a sheet of every pair that it merged in merges/, to be looked at.
"""

import csv
import os
import subprocess
import sys
import time
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import finding
import numpy as np
import psutil
import shapely
from wall_traps import cards, one_spot, steps

import crackline
from crackline.geometry import arc_lengths, project
from crackline.io.photos import read_photo, stored_size, write_picture
from crackline.scale.marker import DICTIONARY
from crackline.scale.placement import to_photo
from crackline.survey.walls.run import WallRun
from crackline.synth import Camera, crack_shape
from crackline.synth.hand_held import Optics, build_face, walk
from crackline.synth.noise import clouds

SETS = ("segmentation/deepcrack", "segmentation/tongji-tunnel", "tunnel-backgrounds")
WHOLE = "segmentation/cracksight-whole/test/images"
CUT = ("field/phone-rotated.JPG", f"{WHOLE}/646.jpg", f"{WHOLE}/610.jpg", "revisits/bridge/images/659.jpg")
CLOSE_UPS = {"640.jpg", "659.jpg", "662.jpg"}
SQUARE = np.array([[0, 0], [1, 0], [1, 1], [0, 1]], np.float32)


@contextmanager
def scratch():
    with TemporaryDirectory(prefix="walls-") as folder:
        yield Path(folder)


def walls_of(inspection):
    return [result for result in inspection.inputs if result.kind == "wall"]


def rendered(_, model):
    """Ten shots in two rows, through a lens that bends by 2% and is not given."""
    for seed, way in enumerate(("a target", "a pixel size")):
        rng, optics, size_mm = np.random.default_rng(seed), Optics((1000, 750), 1000, 0.02), (900, 310)
        ends = [((50, 70), (850, 120), 1.0), ((520, 150), (430, 280), 0.8), ((620, 240), (840, 190), 1.3)]
        cracks = sorted((crack_shape(rng, *each) for each in ends), key=lambda crack: -crack.length)
        face = build_face(rng, size_mm, cracks, 0.25)
        square = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 600)
        face = face.with_sticker(np.pad(square, 100, constant_values=255), (60, 200), 200 / 3) if seed == 0 else face
        poses = walk(rng, size_mm, (5, 2), optics, 0.25, tilt_deg=15)
        with scratch() as folder:
            for name, pose in zip(order := rng.permutation(10), poses, strict=True):
                camera = Camera(blur_px=rng.uniform(0.6, 0.9), uneven_light=0.1)
                rgb, _ = face.photograph(rng, pose, optics, camera, rng.uniform(-0.5, 0.5))
                write_picture(folder / f"pier/{name}.jpg", rgb)
            row = (
                f"marker_mm\n{order[5]}.jpg,50"
                if seed == 0
                else f"mm_per_px\n{order[5]}.jpg,{poses[5].distance_mm / 1000}"
            )
            (folder / "scales.csv").write_text(f"source,{row}\n")
            found = crackline.inspect(folder / "pier", scales=folder / "scales.csv", tone="srgb", model=model).cracks
        pairs = list(zip(found, cracks, strict=False))
        length = max(abs(crack.length_mm / true.length - 1) for crack, true in pairs)
        width = max(abs(crack.max_width_mm / true.max_width - 1) for crack, true in pairs)
        measured = f"{len(found)} rows; length within {length:.1%}, maximum width within {width:.1%}"
        yield f"three rendered cracks in ten shots, one with {way}", measured, "3 rows; 2%, 10%"


def cut_out(rng, rgb, middle, size_px, zoom=1.0, jitter=0.04):
    """A part of a photo, turned a little and with its corners moved at random."""
    turn = cv2.getRotationMatrix2D((0, 0), rng.uniform(-4, 4), zoom)[:, :2]
    corners = middle + ((SQUARE - 0.5 + rng.uniform(-jitter, jitter, (4, 2))) * size_px) @ turn
    warp = cv2.getPerspectiveTransform(corners.astype(np.float32), SQUARE * np.float32(size_px))
    return cv2.warpPerspective(rgb, warp, tuple(size_px), None, cv2.INTER_CUBIC, cv2.BORDER_REFLECT), warp


def six_shots(folder, rgb, mask=None):
    """Into folder/cut, with a scale for the first, and their parts of a mask. Returns where they reach."""
    rng, size = np.random.default_rng(0), np.array(rgb.shape[1::-1])
    counts = np.array((3, 2) if size[0] > size[1] else (2, 3))
    size_px = (0.9 * size / (0.65 * counts + 0.35)).astype(int)
    xs, ys = (
        np.linspace(0.05 * s + side / 2, 0.95 * s - side / 2, n)
        for s, side, n in zip(size, size_px, counts, strict=True)
    )
    reached = np.zeros(rgb.shape[:2], np.uint8)
    for index, middle in enumerate((x, y) for y in ys for x in xs):
        shot, warp = cut_out(rng, rgb, middle, size_px.tolist(), jitter=0.04 * bool(index))
        write_picture(folder / f"cut/{index}.png", cv2.convertScaleAbs(shot, alpha=rng.uniform(0.85, 1.1)))
        reached |= cv2.warpPerspective(np.ones(shot.shape[:2], np.uint8), warp, tuple(size), flags=cv2.WARP_INVERSE_MAP)
        if mask is not None:
            own = cv2.warpPerspective(mask * np.uint8(255), warp, tuple(size_px))
            write_picture(folder / f"masks/{index}.png", own > 100)
    (folder / "scales.csv").write_text("source,mm_per_px\n0.png,0.1\n")
    return reached


def length_within(reached, cracks, back=None):
    """In millimetres of the uncut photo, to which `back` takes the cracks."""
    lines = [np.array(branch.points_px) for crack in cracks for branch in crack.branches]
    total_px, last = 0, np.array(reached.shape[::-1]) - 1
    for line in lines if back is None else (project(back, line) for line in lines):
        total_px += np.diff(arc_lengths(line)) @ reached[tuple(line[1:].clip(0, last).astype(int).T[::-1])]
    return 0.1 * total_px


def cut(data, model):
    """Against as much of the uncut photo's cracks as the six shots reach."""
    for name in CUT:
        rgb = read_photo(data / name).rgb
        with scratch() as folder:
            reached = six_shots(folder, rgb)
            merged = crackline.inspect(folder / "cut", scales=folder / "scales.csv", model=model).cracks
        whole = crackline.inspect(rgb, mm_per_px=0.1, model=model).cracks
        ratio = sum(crack.length_mm or 0 for crack in merged) / length_within(reached, whole)
        rows = f"{len(merged)} rows against {len(whole)}"
        yield f"six shots cut from {Path(name).name}", f"total length {ratio - 1:+.1%}; {rows}", "within 10%"


def cut_causes(data, model):
    """The two parts of that error: the wall's, with the finder held still, and the finder's, with no wall."""
    for name in CUT:
        rng, rgb, changes = np.random.default_rng(0), read_photo(data / name).rgb, []
        whole, size = crackline.inspect(rgb, model=model), rgb.shape[1::-1]
        with scratch() as folder:
            reached = six_shots(folder, rgb, whole.mask(whole.inputs[0].source))
            merged = crackline.inspect(folder / "cut", scales=folder / "scales.csv", masks=folder / "masks").cracks
        wanted = length_within(reached, whole.cracks)
        for _ in range(3):
            shot, warp = cut_out(rng, rgb, np.divide(size, 2), size, jitter=0.02)
            again = crackline.inspect(cv2.convertScaleAbs(shot, alpha=rng.uniform(0.85, 1.1)), model=model).cracks
            changes.append(length_within(reached, again, np.linalg.inv(warp)) / wanted - 1)
        ratio = sum(crack.length_mm or 0 for crack in merged) / wanted
        yield f"six shots cut from {Path(name).name}, with the uncut photo's mask", f"total length {ratio - 1:+.1%}", ""
        yield "that photo, warped whole three times", f"total length {min(changes):+.1%} to {max(changes):+.1%}", ""


def close_ups(data, _):
    """Each is turned any way, and five times as fine as its overview."""
    joined = tried = 0
    for name in ("field/bridge-pier.jpg", f"{WHOLE}/637.jpg", f"{WHOLE}/610.jpg"):
        rng, rgb = np.random.default_rng(0), read_photo(data / name).rgb
        with scratch() as folder:
            write_picture(folder / "in/far.jpg", cv2.resize(rgb, None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA))
            for index, place in enumerate([(0.35, 0.3), (0.65, 0.5), (0.35, 0.7)]):
                shot, _ = cut_out(rng, rgb, np.multiply(place, rgb.shape[1::-1]), (800, 600))
                write_picture(folder / f"in/{index}.jpg", np.ascontiguousarray(np.rot90(shot, index)))
            inputs = unsearched(folder / "in", folder).inputs
        wall = next(result.wall for result in inputs if result.source == "far.jpg")
        joined, tried = joined + bool(wall) * (sum(result.wall == wall for result in inputs) - 1), tried + 3
    yield "close-ups cut from real photos, in an overview five times as coarse", f"{joined} of {tried} join", ""


def bridge(data, model):
    folder = data / "revisits/bridge"
    inputs = crackline.inspect(folder / "images", scales=folder / "scales.csv", model=model).inputs
    walls = {result.wall for result in inputs if result.source in CLOSE_UPS}
    distant = sum(result.wall in walls - {""} for result in inputs if result.source not in CLOSE_UPS)
    measured = (
        f"the close-ups are {'one wall' if len(walls) == 1 and all(walls) else 'apart'}; {distant} of 3 others join"
    )
    yield "revisits/bridge", measured, "one wall"


def unsearched(photos, folder):
    """With empty masks, since only the matching is in question."""
    files = [file for file in sorted(photos.rglob("*.jpg")) if "masks" not in file.parts]
    for file in files:
        write_picture(folder / f"masks/{file.relative_to(photos)}.png", np.zeros(stored_size(file)[::-1], bool))
    roots = sorted({file.parent for file in files})
    return crackline.inspect(roots[0] if len(roots) == 1 else photos, masks=folder / "masks")


def merges(data, _):
    for name in SETS:
        with scratch() as folder:
            for file in (file for file in (data / name).rglob("*.jpg")):
                (folder / "in").mkdir(exist_ok=True)
                (folder / "in" / f"{file.stem}-{file.parent.parent.name[:5]}.jpg").symlink_to(file.resolve())
            found = unsearched(folder / "in", folder)
            pairs = [side_by_side(folder / "in", *pair) for wall in walls_of(found) for pair in spanning(wall.photos)]
        for start in range(0, len(pairs), 24):
            cells = pairs[start : start + 24] + [0 * pairs[0]] * (-len(pairs[start : start + 24]) % 4)
            sheet = np.vstack([np.hstack(cells[row : row + 4]) for row in range(0, len(cells), 4)])
            write_picture(Path("merges", f"{Path(name).name}-{start // 24 + 1}.png"), sheet)
        photos = [result for result in found.inputs if result.kind == "photo"]
        flagged = sum(bool(result.overlaps) for result in found.inputs)
        merged = f"{sum(bool(each.wall) for each in photos)} of {len(photos)} photos in {len(walls_of(found))} walls"
        yield Path(name).name, f"{merged}; {flagged} flagged", "no wrong merge on its sheets"


def spanning(photos):
    """Pairs that between them tie all of a wall's photos together."""
    outlines, inside = [shapely.Polygon(photo.outline_px) for photo in photos], [0]
    while len(inside) < len(photos):
        options = ((a, b) for a in inside for b in range(len(photos)) if b not in inside)
        first, second = max(options, key=lambda pair: outlines[pair[0]].intersection(outlines[pair[1]]).area)
        inside.append(second)
        yield photos[first], photos[second], outlines[first].intersection(outlines[second]).bounds


def side_by_side(folder, first, second, bounds):
    """What two photos share, as each shows it."""
    side = max(bounds[2] - bounds[0], bounds[3] - bounds[1])
    grid = (np.indices((240, 240))[::-1].reshape(2, -1).T * side / 240 + bounds[:2]).astype(float)
    maps = (
        np.nan_to_num(to_photo(photo, grid), nan=-9).astype(np.float32).reshape(240, 240, 2)
        for photo in (first, second)
    )
    halves = [
        cv2.remap(read_photo(folder / p.source).rgb, m, None, cv2.INTER_LINEAR)
        for p, m in zip((first, second), maps, strict=True)
    ]
    cell = np.pad(np.hstack(halves), ((16, 0), (0, 8), (0, 0)), constant_values=255)
    return cv2.putText(cell, f"{first.source} {second.source}", (2, 12), cv2.FONT_HERSHEY_SIMPLEX, 0.4, (0, 0, 0))


def timed(photos, folder, **options):
    """Processor seconds for the whole call on one core, and for its search for overlaps and its walls."""
    spent, real = [], WallRun.bring_up_to_date

    def watched(run):
        start = time.process_time()
        real(run)
        spent.append(time.process_time() - start)

    start = time.process_time()
    with patch.object(WallRun, "bring_up_to_date", watched):
        crackline.inspect_into(folder, photos, workers=1, **options)
    return time.process_time() - start, spent[0]


def added(data, model):
    tiles = sorted((data / "segmentation/crack-seg/train/images").iterdir())[::33]
    whole = [file for file in sorted((data / WHOLE).iterdir()) if file.name != "661.jpg"]  # it overlaps 638.jpg
    crops = sorted((data / "segmentation/cracksight/train/images").iterdir())[::8][:12]
    crackline.inspect(tiles[0], model=model)
    for kind, photos in (("small", tiles), ("small", tiles[:12]), ("768 px", crops), ("whole", whole)):
        with scratch() as folder:
            total, matching = timed(photos, folder, model=model)
        share = f"{matching / (total - matching):.0%}"
        yield f"time added to {len(photos)} {kind} photos that do not overlap", share, "at most 25%"
    with scratch() as folder:
        total, matching = timed(crops[:4], folder / "call", model=model)
        command, before = [sys.executable, "-m", "crackline", "inspect", *crops[:4], "--model", model], os.times()
        subprocess.run([*command, "--workers", "1", "--out", folder / "command"], check=True, capture_output=True)
    spent = sum(os.times()[2:4]) - sum(before[2:4])
    shares = f"{matching / (spent - matching):.0%} of the command, and {matching / (total - matching):.0%} of a call"
    yield "time added to 4 768 px photos, which are searched thoroughly", f"{matching:.1f} s: {shares}", "at most 25%"


def grid_of_shots(folder, counts, size_px, grain_px):
    """Cheap shots of one wall that overlap by a third, with masks. Its grit is `grain_px` across."""
    rng, step = np.random.default_rng(0), np.array(size_px) * 0.65
    extent = ((step * counts + size_px) / grain_px).astype(int)
    texture = 150 + 12 * clouds(rng, tuple(extent), 40, 1.5, 1.0)
    texture = cv2.GaussianBlur(texture + 14 * rng.standard_normal(texture.shape, np.float32), (0, 0), 0.8)
    xs = np.arange(0, extent[0] * grain_px, 40.0)
    cracks = [
        np.column_stack([xs, (row + 0.6) * step[1] + 0.1 * size_px[1] * np.sin(xs / size_px[0] * 5 + row)])
        for row in range(counts[1])
    ]
    for name, cell in zip(rng.permutation(np.prod(counts)), np.ndindex(*counts), strict=True):
        warp = cv2.getRotationMatrix2D((0, 0), rng.uniform(-3, 3), 1)
        warp[:, 2] = -warp[:, :2] @ (step * cell + 0.1 * np.array(size_px))
        grey = cv2.warpAffine(texture, warp * (grain_px, grain_px, 1), size_px).clip(0, 255).astype(np.uint8)
        mask, lines = np.zeros_like(grey), [(16 * cv2.transform(line[None], warp)).astype(np.int32) for line in cracks]
        cv2.polylines(grey, lines, False, 50, 4, cv2.LINE_AA, 4)
        cv2.polylines(mask, lines, False, 1, 5, shift=4)
        write_picture(folder / f"in/{name}.jpg", grey)
        write_picture(folder / f"masks/{name}.png", mask.view(bool))


def growth(_, model):
    each = []
    for counts in ((10, 5), (25, 20)):
        with scratch() as folder:
            grid_of_shots(folder, counts, (640, 480), 2)
            each.append(timed(folder / "in", folder / "out", model=model)[0] / np.prod(counts))
            sizes = [len(wall.photos) for wall in walls_of(crackline.load(folder / "out"))]
    measured = f"{each[1] / each[0]:.2f} times the time a photo; walls of {sizes} photos"
    yield "a wall of 500 shuffled photos against one of 50", measured, "at most 1.3"


def memory(*_):
    with scratch() as folder:
        grid_of_shots(folder, (20, 10), (4000, 3000), 8)
        command = [sys.executable, "-m", "crackline", "inspect", folder / "in", "--masks", folder / "masks"]
        process, peak = psutil.Popen([*command, "--out", folder / "out"]), 0
        while process.poll() is None:
            with suppress(psutil.Error):
                peak = max(peak, sum(each.memory_info().rss for each in [process, *process.children(recursive=True)]))
            time.sleep(0.2)
        with (folder / "out/inputs.csv").open(encoding="utf-8-sig") as file:
            rows = list(csv.DictReader(file))
    merged, walls = sum(bool(row["wall"]) for row in rows), sum(row["kind"] == "wall" for row in rows)
    measured = f"{peak / 1e9:.2f} GB; {merged} photos in {walls} wall"
    yield "a wall of 200 photos of 12 MP, with masks given", measured, "under 2 GB"


SECTIONS = {
    each.__name__: each
    for each in (rendered, cut, cut_causes, close_ups, steps, one_spot, cards, bridge, merges, added, growth, memory)
}

if __name__ == "__main__":
    finding.print_table(SECTIONS, __doc__)
