"""Telling which files are the left and right eye of one capture."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np

from crackline.errors import InputError
from crackline.io.photos import Photo, read_photo, stored_size
from crackline.io.rigs import Rig
from crackline.io.video import Video, is_video
from crackline.options import Curve

_SIDE = re.compile("left|right", re.IGNORECASE)


def pair_files(files: Iterable[Path], rigs: Sequence[Rig] = ()) -> list[tuple[Path, ...]]:
    """(left, right) for files whose paths differ only by those words, and (file,) for each of the others.

    The words may be in the name or in a folder's, in any case. Paths that differ in fewest places are paired first,
    so that `left-wall/left.png` goes with `left-wall/right.png` and not with `right-wall/right.png`.
    Files that hold both eyes of one of `rigs` are never paired: `left-wall.mp4` and `right-wall.mp4` are two walls.

    >>> [[file.name for file in group] for group in pair_files(map(Path, ["a_Right.jpg", "a_Left.jpg", "b.jpg"]))]
    [['a_Left.jpg', 'a_Right.jpg'], ['b.jpg']]
    """
    alike = defaultdict(list)
    for file in files:
        alike[_SIDE.sub("|", str(file.with_suffix(""))).casefold(), is_video(file)].append(file)
    groups: list[tuple[Path, ...]] = []
    for group in (group for candidates in alike.values() for group in _match(candidates)):
        are_apart = len(group) == 2 and rigs and _holds_both_eyes(group[0], rigs)
        groups += [(file,) for file in group] if are_apart else [group]
    return sorted(groups)


def _holds_both_eyes(file: Path, rigs: Sequence[Rig]) -> bool:
    """Going by its header. A file that cannot be read fails by name later."""
    with suppress(InputError, OSError):
        if not file.is_file():
            return False
        width, height = Video(file).size if is_video(file) else stored_size(file)
        return width > 1 and any(rig.takes((width // 2, height)) and not rig.takes((width, height)) for rig in rigs)
    return False


def _match(files: list[Path]) -> list[tuple[Path, ...]]:
    on_left = {file: [word.lower() == "left" for word in _SIDE.findall(str(file.with_suffix("")))] for file in files}
    options = []
    for left in files:
        for right in files:
            changes = [place for place, side in enumerate(on_left[left]) if side != on_left[right][place]]
            if changes and all(on_left[left][place] for place in changes):
                options.append((-changes[-1], len(changes), left.suffix != right.suffix, left, right))
    groups: list[tuple[Path, ...]] = []
    single = set(files)
    for *_, left, right in sorted(options):
        if {left, right} <= single:
            single -= {left, right}
            groups.append((left, right))
    return groups + [(file,) for file in single]


def read_eyes(files: tuple[Path, ...], curve: Curve | None = "gamma") -> tuple[tuple[Photo, Photo], tuple[int, int]]:
    """The two views in a left and a right file, or in the halves of one, and the size of that file's frame."""
    photos = [read_photo(file, curve=curve) for file in files]
    if len(photos) == 2:
        if photos[0].size != photos[1].size:
            raise InputError(files[0], f"its size differs from that of its partner, {files[1].name}")
        return (photos[0], photos[1]), photos[0].size
    whole, width = photos[0], photos[0].size[0] // 2
    left, right = (whole.cropped(np.s_[:, start : start + width]) for start in (0, width))
    left, right = (replace(half, rgb=half.rgb.copy(), orientation=1) for half in (left, right))
    return (left, right), whole.size
