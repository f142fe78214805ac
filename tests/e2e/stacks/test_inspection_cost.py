"""An inspection does no more than it must. What that saves is measured in bench/."""

import json
import os
import re
import signal
import subprocess

from harness import MPICH, MPIWHY, TIMEOUT_S, mpiwhy, mpiwhy_json, need, wait_until
from reports import WRONG_TAG, wait_for_wrong_tag
from print_rank_ids import state

RANKS = 4


def traced_diagnosis(job, log):
    traced = subprocess.run([need("strace"), "-f", "-e", "trace=openat,ptrace,connect,perf_event_open", "-o", log,
                             MPIWHY, "--json", "--cost", str(job.pid)], stdout=subprocess.PIPE, timeout=TIMEOUT_S)
    return json.loads(traced.stdout), log.read_text()


def test_a_diagnosis_stops_ranks_only_where_it_must_and_tells_the_cost(build, start, tmp_path):
    job = start([*MPICH.launcher(RANKS), build(MPICH, WRONG_TAG)])
    wait_for_wrong_tag(job)
    pids = [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]

    report, calls = traced_diagnosis(job, tmp_path / "calls")
    assert report["verdict"] == "deadlock" and report["held_seconds"] > 0
    assert [calls.count(f"/proc/{pid}/maps") for pid in pids[1:]] == [1] * (RANKS - 1)
    assert "AF_INET" not in calls  # no debuginfod server is set, so none may be asked
    samples = len(re.findall(r"perf_event_open\(.* = \d+$", calls, re.MULTILINE))
    if samples:  # every inspection samples the ranks, but the first needs no stop
        assert sum(calls.count(f"PTRACE_SEIZE, {pid},") for pid in pids) < samples

    assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "job").returncode == 0
    assert re.search(r"stopped a rank for at most \d", mpiwhy("--cost", tmp_path / "job").stdout)
    assert mpiwhy_json("--cost", tmp_path / "job")["held_seconds"] > 0
    assert "held_seconds" not in mpiwhy_json(tmp_path / "job")

    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(state(pid) == "T" for pid in pids), "the ranks to stop")
    report, calls = traced_diagnosis(job, tmp_path / "calls")
    assert report["verdict"] == "deadlock" and "PTRACE_SEIZE" not in calls
    assert [calls.count(f"/proc/{pid}/task/{pid}/syscall") for pid in pids] == [1] * RANKS  # one inspection
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
