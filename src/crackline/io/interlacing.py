"""The two fields of an interlaced frame are of different moments, so a moving crack is doubled."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable, Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import av


def with_combing(frames: Iterable[av.VideoFrame]) -> Iterator[tuple[av.VideoFrame, bool]]:
    """Each frame, and whether FFmpeg's idet sees two fields in it. Converters often drop the flag that says so."""
    graph, waiting = None, deque["av.VideoFrame"]()

    def judged(frame: av.VideoFrame | None) -> Iterator[tuple[av.VideoFrame, bool]]:
        """idet looks one frame ahead, and None makes it give up the last."""
        if graph:
            graph.vpush(frame)
            with suppress(BlockingIOError, EOFError):
                is_combed = graph.vpull().interlaced_frame
                yield waiting.popleft(), is_combed

    try:
        for frame in frames:
            graph = graph or _graph(frame, "idet", "")
            waiting.append(frame)
            yield from judged(frame)
    except Exception:  # the last good frame of a broken video still counts
        yield from judged(None)
        raise
    yield from judged(None)


def one_field(frame: av.VideoFrame) -> av.VideoFrame:
    """The first field, at full height.

    estdif fills the rows between along the crack. FFmpeg's other filters blur it, or mix in the other field.
    """
    graph = _graph(frame, "estdif", "mode=frame")
    graph.vpush(frame)
    graph.vpush(None)
    field = graph.vpull()
    field.duration = frame.duration
    return field


def _graph(frame: av.VideoFrame, name: str, settings: str) -> av.filter.Graph:
    import av

    graph = av.filter.Graph()
    source = graph.add_buffer(width=frame.width, height=frame.height, format=frame.format, time_base=frame.time_base)
    graph.link_nodes(source, graph.add(name, settings), graph.add("buffersink")).configure()
    return graph
