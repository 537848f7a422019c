"""Real processes, stopped in the ways that real runs are."""

import os
import random
import signal
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

import efbench
from efbench.study.store.folder import locked
from tests.study.studies import SHIFT, one_rare_replicate, run, start, stored_tests, summary, write

pytestmark = pytest.mark.skipif(os.name != "posix", reason="uses process groups")

PLUGIN = """
import os, sys, time
import efbench

@efbench.method
def slow(x, y, rng):
    time.sleep(float(os.environ.get("PAUSE", 0)))
    return rng.random() ** (1 + abs(y.mean() - x.mean()))

@efbench.method
def fatal(x, y, above=0.0, gently=False):
    if x[0] > above:
        sys.exit(3) if gently else os._exit(1)
    return 0.5

@efbench.method
def ruinous(x, y, above=0.0):
    if x[0] > above:
        os.kill(os.getppid(), 9)
        time.sleep(600)
    return 0.5

@efbench.method
def stuck(x, y, above=0.0):
    if x[0] > above:
        with open("stuck.tmp", "w") as file:
            file.write(str(os.getpid()))
        os.replace("stuck.tmp", "stuck")
        time.sleep(600)
    return 0.5
"""
SLOW = SHIFT.replace("logrank", "slow")


def wait_for(condition, seconds=90):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def stored_bytes(folder):
    try:
        return sum(path.stat().st_size for path in folder.glob("out/replicates/*.parquet"))
    except FileNotFoundError:
        return 0


@pytest.fixture
def slow_study(tmp_path, monkeypatch):
    """The undisturbed run is in `whole`; later ones pause in each test."""
    run(tmp_path, SLOW, "whole", plugins=write(tmp_path, PLUGIN, "plugin.py"), jobs=2)
    monkeypatch.setenv("PAUSE", "0.02")
    return tmp_path


def finish(folder, monkeypatch):
    monkeypatch.delenv("PAUSE")
    results = run(folder, SLOW, plugins=folder / "plugin.py", jobs=2)
    assert summary(folder) == summary(folder, "whole")
    return results


def test_ctrl_c_returns_at_once_and_keeps_what_was_done(slow_study, monkeypatch):
    process = start(slow_study, "--out", "out", "--plugin", "plugin.py", "--jobs", "2")
    wait_for(lambda: stored_bytes(slow_study) > 8000)
    os.killpg(process.pid, signal.SIGINT)
    errors = process.communicate(timeout=5)[1]
    assert process.returncode == 130
    assert "Traceback" not in errors
    assert 0 < efbench.load_results(slow_study / "out").summary.reps.sum() < 2400
    assert stored_tests(finish(slow_study, monkeypatch)) == 2400


@pytest.mark.validation
def test_workers_end_with_a_killed_parent(slow_study, monkeypatch):
    process = start(slow_study, "--out", "out", "--plugin", "plugin.py", "--jobs", "2")
    wait_for(lambda: stored_bytes(slow_study) > 8000)
    assert psutil.Process(process.pid).children()
    process.kill()
    process.communicate(timeout=10)  # The pipe closes only when every worker has ended.
    finish(slow_study, monkeypatch)


def kill_twenty_times(folder, *arguments):
    moments, sizes = random.Random(1), set()
    for kill in range(20):
        before = stored_bytes(folder)
        process = start(folder, "--out", "out", *arguments)
        if kill % 4:  # The others strike during start-up.
            wait_for(lambda before=before: stored_bytes(folder) > before)
        time.sleep(moments.uniform(0, 0.5 if kill % 4 else 1.5))
        assert process.poll() is None
        os.killpg(process.pid, signal.SIGKILL)
        process.communicate()
        sizes.add(stored_bytes(folder))
    assert len(sizes) >= 15


@pytest.mark.validation
def test_twenty_kills_of_a_run_that_writes_all_the_time(tmp_path):
    study = SHIFT.replace("reps: 300", "reps: 2500000")
    run(tmp_path, study, "whole")
    kill_twenty_times(tmp_path, "--jobs", "1")
    run(tmp_path, study)
    assert summary(tmp_path) == summary(tmp_path, "whole")


@pytest.mark.validation
def test_twenty_kills_of_a_run_with_workers(slow_study, monkeypatch):
    monkeypatch.setenv("PAUSE", "0.1")
    kill_twenty_times(slow_study, "--jobs", "2", "--plugin", "plugin.py")
    finish(slow_study, monkeypatch)


@pytest.mark.parametrize(("jobs", "gently"), [(1, "false"), pytest.param(2, "true", marks=pytest.mark.validation)])
def test_a_replicate_that_kills_its_worker_is_recorded_as_failed(tmp_path, jobs, gently):
    study, replicate = one_rare_replicate(tmp_path, f"welch, {{method: fatal, above: ABOVE, gently: {gently}}}")
    rows = run(tmp_path, study, plugins=write(tmp_path, PLUGIN, "p.py"), jobs=jobs).replicates
    (failed,) = rows[rows.status == "failed"].itertuples()
    assert (len(rows), failed.method, failed.replicate) == (24, "fatal", replicate)
    assert ("exited with the status 3" if gently == "true" else "worker process died") in failed.error


def read_until(process, words):
    lines = []
    while words not in (line := process.stderr.readline()):
        assert line, "".join(lines)
        lines.append(line)
    return line


def gone(file):
    return not psutil.pid_exists(pid := int(file.read_text())) or psutil.Process(pid).status() == psutil.STATUS_ZOMBIE


def test_a_plugin_that_hangs_is_named_while_waiting_and_on_ctrl_c(tmp_path):
    study, replicate = one_rare_replicate(tmp_path, "{method: stuck, above: ABOVE}")
    write(tmp_path, study), write(tmp_path, PLUGIN, "p.py")
    process = start(tmp_path, "--out", "out", "--plugin", "p.py", "--jobs", "1", impatient=True)
    read_until(process, f"waiting for stuck on replicate {replicate} of cell 1 (scenario-1, n = 5")
    os.killpg(process.pid, signal.SIGINT)
    assert f"interrupted during stuck on replicate {replicate} of cell 1" in process.communicate(timeout=60)[1]
    assert process.returncode == 130
    assert gone(tmp_path / "stuck")


def test_a_second_run_waits_for_the_first(tmp_path):
    run(tmp_path, reps=10)
    with locked(tmp_path / "out", "1-of-1"):
        process = start(tmp_path, "--out", "out", "--jobs", "1")
        assert "waiting for another run on out, which holds out/.1-of-1.lock" in process.stderr.readline()
        assert process.poll() is None
    process.communicate(timeout=60)
    assert process.returncode == 0
    assert stored_tests(efbench.load_results(tmp_path / "out")) == 2400


@pytest.mark.validation
def test_shards_and_a_whole_run_at_once_on_one_folder(tmp_path):
    run(tmp_path, SHIFT.replace("reps: 300", "reps: 200000"), "whole")
    extras = [["--shard", "1/3"], ["--shard", "2/3"], ["--shard", "3/3"], []]
    processes = [start(tmp_path, "--out", "out", "--jobs", "1", *extra) for extra in extras]
    assert [(process.communicate()[1], process.returncode)[1] for process in processes] == [0] * 4
    assert summary(tmp_path) == summary(tmp_path, "whole")


# Dask finds its own address by pointing a socket at a public one; here that look-up stays on the loopback too.
LOOPBACK = "import distributed.utils; distributed.utils._get_ip = lambda *args, **kwargs: '127.0.0.1'"
DASK_WORKER = f"""
{LOOPBACK}
import asyncio, sys
from distributed import Worker

async def serve():
    async with Worker(sys.argv[1], host="127.0.0.1", nthreads=1, dashboard=False, dashboard_address="127.0.0.1:0") as w:
        await w.finished()

asyncio.run(serve())
"""


@contextmanager
def dask_cluster(count, folder, monkeypatch):
    """A scheduler, its worker processes, and a thread to run a study in."""
    distributed = pytest.importorskip("distributed")
    monkeypatch.setattr(distributed.utils, "_get_ip", lambda *args, **kwargs: "127.0.0.1")
    settings = {"host": "127.0.0.1", "protocol": "tcp://", "dashboard_address": "127.0.0.1:0", "processes": False}
    with ThreadPoolExecutor(1) as thread, distributed.LocalCluster(n_workers=0, **settings) as cluster:
        command = [sys.executable, "-c", DASK_WORKER, cluster.scheduler_address]
        workers = [subprocess.Popen(command, cwd=folder, stderr=subprocess.DEVNULL) for _ in range(count)]
        try:
            wait_for(lambda: len(cluster.scheduler.workers) == count)
            yield cluster, workers, thread
        finally:
            for worker in workers:
                worker.kill()
                worker.wait()


def test_a_dask_cluster_that_loses_a_worker(slow_study, tmp_path_factory, monkeypatch):
    monkeypatch.setenv("PAUSE", "0.004")
    (slow_study / "plugin.py").unlink()  # It is loaded here, and the workers have no file to read it from.
    with dask_cluster(2, tmp_path_factory.mktemp("elsewhere"), monkeypatch) as (cluster, workers, thread):
        running = thread.submit(run, slow_study, SLOW, scheduler=cluster.scheduler_address)
        wait_for(lambda: stored_bytes(slow_study) > 8000 or running.done())
        assert not running.done(), running.exception()
        workers[0].kill()
        assert stored_tests(running.result(timeout=90)) == 2400
    assert summary(slow_study) == summary(slow_study, "whole")


@pytest.mark.validation
def test_a_dask_cluster_of_one_worker_that_loses_its_scheduler(slow_study, monkeypatch):
    with dask_cluster(1, slow_study, monkeypatch) as (cluster, _, thread):
        monkeypatch.setenv("PAUSE", "not a number")  # A test that ran in this process would fail.
        running = thread.submit(run, slow_study, SLOW, scheduler=cluster.scheduler_address)
        wait_for(lambda: stored_bytes(slow_study) > 8000 or running.done())
        cluster.close()
        with pytest.raises(ConnectionError, match="Dask cancelled"):
            running.result(timeout=60)
    finish(slow_study, monkeypatch)


def test_a_replicate_that_kills_every_worker_it_meets_on_dask(tmp_path, monkeypatch):
    study, replicate = one_rare_replicate(tmp_path, "welch, {method: fatal, above: ABOVE}")
    plugin = write(tmp_path, PLUGIN, "p.py")
    with dask_cluster(2, tmp_path, monkeypatch) as (cluster, _, thread):
        running = thread.submit(run, tmp_path, study, plugins=plugin, scheduler=cluster.scheduler_address)
        rows = running.result(timeout=120).replicates
        assert len(cluster.scheduler.workers) == 2
    (failed,) = rows[rows.status == "failed"].itertuples()
    assert (len(rows), failed.method, failed.replicate) == (24, "fatal", replicate)
    assert "worker process died" in failed.error


def test_a_replicate_that_brings_down_dasks_own_workers_stops_the_run(tmp_path, monkeypatch):
    study, _ = one_rare_replicate(tmp_path, "{method: ruinous, above: ABOVE}")
    plugin = write(tmp_path, PLUGIN, "p.py")
    with dask_cluster(3, tmp_path, monkeypatch) as (cluster, _, thread):
        cluster.scheduler.allowed_failures = 1
        running = thread.submit(run, tmp_path, study, plugins=plugin, scheduler=cluster.scheduler_address)
        with pytest.raises(OSError, match="2 Dask workers died"):
            running.result(timeout=120)
    assert not efbench.load_results(tmp_path / "out").summary.failed.any()


@pytest.mark.validation
def test_a_plugin_that_hangs_on_dask(tmp_path, monkeypatch):
    study, replicate = one_rare_replicate(tmp_path, "{method: stuck, above: ABOVE}")
    write(tmp_path, study), write(tmp_path, PLUGIN, "p.py")
    with dask_cluster(1, tmp_path, monkeypatch) as (cluster, workers, _):
        address = cluster.scheduler_address
        arguments = "--out", "out", "--plugin", "p.py", "--scheduler", address
        process = start(tmp_path, *arguments, impatient=True, before=LOOPBACK)
        read_until(process, f"waiting for stuck on replicate {replicate} of cell 1")
        process.kill()
        process.communicate()
        wait_for(lambda: gone(tmp_path / "stuck"))  # The cluster is free for the next run.

        rows = run(tmp_path, f"{study}\ntime_limit: 1", plugins=tmp_path / "p.py", scheduler=address).replicates
        assert rows[rows.status == "failed"].replicate.tolist() == [replicate]

        write(tmp_path, study)
        process = start(tmp_path, *arguments, impatient=True, before=LOOPBACK)
        read_until(process, "waiting for stuck")
        workers[0].kill()
        read_until(process, f"waiting for a worker to join {address}")
        os.killpg(process.pid, signal.SIGINT)
        assert "Traceback" not in process.communicate(timeout=60)[1]
        assert process.returncode == 130
