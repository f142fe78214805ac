"""What mpiwhy reports when a node or its agent fails during an inspection."""

import contextlib
import json
import os
import pty
import signal

import pytest

import harness
from harness import MPICH, MPIWHY, OPENMPI, wait_until
from multinode import WRONG_TAG, agents, await_report, await_wrong_tag, causes, script, silent_nodes
from watching import await_event

# This is long enough for the healthy nodes on a loaded machine, once the queue layout has been learned.
TIMEOUT_S = 5
TIMEOUT = f"--node-timeout={TIMEOUT_S}"


def start_unwatched(cluster, program, *arguments):
    """Starts the job with mpiwhy-run, which has no watcher, so that every agent belongs to the test."""
    return cluster.nodes[0].start([harness.BUILD / "mpiwhy-run", *cluster.launcher(OPENMPI, 3), program, *arguments],
                                  recorded=False)


@pytest.fixture
def wrong_tag(cluster, build):
    job = start_unwatched(cluster, build(OPENMPI, WRONG_TAG))
    await_wrong_tag(job.node, job.pid)
    job.node.output(MPIWHY, "learn", job.pid)
    return job


def start_paused_inspection(job, tmp_path, round_number):
    """Starts mpiwhy. The agent on node3 sends the first line of a reply, and the rest once the file `go` exists."""
    agent = script(tmp_path / "agent", f"""
        [ "$HOSTNAME" = node3 ] || exec {MPIWHY} "$@"
        set -o pipefail
        {MPIWHY} "$@" | while read -r mark sum label round offset rest; do
            if [ "$round" = {round_number} ] && [ "$offset" != 0 ]; then
                touch {tmp_path}/halfway
                until [ -e {tmp_path}/go ]; do sleep 0.02; done
            fi
            echo "$mark $sum $label $round $offset $rest"
        done""")
    job.node.output(MPIWHY, "learn", job.pid)
    inspection = job.node.start([MPIWHY, job.pid, "--json", "--agent", agent, TIMEOUT], recorded=False)
    wait_until((tmp_path / "halfway").exists, "half a reply")
    return inspection


def report_of(inspection):
    inspection.wait()
    return json.loads(inspection.output().splitlines()[-1])


@pytest.mark.parametrize("round_number", [2, 3], ids=["first-inspection", "second-inspection"])
def test_a_node_is_disconnected_in_the_middle_of_a_reply(cluster, build, tmp_path, round_number):
    job, node3 = start_unwatched(cluster, build(OPENMPI, "ring_on_cue.c")), cluster.nodes[2]
    await_report(job.node, job.pid, lambda report: report["verdict"] == "deadlock")
    inspection = start_paused_inspection(job, tmp_path, round_number)
    node3.disconnect()
    (tmp_path / "go").touch()
    report = report_of(inspection)
    assert (report["verdict"], causes(report)) == ("unknown", [("unreadable", [2])])
    assert silent_nodes(report) == {"node3": f"no complete answer within {TIMEOUT_S} s; --node-timeout allows more"}
    node3.reconnect()
    assert job.node.mpiwhy_json(job.pid)["verdict"] == "deadlock"


def test_an_agent_is_killed_and_the_job_goes_on(cluster, build, tmp_path):
    job, node3 = start_unwatched(cluster, build(OPENMPI, "ring_on_cue.c"), tmp_path / "cue"), cluster.nodes[2]
    job.wait_for_output("ready", 3)
    await_report(job.node, job.pid, lambda report: causes(report) == [("outside-mpi", [2])])
    inspection = start_paused_inspection(job, tmp_path, 2)
    node3.kill(*agents(node3))
    (tmp_path / "go").touch()
    report = report_of(inspection)
    assert (report["verdict"], causes(report)) == ("unknown", [("unreadable", [2])])
    assert silent_nodes(report)["node3"].startswith("its agent ended")
    (tmp_path / "cue").touch()
    assert job.wait() == 0


def test_a_dead_node_costs_one_timeout_and_a_deadlock_of_the_others_is_proven(cluster, wrong_tag, tmp_path):
    node1, _, node3 = cluster.nodes
    node3.power_off()
    counting = script(tmp_path / "counting", 'echo "$1" >>calls; exec ssh "$@"')
    terminal, screen = pty.openpty()
    done = node1.run(MPIWHY, "snapshot", wrong_tag.pid, "-o", "saved", "--via", counting, TIMEOUT,
                     capture_output=False, stderr=screen)
    assert done.returncode == 0 and (tmp_path / "calls").read_text().split().count("node3") == 1
    os.close(screen)
    shown = b""
    with contextlib.suppress(OSError), open(terminal, "rb", buffering=0) as source:
        while chunk := source.read(4096):
            shown += chunk
    assert b"waiting for 1 of 2 other nodes\033[K\r\033[K" in shown

    why = f"no answer within {TIMEOUT_S} s; --node-timeout allows more"
    report = harness.mpiwhy_json(tmp_path / "saved")
    assert (report["verdict"], causes(report)[0]) == ("deadlock", ("tag-mismatch", [0, 1]))
    for command in "diagnose", "ranks", "queues", "stacks":
        assert f"note: node3 did not answer: {why}\n" in harness.mpiwhy(command, tmp_path / "saved").stdout
        assert silent_nodes(harness.mpiwhy_json(command, tmp_path / "saved")) == {"node3": why}
    assert harness.mpiwhy_json("queues", tmp_path / "saved")["ranks"][2]["receives"] is None


def test_agent_failures_are_explained_and_login_banners_are_ignored(cluster, wrong_tag, tmp_path):
    node1 = cluster.nodes[0]

    def reason_with(on_node3):
        agent = script(tmp_path / "agent", f'[ "$HOSTNAME" = node3 ] || exec {MPIWHY} "$@"\n{on_node3}')
        done = node1.mpiwhy(wrong_tag.pid, "--json", "--agent", agent)
        report = json.loads(done.stdout)
        assert (report["verdict"], done.stderr) == ("deadlock", "")
        return silent_nodes(report).get("node3", "")

    assert "/nowhere/mpiwhy: No such file or directory; it needs this same mpiwhy" in reason_with("/nowhere/mpiwhy")
    assert "this agent has version 0." in reason_with(f'exec {MPIWHY} agent 9.9 "$3" "$4"')
    assert "garbled" in reason_with(f'{MPIWHY} "$@" </dev/null | sed "2s/A/B/"')
    cluster.at_login(r"printf 'Welcome\n@mpiwhy says hello\n\0\033[1m%5000s'; echo Quota exceeded >&2")
    assert reason_with(f'exec {MPIWHY} "$@"') == ""
    node3 = cluster.nodes[2]
    node3.kill(int(node3.output("cat", "/run/local/sshd.pid")), signal.SIGTERM)
    assert reason_with("").endswith("Connection refused")


def test_a_watcher_retries_a_node_that_timed_out(cluster, build, tmp_path):
    job = start_unwatched(cluster, build(OPENMPI, "ring_on_cue.c"))
    job.wait_for_output("ready", 3)
    late = script(tmp_path / "late", '[ "$1" = node3 ] && mkdir was-late && sleep 1000; exec ssh "$@"')
    done = job.node.mpiwhy("watch", job.pid, "--via", late, "--node-timeout=3")
    assert (tmp_path / "was-late").exists()
    assert done.returncode == 1 and "deadlock: ranks 0-2" in done.stdout + done.stderr
    assert "did not answer" not in done.stdout + done.stderr


def test_ranks_that_outlive_their_daemons_have_not_exited(cluster, build, tmp_path):
    node1, _, node3 = cluster.nodes
    job = node1.start([harness.BUILD / "mpiwhy-run", *cluster.launcher(MPICH, 3), build(MPICH, "ring_on_cue.c"),
                       tmp_path / "cue"], recorded=False)
    job.wait_for_output("ready", 3)
    watcher = node1.start([MPIWHY, "watch", "--events=events", job.pid], recorded=False)
    await_event(tmp_path, "start")
    # The launcher is stopped so that it cannot end the job.
    node1.kill(*node1.pids("mpiexec.hydra"), signal.SIGSTOP)
    for node in node1, node3:
        node.kill(*node.pids("hydra_pmi_proxy"))

    def has_lost_the_ranks():
        assert "exited" not in watcher.output()
        watcher.kill(signal.SIGUSR1)
        return "ranks 0,2" in watcher.output()
    wait_until(has_lost_the_ranks, "a report without the ranks")
    assert "exited" not in watcher.output()


def test_a_reply_from_the_wrong_machine_is_rejected(cluster, build, tmp_path):
    node1, _, node3 = cluster.nodes
    job = node1.start([*cluster.launcher(MPICH, 2), build(MPICH, "ring_on_cue.c")], recorded=False)
    job.wait_for_output("ready", 2)
    switching = script(tmp_path / "switching", f'mkdir once || set -- {node3.name} "${{@:2}}"; exec ssh -n "$@"')
    stacks = node1.mpiwhy_json("stacks", job.pid, "--via", switching)
    assert silent_nodes(stacks) == {"node2": "another machine answered for it, or it has restarted"}
