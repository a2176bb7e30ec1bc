import struct
from dataclasses import replace

import av
import cv2
import numpy as np
import pytest
from drawing import scene_of, stroke
from stereo_scenes import (
    PAN_CRACKS,
    SIZE,
    STILL_CRACK,
    assert_true_to,
    film,
    inspect_files,
    lefts,
    long_wall,
    pan,
    rights,
    still_wall,
    write_rig,
    write_video,
)

from crackline.api import inspect, load
from crackline.io.photos import write_picture
from crackline.io.rigs import Eye, write_calibration
from crackline.io.video import Video
from crackline.notices import Interlaced, ScreenedOut
from crackline.papers.stereo.screen import Screen
from crackline.results import Z_90
from crackline.scale.marker import DICTIONARY
from crackline.scale.stored import record_along, scale_of
from crackline.sources.video import keyframes
from crackline.synth.stereo import Pose, build_wall


@pytest.fixture
def stereo(tmp_path):
    """Inspects side-by-side frames, or left and right ones as two files."""

    def run(*videos, **options):
        files = [write_video(tmp_path / f"{index}.mkv", frames) for index, frames in enumerate(videos)]
        return inspect_files(*files, stereo=write_rig(tmp_path), **options).result

    return run


def said(result):
    return " ".join(result.warnings)


def steady(count=45, start_mm=-480, step_mm=23):
    return [Pose((start_mm + step_mm * i, 0)) for i in range(count)]


def test_the_command_counts_each_crack_once(tmp_path, cli, dark_finder):
    video = write_video(tmp_path / "walk.mp4", pan(), codec="mpeg4")
    status, _ = cli(
        "inspect", video, "--stereo", write_rig(tmp_path), "--annotate", "--tone", "srgb", "--out", tmp_path / "out"
    )
    assert status == 0
    (result,) = load(tmp_path / "out").inputs
    assert_true_to(result.cracks, PAN_CRACKS)
    assert result.cracks[1].time_s < result.cracks[0].time_s < result.cracks[2].time_s
    assert cv2.imread(str(tmp_path / "out/pictures/walk.mp4.png")).shape[1::-1] == result.size_px

    drawn = [frame.rgb().astype(int) for frame in Video(tmp_path / "out/videos/walk.mp4.mp4")]
    assert len(drawn) == len(pan())
    for marked, original in zip(drawn[20:36:3], lefts(pan())[20:36:3], strict=True):
        dark = cv2.erode((original[..., 1] < 100).astype(np.uint8), np.ones((2, 2))) > 0
        assert np.mean(marked[dark, 0] - marked[dark, 2] > 25) > 0.6


def test_the_way_back_adds_no_rows_and_loses_no_wall(stereo):
    there, there_and_back = stereo(pan()), stereo(pan() + pan()[::-1])
    assert_true_to(there_and_back.cracks, PAN_CRACKS)
    assert there_and_back.size_px[0] == pytest.approx(there.size_px[0], abs=8)


def test_a_second_pass_lower_down_lands_on_the_first(stereo):
    path = [(-450 + 30 * i, -130) for i in range(33)] + [(510, -130 + 26 * i) for i in range(10)]
    path += [(510 - 30 * i, 130) for i in range(33)]
    assert_true_to(stereo(film(Pose(place, roll_deg=np.sin(place[0] / 90)) for place in path)).cracks, PAN_CRACKS)


def test_a_tunnel_seen_at_a_tilt(stereo):
    frames = film([replace(pose, pitch_deg=25) for pose in steady()], replace(long_wall(), radius_mm=2700))
    assert_true_to(stereo(frames).cracks, PAN_CRACKS)


def test_blurred_frames_and_a_flash_are_passed_over(stereo):
    frames = [frame if index % 3 == 0 or index == 55 else cv2.blur(frame, (9, 1)) for index, frame in enumerate(pan())]
    frames[31] = np.full_like(frames[31], 255)
    result = stereo(frames)
    assert_true_to(result.cracks, PAN_CRACKS)
    assert "stretch" not in said(result)


def test_a_blurred_spell_is_named(tmp_path):
    frames = [cv2.blur(frame, (11, 1)) if index >= 30 else frame for index, frame in enumerate(lefts(pan()))]
    assert "to 1.8 s the video shows far less detail" in said(
        inspect_files(write_video(tmp_path / "a.mkv", frames)).result
    )


def test_a_cut_starts_a_new_stretch_and_says_so(stereo):
    result = stereo(pan() + film(steady(12, -40, 8), still_wall()))
    assert f"A new stretch starts at {56 / 30:.1f} s" in said(result)
    assert_true_to([crack for crack in result.cracks if crack.time_s < 1.85], PAN_CRACKS)
    assert_true_to([crack for crack in result.cracks if crack.time_s > 1.85], [STILL_CRACK])


@pytest.mark.parametrize("resumed_at", [29, 41, 8], ids=["a hand", "dropped frames", "back at the start"])
def test_wall_that_is_recognised_after_a_break_is_counted_once(stereo, resumed_at):
    hand = np.random.default_rng(0).integers(0, 60, (10 * (resumed_at != 41), 240, 640, 3), np.uint8)
    result = stereo([*pan()[:28], *hand, *pan()[resumed_at:]])
    assert_true_to(result.cracks, PAN_CRACKS)
    assert "stretch" not in said(result)


def test_a_jolt_that_smears_the_wall_adds_no_rows(stereo):
    result = stereo([cv2.blur(frame, (45, 21)) if 24 <= index < 34 else frame for index, frame in enumerate(pan())])
    assert_true_to(result.cracks, PAN_CRACKS)
    assert "stretch" not in said(result)


def test_a_black_lead_in_is_no_stretch(stereo):
    result = stereo([np.zeros_like(pan()[0])] * 10 + pan()[:8])
    assert len(result.cracks) == 2
    assert "stretch" not in said(result)


def test_a_given_pixel_size_does_not_outlive_a_change_of_distance(tmp_path):
    closer = lefts(film([Pose((0, 0), 500 - 12 * i) for i in range(11)], still_wall()))
    elsewhere = lefts(film([Pose((-450 + 9 * i, 0), 380) for i in range(9)]))
    video = write_video(tmp_path / "a.mkv", closer + [np.zeros_like(closer[0])] * 9 + closer[-1:] * 4 + elsewhere)
    result = inspect_files(video, mm_per_px=500 / 260).result
    assert_true_to([crack for crack in result.cracks if crack.length_mm], [STILL_CRACK])
    assert "distance changes" in said(result)
    for crack in result.cracks:  # a line that is drawn later has a scale just where the cracks have one
        stored = record_along(result.scale, np.array(crack.branches[0].points_px))
        assert (stored is None) == (crack.length_mm is None) == bool(crack.no_scale_cause)
    assert len(result.cracks) > 1


def test_a_scale_carried_over_a_smooth_wall_is_doubted(tmp_path):
    wall = build_wall(np.random.default_rng(1), (2000, 700), PAN_CRACKS, mm_per_px=1.9, texture=0.05)
    cracks = inspect_files(
        write_video(tmp_path / "a.mkv", lefts(film(steady(), wall))), mm_per_px=500 / 260
    ).result.cracks
    assert cracks[1].length_mm == pytest.approx(PAN_CRACKS[1].length, rel=0.02)  # it is in the first frame
    # How far the tracker strays here differs between CPUs, and past a limit the scale is withheld.
    for crack, shape in zip(cracks[::2], PAN_CRACKS[::2], strict=True):
        if crack.scale is None:
            assert crack.length_mm is None and "too far from any frame" in crack.no_scale_cause
        else:
            assert max(0.04, abs(crack.length_mm / shape.length - 1)) < Z_90 * crack.scale.relative_sd


def test_a_left_video_that_ends_early_is_named(stereo):
    assert "left video is 0.7 s shorter" in said(stereo(lefts(pan())[:4], rights(pan())[:25]))


def test_swapped_eyes_are_put_right(stereo):
    result = stereo([np.roll(frame, SIZE[0], axis=1) for frame in pan()])
    assert "swapped" in said(result)
    assert_true_to(result.cracks, PAN_CRACKS)


def test_a_stale_calibration_gives_pixels_only(stereo):
    result = stereo([np.hstack([frame[:, :320], np.roll(frame[:, 320:], -6, axis=0)]) for frame in pan()[:20]])
    assert result.scale is None
    assert [crack.length_mm for crack in result.cracks] == [None, None]
    assert "out of line" in said(result)


@pytest.mark.parametrize("lag", [0, 1, -3])
def test_two_videos_are_put_in_step(stereo, lag):
    result = stereo(lefts(pan())[max(0, -lag) :], rights(pan())[max(0, lag) :])
    assert_true_to(result.cracks, PAN_CRACKS)
    assert (f"{abs(lag)}.0 frames out of step" in said(result)) == bool(lag)


def test_halves_pasted_together_out_of_step_are_put_in_step(stereo):
    result = stereo([np.hstack(eyes) for eyes in zip(lefts(pan()), rights(pan())[1:], strict=False)])
    assert_true_to(result.cracks, PAN_CRACKS)


def test_a_lag_that_nothing_shows_gives_no_millimetres(stereo):
    frames = film(steady(30, step_mm=14))
    result = stereo(lefts(frames)[:-1], rights(frames)[1:])
    assert result.cracks
    assert all(crack.length_mm is None for crack in result.cracks)
    assert "in step" in said(result)


def test_a_rig_that_stands_still_needs_no_lag(stereo):
    frames = film([Pose()] * 6, still_wall())
    assert_true_to(stereo(lefts(frames), rights(frames)).cracks, [STILL_CRACK])


def test_one_lens_with_a_pixel_size_and_without(tmp_path):
    video = write_video(tmp_path / "walk.mkv", lefts(film(steady())))
    assert_true_to(inspect_files(video, mm_per_px=500 / 260).result.cracks, PAN_CRACKS)
    bare = inspect_files(video).result
    assert [crack.length_mm for crack in bare.cracks] == [None] * 3
    assert "pixels only" in said(bare)


def test_a_target_seen_midway_scales_the_whole_video(tmp_path):
    wall = replace(long_wall(), light=long_wall().light.copy())
    target = cv2.aruco.generateImageMarker(cv2.aruco.getPredefinedDictionary(DICTIONARY), 0, 168)
    card = np.pad(target, 20, constant_values=255) / 255 * 0.75 + 0.03
    wall.light[760 : 760 + len(card), 1000 : 1000 + len(card)] = card[..., None]
    poses = [replace(pose, at_mm=(pose.at_mm[0], 60)) for pose in steady()]
    result = inspect_files(write_video(tmp_path / "walk.mkv", lefts(film(poses, wall))), marker_mm=168 * 0.95).result
    assert result.scale.source == "ArUco target"
    assert [crack.length_mm for crack in result.cracks] == pytest.approx([c.length for c in PAN_CRACKS], rel=0.05)


def test_burnt_in_text_can_be_ignored(tmp_path):
    frames = [cv2.line(frame.copy(), (20, 215), (140, 220), (0, 0, 0), 4) for frame in lefts(pan())]
    ignored = np.zeros(SIZE[::-1], bool)
    ignored[205:230, :160] = True
    write_picture(tmp_path / "ignored.png", ignored)
    video = write_video(tmp_path / "walk.mkv", frames)
    assert len(inspect_files(video).result.cracks) > 3
    assert len(inspect_files(video, ignore=tmp_path / "ignored.png").result.cracks) == 3


def test_the_papers_chain_counts_a_crack_in_every_keyframe(stereo):
    result = stereo(film(steady(20, -160, 16), still_wall()), paper_chain=True)
    assert len(result.cracks) >= 3
    assert len({crack.time_s for crack in result.cracks}) == len(result.cracks)
    assert {crack.width_quality for crack in result.cracks} == {"from mask"}
    assert [c.length_mm for c in result.cracks] == pytest.approx([STILL_CRACK.length] * len(result.cracks), rel=0.12)


def test_the_screen_keeps_cracked_frames_and_says_how_much_it_passed_over(stereo, monkeypatch):
    assert_true_to(stereo(pan(), screen="bundled").cracks, PAN_CRACKS)
    verdicts = iter([True])
    monkeypatch.setattr(Screen, "has_crack", lambda *_: next(verdicts, False))
    result = stereo(pan(), screen="bundled")
    assert len(result.cracks) == 2
    (notice,) = (notice for notice in result.notices if isinstance(notice, ScreenedOut))
    assert notice.percent == pytest.approx(100 * (1 - SIZE[0] * SIZE[1] / result.surface_px), abs=10)


def test_a_line_on_a_contact_sheet_is_measured_by_its_own_frames_depth(stereo):
    result = stereo(film([Pose((0, 0), 620 - 14 * i) for i in range(14)], still_wall()), paper_chain=True)
    assert len({round(crack.length_px / 10) for crack in result.cracks}) > 1
    for crack in result.cracks:
        branch = crack.branches[0]
        points = np.array(branch.points_px)
        np.testing.assert_allclose(
            scale_of(record_along(result.scale, points)).to_surface(points), branch.points_mm, atol=0.02
        )


def test_a_video_that_breaks_off_keeps_what_was_read(tmp_path, cli, dark_finder):
    whole = write_video(tmp_path / "walk.mkv", pan()).read_bytes()
    (tmp_path / "walk.mkv").write_bytes(whole[: len(whole) // 4])
    status, printed = cli("inspect", tmp_path / "walk.mkv", "--stereo", write_rig(tmp_path), "--out", tmp_path / "out")
    assert status == 1
    assert "breaks off" in printed
    (result,) = load(tmp_path / "out").inputs
    assert result.status == "partial"
    assert_true_to([crack for crack in result.cracks if 60 < crack.angle_deg < 120], PAN_CRACKS[1:2])


def test_a_video_past_the_limit_keeps_its_start(stereo, monkeypatch):
    monkeypatch.setattr(keyframes, "MAX_KEYFRAMES", 2)
    result = stereo(pan())
    assert (result.status, len(result.cracks)) == ("partial", 2)
    assert "split the video" in result.message


@pytest.mark.parametrize("count", [1, 40])
def test_a_blank_video_has_no_cracks_and_no_scale(stereo, count):
    result = stereo([np.full((240, 640, 3), 150, np.uint8)] * count)
    assert (result.status, result.cracks, result.scale) == ("ok", (), None)


@pytest.mark.parametrize("flags", ["+ildct+ilme", ""])
def test_an_interlaced_video_is_named(tmp_path, flags):
    with av.open(tmp_path / "a.mpg", "w") as container:
        stream = container.add_stream(
            "mpeg2video", 25, options={"flags": flags} if flags else {}, width=320, height=240
        )
        for frame in lefts(pan())[:3]:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame.copy())))
        container.mux(stream.encode())
    assert (Interlaced() in inspect_files(tmp_path / "a.mpg").result.notices) == bool(flags)


def test_the_rendered_pan(data):
    cracks = inspect(data / "rendered/stereo/pan.mp4", stereo=data / "rendered/stereo/rig.yml", tone="srgb").cracks
    assert [crack.length_mm for crack in cracks] == pytest.approx([814.999, 254.687, 232.795], rel=0.03)
    assert np.mean(np.abs(np.divide([crack.max_width_mm for crack in cracks], [3.75, 4.375, 5.625]) - 1)) <= 0.06


def test_the_real_wall_s_upright_crack_is_counted_once(data):
    (result,) = inspect(data / "field/wall-pan.mp4").inputs
    assert "stretch" not in said(result)
    assert sum(60 < crack.angle_deg < 120 and crack.length_px > 250 for crack in result.cracks) == 1


def write_clip(path, rgb, options, rotation=0):
    with av.open(path, "w") as container:
        size = {"width": rgb.shape[1], "height": rgb.shape[0]}
        stream = container.add_stream("libx264", 25, options={"qp": "8", **options}, **size)
        for frame in [av.VideoFrame.from_ndarray(rgb.copy()), av.VideoFrame.from_ndarray(rgb.copy()), None]:
            container.mux(stream.encode(frame))
    if rotation:
        level, turned = (struct.pack(">5i", a << 16, b << 16, 0, -b << 16, a << 16) for a, b in ((1, 0), (0, 1)))
        head, box, rest = path.read_bytes().partition(b"tkhd")
        path.write_bytes(head + box + rest.replace(level, turned, 1))
    return path


@pytest.mark.parametrize(("ends_y", "rotation"), [((120, 120), 0), ((121, 121), 90), ((60, 180), 0)])
def test_a_level_crack_in_one_field_has_only_an_upper_bound(tmp_path, dark_finder, ends_y, rotation):
    rgb = scene_of([stroke((40, ends_y[0]), (280, ends_y[1]), width=3)], size=(320, 240)).rgb
    clip = write_clip(tmp_path / "a.mp4", rgb, {"flags": "+ildct", "x264opts": "tff=1"}, rotation)
    (crack,) = inspect(clip, tone="srgb").cracks
    assert crack.max_width_px == (None if ends_y[0] == ends_y[1] else pytest.approx(3, rel=0.15))
    assert 3 < crack.max_width_high_px < 7


def test_a_lens_turns_with_the_video(tmp_path, dark_finder):
    eye = Eye(np.array([[260.0, 0, 175], [0, 260, 105], [0, 0, 1]]), np.array([-0.25, 0.05, 0, 0]))
    on_wall, still = np.linspace((-270, 150, 500), (230, -100, 500), 100), np.zeros(3)
    seen = cv2.projectPoints(on_wall, still, still, *eye.arrays)[0][:, 0]
    clip = write_clip(tmp_path / "a.mp4", scene_of([stroke(*seen, width=4)], size=(320, 240)).rgb, {}, 90)
    write_calibration(tmp_path / "lens.yml", (320, 240), eye)
    (crack,) = inspect(clip, lens=tmp_path / "lens.yml", distance_mm=500).cracks
    assert crack.length_mm == pytest.approx(np.hypot(500, 250), rel=0.015)
