"""Browsing this computer's folders, since a page is never told where a chosen one lies."""

import os
import string
import sys
from collections.abc import Iterator
from getpass import getuser
from pathlib import Path
from typing import Any

from crackline.app.job import Job
from crackline.errors import UsageError
from crackline.io.photos import PICTURE_SUFFIXES
from crackline.io.video import VIDEO_SUFFIXES

_USUAL = ("Desktop", "Pictures", "Documents", "Downloads")
_MOST_LISTED = 2000


def listing(typed: str) -> dict[str, Any]:
    """Of the user's home, if nothing is typed. Quotes are as Windows' "Copy as path" leaves them."""
    folder = typed_folder(typed)
    try:
        with os.scandir(folder) as entries:
            shown = sorted((entry for entry in entries if entry.name[0] not in ".$"), key=lambda e: e.name.casefold())
    except OSError as error:
        raise UsageError(f"{folder} cannot be opened: {error.strerror}") from error
    folders = [Path(entry) for entry in shown if entry.name.isprintable() and os.path.isdir(entry)]  # noqa: PTH112
    return _described(folder) | {
        "parent": str(folder.parent) if folder.parent != folder else None,
        "folders": list(map(_described, folders[:_MOST_LISTED])),
        "photos": sum(Path(entry).suffix.lower() in PICTURE_SUFFIXES | VIDEO_SUFFIXES for entry in shown),
        "places": [_described(place) for place in dict.fromkeys(_places()) if os.access(place, os.R_OK)],
    }


def typed_folder(typed: str) -> Path:
    folder = Path.home() / os.path.expanduser(typed.strip().strip('"'))  # noqa: PTH111 - Path's raises for "~nobody"
    if not os.path.isdir(folder):  # noqa: PTH112 - Path's raises for some names
        raise UsageError(f"there is no folder {typed}")
    return folder.resolve()


def _described(folder: Path) -> dict[str, Any]:
    return {"name": folder.name or str(folder), "path": str(folder), "is_job": Job(folder).exists}


def _places() -> Iterator[Path]:
    """The user's usual folders, and then the drives, among which a memory card shows."""
    yield from (Path.home(), *(Path.home() / name for name in _USUAL))
    if sys.platform == "win32":
        yield from (Path(f"{letter}:/") for letter in string.ascii_uppercase[2:])
    else:
        for mounts in ("/Volumes", f"/media/{getuser()}", f"/run/media/{getuser()}"):
            yield from sorted(Path(mounts).glob("*/"))
