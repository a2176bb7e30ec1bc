"""Tasks on a Dask cluster, whose machines have Crackline installed and see the inputs under the same paths."""

import time
from collections.abc import Iterable, Iterator
from concurrent.futures import CancelledError
from contextlib import contextmanager
from itertools import islice
from queue import Empty, SimpleQueue
from typing import Any
from uuid import uuid4

from crackline.errors import CracklineError, UsageError, needs_extra
from crackline.survey.tasks import Job, Outcome, Pool, Task, perform_in_worker

CONNECT_S = 10
PATIENCE_S = 300
"""How long a cluster may have no workers. A batch system can take minutes to replace one."""
_TASKS_PER_THREAD = 2
_POLL_S = 1.0
_KEPT = "What was finished is kept: run the command again"


@contextmanager
def cluster_pool(job: Job, address: str) -> Iterator[Pool]:
    with needs_extra("cluster"):
        from distributed import Client
    try:
        client = Client(address, timeout=CONNECT_S, set_as_default=False)  # type: ignore[no-untyped-call]
    except (OSError, ValueError, TypeError) as error:
        raise UsageError(f"no Dask scheduler answers at {address}: {error}") from error
    with client:
        yield _Cluster(client, job).run


class _Cluster:
    def __init__(self, client: Any, job: Job) -> None:
        self._client = client
        # Sent once. Unlike scattered data, the scheduler can make it again when the worker that held it dies.
        self._job = client.submit(lambda job: job, job, key=f"crackline-job-{job.name}")
        self._last_staffed = time.monotonic()

    def run(self, tasks: Iterable[Task], count: int) -> Iterator[tuple[Task, Outcome]]:
        fresh = iter(tasks)
        running: dict[str, Task] = {}
        finished = SimpleQueue[Any]()
        self._last_staffed, checked, room = time.monotonic(), -_POLL_S, 0
        while True:
            if time.monotonic() - checked >= _POLL_S:
                checked, room = time.monotonic(), self._room()
            for task in islice(fresh, max(0, room - len(running))):
                future = self._client.submit(perform_in_worker, self._job, task, 1, key=f"crackline-{uuid4().hex}")
                running[future.key] = task
                future.add_done_callback(finished.put)
            if not running:
                return
            try:
                future = finished.get(timeout=_POLL_S)
            except Empty:
                continue
            task = running.pop(future.key)
            yield task, _outcome(future, task)
            future.release()

    def _room(self) -> int:
        """How many tasks to have in flight, which follows the cluster as it grows and shrinks."""
        try:
            if self._client.status != "running":
                raise ConnectionError
            threads = sum(self._client.nthreads().values())
        except OSError as error:
            raise CracklineError(f"the Dask scheduler has gone. {_KEPT}") from error
        if threads:
            self._last_staffed = time.monotonic()
        elif time.monotonic() - self._last_staffed > PATIENCE_S:
            raise CracklineError(f"the cluster has had no workers for {PATIENCE_S} s. {_KEPT}")
        return _TASKS_PER_THREAD * max(1, int(threads))


def _outcome(future: Any, task: Task) -> Outcome:
    from distributed import KilledWorker

    try:
        outcome: Outcome = future.result()
    except KilledWorker:
        return task.killed_its_worker()
    except CracklineError:
        raise
    except (CancelledError, OSError) as error:
        raise CracklineError(f"the Dask scheduler has gone, or has cancelled the run. {_KEPT}") from error
    except Exception as error:  # a task catches its own errors, so this one is the cluster's
        raise CracklineError(f"the cluster cannot run Crackline: {error!r}. Install it on every machine") from error
    return outcome
