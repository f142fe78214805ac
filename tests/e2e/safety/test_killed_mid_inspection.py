"""mpiwhy is killed at random moments of an inspection, and the job computes on.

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
from harness import TIMEOUT_S, descendants, learn, wait_until
from busy_job import BusyJob
from print_rank_ids import state, tracer

JOBS = 4
KILLS = int(os.environ.get("MPIWHY_TEST_KILLS", 40)) // JOBS
COMMANDS = [["stacks"], ["queues"], ["queues", "--data"], ["diagnose"]]


def has_open(inspection, pid):
    with contextlib.suppress(OSError), os.scandir(f"/proc/{inspection.pid}/fd") as descriptors:
        return any(os.readlink(each) == f"/proc/{pid}/mem" for each in descriptors)
    return False


def spin_until(condition, inspection):
    """A stop is over sooner than any sleep. False when the inspection ended first."""
    deadline = time.monotonic() + TIMEOUT_S
    while inspection.poll() is None:
        if condition():
            return True
        assert time.monotonic() < deadline, "the inspection hangs"
    return False


def kill_an_inspection(job, mpiwhy, aims_at_stop):
    """Returns where the kill fell, or None for a miss. mpiwhy is frozen first, to see where that is."""
    inspection = subprocess.Popen([*mpiwhy, *random.choice(COMMANDS), str(job.pid)], stdout=subprocess.DEVNULL)
    if not spin_until(lambda: tracer(job.pids[0]) if aims_at_stop else has_open(inspection, job.pids[0]), inspection):
        return None
    # From 10 us to 30 ms, so that both a stop and a whole inspection are covered on any machine.
    moment = time.monotonic() + 10 ** random.uniform(-5, -2.5 if aims_at_stop else -1.5)
    if not spin_until(lambda: time.monotonic() > moment, inspection):
        return None
    os.kill(inspection.pid, signal.SIGSTOP)
    while state(inspection.pid) not in "TZ":
        os.sched_yield()
    is_stopping = any(os.path.exists(f"/proc/{child}/task/{tid}")
                      for child in descendants(inspection.pid) for tid in job.tracers())
    where = "in a stop" if is_stopping else "elsewhere in an inspection" if has_open(inspection, job.pids[0]) else None
    job.signal()
    inspection.kill()
    inspection.wait()
    wait_until(job.is_free, "every thread to go on", timeout=10)
    return where


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_the_job_outlives_killed_inspections(mpi, recorded, build, start):
    job = BusyJob(start, build, mpi, recorded)
    learn(job)
    kills = collections.Counter()
    while (count := kills["in a stop"] + kills["elsewhere in an inspection"]) < KILLS or kills["in a stop"] < KILLS / 2:
        kills[kill_an_inspection(job, without_perf(build), aims_at_stop=kills["in a stop"] <= count / 2)] += 1
        assert kills[None] < 100 * KILLS, "the kills keep missing"
    interruptions = job.finish()
    print(f"\n{mpi.name}: {kills['in a stop']} kills in a stop, "
          f"{kills['elsewhere in an inspection']} elsewhere in an inspection, "
          f"{job.signals} signals all received, {interruptions} interruptions")
    assert interruptions == 0
