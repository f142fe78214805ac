"""What is read of a rank's other threads, with and without samples from perf_event_open."""

import json
import re
import subprocess
from pathlib import Path

import pytest

from odd_rank_states import ODD_RANK_STATES, await_hang, without_perf
from harness import MPICH, MPIWHY, TIMEOUT_S, PROGRAMS, learn, wait_until
from print_rank_ids import announced_pids
from snapshots import parts_of

WORKERS = PROGRAMS / "safety/worker_threads.c"
COMPUTING_LINE = next(number for number, line in enumerate(WORKERS.read_text().splitlines(), 1)
                      if "/* computes */" in line)
IDLE_THREADS = 3


@pytest.fixture(params=["perf", "no_perf"])
def command(request, build):
    return without_perf(build) if request.param == "no_perf" else [MPIWHY]


@pytest.fixture
def ask(command):
    return lambda *arguments: subprocess.check_output(list(map(str, [*command, *arguments])), timeout=TIMEOUT_S)


@pytest.fixture
def workers(build, start):
    def workers(mode):
        job = start([*MPICH.launcher(1), build(MPICH, WORKERS), IDLE_THREADS, mode])
        announced_pids(job, 1)
        learn(job)
        return job
    return workers


def saved_rank(ask, job, tmp_path):
    ask("snapshot", job.pid, "-o", tmp_path / "saved")
    return next(part for part in parts_of(tmp_path / "saved") if "rank" in part)


def assert_receive_is_read(ask, job):
    rank, = json.loads(ask("queues", job.pid, "--json"))["ranks"]
    assert ([entry["tag"] for entry in rank["receives"]], rank["unknown"]) == ([7], {})


@pytest.mark.parametrize("mode", ["waits", "locks"])
def test_only_untimed_waits_are_idle(mode, ask, workers, tmp_path):
    job = workers(mode)

    def has_marked_them():
        idle = [thread.get("idle", False) for thread in saved_rank(ask, job, tmp_path)["threads"]]
        return idle[-IDLE_THREADS - 1:] == [True] * IDLE_THREADS + [False] and sum(idle) == IDLE_THREADS
    wait_until(has_marked_them, "the idle threads alone to be marked")


def test_a_computing_thread_has_its_line_and_hides_no_queue(ask, workers):
    job = workers("computes")
    wait_until(lambda: COMPUTING_LINE in [frame.get("line") for frame in
                                          json.loads(ask("stacks", job.pid, "--all", "--json"))["frames"]], "the line")
    assert_receive_is_read(ask, job)


def test_a_thread_that_moves_data_is_left_running_and_hides_no_queue(ask, workers, tmp_path):
    job = workers("reads")

    def left_running():
        rank = saved_rank(ask, job, tmp_path)
        return rank["threads"][-1].get("in_io") and rank
    rank = wait_until(left_running, "the thread to be seen in I/O")
    assert "stack" in rank["threads"][0] and "stack" not in rank["threads"][-1] and "gap" not in rank
    assert not any(thread.get("idle") for thread in rank["threads"])
    assert_receive_is_read(ask, job)
    wait_until(lambda: "busy in I/O" in str(ask("stacks", job.pid)), "the stacks to mention the missing thread")
    assert job.process.poll() is None


def test_the_watcher_proves_a_deadlock_without_stopping_a_computing_thread(command, build, start):
    job = start([*command, "run", "--", *MPICH.launcher(1), build(MPICH, WORKERS), IDLE_THREADS, "computes"],
                recorded=False)
    pid, = announced_pids(job, 1)
    status = list(Path(f"/proc/{pid}/task").iterdir())[-1] / "status"

    def sleeps():
        return re.search(r"\nvoluntary_ctxt_switches:\t(\d+)", status.read_text())[1]
    wait_until(lambda: int((status.parent / "schedstat").read_text().split()[0]) > 10**7, "the thread to compute")
    before = sleeps()
    job.wait_for_output("deadlock: ")
    assert sleeps() == before


def test_the_watcher_explains_a_stall_with_neither_samples_nor_the_recorder(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, ODD_RANK_STATES)], recorded=False)
    await_hang(job)
    watcher = start([*without_perf(build), "watch", "--timeout", 1, job.pid], recorded=False)
    watcher.wait_for_output("MPI_Recv from")
