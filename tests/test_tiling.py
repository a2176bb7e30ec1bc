import threading

import pytest

from crackline.tiling import in_parallel, thread_limit, thread_share


@pytest.mark.parametrize("threads", [1, 3])
def test_a_task_uses_exactly_its_share_of_threads(threads):
    together = threading.Barrier(threads, timeout=60)

    def note(number):
        together.wait()
        return number, threading.get_ident()

    with thread_limit(threads):
        numbers, used = zip(*in_parallel(note, range(12)), strict=True)
    assert (numbers, len(set(used))) == (tuple(range(12)), threads)


def test_calls_within_a_call_start_no_more_threads():
    with thread_limit(2):
        assert in_parallel(lambda _: thread_share(), range(4)) == [1] * 4


def test_a_share_that_grows_is_used_for_the_items_that_are_left():
    done = []

    def note(number):
        done.append(number)
        return number, threading.current_thread() is caller

    caller = threading.current_thread()
    with thread_limit(lambda: 1 if len(done) < 3 else 2):
        assert in_parallel(note, range(6)) == [(number, number < 3) for number in range(6)]
