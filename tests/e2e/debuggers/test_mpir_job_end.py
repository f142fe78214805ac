"""What a debugger is told when a job ends: one abort event, and then a script's next job."""

import os
import re
import shlex
import signal

import pytest

from harness import MPICH, mpiwhy_json, wait_until
from mpir_debugger import ABORTING, EVERY_MPI, SPAWNED, assert_held, wait_for_hold_server
from print_rank_ids import STARTER, alive, parent, script, true_pids


@pytest.fixture
def two_jobs(build, tmp_path):
    """A script: one rank that aborts on cue, then two ranks once `go` has been written."""
    os.mkfifo(tmp_path / "go")
    first = shlex.join([*MPICH.launcher(1), str(build(MPICH, "on_cue.c")), "abort"])
    second = shlex.join([*MPICH.launcher(2), str(build(MPICH, "print_rank_ids.c")), "stay", "1"])
    return script(tmp_path / "job.sh", f"{first}\necho first is over\nread line <go\n{second}")


def end_processes(pids):
    for pid in pids:
        os.kill(pid, signal.SIGKILL)
    wait_until(lambda: not alive(pids), "the processes to end")


def assert_second_job_comes_next(gdb, tmp_path):
    (tmp_path / "go").write_text("\n")
    gdb.run_to("MPIR_Breakpoint")
    assert (gdb.state(), len(gdb.pids())) == (SPAWNED, 2)
    assert_held(gdb, gdb.pids(), world=1)


def end_launcher_alone(gdb, rank):
    """Returns the rank's proxy, which is stopped so that it cannot end the rank."""
    proxy = parent(rank)
    os.kill(proxy, signal.SIGSTOP)
    os.kill(parent(proxy), signal.SIGKILL)
    gdb.wait_for_output("first is over")
    return proxy


@EVERY_MPI
def test_abort_is_raised_once_while_the_ranks_are_alive(mpi, build, gdb, cue):
    gdb.launch([*mpi.launcher(2), build(mpi, "on_cue.c"), "abort"])
    cue()
    gdb.run_to("MPIR_Breakpoint")
    assert (gdb.state(), gdb.text("MPIR_debug_abort_string")) == (ABORTING, "rank 1 called MPI_Abort with error code 7")
    assert len(alive(gdb.pids())) == 2
    assert "exited with code 07" in gdb.do("continue")


def test_requesting_a_daemon_at_the_abort_raises_no_second_abort(build, gdb, cue, daemon):
    gdb.launch([*MPICH.launcher(2), build(MPICH, "on_cue.c"), "abort"])
    proxy = parent(gdb.pids()[0])
    cue()
    gdb.run_to("MPIR_Breakpoint")
    # Without it, the job cannot end before the daemon has started.
    os.kill(proxy, signal.SIGSTOP)
    gdb.ask_for_daemon(daemon)
    gdb.run_to("MPIR_Breakpoint")
    assert gdb.state() == SPAWNED
    os.kill(proxy, signal.SIGCONT)
    assert "exited with code" in gdb.do("continue")


def test_each_job_of_a_script_has_its_own_abort(build, gdb, cue, tmp_path):
    job = shlex.join([*MPICH.launcher(1), str(build(MPICH, "on_cue.c")), "abort"])
    cue()
    gdb.load([script(tmp_path / "job.sh", f"{job}\nread line <go\n{job}")])
    os.mkfifo(tmp_path / "go")
    gdb.run_to("MPIR_Breakpoint")
    first = [*gdb.pids(), parent(gdb.pids()[0])]
    gdb.run_to("MPIR_Breakpoint")
    assert gdb.state() == ABORTING
    gdb.send("continue")
    wait_until(lambda: not alive(first), "the first job to end")
    (tmp_path / "go").write_text("\n")
    assert gdb.state() == SPAWNED
    gdb.run_to("MPIR_Breakpoint")
    assert gdb.state() == ABORTING
    assert "exited with code" in gdb.do("continue")


def test_abort_reaches_a_debugger_that_came_later(mpi, build, start, gdb, cue):
    job = start([STARTER, *mpi.launcher(2), build(mpi, "on_cue.c"), "abort"], recorded=False)
    true_pids(job, 2)
    gdb.attach_when(job.pid, gdb.pids)
    gdb.send("continue")
    wait_for_hold_server(job.pid)
    cue()
    assert "rank 1 called MPI_Abort" in gdb.text("MPIR_debug_abort_string")
    gdb.detach()
    assert job.wait() == 7


def test_a_rank_that_dies_raises_abort_with_the_launchers_status(mpi, build, gdb, cue):
    gdb.launch([*mpi.launcher(2), build(mpi, "on_cue.c"), "crash"])
    cue()
    gdb.run_to("MPIR_Breakpoint")
    assert (gdb.state(), gdb.pids()) == (ABORTING, [])
    status = re.fullmatch(r"the launcher exited with status (\d+)", gdb.text("MPIR_debug_abort_string"))[1]
    assert f"exited with code 0{int(status):o}" in gdb.do("continue")


def test_table_follows_a_scripts_next_job(build, gdb, tmp_path):
    program = build(MPICH, "print_rank_ids.c")
    first = shlex.join([*MPICH.launcher(1), str(program), "leave"])
    second = shlex.join([*MPICH.launcher(2), str(program), "stay", "1"])
    gdb.launch([script(tmp_path / "job.sh", f"{first}\n{second}")])
    pids = gdb.pids()
    gdb.run_to("MPIR_Breakpoint")
    assert_held(gdb, gdb.pids(), world=1)
    pids += gdb.pids()
    gdb.send("continue")
    assert true_pids(gdb, 3) == pids


def test_a_rank_that_outlives_its_launcher_is_not_a_new_job(two_jobs, gdb, cue, tmp_path):
    gdb.launch([two_jobs])
    gdb.send("continue")
    [rank] = true_pids(gdb, 1)
    proxy = end_launcher_alone(gdb, rank)
    # A rank that connects to the hold socket makes the starter search for ranks.
    cue()
    assert gdb.state() == ABORTING
    end_processes([rank, proxy])
    assert_second_job_comes_next(gdb, tmp_path)


def test_a_job_that_ends_just_before_its_launch_event_hides_no_later_one(two_jobs, gdb, tmp_path):
    gdb.load([two_jobs])
    # The starter has found the job, and is about to start following its launcher.
    assert re.search(r"Temporary breakpoint [\d.]+, .*process_id_of", gdb.do("tbreak process_id_of", "continue"))
    [rank] = [entry["pid"] for entry in mpiwhy_json("ranks", gdb.pid)["ranks"]]
    end_processes([rank, end_launcher_alone(gdb, rank)])
    assert_second_job_comes_next(gdb, tmp_path)
