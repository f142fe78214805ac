"""An unread queue is never shown as empty, and an entry is listed once, with its own envelope and state."""

import collections
import json

import pytest

import harness
import mpi_builds
import queue_scripts
from queue_scripts import ANY, HUGE, QUEUES, RANKS, WORLD

OPENMPI_UCX = mpi_builds.Library(harness.over_ucx(harness.OPENMPI), "ucx", mpi_builds.Sends.NONBLOCKING)
OPENMPI5 = mpi_builds.Library(harness.OPENMPI5, "ob1", mpi_builds.Sends.ORDERED)
OPENMPI5_UCX = mpi_builds.Library(harness.over_ucx(harness.OPENMPI5), "ucx", mpi_builds.Sends.NONBLOCKING)
MPICH5_UCX = mpi_builds.VARIANTS[1]


def envelopes(entries):
    return [(entry["comm"], entry.get("peer", "unread"), entry["tag"]) for entry in entries]


def on_every_rank(script, verb, comm=WORLD, **arguments):
    for rank in range(RANKS):
        script.step(rank, verb, comm, **arguments)


@pytest.mark.parametrize("library", [mpi_builds.MPICH, mpi_builds.MPICH5, OPENMPI5, OPENMPI5_UCX], ids=str)
def test_partitioned_operations_leave_no_queue_empty(library, play_script):
    script = queue_scripts.Script()
    script.step(0, "precv", WORLD, 1, 7, 8)
    script.step(1, "psend", WORLD, 0, 8, 8)
    ranks = library.play(play_script, script.await_arrival())()
    assert "partitioned" in ranks[0]["unknown"]["receives"]
    assert "sends" in ranks[1]["unknown"]
    assert ranks[2]["receives"] == [] and "receives" not in ranks[2]["unknown"]


def test_a_spawn_on_one_node_takes_libfabric(build, start):
    settings = {name: value for name, value in mpi_builds.OVER_LIBFABRIC.items() if "NOLOCAL" not in name}
    job = start([*harness.MPICH5.launcher(1), build(harness.MPICH5, "spawned_receive.c")], False, env=settings)
    job.wait_for_output("ready", 2)
    harness.learn(job)
    ranks = harness.mpiwhy_json("queues", job.pid)["ranks"]
    assert len(ranks) == 2
    assert all("libfabric" in rank["unknown"][queue] for rank in ranks for queue in QUEUES)


@pytest.mark.parametrize("reused", [False, True], ids=["freed", "reused"])
@pytest.mark.parametrize("library", [mpi_builds.MPICH, mpi_builds.OPENMPI, OPENMPI_UCX], ids=str)
def test_operations_on_a_freed_communicator_are_listed_once(library, reused, play_script):
    script = queue_scripts.Script()
    script.step(0, "irecv", "rotated", 1, 7, 4)
    script.step(0, "strided_recv", "rotated", 2, 8, 8)
    script.step(0, "issend", "rotated", 1, 9, 4)
    script.step(1, "probe", "rotated", 0, 9)
    script.step(1, "irecv", "rotated", 2, 10, 4)
    on_every_rank(script, "barrier")
    on_every_rank(script, "free", "rotated")
    if reused:  # with other ranks than "rotated" has
        on_every_rank(script, "dup", tag=1)
        script.step(0, "irecv", "copy1", 1, 11, 4)
    ranks = library.play(play_script, script.await_arrival(), recorded=True)()
    expected = [("rotated", 1, 7), ("rotated", 2, 8)] + [("copy1", 1, 11)] * reused
    assert collections.Counter(envelopes(ranks[0]["receives"])) == collections.Counter(expected)
    assert all(library.source in entry["sources"] for entry in ranks[0]["receives"])
    assert envelopes(ranks[0]["sends"]) == [("rotated", 1, 9)]
    assert [entry["tag"] for entry in ranks[1]["unexpected"]] == [9]


def saved_queues(job, tmp_path):
    """A snapshot has an entry's status, and what the recorder knows."""
    assert harness.mpiwhy("snapshot", job.pid, "-o", tmp_path / "saved").returncode == 0
    return [part for part in map(json.loads, (tmp_path / "saved").read_text().splitlines()) if "rank" in part]


@pytest.mark.parametrize("library", [mpi_builds.MPICH, MPICH5_UCX, mpi_builds.MPICH_CH3, mpi_builds.OPENMPI], ids=str)
def test_a_receive_whose_data_is_in_transit_is_not_pending(library, play_script, tmp_path):
    script = queue_scripts.Script()
    script.step(0, "irecv", WORLD, ANY, 7, 16 * HUGE)
    script.step(0, "irecv", WORLD, ANY, 7, 4)
    on_every_rank(script, "barrier")
    script.step(1, "strided", WORLD, 0, 7, 16 * HUGE)  # which only the sender can pack, and it goes to sleep
    script.step(1, "send", WORLD, 0, 8, 4)
    script.step(0, "recv", WORLD, 1, 8, 4)
    job = play_script(library.mpi, script, True, library.settings)
    harness.learn(job)
    receives = saved_queues(job, tmp_path)[0]["receives"]
    assert [entry["status"] for entry in receives] == ["matched", "pending"]
    assert receives[1]["sources"] != ["recorder"]


@pytest.mark.parametrize("library, recorded", [(mpi_builds.OPENMPI, True), (OPENMPI5, False), (OPENMPI_UCX, False)],
                         ids=str)
def test_entries_among_many_idle_communicators(library, recorded, build, start, tmp_path):
    job = start([*library.mpi.launcher(1), build(library.mpi, "many_communicators.c")], recorded)
    job.wait_for_output("ready")
    harness.learn(job)
    rank, = harness.mpiwhy_json("queues", job.pid)["ranks"]
    assert envelopes(rank["receives"]) == [("receiving", 0, 7)]
    assert envelopes(rank["unexpected"]) == [("unexpected", 0, 8)]
    assert not {"receives", "unexpected"} & set(rank["unknown"])
    assert rank["receives"][0]["sources"] == ["recorder"] * recorded + [library.source]
    saved, = saved_queues(job, tmp_path)
    assert len(saved["comms"]) > 2900  # without those that it replaced meanwhile
