"""Stops a job and dumps its ranks with gdb."""

import os
import signal
import subprocess

import harness
from harness import mpiwhy_json, wait_until
from print_rank_ids import state


def pids_of(job):
    return [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]


def stop(pids):
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(lambda: all(state(pid) == "T" for pid in pids), "the processes to stop")


def gcore(pids, directory):
    harness.end_watchers()
    dumps = [word for pid in pids for command in (f"attach {pid}", f"gcore core.{pid}", "detach")
             for word in ("-ex", command)]
    subprocess.run([harness.need("gdb"), "-nx", "-batch", "--readnever", "-iex", "set auto-solib-add off", *dumps],
                   cwd=directory, check=True, capture_output=True)
    return [directory / f"core.{pid}" for pid in pids]


def by_gcore(job, directory):
    pids = pids_of(job)
    stop(pids)  # so that they leave the CPU to gdb
    cores = gcore(pids, directory)
    harness.end_descendants()
    return cores
