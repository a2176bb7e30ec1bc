import struct

import av
import numpy as np
import pytest
from orientations import STORED
from stereo_scenes import write_video

from crackline.errors import InputError
from crackline.io.video import Video, in_step

FRAMES = list(np.random.default_rng(0).integers(0, 255, (30, 48, 64, 3), np.uint8))


@pytest.mark.parametrize(
    ("a", "b", "c", "d"), [matrix for x in (1, -1) for y in (1, -1) for matrix in ((x, 0, 0, y), (0, x, y, 0))]
)
def test_a_display_matrix_turns_and_mirrors(tmp_path, a, b, c, d):
    def matrix(a, b, c, d):
        return struct.pack(">9i", a << 16, b << 16, 0, c << 16, d << 16, 0, 0, 0, 1 << 30)

    path = write_video(tmp_path / "phone.mp4", FRAMES[:1] * 2, codec="mpeg4")
    stored, content = next(iter(Video(path))).rgb(), path.read_bytes()
    track = content.index(b"tkhd")
    path.write_bytes(content[:track] + content[track:].replace(matrix(1, 0, 0, 1), matrix(a, b, c, d), 1))
    y, x = np.indices((48, 64))
    columns, rows = a * x + c * y, b * x + d * y
    for frame in Video(path):
        assert frame.size == (np.ptp(columns) + 1, np.ptp(rows) + 1)
        assert np.array_equal(frame.rgb()[rows - rows.min(), columns - columns.min()], stored)
        assert np.array_equal(STORED[frame.orientation](frame.rgb()), stored)


def slanted_line(shift_px):
    y, x = np.indices((96, 128))
    return (200 - 150 * np.exp(-(((x - 0.5 * y - 20 - shift_px) / 2.5) ** 2))).astype(np.uint8)


@pytest.mark.parametrize(
    ("name", "codec", "layout", "options"),
    [
        ("a.mts", "libx264", "yuv420p", {"flags": "+ildct", "x264opts": "tff=1", "qp": "4"}),
        ("a.mp4", "libx264", "yuvj420p", {"flags": "+ildct", "x264opts": "bff=1", "qp": "4"}),
        ("a.mov", "libx264", "yuv422p10le", {"flags": "+ildct", "x264opts": "tff=1", "qp": "4"}),
        ("a.mpg", "mpeg2video", "yuv420p", {"flags": "+ildct+ilme", "qmax": "2"}),
        ("a.mkv", "ffv1", "yuv420p", {"field_order": "bb"}),
        ("a.mov", "mjpeg", "yuvj422p", {"field_order": "tt", "qmax": "2"}),
        ("undeclared.mp4", "libx264", "yuv420p", {"qp": "4"}),
        ("undeclared.avi", "mjpeg", "yuvj422p", {"qmax": "2"}),
    ],
)
def test_interlaced_video_shows_one_moment_in_each_frame(tmp_path, name, codec, layout, options):
    with av.open(tmp_path / name, "w") as container:
        stream = container.add_stream(codec, 25, options=options, width=128, height=96, pix_fmt=layout)
        for index in range(4):
            woven = slanted_line(12 * index)
            woven[1::2] = slanted_line(12 * index + 6)[1::2]
            container.mux(stream.encode(av.VideoFrame.from_ndarray(np.dstack([woven] * 3))))
        container.mux(stream.encode())
    frames = list(video := Video(tmp_path / name))
    assert (video.is_interlaced, video.broke_off) == (True, "")
    assert [frame.time_s for frame in frames] == pytest.approx([0, 0.04, 0.08, 0.12])
    for index, frame in enumerate(frames):
        shown = frame.rgb()[..., 1].astype(int)
        assert min(np.abs(shown - slanted_line(12 * index + lag))[4:-4].max() for lag in (0, 6)) <= 12


def test_deep_video_that_declares_no_curve_may_be_log(tmp_path):
    grey = np.full((48, 64, 3), 55, np.uint8)
    with av.open(path := tmp_path / "a.mov", "w") as container:
        stream = container.add_stream("libx264", 25, options={"qp": "0"}, width=64, height=48, pix_fmt="yuv422p10le")
        container.mux(stream.encode(av.VideoFrame.from_ndarray(grey)) + stream.encode())
    with pytest.raises(InputError, match=r"a\.mov.*10 bits.*log.*--curve gamma"):
        Video(path, None)
    for curve, level in (("gamma", 55), ("linear", 128)):
        np.testing.assert_allclose(next(iter(Video(path, curve))).rgb(), level, atol=2)


def test_colours_that_cannot_be_converted_fail_by_name(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream = container.add_stream("libx264", 25, options={"x264opts": "colormatrix=YCgCo"}, width=64, height=48)
        container.mux(stream.encode(av.VideoFrame.from_ndarray(FRAMES[0])) + stream.encode())
    with pytest.raises(InputError, match=r"a\.mp4.*matrix 8"):
        Video(tmp_path / "a.mp4")


@pytest.mark.parametrize("colour_range", [1, 2])
def test_grey_has_the_levels_of_rgb_in_video_range_and_in_full_range(tmp_path, colour_range):
    planes = np.full((72, 250), 128, np.uint8)
    planes[:48] = np.arange(250)
    with av.open(str(tmp_path / "ramp.mkv"), "w") as container:
        stream = container.add_stream("ffv1", 30, width=250, height=48, pix_fmt="yuv420p")
        ramp = av.VideoFrame.from_ndarray(planes, "yuv420p")
        ramp.color_range = stream.codec_context.color_range = colour_range
        container.mux([*stream.encode(ramp), *stream.encode()])
    (frame,) = Video(tmp_path / "ramp.mkv")
    assert frame.grey()[0, 235] == (255 if colour_range == 1 else 235)
    assert np.abs(frame.grey().astype(int) - frame.rgb()[..., 1]).max() <= 2


def test_progressive_video_keeps_every_row(tmp_path):
    stripes = np.zeros((48, 64, 3), np.uint8)
    stripes[::2] = 200
    for name, codec in (("a.mkv", "mjpeg"), ("a.mp4", "mpeg4"), ("a.avi", "mpeg4")):
        video = Video(write_video(tmp_path / name, [stripes] * 2, codec=codec))
        assert not video.is_interlaced
        assert np.abs(next(iter(video)).rgb() - stripes.astype(int)).max() < 10


def test_two_videos_are_paired_by_time_and_not_by_count(tmp_path):
    slow, fast = (Video(write_video(tmp_path / f"{rate}.mkv", FRAMES[:rate], rate)) for rate in (10, 30))
    times = [(left.time_s, right.time_s) for left, right in in_step(slow, fast)]
    np.testing.assert_allclose(times, np.repeat(np.arange(10) / 10, 2).reshape(-1, 2), atol=0.002)


@pytest.mark.parametrize("name", ["a.mkv", "a.avi", "隧道 é:1.mp4"])
def test_a_cut_file_gives_its_start_and_says_so(tmp_path, name):
    options = {"movflags": "faststart"} if name.endswith("mp4") else {}
    with av.open(str(tmp_path / name), "w", options=options) as container:
        stream = container.add_stream("mpeg4", 30, width=64, height=48)
        for frame in [*(av.VideoFrame.from_ndarray(rgb) for rgb in FRAMES), None]:
            container.mux(stream.encode(frame))
    video = Video(tmp_path / name)
    assert (len(list(video)), video.broke_off) == (30, "")
    content = video.path.read_bytes()
    video.path.write_bytes(content[: 2 * len(content) // 3])
    assert 5 < len(list(video)) < 25
    assert "breaks off" in video.broke_off


@pytest.mark.parametrize("content", [b"", b"not a video" * 100, b"ffconcat version 1.0\nfile other.mkv\n"])
def test_what_is_not_a_video_fails_by_name(tmp_path, content):
    write_video(tmp_path / "other.mkv", FRAMES)
    (tmp_path / "walk.mp4").write_bytes(content)
    with pytest.raises(InputError, match=r"walk\.mp4: not a readable video"):
        Video(tmp_path / "walk.mp4")
