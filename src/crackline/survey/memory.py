"""Keeping the memory that one picture has freed for the next."""

import ctypes
import platform

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
_MOST_KEPT_BYTES = 400 << 20


def keep_freed_memory() -> None:
    """glibc would give it back, and faulting it in again takes a tenth of a photo's time.

    It lasts as long as the process, so it is for the command and its workers, and not for a caller's program.
    """
    if platform.libc_ver()[0] == "glibc":
        for setting, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(setting, value)
