"""The recorder's fast paths leave the same record as its general route."""

import json
import os
import re
import subprocess

import pytest

from harness import BUILD, MPICH, OPENMPI, SOURCE, mpiwhy, wait_until
from recording import EVERY_ABI, abi_flags, assert_balanced, compile_library, dumping_records, read_records

TESTS = "MPI_Test", "MPI_Testany", "MPI_Testall"
STOPS = 17  # in random_traffic.c: 12 in random traffic, 4 in poll loops, and 1 with a long array
TABLES = "recorder", "callers", "channels", "last_sends", "operations", "past_calls"
VARYING_KEYS = {"main_thread", "progress_time", "tid", "serial", "entry_time", "first_poll_time", "last_poll_time"}


def record_of(job, path):
    """The rank's tables, without what differs between any two runs."""
    done = mpiwhy("snapshot", job.pid, "-o", path, env=os.environ | {"MPIWHY_LEARN": "0"})
    assert done.returncode == 0, done.stderr
    lines = list(map(json.loads, path.read_text().splitlines()))
    offsets, offset = {}, None
    for place in (line for line in lines if "place" in line):
        offset = offsets[place["place"]] = place.get("offset", offset)
    [rank] = [line for line in lines if "rank" in line]

    def comparable(row):
        return {key: offsets[value] if key.endswith("site") else bool(value) if key == "waiter" else value
                for key, value in row.items() if key not in VARYING_KEYS}
    record = {table: list(map(comparable, rank.get(table, []))) for table in TABLES}
    record["flags"] = set(record["recorder"][0].pop("flags", []))
    for table in "channels", "last_sends":
        record[table].sort(key=lambda row: [row.get(key, 0) for key in ("context", "peer", "tag")])
    return record


def assert_same_records(fast, *others):
    assert fast["past_calls"] and "threaded" not in fast["flags"] and "threaded" in others[-1]["flags"]
    for other in others:
        assert other["flags"] - {"threaded"} == fast["flags"]
        for table in TABLES:
            assert other[table] == fast[table], table


def fast_paths_used(job):
    """The longest journal at a stop, and how many stops were in a poll loop and had a long array."""
    stops = re.findall(r"stop: journal (\d+), poll loop (\d), arrays (\d)", job.output())
    journals, poll_loops, arrays = (list(map(int, column)) for column in zip(*stops))
    return max(journals), sum(poll_loops), sum(arrays)


def start_four_ways(mpi, seed, ending, build, start, profiler):
    """A second thread turns off the caches, the journal and the poll loop, halfway or at the start. In the last job, a
    profiler also turns off the inlined handlers, and the long array is tested in pieces."""
    program = [build(mpi, "recorder/random_traffic.c", f"-I{SOURCE}", "-O0"), seed, ending]
    profiled = ["sh", "-c", f'LD_PRELOAD={profiler}:$LD_PRELOAD exec "$@"', "sh"]
    return [*(start([*mpi.launcher(1), *program, second_thread]) for second_thread in ("never", "halfway", "first")),
            start([*mpi.launcher(1), *profiled, *program, "first", "in-pieces"])]


def go_on(jobs):
    for job in jobs:
        job.process.stdin.write(b"\n")
        job.process.stdin.flush()


def test_the_fast_paths_change_nothing_that_an_inspection_finds(build, start, tmp_path):
    """The programs run side by side, since a snapshot waits until a job has been quiet for a while."""
    profiler = compile_library("forwarding_profiler.c", tmp_path / "profiler.so")
    programs = [(MPICH, 1, "MPI_Recv"), (MPICH, 2, "MPI_Waitall"),
                (OPENMPI, 3, "MPI_Recv"), (OPENMPI, 4, "MPI_Waitall")]
    runs = [(start_four_ways(*program, build, start, profiler), program[-1]) for program in programs]

    def records(jobs):
        return [record_of(job, tmp_path / "job.jsonl") for job in jobs]
    for stop in range(1, STOPS + 1):
        for jobs, _ in runs:
            for job in jobs:
                job.wait_for_output("stop:", stop)
            assert_same_records(*records(jobs))
            if stop < STOPS:
                go_on(jobs)

    def is_blocked(record, ending):
        return record["callers"][0].get("call") == ending and any(
            operation.get("tag") == 99 and operation.get("waiter") for operation in record["operations"])
    for jobs, ending in runs:
        longest_journal, poll_loops, arrays = fast_paths_used(jobs[0])
        assert longest_journal > 10 and poll_loops == 4 and arrays > 0
        assert fast_paths_used(jobs[2])[:2] == fast_paths_used(jobs[3])[:2] == (0, 0)
        assert "forwarding MPI_Iprobe" in jobs[3].output()
        go_on(jobs)
        wait_until(lambda: all(is_blocked(record, ending) for record in records(jobs)), "the last call")
        assert_same_records(*records(jobs))
        for job in jobs:
            job.stop()


@pytest.mark.parametrize("by", ["signals", "jumps"])
def test_a_cached_call_that_other_calls_interrupt_does_no_harm(by, mpi, build, start):
    program = build(mpi, "recorder/interruptions.c", f"-I{SOURCE}", "-D_GNU_SOURCE", "-O0")
    job = start([*mpi.launcher(1), program, by])
    assert job.wait() == 0, job.output()
    assert re.search(r"^[1-9]\d* interruptions", job.output(), re.MULTILINE)


@pytest.fixture
def run_poll_loops(mpi, build, start, tmp_path):
    def run(call, ending):
        program = build(mpi, "recorder/poll_loops.c", f"-I{SOURCE}", "-D_GNU_SOURCE", "-O0")
        job = start([*mpi.launcher(2), program, call, ending], env=dumping_records(tmp_path))
        assert job.wait() == 0, job.output()
        assert int(re.search(r"(\d+) polls in loops", job.output())[1]) > 1000
    return run


@pytest.mark.parametrize("call", [*TESTS, "MPI_Iprobe"])
def test_a_poll_loop_ends_at_any_change(call, run_poll_loops, tmp_path):
    run_poll_loops(call, "thread")
    assert_balanced(read_records(tmp_path), 2)


@pytest.mark.parametrize("ending", ["failure", "jump"])
@pytest.mark.parametrize("call", TESTS)
def test_an_error_within_a_poll_loop_leaves_no_false_receive(call, ending, run_poll_loops):
    run_poll_loops(call, ending)


@pytest.mark.parametrize("mpi", EVERY_ABI, ids=lambda mpi: mpi.name)
def test_every_kind_of_poll_may_fail_again_and_again(mpi, build, start, tmp_path):
    program = build(mpi, "recorder/failed_polls.c", f"-I{SOURCE}", "-D_GNU_SOURCE", *abi_flags(mpi))
    job = start([*mpi.launcher(2), program], env=dumping_records(tmp_path))
    assert job.wait() == 0, job.output()
    assert_balanced(read_records(tmp_path), 2)
    polls = set(re.findall(r"^CALL\((\w+),.*\bPOLLS\b", (SOURCE / "mpir/recorder/calls.def").read_text(), re.MULTILINE))
    assert set(re.findall(r"^(?:polled|lacks) MPI_(\w+)", job.output(), re.MULTILINE)) == polls


def test_a_profilers_tail_call_is_not_taken_for_a_longjmp(mpi, build, start, tmp_path):
    profiler = build(mpi, "recorder/frameless_profiler.c", "-O2", "-shared", "-fPIC")
    program = build(mpi, "recorder/changing_calls.c", f"-I{SOURCE}", "-D_GNU_SOURCE", profiler)
    job = start([*mpi.launcher(1), program], env=dumping_records(tmp_path))
    assert job.wait() == 0 and re.search(r"profiled [1-9]", job.output()), job.output()
    assert_balanced(read_records(tmp_path), 1)


def instructions_of(function):
    listing = subprocess.run(["objdump", f"--disassemble={function}", "--no-show-raw-insn",
                              BUILD / ".libs/libmpiwhy-recorder.so"], check=True, capture_output=True, text=True)
    return re.findall(r"^ +([0-9a-f]+):", listing.stdout, re.MULTILINE)


@pytest.mark.parametrize("call", ["MPI_Irecv", "MPI_Isend", "MPI_Test", "MPI_Waitall"])
def test_a_signal_handler_may_call_mpi_at_any_instruction_of_a_fast_path(call, mpi, build, start):
    offsets = [offset for prefix in ("", "wrapper_", "noinline_") for offset in instructions_of(prefix + call)]
    program = build(mpi, "recorder/interrupt_once.c", f"-I{SOURCE}", "-D_GNU_SOURCE", "-O0")
    job = start([*mpi.launcher(1), program, *offsets])
    assert job.wait() == 0, job.output()
    assert int(re.search(r"(\d+) interruptions", job.output())[1]) > len(instructions_of(call)) / 2 > 0
