"""Hangs whose cause lies in the network, in the launcher, or in how a rank ended."""

import json
import os
import signal
import subprocess
from pathlib import Path

import harness
from harness import MPICH, OPENMPI, mpiwhy, mpiwhy_json, wait_until
from multinode import await_report, causes
from recording import python_with_mpi4py
from snapshots import parts_of, save, text_of

EXCHANGE = "environment/exchange.c"
OVER_TCP = "--mca pml ob1 --mca btl tcp,self".split()


def await_environment(job, key):
    def diagnose():
        report = mpiwhy("--json", job.pid).stdout
        print(report[:600])
        return f'"{key}": ' in report and json.loads(report)
    return wait_until(diagnose, f"a report with {key}")


def pid_of_rank_0(job):
    return mpiwhy_json("ranks", job.pid)["ranks"][0]["pid"]


def start_on_loopback(build, start, mode, recorded):
    """The job has a network of its own, so that the test can break it."""
    harness.need_root()
    alone = ["unshare", "--net", "sh", "-c", 'ip link set lo up; exec "$@"', "sh"]
    job = start([*alone, *OPENMPI.launcher(2), *OVER_TCP, "--mca", "btl_tcp_if_include", "lo",
                 build(OPENMPI, EXCHANGE), mode], recorded)
    job.wait_for_output("ready", 2)
    return job


def test_a_connection_over_a_dead_interface(build, start, tmp_path):
    harness.need_root()
    (tmp_path / "go").touch()
    job = start([harness.PROGRAMS / "environment/dead_interface.sh", *OPENMPI.launcher(2), *OVER_TCP,
                 build(OPENMPI, EXCHANGE), "unconnected"], recorded=False)
    report = await_environment(job, "connections")
    [connection] = report["environment"]["connections"]
    assert (report["verdict"], causes(report)) == ("stalled", [("inside-mpi", [0, 1])])
    assert [connection[key] for key in ("rank", "state", "address", "interface")] == [
        0, "connecting", "172.17.0.1", "docker0"]
    assert "btl_tcp_if_include" in report["findings"][0]["help"]

    # On a network of which the kernel knows nothing, the queues still show that the calls match.
    harness.learn(job)
    parts = parts_of(save(job.pid, tmp_path / "job"))
    (tmp_path / "job").write_text(text_of(part | {"connections": None} if "rank" in part else part for part in parts))
    report = mpiwhy_json(tmp_path / "job")
    assert (causes(report), report["environment"]) == ([("inside-mpi", [0, 1])], {})


def test_a_lost_message_is_not_taken_for_a_cycle_of_receives(build, start, tmp_path):
    job = start_on_loopback(build, start, "connected", recorded=False)
    subprocess.run(["nsenter", "--net", "--target", str(job.pid), *"tc qdisc add dev lo root pfifo limit 0".split()],
                   check=True)
    (tmp_path / "go").touch()
    # The launcher's own connections may be caught by the outage too.
    report = await_environment(job, "connections")
    assert causes(report) == [("inside-mpi", [0, 1])]
    assert {found["state"] for found in report["environment"]["connections"]} == {"unacknowledged"}


def test_a_full_window_is_no_fault_of_the_network(build, start, tmp_path):
    job = start_on_loopback(build, start, "full", recorded=True)
    (tmp_path / "go").touch()
    probe_timer = " 04:"
    sockets = Path(f"/proc/{pid_of_rank_0(job)}/net/tcp")
    wait_until(lambda: probe_timer in sockets.read_text(), "the window to fill")
    report = mpiwhy_json(job.pid)
    assert (causes(report), report["environment"]) == ([("outside-mpi", [1])], {})


def test_python_under_the_launcher_of_another_mpi(start, monkeypatch):
    """Without a cache no queues can be read, as with an MPI whose layout cannot be learned."""
    script = "from mpi4py import MPI; print('ready', flush=True); MPI.COMM_WORLD.recv()"
    job = start([*MPICH.launcher(2), python_with_mpi4py(), "-c", script], recorded=False)
    job.wait_for_output("ready", 2)
    monkeypatch.setenv("XDG_CACHE_HOME", os.devnull)
    report = await_environment(job, "singletons")
    assert causes(report) == [("wrong-launcher", [0, 1])]
    assert "uses Open MPI" in report["message"] and "launcher of MPICH" in report["message"]


def test_the_watcher_names_a_leftover_whose_rank_is_unknown(start):
    script = "env -i perl -e 'sleep 1000' secret &"
    job = start([harness.MPIWHY, "run", "--timeout", "0.5", "--kill", "--", *MPICH.launcher(1), "sh", "-c", script],
                recorded=False)
    job.wait_for_output("the job goes on")
    assert "(perl), which one of them started" in job.output()
    assert "the cause" not in job.output() and "secret" not in job.output()


def test_a_leftover_on_another_node(cluster, build):
    node1, node2 = cluster.nodes[:2]
    job = node1.start([*cluster.launcher(MPICH, 2, [node1, node2]),
                       build(MPICH, harness.SOURCE / "examples/leftover_process.c")], recorded=False)
    report = await_report(node1, job.pid, lambda report: causes(report) == [("leftover-process", [1])])
    assert [(left["host"], left["pid"]) for left in report["environment"]["leftovers"]] == [
        ("node2", *node2.pids("sleep"))]


def test_the_zombie_of_a_killed_rank_gives_its_signal(build, start):
    job = start([*MPICH.launcher(2), "-disable-auto-cleanup", build(MPICH, EXCHANGE), "connected"])
    job.wait_for_output("ready", 2)
    pid = pid_of_rank_0(job)
    daemon = int(Path(f"/proc/{pid}/stat").read_text().split()[3])
    os.kill(daemon, signal.SIGSTOP)
    os.kill(pid, signal.SIGKILL)
    (job.log.parent / "go").touch()
    report = await_environment(job, "signal")
    assert report["message"].startswith("rank 0 has been killed by SIGKILL")
    assert [(rank["rank"], rank["how"], rank["signal"]) for rank in report["environment"]["ended"]] == [
        (0, "killed", signal.SIGKILL)]
    os.kill(daemon, signal.SIGCONT)


def test_a_wrapper_that_outlives_its_program_is_not_called_slow(build, start, tmp_path):
    job = start([*MPICH.launcher(2), "sh", "-c", '"$0" connected; sleep 1000; :', build(MPICH, EXCHANGE)])
    job.wait_for_output("ready", 2)
    os.kill(pid_of_rank_0(job), signal.SIGKILL)
    (tmp_path / "go").touch()
    text = wait_until(lambda: "rank 0 has no MPI program" in (text := mpiwhy(job.pid).stdout) and text, "the report")
    assert text.startswith("stalled") and "slow" not in text and "+0x" not in text


def test_a_reaped_rank_is_not_said_to_be_killed_although_its_cgroup_had_a_kill(build, start, tmp_path):
    """mpiwhy gets a made-up tree of cgroups, since a test must not run this machine out of memory."""
    harness.need_root()
    job = start([*OPENMPI.launcher(2), "--enable-recovery", build(OPENMPI, EXCHANGE), "connected"])
    job.wait_for_output("ready", 2)
    os.kill(pid_of_rank_0(job), signal.SIGKILL)
    (tmp_path / "go").touch()
    await_environment(job, "ended")
    events = tmp_path / "cgroups" / Path("/proc/self/cgroup").read_text().split("0::/")[1].strip() / "memory.events"
    events.parent.mkdir(parents=True)
    events.write_text("oom 1\noom_kill 1\n")
    report = json.loads(subprocess.check_output(
        ["unshare", "--mount", "sh", "-c", 'mount --bind cgroups /sys/fs/cgroup; "$0" --json "$1"; :', harness.MPIWHY,
         str(job.pid)], cwd=tmp_path))
    assert report["environment"]["ended"] == [{"rank": 0, "how": "unknown", "oom_kills": 1}]
    assert "no record of a normal exit" in report["message"] and "lack of memory" in report["findings"][0]["help"]
