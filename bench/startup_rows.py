"""What `mpiwhy run` adds to the start of a job, and to the whole of a job that does nothing."""

import functools
import re
import time
from collections.abc import Iterator

from table import Row, excess_at_most
from trials import MPICH, OPENMPI, Bench, Command, Mpi, Trial, check

RANKS = 2
LIMIT_MS = 50


def run_empty_job(bench: Bench, command: Command, start_ms: list[float]) -> float:
    """Adds the time until the ranks were running to `start_ms`, and returns that of the whole job."""
    began_ns = time.monotonic_ns()
    done = bench.run(command)
    running = re.match(rf"{RANKS} ranks at (\d+)", done.output)
    check(running and ("recorder" in done.output) == (bench.mpiwhy in command), f"wrong output: {done.output}")
    assert running
    start_ms.append((int(running[1]) - began_ns) / 1e6)
    return done.seconds * 1000


def time_empty_jobs(mpi: Mpi, bench: Bench) -> list[list[float]]:
    """Our starts, the bare starts, our whole jobs and the bare whole jobs, in ms."""
    bare: Command = [*mpi.launcher(RANKS), bench.compile(mpi, "print_start_time.c")]
    our_starts: list[float] = []
    bare_starts: list[float] = []
    ours, baselines = bench.interleave(lambda: run_empty_job(bench, [bench.mpiwhy, "run", "--", *bare], our_starts),
                                       lambda: run_empty_job(bench, bare, bare_starts), pairs=21)
    return [our_starts, bare_starts, ours, baselines]


def measure(mpi: Mpi, label: str, bench: Bench) -> Iterator[Row]:
    our_starts, bare_starts, ours, baselines = time_empty_jobs(mpi, bench)
    target, baseline = excess_at_most(LIMIT_MS), "the bare launcher"
    yield Row(f"Start-up under `mpiwhy run`, {label}", "ms", our_starts, target, baseline, bare_starts)
    yield Row(f"An empty job from start to end, {label}", "ms", ours, target, baseline, baselines)


TRIALS = [Trial(mpi.name, functools.partial(measure, mpi, label))
          for mpi, label in [(MPICH, "MPICH"), (OPENMPI, "Open MPI")]]
