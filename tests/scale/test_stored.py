"""A stored scale measures a new line as the inspection would have."""

from dataclasses import replace

import numpy as np
import pytest
from drawn_cracks import assessed, drawn
from stereo_scenes import RIG, SIZE, pair, still_wall

from crackline.edits import model
from crackline.edits.replay import replay
from crackline.grade.units import Units
from crackline.measure.cracks import assemble
from crackline.results import InputResult, ScaleRecord
from crackline.scale.plane import uniform
from crackline.scale.stereo.depth import find_depth
from crackline.scale.stereo.optics import rays
from crackline.scale.stored import by_uncertainty, jacobians_at, record_along, scale_of
from crackline.synth.stereo import Pose

FOCAL_PX, (CENTRE_X, CENTRE_Y) = RIG.left.matrix[1, 1], RIG.left.matrix[:2, 2]


def stored(record):
    return ScaleRecord.model_validate_json(record.model_dump_json(exclude_defaults=True))


def draw(*ends):
    return model.Draw(size_px=SIZE, branch=drawn(ends, mm_per_px=None).branches[0], reach_px=8)


def reviewed(record, *edits, cracks=()):
    result = InputResult(source="a", size_px=SIZE, scale=stored(record), cracks=cracks)
    return replay(result, edits, Units()).cracks


@pytest.fixture(scope="module")
def column():
    """Level, 400 mm in radius, and 500 mm away."""
    return find_depth(RIG, *pair(replace(still_wall(), radius_mm=-400)))


@pytest.fixture(scope="module")
def pillar():
    """500 mm away, from x = 125 to 215, in front of a wall at 900 mm."""
    near, far = pair(), pair(replace(still_wall(), light=still_wall().light[:120]), Pose(distance_mm=900))
    for front, picture, columns in zip(near, far, (slice(125, 215), slice(63, 153)), strict=True):
        picture[:, columns] = front[:, columns]
    return find_depth(RIG, *far)


def test_a_line_drawn_round_a_column_has_the_length_of_its_arc(column):
    sight = np.arctan(90 / FOCAL_PX)
    arc_mm = 2 * 400 * (np.arcsin(900 / 400 * np.sin(sight)) - sight)  # by the law of sines
    (crack,) = reviewed(column.record(), draw((CENTRE_X, CENTRE_Y - 90), (CENTRE_X, CENTRE_Y + 90)))
    assert crack.length_mm == pytest.approx(arc_mm, rel=0.015)
    assert arc_mm > 1.1 * 180 * column.record().mm_per_px


def test_on_a_column_a_line_joins_a_crack_and_a_cut_leaves_the_rest_as_it_was(column):
    whole, upper = (drawn(((160, 30), (160, end))).branches for end in (210, 120))
    whole, upper = (assemble(1, branches, column.main_surface) for branches in (whole, upper))
    (joined,) = reviewed(column.record(), draw((160, 124), (160, 210)), cracks=[upper])
    assert (joined.review, joined.length_mm) == ("extended", pytest.approx(whole.length_mm, rel=1e-3))
    lower = model.Exclude(size_px=SIZE, points_px=[(0, 121), (320, 121), (320, 240), (0, 240)])
    (cut,) = reviewed(column.record(), lower, cracks=[whole])
    assert (cut.length_mm, cut.branches[0].widths_mm) == (upper.length_mm, upper.branches[0].widths_mm)


def test_a_cut_crack_keeps_its_own_scale_until_the_picture_is_given_another():
    own, picture = (uniform((size,) * 2, "given", 0).record for size in (2.0, 1.0))
    crack = drawn(((0, 50), (200, 50)), mm_per_px=2.0).model_copy(update={"scale": own})
    cut = model.Exclude(size_px=SIZE, points_px=[(101, 0), (300, 0), (300, 99), (101, 99)])
    assert reviewed(picture, cut, cut, cracks=[crack])[0].length_mm == 200
    rescale = model.Rescale(size_px=SIZE, points_px=[(0, 0), (100, 0)], distance_mm=300)
    assert reviewed(picture, cut, rescale, cracks=[crack])[0].length_mm == 300


@pytest.mark.parametrize(("own_mm_per_px", "reviews"), [(1.02, ["extended"]), (0.6, ["", "drawn"])])
def test_a_crack_on_a_surface_of_its_own_is_not_joined_under_the_pictures_scale(own_mm_per_px, reviews):
    own, picture = (uniform((size,) * 2, "given", 0).record for size in (own_mm_per_px, 1.0))
    crack = drawn(((0, 50), (200, 50)), mm_per_px=own_mm_per_px).model_copy(update={"scale": own})
    assert [each.review for each in reviewed(picture, draw((204, 50), (300, 50)), cracks=[crack])] == reviews


@pytest.mark.parametrize(("x", "distance_mm"), [(170, 500), (270, 900), (50, 900)])
def test_each_surface_in_view_measures_the_lines_on_it(pillar, x, distance_mm):
    (crack,) = reviewed(pillar.record(), draw((x, 60), (x, 180)))
    assert crack.length_mm == pytest.approx(120 * distance_mm / FOCAL_PX, rel=0.02)


def test_a_line_from_one_surface_to_another_gets_no_millimetres_and_costs_no_crack_its_own(pillar):
    found = assemble(1, drawn(((270, 60), (270, 180))).branches, pillar.main_surface)
    kept, added = reviewed(pillar.record(), draw((268, 120), (160, 120)), cracks=[found])
    assert (kept.length_mm, added.review, added.length_mm) == (found.length_mm, "drawn", None)


def test_a_frame_set_into_a_sheet_keeps_its_scale(column):
    points, corner = np.array([[40.0, 40], [200, 190]]), np.array([640, 240])
    again = scale_of(stored(column.main_surface.shifted(corner).record))
    assert again.to_surface(points + corner) == pytest.approx(column.main_surface.to_surface(points), abs=1e-3)
    assert again.relative_sd(points + corner) == pytest.approx(column.main_surface.relative_sd(points))


def test_a_stitched_scale_is_as_uncertain_as_the_worst_place_on_the_line():
    sds = np.array([[0.01, 0.03, np.inf, np.nan]])
    record = stored(by_uncertainty(uniform((2, 2), "stitched", 0.01).record, sds, (400, 100)))
    lines = [np.linspace((0, 50), (end, 50)) for end in (99, 199, 299)]
    assert [(own := record_along(record, line)) and own.relative_sd for line in lines] == [0.01, 0.03, None]
    across = jacobians_at(record, np.array([[50.0, 50], [250, 50]]))[:, 0, 0]
    np.testing.assert_array_equal(across, [2, np.nan])
    assert not record.is_one_plane and by_uncertainty(record, sds[:, :2], (200, 100)).is_one_plane


def test_the_area_of_a_view_of_two_surfaces_counts_each_at_its_own_distance(pillar):
    area_m2 = assessed(size_px=SIZE, scale=stored(pillar.record())).area_m2
    assert area_m2 == pytest.approx(240 * (90 * 0.5**2 + 230 * 0.9**2) / FOCAL_PX**2, rel=0.06)


@pytest.mark.parametrize(
    ("radius_mm", "axis_deg", "pose"),
    [(-300, 0, Pose(pitch_deg=15)), (-400, 90, Pose(yaw_deg=15)), (-600, 0, Pose(pitch_deg=25)), (600, 0, Pose())],
)
def test_on_a_tight_curve_a_pixel_has_its_true_size_or_none(radius_mm, axis_deg, pose):
    wall = replace(still_wall(), radius_mm=radius_mm, axis_deg=axis_deg)
    points = np.mgrid[8:320:8, 8:240:8].reshape(2, -1).T.astype(float)

    def on_wall(points_px):
        return wall._hit(-pose.distance_mm * pose.rotation[:, 2], rays(RIG.left, points_px) @ pose.rotation.T)

    true = np.stack([on_wall(points + step) - on_wall(points - step) for step in np.eye(2) / 2], axis=2)
    measured = jacobians_at(stored(find_depth(RIG, *pair(wall, pose)).record()), points)
    errors = np.abs(np.linalg.norm(measured, axis=1) / np.linalg.norm(true, axis=1) - 1).max(axis=1)
    assert np.isfinite(errors).mean() > 0.5 and np.nanmax(errors) < 0.03


def test_a_corner_is_two_planes_and_no_cylinder():
    left, right = (pair(pose=Pose(yaw_deg=yaw_deg)) for yaw_deg in (10, -10))
    eyes = (np.hstack([one[:, :x], other[:, x:]]) for one, other, x in zip(left, right, (160, 97), strict=True))
    tilts_deg = [
        region.scale.homography and region.scale.tilt_deg for region in find_depth(RIG, *eyes).record().regions
    ]
    assert tilts_deg == pytest.approx([10, 10], abs=1)
