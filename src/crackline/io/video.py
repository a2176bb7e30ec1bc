"""Video files as upright frames on the sRGB curve, with their times."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from datetime import datetime
from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING

import cv2
import numpy as np

from crackline.dates import filmed_at
from crackline.errors import InputError
from crackline.geometry import Pixels
from crackline.io import transfer as curves
from crackline.io.colour import regrade
from crackline.io.interlacing import one_field, with_combing
from crackline.io.samples import upright
from crackline.options import Curve

if TYPE_CHECKING:  # PyAV is imported where it is used, so that photos do not wait for it
    import av
    from av.video.reformatter import VideoReformatter

VIDEO_SUFFIXES = frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".mkv", ".webm", ".avi", ".wmv", ".asf"}
    | {".mpg", ".mpeg", ".vob", ".mts", ".m2ts", ".m2t", ".ts"}
)
MAX_FRAME_PIXELS = 40_000_000
# Playlists are left out: they would have FFmpeg open other files and addresses.
_OPTIONS = {"format_whitelist": "mov,matroska,avi,mpeg,mpegts,asf", "protocol_whitelist": "file"}
_PROGRESSIVE = 1  # FFmpeg's AVFieldOrder. Those above it are interlaced
_FULL_RANGE = 2  # FFmpeg's AVColorRange
_FROM_VIDEO_RANGE = np.interp(np.arange(256), (16, 235), (0, 255)).round().astype(np.uint8)
_MATRICES = {*range(8), 9}  # of H.273's, those that FFmpeg converts to RGB


def is_video(path: Path) -> bool:
    return path.suffix.lower() in VIDEO_SUFFIXES


@dataclass(frozen=True)
class Frame:
    """Converted only when asked, since most frames are only tracked."""

    time_s: float
    size: tuple[int, int]
    decoded: av.VideoFrame
    stored_size: tuple[int, int]
    """Before it is turned upright, with square pixels."""
    converter: VideoReformatter
    """Shared by a video's frames, since setting one up costs more than using it. Not safe across threads."""
    orientation: int = 1
    """What has been undone of the display matrix, by EXIF's numbers."""
    first_column: int = 0
    transfer: int = curves.UNSPECIFIED
    white_light: float = 1.0
    """The light that becomes level 255, where 1 is reference white."""
    is_one_field: bool = False

    @property
    def field_rows(self) -> tuple[int, int] | None:
        """The direction of the sensor's rows in the upright frame, if every second one is only filled in."""
        return ((0, 1) if self.orientation >= 5 else (1, 0)) if self.is_one_field else None

    def rgb(self) -> Pixels:
        return self._pixels("rgb24", "gbrp16le")

    def grey(self) -> Pixels:
        return self._pixels("gray", "gray16le")

    def halves(self) -> tuple[Frame, Frame]:
        half = (self.size[0] // 2, self.size[1])
        return replace(self, size=half), replace(self, size=half, first_column=half[0])

    def _pixels(self, layout: str, deep_layout: str) -> Pixels:
        if self.transfer in curves.AS_STORED:
            return self._samples(layout)
        stored = self.decoded.format
        if stored.components[0].bits <= 8 and self.transfer not in (curves.LINEAR, curves.PQ, curves.HLG):
            white_code = 255
        else:  # these curves would magnify a rounding to 8 bits. From YUV, FFmpeg puts RGB's white at 255 << 8
            layout, white_code = deep_layout, 65535 if stored.is_rgb or layout == "gray" else 255 << 8
        return regrade(self._samples(layout), curves.srgb_table(self.transfer, white_code, self.white_light))

    def _samples(self, layout: str) -> np.ndarray:
        decoded = self.decoded
        if layout == "gray" and decoded.format.name == "yuv420p" and self.stored_size[0] == decoded.width:
            whole = _luma(decoded)
        else:
            whole = self.converter.reformat(decoded, *self.stored_size, layout).to_ndarray()
        columns = slice(self.first_column, self.first_column + self.size[0])
        return np.ascontiguousarray(upright(whole, self.orientation)[:, columns])


def _luma(frame: av.VideoFrame) -> Pixels:
    """The usual format holds its grey as a plane. FFmpeg takes as long to convert that as to decode the frame."""
    plane = frame.planes[0]
    levels = np.frombuffer(memoryview(plane), np.uint8).reshape(-1, plane.line_size)[: frame.height, : frame.width]
    return levels.copy() if frame.color_range == _FULL_RANGE else cv2.LUT(levels, _FROM_VIDEO_RANGE)


class Video:
    """Iterating gives every frame that can be read. If they end early, `broke_off` then says where and why."""

    def __init__(self, path: Path, curve: Curve | None = "gamma") -> None:
        """`curve` is for a video that declares none. With None, one is refused if it is as likely to be log."""
        self.path, self.curve = path, curve
        self.broke_off = ""
        self.is_interlaced = False
        self.taken: datetime | None = None
        self.rate = 30.0
        self.duration_s = 0.0
        """As the header states it; 0 if it does not."""
        first = next(iter(self), None)
        if first is None:
            raise InputError(path, self.broke_off or "the video holds no frames")
        self.size, self.orientation = first.size, first.orientation
        curves.check_makers_log(path)

    def __iter__(self) -> Iterator[Frame]:
        import av

        self.broke_off = ""
        try:
            container = av.open(f"file:{self.path}", container_options=_OPTIONS, metadata_errors="replace")
        except (av.FFmpegError, OSError) as error:
            cause = f"not a readable video: it is empty, cut short or of an unknown format ({error.strerror})"
            raise InputError(self.path, cause) from error
        with container:
            if not container.streams.video or container.streams.video[0].codec_context is None:
                raise InputError(self.path, "the file holds no video that can be decoded")
            stream = container.streams.video[0]
            if stream.width * stream.height > MAX_FRAME_PIXELS:
                raise InputError(self.path, f"its frames are over the limit of {MAX_FRAME_PIXELS // 10**6} megapixels")
            self.rate = float(stream.average_rate or stream.guessed_rate or 30)
            self.taken = filmed_at(container.metadata)
            self.duration_s = _stated_duration_s(container, stream)
            reached_s = 0.0
            try:
                for frame in self._frames(container, stream):
                    reached_s = frame.time_s + float(frame.decoded.duration * (stream.time_base or 0) or 1 / self.rate)
                    yield frame
            except (av.FFmpegError, ValueError) as error:
                self.broke_off = f"the video breaks off at {reached_s:.1f} s: {getattr(error, 'strerror', error)}"
            if not self.broke_off and reached_s < self.duration_s - max(3 / self.rate, 0.1):
                self.broke_off = f"the video breaks off at {reached_s:.1f} s of {self.duration_s:.1f} s"

    def _frames(self, container: av.container.InputContainer, stream: av.VideoStream) -> Iterator[Frame]:
        from av.video.reformatter import VideoReformatter

        start_s, first_size, converter = None, None, VideoReformatter()
        in_header, white_light = stream.codec_context.color_trc, None
        # HEVC, VP9 and MJPEG frames do not say it themselves.
        is_woven = stream.codec_context.field_order > _PROGRESSIVE
        for index, (decoded, is_combed) in enumerate(with_combing(container.decode(stream))):
            if decoded.is_corrupt:
                raise ValueError("a frame is damaged")
            stored = (round(decoded.width * (stream.sample_aspect_ratio or 1)), decoded.height)
            orientation = _orientation(decoded)
            size = (stored[1], stored[0]) if orientation >= 5 else stored
            if size != (first_size := first_size or size):
                raise ValueError("its frames change size")
            time_s = index / self.rate if decoded.pts is None else decoded.time
            start_s = time_s if start_s is None else start_s
            transfer = stream.codec_context.color_trc
            transfer = in_header if transfer == curves.UNSPECIFIED else transfer
            if transfer in curves.UNDECLARED:
                transfer = curves.assumed_transfer(self.path, self.curve, decoded.format.components[0].bits)
            curves.check_transfer(self.path, transfer)
            if decoded.colorspace not in _MATRICES:
                cause = f"its colours are stored in a way that is not read (matrix {decoded.colorspace})"
                raise InputError(self.path, f"{cause}. Convert it to BT.709 in a video editor")
            if white_light is None and transfer in (curves.PQ, curves.HLG):  # once, so that all frames agree
                luma = converter.reformat(decoded, format="gray16le").to_ndarray()
                white_light = curves.white_light(transfer, luma[::4, ::4] / 65535)
            frame = Frame(
                time_s - start_s, size, decoded, stored, converter, orientation, 0, transfer, white_light or 1
            )
            if decoded.interlaced_frame or is_woven or is_combed:
                self.is_interlaced, frame = True, replace(frame, decoded=one_field(decoded), is_one_field=True)
            yield frame


def _orientation(frame: av.VideoFrame) -> int:
    """The display matrix takes (x, y) to (a x + c y, b x + d y), by ISO 14496-12. Its angle alone hides a mirror."""
    matrix = frame.side_data.get("DISPLAYMATRIX")
    a, b, _, c, d = (1, 0, 0, 0, 1) if matrix is None else np.frombuffer(bytes(matrix), np.int32, 5).tolist()
    if abs(b) > abs(a):
        return ((5, 8), (6, 7))[c < 0][b < 0]
    return ((1, 4), (2, 3))[a < 0][d < 0]


def _stated_duration_s(container: av.container.InputContainer, stream: av.VideoStream) -> float:
    if "avi" in container.format.name:  # FFmpeg scales an AVI's duration to what is left of the file
        return float(stream.frames * (stream.time_base or 0))
    if stream.duration and stream.time_base:
        return float(stream.duration * stream.time_base)
    # Matroska states only the whole file's, which a sound track may make longer than the picture.
    whole_s = (container.duration or 0) / 1e6 - float((stream.start_time or 0) * (stream.time_base or 0))
    return whole_s if len(container.streams) == 1 else whole_s - 1


@contextmanager
def video_writer(
    path: Path, size: tuple[int, int], rate: float, codec: str = "mpeg4", quantiser: int = 2
) -> Iterator[Callable[[Pixels, float], None]]:
    """Yields a function that takes an RGB frame and its time in seconds. Odd sides lose their last pixel."""
    import av

    path.parent.mkdir(parents=True, exist_ok=True)
    with av.open(f"file:{path}", "w") as container:
        stream = container.add_stream(codec, Fraction(rate).limit_denominator(1001))
        assert isinstance(stream, av.VideoStream)
        stream.width, stream.height = size[0] // 2 * 2, size[1] // 2 * 2
        stream.pix_fmt = "yuvj420p" if codec == "mjpeg" else "yuv420p"
        stream.codec_context.time_base = Fraction(1, 30000)
        stream.codec_context.qmin = stream.codec_context.qmax = quantiser
        last_tick = -30  # frames stay a millisecond apart, the finest that Matroska stores

        def write(rgb: Pixels, time_s: float) -> None:
            nonlocal last_tick
            frame = av.VideoFrame.from_ndarray(np.ascontiguousarray(rgb[: stream.height, : stream.width]), "rgb24")
            frame.pts = last_tick = max(last_tick + 30, round(time_s * 30000))
            frame.time_base = Fraction(1, 30000)
            container.mux(stream.encode(frame))

        try:
            yield write
        finally:
            container.mux(stream.encode())


def in_step(
    left: Iterable[Frame], right: Iterable[Frame], offset_s: Callable[[float], float] = lambda _: 0.0
) -> Iterator[tuple[Frame, Frame]]:
    """Each left frame with the right one that is nearest to its time plus `offset_s(time)`, however far that is."""
    others = iter(right)
    nearest, following = next(others, None), next(others, None)
    for frame in left:
        wanted_s = frame.time_s + offset_s(frame.time_s)
        while nearest and following and abs(following.time_s - wanted_s) <= abs(nearest.time_s - wanted_s):
            nearest, following = following, next(others, None)
        if nearest:
            yield frame, nearest
