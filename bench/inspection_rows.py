"""How long an inspection of a hung job takes, and what it costs."""

import contextlib
import dataclasses
import functools
import json
import os
import re
import signal
import time
from collections.abc import Iterator
from pathlib import Path

from table import Row, at_most, ratio_at_most, times_faster
from trials import MPICH, OPENMPI, Bench, Command, Mpi, Trial, check

EXIT_HUNG = 1
FIRST_TAG = 7  # as in programs/hang.c
ENTERING_CPU_NS = 10_000_000  # far more than a rank needs from its last line of output into its call
LONG_QUEUE, SHORT_QUEUE = 100_000, 10_000


@dataclasses.dataclass(frozen=True)
class Baseline:
    name: str
    command: str  # for one rank, whose pid is $pid
    speedup: int


EU_STACK = Baseline("a loop of `eu-stack -s`", "eu-stack -s -p $pid", 25)
GDB = Baseline("a loop of `gdb -batch -ex bt`", "gdb -nx -batch -ex bt -p $pid", 100)


@dataclasses.dataclass(frozen=True)
class HungJob:
    pid: int
    rank_pids: list[int]


def cpu_ns(pid: int) -> int:
    return int(Path(f"/proc/{pid}/schedstat").read_text().split()[0])


@contextlib.contextmanager
def hung_ranks(bench: Bench, command: Command, ranks: int, recorded: bool, stopped: bool) -> Iterator[HungJob]:
    # mpiwhy-run alone, so that no watcher inspects the job while we do.
    starter = [str(bench.build / "mpiwhy-run")] if recorded else []
    with bench.job([*starter, *command]) as job:
        pids = [int(pid) for pid in re.findall(r"waiting: (\d+)", job.wait_for_output("waiting: ", ranks))]
        for pid, before in [(pid, cpu_ns(pid)) for pid in pids]:
            while cpu_ns(pid) < before + ENTERING_CPU_NS:
                time.sleep(0.01)
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        bench.run([bench.mpiwhy, "learn", job.process.pid])
        for pid in [] if stopped else pids:
            os.kill(pid, signal.SIGCONT)
        yield HungJob(job.process.pid, pids)
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)


def hung_job(bench: Bench, ranks: int, recorded: bool, stopped: bool,
             messages: int = 1) -> contextlib.AbstractContextManager[HungJob]:
    command: Command = [*MPICH.launcher(ranks), bench.compile(MPICH, "hang.c"), messages]
    return hung_ranks(bench, command, ranks, recorded, stopped)


def diagnose(bench: Bench, job: HungJob, recorded: bool, stop_ms: list[float]) -> float:
    done = bench.run([bench.mpiwhy, "--json", "--cost", job.pid], EXIT_HUNG)
    report = json.loads(done.output)
    found = [(finding["cause"], finding["culprits"], len(finding["waiting"])) for finding in report["findings"]]
    check(found == [("tag-mismatch", [0, 1], len(job.rank_pids) - 2)] and '"line":' in done.output and
          report["verdict"] == ("deadlock" if recorded else "stalled"), f"wrong diagnosis: {done.output}")
    stop_ms.append(report["held_seconds"] * 1000)
    return done.seconds * 1000


def print_stacks(bench: Bench, job: HungJob, baseline: Baseline) -> float:
    done = bench.run(["sh", "-c", f"for pid; do {baseline.command}; done; true", "sh", *job.rank_pids])
    check(len(re.findall(r"hang\.c:\d+", done.output)) == len(job.rank_pids), f"wrong stacks: {done.output[-2000:]}")
    return done.seconds * 1000


def peak_megabytes(bench: Bench, job: HungJob) -> float:
    return bench.run_with_peak([bench.mpiwhy, job.pid], EXIT_HUNG)[1]


def describe(recorded: bool) -> str:
    return "with the recorder" if recorded else "without the recorder"


def diagnosis_rows(bench: Bench, ranks: int, stopped: bool, baseline: Baseline, recorded: bool) -> Iterator[Row]:
    subject = f"{ranks} {'stopped' if stopped else 'spinning'} ranks, {describe(recorded)}"
    # Without the recorder, a stall is by definition 2 s of watching, so one inspection is timed too.
    must_watch = not recorded and not stopped
    stop_ms: list[float] = []
    with hung_job(bench, ranks, recorded, stopped) as job:
        measures = [lambda: diagnose(bench, job, recorded, stop_ms), lambda: print_stacks(bench, job, baseline)]
        if must_watch:
            measures.append(lambda: list_queue(bench, job, 1))
        ours, theirs, *listings = bench.interleave(*measures, pairs=5)
        target = times_faster(baseline.speedup)
        yield Row(f"Diagnosis, {subject}", "ms", ours, None if must_watch else target, baseline.name, theirs)
        yield Row("Longest stop of a rank in it", "ms", stop_ms)
        if must_watch:
            yield Row("One inspection of them, `mpiwhy queues`", "ms", listings[0], target, "the same", theirs)
        if ranks >= 64:
            yield Row("Its peak memory", "MB", bench.interleave(lambda: peak_megabytes(bench, job))[0], at_most(100))


def list_queue(bench: Bench, job: HungJob, messages: int) -> float:
    done = bench.run([bench.mpiwhy, "queues", "--json", job.pid])
    listed = json.loads(done.output)["ranks"][1]["unexpected"] or []
    envelopes = [(entry["peer"], entry["tag"], entry["bytes"]) for entry in listed]
    check(envelopes == [(0, FIRST_TAG + i, 4) for i in range(messages)],
          f"wrong queue: {len(listed)} entries for {messages} messages")
    return done.seconds * 1000


def queue_rows(bench: Bench, recorded: bool) -> Iterator[Row]:
    with (hung_job(bench, 2, recorded, True, LONG_QUEUE) as long,
          hung_job(bench, 2, recorded, True, SHORT_QUEUE) as short):
        longer, shorter = bench.interleave(lambda: list_queue(bench, long, LONG_QUEUE),
                                           lambda: list_queue(bench, short, SHORT_QUEUE))
    yield Row(f"Listing {LONG_QUEUE:,} unexpected messages, {describe(recorded)}", "ms", longer, at_most(1000))
    yield Row("The same", "ms", longer, ratio_at_most(12), f"{SHORT_QUEUE:,}", shorter)


@dataclasses.dataclass(frozen=True)
class Load:
    """What each rank of programs/many_objects.c has many of."""

    mpi: Mpi
    count: int
    words: str
    what: str
    most_ms: int | None = None


LOADS = {
    "communicators": Load(OPENMPI, 60_000, "communicator", "communicators", 100),
    "used-communicators": Load(OPENMPI, 60_000, "communicator used", "communicators that have had traffic", 100),
    "busy-communicators": Load(OPENMPI, 60_000, "communicator busy", "communicators, and calling MPI", 100),
    "mpich-communicators": Load(MPICH, 2_000, "communicator requests", "communicators with pending requests"),
    "requests": Load(OPENMPI, 20_000, "requests", "sends, receives and unexpected messages each"),
    "threads": Load(MPICH, 1_000, "thread", "threads with pending requests"),
}


@contextlib.contextmanager
def loaded_job(bench: Bench, load: Load, count: int, recorded: bool) -> Iterator[int]:
    starter = [str(bench.build / "mpiwhy-run")] if recorded else []
    program = bench.compile(load.mpi, "many_objects.c", "-pthread")
    with bench.job([*starter, *load.mpi.launcher(2), program, count, *load.words.split()]) as job:
        job.wait_for_output("waiting: ", 2)
        bench.run([bench.mpiwhy, "learn", job.process.pid])
        yield job.process.pid


def save_snapshot(bench: Bench, pid: int, load: Load, count: int, stop_ms: list[float]) -> float:
    done = bench.run([bench.mpiwhy, "snapshot", pid, "-o", "saved"])
    ranks = [part for part in map(json.loads, (bench.directory / "saved").read_text().splitlines()) if "rank" in part]
    comms = count if "communicator" in load.words else 0
    entries = count if "requests" in load.words or "thread" in load.words else 0
    first = ranks[0]  # a later rank leaves out what it shares with the one before
    check(len(first["comms"]) >= comms and
          ("busy" in load.words or len(first["receives"]) - 1 == len(first["unexpected"]) == entries),
          f"wrong queues for {count} {load.what}")
    stop_ms.append(max(rank.get("held", 0) for rank in ranks) / 1e6)
    return done.seconds * 1000


def stop_rows(bench: Bench, load: Load, recorded: bool) -> Iterator[Row]:
    fewer = load.count // 10
    stop_ms: list[float] = []
    with (loaded_job(bench, load, load.count, recorded) as large, loaded_job(bench, load, fewer, recorded) as small):
        longer, shorter = bench.interleave(lambda: save_snapshot(bench, large, load, load.count, stop_ms),
                                           lambda: save_snapshot(bench, small, load, fewer, []), pairs=5)
    yield Row(f"Longest stop of 2 ranks with {load.count:,} {load.what}, {describe(recorded)}", "ms", stop_ms,
              at_most(load.most_ms) if load.most_ms else None)
    yield Row("The whole snapshot", "ms", longer, ratio_at_most(12), f"{fewer:,}", shorter)


TRIALS = [
    Trial(f"{'recorded' if recorded else 'unrecorded'}/{name}", functools.partial(measure, recorded=recorded))
    for recorded in (True, False)
    for name, measure in {
        "stopped-64": functools.partial(diagnosis_rows, ranks=64, stopped=True, baseline=EU_STACK),
        "spinning-16": functools.partial(diagnosis_rows, ranks=16, stopped=False, baseline=EU_STACK),
        "stopped-16": functools.partial(diagnosis_rows, ranks=16, stopped=True, baseline=GDB),
        "queue": functools.partial(queue_rows),
        **{name: functools.partial(stop_rows, load=load) for name, load in LOADS.items()},
    }.items()
]
