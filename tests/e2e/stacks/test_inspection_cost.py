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


def test_a_stopped_job_takes_one_inspection_which_tells_its_cost(build, start, tmp_path):
    job = start([*MPICH.launcher(RANKS), build(MPICH, WRONG_TAG)])
    wait_for_wrong_tag(job)
    pids = [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(state(pid) == "T" for pid in pids), "the ranks to stop")

    traced = subprocess.run([need("strace"), "-f", "-e", "trace=openat,ptrace,connect", "-o", tmp_path / "calls",
                             MPIWHY, "--json", "--cost", str(job.pid)], stdout=subprocess.PIPE, timeout=TIMEOUT_S)
    report, calls = json.loads(traced.stdout), (tmp_path / "calls").read_text()
    assert report["verdict"] == "deadlock" and report["held_seconds"] > 0
    assert [calls.count(f"PTRACE_SEIZE, {pid},") for pid in pids] == [1] * RANKS
    assert calls.count(f"/proc/{pids[-1]}/maps") == 1
    assert "AF_INET" not in calls  # no debuginfod server is set, so none may be asked

    assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "job").returncode == 0
    assert re.search(r"stopped a rank for at most \d", mpiwhy("--cost", tmp_path / "job").stdout)
    assert mpiwhy_json("--cost", tmp_path / "job")["held_seconds"] > 0
    assert "held_seconds" not in mpiwhy_json(tmp_path / "job")
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
