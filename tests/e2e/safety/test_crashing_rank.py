"""A rank that has crashed gets to write its whole core."""

import contextlib
import ctypes
import os
import resource
import select
import signal

import pytest

from harness import MPICH, TIMEOUT_S, mpiwhy_json, need_local_cores, need_root, wait_until
from print_rank_ids import alive
from watching import await_progress_checks, kinds_in, rank_pids, watched, watcher_of

STALL_TIMEOUT_S = 4
PROGRESS_CHECKS_PER_S = 4
FAN_CLOEXEC, FAN_CLASS_CONTENT, FAN_MARK_ADD, FAN_OPEN_PERM, FAN_EVENT_ON_CHILD = 1, 4, 1, 0x10000, 0x8000000


@pytest.fixture
def cores(tmp_path):
    """The ranks' working directory."""
    need_root()
    need_local_cores()
    (tmp_path / "cores").mkdir()
    yield tmp_path / "cores"
    for core in (tmp_path / "cores").iterdir():
        core.unlink()


@contextlib.contextmanager
def crashing(pid, cores):
    """Inside, the process is dumping its core: the kernel waits for our leave to open the file."""
    libc = ctypes.CDLL(None)
    fanotify = libc.fanotify_init(FAN_CLOEXEC | FAN_CLASS_CONTENT, os.O_RDONLY)
    if fanotify < 0:
        pytest.skip("needs fanotify's permission events")
    try:
        events = ctypes.c_uint64(FAN_OPEN_PERM | FAN_EVENT_ON_CHILD)
        assert libc.fanotify_mark(fanotify, FAN_MARK_ADD, events, -1, bytes(cores)) == 0
        resource.prlimit(pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
        os.kill(pid, signal.SIGXCPU)
        assert select.select([fanotify], [], [], TIMEOUT_S)[0]
        yield
    finally:
        os.close(fanotify)
    wait_until(lambda: not alive([pid]), "the core")


def assert_core_is_complete(cores):
    report = mpiwhy_json("stacks", *cores.iterdir())
    assert "main" in [frame.get("function") for frame in report["frames"]] and "cut off" not in str(report)


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_an_inspection_leaves_the_core_complete_and_names_the_crash(recorded, cores, build, start):
    job = start([*MPICH.launcher(2), "-wdir", cores, build(MPICH, "pauses.c")], recorded)
    job.wait_for_output("ready", 2)
    with crashing(rank_pids(job)[1], cores):
        report = mpiwhy_json(job.pid)
    job.wait()
    assert_core_is_complete(cores)
    assert report["verdict"] != "deadlock"
    assert [note["ranks"] for note in report["notes"] if "writing its core" in note["why"]] == [[1]]


def test_kill_waits_for_the_core(cores, build, start, tmp_path):
    command = [*MPICH.launcher(2), "-wdir", cores, build(MPICH, "pauses.c")]
    job = start(watched(command, "--kill", f"--timeout={STALL_TIMEOUT_S}"), recorded=False)
    job.wait_for_output("ready", 2)
    with crashing(rank_pids(job)[1], cores):
        await_progress_checks(watcher_of(job), 2 * STALL_TIMEOUT_S * PROGRESS_CHECKS_PER_S)
    assert job.wait() != 124 and kinds_in(tmp_path) == ["start", "end"]
    assert_core_is_complete(cores)
