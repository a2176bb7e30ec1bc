"""Making a process ready to inspect. It loads before the heavy libraries, and imports none of them."""

import ctypes
import gc
import os
import pickle
import platform
import signal
import sys
import threading
from contextlib import suppress
from importlib import import_module
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from crackline.survey.tasks import Job, Outcome, Task

_M_TRIM_THRESHOLD, _M_MMAP_MAX, _M_ARENA_MAX = -1, -4, -8  # from glibc's malloc.h
_MOST_KEPT_BYTES = 400 << 20

_given: list[tuple["Job", Connection]] = []
"""In a worker: what it was started with."""


def settle_in(module: str) -> None:
    """Import the module that will do the work. What this sets lasts, so it is not for a caller's own program."""
    if module in sys.modules:
        return
    if platform.libc_ver()[0] == "glibc":
        # It would give each picture's memory back, and faulting that in again takes a tenth of a photo's time.
        for setting, value in ((_M_MMAP_MAX, 0), (_M_TRIM_THRESHOLD, _MOST_KEPT_BYTES), (_M_ARENA_MAX, 1)):
            ctypes.CDLL(None).mallopt(setting, value)
    gc.disable()  # imports leave no garbage, and looking for it takes an eighth of their time
    import_module(module)
    gc.freeze()
    gc.enable()


def start_worker(pickled_job: bytes, lifeline: Connection, spare_cores: Connection) -> None:
    """The job comes pickled, or it would bring its libraries in before `settle_in`."""

    def leave_with_the_run() -> None:
        with suppress(EOFError, OSError):
            lifeline.recv()
        os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the run's to handle
    settle_in("crackline.survey.tasks")  # before any thread, which would take an arena of its own
    threading.Thread(target=leave_with_the_run, daemon=True).start()
    _given.append((pickle.loads(pickled_job), spare_cores))


def perform_here(task: "Task", threads: int) -> "Outcome":
    from crackline.survey.tasks import perform_in_worker

    job, spare_cores = _given[0]
    return perform_in_worker(job, task, threads, spare_cores.poll)
