"""A record that is kept through the journal reads the same as one that is kept call by call."""

import json
import os
import re

import pytest

from harness import MPICH, OPENMPI, SOURCE, mpiwhy, wait_until

STOPS = 12  # as in the program
TABLES = "recorder", "callers", "channels", "last_sends", "operations", "past_calls"
OF_THE_RUN = {"main_thread", "progress_time", "tid", "serial", "entry_time"}


def record_of(job, path):
    """The rank's tables, without what differs between any two runs."""
    done = mpiwhy("snapshot", job.pid, "-o", path, env=os.environ | {"MPIWHY_LEARN": "0"})
    assert done.returncode == 0, done.stderr
    lines = list(map(json.loads, path.read_text().splitlines()))
    offsets, offset = {}, None
    for place in (line for line in lines if "place" in line):
        offset = offsets[place["place"]] = place.get("offset", offset)
    [rank] = [line for line in lines if "rank" in line]

    def plain(row):
        return {key: offsets[value] if key == "site" else bool(value) if key == "waiter" else value
                for key, value in row.items() if key not in OF_THE_RUN}
    record = {table: list(map(plain, rank.get(table, []))) for table in TABLES}
    record["flags"] = set(record["recorder"][0].pop("flags", []))
    for table in "channels", "last_sends":
        record[table].sort(key=lambda row: [row.get(key, 0) for key in ("context", "peer", "tag")])
    return record


def assert_alike(journalled, switched, direct):
    assert direct["past_calls"]
    assert "threaded" not in journalled["flags"]
    assert direct["flags"] == journalled["flags"] | {"threaded"} == switched["flags"] | {"threaded"}
    for table in TABLES:
        assert journalled[table] == direct[table], table
        assert switched[table] == direct[table], table


@pytest.mark.parametrize("mpi, seed, ending", [(MPICH, 1, "MPI_Recv"), (MPICH, 2, "MPI_Waitall"),
                                               (OPENMPI, 3, "MPI_Recv"), (OPENMPI, 4, "MPI_Waitall")],
                         ids=lambda value: getattr(value, "name", value))
def test_the_journal_changes_nothing_that_a_look_finds(mpi, seed, ending, build, start, tmp_path):
    command = [*mpi.launcher(1), build(mpi, "recorder/random_traffic.c", f"-I{SOURCE}", "-O0"), seed, ending]
    jobs = [start([*command, second_thread]) for second_thread in ("never", "halfway", "first")]

    def records():
        return [record_of(job, tmp_path / "job.jsonl") for job in jobs]
    for stop in range(1, STOPS + 1):
        for job in jobs:
            job.wait_for_output("stop", stop)
        assert_alike(*records())
        for job in jobs:
            job.process.stdin.write(b"\n")
            job.process.stdin.flush()
    longest = [max(map(int, re.findall(r"stop (\d+)", job.output()))) for job in jobs]
    assert longest[0] > 10 and longest[2] == 0

    def is_blocked(record):
        return record["callers"][0].get("call") == ending and any(
            operation.get("tag") == 99 and operation.get("waiter") for operation in record["operations"])
    wait_until(lambda: all(map(is_blocked, records())), "the last call")
    assert_alike(*records())


@pytest.mark.parametrize("by", ["signals", "jumps"])
def test_a_repeat_that_other_calls_interrupt_does_no_harm(by, mpi, build, start):
    program = build(mpi, "recorder/interruptions.c", f"-I{SOURCE}", "-D_GNU_SOURCE", "-O0")
    job = start([*mpi.launcher(1), program, by])
    assert job.wait() == 0, job.output()
    assert re.search(r"^[1-9]\d* interruptions", job.output(), re.MULTILINE)
