"""MPIR for a job that spans nodes: the table, the hold and co-launch."""

import shlex
import signal

import pytest

import gdb_session
from harness import MPICH, MPIWHY, OPENMPI, OPENMPI5, wait_until
from mpir_debugger import ABORTING, SPAWNED, daemons_in, is_held
from recording import by_name
from print_rank_ids import STARTER, WRAPPER, script, true_pids

EVERY_LAUNCHER = pytest.mark.parametrize("mpi", [MPICH, OPENMPI, OPENMPI5], ids=by_name)


def true_table(job, nodes, program):
    """The expected MPIR_proctable of a job with one rank on each of the nodes."""
    return [(pid, node.name, str(program)) for node, pid in zip(nodes, true_pids(job, len(nodes)))]


def held_hosts(cluster, table):
    return [host for pid, host, _ in table if is_held(cluster.node(host).processes()[pid])]


def assert_all_held(cluster, table):
    wait_until(lambda: len(held_hosts(cluster, table)) == len(table), "the ranks to be held")


def assert_one_daemon_on_each(nodes, job):
    wait_until(lambda: len(daemons_in(job.output())) >= len(nodes), "the daemons")
    assert daemons_in(job.output()) == [(node.name, pid) for node in nodes for pid in node.pids("sleep")]


def wait_for_helpers_to_end(nodes):
    wait_until(lambda: not any(node.pids("sleep") + node.pids("mpiwhy") for node in nodes), "daemons and agents to end")


def debug_from_launch_to_abort(cluster, gdb, launcher, nodes, program, daemon, cue):
    gdb.load([*launcher, *WRAPPER, program, "abort"])
    gdb.ask_for_daemon(daemon, "--port", "a b")
    gdb.do("set MPIR_being_debugged = 1")
    gdb.run_to("MPIR_Breakpoint")
    table = gdb.table()
    assert gdb.state() == SPAWNED and len(held_hosts(cluster, table)) == len(nodes), gdb.output()
    assert_one_daemon_on_each(nodes, gdb)
    assert "world 0 rank" not in gdb.output()

    gdb.send("continue")
    assert table == true_table(gdb, nodes, program)
    cue()
    assert gdb.text("MPIR_debug_abort_string") == f"rank {len(nodes) - 1} called MPI_Abort with error code 7"
    assert gdb.state() == ABORTING and held_hosts(cluster, table) == [nodes[-1].name]
    assert "exited with code" in gdb.do("continue")
    wait_for_helpers_to_end(cluster.nodes)
    assert len(daemons_in(gdb.output())) == len(nodes)


@EVERY_LAUNCHER
def test_launch_over_ssh(cluster, mpi, build, new_gdb, daemon, cue):
    debug_from_launch_to_abort(cluster, new_gdb(cluster.nodes[0]), cluster.launcher(mpi, 3), cluster.nodes,
                               build(mpi, "on_cue.c"), daemon, cue)


def test_launch_by_srun_from_a_login_node(cluster, slurm, mpi, build, new_gdb, daemon, cue):
    debug_from_launch_to_abort(cluster, new_gdb(slurm.login), slurm.srun(mpi, 2), slurm.compute,
                               build(mpi, "on_cue.c"), daemon, cue)


def test_launch_by_mpiexec_in_an_allocation(cluster, slurm, build, new_gdb, daemon, cue):
    launcher = ["salloc", "--nodes=2", "--ntasks-per-node=1", *MPICH.launcher(2)]
    debug_from_launch_to_abort(cluster, new_gdb(slurm.login), launcher, slurm.compute, build(MPICH, "on_cue.c"),
                               daemon, cue)


def test_a_scripts_next_job_is_held_too_and_ends_with_a_killed_launch(cluster, build, new_gdb, tmp_path):
    home, *others = cluster.nodes
    program = build(OPENMPI, "print_rank_ids.c")
    job = shlex.join([*cluster.launcher(OPENMPI, 2, others), str(program)])
    gdb = new_gdb(home)
    gdb.launch([script(tmp_path / "jobs.sh", f"{job} leave\n{job} stay 1")])
    gdb.run_to("MPIR_Breakpoint")
    assert held_hosts(cluster, gdb.table()) == ["node2", "node3"] and gdb.output().count(" with [") == 2
    home.kill(*home.pids("gdb"))
    wait_until(lambda: not any(node.pids(program) for node in others), "the ranks to end")
    wait_for_helpers_to_end(cluster.nodes)


def test_remote_ranks_go_on_when_a_debugger_detaches_or_dies(cluster, build, new_gdb, cue):
    home, *others = cluster.nodes
    first, second = new_gdb(home), new_gdb(home)
    first.launch([*cluster.launcher(MPICH, 2, others), build(MPICH, "on_cue.c"), "abort"])
    table = first.table()
    assert_all_held(cluster, table)
    first.do("detach")
    true_pids(first, 2)

    second.attach(first.pid)
    cue()
    second.run_to("MPIR_Breakpoint")
    assert held_hosts(cluster, table) == ["node3"]
    home.kill(max(home.pids("gdb")))
    first.wait_for_output("application called MPI_Abort")


def test_the_job_survives_its_mpir_proxy(cluster, build, new_gdb):
    home = cluster.nodes[0]
    gdb = new_gdb(home)
    gdb.launch([*cluster.launcher(MPICH, 2), build(MPICH, "print_rank_ids.c")])
    table = gdb.table()
    home.kill(*home.pids("mpiwhy"))
    wait_until(lambda: held_hosts(cluster, table) == [home.name], "the other node's rank to be released")
    gdb.send("continue")
    assert true_pids(gdb, 2) == [pid for pid, *_ in table]
    gdb.wait_for_output("debuggers will not see the ranks on other nodes")


@pytest.mark.parametrize("cluster", [4], indirect=True)
def test_neither_a_lost_link_nor_a_missing_agent_keeps_a_rank_held(cluster, build, new_gdb):
    """One job covers both cases, since each waits for a long timeout."""
    home, lost, healthy, lacking = cluster.nodes
    lacking.replace(MPIWHY, "/bin/false")
    gdb = new_gdb(home, {"MPIWHY_NODE_TIMEOUT": 4})
    gdb.launch([*cluster.launcher(MPICH, 4), build(MPICH, "print_rank_ids.c")])
    *table, (unknown, _, _) = gdb.table()
    assert unknown == 0 and "pid 0 for rank 3" in gdb.output()
    assert_all_held(cluster, table)

    lost.disconnect()
    wait_until(lambda: not lost.pids("mpiwhy") and lost.name not in held_hosts(cluster, table),
               "the rank to be released")
    assert held_hosts(cluster, table) == [home.name, healthy.name]
    lost.reconnect()
    gdb.send("continue")
    assert true_pids(gdb, 4)[:3] == [pid for pid, *_ in table]


def test_a_world_that_is_spawned_on_another_node_is_held(cluster, build, new_gdb, cue):
    home, other, _ = cluster.nodes
    gdb = new_gdb(home)
    gdb.launch([*OPENMPI.launcher(1), "--host", "node2:4", build(OPENMPI, "on_cue.c"), "spawn"])
    cue()
    gdb.do("break MPIWHY_Spawn_breakpoint")
    gdb.run_to("MPIWHY_Spawn_breakpoint")
    pids = [pid for pid, *_ in gdb.spawned()]
    assert gdb.text("MPIWHY_spawntable[1].host_name") == other.name
    assert len(held_hosts(cluster, [(pid, other.name, "") for pid in pids])) == 2
    gdb.do("detach")
    assert true_pids(gdb, 4)[1:3] == pids


def test_the_table_is_filled_with_no_debugger_there(cluster, build, new_gdb):
    home, program = cluster.nodes[0], build(MPICH, "print_rank_ids.c")
    job = home.start([STARTER, *cluster.launcher(MPICH, 3), program], recorded=False)
    expected = true_table(job, cluster.nodes, program)
    gdb = new_gdb(home)

    def peek():
        """The starter never runs while gdb is attached, and so never learns of it."""
        gdb.do(f"attach {job.pid}")
        table = gdb.table()
        gdb.do("detach")
        return table
    assert wait_until(peek, "the table") == expected
    wait_for_helpers_to_end(cluster.nodes)


def attach_starter(node, job):
    starter = node.start([MPIWHY, "attach", job.pid], recorded=False)
    starter.wait_for_output("is the MPIR starter")
    return starter


@pytest.mark.parametrize("by_srun", [False, True], ids=["ssh", "srun"])
def test_an_attached_starter_serves_a_plain_job_on_other_nodes(cluster, slurm, build, new_gdb, daemon, by_srun):
    program = build(OPENMPI, "print_rank_ids.c")
    launcher = slurm.srun(OPENMPI, 2) if by_srun else cluster.launcher(OPENMPI, 2, slurm.compute)
    job = slurm.login.start([*launcher, program], recorded=False)
    expected = true_table(job, slurm.compute, program)
    starter = attach_starter(slurm.login, job)
    gdb = new_gdb(slurm.login)
    gdb.attach(starter.pid)
    assert gdb.table() == expected
    gdb.ask_for_daemon(daemon, "--port", "a b")
    gdb.run_to("MPIR_Breakpoint")
    assert_one_daemon_on_each(slurm.compute, starter)
    gdb.detach()
    starter.kill(signal.SIGKILL)
    wait_for_helpers_to_end(cluster.nodes)
    assert [node.pids(program) for node in slurm.compute] == [[pid] for pid, *_ in expected]


def test_gdb_never_takes_a_local_process_for_a_remote_rank(cluster, build):
    home, other, _ = cluster.nodes
    other.output("sh", "-c", "echo 500 >/proc/sys/kernel/ns_last_pid")
    job = home.start([*cluster.launcher(MPICH, 2, [home, other]), build(MPICH, "print_rank_ids.c")])
    here, elsewhere = true_pids(job, 2)
    home.output("sh", "-c", f"echo {elsewhere - 1} >/proc/sys/kernel/ns_last_pid; sleep 600 >/dev/null 2>&1 &")
    wait_until(lambda: home.pids("sleep") == [elsewhere], "a bystander with the remote rank's pid")

    attach, inferiors, ranks, queues, _ = gdb_session.debug(
        home.command(gdb_session.through_mpiwhy(job.pid)), "mpi attach all", "info inferiors", "mpi ranks",
        "mpi queues")
    assert f"rank 1: it is on node2, so run `gdb -p {elsewhere}` there" in attach
    assert f"process {here} " in inferiors and f"process {elsewhere} " not in inferiors
    assert gdb_session.rank_rows(ranks) == [(True, 0, "2", here), (False, 1, "-", elsewhere)]
    assert "rank 1: all queues unknown: on another node" in queues
