"""Scales and coordinates from a GeoTIFF, and chainage and clock position in a tunnel."""

import numpy as np
import pytest
from rasterio import CRS, Affine
from walls import UTM, rows, save_tiff

import crackline
from crackline.errors import NoScaleError
from crackline.options import TunnelOptions, checked
from crackline.results import Georeference, InputResult, WallPhoto
from crackline.scale.geo import file_scale, to_wgs84
from crackline.scale.lining import crack_place, locate, on_plan, place_on_lining
from crackline.scale.lining import placed as on_lining
from crackline.scale.plane import uniform
from crackline.scale.table import read_photo_table

LOCAL = 'LOCAL_CS["facade",UNIT["{}",{}]]'
# On the WGS 84 ellipsoid at 60 degrees north, a degree is 55,800 m eastwards and 111,412 m northwards.
DEGREE_MM = 55_800_000, 111_412_000


def placed(crs, transform):
    return Georeference(crs=CRS.from_user_input(crs).to_wkt() if crs else "", transform=transform[:6])


def north_up(x, y, across, down=None):
    return Affine(across, 0, x, 0, -(down or across), y)


@pytest.mark.parametrize(
    ("crs", "transform", "sides_mm"),
    [
        (UTM["crs"], north_up(500_000, 5e6, 2e-4, 4e-4), (0.2, 0.4)),
        (UTM["crs"], Affine(1.6e-4, 1.2e-4, 500_000, 1.2e-4, -1.6e-4, 5e6), (0.2, 0.2)),
        ("EPSG:2263", north_up(1e6, 2e5, 1e-3), (0.3048, 0.3048)),  # New York, in US survey feet
        ("EPSG:4326", north_up(10, 60, 1e-8), (1e-8 * DEGREE_MM[0], 1e-8 * DEGREE_MM[1])),
        ("EPSG:3857", north_up(1e6, 8_399_738, 1e-3), (DEGREE_MM[0] / 111_319_490, DEGREE_MM[1] / 222_638_980)),
        (LOCAL.format("metre", 1), north_up(0, 10, 5e-4), (0.5, 0.5)),
        (LOCAL.format("millimetre", 0.001), north_up(0, 10, 0.5), (0.5, 0.5)),
    ],
)
def test_a_pixel_has_its_size_on_the_ground_whatever_the_unit_or_projection(crs, transform, sides_mm):
    found = file_scale(placed(crs, transform), (4000, 3000))
    assert found.scale.to_surface(np.eye(2)) == pytest.approx(np.diag(sides_mm), rel=1e-4, abs=1e-6)
    assert (found.georeference is None) == crs.startswith("LOCAL")


@pytest.mark.parametrize(
    ("crs", "transform", "cause"),
    [
        ("", north_up(0, 0, 2e-4), "what unit"),
        ("EPSG:4326", north_up(10, 45, 2e-4), "cannot be right|no single size"),  # metres, labelled as degrees
        ("EPSG:4326", north_up(500_000, 5e6, 2e-4), "outside the range|no single size"),
        (UTM["crs"], north_up(500_000, 5e6, 1), "cannot be right"),
    ],
)
def test_coordinates_that_do_not_give_a_size_give_no_millimetres(crs, transform, cause):
    with pytest.raises(NoScaleError, match=cause):
        file_scale(placed(crs, transform), (4000, 3000))


def test_a_pixels_centre_goes_to_longitude_and_latitude():
    on_the_equator = placed(UTM["crs"], north_up(500_000 - 0.5, 10.5, 1))  # zone 33's meridian is 15 degrees east
    (origin, east) = to_wgs84(on_the_equator, np.array([[0, 10], [1000, 10]]))
    assert origin == pytest.approx([15, 0], abs=1e-9)
    assert east == pytest.approx([15 + 1000 / 0.9996 / 111_319.49, 0], abs=1e-8)


def line_picture():
    """A dark line along row 20, from column 50 to 250, that is widest near column 200."""
    grey = np.full((100, 300), 180, np.uint8)
    grey[19:22, 50:251] = grey[17:24, 180:221] = 40
    return grey


def test_a_scale_that_contradicts_the_file_is_refused_unless_a_table_names_the_file(tmp_path):
    path = save_tiff(tmp_path / "a.tif", line_picture(), **UTM)
    with pytest.raises(crackline.InputError, match="given twice"):
        crackline.inspect(path, mm_per_px=0.5)
    (tmp_path / "scales.csv").write_text("source,mm_per_px\na.tif,0.5\n")
    assert crackline.inspect(path, scales=tmp_path / "scales.csv").inputs[0].scale.mm_per_px == 0.5


def test_a_file_in_unknown_units_takes_the_users_scale_or_stays_in_pixels(tmp_path):
    path = save_tiff(tmp_path / "a.tif", line_picture(), transform=UTM["transform"])
    (result,) = crackline.inspect(path).inputs
    assert (result.scale, "what unit" in result.warnings[0]) == (None, True)
    assert crackline.inspect(path, mm_per_px=0.5).inputs[0].scale.mm_per_px == 0.5


def lining(size_px, **options):
    """A tunnel of radius 6 / pi m, so that an hour is a metre, at 100 px a metre."""
    result = InputResult(source="a", size_px=size_px, scale=uniform((10, 10), "given", 0).record)
    return on_lining(result, checked(TunnelOptions, {"tunnel_radius_m": 6 / np.pi} | options))


@pytest.mark.parametrize(
    ("options", "chainage_m", "clock"),
    [
        ({}, 1, 4),  # the camera faces the left wall, so upwards in the picture is on over the crown
        ({"seen_from_outside": True}, 1, 8),
        ({"tunnel_direction": "left"}, 11, 8),
        ({"tunnel_direction": "up"}, 10, 5),  # lying on one's back, head first: the right wall is on one's left
        ({"tunnel_direction": "down"}, 2, 7),
        ({"start_chainage_m": 1200, "crown_px": 199.5}, 1201, 12),
    ],
)
def test_chainage_and_clock_of_a_point_one_metre_right_and_two_down(options, chainage_m, clock):
    assert locate(lining((1200, 1200), **options), np.array([[99.5, 199.5]]))[0] == pytest.approx([chainage_m, clock])


def test_an_ordinary_photo_has_a_clock_position_only_if_its_place_is_given():
    for options, has_clock in (({}, False), ({"crown_px": -300}, True)):
        result = lining((300, 200), start_chainage_m=40, **options)
        place = place_on_lining(result, (99.5, 99.5), [[(99.5, 99.5)]])
        assert (place["chainage_m"], "clock" in place, not result.notices) == (41, has_clock, has_clock)


def wall_of(places, **options):
    """At 100 px a metre, as `lining`. Each place is a photo's middle on the wall, its chainage and its clock."""
    photos = [
        WallPhoto(
            source=f"{number}.jpg",
            size_px=(101, 101),
            homography=[[1, 0, x - 50], [0, 1, y - 50], [0, 0, 1]],
            outline_px=(),
            chainage_m=chainage_m,
            clock=clock,
        )
        for number, ((x, y), chainage_m, clock) in enumerate(places)
    ]
    result = InputResult(source="a", size_px=(1200, 600), scale=uniform((10, 10), "given", 0).record, photos=photos)
    return on_lining(result, checked(TunnelOptions, {"tunnel_radius_m": 6 / np.pi} | options))


@pytest.mark.parametrize(
    ("places", "options", "expected"),
    [
        ([((100, 100), 50, 9)], {}, (51, 7)),
        ([((100, 100), 50, 3)], {}, (49, 5)),  # on the right wall, too, down is away from the crown
        ([((100, 100), 50, 3)], {"tunnel_direction": "right"}, (51, 1)),
        ([((100, 100), 50, 9), ((900, 100), None, None)], {"seen_from_outside": True}, (49, 7)),
        ([((100, 100), 50, 12), ((900, 100), 42, 12)], {}, (49, 2)),  # two places show which way it runs
        ([((100, 100), 50, 11), ((600, 100), 50, 4)], {}, (52, 12)),  # round the ring, over the crown
        ([((100, 100), 50, 9), ((300, 100), 52, 9.2)], {}, (51, 7.1)),  # too close to show a turn
        ([((100, 100), 50, 9), ((900, 100), 56.4, 1.8)], {}, (52, 8)),  # turned by the angle of a 3-4-5 triangle
        ([((100, 100), 50, None)], {}, (51.505, 10)),  # without a clock, as the photo would lie alone
    ],
)
def test_a_wall_lies_where_its_photos_are_said_to(places, options, expected):
    wall = wall_of(places, **options)
    assert (locate(wall, np.array([[200.0, 300]]))[0], wall.notices) == (pytest.approx(expected, abs=1e-3), ())
    origin, right, down = on_plan(wall, np.array([[0.0, 0], [1, 0], [0, 1]]))
    assert np.linalg.det([right - origin, down - origin]) == pytest.approx(-100)  # true size, and not mirrored


def test_a_mistyped_chainage_is_named_and_does_not_move_the_wall():
    wall = wall_of([((100, 100), 50, 9), ((300, 100), 62, 9), ((500, 100), 54, 9), ((700, 100), 56, 9)])
    assert (wall.notices[0].photo, wall.notices[0].off_m) == ("1.jpg", 10)
    assert locate(wall, np.array([[100.0, 100]]))[0] == pytest.approx([50, 9])


def test_a_clock_position_is_read_as_people_and_spreadsheets_write_it(tmp_path):
    typed = {"10.5": 10.5, "10:30": 10.5, "10h30": 10.5, "10:30:00 AM": 10.5, "3 o'clock": 3, "0": 12, "12:30": 0.5}
    rows = "".join(f"{number}.jpg,{text}\n" for number, text in enumerate(typed))
    (table := tmp_path / "t.csv").write_text(f"source,clock\n{rows}")
    facts, _ = read_photo_table(table, [f"{number}.jpg" for number in range(len(typed))])
    assert [each.clock for each in facts.values()] == list(typed.values())
    table.write_text("source,clock\n0.jpg,270\n")
    with pytest.raises(crackline.UsageError, match="not on the dial"):
        read_photo_table(table, ["0.jpg"])


def test_a_picture_that_cannot_be_that_lining_gets_no_positions():
    for result in (
        lining((100, 2400)),
        on_lining(InputResult(source="a", size_px=(9, 9)), checked(TunnelOptions, {"tunnel_radius_m": 3})),
    ):
        assert (result.lining, result.warnings[0].startswith("No chainage")) == (None, True)
    with pytest.raises(crackline.UsageError, match="needs tunnel_radius_m"):
        crackline.inspect(line_picture(), start_chainage_m=5)


def test_a_cracks_place_reaches_the_table(cli, tmp_path, out):
    path = save_tiff(tmp_path / "a.tif", line_picture(), crs=UTM["crs"], transform=north_up(500_000, 5e6, 0.01))
    masks = save_tiff(tmp_path / "mask.tif", (line_picture() < 100).astype(np.uint8), **UTM)
    tunnel = "--tunnel-radius-m", 6 / np.pi, "--start-chainage-m", 1200
    assert cli("inspect", path, "--masks", masks, "--out", out, *tunnel)[0] == 0
    (result,) = crackline.load(out).inputs
    place = crack_place(result, result.cracks[0])
    assert (place["chainage_from_m"], place["chainage_to_m"]) == pytest.approx((1200.5, 1202.51), abs=0.02)
    assert place["chainage_m"] == pytest.approx(1202, abs=0.21)
    assert place["clock"] == pytest.approx(0.3, abs=0.011)
    assert {name: float(rows(out / "cracks.csv")[0][name]) for name in place} == place


def test_a_mosaic_in_local_coordinates_is_not_put_on_the_globe(cli, tmp_path, out):
    path = save_tiff(tmp_path / "a.tif", line_picture(), crs=LOCAL.format("metre", 1), transform=north_up(1, 5, 0.01))
    masks = save_tiff(tmp_path / "mask.tif", (line_picture() < 100).astype(np.uint8), **UTM)
    assert cli("inspect", path, "--masks", masks, "--out", out)[0] == cli("export", out, "--to", "geojson")[0] == 0
    text = (out / "cracks.geojson").read_text(encoding="utf-8")
    assert ("LOCAL_CS" in text, "MultiLineString" in text, "EPSG" in text) == (True, True, False)


def test_a_crack_of_more_than_a_full_turn_is_not_given_a_short_arc():
    grey = np.full((64, 1200), 170, np.uint8)
    grey[30:33, 50:1150] = 40
    tunnel = {"tunnel_radius_m": 1 / (2 * np.pi), "tunnel_direction": "down"}  # 1.1 turns
    (result,) = crackline.inspect(grey, masks=grey < 100, mm_per_px=1, **tunnel).inputs
    place = crack_place(result, result.cracks[0])
    assert place["clock_from"] == place["clock_to"] == pytest.approx(5.4, abs=0.03)
