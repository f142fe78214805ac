"""Plain gdb acquires a job through the starter, by MPIR 1.1. The cases include faults of other starters."""

import os
import re
import shutil
import signal
import stat
import subprocess
import sys
from pathlib import Path

import pytest

from harness import BUILD, MPICH, MPICH5, MPIWHY, OPENMPI, OPENMPI5, TIMEOUT_S, SOURCE, mpiwhy_json, wait_until
from mpir_debugger import (ABORTING, EVERY_MPI, SPAWNED, assert_held, daemons_in, entries_for, under,
                           wait_for_hold_server)
from print_rank_ids import RECORDER, STARTER, WRAPPER, alive, true_pids

EXPORTS = {f"MPIR_{name}" for name in """Breakpoint attach_fifo being_debugged debug_abort_string debug_state
    executable_path i_am_starter partial_attach_ok proctable proctable_size server_arguments""".split()} | {
    f"MPIWHY_{name}" for name in "Spawn_breakpoint spawntable spawntable_first_new spawntable_size".split()}


def attach_starter(start, job):
    starter = start([MPIWHY, "attach", job.pid], recorded=False)
    starter.wait_for_output(f"process {starter.pid} is the MPIR starter of job {job.pid}")
    return starter


@EVERY_MPI
@pytest.mark.parametrize("ranks", [1, 3])
def test_launch_holds_the_ranks_until_the_starter_alone_is_resumed(mpi, build, gdb, ranks):
    program = build(mpi, "print_rank_ids.c")
    gdb.launch([*mpi.launcher(ranks), *WRAPPER, program, "leave"])
    assert gdb.state() == SPAWNED
    table = gdb.table()
    assert_held(gdb, gdb.pids())
    assert "exited normally" in gdb.do("continue")
    assert table == entries_for(true_pids(gdb, ranks), program)


@under(MPICH, OPENMPI5)
def test_a_held_rank_unwinds_to_main_and_can_be_debugged_alone(mpi, build, gdb, new_gdb):
    gdb.launch([*mpi.launcher(2), build(mpi, "print_rank_ids.c")])
    pids = gdb.pids()
    in_rank = new_gdb()
    stack = in_rank.do(f"attach {pids[1]}", "sharedlibrary recorder", "backtrace", "break dprintf")
    assert re.search(r"MPI_Init .*\n.* main .*print_rank_ids.c", stack), stack
    gdb.send("continue")
    assert "dprintf" in in_rank.do("continue")
    gdb.wait_for_output(f"rank 0 is {pids[0]}")
    assert "rank 1 is" not in gdb.output()


def test_gdb_need_not_set_being_debugged_and_a_program_needs_no_launcher(mpi, build, gdb):
    gdb.load([build(mpi, "print_rank_ids.c"), "leave"])
    gdb.run_to("MPIR_Breakpoint")
    assert_held(gdb, gdb.pids())
    assert "exited normally" in gdb.do("continue")


def test_a_held_job_is_not_a_deadlock(build, gdb):
    gdb.launch([*MPICH.launcher(2), build(MPICH, "print_rank_ids.c")])
    assert mpiwhy_json(gdb.pid)["verdict"] != "deadlock"
    assert_held(gdb, gdb.pids())


def test_ranks_without_the_recorder_are_in_the_table(build, gdb):
    program = build(MPICH, "print_rank_ids.c")
    gdb.launch([*MPICH.launcher(1), program, ":", "-n", "1", "env", "-u", "LD_PRELOAD", program])
    pids = gdb.pids()
    assert_held(gdb, pids[:1])
    gdb.send("continue")
    assert true_pids(gdb, 2) == pids


def test_nothing_is_held_without_a_debugger(build, start, tmp_path):
    # The starter is stopped before the ranks exist, so it could not release them.
    os.mkfifo(tmp_path / "go")
    job = start([STARTER, "sh", "-c", 'echo up; read line <go; exec "$@"', "sh", *MPICH.launcher(2),
                 build(MPICH, "print_rank_ids.c")], recorded=False)
    job.wait_for_output("up")
    os.kill(job.pid, signal.SIGSTOP)
    (tmp_path / "go").write_text("\n")
    assert len(true_pids(job, 2)) == 2
    os.kill(job.pid, signal.SIGCONT)


@pytest.mark.parametrize("victim", ["debugger", "starter"])
def test_no_rank_stays_held_when_a_launch_is_killed(build, gdb, victim):
    gdb.launch([*MPICH.launcher(2), build(MPICH, "print_rank_ids.c")])
    pids = gdb.pids()
    os.kill(gdb.process.pid if victim == "debugger" else gdb.pid, signal.SIGKILL)
    wait_until(lambda: not alive(pids), "the ranks to end with the starter")


@pytest.mark.parametrize("moment", ["stopped", "running"])
def test_the_job_survives_an_attached_debugger_that_is_killed(build, start, gdb, tmp_path, moment):
    os.mkfifo(tmp_path / "go")
    job = start([STARTER, "sh", "-c", 'echo up; read line <go; exec "$@"', "sh", *MPICH.launcher(2),
                 build(MPICH, "on_cue.c"), "abort"], recorded=False)
    job.wait_for_output("up")
    gdb.attach(job.pid)
    gdb.do("set breakpoint always-inserted on")
    gdb.send("continue")
    wait_for_hold_server(job.pid)
    if moment == "stopped":
        (tmp_path / "go").write_text("\n")
        assert_held(job, gdb.pids())
    gdb.process.kill()
    gdb.wait()
    if moment == "running":
        (tmp_path / "go").write_text("\n")
    true_pids(job, 2)
    (tmp_path / "cue").touch()
    assert job.wait() == 7


@under(MPICH, OPENMPI, MPICH5, OPENMPI5)
def test_attach_gives_true_pids_under_mpmd_and_slow_wrappers(mpi, build, start, gdb):
    program = build(mpi, "print_rank_ids.c")
    slow_wrapper = ["sh", "-c", 'sleep 0.3; "$0"; exit']
    command = [*mpi.launcher(1), "./print_rank_ids", ":", "-n", "2", *slow_wrapper, program]
    job = start([STARTER, *command], recorded=False, cwd=program.parent)
    pids = true_pids(job, 3)
    assert gdb.attach_when(job.pid, gdb.table) == entries_for(pids, program)
    assert gdb.state() == SPAWNED
    gdb.detach()
    assert alive([job.pid, *pids]) == [job.pid, *pids]


def test_gdbs_interrupt_does_not_reach_the_job(build, start, gdb):
    job = start([STARTER, *MPICH.launcher(1), build(MPICH, "print_rank_ids.c")], recorded=False)
    true_pids(job, 1)
    gdb.attach_when(job.pid, gdb.pids)
    assert "received signal SIGINT" in gdb.do(f"shell kill -INT {job.pid}", "continue", "detach")
    job.process.terminate()
    job.wait()
    assert "Ctrl-C" not in job.output()


@EVERY_MPI
def test_daemon_is_launched_with_the_job_and_ends_with_it(mpi, build, gdb, daemon):
    gdb.load([*mpi.launcher(2), build(mpi, "print_rank_ids.c"), "leave"])
    gdb.ask_for_daemon(daemon, "--port", "a b")
    gdb.do("set MPIR_being_debugged = 1")
    gdb.run_to("MPIR_Breakpoint")
    assert_held(gdb, gdb.pids())
    gdb.wait_for_output("daemon ")
    assert "exited normally" in gdb.do("continue")
    [(_, pid)] = daemons_in(gdb.output())
    wait_until(lambda: not alive([pid]), "the daemon to end")


@EVERY_MPI
@pytest.mark.parametrize("launched_by_us", [True, False], ids=["run", "attach"])
def test_daemons_are_launched_on_attach(mpi, build, start, gdb, daemon, launched_by_us):
    job = start([*mpi.launcher(2), build(mpi, "print_rank_ids.c")], recorded=launched_by_us)
    pids = true_pids(job, 2)
    starter = job if launched_by_us else attach_starter(start, job)
    gdb.attach_when(starter.pid, gdb.pids)
    fifo = Path(gdb.text("MPIR_attach_fifo"))
    assert stat.S_ISFIFO(fifo.stat().st_mode)
    for times in 1, 2:
        gdb.ask_for_daemon(daemon, "--port", "a b")
        fifo.write_bytes(b"\1")
        gdb.run_to("MPIR_Breakpoint")
        assert (gdb.state(), gdb.pids()) == (SPAWNED, pids)
        starter.wait_for_output("daemon ", times)
    gdb.detach()
    assert [rank["pid"] for rank in mpiwhy_json("ranks", starter.pid)["ranks"]] == pids
    starter.stop()
    assert len(daemons_in(starter.output())) == 2 and not fifo.exists()


def test_the_fifo_alone_wakes_the_starter(build, start, gdb, daemon):
    job = start([STARTER, *MPICH.launcher(1), build(MPICH, "print_rank_ids.c")], recorded=False)
    true_pids(job, 1)
    gdb.attach(job.pid)
    fifo, flag = Path(gdb.text("MPIR_attach_fifo")), int(gdb.print("%lu", "&MPIR_being_debugged"))
    gdb.ask_for_daemon(daemon, "--port", "a b")
    gdb.detach()
    fifo.write_bytes(b"\0\xff")
    with open(f"/proc/{job.pid}/mem", "wb", buffering=0) as memory:
        os.pwrite(memory.fileno(), (1).to_bytes(4, sys.byteorder), flag)
    fifo.write_bytes(b"\1")
    job.wait_for_output("daemon ")


def test_a_daemon_that_cannot_run_leaves_the_job_alone(build, gdb):
    gdb.load([*MPICH.launcher(1), build(MPICH, "print_rank_ids.c"), "leave"])
    gdb.ask_for_daemon("/" + "x" * 254)
    gdb.do("set MPIR_executable_path[255] = 'x'", "set MPIR_being_debugged = 1")
    gdb.run_to("MPIR_Breakpoint")
    assert "exited normally" in gdb.do("continue")
    assert re.search("cannot start the debugger's daemon.*/x{255}[^x]", gdb.output())


@EVERY_MPI
def test_attached_starter_serves_a_plain_job_and_never_ends_it(mpi, build, start, gdb):
    program = build(mpi, "print_rank_ids.c")
    job = start([*mpi.launcher(2), program], recorded=False)
    pids = true_pids(job, 2)
    for number in signal.SIGINT, signal.SIGKILL:
        starter = attach_starter(start, job)
        starter.process.send_signal(number)
        assert starter.wait() == -number
    starter = attach_starter(start, job)
    gdb.attach(starter.pid)
    assert (gdb.state(), gdb.table()) == (SPAWNED, entries_for(pids, program))
    assert [rank["pid"] for rank in mpiwhy_json("ranks", starter.pid)["ranks"]] == alive(pids) == pids
    gdb.detach()
    job.stop()
    assert starter.wait() == 0


def test_attached_starter_marks_a_rank_that_has_exited(build, start, gdb):
    job = start([*MPICH.launcher(2), build(MPICH, "print_rank_ids.c"), "finalize"], recorded=False)
    pids = true_pids(job, 2)
    wait_until(lambda: not alive(pids[1:]), "rank 1 to exit")
    starter = attach_starter(start, job)
    gdb.attach(starter.pid)
    assert gdb.pids() == [pids[0], 0] and "pid 0 for rank 1" in starter.output()


@pytest.mark.parametrize("arguments, cause", [
    (["--attach=x"], "not a pid"), (["--attach=0"], "not a pid"), (["--attach=2147483647"], "no process"),
    (["--attach=1"], "not part of an MPI job"), (["--attach=1", "mpiexec"], "starts nothing"),
    (["--attach=1", "--bad"], "--bad")])
def test_attach_failures(arguments, cause):
    done = subprocess.run([STARTER, *arguments], capture_output=True, text=True, timeout=TIMEOUT_S)
    assert (done.returncode, done.stdout) == (2, "") and cause in done.stderr


@under(OPENMPI, OPENMPI5, MPICH5)
def test_each_spawned_world_is_held_for_its_own_event(mpi, build, gdb, cue):
    gdb.launch([*mpi.launcher(2), build(mpi, "on_cue.c"), "spawn"])
    first_world = gdb.pids()
    gdb.do("break MPIWHY_Spawn_breakpoint")
    cue()
    for world, first_new in (1, 0), (2, 2):
        gdb.run_to("MPIWHY_Spawn_breakpoint")
        assert gdb.number("MPIWHY_spawntable_first_new") == first_new
        table = gdb.spawned()
        assert_held(gdb, [pid for pid, *_ in table[first_new:]], world)
    assert gdb.pids() == first_world
    gdb.send("continue")
    pids = true_pids(gdb, 5)
    parents = [-1, -1] if mpi is MPICH5 else [1, 3]
    assert table == [(pids[2], 1, 0, parents[0]), (pids[3], 1, 1, parents[0]), (pids[4], 2, 0, parents[1])]


@pytest.mark.parametrize("launched_by_us", [True, False], ids=["run", "attach"])
def test_spawned_worlds_are_in_the_table_for_a_later_debugger(build, start, gdb, cue, launched_by_us):
    job = start([*OPENMPI.launcher(1), build(OPENMPI, "on_cue.c"), "spawn"], recorded=launched_by_us)
    true_pids(job, 1)
    starter = job if launched_by_us else attach_starter(start, job)
    cue()
    pids = true_pids(job, 4)
    gdb.attach_when(starter.pid, lambda: gdb.number("MPIWHY_spawntable_size") == 3)
    assert gdb.pids() == pids[:1]
    assert gdb.spawned() == [(pids[1], 1, 0, 0), (pids[2], 1, 1, 0), (pids[3], 2, 0, 2)]


@pytest.fixture(scope="module")
def release_build(tmp_path_factory):
    """The starter as a distribution would build it, but without -g."""
    tree = tmp_path_factory.mktemp("release") / "tree"
    subprocess.run(["make", "-s", "distdir", f"distdir={tree}"], cwd=BUILD, check=True)
    # The rest of the archive is the command's, and would take most of the time.
    objects = [f"{directory}/{source.stem}.o" for directory in ("common", "mpir", "mpir/launchers", "mpir/starter")
               for source in (tree / directory).glob("*.c")]
    make = ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", f"libmpiwhy_a_OBJECTS={' '.join(objects)}"]
    for command in (["./configure", "-q", "--disable-dependency-tracking", "CFLAGS=-O2 -flto"],
                    [*make, "mpir/recorder/fortran_names.inc"], [*make, "mpiwhy-run"],
                    [*make, "CFLAGS=-O0 -flto", "libmpiwhy-recorder.la"]):
        subprocess.run(command, cwd=tree, env={"PATH": os.environ["PATH"]}, check=True)
    return tree


@pytest.mark.parametrize("stripped", [False, True], ids=["lto", "stripped"])
def test_a_release_build_keeps_its_symbols_and_events(release_build, build, gdb, cue, daemon, tmp_path, stripped):
    (tmp_path / ".libs").mkdir()
    starter = shutil.copy(release_build / "mpiwhy-run", tmp_path)
    recorder = shutil.copy(release_build / ".libs" / Path(RECORDER).name, tmp_path / ".libs")
    if stripped:
        subprocess.run(["strip", starter, recorder], check=True)
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", starter], text=True)
    assert set(re.findall(r"MPI\w+", symbols)) == EXPORTS
    gdb.load([*MPICH.launcher(1), build(MPICH, "on_cue.c"), "abort"], starter)
    gdb.ask_for_daemon(daemon, "--port", "a b")
    gdb.do("set {int}&MPIR_being_debugged = 1")
    gdb.run_to("MPIR_Breakpoint")
    pids = gdb.pids()
    assert_held(gdb, pids)
    gdb.wait_for_output("daemon ")
    if not stripped:
        assert re.findall(r"(\w+);", gdb.do("ptype *MPIR_proctable")) == ["host_name", "executable_name", "pid"]
    cue()
    gdb.run_to("MPIR_Breakpoint")
    assert gdb.state() == ABORTING and "MPI_Abort" in gdb.text("{char *}&MPIR_debug_abort_string")
    assert true_pids(gdb, 1) == pids


def test_mpiwhy_run_becomes_the_starter_with_no_script_between(start):
    job = start(["sh", "-c", "echo up; exec sleep 600"])
    job.wait_for_output("up")
    assert Path(f"/proc/{job.pid}/exe").resolve() == STARTER.resolve()


def test_the_manual_names_every_export():
    manual = (SOURCE / "man/mpiwhy-debuggers.7").read_text()
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", STARTER, RECORDER,
                                       Path(RECORDER).with_name("libmpiwhy-mqd.so")], text=True)
    exported = set(re.findall(r" ((?:MPIR|MPIWHY|mpiwhy|mqsx)_\w+)$", symbols, re.M))
    assert exported > EXPORTS and exported <= set(re.findall(r"\w+", manual))
