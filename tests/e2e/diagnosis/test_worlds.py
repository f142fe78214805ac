"""Spawned ranks, and jobs joined by connect and accept, are part of the job."""

import re

import pytest

from harness import MPICH5, MPICH_CH3, OPENMPI, OPENMPI5, mpiwhy, mpiwhy_json, need, wait_until

# Debian's MPICH, built on UCX, has no dynamic processes.
SPAWNING_MPIS = pytest.mark.parametrize("mpi", [OPENMPI, OPENMPI5, MPICH5], ids=lambda mpi: mpi.name)


@pytest.fixture(autouse=True)
def loopback(monkeypatch):
    """Open MPI's worlds talk over TCP, and leave the loopback out unless told."""
    monkeypatch.setenv("OMPI_MCA_btl_tcp_if_include", "lo")


def deadlock_of(job):
    wait_until(lambda: mpiwhy(job.pid).stdout.startswith("deadlock"), "a deadlock")
    return [(finding["cause"], finding["culprits"], finding["waiting"]) for finding in mpiwhy_json(job.pid)["findings"]]


def worlds_of(job):
    return [(rank["world"], rank["world_rank"], rank["parent"]) for rank in mpiwhy_json("ranks", job.pid)["ranks"]]


def envelopes(job, rank, queue):
    return [(entry["peer"], entry["tag"]) for entry in mpiwhy_json("queues", job.pid)["ranks"][rank][queue]]


@SPAWNING_MPIS
def test_each_child_is_paired_with_its_own_parent(mpi, build, start):
    job = start([*mpi.launcher(2), build(mpi, "worlds.c"), "two-children"])
    assert deadlock_of(job) == [("tag-mismatch", [1, 3], [0, 2])]
    assert worlds_of(job) == [(0, 0, None), (0, 1, None), (1, 0, 0), (2, 0, 1)]
    assert envelopes(job, 1, "receives") == [(3, 7)]
    assert envelopes(job, 1, "unexpected") == [(3, 8)]


@SPAWNING_MPIS
def test_communicators_that_descend_from_a_spawn(mpi, build, start):
    job = start([*mpi.launcher(1), build(mpi, "worlds.c"), "grow"])
    assert deadlock_of(job) == [("collective-missing", [2], [0, 1])]
    assert envelopes(job, 2, "receives") == [(1, 0)]


@pytest.fixture
def join(build, start, tmp_path):
    """join(mpi, client_has_recorder) starts a server of one rank and a client of two."""
    def join(mpi, client_has_recorder=True):
        options = []
        if mpi is OPENMPI:
            address = tmp_path / "address"
            start([need("ompi-server"), "--no-daemonize", "--report-uri", address], recorded=False)
            wait_until(lambda: address.exists() and address.read_text().endswith("\n"), "ompi-server")
            options = ["--ompi-server", f"file:{address}"]
        program = build(mpi, "worlds.c")
        server = start([*mpi.launcher(1), *options, program, "serve"])
        port = wait_until(lambda: re.search(r"^port (.*)\n", server.output(), re.MULTILINE), "the port")[1]
        return server, start([*mpi.launcher(2), *options, program, "call", port], client_has_recorder)
    return join


@pytest.mark.parametrize("mpi", [OPENMPI, MPICH_CH3], ids=lambda mpi: mpi.name)
def test_a_deadlock_across_connect_and_accept(mpi, join):
    server, client = join(mpi)
    assert deadlock_of(server) == [("tag-mismatch", [0, 2], [1])]
    assert worlds_of(server) == [(0, 0, None), (1, 0, None), (1, 1, None)]
    assert deadlock_of(client) == [("tag-mismatch", [1, 2], [0])]
    assert envelopes(client, 2, "unexpected") == [(1, 7)]
    for job, serving in (server, 0), (client, 2):
        queues = mpiwhy_json("queues", job.pid)["ranks"][serving]
        assert queues["receives"][0]["comm_id"] == queues["unexpected"][0]["comm_id"]
        assert len(set(re.findall(r"\w+ communicator created at worlds.c:\d+", mpiwhy(job.pid).stdout))) == 1


def test_a_wait_for_a_job_without_the_recorder_is_a_stall_of_unknown_cause(join):
    server, _ = join(MPICH_CH3, client_has_recorder=False)
    done = wait_until(lambda: "waits in MPI_Recv" in (done := mpiwhy(server.pid)).stdout and done, "the receive")
    assert done.returncode == 1 and done.stdout.startswith("stalled: ") and "could not read" in done.stdout
