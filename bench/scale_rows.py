"""Simulated jobs of 100,000 ranks and of a million, from their agents' output to the report."""

import dataclasses
import functools
import re
import time
from collections.abc import Iterator
from pathlib import Path

from table import Row, at_most, ratio_at_most
from trials import Bench, Command, Trial, check

SCREEN_LINES = 24
EXIT_HUNG = 1
REST_S = 20


@dataclasses.dataclass(frozen=True)
class Fault:
    name: str
    number: int  # in tests/diagnose/halo_job.h
    headline: str  # a pattern, with {} for the culprit


WRONG_TAG = Fault("wrong tag", 0, "deadlock: .* but rank {} sent tag 9")
FAULTS = [WRONG_TAG, Fault("skipped reduction", 1, r"deadlock: rank {} .*MPI_Allreduce"),
          Fault("busy rank", 2, "stalled: rank {} is outside MPI")]


@dataclasses.dataclass
class Simulation:
    bench: Bench
    width: int
    height: int
    fault: Fault
    has_huge_pages: bool = False
    megabytes: list[float] = dataclasses.field(default_factory=list)

    @property
    def program(self) -> Path:
        return self.bench.build / "bench" / "simulated_cluster"

    @functools.cached_property
    def stream(self) -> Path:
        path = self.bench.directory / f"agents{self.width}"
        path.write_text(self.bench.run([self.program, "agents", self.width, self.height, self.fault.number]).output)
        return path

    def time_report(self, command: Command, status: int) -> float:
        done, megabytes = self.bench.run_with_peak(command, status)
        culprit = self.height // 2 * self.width + self.width // 3
        check(re.match(self.fault.headline.format(culprit), done.output) and done.output.count("\n") <= SCREEN_LINES,
              f"wrong or long report:\n{done.output[:3000]}")
        self.megabytes.append(megabytes)
        return done.seconds

    def diagnose(self) -> float:
        tunables = f"GLIBC_TUNABLES=glibc.malloc.hugetlb={int(self.has_huge_pages)}"
        return self.time_report(["env", tunables, self.program, "diagnose", self.stream], 0)

    def diagnose_after_rest(self) -> float:
        """A virtual machine hands free memory back to its host, and pays to get it again. Without the rest, a small
        job would run in memory that the large one had just paid for."""
        time.sleep(REST_S)
        return self.diagnose()


def fault_rows(bench: Bench) -> Iterator[Row]:
    for fault in FAULTS:
        job = Simulation(bench, 400, 250, fault)
        seconds, = bench.interleave(job.diagnose, pairs=5)
        yield Row(f"100,000 ranks, {fault.name}", "s", seconds, at_most(2))
        yield Row("Its peak memory", "MB", job.megabytes, at_most(500))


def growth_rows(has_huge_pages: bool, bench: Bench) -> Iterator[Row]:
    large, small = (Simulation(bench, *grid, WRONG_TAG, has_huge_pages) for grid in [(1250, 800), (400, 250)])
    ours, baselines = bench.interleave(large.diagnose_after_rest, small.diagnose_after_rest, pairs=3)
    yield Row(f"A million ranks, wrong tag, on {'huge' if has_huge_pages else 'small'} pages", "s", ours,
              ratio_at_most(12), "100,000", baselines)
    yield Row("Its peak memory", "MB", large.megabytes)


def snapshot_rows(bench: Bench) -> Iterator[Row]:
    job, path = Simulation(bench, 400, 250, WRONG_TAG), bench.directory / "job.jsonl"
    bench.run([job.program, "diagnose", job.stream, path])
    seconds, = bench.interleave(lambda: job.time_report([bench.mpiwhy, path], EXIT_HUNG), pairs=3)
    yield Row("100,000 ranks, from a snapshot", "s", seconds)
    yield Row("Its peak memory", "MB", job.megabytes)
    yield Row("The snapshot's size", "MB", [path.stat().st_size / 1e6])


TRIALS = [Trial("faults", fault_rows), Trial("million/small-pages", functools.partial(growth_rows, False), 600),
          Trial("million/huge-pages", functools.partial(growth_rows, True), 600), Trial("snapshot", snapshot_rows)]
