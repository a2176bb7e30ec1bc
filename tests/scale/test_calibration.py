from dataclasses import replace
from functools import cache

import cv2
import numpy as np
import pytest
from PIL import Image
from stereo_scenes import RIG, write_video

from crackline.errors import NoScaleError
from crackline.io.lens import read_lens
from crackline.io.pairs import read_eyes
from crackline.io.photos import write_picture
from crackline.io.rig_formats import read_rigs
from crackline.scale.stereo.boards import Board, write_board
from crackline.scale.stereo.calibration import calibrate, solve
from crackline.scale.stereo.depth import find_depth
from crackline.scale.stereo.sightings import find_boards
from crackline.synth.stereo import Pose, Wall

BOARD = Board((7, 5), 36)


@cache
def views(tilt_deg=28):
    squares = np.indices((6, 8)).sum(axis=0) % 2 * 0.7 + 0.04
    light = np.pad(np.kron(squares, np.ones((36, 36))), 450, constant_values=0.74).astype(np.float32)
    wall, rng = Wall(np.dstack([light] * 3), 1.0), np.random.default_rng(0)
    poses = [
        Pose(
            (-60 + rng.uniform(-50, 50), rng.uniform(-60, 60)),
            rng.uniform(520, 600),
            tilt_deg * np.cos(turn),
            tilt_deg * np.sin(turn),
            rng.uniform(-8, 8),
        )
        for turn in np.linspace(0, 2 * np.pi, 12, endpoint=False)
    ]
    return [wall.photograph(rng, RIG, pose) for pose in poses]


def write_pairs(folder, sides=("left", "right"), frames=None):
    for index, frame in enumerate(frames or views()):
        for side, eye in zip(sides, np.hsplit(frame, 2), strict=True):
            write_picture(folder / side / f"{index:02}.png", eye)


def assert_is_the_rig(rig, zoom=1.0):
    assert rig.translation_mm[0] == pytest.approx(zoom * RIG.translation_mm[0], rel=0.005)
    assert rig.left.matrix[0, 0] == pytest.approx(RIG.left.matrix[0, 0], rel=0.01)


def test_cross_matched_and_unreadable_pairs_are_left_out(tmp_path, cli):
    write_pairs(tmp_path)
    first, second = tmp_path / "right/00.png", tmp_path / "right/01.png"
    swapped = first.read_bytes(), second.read_bytes()
    second.write_bytes(swapped[0])
    first.write_bytes(swapped[1])
    (tmp_path / "left/02.png").write_bytes(b"")
    status, printed = cli("calibrate", tmp_path, "--board", "7x5", "--square-mm", 36, "--out", tmp_path / "rig.yml")
    assert status == 0
    assert printed.count("do not show the same moment") == 2
    assert "the file is empty" in printed
    assert "9 of 12 views used" in printed
    assert_is_the_rig(read_rigs(tmp_path / "rig.yml")[0])


def test_swapped_eyes_are_put_right(tmp_path):
    write_pairs(tmp_path, ("right", "left"))
    result = calibrate(tmp_path, BOARD)
    assert result.swapped
    assert_is_the_rig(result.cameras)


def test_a_side_by_side_video_and_a_sheet_printed_small(tmp_path):
    video = write_video(tmp_path / "board.mkv", [frame for frame in views() for _ in range(2)], rate=8)
    result = calibrate(video, Board.parse("7x5", 36, ruler_mm=96))
    assert_is_the_rig(result.cameras, zoom=0.96)
    nearest_mm, _ = result.range_mm
    assert nearest_mm == pytest.approx(259.6 * 115 / 160, rel=0.02)
    assert result.finest_crack_mm(519)[0] == pytest.approx(2, rel=0.02)


def test_one_camera_gives_a_lens_file(tmp_path, cli):
    write_pairs(tmp_path)
    status, _ = cli("calibrate", tmp_path / "left", "--board", "5x7", "--square-mm", 36, "--out", tmp_path / "lens.yml")
    assert status == 0
    np.testing.assert_allclose(read_lens(tmp_path / "lens.yml").matrix, RIG.left.matrix, atol=2.5)


def test_counting_squares_for_corners_is_named(tmp_path, cli):
    write_pairs(tmp_path, frames=views()[:3])
    status, printed = cli("calibrate", tmp_path, "--board", "8x6", "--square-mm", 36, "--out", tmp_path / "rig.yml")
    assert status == 1
    assert "7x5 inner corners" in printed
    assert not (tmp_path / "rig.yml").exists()


def test_boards_that_are_all_square_on_are_refused(tmp_path):
    write_pairs(tmp_path, frames=views(tilt_deg=0))
    with pytest.raises(ValueError, match="tilted"):
        solve(find_boards(tmp_path, BOARD, single=False), BOARD)


def test_the_printed_board_has_its_stated_size(tmp_path, monkeypatch):
    sheets, save = [], Image.Image.save
    monkeypatch.setattr(Image.Image, "save", lambda self, *a, **k: sheets.append((self, k)) or save(self, *a, **k))
    assert write_board(tmp_path / "board.pdf", Board((9, 6), 25)) == "A4"
    assert (tmp_path / "board.pdf").read_bytes().startswith(b"%PDF")
    sheet, options = sheets[0]
    grey = cv2.resize(np.asarray(sheet.convert("L")), None, fx=0.2, fy=0.2, interpolation=cv2.INTER_AREA)
    corners = Board((9, 6), 25).find(grey)
    assert np.linalg.norm(corners[8] - corners[0]) * 5 * 25.4 / options["resolution"] == pytest.approx(200, abs=0.1)


@pytest.mark.parametrize(("square_mm", "authors_baseline_mm"), [(12, 49.30), (20, 60.01)])
def test_real_boards(data, square_mm, authors_baseline_mm):
    folder, board = data / f"stereo/board-{square_mm}mm/images", Board((8, 11), square_mm)
    seen = find_boards(folder, board, single=False)
    assert solve(seen, board).cameras.baseline_mm == pytest.approx(authors_baseline_mm, rel=0.01)

    held_out = [view for view in seen[4::6] if not view.rejected]
    rig = solve([replace(v, rejected="held out") if i % 6 == 4 else v for i, v in enumerate(seen)], board).cameras
    pitches = []
    for view in held_out:
        (left, right), _ = read_eyes((folder / view.name, folder / view.name.replace("left", "right")))
        try:
            flat = find_depth(rig, left.rgb, right.rgb).around(view.corners[0]).to_surface(view.corners[0])
        except NoScaleError:
            continue
        pitches += [np.linalg.norm(np.diff(flat.reshape(11, 8, 2), axis=axis), axis=2).mean() for axis in (0, 1)]
    assert len(pitches) >= len(held_out)
    np.testing.assert_allclose(pitches, square_mm, rtol=0.01)
