"""What cameras write, against their sensors' true pitch."""

import cv2
import numpy as np
import pytest
from PIL.ExifTags import Base as Tag

from crackline.errors import NoScaleError
from crackline.io.photos import Photo
from crackline.scale.choice import scale_for

IPHONE = {"Make": "Apple", "Model": "iPhone 13", "FocalLength": 5.1, "FocalLengthIn35mmFilm": 26, "Software": "17.1"}
GALAXY = {"Make": "samsung", "Model": "SM-S918B", "FocalLength": 6.3, "FocalLengthIn35mmFilm": 23, "FNumber": 1.7}
NIKON = {"Make": "NIKON CORPORATION", "Model": "NIKON Z 6", "FocalLength": 35, "FocalLengthIn35mmFilm": 35}
PHANTOM = {"Make": "DJI", "Model": "FC6310R", "FocalLength": 8.8, "FocalLengthIn35mmFilm": 24}
OLYMPUS = {"Model": "E-M1", "FocalLength": 25, "FocalLengthIn35mmFilm": 50}
DEWARP = np.array([3660, 3653, -8, 46, -0.27, 0.116, -1e-4, -3e-4, -0.036])


def canon(model, px_per_inch):
    return {"Make": "Canon", "Model": f"Canon {model}", "FocalLength": 35, "FocalPlaneXResolution": px_per_inch}


def taken(size, tags, stated=None, orientation=1):
    tags = dict(zip(("ExifImageWidth", "ExifImageHeight"), stated or size, strict=True)) | tags
    blank = np.broadcast_to(np.uint8(0), (size[1], size[0], 3))
    return Photo(blank, exif={Tag[name]: value for name, value in tags.items()}, orientation=orientation)


def scale_at(distance_mm, photo):
    return scale_for({"distance_mm": distance_mm}, photo, [], None)


@pytest.mark.parametrize(
    ("size", "tags", "stated", "pitch_um"),
    [
        ((4032, 3024), IPHONE, None, 1.7),
        ((2268, 4032), IPHONE, (4032, 3024), 1.7),
        ((4032, 2268), IPHONE, None, 1.7),
        ((2016, 1512), IPHONE | {"LensModel": "iPhone 13 back dual wide camera 5.1mm f/1.6"}, (4032, 3024), 3.4),
        ((4032, 3024), IPHONE | {"FocalLength": 1.54, "FocalLengthIn35mmFilm": 13, "FNumber": 2.4}, None, 1.0),
        ((4032, 3024), IPHONE | {"FocalLength": 6.86, "FocalLengthIn35mmFilm": 48}, None, 1.22),
        ((4000, 1848), GALAXY, None, 2.4),
        ((5472, 3078), PHANTOM, None, 2.41),
        ((5184, 3456), OLYMPUS, None, 3.34),
        ((6048, 3400), NIKON | {"FocalPlaneXResolution": 1684, "FocalPlaneResolutionUnit": 3}, None, 5.94),
        ((4272, 2848), canon("EOS REBEL T3", 4720.4), None, 5.2),
        ((6000, 4000), canon("EOS R10", 6825.9), None, 3.72),
        ((6000, 4000), canon("EOS R6m2", 4233) | {"Software": "an editor"}, None, 6.0),
    ],
)
def test_the_scale_is_the_sensors_own(size, tags, stated, pitch_um):
    focal_mm = tags["FocalLength"]
    expected = (600 - focal_mm) / focal_mm * pitch_um / 1000
    assert scale_at(600, taken(size, tags, stated)).record.mm_per_px == pytest.approx(expected, rel=0.025)


@pytest.mark.parametrize(
    ("size", "tags", "stated", "cause"),
    [
        ((6240, 4160), canon("EOS 6D Mark II", 6673.8), None, "35.9 mm"),
        ((6720, 4480), canon("EOS 5D Mark IV", 6120), None, "35.9 mm"),
        ((6000, 4000), canon("EOS 80D", 4233), None, "22.3 mm"),
        ((6000, 4000), canon("EOS 80D", 6826) | {"FocalPlaneYResolution": 4000}, None, "across and down"),
        ((6048, 4024), NIKON | {"FocalPlaneXResolution": 6500}, None, "pixel pitch"),
        ((6048, 4024), NIKON | {"LensSpecification": (70, 200, 2.8, 2.8)}, None, "no focal length of 35"),
        ((4032, 3024), IPHONE | {"FocalLength": 2.22, "FocalLengthIn35mmFilm": 24}, None, "another of its lenses"),
        ((4032, 3024), IPHONE | {"FocalLength": 9, "FocalLengthIn35mmFilm": 26}, None, "another of its lenses"),
        ((4032, 3024), IPHONE | {"FocalLength": 6, "FNumber": 2.4}, None, "another of its lenses"),
        ((4032, 3024), IPHONE | {"LensModel": "iPhone 13 back dual wide camera 1.54mm f/2.4"}, None, "the lens"),
        ((4032, 3024), IPHONE | {"FocalLength": 6, "FNumber": 2.0}, None, "another of its lenses"),
        ((2873, 2155), IPHONE, None, "cropped"),
        ((4101, 2734), NIKON, None, "cropped"),
        ((5376, 4032), NIKON, None, "cropped"),
        ((4864, 3648), PHANTOM, None, "cropped"),
        ((3024, 3024), IPHONE, None, "cropped"),
        ((3200, 1800), IPHONE, (4032, 3024), "cropped"),
        ((2501, 1407), IPHONE, None, "cropped"),
        ((3000, 2000), IPHONE, None, "cropped"),
        ((1920, 1080), IPHONE, None, "cropped"),
        ((3840, 2160), IPHONE, None, "cropped"),
        ((3600, 2400), IPHONE | {"Software": "GIMP 2.10"}, None, "cropped"),
        ((12000, 3600), IPHONE, None, "cropped"),
        ((4000, 3000), {"Make": "GoPro", "FocalLength": 3, "FocalLengthIn35mmFilm": 15}, None, "fisheye"),
    ],
)
def test_fields_that_disagree_give_no_scale(size, tags, stated, cause):
    with pytest.raises(NoScaleError, match=cause):
        scale_at(600, taken(size, tags, stated))


def xmp(as_elements=False, **changes):
    fields = {"CalibratedFocalLength": "3666.67", "CalibratedOpticalCenterX": 2736, "CalibratedOpticalCenterY": 1824}
    fields |= {"DewarpFlag": 0, "DewarpData": " 2018-03-13;" + ",".join(map(str, DEWARP))} | changes
    form = "<drone-dji:{0}>{1}</drone-dji:{0}>" if as_elements else ' drone-dji:{}="{}"'
    listed = "".join(form.format(*entry) for entry in fields.items() if entry[1] is not None)
    node = '<Description xmlns:drone-dji="http://www.dji.com/drone-dji/1.0/"'
    node += f">{listed}</Description>" if as_elements else f"{listed}/>"
    return PHANTOM | {"XMLPacket": f'<?xpacket begin=""?>\n{node}\n<?xpacket end="w"?>\0'.encode()}


@pytest.mark.parametrize(("as_elements", "shrunk", "orientation"), [(False, 1, 1), (True, 2, 1), (False, 1, 6)])
@pytest.mark.parametrize("choice", ["distance_mm", "mm_per_px"])
def test_a_drones_own_calibration_gives_true_lengths_at_the_edge(choice, as_elements, shrunk, orientation):
    matrix = np.array([[3660, 0, 2735.5 - 8], [0, 3653, 1823.5 + 46], [0, 0, 1]])
    on_wall, still = np.array([[3600.0, 2100, 5000], [4000, 2400, 5000]]), np.zeros(3)
    seen = (cv2.projectPoints(on_wall, still, still, matrix, DEWARP[4:])[0][:, 0] + 0.5) / shrunk - 0.5
    size = 5472 // shrunk, 3648 // shrunk
    if orientation == 6:
        size, seen = size[::-1], np.column_stack([size[1] - 1 - seen[:, 1], seen[:, 0]])
    given = {choice: 5000 if choice == "distance_mm" else (5000 / 3657 * shrunk,) * 2}
    scale = scale_for(given, taken(size, xmp(as_elements), orientation=orientation), [], None)
    assert np.linalg.norm(np.diff(scale.to_surface(seen), axis=0)) == pytest.approx(500, rel=0.002)


def test_a_photo_that_the_drone_has_straightened_is_not_straightened_again():
    record = scale_at(5000, taken((4864, 3648), xmp(DewarpFlag=1, CalibratedOpticalCenterX=2432))).record
    assert (record.lens, record.mm_per_px) == (None, pytest.approx(4991.2 / 3666.67))


@pytest.mark.parametrize(
    ("size", "tags", "cause"),
    [
        ((5472, 3648), xmp(DewarpFlag=None), "whether the camera has undone it"),
        ((5472, 3648), xmp(DewarpData="2018-03-13;3660,3653,0"), "damaged"),
        ((5472, 3648), xmp(DewarpData="<"), "damaged"),
        ((3000, 3000), xmp(), "cropped"),
        ((2736, 1824), xmp(CalibratedOpticalCenterX=None), "resized"),
    ],
)
def test_a_calibration_that_may_not_fit_gives_no_scale(size, tags, cause):
    with pytest.raises(NoScaleError, match=cause):
        scale_at(5000, taken(size, tags))
