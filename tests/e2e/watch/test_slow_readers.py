"""A reader of the watcher's reports that has stopped reading delays nothing, and loses nothing."""

import contextlib
import os
import pty
import re
import select
import signal
import socket
import subprocess
import termios

import pytest

import harness
from harness import MPICH, MPIWHY, mpiwhy_json, wait_until
from reports import WRONG_TAG
from watching import await_event, await_sleeps, kinds_in, parse_events, watched, watcher_of


def fill(descriptor):
    os.set_blocking(descriptor, False)
    with contextlib.suppress(BlockingIOError):
        while True:
            os.write(descriptor, b"\n")


def full_output(kind):
    """Returns a descriptor to read, and one that takes no more until read_to_end() is called on the first."""
    if kind == "terminal":
        reader, writer = pty.openpty()
        os.write(reader, termios.tcgetattr(writer)[-1][termios.VSTOP])
        wait_until(lambda: not select.select([], [writer], [], 0)[1], "the terminal to stop")
        return reader, writer
    reader, writer = (end.detach() for end in socket.socketpair()) if kind == "socket" else os.pipe()
    fill(writer)
    os.set_blocking(writer, kind != "nonblocking pipe")
    return reader, writer


def read_to_end(reader):
    if os.isatty(reader):
        os.write(reader, termios.tcgetattr(reader)[-1][termios.VSTART])
    text = b""
    with contextlib.suppress(OSError):  # a terminal ends with EIO
        while select.select([reader], [], [], harness.TIMEOUT_S)[0] and (part := os.read(reader, 1 << 16)):
            text += part
    return text.decode()


def assert_complete_report(text):
    expected = "can never continue", "waits for tag 8", "give both the same one", "saved a snapshot", "ending the job"
    assert tuple(re.findall("|".join(expected), text)) == expected, text.strip()


@pytest.fixture
def deadlock(build):
    return [*MPICH.launcher(2), build(MPICH, WRONG_TAG)]


@pytest.fixture
def start_with_full_output(tmp_path):
    """Returns the process, and the descriptor from which its stdout and stderr can be read."""
    with contextlib.ExitStack() as readers:
        def start_with_full_output(command, kind="pipe", stderr=subprocess.STDOUT):
            reader, writer = full_output(kind)
            readers.callback(os.close, reader)
            process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=writer, stderr=stderr,
                                       cwd=tmp_path)
            os.close(writer)
            return process, reader
        yield start_with_full_output


@pytest.mark.parametrize("kind", ["pipe", "nonblocking pipe", "socket", "terminal"])
def test_run_saves_kills_and_ends_before_its_report_is_read(kind, deadlock, start_with_full_output, tmp_path):
    job, reader = start_with_full_output(watched(deadlock, "--kill", "--save=saved"), kind)
    assert job.wait(harness.TIMEOUT_S) == 124
    assert kinds_in(tmp_path) == ["start", "deadlock", "end"]
    assert mpiwhy_json(tmp_path / "saved")["verdict"] == "deadlock"
    assert_complete_report(read_to_end(reader))


def test_the_events_end_before_the_report_is_read(deadlock, start_with_full_output, tmp_path):
    os.mkfifo(tmp_path / "events")
    start_with_full_output(watched(deadlock, "--kill"))
    events = subprocess.run(["cat", tmp_path / "events"], capture_output=True, text=True, timeout=harness.TIMEOUT_S)
    assert parse_events(events.stdout)[-1]["status"] == 124


def test_a_watcher_that_waits_for_its_reader_ends_with_it(deadlock, start_with_full_output):
    job, reader = start_with_full_output(watched(deadlock, "--kill"))
    watcher = watcher_of(job)
    assert job.wait(harness.TIMEOUT_S) == 124
    assert os.waitpid(watcher, os.WNOHANG) == (0, 0)
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), reader)
    wait_until(lambda: os.waitpid(watcher, os.WNOHANG)[0], "the watcher to end")


def test_the_report_outlasts_a_starter_that_is_killed(deadlock, start_with_full_output, tmp_path):
    job, reader = start_with_full_output(watched(deadlock))
    await_event(tmp_path, "deadlock")
    watcher = watcher_of(job)
    job.kill()
    await_event(tmp_path, "end")
    # Its main thread waits in steps, and would have given up after the first.
    await_sleeps(watcher, 3)
    assert "waits for tag 8" in read_to_end(reader)


def test_an_unread_stdout_keeps_nothing_from_stderr(deadlock, start, start_with_full_output, tmp_path):
    job, warnings = start(deadlock), tmp_path / "warnings"
    with open(warnings, "w") as stderr:
        watcher, _ = start_with_full_output([MPIWHY, "watch", job.pid, "--kill", "--events=events"], stderr=stderr)
    await_event(tmp_path, "end")
    assert "ending the job" in warnings.read_text()
    watcher.terminate()
    assert watcher.wait(harness.TIMEOUT_S) == 2 and "was never read" in warnings.read_text()


def test_watch_saves_and_kills_before_its_report_is_read(deadlock, start, start_with_full_output):
    job = start(deadlock)
    watcher, reader = start_with_full_output([MPIWHY, "watch", job.pid, "--kill", "--save=saved"])
    assert job.wait() != 0
    assert_complete_report(read_to_end(reader))
    assert watcher.wait(harness.TIMEOUT_S) == 1


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT], ids=lambda number: number.name)
@pytest.mark.parametrize("hangs", [False, True], ids=["while it watches", "after its end"])
def test_a_signal_ends_watch_though_its_report_is_unread(hangs, number, deadlock, build, start, start_with_full_output,
                                                         tmp_path):
    job = start(deadlock if hangs else [*MPICH.launcher(2), build(MPICH, "pauses.c")])
    watcher, _ = start_with_full_output([MPIWHY, "watch", job.pid, "--events=events", "--save=saved"])
    await_event(tmp_path, "end" if hangs else "start")
    watcher.send_signal(signal.SIGUSR1)
    wait_until((tmp_path / "saved").exists, "the snapshot")
    watcher.send_signal(number)
    assert watcher.wait(harness.TIMEOUT_S) == 2
    assert job.process.poll() is None
