"""Makes format-1.tar.xz: rendered inputs, and the result folders that the release of format 1 wrote for them.

    git worktree add ../released f68862a
    PYTHONPATH=../released/src python tests/store/make_format_1.py

It uses that release's own modules, so it runs with no other.
"""

import os
import tarfile
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import cv2
import numpy as np
import rasterio
from crackline.io.result_folder import ResultFolder
from PIL import Image
from PIL.ExifTags import IFD
from PIL.ExifTags import Base as Tag

import crackline
from crackline.find.protocol import Found
from crackline.io.rigs import write_calibration
from crackline.io.video import video_writer
from crackline.review.session import Request, Session
from crackline.scale.marker import DICTIONARY
from crackline.synth import Sticker, crack_shape, render
from crackline.synth.stereo import Pose, build_wall, paper_rig

ARCHIVE = Path(__file__).absolute().with_name("format-1.tar.xz")
RIG, EYE = paper_rig(0.5), (320, 240)
MISSED = [(30, 135), (150, 140)]
SCALES = """source,mm_per_px,two_points,rectangle,marker_mm,distance_mm,element,chainage_m,weather
given.jpg,0.1,,,,,Pier 1,12.5,dry
oblong.jpg,0.1x0.2,,,,,Pier 1,31,
points.jpg,,10 10 210 10 50,,,,Deck,,
rectangle.jpg,,,10 10 230 20 220 150 20 140 100 60,,,Deck,,
marker.jpg,,,,20,,,,
distance.jpg,,,,,500,,,
absent.jpg,0.1,,,,,,,
"""


def wall(seed, size=(240, 160), **options):
    rng = np.random.default_rng(seed)
    lines = [((10, 25), (size[0] - 10, 40), 4.0), ((15, 80), (130, 95), 3.0), (*MISSED, 3.0)]
    return render(rng, size, [crack_shape(rng, *line) for line in lines], **options)


def save(name, pixels, **options):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(name, **options)


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def inspect(name, edits, **options):
    """`edits` are a source, an action and its fields."""
    crackline.inspect(f"{name}/in", out=f"{name}/out", workers=1, **options)
    session = Session(ResultFolder(Path(name, "out")), None, lambda: None)
    for source, action, fields in edits:
        session.act(Request(source=source, revision=session.state(source)["revision"], action=action, **fields))
    crackline.export(f"{name}/out")


def photos():
    for seed, name in enumerate(["given", "oblong", "points", "rectangle", "unscaled"]):
        save(f"photos/in/{name}.jpg", wall(seed).rgb)
    target = np.pad(
        cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 120), 20, constant_values=255
    )
    save("photos/in/marker.jpg", wall(5, stickers=[Sticker(target, (148, 64), 88)]).rgb, quality=90)
    exif = Image.Exif()
    exif.get_ifd(IFD.Exif).update({Tag.FocalLength: 50.0, Tag.FocalLengthIn35mmFilm: 50})
    save("photos/in/distance.jpg", wall(6).rgb, exif=exif)
    page = Image.fromarray(wall(7).rgb)
    page.save("photos/in/pages.tif", save_all=True, append_images=[page], compression="jpeg")
    Path("photos/in/broken.jpg").write_text("no picture")
    Path("photos/scales.csv").write_text(SCALES)
    edits = [
        ("given.jpg", "gauge", {"crack_id": 1, "width_mm": 0.45}),
        ("given.jpg", "note", {"crack_id": 1, "text": "damp, 隧道"}),
        ("given.jpg", "note", {"text": "north face"}),
        ("given.jpg", "accept", {"crack_id": 2}),
        ("given.jpg", "reject", {"crack_id": 3}),
        ("given.jpg", "draw", {"points_px": MISSED}),
        ("given.jpg", "check", {}),
        ("given.jpg", "reject", {"crack_id": 1}),
        ("given.jpg", "undo", {}),
        ("rectangle.jpg", "exclude", {"points_px": box(60, 0, 90, 110)}),
        ("unscaled.jpg", "scale", {"points_px": [(10, 10), (210, 10)], "distance_mm": 30}),
    ]
    title_data = {"title": "Bridge 7", "client": "County Roads", "inspector": "A. N. Other", "date": "Spring 2026, wet"}
    inspect("photos", edits, scales="photos/scales.csv", standard="en1992:XC3", axis_deg=90, **title_data)


def papers():
    save("threshold/in/a.jpg", wall(8).rgb)
    save("threshold/in/blank.png", np.full((64, 64, 3), 128, np.uint8))
    edits = [("a.jpg", "threshold", {"threshold": 0.4})]
    inspect("threshold", edits, method="threshold", mm_per_px=0.2, inches=True, date="12 March 2026")
    save("plumb-line/in/a.jpg", wall(9).rgb)
    lens = cv2.FileStorage("plumb-line/lens.yml", cv2.FILE_STORAGE_WRITE)
    lens.write("camera_matrix", np.array([[300.0, 0, 120], [0, 300, 80], [0, 0, 1]]))
    lens.write("distortion_coefficients", np.array([-0.2, 0.05, 0, 0, 0]))
    lens.write("image_width", 240)
    lens.write("image_height", 160)
    lens.release()
    edits = [("a.jpg", "exclude", {"points_px": box(215, 0, 240, 60)})]
    inspect("plumb-line", edits, measures="plumb-line", distance_mm=400, lens="plumb-line/lens.yml", date="03/04/2026")


class DarkFinder:
    """That release's model sees no crack at 2 mm a pixel."""

    name = "dark"

    def find(self, photo):
        dark = cv2.blur(cv2.cvtColor(photo.rgb, cv2.COLOR_RGB2GRAY), (3, 3)) < 108
        return Found(dark if photo.surface is None else dark & photo.surface)


@patch("crackline.pipeline.inspector.make_finder", lambda _: DarkFinder())
def stereo_and_video():
    rng = np.random.default_rng(0)
    lines = [((-60, 110), (70, -110)), ((130, 100), (170, -20))]
    cracks = [crack_shape(rng, *line, 9.0, roughness=0.08, grain=40) for line in lines]
    flat = build_wall(rng, (1100, 800), cracks, mm_per_px=1.9)
    write_calibration(Path("rig.yml"), EYE, RIG)

    def seen(surface, pose):
        return cv2.cvtColor(surface.photograph(rng, RIG, pose), cv2.COLOR_RGB2GRAY)

    save("stereo/in/swapped.jpg", np.roll(seen(flat, Pose(yaw_deg=25)), EYE[0], axis=1), quality=85)
    save("stereo/in/column.jpg", seen(replace(flat, radius_mm=-400), Pose()), quality=85)
    edits = [(name, "exclude", {"points_px": box(100, 0, 200, 100)}) for name in ("swapped.jpg", "column.jpg")]
    edits.append(("column.jpg", "draw", {"points_px": [(40, 200), (100, 210)]}))
    inspect("stereo", edits, stereo="rig.yml", standard="aci224r:dry")

    Path("video/in").mkdir(parents=True)
    with video_writer(Path("video/in/pan.mkv"), (2 * EYE[0], EYE[1]), 30, "mjpeg") as write:
        for index in range(10):
            write(np.dstack([seen(flat, Pose((12 * index - 30, 0)))] * 3), index / 30)
    edits = [("pan.mkv", "reject", {"crack_id": 2}), ("pan.mkv", "draw", {"points_px": [(60, 200), (120, 210)]})]
    inspect("video", edits, stereo="rig.yml")
    Path("video/in/pan.mkv").unlink()  # larger than its results, and no test needs it


def mosaic():
    Path("mosaic/in").mkdir(parents=True)
    bands = wall(10, (600, 160)).rgb.transpose(2, 0, 1)
    place = {"crs": "EPSG:3857", "transform": rasterio.Affine(2e-3, 0, 1e6, 0, -2e-3, 8_399_738)}
    shape = {"count": 3, "height": 160, "width": 600, "dtype": "uint8"}
    with rasterio.open("mosaic/in/lining.tif", "w", **shape, **place, tiled=True, compress="jpeg") as file:
        file.write(bands)
    edits = [("lining.tif", "reject", {"crack_id": 3}), ("lining.tif", "draw", {"points_px": MISSED})]
    inspect("mosaic", edits, window_px=512, tunnel_radius_m=2.7, start_chainage_m=1200, chainage_step_m=0.25)


def ownerless(member):
    return member.replace(uid=0, gid=0, uname="", gname="", deep=False)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        os.chdir(scratch)
        for make in (photos, papers, stereo_and_video, mosaic):
            make()
        with tarfile.open(ARCHIVE, "w:xz", preset=9) as archive:
            for name in sorted(Path().iterdir()):
                archive.add(name, filter=ownerless)
        os.chdir(ARCHIVE.parent)
