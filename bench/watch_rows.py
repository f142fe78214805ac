"""What the watcher costs a healthy job, and how soon it reports a deadlock."""

import functools
import re
import time
from collections.abc import Iterator
from pathlib import Path

from table import Row, at_most
from trials import MPICH, Bench, Command, Job, Trial, check

WARM_UP_S = 2
WINDOW_S = 3


def cpu_seconds(pid: int) -> float:
    """Of all its threads, those that have ended too. The clock's id is the kernel's for a process."""
    return time.clock_gettime(~pid << 3 | 2)


def share_of_core(pid: int) -> float:
    before, began = cpu_seconds(pid), time.monotonic()
    time.sleep(WINDOW_S)
    return 100 * (cpu_seconds(pid) - before) / (time.monotonic() - began)


def watcher_of(job: Job) -> int:
    children = Path(f"/proc/{job.process.pid}/task/{job.process.pid}/children").read_text().split()
    found = [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "mpiwhy-watcher\n"]
    check(found, "the job has no watcher")
    return found[0]


def watcher_percentages(ranks: int, bench: Bench) -> list[float]:
    with bench.job([bench.mpiwhy, "run", "--", *MPICH.launcher(ranks), bench.compile(MPICH, "healthy_loop.c")]) as job:
        job.wait_for_output("running: ", ranks)
        time.sleep(WARM_UP_S)
        watcher = watcher_of(job)
        shares, = bench.interleave(lambda: share_of_core(watcher), pairs=5)
        job.process.terminate()
        check("making progress" in job.wait_for_output("got SIGTERM"), "the watcher saw no progress")
    return shares


def measure_cost(ranks: int, bench: Bench) -> Iterator[Row]:
    shares = watcher_percentages(ranks, bench)
    yield Row(f"The watcher of a healthy job, {ranks} ranks", "% of a core", shares, at_most(1))


def time_report(bench: Bench, command: Command, ranks: int) -> float:
    with bench.job([bench.mpiwhy, "run", "--", *command]) as job:
        job.wait_for_output("waiting: ", ranks)
        began = time.monotonic()
        check(re.search("^deadlock: rank 1 waits", job.wait_for_output("help: "), re.MULTILINE), "wrong report")
        return time.monotonic() - began


def measure_delay(ranks: int, bench: Bench) -> Iterator[Row]:
    command: Command = [*MPICH.launcher(ranks), bench.compile(MPICH, "hang.c"), 1]
    delays, = bench.interleave(lambda: time_report(bench, command, ranks), pairs=3)
    yield Row(f"From a deadlock to its report, {ranks} ranks", "s", delays, at_most(5))


TRIALS = [*(Trial(f"cost-{ranks}", functools.partial(measure_cost, ranks)) for ranks in (2, 16)),
          Trial("deadlock", functools.partial(measure_delay, 16))]
