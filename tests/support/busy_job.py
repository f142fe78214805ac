"""Starts programs/safety/busy_job.c, and checks what it has computed."""

import ctypes
import os
import re
import signal
from pathlib import Path

from print_rank_ids import announced_pids

RANKS = 2


def thread_statuses(pid):
    """The state and the tracer of each thread."""
    for tid in os.listdir(f"/proc/{pid}/task"):
        try:
            status = Path(f"/proc/{pid}/task/{tid}/status").read_text()
        except (FileNotFoundError, ProcessLookupError):
            continue
        yield re.search(r"State:\t(.)", status)[1], int(re.search(r"TracerPid:\t(\d+)", status)[1])


class BusyJob:
    def __init__(self, start, build, mpi, recorded):
        self.job = start([*mpi.launcher(RANKS), build(mpi, "safety/busy_job.c")], recorded)
        self.pid, self.pids = self.job.pid, announced_pids(self.job, RANKS)
        self.signals = 0

    def signal(self):
        for pid in self.pids:
            assert ctypes.CDLL(None).sigqueue(pid, signal.SIGRTMIN, ctypes.c_long(self.signals)) == 0
        self.signals += 1

    def tracers(self):
        return {tracer for pid in self.pids for _, tracer in thread_statuses(pid)} - {0}

    def is_stopped(self):
        return all(status == ("T", 0) for pid in self.pids for status in thread_statuses(pid))

    def is_free(self):
        return not any(state in "tT" or tracer for pid in self.pids for state, tracer in thread_statuses(pid))

    def finish(self):
        """Checks the result and the signals. Returns how often epoll_wait was interrupted."""
        (self.job.log.parent / "stop").touch()
        assert self.job.wait() == 0, self.job.output()
        told = re.findall(r"rank (\d): (\d+) steps, value (\d+), (\d+) signals, (\d+) inter", self.job.output())
        _, steps, values, signals, interruptions = zip(*sorted(tuple(map(int, row)) for row in told))
        first, second = 0, 1
        for step in range(steps[0]):
            first, second = (first * 30 + second + step) % 2**32, (second * 30 + first + step) % 2**32
        assert (values, signals) == ((first, second), (self.signals,) * RANKS)
        return sum(interruptions)
