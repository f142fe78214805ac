"""An inspection leaves every rank as it found it."""

import concurrent.futures
import ctypes
import json
import os
import re
import signal
import subprocess
from pathlib import Path

import pytest

import queue_scripts
import fake_mpi
from odd_rank_states import without_perf
from harness import MPICH, TIMEOUT_S, descendants, learn, mpiwhy_json, need, wait_until
from print_rank_ids import alive, announced_pids, state, tracer

RANKS = 2
SLEEPERS = {"sleep_in_epoll", "sleep_in_semop", "sleep_in_sigtimedwait", "sleep_in_recv"}
IPC_PRIVATE = IPC_RMID = 0
UNDISTURBED = [(0, 0)] * RANKS


@pytest.fixture
def eintr_sensitive(build, start, tmp_path):
    """Starts programs/eintr_sensitive.c. The job's finish() gives each rank's interruptions and signals."""
    libc = ctypes.CDLL(None)
    semaphore = libc.semget(IPC_PRIVATE, 1, 0o600)
    assert semaphore >= 0

    def eintr_sensitive(mpi, *flags, recorded=False):
        job = start([*mpi.launcher(RANKS), build(mpi, "eintr_sensitive.c", *flags), semaphore], recorded)
        job.pids = announced_pids(job, RANKS)

        def finish():
            (tmp_path / "stop").touch()
            assert job.wait() == 0, job.output()
            counts = sorted(re.findall(r"rank (\d) had (\d+) interruptions and (\d+) signals", job.output()))
            return [(int(interruptions), int(signals)) for _, interruptions, signals in counts]
        job.finish = finish
        return job
    yield eintr_sensitive
    libc.semctl(semaphore, 0, IPC_RMID)


def threads(pid):
    return [int(path.name) for path in Path(f"/proc/{pid}/task").iterdir()]


def states(pid):
    return set(map(state, threads(pid)))


def tracers(job):
    return {tracer(tid) for pid in job.pids for tid in threads(pid)}


def functions(job, rank):
    stacks = mpiwhy_json("stacks", job.pid, "--all", "--ranks", rank)
    assert not stacks["unknown"]
    return {frame.get("function") for frame in stacks["frames"]}


def wait_for_all_stacks(job, rank):
    wait_until(lambda: functions(job, rank) >= SLEEPERS | {"main"}, "every thread to show in the stacks")


@pytest.mark.parametrize("recorded, optimisation", [(False, "-O0"), (True, "-O2")])
def test_inspections_go_unnoticed(mpi, recorded, optimisation, eintr_sensitive):
    job = eintr_sensitive(mpi, optimisation, recorded=recorded)
    learn(job)
    wait_for_all_stacks(job, 0)
    for command in ["stacks", "queues"] * 4:
        mpiwhy_json(command, job.pid)
        assert tracers(job) == {0}
    assert job.finish() == UNDISTURBED


def test_inspections_at_the_same_time_take_turns_and_lose_no_signal(eintr_sensitive):
    job = eintr_sensitive(MPICH)
    sent = 0
    with concurrent.futures.ThreadPoolExecutor(3) as pool:
        inspections = [pool.submit(functions, job, 0) for _ in range(12)]
        while concurrent.futures.wait(inspections, timeout=0.002).not_done:
            os.kill(job.pids[0], signal.SIGRTMIN)
            sent += 1
    assert all("main" in inspection.result() for inspection in inspections)
    assert job.finish() == [(0, sent), (0, 0)]


def test_a_stopped_rank_is_read_and_stays_stopped(mpi, eintr_sensitive):
    job = eintr_sensitive(mpi)
    wait_for_all_stacks(job, 1)
    os.kill(job.pids[1], signal.SIGSTOP)
    wait_until(lambda: states(job.pids[1]) == {"T"}, "the rank to stop")
    assert functions(job, 1) >= SLEEPERS | {"main"}
    wait_until(lambda: states(job.pids[1]) == {"T"}, "the rank to be as it was")
    assert tracers(job) == {0}
    os.kill(job.pids[1], signal.SIGCONT)
    # The stop's own EINTRs are the job's to see. They also show that the program notices any.
    (others, _), (interruptions, _) = job.finish()
    assert others == 0 and interruptions >= len(SLEEPERS)


@pytest.fixture
def gdb(start):
    def gdb(pid, command):
        debugger = start([need("gdb"), "-nx", "-batch", "-readnever", "-p", pid, "-ex", "echo attached\\n", "-ex",
                          command], recorded=False)
        debugger.wait_for_output("attached\n")
        return debugger
    return gdb


@pytest.fixture
def blocked(play_script):
    """A hung job, in which rank 0 spins in a receive with tag 40."""
    job = play_script(MPICH, queue_scripts.blocked())
    learn(job)
    job.pids = [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]
    wait_until(lambda: fake_mpi.queues(job)[0]["receives"], "rank 0 to block")
    return job


def test_a_rank_stopped_by_gdb_is_read_and_stays_stopped(blocked, gdb):
    debugger = gdb(blocked.pids[0], "shell sleep 600")
    assert [entry["tag"] for entry in fake_mpi.queues(blocked)[0]["receives"]] == [40]
    assert "main" in functions(blocked, 0)
    assert (states(blocked.pids[0]), tracer(blocked.pids[0])) == ({"t"}, debugger.pid)
    debugger.process.kill()


def test_a_rank_running_under_gdb_is_unknown_unless_it_can_be_sampled(blocked, gdb, build):
    debugger = gdb(blocked.pids[0], "continue")
    wait_until(lambda: "t" not in states(blocked.pids[0]), "gdb to let the rank run")
    report = subprocess.check_output([*without_perf(build), "queues", str(blocked.pid), "--json"], timeout=TIMEOUT_S)
    first, second, _ = json.loads(report)["ranks"]
    fake_mpi.assert_unknown(first, f"running under another debugger, pid {debugger.pid}")
    assert [entry["tag"] for entry in second["sends"]] == [41]
    debugger.process.kill()


@pytest.fixture
def midway(build, start, fake_mpi_library, fake_mpi_dll, tmp_path):
    """A busy job, and an mpiwhy that keeps its ranks stopped while its DLL waits for the file "go"."""
    job = start([*MPICH.launcher(fake_mpi.RANKS), "env", f"LD_PRELOAD={fake_mpi_library}",
                 "sh", "-c", "while :; do :; done"], recorded=False)
    job.pids = announced_pids(job, fake_mpi.RANKS)
    mark = tmp_path / "listing"
    inspection = subprocess.Popen([*without_perf(build), "queues", str(job.pid), "--dll", fake_mpi_dll, "--json"],
                                  stdout=subprocess.PIPE, preexec_fn=os.setpgrp,
                                  env=os.environ | {"FAKE_MPI_MARK": str(mark), "FAKE_MPI_AWAIT": str(tmp_path / "go")})
    wait_until(mark.exists, "the DLL to run")
    assert set(map(state, job.pids)) == {"t"}
    return job, inspection


def wait_for_release(job):
    wait_until(lambda: tracers(job) == {0} and set(map(state, job.pids)) == {"R"}, "the ranks to go on", timeout=20)


@pytest.mark.parametrize("ending", [signal.SIGKILL, signal.SIGTERM], ids=lambda number: number.name)
def test_ranks_go_on_when_mpiwhy_is_killed_midway(ending, midway):
    job, inspection = midway
    children = descendants(inspection.pid)
    inspection.send_signal(ending)
    wait_for_release(job)
    assert children
    wait_until(lambda: not alive(children), "the DLL's process to end")


def test_mpiwhy_resumes_the_ranks_before_ctrl_z_suspends_it(midway, tmp_path):
    job, inspection = midway
    os.killpg(inspection.pid, signal.SIGTSTP)
    (tmp_path / "go").touch()
    wait_until(lambda: state(inspection.pid) == "T", "mpiwhy to be suspended")
    wait_for_release(job)
    os.killpg(inspection.pid, signal.SIGCONT)
    fake_mpi.assert_all_complete(json.loads(inspection.communicate()[0])["ranks"])


def test_ranks_go_on_while_mpiwhy_is_stopped_midway(midway, tmp_path):
    job, inspection = midway
    inspection.send_signal(signal.SIGSTOP)
    wait_for_release(job)
    (tmp_path / "go").touch()
    inspection.send_signal(signal.SIGCONT)
    fake_mpi.assert_all_complete(json.loads(inspection.communicate()[0])["ranks"])


def test_a_signal_sent_to_a_stopped_rank_arrives_afterwards(midway):
    job, inspection = midway
    os.kill(job.pids[1], signal.SIGSTOP)
    inspection.kill()
    wait_until(lambda: list(map(state, job.pids)) == ["R", "T", "R"], "that rank alone to stop")
    os.kill(job.pids[1], signal.SIGCONT)
