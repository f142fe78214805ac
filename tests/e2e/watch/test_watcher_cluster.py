"""The watcher works across nodes, and never ends a job on the evidence of only some of them."""

import os
import shlex
import signal

import pytest

from harness import MPICH, MPIWHY, OPENMPI, OPENMPI5, mpiwhy_json, wait_until
from print_rank_ids import RECORDER
from multinode import await_ranks
from watching import HANGS, await_event, kinds_in, watched


def assert_no_rank_is_left(nodes, program):
    wait_until(lambda: not any(node.pids(program) for node in nodes), "the ranks to end")


@pytest.mark.parametrize("mpi, name, ranks, cause, culprit", [
    (MPICH, "wrong_tag", 2, "tag-mismatch", 0),
    (OPENMPI, "pair_stuck_while_others_run", 4, "wait-cycle", 2),
], ids=["mpich", "openmpi"])
def test_kill_ends_a_deadlock_on_other_nodes(mpi, name, ranks, cause, culprit, cluster, build, tmp_path):
    head, *others = cluster.nodes
    program = build(mpi, HANGS / f"{name}.c")
    command = [*cluster.launcher(mpi, ranks, others), program]
    job = head.start(watched(command, "--kill", "--save=saved"), recorded=False)
    assert job.wait() == 124, job.output()
    deadlock = await_event(tmp_path, "deadlock")
    assert (deadlock["cause"], deadlock["rank"], deadlock["ProducerName"]) == (cause, culprit, "node2")
    assert mpiwhy_json(tmp_path / "saved")["message"] == deadlock["message"]
    assert_no_rank_is_left(cluster.nodes, program)
    assert_no_rank_is_left(cluster.nodes, MPIWHY)


def test_a_stall_ends_no_job_while_a_node_is_unreachable(cluster, build, tmp_path):
    head, _, far = cluster.nodes
    program = build(OPENMPI, "pauses.c")
    command = [*cluster.launcher(OPENMPI, 2, [head, far]), program, "stubborn"]
    # On a loaded machine, Open MPI's MPI_Init takes seconds across nodes.
    job = head.start(watched(command, "--kill", "--timeout=10", "--node-timeout=2"), recorded=False)
    job.wait_for_output("ready", 2)
    job.kill(signal.SIGUSR1)
    job.wait_for_output("\nrunning: ")
    far.disconnect()
    job.wait_for_output("only when a recorder shows the stall on every rank")
    assert far.pids(program) and head.pids(program)
    (tmp_path / "pause").touch()
    far.reconnect()
    assert job.wait() == 124, job.output()
    assert kinds_in(tmp_path)[-2:] == ["stalled", "end"]
    assert_no_rank_is_left(cluster.nodes, program)


def test_a_second_job_beside_one_on_other_nodes_gets_a_warning(cluster, build, tmp_path):
    head, *others = cluster.nodes
    command = shlex.join(map(str, [*cluster.launcher(MPICH, 2, others), build(MPICH, "pauses.c")]))
    os.mkfifo(tmp_path / "go")
    job = head.start(watched(["sh", "-c", f"{command} & read line <go; {command}"]), recorded=False)
    job.wait_for_output("ready", 2)
    job.kill(signal.SIGUSR1)
    job.wait_for_output("\nrunning: ")
    (tmp_path / "go").write_text("\n")
    job.wait_for_output("at most one is watched")


def test_watch_ends_a_slurm_job_from_the_login_node(slurm, build, tmp_path):
    program = build(MPICH, HANGS / "wrong_tag.c")
    job = slurm.sbatch("-N2", f"--wrap={MPIWHY.with_name('mpiwhy-run')} {' '.join(slurm.srun(MPICH, 2))} {program}")
    wait_until(lambda: all(node.pids(program) for node in slurm.compute), "the ranks")
    wait_until(lambda: slurm.login.mpiwhy("ranks", f"slurm:{job}").returncode == 0, "the ranks to load MPI")
    done = slurm.login.mpiwhy("watch", f"slurm:{job}", "--kill", "--events=events")
    assert done.returncode == 1 and "\ndeadlock: rank 1 waits" in done.stdout, done.stderr
    assert await_event(tmp_path, "deadlock")["job_id"] == job
    assert slurm.wait(job) != 0
    assert_no_rank_is_left(slurm.compute, program)


def test_watch_ends_with_its_slurm_job(slurm, build, tmp_path):
    job = slurm.sbatch("-N2", f"--wrap={' '.join(slurm.srun(MPICH, 2))} {build(MPICH, 'ring_on_cue.c')}")
    slurm.wait_for_output(job, "ready", 2)
    watcher = slurm.login.start([MPIWHY, "watch", f"slurm:{job}", "--events=events"], recorded=False)
    await_event(tmp_path, "start")
    slurm.login.output("scancel", "--signal=KILL", job)
    assert watcher.wait() == 0, watcher.output()
    assert await_event(tmp_path, "end")["message"] == "the job has ended"


def test_kill_does_not_end_the_other_jobs_of_a_persistent_launcher(cluster, build, tmp_path):
    head, *others = cluster.nodes
    head.start([OPENMPI5.tool("prte"), "--allow-run-as-root", "--host", "node2:2,node3:2", "--report-uri", "uri"],
               recorded=False).wait_for_output("DVM ready")
    launcher = [OPENMPI5.tool("prun"), "--allow-run-as-root", "--dvm-uri", "file:uri", "--host", "node2,node3",
                "-n", 2, "--map-by", "node", "--bind-to", "none"]
    hung, healthy = build(OPENMPI5, HANGS / "wrong_tag.c"), build(OPENMPI5, "print_rank_ids.c")
    head.start([*launcher, healthy], recorded=False).wait_for_output(" with [", 2)
    head.start([*launcher, "env", f"LD_PRELOAD={RECORDER}", hung], recorded=False)
    [(_, rank), _] = await_ranks(others, hung)
    done = others[0].mpiwhy("watch", rank, "--kill")
    assert done.returncode == 1 and "ending the job" in done.stderr
    assert_no_rank_is_left(others, hung)
    assert all(node.pids(healthy) for node in others)
