"""A healthy job does the same with the recorder as without it, and leaves a record that adds up."""

import collections
import re

import pytest

from harness import MPICH, MPICH_CH3, OPENMPI, SOURCE, mpiwhy, mpiwhy_json, wait_until
from recording import EVERY_ABI, abi_flags, assert_balanced, dumping_records, read_records

RANKS = 3


def lines_of(job):
    """Ranks print in any order, and Open MPI's warnings start with a pid."""
    return sorted(re.sub(r"\[\S+:\d+\]", "", job.output()).splitlines())


@pytest.mark.parametrize("mpi, flags, io", [
    *(pytest.param(mpi, abi_flags(mpi), "ompio", id=mpi.name) for mpi in EVERY_ABI),
    pytest.param(OPENMPI, ["-DNO_NONBLOCKING_COLLECTIVE_IO"], "^ompio", id="openmpi-romio"),
])
def test_every_family_of_calls(mpi, flags, io, build, start, tmp_path):
    command = [*mpi.launcher(RANKS), build(mpi, "recorder/every_call.c", *flags)]
    env = {"OMPI_MCA_io": io, "OMPI_MCA_btl": "^tcp"}
    bare = start(command, recorded=False, env=env)
    assert bare.wait() == 0, bare.output()

    job = start([*command, "inspected"], env=env | dumping_records(tmp_path))
    job.wait_for_output("all done", RANKS)
    for rank in mpiwhy_json("queues", job.pid)["ranks"]:
        assert (rank["sends"], rank["receives"], rank["unexpected"]) == ([], [], [])
        # Only a library that lists its sends can say that the buffered ones have left.
        assert all(queue == "sends" and "buffered" in why for queue, why in rank["unknown"].items())
    (tmp_path / "inspected").touch()
    assert job.wait() == 0, job.output()
    assert lines_of(job) == lines_of(bare)

    records = read_records(tmp_path)
    assert_balanced(records, RANKS)
    holders = collections.Counter(context["id"] for context in records["context"])
    assert [context for context in records["context"] if holders[context["id"]] < context["members"]] == []


@pytest.mark.parametrize("mpi, ranks, arguments", [(MPICH, 4, []), (OPENMPI, 4, []), (OPENMPI, 1, ["threads"])],
                         ids=["mpich", "openmpi", "threads"])
def test_a_repeated_call_is_not_taken_for_the_last_one(mpi, ranks, arguments, build, start, tmp_path):
    program = build(mpi, "recorder/changing_calls.c", f"-I{SOURCE}", "-D_GNU_SOURCE")
    # With more ranks than cores, Open MPI would give up a time slice at each of the many failed polls.
    env = dumping_records(tmp_path) | {"OMPI_MCA_mpi_yield_when_idle": "0"}
    job = start([*mpi.launcher(ranks), program, *arguments], env=env)
    assert job.wait() == 0, job.output()
    assert_balanced(read_records(tmp_path), ranks)


def test_at_every_instruction_the_record_is_consistent_or_says_that_it_is_torn(build, start):
    job = start([*MPICH.launcher(1), build(MPICH, "recorder/every_instruction.c", f"-I{SOURCE}")])
    assert job.wait() == 0, job.output()
    consistent, journalled, torn, received = map(int, re.findall(r"\d+", job.output()))
    assert consistent > torn > 0 and consistent > journalled > 0 and received == 8


def test_spawning(build, start):
    job = start([*MPICH_CH3.launcher(1), build(MPICH_CH3, "recorder/spawner.c")])
    assert (job.wait(), job.output()) == (0, "got 21, sum 41\n")


@pytest.fixture
def two_ranks(build, start):
    def two_ranks(*arguments, source="exceptions_and_frees.cc"):
        job = start([*MPICH.launcher(2), build(MPICH, f"recorder/{source}", f"-I{SOURCE}"), *arguments])
        job.wait_for_output("ready", 2)
        return job
    return two_ranks


def recorded_receives(job):
    return [(rank["rank"], entry["tag"]) for rank in mpiwhy_json("queues", job.pid)["ranks"]
            for entry in rank["receives"] or [] if "recorder" in entry["sources"]]


@pytest.mark.parametrize("what", ["exception", "exception-in-repeat"])
def test_call_that_an_exception_left_is_dropped_at_the_next_call(what, two_ranks):
    job = two_ranks(what)
    assert job.output().count("caught MPI failed") == 2
    wait_until(lambda: recorded_receives(job) == [(0, 8), (1, 8)], "only the later receives")
    assert "missed a call" in mpiwhy(job.pid).stdout


def test_call_that_an_exception_left_is_no_deadlock(two_ranks):
    assert mpiwhy_json(two_ranks("exception", "outside").pid)["verdict"] == "stalled"


def test_freed_communicators_do_not_fill_the_record(two_ranks):
    job = two_ranks("many-communicators")
    wait_until(lambda: mpiwhy_json(job.pid)["verdict"] == "deadlock", "a proof, which needs a complete record")


@pytest.mark.parametrize("damage", ["kind", "context-kind", "wait", "phase", "thread-level", "flags"])
def test_a_record_that_makes_no_sense_is_reported_and_the_job_can_be_saved(damage, two_ranks, tmp_path):
    job = two_ranks(damage, source="damage.c")
    assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "job.jsonl").returncode == 0
    assert any("damaged" in note["why"] for note in mpiwhy_json(tmp_path / "job.jsonl")["notes"])


@pytest.mark.parametrize("damage", ["nothing", "cycle", "pointer", "size", "version", "update"])
def test_damaged_record_is_not_believed(damage, two_ranks):
    assert recorded_receives(two_ranks(damage, source="damage.c")) == ([(0, 9), (1, 9)] if damage == "nothing" else [])
