"""A healthy job does the same with the recorder as without it, and leaves a record that adds up."""

import collections
import re

import pytest

from harness import OPENMPI, mpiwhy_json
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
    bare = start(command, prepared=False, env=env)
    assert bare.wait() == 0, bare.output()

    job = start([*command, "looked"], env=env | dumping_records(tmp_path))
    job.wait_for_output("all done", RANKS)
    for rank in mpiwhy_json("queues", job.pid)["ranks"]:
        assert (rank["sends"], rank["receives"], rank["unexpected"], rank["unknown"]) == ([], [], [], {})
    (tmp_path / "looked").touch()
    assert job.wait() == 0, job.output()
    assert lines_of(job) == lines_of(bare)

    records = read_records(tmp_path)
    assert_balanced(records, RANKS)
    holders = collections.Counter(context["id"] for context in records["context"])
    assert [context for context in records["context"] if holders[context["id"]] < context["members"]] == []
