"""Where the launcher's task numbers differ from the MPI ranks, everything goes by MPI's."""

import re

import pytest

import harness
from harness import MPICH, MPICH5, MPIWHY, PROGRAMS, mpiwhy_json, wait_until
from mpir_debugger import SPAWNED
from print_rank_ids import alive
from multinode import host_pids
from core_files import by_gcore

SWAP = PROGRAMS / "swap_tasks.sh"


def pids_by_rank(job):
    job.wait_for_output(" is ", 3)
    return [int(pid) for _, pid in sorted(re.findall(r"rank (\d) is (\d+)", job.output()))]


def listed_pids(*target):
    return [rank["pid"] for rank in mpiwhy_json("ranks", *target)["ranks"]]


def receivers(ask, *arguments):
    return [frame["ranks"] for frame in ask("stacks", *arguments)["frames"] if frame["function"] == "MPI_Recv"]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_reports_snapshots_and_cores(build, start, tmp_path, recorded):
    job = start([*MPICH.launcher(3), SWAP, build(MPICH, "reordered.c")], recorded)
    pids = pids_by_rank(job)
    harness.learn(job)
    assert listed_pids(job.pid) == pids
    wait_until(lambda: receivers(mpiwhy_json, job.pid) == [[2]], "rank 2 to receive")
    assert receivers(mpiwhy_json, job.pid, "--ranks=2") == [[2]]
    assert receivers(mpiwhy_json, job.pid, "--ranks=1") == []
    assert harness.mpiwhy("snapshot", job.pid, "-o", tmp_path / "saved").returncode == 0
    report = mpiwhy_json(tmp_path / "saved")
    assert report["verdict"] != "deadlock"
    assert [finding["culprits"] for finding in report["findings"]] == [[1]]
    assert listed_pids(tmp_path / "saved") == pids
    if not recorded:
        cores = by_gcore(job, tmp_path)
        listed = listed_pids(*cores)
        for core in cores:
            core.unlink()
        assert listed == pids


def test_a_session_also_gives_the_rank(build, start):
    job = start([*MPICH5.launcher(3), SWAP, build(MPICH5, "reordered.c"), "session"])
    pids = pids_by_rank(job)
    assert listed_pids(job.pid) == pids


def test_a_rank_that_left_before_its_number_was_known_is_unread(build, start):
    job = start([*MPICH.launcher(3), "-disable-auto-cleanup", SWAP, build(MPICH, "reordered.c"), "_exit"])
    pids = pids_by_rank(job)
    wait_until(lambda: not alive(pids[1:2]), "rank 1 to exit")
    assert [(rank["pid"], rank["presence"]) for rank in mpiwhy_json("ranks", job.pid)["ranks"]] == [
        (pids[0], "here"), (None, "unseen"), (pids[2], "here")]
    assert mpiwhy_json(job.pid)["verdict"] != "deadlock"


def test_across_nodes(cluster, build):
    program, node1 = build(MPICH, "reordered.c"), cluster.nodes[0]
    job = node1.start([*cluster.launcher(MPICH, 3), SWAP, program])
    pids = pids_by_rank(job)
    assert host_pids(node1, job.pid) == [(node.name, pid) for node, pid in zip(cluster.nodes, pids)]
    wait_until(lambda: receivers(node1.mpiwhy_json, job.pid, "--ranks=2") == [[2]], "rank 2 to receive")
    assert node1.mpiwhy_json(job.pid)["verdict"] != "deadlock"


def test_a_debugger_gets_the_launch_event_again_with_mpis_order(build, gdb):
    gdb.launch([*MPICH.launcher(3), SWAP, build(MPICH, "reordered.c")])
    guessed = gdb.pids()
    gdb.run_to("MPIR_Breakpoint")
    assert gdb.state() == SPAWNED
    assert gdb.pids() == pids_by_rank(gdb) == [guessed[0], guessed[2], guessed[1]]


def test_an_attached_starter_begins_with_mpis_order(build, start, gdb):
    job = start([*MPICH.launcher(3), SWAP, build(MPICH, "reordered.c")], recorded=False)
    pids = pids_by_rank(job)
    harness.learn(job)
    starter = start([MPIWHY, "attach", job.pid], recorded=False)
    starter.wait_for_output("is the MPIR starter")
    gdb.attach(starter.pid)
    assert gdb.pids() == pids
