import shutil

import numpy as np
import pytest
from PIL import Image
from shoots import OPTICS, TARGET_MM, Shot, card, cracks, face, save_shots, sharing_a_target, shoot, six_shots
from walls import contents, identities, rows, save_photos

import crackline
from crackline.errors import InputError
from crackline.io.photos import write_picture
from crackline.notices import NoClock, NoLining, NotCompared, NotMerged
from crackline.register.landmarks import landmarks_of
from crackline.scale.placement import to_photo, widest_in

WALL = "pier wall 1"


@pytest.fixture(scope="module")
def made(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wall")
    photos, options = save_shots(folder, six_shots(), "eafcbd")
    return folder, crackline.inspect(photos, out=folder / "out", **options)


@pytest.fixture
def again(made, tmp_path):
    """Runs the command on a copy of that folder."""
    shutil.copytree(made[0], tmp_path, dirs_exist_ok=True)
    options = {"masks": tmp_path / "masks", "tone": "srgb", "scales": tmp_path / "scales.csv", "workers": 1}
    return lambda **changes: crackline.inspect(tmp_path / "pier", **{"out": tmp_path / "out"} | options | changes)


def wall_of(inspection):
    (wall,) = (result for result in inspection.inputs if result.kind == "wall")
    return wall


def test_each_crack_is_one_row_of_the_wall_and_one_scale_serves_it(made):
    folder, inspection = made
    assert [row["source"] for row in rows(folder / "out/cracks.csv")] == [WALL, WALL]
    for found, true in zip(inspection.cracks, cracks(), strict=True):
        assert found.length_mm == pytest.approx(true.length, rel=0.015)
        assert found.max_width_mm == pytest.approx(true.max_width, rel=0.08)
        assert found.angle_deg == pytest.approx(true.angle_deg, abs=4)
    photos = {result.source: result for result in inspection.inputs if result.kind == "photo"}
    assert {(result.wall, result.cracks) for result in photos.values()} == {(WALL, ())}
    for name, shot in zip("eafcbd", six_shots(), strict=True):
        assert photos[f"{name}.png"].scale.mm_per_px == pytest.approx(shot.mm_per_px, rel=0.02)
        capture = photos[f"{name}.png"].capture
        assert capture.finest_visible_mm == pytest.approx(capture.finest_visible_px * shot.mm_per_px, rel=0.02)
        assert "too_coarse" not in {notice.code for notice in photos[f"{name}.png"].notices}
        assert (inspection.mask(f"{name}.png") == shot.mask).all()
    assert inspection.mask(WALL).shape == wall_of(inspection).size_px[::-1]


def test_the_widest_place_is_named_in_the_photo_that_it_was_read_in(made):
    wall = wall_of(made[1])
    photo, true = widest_in(wall, wall.cracks[0]), cracks()[0].strokes[0]
    pose = six_shots()["eafcbd".index(photo.source[0])].pose
    at_mm = face().seen_at(pose, OPTICS, to_photo(photo, np.array([wall.cracks[0].max_width_at_px])))
    distances = np.linalg.norm(true.points - at_mm, axis=1)
    assert distances.min() < 0.7
    assert true.widths[distances.argmin()] > 0.9 * true.widths.max()


def test_a_second_run_makes_nothing_again_and_no_merge_gives_the_photos_rows_back(again, out):
    kept, before = identities(out, "records/*"), contents(out)
    again()
    assert identities(out, "records/*") == kept

    apart = again(merge=False)
    assert {result.kind for result in apart.inputs} == {"photo"}
    assert len(apart.cracks) > 6
    assert all(result.overlaps for result in apart.inputs if result.cracks)
    assert not list(out.rglob(f"{WALL}*"))
    assert identities(out, "records/*").items() < kept.items()

    again()
    assert contents(out)[f"records/{WALL}.json"] == before[f"records/{WALL}.json"]


def test_photos_leave_and_join_and_the_wall_is_the_same_for_any_workers(again, tmp_path, out):
    before = contents(out)
    (tmp_path / "pier/f.png").rename(tmp_path / "f.png")
    (tmp_path / "pier/d.png").rename(tmp_path / "d.png")
    assert wall_of(again()).cracks[0].length_mm < 0.85 * cracks()[0].length
    kept = identities(out, "records/[abce].png.json")
    for name in "fd":
        (tmp_path / f"{name}.png").rename(tmp_path / f"pier/{name}.png")
    again(workers=2)
    assert identities(out, "records/[abce].png.json") == kept
    walls = {name: content for name, content in before.items() if WALL in name and "digest" not in name}
    assert walls.items() <= contents(out).items()


def test_a_copy_counts_once_and_other_photos_and_other_elements_stay_apart(again, tmp_path):
    for folder in ("pier", "masks"):
        shutil.copy(tmp_path / folder / "a.png", tmp_path / folder / "a copy.png")
    save_photos(tmp_path / "pier", ["z.png"])
    write_picture(tmp_path / "masks/z.png", np.zeros((128, 192), bool))
    elements = "".join(f"{name}.png,{'Deck' if name == 'd' else 'P3/east'}\n" for name in "abcdef")
    (tmp_path / "scales.csv").write_text(f"source,element\n{elements}")
    results = {result.source: result for result in again().inputs}
    wall = results["P3-east wall 1"]
    assert (wall.element, len(wall.cracks), wall.overlaps) == ("P3/east", 2, ("d.png",))
    assert [name for name, result in results.items() if not result.wall] == [wall.source, "d.png", "z.png"]
    assert NotMerged(others="d.png", cause="they are of different elements") in wall.notices


def test_photos_are_searched_thoroughly_only_if_they_are_few_or_some_overlap(again, tmp_path, monkeypatch):
    def watched(*arguments, is_thorough):
        searches.append(is_thorough)
        return landmarks_of(*arguments, is_thorough=is_thorough)

    searches = []
    monkeypatch.setattr("crackline.survey.walls.overlaps.landmarks_of", watched)
    for names, expected in (("abcd", [True] * 4), ("abcde", [False] * 5)):
        crackline.inspect(save_photos(tmp_path / names, [f"{name}.png" for name in names]), workers=1)
        assert searches == expected
        searches.clear()
    for folder in ("pier", "masks"):
        Image.open(tmp_path / folder / "a.png").rotate(180).save(tmp_path / folder / "g.png")
    assert len(wall_of(again()).photos) == 7
    assert searches == [False, True]  # what both searches found in the other six was kept


def test_a_wall_that_cannot_be_made_leaves_its_photos_flagged_and_is_tried_again(again, out, monkeypatch):
    def fail(file, **_):
        raise InputError(file, "the drive has gone")

    (out / f"records/{WALL}.json").unlink()
    with monkeypatch.context() as patch:
        patch.setattr("crackline.sources.wall.scene.read_photo", fail)
        apart = again()
    assert all(result.overlaps and "the drive has gone" in " ".join(result.warnings) for result in apart.inputs)
    assert len(again().cracks) == 2


def test_a_photo_that_could_not_be_compared_says_so_and_is_tried_again(again, out, monkeypatch):
    def fail(*_, **__):
        raise MemoryError

    shutil.rmtree(out / ".work")
    shutil.rmtree(out / "views" / WALL)
    with monkeypatch.context() as patch:
        patch.setattr("crackline.survey.walls.overlaps.overlap_of", fail)
        assert NotCompared(cause="there is not enough memory for it") in again().inputs[0].notices
    assert len(again().cracks) == 2


def test_a_target_in_one_photo_scales_the_wall_and_is_no_part_of_its_area(made, tmp_path):
    marked = face().with_sticker(card(), (25, 105), TARGET_MM * 4 / 3)
    photos, options = save_shots(tmp_path, shoot(marked, [shot.pose for shot in six_shots()]), scaled=())
    wall = wall_of(crackline.inspect(photos, marker_mm=TARGET_MM, **options))
    assert [crack.length_mm for crack in wall.cracks] == pytest.approx([each.length for each in cracks()], rel=0.015)
    assert "ArUco target, in d.png" in wall.scale.source
    assert 0.001 < wall_of(made[1]).area_m2 - wall.area_m2 < 0.003


def test_two_photos_that_share_only_a_targets_sheet_are_flagged_and_not_merged(tmp_path):
    shots = [Shot(None, rgb, np.zeros(rgb.shape[:2], bool)) for rgb in sharing_a_target(margin=1)]
    photos, options = save_shots(tmp_path, shots, scaled=())
    assert [result.overlaps for result in crackline.inspect(photos, **options).inputs] == [("b.png",), ("a.png",)]


def test_a_tunnels_photos_that_have_their_walls_scale_are_not_said_to_lack_one(again):
    inspection = again(tunnel_radius_m=3)
    assert wall_of(inspection).lining
    assert not [result.source for result in inspection.inputs if NoLining() in result.notices]
    assert not [result.source for result in inspection.inputs if result.wall and NoClock() in result.notices]


def test_the_bridges_close_ups_are_one_wall(data):
    names = ["640", "659", "662"]
    photos = [data / f"revisits/bridge/images/{name}.jpg" for name in names]
    wall = wall_of(
        crackline.inspect(photos, masks=data / "revisits/bridge/masks", scales=data / "revisits/bridge/scales.csv")
    )
    assert [photo.source for photo in wall.photos] == [f"{name}.jpg" for name in names]
    assert wall.scale.mm_per_px == pytest.approx(0.085, rel=0.03)
