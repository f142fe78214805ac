"""--kill ends the job on any kernel, and says so when it cannot."""

import pytest

from harness import MPICH, MPIWHY, mpiwhy_json, wait_until
from print_rank_ids import STARTER, alive
from multinode import WRONG_TAG, await_wrong_tag, script
from watching import await_event, watched


@pytest.fixture
def without(build):
    return lambda what: [build(MPICH, "no_signals.c"), what]


@pytest.fixture
def deadlocked(build, start):
    """A job without a watcher, and its ranks."""
    job = start([STARTER, *MPICH.launcher(2), build(MPICH, WRONG_TAG)], recorded=False)

    def pids():
        listed = start([MPIWHY, "stacks", job.pid], recorded=False)
        return listed.wait() == 0 and "MPI_Recv" in listed.output() and [
            rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]
    return job, wait_until(pids, "the ranks")


def test_watch_kills_and_attach_ends_without_pidfd(deadlocked, without, start, tmp_path):
    job, pids = deadlocked
    starter = start([*without("pidfd"), MPIWHY, "attach", job.pid], recorded=False)
    starter.wait_for_output("is the MPIR starter")
    assert [rank["pid"] for rank in mpiwhy_json("ranks", starter.pid)["ranks"]] == pids
    watcher = start([*without("pidfd"), MPIWHY, "watch", "--kill", "--events=events", job.pid], recorded=False)
    assert watcher.wait() == 1
    assert await_event(tmp_path, "end")["message"] == "--kill ended the job"
    assert job.wait() != 0 and not alive(pids) and starter.wait() == 0


def test_a_kill_that_is_not_permitted_is_announced_early_and_not_claimed(deadlocked, without, start, tmp_path):
    job, pids = deadlocked
    watcher = start([*without("kill"), MPIWHY, "watch", "--kill", "--events=events", job.pid], recorded=False)
    assert watcher.wait() == 2 and alive(pids) == pids
    output = watcher.output()
    assert output.count("--kill will not be able") == 1
    assert output.index("--kill will not be able") < output.index("deadlock: ")
    assert f"could not end all of the job: cannot signal process {pids[0]}" in output
    assert await_event(tmp_path, "end")["message"] == "--kill could not end all of the job"


def test_run_kills_on_other_nodes_without_pidfd(cluster, build, without, tmp_path):
    head, *others = cluster.nodes
    program = build(MPICH, WRONG_TAG)
    agent = script(tmp_path / "agent", f'exec {without("pidfd")[0]} pidfd {MPIWHY} "$@"')
    job = head.start([*without("pidfd"), *watched([*cluster.launcher(MPICH, 2, others), program], "--kill")],
                     recorded=False, env={"MPIWHY_AGENT": str(agent)})
    assert job.wait() == 124, job.output()
    assert await_event(tmp_path, "end")["message"] == "--kill ended the job"
    wait_until(lambda: not any(node.pids(program) for node in others), "the ranks to end")


def test_a_node_that_the_kill_does_not_reach_is_named(cluster, build, tmp_path):
    head, _, far = cluster.nodes
    job = head.start([STARTER, *cluster.launcher(MPICH, 3), build(MPICH, WRONG_TAG)], recorded=False)
    await_wrong_tag(head, job.pid)
    far.disconnect()
    done = head.mpiwhy("watch", "--kill", "--node-timeout=1", job.pid)
    assert done.returncode == 2 and f"could not end all of the job: {far.name} did not answer" in done.stderr


def test_run_says_that_it_has_found_no_job(start):
    job = start(watched(["sleep", "600"], "--kill"), recorded=False)
    job.wait_for_output("nothing is watched yet")
