"""Jobs that mpiexec spreads over the nodes of a cluster, with real sshd."""

import os
import shutil
import signal
from pathlib import Path

import pytest

import harness
from harness import BUILD, MPICH, MPICH5, MPIWHY, NOBODY, OPENMPI, OPENMPI5, wait_until
from reports import assert_refused
from multinode import (HANGS, WRONG_TAG, agents, await_ranks, await_report, await_wrong_tag, causes, host_pids, script,
                       silent_nodes)


def name_of(mpi):
    return mpi.name


def test_every_command_answers_as_on_one_machine(cluster, mpi, build, start, tmp_path):
    program, node1 = build(mpi, WRONG_TAG), cluster.nodes[0]
    commands = [["diagnose"], ["queues", "--data"], ["queues", "--ranks", "1"], ["stacks"]]
    alone = start([*mpi.launcher(3), program])
    wait_until(lambda: "ranks 0,2 wait" in harness.mpiwhy(alone.pid).stdout, "all ranks to block")
    harness.learn(alone)
    expected = [harness.mpiwhy(*command, alone.pid).stdout for command in commands]
    alone.stop()

    job = node1.start([*cluster.launcher(mpi, 3), program])
    await_wrong_tag(node1, job.pid)
    assert "The layout is in" in node1.output(MPIWHY, "learn", job.pid)
    assert [node1.mpiwhy(*command, job.pid).stdout for command in commands] == expected
    assert host_pids(node1, job.pid) == await_ranks(cluster.nodes, program)
    node1.output(MPIWHY, "snapshot", "--data=16", job.pid, "-o", "saved")
    assert harness.mpiwhy(tmp_path / "saved").stdout == expected[0]


def test_a_job_without_the_recorder_gives_the_same_cause(cluster, mpi, build):
    node1 = cluster.nodes[0]
    job = node1.start([*cluster.launcher(mpi, 3), build(mpi, WRONG_TAG)], recorded=False)
    await_wrong_tag(node1, job.pid, verdict="stalled")
    frames = node1.mpiwhy_json("stacks", job.pid)["frames"]
    assert [(frame["line"], frame["ranks"]) for frame in frames if frame["function"] == "main"] == [
        (18, [0, 2]), (17, [1])]


@pytest.mark.parametrize("mpi", [MPICH5, OPENMPI5], ids=name_of)
def test_a_launcher_without_ranks_and_a_rank_without_its_launcher(cluster, mpi, build):
    program, (node1, node2, node3) = build(mpi, WRONG_TAG), cluster.nodes
    job = node1.start([*cluster.launcher(mpi, 2, [node2, node3]), program])
    await_wrong_tag(node1, job.pid, ranks=2)
    ranks = await_ranks([node2, node3], program)
    [listed] = node1.mpiwhy_json("jobs")["jobs"]
    assert (listed["pid"], listed["size"], listed["prepared"], listed["executable"]) == (job.pid, 2, True, str(program))
    assert [rank["local"] for rank in node3.mpiwhy_json("ranks")["ranks"]] == [False, True]
    assert host_pids(node3, ranks[1][1]) == ranks
    await_wrong_tag(node3, ranks[1][1], ranks=2)


@pytest.mark.parametrize("cluster", [4], indirect=True)
@pytest.mark.parametrize("mpi, options", [
    (OPENMPI, "--mca routed_radix 1"), (OPENMPI, "--mca plm_rsh_no_tree_spawn 1"),
    (OPENMPI5, "--prtemca routed_radix 1"),
], ids=["chain", "detached", "chain5"])
def test_nodes_that_the_launchers_children_do_not_show(cluster, mpi, options, build):
    program, (first, *others) = build(mpi, WRONG_TAG), cluster.nodes
    job = first.start([*cluster.launcher(mpi, 3, others), *options.split(), program], recorded=False)
    ranks = await_ranks(others, program)
    wait_until(lambda: len(first.pids("ssh")) <= 1, "the shells to end")
    assert host_pids(first, job.pid) == ranks
    assert host_pids(others[-1], ranks[-1][1]) == ranks


def test_two_jobs_on_the_same_nodes(cluster, mpi, build, tmp_path):
    node1, node2, node3 = cluster.nodes
    jobs = {}
    for name, launching in ("one", node1), ("two", node1), ("three", node2):
        program = shutil.copy(build(mpi, WRONG_TAG), tmp_path / name)
        job = launching.start([*cluster.launcher(mpi, 2, [node2, node3]), program], recorded=False)
        jobs[launching, job.pid] = await_ranks([node2, node3], program)
    for (launching, pid), ranks in jobs.items():
        assert host_pids(launching, pid) == ranks
        assert host_pids(node3, ranks[1][1]) == ranks


def test_a_rank_that_exited_on_another_node(cluster, mpi, build):
    tolerant = ["-disable-auto-cleanup"] if mpi is MPICH else ["--mca", "orte_allowed_exit_without_sync", "1"]
    node1 = cluster.nodes[0]
    job = node1.start([*cluster.launcher(mpi, 3), *tolerant, build(mpi, HANGS / "rank_exits_without_finalize.c")])
    report = await_report(node1, job.pid, lambda report: causes(report) == [("rank-exited", [1])])
    # A rank leaves no last record on another node, so it may have finished the collective before it exited.
    assert report["verdict"] == "stalled"


def test_no_rank_counts_as_exited_when_the_shell_always_goes_to_one_node(cluster, build, tmp_path):
    program, node1 = build(MPICH, WRONG_TAG), cluster.nodes[0]
    job = node1.start([*cluster.launcher(MPICH, 3), program], recorded=False)
    await_ranks(cluster.nodes, program)
    misdirected = script(tmp_path / "misdirected", 'shift; exec ssh node2 "$@"')
    listed = node1.mpiwhy_json("ranks", job.pid, "--via", misdirected)["ranks"]
    assert [rank["presence"] for rank in listed] == ["here", "here", "unseen"]


def test_a_world_that_was_spawned_on_a_node_with_another_clock(cluster, build):
    node1 = cluster.nodes[0]
    job = node1.start([OPENMPI.tool("mpiexec"), *OPENMPI.options, "--host", "node1,node2,node3", "--bind-to", "none",
                       "-n", "2", build(OPENMPI, HANGS / "spawn_child_never_reports.c")])
    await_report(node1, job.pid, lambda report: report["verdict"] == "deadlock")
    listed = node1.mpiwhy_json("ranks", job.pid)["ranks"]
    assert [(rank["world"], rank["parent"], rank["host"]) for rank in listed] == [
        (0, None, "node1"), (0, None, "node2"), (1, 0, "node3")]


def test_the_jobs_own_shell_is_used_with_its_options(cluster, mpi, build, tmp_path):
    program, node1, log = build(mpi, WRONG_TAG), cluster.nodes[0], tmp_path / "calls"
    shell = script(tmp_path / "shell", f'echo "$*" >>{log}; ssh -x "$@"; exit')
    options = {MPICH: ["-launcher", "rsh", "-launcher-exec", shell],
               OPENMPI: ["--mca", "plm_rsh_agent", f"{shell} -4"]}[mpi]
    job = node1.start([*cluster.launcher(mpi, 3), *options, program], recorded=False)
    ranks = await_ranks(cluster.nodes, program)
    log.write_text("")
    assert host_pids(node1, job.pid) == ranks
    option = "" if mpi is MPICH else "-4 "
    assert sorted(line.split(" agent ")[0] for line in log.read_text().splitlines()) == [
        f"{option}node2 {MPIWHY}", f"{option}node3 {MPIWHY}"]


@pytest.mark.parametrize("mpi, via", [(MPICH, "ssh -n"), (MPICH, "ssh -tt %h --"), (MPICH, "mpiexec"),
                                      (OPENMPI, "mpiexec"), (OPENMPI5, "mpiexec")],
                         ids=["no-input", "terminal", "hydra", "openmpi", "openmpi5"])
def test_other_transports(cluster, mpi, via, build):
    node1 = cluster.nodes[0]
    job = node1.start([*cluster.launcher(mpi, 3), build(mpi, WRONG_TAG)])
    await_wrong_tag(node1, job.pid)
    report = node1.mpiwhy_json(job.pid, "--via", via)
    assert (report["verdict"], report["findings"][0]["waiting"], silent_nodes(report)) == ("deadlock", [2], {})


def test_an_mpiexec_reaches_nodes_that_call_themselves_by_other_names(cluster, build, tmp_path):
    """The agents reply in a different order each time."""
    program, (node1, *others) = build(MPICH, "ring_on_cue.c"), cluster.nodes
    job = node1.start([*MPICH.launcher(3), "-hosts", ",".join(node.address for node in cluster.nodes), program],
                      recorded=False)
    job.wait_for_output("ready", 3)
    in_turns = script(tmp_path / "in_turns", f"""
        cd {tmp_path}; echo >>$HOSTNAME; turn=$(wc -l <$HOSTNAME)
        [ $HOSTNAME = node$((2 + turn % 2)) ] || until [ -e answered$turn ]; do sleep 0.02; done
        {MPIWHY} "$@"; touch answered$turn""")
    stacks = node1.mpiwhy_json("stacks", job.pid, "--via=mpiexec", "--agent", in_turns)
    assert [frame["ranks"] for frame in stacks["frames"] if frame["function"] == "main"] == [[0, 1, 2]]
    assert all(len((tmp_path / node.name).read_text()) > 1 for node in others)


def test_under_pbs_the_jobs_mpiexec_is_the_default_transport(cluster, build, tmp_path):
    program, node1, log = build(OPENMPI, WRONG_TAG), cluster.nodes[0], tmp_path / "calls"
    script(tmp_path / "ssh", f'echo "$*" >>{log}; exec {shutil.which("ssh")} "$@"')
    variables = {"PBS_JOBID": "7.server", "PATH": f"{tmp_path}:{os.environ['PATH']}",
                 "OMPI_MCA_plm_rsh_no_tree_spawn": 1}
    job = node1.start([*cluster.launcher(OPENMPI, 3), program], recorded=False, env=variables)
    ranks = await_ranks(cluster.nodes, program)
    wait_until(lambda: not node1.pids("ssh"), "the shells to end")
    log.write_text("")
    assert host_pids(node1, job.pid) == ranks
    assert ["orte_hnp_uri" in line for line in log.read_text().splitlines()] == [True] * 4  # processes, then ranks


def test_one_agent_serves_all_inspections_from_a_path_that_needs_quoting(cluster, build, tmp_path):
    program, node1 = build(MPICH, WRONG_TAG), cluster.nodes[0]
    odd = tmp_path / "it's a $(touch run) \"dir\";"
    odd.mkdir()
    shutil.copy(MPIWHY, odd)
    (odd / ".libs").symlink_to(BUILD / ".libs")
    job = node1.start([*cluster.launcher(MPICH, 3), program])
    await_wrong_tag(node1, job.pid)
    counting = script(tmp_path / "counting", 'echo "$1" >>calls; exec ssh "$@"')
    done = node1.run(odd / "mpiwhy", job.pid, "--via", counting)
    assert done.stdout.startswith("deadlock") and "ranks 0,2 wait" in done.stdout
    assert sorted((tmp_path / "calls").read_text().split()) == ["node2", "node3"]
    assert not list(tmp_path.rglob("run"))


def test_agents_end_with_their_connection(cluster, build):
    program, (node1, node2, node3) = build(MPICH, WRONG_TAG), cluster.nodes
    job = node1.start([*cluster.launcher(MPICH, 3), program], recorded=False)
    await_ranks(cluster.nodes, program)
    watcher = node1.start([MPIWHY, "watch", job.pid], recorded=False)
    wait_until(lambda: agents(node2) and agents(node3), "the agents")
    watcher.kill(signal.SIGKILL)
    wait_until(lambda: not agents(node2) and not agents(node3), "the agents to end")


def start_waiting_launcher(node, hosts, *prefix):
    """Returns an mpiexec whose two remote shells hang, and a function that lists the uid of each call of the shell."""
    local = Path(f"/proc/{node.init}/root/run/local")
    script(local / "shell", 'id -u >>/run/local/calls; [[ $* = *" agent "* ]] || sleep 1000; exit')
    job = node.start([*prefix, MPICH.tool("mpiexec"), "-launcher", "rsh", "-launcher-exec", "/run/local/shell",
                      "-hosts", hosts, "-n", "2", "true"], recorded=False, cwd="/")
    wait_until(lambda: len(node.pids("sleep")) == 2, "the shells")
    return job, lambda: list(map(int, (local / "calls").read_text().split()))


@pytest.mark.parametrize("cluster", [1], indirect=True)
def test_host_names_that_are_not_plain_are_passed_to_no_command(cluster):
    node1 = cluster.nodes[0]
    job, callers = start_waiting_launcher(node1, "a;b,-Elog")
    done = node1.mpiwhy("ranks", job.pid)
    assert done.returncode == 2 and "did not answer (nor did 1 more): that is not a plain host name" in done.stderr
    assert callers() == [0, 0]


def test_the_shell_of_another_users_job_needs_trust(cluster):
    node1 = cluster.nodes[0]
    job, callers = start_waiting_launcher(node1, "node2,node3", "setpriv", f"--reuid={NOBODY}")
    assert "no ranks on any of its nodes" in node1.mpiwhy("ranks", job.pid).stderr
    assert "no mpiexec of yours" in node1.mpiwhy("ranks", job.pid, "--via=mpiexec").stderr
    assert "not in a Slurm allocation; leave out `--via srun`" in node1.mpiwhy("ranks", job.pid, "--via=srun").stderr
    assert callers() == [NOBODY, NOBODY]
    node1.mpiwhy("queues", job.pid, "--trust")
    assert callers() == [NOBODY, NOBODY, 0, 0]


@pytest.mark.parametrize("option, cause", [("--node-timeout=0", "from 0.1"), ("--node-timeout=soon", "'soon'"),
                                           ("--via='ssh", "quotes closed"), ("--agent=", "the path of mpiwhy")])
def test_bad_options(option, cause):
    assert_refused(harness.mpiwhy(option, os.getpid()), cause)
