"""Long work, in a process of its own: it can be stopped at any moment, and the page stays quick."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

from crackline.errors import CracklineError

if TYPE_CHECKING:
    from multiprocessing.connection import _ConnectionBase

Errand = Callable[[Callable[[int, int], None]], list[str]]
"""Takes a function that it tells how many steps are done and of how many, and returns notes. It is pickled."""
_DIED = "the work stopped unexpectedly, perhaps for lack of memory. What was finished is kept"


@dataclass
class Progress:
    """A run learns of further steps as it goes, at another pace. So each new total starts a stage, timed afresh."""

    done: int = 0
    total: int = 0
    stage: int = 0
    _first: tuple[int, float] = field(default=(0, 0.0), init=False)
    _last_s: float = field(default=0.0, init=False)

    def tell(self, done: int, total: int, now_s: float) -> None:
        if total != self.total:
            self.stage, self._first = self.stage + 1, (done, now_s)
        self.done, self.total, self._last_s = done, total, now_s

    def seconds_left(self, now_s: float) -> float | None:
        """
        >>> progress = Progress()
        >>> progress.tell(50, 60, now_s=0), progress.tell(52, 60, now_s=10), progress.seconds_left(now_s=12)
        (None, None, 38.0)
        """
        if not (steps := self.done - self._first[0]):
            return None
        step_s = (self._last_s - self._first[1]) / steps
        return max(0.0, step_s * (self.total - self.done) - min(step_s, now_s - self._last_s))


class Work:
    def __init__(self, kind: str, errand: Errand) -> None:
        self.kind, self.progress = kind, Progress()
        self.notes: list[str] = []
        self.error = ""
        self._is_cancelled = False
        context = multiprocessing.get_context("spawn")
        ours, theirs = context.Pipe(duplex=False)
        self._process = context.Process(target=_carry_out, args=(errand, theirs))
        self._process.start()
        theirs.close()
        self._listener = threading.Thread(target=self._listen, args=(ours,), daemon=True)
        self._listener.start()

    @property
    def is_running(self) -> bool:
        return self._listener.is_alive()

    def cancel(self) -> None:
        """Every write is atomic, so there is no better moment to wait for."""
        if self.is_running:
            self._is_cancelled = True
            self._process.kill()
            self._listener.join()

    def state(self) -> dict[str, Any]:
        progress = self.progress
        ending = "cancelled" if self._is_cancelled else "failed" if self.error else "done"
        return {
            "kind": self.kind,
            "status": "running" if self.is_running else ending,
            "done": progress.done,
            "total": progress.total,
            "stage": progress.stage,
            "seconds_left": progress.seconds_left(time.monotonic()),
            "notes": self.notes,
            "error": "" if self._is_cancelled else self.error,
        }

    def _listen(self, pipe: "_ConnectionBase[Any, Any]") -> None:
        outcome: tuple[list[str], str] = [], _DIED
        with pipe, suppress(EOFError, OSError):
            while isinstance((message := pipe.recv())[0], int):
                self.progress.tell(message[0], message[1], time.monotonic())
            outcome = message
        self._process.join()
        self.notes, self.error = outcome


def _carry_out(errand: Errand, pipe: "_ConnectionBase[Any, Any]") -> None:
    def leave_with_the_app() -> None:
        if app := multiprocessing.parent_process():
            app.join()
            os._exit(1)

    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl+C is the app's to handle
    sys.warnoptions.append("ignore:resource_tracker")  # the process that tidies up after a kill would call it a leak
    threading.Thread(target=leave_with_the_app, daemon=True).start()
    try:
        pipe.send((errand(lambda done, total: pipe.send((done, total))), ""))
    except Exception as error:
        is_worded = isinstance(error, CracklineError | OSError)
        pipe.send(([], str(error) if is_worded else f"unexpected error: {error!r}"))
