"""Which files an inspection covers, and the name that each goes by."""

import hashlib
import os
import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from crackline.errors import InputError, UsageError
from crackline.io.folders import INDEX_FILE, files_below
from crackline.io.masks import name_key
from crackline.io.pairs import pair_files
from crackline.io.photos import PICTURE_SUFFIXES
from crackline.io.rig_formats import read_rigs
from crackline.io.unread import UNREAD
from crackline.io.video import VIDEO_SUFFIXES

_LONGEST_NAME_BYTES = 240  # leaves room for our suffixes
_SYSTEM_FOLDERS = ("$recycle.bin", "recycler", "system volume information", "@eadir", "#recycle")  # and Synology's
_LIVE_CLIP = re.compile(r"img_e?\d{4}\.mov", re.IGNORECASE)


@dataclass(frozen=True)
class Input:
    source: str
    """Its path below the given folder, with forward slashes. No two inputs share one."""
    files: tuple[Path, ...]
    """One file, or the left and right of a pair."""


def find_inputs(
    roots: Sequence[Path],
    passed_over: Collection[Path] = (),
    suffixes: Collection[str] = PICTURE_SUFFIXES | VIDEO_SUFFIXES,
    *,
    stereo: Path | None = None,
) -> list[Input]:
    """The given files, and those below the given folders, except for `passed_over` and any result folder."""
    skipped = {path.resolve() for path in passed_over}

    def skip(folder: Path) -> bool:
        is_systems_own = folder.name.lower() in _SYSTEM_FOLDERS
        return is_systems_own or folder.resolve() in skipped or os.access(folder / INDEX_FILE, os.F_OK)

    found: dict[Path, tuple[Path, Path]] = {}
    for root in (Path(os.path.normpath(root.absolute())) for root in roots):  # resolving would rename a linked file
        if not root.exists():
            raise UsageError(f"{root}: no such file or folder")
        files = [root]
        if root.is_dir():
            unlisted: list[Path] = []  # such a folder becomes an input, so that it fails by name
            listed = files_below(root, {*suffixes, *UNREAD}, skip=skip, unreadable=unlisted.append)
            # A kind that we cannot read stays in, unless it has a twin, to fail by name: its surface goes uninspected.
            developed = {_shot(file) for file in listed if file.suffix.lower() in suffixes}
            listed = [file for file in listed if file.suffix.lower() in suffixes or _shot(file) not in developed]
            stills = {_shot(file) for file in listed if file.suffix.lower() in PICTURE_SUFFIXES}
            listed = [file for file in listed if not (_LIVE_CLIP.fullmatch(file.name) and _shot(file) in stills)]
            files = [file for file in listed if file.resolve() not in skipped] + unlisted
        for file in files:
            found.setdefault(file.resolve(), (file, root.parent if file == root else root))
    if not found:
        raise UsageError(f"no pictures in {', '.join(map(str, roots))}. Looked for {' '.join(sorted(suffixes))}")
    files = [file for file, _ in found.values()]
    groups = {group[0]: group for group in (pair_files(files, read_rigs(stereo)) if stereo else zip(files))}
    found = {key: (file, base) for key, (file, base) in found.items() if file in groups}  # a pair has its left's name
    plain = [_storable(file.relative_to(base)) for file, base in found.values()]
    uses = Counter(map(name_key, plain))
    taken = {key for key, count in uses.items() if count == 1}
    inputs = []
    for name, (file, base) in zip(plain, found.values(), strict=True):
        if uses[name_key(name)] > 1:
            name = _unused(_storable(file.relative_to(base.parent)), taken)
        inputs.append(Input(name, groups[file]))
    return sorted(inputs, key=lambda entry: entry.source)


def _shot(file: Path) -> tuple[str, ...]:
    """What a raw file shares with its developed twin. Cameras reuse names, so folders count, but not RAW or JPEG."""
    formats = PICTURE_SUFFIXES | VIDEO_SUFFIXES | UNREAD.keys()
    return *(name for name in file.parent.parts if f".{name.lower()}" not in formats), name_key(file.stem)


def _storable(relative: Path) -> str:
    def part(name: str) -> str:
        raw = os.fsencode(name)
        if len(raw) > _LONGEST_NAME_BYTES:
            raw = raw[:200] + b"~" + hashlib.sha256(raw).hexdigest()[:8].encode() + raw[-8:]
        return raw.decode(errors="replace").replace("\ufffd", "_")

    return "/".join(map(part, relative.parts))


def _unused(name: str, taken: set[str]) -> str:
    stem, suffix = name.removesuffix(Path(name).suffix), Path(name).suffix
    copies = 1
    while name_key(name) in taken:
        copies += 1
        name = f"{stem}~{copies}{suffix}"
    taken.add(name_key(name))
    return name


def content_digest(*files: Path) -> str:
    """SHA-256 of one file; of several, their digests joined by a plus."""
    digests = []
    for file in files:
        try:
            if file.exists() and not (file.is_file() or file.is_dir()):
                raise InputError(file, "not a regular file")
            with file.open("rb") as stream:
                digests.append(hashlib.file_digest(stream, "sha256").hexdigest())
        except OSError as error:
            raise InputError(file, f"cannot be read: {error.strerror}") from error
    return "+".join(digests)
