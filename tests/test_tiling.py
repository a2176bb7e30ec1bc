import threading

import pytest

from crackline.tiling import in_parallel, thread_limit


@pytest.mark.parametrize("threads", [1, 3])
def test_a_task_uses_exactly_its_share_of_threads(threads):
    together = threading.Barrier(threads, timeout=60)

    def note(number):
        together.wait()
        return number, threading.get_ident()

    with thread_limit(threads):
        numbers, used = zip(*in_parallel(note, range(12)), strict=True)
    assert (numbers, len(set(used))) == (tuple(range(12)), threads)
