"""What the recorder costs a job, under `mpiwhy run` with its statistics and its watcher."""

import functools
import operator
import re
import statistics
from collections.abc import Callable, Iterator
from pathlib import Path

import applications
import startup_rows
import watch_rows
from table import Row, Target, at_most, excess_at_most, ratio_at_least, ratio_at_most
from trials import MPICH, OPENMPI, Bench, Command, Done, Mpi, Trial, check

RANKS = 2
MANY_MESSAGES = 100_000_000
BARE = "the bare job"
LABELS = {MPICH: "MPICH", OPENMPI: "Open MPI"}

# Each loop of programs/loops.h, and what one turn of it is.
LOOPS = {"ping-pong": "A message of ping-pong", "stream": "A nonblocking message", "poll": "A failed `MPI_Testany`",
         "reduce": "An `MPI_Allreduce`"}


# Each work of programs/time_many_objects.c on an array of requests.
ARRAY_CALLS = {"waitany": "`MPI_Waitany`", "erase": "`MPI_Waitany`, erasing each finished one,",
               "testany": "`MPI_Testany`", "waitsome": "`MPI_Waitsome`", "testsome": "`MPI_Testsome`",
               "testall": "`MPI_Testall`"}
# Each other work, and a count that is usual for a large job.
GROWING_WORK = {"cancel": ("Cancelling {:,} requests that another thread waits for", 2_000),
                "communicators": ("Messages on {:,} communicators", 6_000), "threads": ("Calls from {:,} threads", 500)}


def launch(bench: Bench, mpi: Mpi, recorded: bool, *program: str | int | Path) -> Command:
    starter: Command = [bench.mpiwhy, "run", "--"] if recorded else []
    return [*starter, *mpi.launcher(RANKS), "-bind-to", "core", *program]


def figures_of(bench: Bench, mpi: Mpi, recorded: bool, *program: str | int | Path) -> tuple[float, float]:
    output = bench.run(launch(bench, mpi, recorded, *program)).output
    check(output.startswith("recorded " if recorded else "bare "), f"wrong output: {output}")
    _, first, second = output.split()
    return float(first), float(second)


def time_loop(bench: Bench, mpi: Mpi, program: Path, loop: str) -> list[list[float]]:
    return bench.interleave(lambda: figures_of(bench, mpi, True, program, "time", loop)[0],
                            lambda: figures_of(bench, mpi, False, program, "time", loop)[0], pairs=61)


def message_rows(mpi: Mpi, bench: Bench) -> Iterator[Row]:
    program = bench.compile(mpi, "messages.c")
    ours, bare = time_loop(bench, mpi, program, "ping-pong")
    yield Row(f"8-byte ping-pong, {LABELS[mpi]}", "ns", ours, ratio_at_most(1.10), BARE, bare)
    ours, bare = ([1000 / ns for ns in times] for times in time_loop(bench, mpi, program, "stream"))
    yield Row(f"Nonblocking messages, {LABELS[mpi]}", "million/s", ours, ratio_at_least(0.75), BARE, bare)


def added_ns(bench: Bench, mpi: Mpi, program: Path, loop: str, way: str = "compare") -> list[float]:
    def compare() -> float:
        recorded, bypassed = figures_of(bench, mpi, True, program, way, loop)
        return recorded - bypassed
    return bench.interleave(compare, pairs=9)[0]


def cost_rows(mpi: Mpi, bench: Bench) -> Iterator[Row]:
    program = bench.compile(mpi, "messages.c")
    for loop, turn in LOOPS.items():
        yield Row(f"{turn}, {LABELS[mpi]}", "ns more", added_ns(bench, mpi, program, loop))
    yield Row(f"A failed `MPI_Testany` after a random update, {LABELS[mpi]}", "ns more",
              added_ns(bench, mpi, program, "update"))
    yield Row("The same, in a wrapper that only checks its result", "ns more",
              added_ns(bench, mpi, program, "update", "least"))


def instruction_rows(bench: Bench) -> Iterator[Row]:
    program = bench.compile(MPICH, "messages.c")
    symbols = bench.run(["nm", bench.build / ".libs/libmpiwhy-recorder.so"]).output
    clock = re.search(r"(\w+) . clock_kernel_copy\n", symbols)
    check(clock, "the recorder has no clock_kernel_copy")
    assert clock
    for loop, turn in LOOPS.items():
        each, both = figures_of(bench, MPICH, True, program, "count", loop, clock[1])
        check(each, "the recorder ran no instruction")
        is_shared = loop in ("ping-pong", "stream")
        yield Row(f"{turn}, sent and received" if is_shared else turn, "instructions", [both if is_shared else each])


def call_path_rows(bench: Bench) -> Iterator[Row]:
    def time_paths(frames: int) -> float:
        return float(bench.run([bench.build / "bench/time_call_paths", frames]).output)

    for frames, target in (3, at_most(50)), (12, at_most(50)), (30, None):
        yield Row(f"The call path of a repeated collective, {frames} frames deep", "ns",
                  bench.interleave(functools.partial(time_paths, frames), pairs=9)[0], target)


def memory_rows(mpi: Mpi, bench: Bench) -> Iterator[Row]:
    program = bench.compile(mpi, "messages.c")
    ours, bare = (figures_of(bench, mpi, recorded, program, "memory", MANY_MESSAGES) for recorded in (True, False))
    early, late = ((ours[moment] - bare[moment]) / 1e6 for moment in (0, 1))
    yield Row(f"Recorder's memory after 100 million messages, {LABELS[mpi]}", "MB", [late], at_most(2))
    yield Row("The same", "MB", [late], excess_at_most(0.1), "after 1,000", [early])


def many_rows(mpi: Mpi, bench: Bench) -> Iterator[Row]:
    program = bench.compile(mpi, "time_many_objects.c", "-pthread")

    def milliseconds(recorded: bool, work: str, count: int) -> float:
        starter: Command = [bench.mpiwhy, "run", "--"] if recorded else []
        way, seconds, _ = bench.run([*starter, *mpi.launcher(1), program, work, count]).output.split()
        check(way == ("recorded" if recorded else "bare"), f"the job was {way}")
        return 1000 * float(seconds)

    def row(label: str, work: str, count: int, target: Target | None) -> Row:
        ours, bare = bench.interleave(lambda: milliseconds(True, work, count),
                                      lambda: milliseconds(False, work, count), pairs=5)
        return Row(f"{label}, {LABELS[mpi]}", "ms", ours, target, BARE, bare)

    for work, call in ARRAY_CALLS.items():
        yield row(f"{call} over 20,000 requests", work, 20_000, ratio_at_most(1.3))
    yield row("`MPI_Waitany` over 200,000 requests", "waitany", 200_000, ratio_at_most(1.3))
    if mpi == OPENMPI:  # MPICH has room for 2,048 communicators, and its own lock starves threads
        for work, (label, usual) in GROWING_WORK.items():
            yield from (row(label.format(count), work, count, None) for count in (usual, 10 * usual))


def run_lammps(bench: Bench, launcher: Command) -> Done:
    done = bench.run([*launcher, *applications.lammps(bench.directory, cells=12, steps=1000)])
    check("Total wall time" in done.output, f"LAMMPS did not end: {done.output}")
    return done


def run_hpcc(bench: Bench, launcher: Command) -> Done:
    done = bench.run([*launcher, *applications.hpcc(bench.directory, order=2000, ranks=RANKS)])
    check("Success=1" in (bench.directory / "hpccoutf.txt").read_text(), "hpcc failed its own checks")
    return done


def application_rows(name: str, limit: float, run: Callable[[Bench, Command], Done], bench: Bench) -> Iterator[Row]:
    ours, bare = bench.interleave(lambda: run(bench, launch(bench, OPENMPI, True)).seconds,
                                  lambda: run(bench, launch(bench, OPENMPI, False)).seconds, pairs=21)
    yield Row(f"{name}, Open MPI", "s", ours, ratio_at_most(limit), BARE, bare)

    # The margin is less than the noise of most machines, so work it out as well.
    counter = bench.compile(OPENMPI, "count_calls.c", "-shared", "-fPIC")
    output = run(bench, launch(bench, OPENMPI, False, "env", f"LD_PRELOAD={counter}")).output
    counts = re.findall(r"calls: (\d+) polls, (\d+) messages, (\d+) collectives", output)
    check(len(counts) == RANKS, f"no counts: {output}")
    polls, messages, collectives = (max(map(int, family)) for family in zip(*counts))
    program = bench.compile(OPENMPI, "messages.c")
    added = sum(calls * statistics.median(added_ns(bench, OPENMPI, program, loop)) / 1e9
                for calls, loop in [(polls, "update"), (messages, "ping-pong"), (collectives, "reduce")])
    yield Row(f"Its {polls:,} polls, {messages:,} message calls and {collectives:,} collectives, at their cost", "s",
              [seconds + added for seconds in bare], ratio_at_most(limit), BARE, bare)
    _, _, empty, bare_empty = startup_rows.time_empty_jobs(OPENMPI, bench)
    added += statistics.median(map(operator.sub, empty, bare_empty)) / 1000
    slowdown = 1 + statistics.median(watch_rows.watcher_percentages(RANKS, bench)) / 100
    yield Row("The same, with an empty job's cost and all of the watcher's CPU time", "s",
              [seconds * slowdown + added for seconds in bare], ratio_at_most(limit), BARE, bare)


TRIALS = [
    *(Trial(f"{name}/{mpi.name}", functools.partial(rows, mpi))
      for name, rows in {"messages": message_rows, "costs": cost_rows, "memory": memory_rows}.items()
      for mpi in LABELS),
    *(Trial(f"many/{mpi.name}", functools.partial(many_rows, mpi)) for mpi in LABELS),
    Trial("call-paths", call_path_rows),
    Trial("instructions", instruction_rows),
    Trial("lammps", functools.partial(application_rows, "LAMMPS", 1.01, run_lammps), deadline_s=900),
    Trial("hpcc", functools.partial(application_rows, "hpcc", 1.10, run_hpcc), deadline_s=900),
]
