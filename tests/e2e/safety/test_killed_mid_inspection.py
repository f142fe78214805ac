"""mpiwhy is killed at random moments of a look, and the job computes on.

MPIWHY_TEST_KILLS sets the number of kills, as `make check-kills` does. `pytest -s` prints where they fell.
"""

import collections
import contextlib
import os
import random
import signal
import subprocess
import time

import pytest

from odd_rank_states import without_perf
from harness import PATIENCE_S, descendants, learn, wait_until
from busy_job import RestlessJob
from print_rank_ids import state, tracer

JOBS = 4
KILLS = int(os.environ.get("MPIWHY_TEST_KILLS", 40)) // JOBS
COMMANDS = [["stacks"], ["queues"], ["queues", "--data"], ["diagnose"]]


def has_open(look, pid):
    with contextlib.suppress(OSError), os.scandir(f"/proc/{look.pid}/fd") as descriptors:
        return any(os.readlink(each) == f"/proc/{pid}/mem" for each in descriptors)
    return False


def spin_until(condition, look):
    """A hold is over sooner than any sleep. False when the look ended first."""
    deadline = time.monotonic() + PATIENCE_S
    while look.poll() is None:
        if condition():
            return True
        assert time.monotonic() < deadline, "the look hangs"
    return False


def kill_a_look(job, mpiwhy, aims_at_hold):
    """Returns where the kill fell, or None for a miss. mpiwhy is frozen first, to see where that is."""
    look = subprocess.Popen([*mpiwhy, *random.choice(COMMANDS), str(job.pid)], stdout=subprocess.DEVNULL)
    if not spin_until(lambda: tracer(job.pids[0]) if aims_at_hold else has_open(look, job.pids[0]), look):
        return None
    # From 10 us to 30 ms, so that both a hold and a whole look are covered on any machine.
    moment = time.monotonic() + 10 ** random.uniform(-5, -2.5 if aims_at_hold else -1.5)
    if not spin_until(lambda: time.monotonic() > moment, look):
        return None
    os.kill(look.pid, signal.SIGSTOP)
    while state(look.pid) not in "TZ":
        os.sched_yield()
    holds = any(os.path.exists(f"/proc/{child}/task/{tid}") for child in descendants(look.pid) for tid in job.tracers())
    where = "in a hold" if holds else "elsewhere in a look" if has_open(look, job.pids[0]) else None
    job.signal()
    look.kill()
    look.wait()
    wait_until(job.is_free, "every thread to go on", patience=10)
    return where


@pytest.mark.parametrize("prepared", [True, False], ids=["prepared", "plain"])
def test_the_job_outlives_killed_looks(mpi, prepared, build, start):
    job = RestlessJob(start, build, mpi, prepared)
    learn(job)
    kills = collections.Counter()
    while (count := kills["in a hold"] + kills["elsewhere in a look"]) < KILLS or kills["in a hold"] < KILLS / 2:
        kills[kill_a_look(job, without_perf(build), aims_at_hold=kills["in a hold"] <= count / 2)] += 1
        assert kills[None] < 100 * KILLS, "the kills keep missing"
    interruptions = job.finish()
    print(f"\n{mpi.name}: {kills['in a hold']} kills in a hold, {kills['elsewhere in a look']} elsewhere in a look, "
          f"{job.signals} signals all received, {interruptions} interruptions")
    assert interruptions == 0
