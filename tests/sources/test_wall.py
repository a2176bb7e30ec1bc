"""Placing and scaling, against the millimetres that the renderer knows at each pixel."""

from dataclasses import replace
from datetime import datetime
from functools import cache
from itertools import combinations

import numpy as np
import pytest
import shapely
from shoots import overlaps_among, sample_of, shoot

from crackline.edits.model import Rescale
from crackline.edits.scales import reviewed_scale
from crackline.edits.surgery import measured, remeasured
from crackline.geometry import frame_grid
from crackline.measure.walls.merging import OFF_PLANE
from crackline.notices import BeyondEdge, MayStep, NoScale, OtherSurface, ScaleElsewhere, ScalesDisagree, TwoVisits
from crackline.register.edges import edges_in
from crackline.results import Branch, Framing, InputResult, Lens, Station
from crackline.scale.placement import steps_on_wall, to_photo, to_wall
from crackline.scale.plane import uniform
from crackline.scale.stored import record_along, shape_of
from crackline.sources.wall.layout import layouts
from crackline.sources.wall.members import Member
from crackline.synth.hand_held import Optics, build_face
from crackline.synth.relief import Step
from crackline.synth.stereo import Pose

OPTICS = Optics((320, 240), 320, barrel=0.03)
GRID = frame_grid(OPTICS.size_px, 5, 0.1)


@cache
def long_face():
    return build_face(np.random.default_rng(0), (2300, 420), [], 1.0)


def held(xs, tilt_deg=10):
    """At one millimetre a pixel."""
    turns = np.random.default_rng(0).uniform(-1, 1, (len(xs), 3)) * (tilt_deg, tilt_deg, 8)
    return [Pose((x, 210), 320, *turn) for x, turn in zip(xs, turns, strict=True)]


class Walk:
    def __init__(self, poses, folds=(), optics=OPTICS, reach=1, face=None):
        self.face, self.poses, self.optics = replace(face or long_face(), folds=tuple(folds)), poses, optics
        pictures = [shot.rgb for shot in shoot(self.face, poses, optics)]
        self.edges = [edges_in(sample_of(rgb)) for rgb in pictures]
        found = overlaps_among(pictures, [(a, b) for a, b in combinations(range(len(poses)), 2) if b - a <= reach])
        self.overlaps = {pair: overlap for pair, overlap in found.items() if overlap.first}

    def layouts(self, sizes_mm, lens=None, **columns):
        members = []
        for index in range(len(self.poses)):
            scale = uniform((sizes_mm[index],) * 2, "given", 0.01).record if index in sizes_mm else None
            own = {name: values[index] for name, values in columns.items()}
            framing = Framing(lens=lens)
            result = InputResult(source=str(index), size_px=self.optics.size_px, framing=framing, scale=scale, **own)
            members.append(Member(result, str(index), edges_px=self.edges[index]))
        return layouts(members, self.overlaps)

    def errors(self, layout):
        """For each photo, the worst of short lengths across and down, wherever it has millimetres."""
        worst = []
        for index, photo in zip(layout.members, layout.photos, strict=True):
            grid = frame_grid(photo.size_px, 5, 0.1)
            grid = grid[~shapely.intersects_xy(shape_of(photo.elsewhere_px), to_wall(photo, grid))]
            here, *beside = (self.face.seen_at(self.poses[index], self.optics, grid + step) for step in (0, *np.eye(2)))
            got = np.linalg.norm(steps_on_wall(photo, grid), axis=1).T * layout.scale.mm_per_px
            worst.append(np.abs(got / np.linalg.norm(np.subtract(beside, here), axis=2) - 1).max())
        return np.array(worst)

    def served(self, layout, scale=None):
        """The wall's x at each place that has millimetres. Their 90% interval must hold the truth."""
        found, scale = [], scale or layout.scale
        for index, photo in zip(layout.members, layout.photos, strict=True) if scale else ():
            grid = frame_grid(photo.size_px, 9, 0.06)
            here, below = (self.face.seen_at(self.poses[index], self.optics, grid + step) for step in (0, (0, 1)))
            sizes = np.linalg.norm(below - here, axis=1) / np.linalg.norm(steps_on_wall(photo, grid)[..., 1], axis=1)
            for point, size, (x, _) in zip(to_wall(photo, grid), sizes, here, strict=True):
                record = record_along(scale, point[None])
                is_return = np.searchsorted([at_mm for at_mm, _ in self.face.folds], x) % 2  # a sliver, seen edge-on
                if record and not is_return and not shapely.intersects_xy(shape_of(photo.elsewhere_px), *point):
                    assert abs(size / record.mm_per_px - 1) < 1.645 * record.relative_sd, (index, x)
                    found.append(x)
        return np.array(found)


@cache
def row():
    return Walk(held(range(220, 2100, 200), 18))


def test_error_does_not_pile_up_along_a_row_and_the_uncertainty_grows_away_from_the_scale():
    (wall,) = row().layouts({0: 1})
    assert len(wall.members) == 10
    assert row().errors(wall).max() < 0.02
    assert (row().errors(wall) < 1.645 * np.array(wall.scale_sds)).all()
    near, far = (record_along(wall.scale, to_wall(photo, GRID[[12]])) for photo in (wall.photos[0], wall.photos[-1]))
    assert 0.01 < near.relative_sd < far.relative_sd < 0.03
    assert wall.photos[0].lens.distortion[0] == pytest.approx(-OPTICS.barrel, abs=0.005)


def test_a_strong_barrel_is_taken_for_neither_another_surface_nor_a_dome():
    optics, turns = Optics((640, 480), 640, barrel=0.1), np.random.default_rng(1).uniform(-12, 12, (6, 3))
    poses = [Pose((500 + 90 * (i // 2), 150 + 120 * (i % 2)), 290, *turn) for i, turn in enumerate(turns)]
    walk = Walk(poses, optics=optics, reach=5)
    (wall,) = walk.layouts({0: 290 / 640})
    assert any(overlap.first_apart for overlap in walk.overlaps.values())
    assert (wall.notices, wall.held) == ((), set(walk.overlaps))
    assert walk.errors(wall).max() < 0.02


def test_a_known_lens_is_used_as_it_is():
    lens = Lens(
        size_px=(320, 240), matrix=((320, 0, 159.5), (0, 320, 119.5), (0, 0, 1)), distortion=(-0.077, 0.014, 0, 0)
    )
    (wall,) = row().layouts({0: 1}, lens)
    assert {photo.lens for photo in wall.photos} == {lens}
    assert row().errors(wall).max() < 0.02


def test_scales_are_combined_and_one_that_disagrees_is_named_or_leaves_no_millimetres():
    (one,), (both,) = row().layouts({0: 1}), row().layouts({0: 1.01, 9: 0.99})
    assert (both.scale.mm_per_px, both.notices) == (pytest.approx(one.scale.mm_per_px, rel=0.008), ())
    assert max(both.scale_sds) < max(one.scale_sds)

    (outvoted,) = row().layouts({0: 1, 4: 1.5, 9: 1})
    assert row().errors(outvoted).mean() < 0.01
    assert ([type(each) for each in outvoted.notices], outvoted.notices[0].left_out) == ([ScalesDisagree, MayStep], "4")
    assert np.isfinite(outvoted.scale_sds).tolist() == [True, *[False] * 8, True]  # a recess may lie anywhere between

    (split,) = row().layouts({0: 1, 9: 1.14})
    assert (row().errors(split) < 1.645 * np.array(split.scale_sds)).all()
    assert [type(each) for each in split.notices] == [ScalesDisagree]

    (lost,) = row().layouts({0: 1, 9: 2})
    assert (lost.scale, [type(each) for each in lost.notices]) == (None, [NoScale])


@pytest.mark.parametrize(("focal_px", "count"), [(220, 2), (320, 3), (440, 3)])
def test_a_row_at_one_tilt_cannot_show_its_focal_length_and_the_uncertainty_says_so(focal_px, count):
    poses = [Pose((400 + 170 * step, 210), focal_px, pitch_deg=28) for step in range(count)]
    (wall,) = (walk := Walk(poses, optics=Optics(OPTICS.size_px, focal_px))).layouts({0: 1})
    assert (walk.errors(wall) < 1.645 * np.array(wall.scale_sds)).all()


def test_photos_of_two_dates_say_so():
    (wall,) = row().layouts({}, taken=[datetime(2025, 3, 1)] * 9 + [datetime(2026, 3, 1)])
    assert wall.notices == (TwoVisits(first="2025-03-01", last="2026-03-01"),)


@pytest.mark.parametrize("turn_deg", [90, -90])
def test_a_corner_is_split_and_the_face_beyond_it_gets_no_millimetres(turn_deg):
    poses = held([680, 860, 999, 1140, 1320], 5)
    poses[2] = Pose((999, 210), 360, -turn_deg / 2)
    walk = Walk(poses, [(1000, turn_deg)])
    walls = walk.layouts({0: 1, 4: 1})
    assert [set(wall.members) - {2} for wall in walls] == [{0, 1}, {3, 4}]
    assert all(walk.errors(wall).max() < 0.06 for wall in walls)
    skylines = {BeyondEdge(photos="1"), BeyondEdge(photos="3")} if turn_deg > 0 else set()
    assert {each for wall in walls for each in wall.notices} == {OtherSurface(photos="2"), *skylines}


@pytest.mark.parametrize("turn_deg", [30, -30])
def test_a_photo_that_is_square_to_its_own_face_has_no_millimetres_on_the_next(turn_deg):
    optics = Optics((480, 360), 480)
    poses = [Pose((x, 210), 400, yaw_deg=-turn_deg * (x > 1000)) for x in (720, 900, 1080, 1260)]
    walk = Walk(poses, [(1000, turn_deg)], optics, reach=2)
    walls = walk.layouts({0: 400 / 480, 3: 400 / 480})
    assert [wall.members for wall in walls] == [(0, 1), (2, 3)]
    assert walls[0].notices == (OtherSurface(photos="1"),)
    assert walk.errors(walls[0]).max() < 0.02


def stepped(xs, depth_mm, start_mm, stop_mm=np.inf, *, follows=False, reach=3, light="shadowless"):
    """A face stands `depth_mm` proud. The camera keeps 400 mm from the wall, or if it `follows`, from what it faces."""
    step, turns = Step(depth_mm, start_mm, stop_mm), np.random.default_rng(0).uniform(-3, 3, (len(xs), 3))
    poses = [
        Pose((step.along(x), 210), 400 - step.proud(x) * (not follows), *own) for x, own in zip(xs, turns, strict=True)
    ]
    face = step.on(long_face(), light)
    return Walk(poses, face.folds, Optics((480, 360), 480), reach, face)


@cache
def pilaster():
    return stepped(range(420, 1000, 135), 90, 635, 755)


def test_a_pilaster_has_no_millimetres_from_the_wall_in_any_photo():
    served = np.concatenate([pilaster().served(wall) for wall in pilaster().layouts({0: 400 / 480})])
    assert served.min() < 260 < 580 < served.max() < 635


def test_a_scale_on_a_pilaster_does_not_serve_the_wall():
    walls = pilaster().layouts({2: 310 / 480})
    assert all(635 < x < 755 + 2 * 90 for wall in walls for x in pilaster().served(wall))

    wall, *_ = pilaster().layouts({0: 400 / 480, 2: 310 / 480})
    assert ScaleElsewhere(photos="2") in wall.notices
    assert len(pilaster().served(wall)) > 100

    ends = to_wall(wall.photos[2], np.array([[240.0, 100], [240, 260]]))
    edit = Rescale(size_px=wall.size_px, points_px=ends.tolist(), distance_mm=160 * 310 / 480)
    scale, notices = reviewed_scale(InputResult(source="wall", photos=wall.photos), [edit])
    assert (scale.mm_per_px, notices) == (pytest.approx(wall.scale.mm_per_px), (ScaleElsewhere(photos="wall"),))


def test_a_crack_on_another_surface_gets_no_millimetres_from_a_scale_that_is_set_later():
    branch = Branch(nodes=(0, 1), points_px=[(x, 5) for x in range(41)], stations=Station.SKIPPED * 41)
    crack, scale = measured(1, [branch], None), uniform((2, 2), "given", 0.01).record
    assert remeasured(crack, [branch], scale).length_mm == pytest.approx(80)
    assert remeasured(crack.model_copy(update={"no_scale_cause": OFF_PLANE}), [branch], scale).length_mm is None


@pytest.mark.parametrize("depth_mm", [45, -100])
def test_the_two_faces_of_a_step_are_two_walls_and_a_scale_serves_only_its_own(depth_mm):
    walk = stepped(range(420, 1000, 135), depth_mm, 640)
    near, far = walk.layouts({0: 400 / 480})
    assert (far.scale, walk.served(near).max() < 640) == (None, True)
    far = walk.layouts({4: (400 - depth_mm) / 480})[-1]
    assert 640 < walk.served(far).min() < 1100 < walk.served(far).max()


def test_a_scale_that_is_outvoted_across_a_single_photo_leaves_no_millimetres_there():
    walk = stepped([420, 680, 900], 100, 700, reach=1)
    (wall,) = walk.layouts({0: 400 / 480, 1: 400 / 480, 2: 300 / 480})
    assert (wall.members, wall.notices[-1]) == ((0, 1, 2), MayStep(photos="2"))
    assert [record_along(wall.scale, to_wall(wall.photos[2], np.array([[x, 180]]))) for x in (40, 440)] == [None] * 2
    assert record_along(wall.scale, to_wall(wall.photos[1], np.array([[200, 180]])))


def test_a_photo_that_is_taken_twice_does_not_hide_a_jump_in_the_cameras_distance():
    walk = stepped([420, 680, 683, 930], 100, 700, follows=True, reach=2)
    (wall,) = walk.layouts({0: 400 / 480})
    assert (wall.members, [type(each) for each in wall.notices]) == ((0, 1, 2, 3), [MayStep])
    assert 580 < walk.served(wall).max() < 700


def test_a_scale_is_not_carried_past_a_jump_in_the_cameras_distance_even_if_it_is_set_in_review():
    walk = stepped([420, 680, 930], 100, 700, follows=True, reach=1)
    (wall,) = walk.layouts({0: 400 / 480})
    assert (wall.members, wall.notices) == ((0, 1, 2), (MayStep(photos="1, 2"),))
    assert 580 < walk.served(wall).max() < 700

    ends = np.array([[60.0, 100], [200, 260]])
    distance_mm = np.linalg.norm(np.diff(walk.face.seen_at(walk.poses[0], walk.optics, ends), axis=0))
    edit = Rescale(size_px=wall.size_px, points_px=to_wall(wall.photos[0], ends).tolist(), distance_mm=distance_mm)
    scale, notices = reviewed_scale(InputResult(source="wall", photos=wall.photos), [edit])
    assert (notices, 580 < walk.served(wall, scale).max() < 700) == (wall.notices, True)


@pytest.mark.parametrize(("depth_mm", "light"), [(60, "overcast"), (-60, "sun"), (-45, "flash")])
def test_a_scale_stops_at_a_steps_edge_that_lies_in_no_overlap(depth_mm, light):
    walk = stepped([420, 680, 940], depth_mm, 690, reach=1, light=light)
    (wall,) = walk.layouts({0: 400 / 480})
    assert (wall.members, wall.notices, wall.scale_sds[2]) == ((0, 1, 2), (BeyondEdge(photos="1"),), np.inf)
    assert 630 < walk.served(wall).max() < 690 + abs(depth_mm)

    ends = np.array([[40.0, 100], [160, 260]])
    distance_mm = np.linalg.norm(np.diff(walk.face.seen_at(walk.poses[0], walk.optics, ends), axis=0))
    edit = Rescale(size_px=wall.size_px, points_px=to_wall(wall.photos[0], ends).tolist(), distance_mm=distance_mm)
    scale, notices = reviewed_scale(InputResult(source="wall", photos=wall.photos), [edit])
    assert (notices, 630 < walk.served(wall, scale).max() < 690 + abs(depth_mm)) == (wall.notices, True)


@pytest.mark.parametrize("pitch_deg", [2, 20], ids=["taken twice", "turned up"])
def test_a_second_photo_from_the_same_spot_does_not_show_a_steps_two_faces_to_be_one(pitch_deg):
    step = Step(60, 690)
    poses = [Pose((step.along(x), 210), 400 - step.proud(x)) for x in (420, 680, 680, 940)]
    turned = replace(poses[1], pitch_deg=pitch_deg).rotation[:, 2]
    poses[2] = Pose((680, 210 + 400 * turned[1] / turned[2]), 400 / turned[2], pitch_deg=pitch_deg)
    face = step.on(build_face(np.random.default_rng(0), (1300, 420), [], 1.0), "overcast")
    (wall,) = (walk := Walk(poses, face.folds, Optics((480, 360), 480), 2, face)).layouts({0: 400 / 480})
    assert (wall.members, (1, 2) in wall.held, wall.scale_sds[3]) == ((0, 1, 2, 3), True, np.inf)
    assert 630 < walk.served(wall).max() < 750


def test_a_joint_costs_no_millimetres_and_nor_does_a_change_of_tone_with_an_overlap_or_a_scale_beyond_it():
    light = long_face().light.copy()
    light[:, 1040:1046] *= 0.4
    light[:, 1280:] *= 0.75  # at 640 mm
    light[:, 1580:] *= 0.75
    walk = Walk(held([300, 530, 760, 990], 3), face=replace(long_face(), light=light))
    assert [len(own) for own in walk.edges] == [0, 1, 2, 0]
    (wall,) = walk.layouts({0: 1})
    assert (wall.notices, 750 < walk.served(wall).max() < 790) == ((BeyondEdge(photos="2"),), True)
    (wall,) = walk.layouts({0: 1, 3: 1})
    assert (wall.notices, len(walk.served(wall))) == ((), 4 * 81)


def test_a_flat_wall_keeps_its_millimetres_at_a_quarters_overlap_and_a_varying_distance():
    distances = [320, 345, 300, 297, 345, 330]
    walk = Walk(
        [replace(pose, distance_mm=d) for pose, d in zip(held(range(300, 1600, 228), 6), distances, strict=True)]
    )
    (wall,) = walk.layouts({0: 1})
    assert (wall.notices, len(walk.served(wall))) == ((), 6 * 81)
    (wall,) = walk.layouts(dict.fromkeys(range(6), 1))
    assert len(walk.served(wall)) == 6 * 81


def test_close_ups_at_two_distances_keep_the_millimetres_that_pass_through_their_overview():
    poses = [Pose((880, 210), 170), Pose((1000, 210), 500), Pose((1110, 210), 270)]
    walk = Walk(poses, optics=Optics((480, 360), 480))
    (wall,) = walk.layouts({0: 170 / 480})
    assert (wall.notices, len(walk.served(wall))) == ((), 3 * 81)


def curved(radius_mm):
    return Walk(held(range(800, 1400, 140), 5), [(x, np.degrees(20 / radius_mm)) for x in range(500, 1700, 20)])


def test_a_column_is_not_merged():
    assert curved(400).layouts({0: 1}) == []


def test_a_tunnel_is_unrolled():
    (wall,) = (walk := curved(-900)).layouts({0: 1})
    assert len(wall.members) == 5
    assert walk.errors(wall).max() < 0.025
    assert to_photo(wall.photos[0], to_wall(wall.photos[0], GRID)) == pytest.approx(GRID, abs=0.01)
