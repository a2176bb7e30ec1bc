"""The board as seen in a folder of pairs, of side-by-side stills or of one camera's photos, or in a video."""

from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import cv2
import numpy as np

from crackline.errors import InputError, UsageError
from crackline.geometry import Pixels, Points
from crackline.io.folders import files_below
from crackline.io.pairs import pair_files
from crackline.io.photos import PICTURE_SUFFIXES, read_photo
from crackline.io.rigs import WIDEST_SINGLE_FRAME, Size
from crackline.io.video import VIDEO_SUFFIXES, Frame, Video, in_step, is_video
from crackline.scale.stereo.boards import Board, corners_seen, most_varied

LEAST_VIEWS = 5
MOST_VIEWS = 60
_MOST_VIDEO_FRAMES = 150


@dataclass(frozen=True)
class Sighting:
    name: str
    size: Size = (0, 0)
    """Of one eye."""
    corners: tuple[Points, ...] = ()
    """For each eye."""
    rejected: str = ""
    """Why it is not used."""
    error_px: float | None = None


def find_boards(
    source: Path, board: Board, *, single: bool, on_progress: Callable[[int, int], None] = lambda *_: None
) -> list[Sighting]:
    """Every capture, with those that cannot be used marked. All the others have one size and one number of eyes."""
    files = files_below(source, PICTURE_SUFFIXES | VIDEO_SUFFIXES) if source.is_dir() else [source]
    if not source.exists() or not files:
        raise UsageError(f"{source}: no pictures or videos here")
    groups = [(file,) for file in files] if single else pair_files(files)
    sightings, hints = [], Counter[tuple[int, int] | None]()
    for done, group in enumerate(groups):
        name = group[0].relative_to(source).as_posix() if source.is_dir() else source.name
        try:
            for when, eyes in _pictures(group):
                sightings.append(_sighting(name + when, eyes, board, single))
                if not sightings[-1].corners and hints.total() < 3:
                    hints[corners_seen(eyes[0])] += 1
        except InputError as error:
            sightings.append(Sighting(name, rejected=error.cause))
        on_progress(done + 1, len(groups))
    sightings = _of_one_kind(sightings, paired=any(len(group) == 2 for group in groups))
    if (usable := sum(not sighting.rejected for sighting in sightings)) < LEAST_VIEWS:
        causes = Counter(sighting.rejected for sighting in sightings if sighting.rejected)
        others = [seen for seen, _ in hints.most_common() if seen and sorted(seen) != sorted(board.corners)]
        fault = f"{usable} of {len(sightings)} views can be used, and calibration needs {LEAST_VIEWS}"
        fault += "".join(f"; {count}: {cause}" for cause, count in causes.most_common(3))
        if others:
            fault += ". A board of {}x{} inner corners is in view: count corners, not squares".format(*others[0])
        raise InputError(source, fault)
    return sightings


def _pictures(group: tuple[Path, ...]) -> Iterator[tuple[str, list[Pixels]]]:
    if not is_video(group[0]):
        yield "", [cv2.cvtColor(read_photo(file).rgb, cv2.COLOR_RGB2GRAY) for file in group]
        return
    videos = [Video(file) for file in group]
    moments: Iterator[tuple[Frame, ...]]
    moments = in_step(videos[0], videos[1]) if len(videos) == 2 else ((frame,) for frame in videos[0])
    due_s = 0.0
    for frames in moments:
        if frames[0].time_s >= due_s:
            due_s = frames[0].time_s + max(0.2, videos[0].duration_s / _MOST_VIDEO_FRAMES)
            yield f" at {frames[0].time_s:.1f} s", [frame.grey() for frame in frames]
    for video in videos:
        if video.broke_off:
            raise InputError(video.path, video.broke_off)


def _sighting(name: str, eyes: list[Pixels], board: Board, single: bool) -> Sighting:
    height, width = eyes[0].shape
    if eyes[0].shape != eyes[-1].shape:
        return Sighting(name, rejected="the left and the right picture differ in size")
    if len(eyes) == 1 and not single and width > height and width % 2 == 0:
        halves = _sighting(name, [np.ascontiguousarray(half) for half in np.hsplit(eyes[0], 2)], board, single)
        if halves.corners or width >= WIDEST_SINGLE_FRAME * height:
            return halves
    corners = []
    for side, eye in zip(("left", "right"), eyes, strict=False):
        if (found := board.find(eye)) is None:
            return Sighting(name, rejected="no whole board" + (f" in the {side} view" if len(eyes) == 2 else ""))
        corners.append(found)
    return Sighting(name, (width, height), (corners[0], *(board.in_order_of(c, corners[0]) for c in corners[1:])))


def _of_one_kind(sightings: list[Sighting], paired: bool) -> list[Sighting]:
    kinds = Counter((len(sighting.corners), sighting.size) for sighting in sightings if sighting.corners)
    eyes = 2 if paired or any(count == 2 for count, _ in kinds) else 1
    size = next((size for (count, size), _ in kinds.most_common() if count == eyes), None)
    for index, sighting in enumerate(sightings):
        if sighting.corners and len(sighting.corners) != eyes:
            sightings[index] = replace(sighting, rejected="only one eye's view of the board")
        elif sighting.corners and sighting.size != size:
            sightings[index] = replace(sighting, rejected="its size differs from the others'")
    usable = [index for index, sighting in enumerate(sightings) if not sighting.rejected]
    if usable:
        kept = set(most_varied([sightings[index].corners[0] for index in usable], MOST_VIEWS))
        for index in (index for rank, index in enumerate(usable) if rank not in kept):
            sightings[index] = replace(sightings[index], rejected="too like another view")
    return sightings
