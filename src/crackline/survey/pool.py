"""Tasks on this machine: as many processes as memory allows, and threads for the cores that are left."""

import pickle
import warnings
from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, BrokenExecutor, Future, wait
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass
from multiprocessing import Pipe

import cv2
import loky
from threadpoolctl import threadpool_limits

from crackline.errors import CracklineError
from crackline.survey.inspector import Inspector
from crackline.survey.process import perform_here, start_worker
from crackline.survey.tasks import Job, Outcome, Pool, Task, perform
from crackline.tiling import usable_cores

MEMORY_MB = 1400
"""For all workers together. A run without mosaics gets more on a machine of over four cores."""
_WORKER_MB, _MB_PER_MEGAPIXEL = 200, 18
_WORTH_PROCESSES_MEGAPIXELS = 6  # less is done before a process has started
_SILENT_STARTS = 3
_ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


@dataclass(frozen=True)
class Budget:
    cores: int
    memory_mb: float

    def at_once(self, megapixels: float) -> int:
        """How many tasks of this size may run side by side.

        >>> [Budget(4, MEMORY_MB).at_once(megapixels) for megapixels in (2, 24, 100)]
        [4, 2, 1]
        """
        return max(1, min(self.cores, int(self.memory_mb // (_WORKER_MB + _MB_PER_MEGAPIXEL * megapixels))))


@contextmanager
def local_pool(
    inspector: Inspector, workers: int | None, megapixels: Sequence[float], *, may_grow: bool
) -> Iterator[Pool]:
    """A pool for tasks of these sizes. It starts no process where one would not pay."""
    cores = workers or usable_cores()
    budget = Budget(cores, MEMORY_MB * (max(1, cores / 4) if may_grow else 1))
    processes = min(len(megapixels), budget.at_once(min(megapixels, default=0)))
    if processes <= 1 or (workers is None and sum(megapixels) < _WORTH_PROCESSES_MEGAPIXELS):
        threads = cv2.getNumThreads()
        try:
            with threadpool_limits(1):  # as in a worker, so that the sums are added in the same order
                yield lambda tasks, _: ((task, perform(inspector, task, cores)) for task in tasks)
        finally:
            cv2.setNumThreads(threads)
    else:
        with closing(_Processes(Job.of(inspector), budget, processes)) as pool:
            yield pool.run


class _Flag:
    """Up while its pipe holds a message. Unlike an Event, it has no lock that a killed worker could take along."""

    def __init__(self) -> None:
        self.reader, self._writer = Pipe(duplex=False)

    def set(self, is_up: bool) -> None:
        if is_up and not self.reader.poll():
            self._writer.send_bytes(b"up")
        elif not is_up and self.reader.poll():
            self.reader.recv_bytes()


class _Processes:
    def __init__(self, job: Job, budget: Budget, processes: int) -> None:
        self._pickled_job, self._budget, self._processes = pickle.dumps(job), budget, processes
        self._lifeline = Pipe(duplex=False)
        self._spare_cores = _Flag()
        self._executor: loky.ProcessPoolExecutor | None = None
        # loky replaces a worker that has grown by 300 MB since its first task, as one does that keeps a large photo's
        # memory after a small one. No task is lost, but it warns of a leak, in words that differ between its versions.
        warnings.filterwarnings("ignore", category=UserWarning, module=r"loky\.process_executor")

    def close(self) -> None:
        if self._executor:
            self._executor.shutdown(kill_workers=True)  # workers write nothing, so there is nothing to wait for
        self._executor = None

    def run(self, tasks: Iterable[Task], count: int) -> Iterator[tuple[Task, Outcome]]:
        """When a worker dies, each task that was under way is tried again alone, so that only the culprit fails."""
        most = min(self._processes, count)
        fresh, suspects = iter(tasks), deque[Task]()
        waiting = next(fresh, None)
        running: dict[Future[Outcome], tuple[Task, int]] = {}
        finished: list[tuple[Task, Outcome]] = []
        self._spare_cores.set(False)
        while waiting or running or suspects or finished:
            while waiting and not suspects:
                at_once = min(most, self._budget.at_once(waiting.megapixels))
                if not self._has_room([share for _, share in running.values()] + [at_once]):
                    break
                running[self._submit(waiting, at_once)] = waiting, at_once
                waiting = next(fresh, None)
            # At the end, the last tasks take over the cores of those that are done.
            self._spare_cores.set(not waiting and sum(1 / share for _, share in running.values()) <= 0.5)
            yield from finished  # the caller writes these while the workers are already on the next
            finished = []
            for future in wait(running, return_when=FIRST_COMPLETED).done:
                task, _ = running.pop(future)
                try:
                    finished.append((task, future.result()))
                except BrokenExecutor:
                    suspects.append(task)
            while suspects and not running:
                task = suspects.popleft()
                yield task, self._alone(task)

    def _has_room(self, shares: list[int]) -> bool:
        """A task that may run n at once takes 1/n of the machine. If processes are the limit, each has one queued."""
        if all(share == self._processes for share in shares):
            return len(shares) <= 2 * self._processes
        return sum(1 / share for share in shares) <= 1 + 1e-9

    def _submit(self, task: Task, at_once: int) -> "Future[Outcome]":
        arguments = self._pickled_job, self._lifeline[0], self._spare_cores.reader
        self._executor = self._executor or loky.ProcessPoolExecutor(
            self._processes, initializer=start_worker, initargs=arguments, env=_ONE_THREAD
        )
        try:
            future: Future[Outcome] = self._executor.submit(perform_here, task, self._budget.cores // at_once)
        except BrokenExecutor as error:
            future = Future()
            future.set_exception(error)
            self.close()
        return future

    def _alone(self, task: Task) -> Outcome:
        self._spare_cores.set(False)
        self._restart()
        try:
            return self._submit(task, 1).result()
        except BrokenExecutor:
            self._restart()
            return task.killed_its_worker()

    def _restart(self) -> None:
        """Makes sure of workers that answer, so that no task is blamed for their failing to start."""
        for _ in range(_SILENT_STARTS):
            with suppress(BrokenExecutor):
                self._submit(Task("", 0, lambda _: {}, ()), 1).result()
                return
            self.close()
        raise CracklineError("worker processes die as they start. What was finished is kept. Try --workers 1")
