"""Finding the pictures in a folder."""

import os
from collections.abc import Callable, Collection
from pathlib import Path

from crackline.io.photos import PICTURE_SUFFIXES

INDEX_FILE = "inspection.json"
"""What marks a folder as one of our results."""


def files_below(
    folder: Path,
    suffixes: Collection[str] = PICTURE_SUFFIXES,
    *,
    skip: Callable[[Path], bool] = lambda _: False,
    unreadable: Callable[[Path], None] = lambda _: None,
) -> list[Path]:
    """Files with one of the suffixes, at any depth, sorted. Hidden files and skipped folders are passed over."""
    found = []
    seen = {folder.resolve()}
    walk = os.walk(folder, onerror=lambda error: unreadable(Path(error.filename)), followlinks=True)
    for parent, folders, names in walk:
        wanted = []
        for name in sorted(folders):
            child = Path(parent, name)
            if not name.startswith(".") and child.resolve() not in seen and not skip(child):
                seen.add(child.resolve())  # links may form a loop
                wanted.append(name)
        folders[:] = wanted
        found += [Path(parent, name) for name in names if not name.startswith(".")]
    return sorted(file for file in found if file.suffix.lower() in suffixes)
