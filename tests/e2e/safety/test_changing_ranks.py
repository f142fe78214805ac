"""Ranks that change during an inspection, cannot be interrupted, or are inspected twice at once."""

import concurrent.futures
import os
import signal
import subprocess

import pytest

from odd_rank_states import ODD_RANK_STATES, slow_dll, without_perf
from harness import MPICH, TIMEOUT_S, learn, mpiwhy, mpiwhy_json, wait_until
from reports import WRONG_TAG, wait_for_wrong_tag
from busy_job import BusyJob
from print_rank_ids import announced_pids, state, tracer
from watching import kinds_in, send, watched

INSPECTIONS = int(os.environ.get("MPIWHY_TEST_INSPECTIONS", 30))


def functions(stacks):
    return {frame.get("function") for frame in stacks["frames"]}


def test_ranks_that_start_threads_make_calls_and_get_signals(mpi, build, start):
    job = BusyJob(start, build, mpi, recorded=False)
    learn(job)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        inspections = [pool.submit(mpiwhy_json, "stacks", job.pid) for _ in range(INSPECTIONS)]
        while concurrent.futures.wait(inspections, timeout=0.002).not_done:
            job.signal()
    assert all("main" in functions(inspection.result()) for inspection in inspections)
    assert job.is_free() and job.finish() == 0


def test_ranks_that_are_stopped_and_continued_obey_the_last_signal(build, start):
    job = BusyJob(start, build, MPICH, recorded=False)
    learn(job)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        for order in [(signal.SIGSTOP, signal.SIGCONT), (signal.SIGCONT, signal.SIGSTOP)] * (INSPECTIONS // 2):
            inspection = pool.submit(mpiwhy_json, "stacks", job.pid)
            is_last = False
            while not is_last:
                is_last = inspection.done() or tracer(job.pids[0])
                for number in order:
                    send(job.pids, number)
            assert "main" in functions(inspection.result())
            wait_until(job.is_stopped if order[-1] == signal.SIGSTOP else job.is_free, order[-1].name, timeout=10)
    send(job.pids, signal.SIGCONT)
    job.finish()


@pytest.fixture
def mutating_rank(build, start):
    def mutating_rank(mode):
        job = start([*MPICH.launcher(2), build(MPICH, "safety/mutating_rank.c"), mode], recorded=False)
        job.pids = announced_pids(job, 2)
        return job
    return mutating_rank


def test_ranks_that_exec_from_a_thread(mutating_rank, build, tmp_path):
    """An exec waits until the threads that it killed are reaped, and keeps a tracer waiting meanwhile."""
    job = mutating_rank("exec")
    for _ in range(INSPECTIONS):
        assert mpiwhy("stacks", job.pid).returncode in (0, 2)
        assert subprocess.run([*without_perf(build), "stacks", str(job.pid)], capture_output=True,
                              timeout=TIMEOUT_S).returncode in (0, 2)
    wait_until(lambda: "started another program" in repr(mpiwhy("stacks", job.pid)), "an inspection to notice an exec")
    (tmp_path / "go").touch()
    assert job.wait() == 0


@pytest.mark.parametrize("ignored", [signal.SIGCHLD, signal.SIGCONT], ids=lambda number: number.name)
def test_an_ignored_signal_during_a_stop_fails_no_call(ignored, mutating_rank, build, start, tmp_path):
    """The kernel drops no signal for a traced process, and gives it to a thread that is not stopped."""
    job = mutating_rank("epoll")
    inspection = start([*without_perf(build), "queues", job.pid, "--dll", slow_dll(build)], recorded=False)
    wait_until((tmp_path / "held").exists, "the hold")
    send(job.pids, ignored)
    inspection.wait()
    assert "epoll_wait" in functions(mpiwhy_json("stacks", job.pid, "--all"))
    (tmp_path / "go").touch()
    assert job.wait() == 0


def test_a_rank_that_cannot_be_interrupted(mutating_rank, tmp_path):
    job = mutating_rank("vfork")
    wait_until(lambda: set(map(state, job.pids)) == {"D"}, "the ranks to wait for their children")
    assert [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]] == job.pids
    for _ in range(INSPECTIONS // 2):
        assert {"vfork", "signal_self"} <= functions(mpiwhy_json("stacks", job.pid))
    assert [(state(pid), tracer(pid)) for pid in job.pids] == [("D", 0)] * 2
    (tmp_path / "go").touch()
    assert job.wait() == 0


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_a_rank_that_dies_while_it_is_stopped(recorded, build, start):
    job = BusyJob(start, build, MPICH, recorded)
    learn(job)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        inspection = pool.submit(mpiwhy, "queues", job.pid)
        while not tracer(job.pids[1]):
            if inspection.done():
                inspection = pool.submit(mpiwhy, "queues", job.pid)
        os.kill(job.pids[1], signal.SIGKILL)
    done = inspection.result()
    assert (done.returncode, bool(done.stdout)) == (0, True) or "ended" in done.stderr
    assert job.job.wait() != 0 and "Killed" in job.job.output()


def test_a_job_that_finishes_during_inspections(mpi, build, start):
    job = BusyJob(start, build, mpi, recorded=True)
    learn(job)
    with concurrent.futures.ThreadPoolExecutor(1) as pool:
        inspections = [pool.submit(mpiwhy, "queues", job.pid) for _ in range(INSPECTIONS)]
        inspections[1].result()
        assert job.finish() == 0
    assert {inspection.result().returncode for inspection in inspections} <= {0, 2}


def test_diagnoses_at_once_all_answer(mpi, build, start):
    job = start([*mpi.launcher(4), build(mpi, WRONG_TAG)])
    wait_for_wrong_tag(job)
    alone = mpiwhy(job.pid).stdout
    with concurrent.futures.ThreadPoolExecutor(4) as pool:
        assert [done.stdout for done in pool.map(mpiwhy, [job.pid] * 4)] == [alone] * 4
    assert alone.startswith("deadlock: ")


def test_the_watcher_reports_amid_other_inspections(build, start, tmp_path):
    job = start(watched([*MPICH.launcher(2), build(MPICH, ODD_RANK_STATES)]), recorded=False)
    job.wait_for_output("ready", 2)

    def has_reported():
        assert mpiwhy("queues", job.pid, "--dll", slow_dll(build), cwd=tmp_path).stdout
        return kinds_in(tmp_path) == ["start", "deadlock"]
    wait_until(has_reported, "the watcher's report", timeout=30)
    assert (tmp_path / "held").exists()
