"""Edits follow their photos onto a wall, through its growth, and back."""

import json
import shutil

import numpy as np
import pytest
from shoots import OPTICS, cracks, face, save_shots, six_shots

import crackline
from crackline.geometry import frame_grid
from crackline.io.photos import write_picture
from crackline.review.session import Request, Session
from crackline.scale.placement import to_wall
from crackline.store.folder import ResultFolder

WALL = "pier wall 1"
NAMES = [f"{name}.png" for name in "abcdef"]
LONG, SHORT = cracks()


@pytest.fixture(scope="module")
def apart(tmp_path_factory):
    folder = tmp_path_factory.mktemp("carried")
    photos, options = save_shots(folder, six_shots())
    crackline.inspect_into(folder / "out", photos, **options)
    crackline.inspect_into(folder / "out", photos, merge=False, **options)
    return folder


class Survey:
    def __init__(self, folder):
        self.folder, self.out = folder, folder / "out"

    def run(self, **options):
        given = {"masks": self.folder / "masks", "scales": self.folder / "scales.csv", "tone": "srgb", "workers": 1}
        self.inspection = crackline.inspect(self.folder / "pier", out=self.out, **given, **options)
        return self[WALL] if options.get("merge", True) else None

    def __getitem__(self, source):
        return next(result for result in crackline.load(self.out).inputs if result.source == source)

    def edit(self, source, action, **fields):
        self.session = getattr(self, "session", None) or Session(ResultFolder(self.out), None, lambda: None)
        revision = self.session.state(source)["revision"]
        self.session.act(Request(source=source, revision=revision, action=action, **fields))


@pytest.fixture
def survey(apart, tmp_path):
    return Survey(shutil.copytree(apart, tmp_path / "copy"))


def pixels(name, points_mm):
    """Where a shot shows these places of the wall."""
    grid = frame_grid(OPTICS.size_px, 240)
    seen = face().seen_at(six_shots()["abcdef".index(name)].pose, OPTICS, grid)
    return grid[[np.linalg.norm(seen - point, axis=1).argmin() for point in points_mm]]


def box(left, top, right, bottom):
    return [(left, top), (right, top), (right, bottom), (left, bottom)]


def short_in(result):
    return next((crack.crack_id for crack in result.cracks if 30 < crack.angle_deg < 90), None)


def as_format_1(out):
    for file in (out / "edits").glob("*.json"):
        log = json.loads(file.read_text())
        edits = [{name: value for name, value in edit.items() if name != "origin"} for edit in log["edits"]]
        file.write_text(
            json.dumps({"format_version": 1, "source": log["source"], "sha256": log["sha256"], "edits": edits})
        )


def test_edits_made_on_single_photos_follow_onto_the_wall_and_back(survey):
    survey.edit("a.png", "gauge", crack_id=1, width_mm=1.2)
    survey.edit("a.png", "note", text="damp")
    survey.edit("b.png", "note", crack_id=1, text="old")
    survey.edit("d.png", "draw", points_px=pixels("d", [(40, 120), (80, 120)]).tolist())
    survey.edit("c.png", "exclude", points_px=pixels("c", box(245, 50, 275, 85)).tolist())
    showing = [name for name in NAMES if short_in(survey[name])]
    for name in showing:
        survey.edit(name, "reject", crack_id=short_in(survey[name]))
    survey.edit("a.png", "check")
    before = [result.cracks for result in crackline.load(survey.out).inputs]
    as_format_1(survey.out)

    wall = survey.run()
    assert all(edit.applied for edit in wall.edits)
    (long, drawn), rejected_mm = wall.cracks, sum(crack.length_mm for crack in wall.rejected)
    assert (long.gauge_mm, long.note, wall.note, wall.checked) == (1.2, "old", "a.png: damp", False)
    assert long.length_mm == pytest.approx(np.count_nonzero(LONG.strokes[0].points[:, 0] < 245), rel=0.02)
    assert (drawn.length_mm, rejected_mm) == pytest.approx((40, SHORT.length), rel=0.03)
    assert f"followed their photos to {WALL}" in survey.inspection.warnings[-1]
    assert len(survey.run().edits) == 6 + len(showing)

    survey.run(merge=False)
    assert [result.cracks for result in survey.inspection.inputs] == before
    assert len(survey.run().edits) == 6 + len(showing)


def test_rejecting_what_one_photo_shows_leaves_the_rest_of_the_crack(survey):
    survey.edit("a.png", "reject", crack_id=1)
    left_px = np.vstack([branch.points_px for branch in survey["b.png"].cracks[0].branches])
    left_mm, wall = face().seen_at(six_shots()[1].pose, OPTICS, left_px)[:, 0].min(), survey.run()
    only_in_a_mm = np.count_nonzero(LONG.strokes[0].points[:, 0] < left_mm)
    assert [crack.length_mm for crack in wall.rejected] == pytest.approx([only_in_a_mm], rel=0.08)
    assert sum(crack.length_mm for crack in (*wall.cracks, *wall.rejected)) == pytest.approx(
        LONG.length + SHORT.length, rel=0.02
    )


def test_what_was_left_out_only_to_count_it_once_is_counted_once(survey):
    survey.edit("b.png", "exclude", points_px=box(-1, -1, 110, 361))
    for name, action in (("e.png", "accept"), ("f.png", "reject")):
        survey.edit(name, action, crack_id=next(c.crack_id for c in survey[name].cracks if 30 < c.angle_deg < 90))
    wall = survey.run()
    assert sum(crack.length_mm for crack in wall.cracks) == pytest.approx(LONG.length + SHORT.length, rel=0.02)
    assert wall.rejected == () and all(edit.applied for edit in wall.edits)


def test_a_rejected_duplicate_neither_cuts_the_walls_crack_nor_spreads(survey):
    survey.edit("b.png", "reject", crack_id=1)
    before, wall = [survey[name].cracks for name in NAMES], survey.run()
    assert [crack.length_mm for crack in wall.cracks] == pytest.approx([LONG.length, SHORT.length], rel=0.02)
    assert any("rejected in b.png counts" in warning for warning in wall.warnings)
    survey.run(merge=False)
    assert [survey[name].cracks for name in NAMES] == before
    survey.run()
    survey.edit(WALL, "accept", crack_id=1)
    assert not any("rejected in" in warning for warning in survey[WALL].warnings)


def test_edits_return_whole_with_a_photo_that_had_left_the_wall(survey):
    (survey.folder / "pier/f.png").rename(survey.folder / "f.png")
    photo = next(photo for photo in survey.run().photos if photo.source == "d.png")
    line, ruler = (to_wall(photo, pixels("d", [(20, 120), (x, 120)])).tolist() for x in (115, 60))
    survey.edit(WALL, "draw", points_px=line)
    survey.edit(WALL, "scale", points_px=ruler, distance_mm=80)
    before_mm = [crack.length_mm for crack in survey[WALL].cracks]

    (survey.folder / "pier/d.png").rename(survey.folder / "d.png")
    lost = [edit.description for edit in survey.run().edits if not edit.applied]
    assert len(lost) == 2 and "partly on a photo" in lost[0] + lost[1]

    for name in ("d.png", "f.png"):
        (survey.folder / name).rename(survey.folder / "pier" / name)
    wall = survey.run()
    assert [edit.applied for edit in wall.edits] == [True, True]
    assert [crack.length_mm for crack in wall.cracks] == pytest.approx(before_mm, rel=0.02)


def test_a_line_on_a_wall_is_measured_in_its_photos_and_follows_as_the_wall_grows_and_comes_apart(survey):
    for name in "abcdef":
        write_picture(survey.folder / f"masks/{name}.png", np.zeros(OPTICS.size_px[::-1], bool))
    (survey.folder / "pier/d.png").rename(survey.folder / "d.png")
    photos = {photo.source[0]: photo for photo in survey.run().photos}
    clicks = [
        to_wall(photos["abc"[(x > 100) + (x > 190)]], pixels("abc"[(x > 100) + (x > 190)], [(x, y)]))[0].tolist()
        for x, y in LONG.strokes[0].points[np.r_[0:240:12, -1]].tolist()
    ]
    shutil.rmtree(survey.out / "views" / WALL / "0")
    survey.edit(WALL, "draw", points_px=clicks)
    survey.edit(WALL, "gauge", crack_id=1, width_mm=1.3)

    (survey.folder / "d.png").rename(survey.folder / "pier/d.png")
    for wall in (survey[WALL], survey.run()):
        (drawn,) = wall.cracks
        assert (drawn.length_mm, drawn.gauge_mm) == (pytest.approx(LONG.length, rel=0.02), 1.3)
        assert drawn.max_width_mm == pytest.approx(LONG.max_width, rel=0.08)

    survey.edit(WALL, "undo")
    survey.run(merge=False)
    assert [(crack.review, crack.gauge_mm) for name in "abc" for crack in survey[f"{name}.png"].cracks] == [
        ("drawn", None)
    ] * 3
    assert [edit.action for edit in survey.run().edits] == ["draw"]


def test_two_points_on_one_photo_scale_its_wall(survey):
    survey.edit(
        "a.png", "scale", points_px=pixels("a", [(30, 30), (110, 70)]).tolist(), distance_mm=2 * np.hypot(80, 40)
    )
    assert survey.run().cracks[1].length_mm == pytest.approx(2 * SHORT.length, rel=0.02)


def test_scales_set_on_several_photos_are_compared(survey):
    def scale(name, factor):
        points = np.array([(100, 100), (300, 250)])
        ends = face().seen_at(six_shots()["abcdef".index(name)].pose, OPTICS, points)
        distance_mm = factor * np.linalg.norm(ends[0] - ends[1])
        survey.edit(f"{name}.png", "scale", points_px=points.tolist(), distance_mm=distance_mm)

    scale("f", 0.1)
    wall = survey.run()  # against the table's scale of a.png
    assert [crack.length_mm for crack in wall.cracks] == [None, None] and survey["a.png"].scale is None
    assert any("a.png, f.png differ by" in warning for warning in wall.warnings)

    survey.run(merge=False)
    scale("b", 1)
    wall = survey.run()
    assert wall.cracks[0].length_mm == pytest.approx(LONG.length, rel=0.02)
    assert any("Not used: f.png" in warning for warning in wall.warnings)

    survey.edit(WALL, "scale", points_px=[(100, 100), (500, 100)], distance_mm=800 * wall.scale.mm_per_px)
    assert survey[WALL].cracks[0].length_mm == pytest.approx(2 * LONG.length, rel=0.02)
    assert not any("differ" in warning for warning in survey[WALL].warnings)
    assert survey["c.png"].scale.mm_per_px == pytest.approx(2 * six_shots()[2].mm_per_px, rel=0.04)
