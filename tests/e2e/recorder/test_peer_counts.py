"""The recorder keeps what each rank sends to each peer and expects from it, and reads no other argument."""

import pytest

from harness import MPICH, OPENMPI
from recording import STANDARD_ABI, abi_flags, by_name
from snapshots import parts_of, save

PAIRS = [(sender, receiver) for sender in range(3) for receiver in range(3) if sender != receiver]
BLOCKS = 1, 0, 3


def amount(sender, receiver):
    return (sender + 3 * receiver) % 5


# The integers that each call moves from one world rank to another.
CALLS = {
    "MPI_Gatherv": lambda sender, receiver: amount(sender, receiver) * (receiver == 1),
    "MPI_Iscatterv": lambda sender, receiver: amount(sender, receiver) * (sender == 1),
    "MPI_Allgatherv": lambda sender, receiver: BLOCKS[sender],
    "MPI_Reduce_scatter": lambda sender, receiver: BLOCKS[receiver],
    "MPI_Alltoallv": lambda sender, receiver: sender + receiver,
    "MPI_Alltoallw": amount,
    "MPI_Alltoallv_init": amount,
    "MPI_Neighbor_alltoallv": lambda sender, receiver: amount(sender, receiver) * (abs(sender - receiver) == 1),
    "MPI_Neighbor_allgatherv": lambda sender, receiver: amount(sender, receiver) * (receiver == (sender + 1) % 3),
    "MPI_Neighbor_alltoall": lambda sender, receiver: 2 * (0 in (sender, receiver)),
    "MPI_Igatherv": lambda sender, receiver: amount(sender, receiver) * ((sender, receiver) == (0, 2)),
    "MPI_Ialltoallv": lambda sender, receiver: amount(sender, receiver) * (0 in (sender, receiver)),
}
ACROSS_GROUPS = "MPI_Igatherv", "MPI_Ialltoallv"


def tables_of_ranks(path):
    """A key that a row leaves out is as in the same row of the rank before."""
    tables = {"counts": [], "count_runs": []}
    for rank in (part for part in parts_of(path) if "rank" in part):
        tables = {name: [(base[i] if i < len(base) else {}) | row for i, row in enumerate(rank.get(name, base))]
                  for name, base in tables.items()}
        yield tables


def peer_at(call, rank, distance):
    if call not in ACROSS_GROUPS:
        return (rank + distance) % 3
    return 1 + distance % 2 if rank == 0 else 0 if (rank - 1 + distance) % 2 == 0 else None


@pytest.mark.parametrize("mpi", [MPICH, OPENMPI, STANDARD_ABI], ids=by_name)
def test_both_ends_of_each_pair_are_recorded(mpi, build, start, tmp_path):
    job = start([*mpi.launcher(3), build(mpi, "recorder/peer_counts.c", *abi_flags(mpi), "-w")])
    job.wait_for_output("ready")
    sent, expected = {}, {}
    for rank, tables in enumerate(tables_of_ranks(save(job.pid, tmp_path / "job"))):
        assert len(tables["counts"]) == len(CALLS) - (mpi is OPENMPI)
        for row in tables["counts"]:
            first, sends = row.get("first_run", 0), row.get("send_runs", 0)
            for i, run in enumerate(tables["count_runs"][first:first + sends + row.get("receive_runs", 0)]):
                assert run["bytes"] == run["count"] * {"MPI_INT": 4, "MPI_BYTE": 1}[run["type"]]
                for distance in range(run.get("distance", 0), run.get("distance", 0) + run["length"]):
                    if i < sends:
                        sent[row["call"], rank, peer_at(row["call"], rank, distance)] = run["bytes"]
                    else:
                        expected[row["call"], peer_at(row["call"], rank, -distance), rank] = run["bytes"]
    assert sent == expected == {(call, *pair): 4 * moved(*pair) for call, moved in CALLS.items() for pair in PAIRS
                                if moved(*pair) and (mpi is not OPENMPI or not call.endswith("_init"))}
