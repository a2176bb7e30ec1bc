import os
import signal
import time
from contextlib import closing

import numpy as np
import psutil
import pytest
from distributed import LocalCluster
from stereo_scenes import DarkFinder, pair, write_rig
from walls import contents

import crackline
from crackline.errors import CracklineError, InputError, UsageError
from crackline.io.photos import Photo, write_picture
from crackline.means import means_for
from crackline.options import InspectOptions, checked
from crackline.sources import photo as photo_source
from crackline.survey import cluster
from crackline.survey.inspector import Inspector
from crackline.survey.pool import MEMORY_MB, Budget, _Processes, local_pool
from crackline.survey.tasks import Job, Task, perform_in_worker
from crackline.tiling import thread_share


@pytest.fixture(scope="module")
def inspector():
    return Inspector(checked(InspectOptions, {}), [], means_for)


def tasks_of(names, taken):
    """Tasks that hand their name back, except that "fatal" kills its process."""

    def echo(_, name):
        return os._exit(1) if name == "fatal" else {name: b""}

    for name in names:
        taken.append(name)
        yield Task(name, 1, echo, (name,))


def test_results_are_the_same_on_two_workers_even_if_one_is_killed(mixed):
    inputs, on_one_core = mixed
    out, killed = on_one_core.with_name("two"), []

    def kill_a_worker(done, _):
        if done == 11 and not killed:  # among the mosaic's windows
            workers = [child for child in psutil.Process().children() if "LokyProcess" in " ".join(child.cmdline())]
            killed.append(workers[0].kill())

    crackline.inspect(inputs, out=out, window_px=512, workers=2, on_progress=kill_a_worker)
    assert killed
    assert contents(out) == contents(on_one_core)


def test_only_the_task_that_kills_its_workers_fails_and_few_are_in_flight(inspector):
    names, taken, outcomes = [*map(str, range(20)), "fatal", *"abc"], [], {}
    with local_pool(inspector, 2, [1] * len(names), may_grow=True) as pool:
        for task, outcome in pool(tasks_of(names, taken), len(names)):
            assert len(taken) - len(outcomes) <= 9
            outcomes[task.source] = outcome
    assert "died" in outcomes.pop("fatal").cause
    assert outcomes == {name: {name: b""} for name in names if name != "fatal"}


def test_the_last_task_takes_over_the_core_of_a_worker_that_is_done(inspector):
    def share(_, wanted):
        deadline = time.monotonic() + 60
        while thread_share() < wanted and time.monotonic() < deadline:
            time.sleep(0.01)
        return {"threads": thread_share()}

    with local_pool(inspector, 2, [1, 1], may_grow=True) as pool:
        for _ in range(2):  # the next tasks start with one core each again
            tasks = [Task("", 1, share, (wanted,)) for wanted in (2, 1)]
            assert [outcome["threads"] for _, outcome in pool(tasks, 2)] == [1, 2]


def test_a_worker_that_has_grown_is_replaced_without_a_word(inspector, recwarn):
    def grow(_, megabytes):
        os.kept = np.ones(megabytes << 20, np.uint8)
        time.sleep(1.1 * bool(megabytes))  # loky looks once a second
        return {"process": os.getpid()}

    tasks = [Task("", 1, grow, (megabytes,)) for megabytes in (0, 330, 0)]
    with closing(_Processes(Job.of(inspector), Budget(1, MEMORY_MB), 1)) as pool:
        first, grown, last = (outcome["process"] for _, outcome in pool.run(tasks, len(tasks)))
    assert first == grown != last
    assert not [each for each in recwarn if "worker" in str(each.message)]


@pytest.mark.parametrize(("error", "cause"), [(MemoryError, "not enough memory"), (ZeroDivisionError, "ZeroDivision")])
def test_an_unforeseen_error_fails_one_photo_and_not_the_survey(photos, out, monkeypatch, error, cause):
    read = photo_source.read_photo

    def read_or_fail(path, **options):
        if path.name == "b.png":
            raise error
        return read(path, **options)

    monkeypatch.setattr(photo_source, "read_photo", read_or_fail)
    inspection = crackline.inspect(photos, out=out)
    assert [result.status for result in inspection.inputs] == ["ok", "failed", "ok"]
    assert cause in inspection.failed[0].message


def test_a_worker_with_other_weights_or_another_version_is_refused(inspector):
    job = Job(inspector.options, (), means_for, "Crackline 0.0.1 with other weights")
    with pytest.raises(UsageError, match=r"a worker has .* but this run has Crackline 0\.0\.1"):
        perform_in_worker(job, next(tasks_of("a", [])), 1)


@pytest.mark.parametrize("options", [("--workers", 0), ("--workers", 2, "--scheduler", "x"), ("--device", "abacus")])
def test_wrong_options_are_refused_before_anything_is_written(cli, photos, out, options):
    assert cli("inspect", photos, "--out", out, *options)[0] == 2
    assert not out.exists()


def local_cluster(workers, **options):
    quiet = {"dashboard_address": None, "scheduler_kwargs": {"dashboard_address": "127.0.0.1:0"}, "silence_logs": 50}
    return LocalCluster(n_workers=workers, threads_per_worker=1, host="127.0.0.1", memory_limit=0, **quiet, **options)


def test_a_dask_cluster_that_loses_a_worker_midway_gives_the_same_folder(mixed, monkeypatch):
    inputs, on_one_core = mixed
    out, in_flight = on_one_core.with_name("dask"), []
    with local_cluster(2) as machines:

        def kill_a_worker(done, _):
            in_flight.append(len(machines.scheduler.tasks))
            if done == 3:
                os.kill(machines.workers[0].pid, signal.SIGTERM if os.name == "nt" else signal.SIGKILL)

        monkeypatch.chdir(inputs.parent)  # the workers stay where they were
        crackline.inspect(
            inputs.name, out=out, window_px=512, scheduler=machines.scheduler_address, on_progress=kill_a_worker
        )
        assert any(event["action"] == "remove-worker" for _, event in machines.scheduler.get_events("all"))
    assert contents(out) == contents(on_one_core)
    assert 2 < max(in_flight) < 8


def test_the_papers_methods_reach_worker_processes_and_a_cluster(tmp_path):
    for name in "ab":
        write_picture(tmp_path / f"in/{name}.png", np.hstack(pair()))
        write_picture(tmp_path / f"masks/{name}.png", DarkFinder().find(Photo(pair()[0])).mask)
    options = {
        "stereo": write_rig(tmp_path),
        "paper_chain": True,
        "measures": "min-distance",
        "masks": tmp_path / "masks",
    }
    here = crackline.inspect(tmp_path / "in", workers=1, **options)
    assert {(result.scale.source, result.method) for result in here.inputs} == {
        ("stereo rig, mean depth", "min-distance")
    }
    assert len(here.cracks) == 2
    assert crackline.inspect(tmp_path / "in", workers=2, **options) == here
    with local_cluster(1) as machines:
        assert crackline.inspect(tmp_path / "in", scheduler=machines.scheduler_address, **options) == here


def test_a_cluster_without_workers_or_without_a_scheduler_fails_clearly(photos, out, monkeypatch):
    monkeypatch.setattr(cluster, "PATIENCE_S", 0)
    with local_cluster(0) as machines:
        address = machines.scheduler_address
        with pytest.raises(CracklineError, match="no workers") as raised:
            crackline.inspect(photos, out=out, scheduler=address)
    assert not isinstance(raised.value, InputError)
    monkeypatch.setattr(cluster, "CONNECT_S", 0.2)
    with pytest.raises(UsageError, match="no Dask scheduler answers"):
        crackline.inspect(photos, out=out, scheduler=address)
