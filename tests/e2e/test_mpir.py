"""Plain gdb reads the process table from the starter."""

import os
import re
import shlex
import signal
import socket
import subprocess
from pathlib import Path

import pytest

from harness import MPICH, MPICH5, OPENMPI, OPENMPI5, PATIENCE_S, need, wait_until
from roll_call import STARTER, WRAPPER, script, true_pids

PRINT_TABLE = """
printf "state %d\\n", MPIR_debug_state
set $i = 0
while $i < MPIR_proctable_size
  printf "entry %d %s %s\\n", MPIR_proctable[$i].pid, MPIR_proctable[$i].host_name, MPIR_proctable[$i].executable_name
  set $i++
end
"""


@pytest.fixture
def gdb(tmp_path):
    def gdb(commands, *arguments):
        (tmp_path / "commands.gdb").write_text(commands)
        command = [need("gdb"), "-nx", "-batch", "-x", tmp_path / "commands.gdb", *map(str, arguments)]
        return subprocess.run(command, stdin=subprocess.DEVNULL, stdout=subprocess.PIPE, stderr=subprocess.STDOUT,
                              text=True, timeout=PATIENCE_S).stdout
    return gdb


def entries(output):
    return [(int(pid), host, path) for pid, host, path in re.findall(r"^entry (\d+) (\S+) (.*)", output, re.M)]


def attached_table(gdb, job):
    return wait_until(lambda: entries(gdb(PRINT_TABLE, "-p", job.pid)), "the table to fill")


def expected(pids, program):
    return [(pid, socket.gethostname(), str(program)) for pid in pids]


@pytest.mark.parametrize("mpi", [MPICH, OPENMPI, MPICH5, OPENMPI5], ids=lambda mpi: mpi.name)
def test_attach_gives_true_pids_under_mpmd_and_slow_wrappers(mpi, build, start, gdb):
    program = build(mpi, "roll_call.c")
    slow_wrapper = ["sh", "-c", 'sleep 0.3; "$0"; exit']
    command = [*mpi.launcher(1), "./roll_call", ":", "-n", "2", *slow_wrapper, program]
    job = start([STARTER, *command], prepared=False, cwd=program.parent)
    pids = true_pids(job, 3)
    assert attached_table(gdb, job) == expected(pids, program)
    assert job.process.poll() is None


@pytest.mark.parametrize("launched", [True, False], ids=["launched", "alone"])
def test_one_rank(mpi, build, start, gdb, launched):
    program = build(mpi, "roll_call.c")
    job = start([STARTER, *(mpi.launcher(1) if launched else []), program], prepared=False)
    pids = true_pids(job, 1)
    assert attached_table(gdb, job) == expected(pids, program)


def test_breakpoint_is_reached_with_a_full_table(mpi, build, gdb):
    output = gdb(f"break MPIR_Breakpoint\nrun\n{PRINT_TABLE}", "--args", STARTER, *mpi.launcher(2), *WRAPPER,
                 build(mpi, "roll_call.c"))
    assert "state 1" in output
    assert [Path(path).name for *_, path in entries(output)] == ["roll_call"] * 2


def test_table_follows_a_scripts_next_job(build, start, gdb, tmp_path):
    program = build(MPICH, "roll_call.c")
    first = shlex.join([*MPICH.launcher(1), str(program)])
    second = shlex.join([*MPICH.launcher(2), str(program), "stay", "1"])
    job = start([STARTER, script(tmp_path / "job.sh", f"{first}\n{second}")], prepared=False)
    os.kill(attached_table(gdb, job)[0][0], signal.SIGKILL)
    pids = true_pids(job, 3)[1:]
    assert attached_table(gdb, job) == expected(pids, program)


def test_gdbs_interrupt_does_not_reach_the_job(build, start, gdb):
    job = start([STARTER, *MPICH.launcher(1), build(MPICH, "roll_call.c")], prepared=False)
    true_pids(job, 1)
    output = gdb(f"shell kill -INT {job.pid}\ncontinue\ndetach", "-p", job.pid)
    assert "received signal SIGINT" in output
    job.process.terminate()
    job.wait()
    assert "Ctrl-C" not in job.output()


def test_only_what_is_implemented_is_exported():
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", STARTER], text=True)
    assert set(re.findall(r"MPIR_(\w+)", symbols)) == {
        "Breakpoint", "being_debugged", "debug_state", "i_am_starter", "partial_attach_ok", "proctable",
        "proctable_size"}
