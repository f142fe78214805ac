"""The starter in the foreground and background of an interactive shell."""

import os
import shlex
import signal
import sys

import pytest

from harness import need, wait_until
from print_rank_ids import STARTER, alive, state
from terminal import Terminal

CTRL_C, CTRL_Z = "\x03", "\x1a"
# Python's own handlers would merge signals that come close together.
READER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT, signal.SIGUSR1])
print("starter", os.getpgrp(), "reads", flush=True)
print("read", open("/dev/tty").readline().strip().upper(), flush=True)
while signal.sigwaitinfo([signal.SIGINT, signal.SIGUSR1]).si_signo == signal.SIGINT:
    print("interrupted", flush=True)
"""


@pytest.fixture
def terminal(leave_nothing_running):
    with Terminal("--noediting") as terminal:
        yield terminal


@pytest.fixture
def reader(tmp_path):
    (tmp_path / "reader.py").write_text(READER)
    return shlex.join(map(str, [STARTER, sys.executable, tmp_path / "reader.py"]))


def test_ctrl_c_arrives_once_after_ctrl_z_and_fg(terminal, reader):
    terminal.type(f"{reader}\n")
    starter = int(terminal.expect(r"starter (\d+) reads")[1])
    terminal.type(CTRL_Z)
    assert terminal.status() == 148
    terminal.type("fg\n")
    wait_until(lambda: state(starter) == "S", "the job to continue")
    terminal.type("hello\n")
    terminal.expect("read HELLO")
    for _ in range(5):
        terminal.type(CTRL_C)
        terminal.expect("interrupted")
    os.kill(starter, signal.SIGUSR1)
    assert "interrupted" not in terminal.expect(".*(?=ready> )")[0]
    assert terminal.status() == 0


def test_reading_in_the_background_stops_the_job(terminal, reader):
    terminal.type(f"{reader} &\n")
    terminal.expect("Stopped")
    terminal.type("jobs -l\n")
    terminal.expect("tty input")
    terminal.type("fg\nhello\n")
    terminal.expect("read HELLO")


def test_ctrl_c_ends_a_real_job(terminal, mpi, build):
    terminal.type(shlex.join(map(str, [STARTER, *mpi.launcher(1), build(mpi, "print_rank_ids.c")])) + "\n")
    rank = int(terminal.expect(r"rank 0 is (\d+) ")[1])
    terminal.type(CTRL_C)
    terminal.expect("ready> ")
    assert not alive([rank])


def test_ctrl_c_in_gdb_stops_the_starter_and_not_the_job(terminal, mpi, build, tmp_path):
    job = [STARTER, *mpi.launcher(1), build(mpi, "on_cue.c"), "abort"]
    command = [need("gdb"), "-nx", "-q", "-ex", "run", "--args", *job]
    terminal.type(f"cd {tmp_path}; TERM=dumb {shlex.join(map(str, command))}\n")
    terminal.expect("rank 0 is ")
    terminal.type(CTRL_C)
    terminal.expect(r"received signal SIGINT.*\(gdb\) ")
    terminal.type("shell touch cue\ncontinue\n")
    terminal.expect("exited with code 07")
