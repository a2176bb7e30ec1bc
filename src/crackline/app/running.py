"""Starting the app, or finding the one that this user has running: closing its tab does not end it."""

import os
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

from filelock import FileLock, Timeout

from crackline.app.site import AppSite
from crackline.review.local import serving
from crackline.store.signing import user_folder

_ADDRESS_FILE, _LOCK_FILE = "app-address.txt", "app.lock"


@contextmanager
def running(jobs: Path, port: int, on_note: Callable[[str], None]) -> Iterator[tuple[str, AppSite]]:
    """Serves while the block runs. Yields the address, with its secret."""
    with AppSite(jobs, on_note) as site, serving(site.answer, port) as url, ExitStack() as announced:
        address = f"{url}{site.secret}/"
        with suppress(OSError):  # another is running, and stays the one that is found; or the folder is read-only
            announced.enter_context(FileLock(user_folder() / _LOCK_FILE).acquire(blocking=False))
            (file := user_folder() / _ADDRESS_FILE).unlink(missing_ok=True)
            file.touch(0o600)
            file.write_bytes(b"%s\n%s" % (address.encode(), os.fsencode(jobs.resolve())))
            announced.callback(file.unlink, missing_ok=True)
        yield address, site


def address_of_running(jobs: Path) -> str | None:
    """The system drops the lock when the app dies, so an address that a killed one left is never used."""
    with suppress(OSError):
        try:
            with FileLock(user_folder() / _LOCK_FILE).acquire(blocking=False):
                return None
        except Timeout:
            address, _, its_jobs = (user_folder() / _ADDRESS_FILE).read_bytes().partition(b"\n")
            return address.decode() if its_jobs == os.fsencode(jobs.resolve()) else None
    return None
