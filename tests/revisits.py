"""One rendered wall at three visits, with masks given, so that nothing hangs on a segmenter."""

from functools import cache

import numpy as np

import crackline
from crackline.io.photos import write_picture
from crackline.report.refresh import write_summaries
from crackline.review.session import Request, Session
from crackline.store.folder import ResultFolder
from crackline.synth import Camera, CrackShape, Stroke, crack_shape
from crackline.synth.hand_held import Optics, build_face
from crackline.synth.revisit import shortened, widened
from crackline.synth.revisit import visit as photographed
from crackline.synth.stereo import Pose
from crackline.synth.surfaces import concrete

SIZE, MM_PER_PX, FOCAL_PX = (560, 440), 0.1, 900
LATER = "=b &lt; #x 隧道.png"
ROWS_PX = {"steady": 60, "widens": 125, "grows": 190, "new": 255, "goes": 320, "joins": 385}
POSES = [Pose((280, 220), 900), Pose((284, 216), 990, 12, -6, 5), Pose((276, 224), 950, -9, 8, -4)]
CAMERAS = [Camera(blur_px=0.6), Camera(blur_px=1.1, uneven_light=0.15), Camera(blur_px=0.8, jpeg_quality=90)]


@cache
def shapes():
    rng = np.random.default_rng(1)
    look = {"roughness": 0.08, "width_variation": 0.05}
    return {name: crack_shape(rng, (110, y), (450, y), 5, **look) for name, y in ROWS_PX.items()}


def cracks_at(visit):
    own = dict(shapes())
    own["widens"] = widened(own["widens"], 1 + 0.4 * visit)
    own["grows"] = shortened(own["grows"], 60 * (2 - visit))
    if visit == 0:
        (whole,), third = own["joins"].strokes, len(own["joins"].strokes[0].points) // 3
        parts = slice(third), slice(-third, None)
        own["joins"] = CrackShape(tuple(Stroke(whole.points[part], whole.widths[part]) for part in parts))
    del own["new" if visit == 0 else "goes"]
    return own


@cache
def shot(visit, without=(), pose=None, size=SIZE, wall_seed=0):
    """The photo and its mask."""
    rng, cracks = np.random.default_rng(visit), [each for name, each in cracks_at(visit).items() if name not in without]
    face = build_face(rng, SIZE, cracks, 1, concrete(np.random.default_rng(wall_seed), SIZE, grit=0.09))
    return face.photograph(rng, pose or POSES[visit], Optics(size, FOCAL_PX), CAMERAS[visit], -0.4 * visit)


def inspected(folder, shots, **options):
    """`shots` has a photo and a mask by each name."""
    for name, (rgb, mask) in shots.items():
        write_picture(folder / "photos" / name, rgb)
        write_picture(folder / "masks" / f"{name}.png", mask)
    crackline.inspect_into(folder / "out", folder / "photos", masks=folder / "masks", tone="srgb", workers=1, **options)
    return folder / "out"


def by_kind(comparison, visit):
    """The rows, by which of the wall's cracks they lie on in a photo of this visit."""
    face, rows = build_face(np.random.default_rng(0), (8, 8), (), 1), {}
    for row in comparison.changes:
        point = np.array(row.stretches[0].points_px[0])
        y = face.seen_at(POSES[visit], Optics(SIZE, FOCAL_PX), point[None])[0, 1]
        rows.setdefault(min(ROWS_PX, key=lambda name: abs(ROWS_PX[name] - y)), row)
    return rows


def edit(out, source, action, **fields):
    session = Session(ResultFolder(out), None, lambda: write_summaries(ResultFolder(out)))
    session.act(Request(source=source, revision=session.state(source)["revision"], action=action, **fields))


def contents(folder):
    return {file: (file.stat().st_mtime_ns, file.read_bytes()) for file in folder.rglob("*") if file.is_file()}


def earlier_changed(site, tmp_path, change, mask=None, **options):
    rgb = shot(0)[0].copy()
    change(rgb)
    before = inspected(tmp_path, {"a.png": (rgb, shot(0)[1] if mask is None else mask)}, **options)
    return crackline.compare(before, site / "2025/out")


def pair_of(tmp_path, wall, earlier, later, listed=(), change=lambda rgb: rgb):
    """The one row of two square-on visits. Both list the `listed` as well, and the later photo gets the `change`."""
    folders = []
    for number, cracks in enumerate((earlier, later)):
        rgb, _ = photographed(np.random.default_rng(number), wall, cracks, is_first=True)
        _, mask = photographed(np.random.default_rng(number), wall, [*cracks, *listed] * bool(cracks), is_first=True)
        folders.append(inspected(tmp_path / str(number), {"a.png": (change(rgb) if number else rgb, mask)}))
    (row,) = crackline.compare(*folders).changes
    return row
