"""Reads what programs/print_rank_ids.c prints, and what /proc says of its processes."""

import re
from pathlib import Path

from harness import BUILD, wait_until

STARTER = BUILD / "mpiwhy-run"
RECORDER = str((BUILD / ".libs/libmpiwhy-recorder.so").resolve())
# The command after it keeps the shell from replacing itself with the program.
WRAPPER = ["sh", "-c", '"$@"; exit', "wrapper"]


def answers(job, ranks):
    def whole_answers():
        found = sorted(re.findall(r"world (\d) rank (\d+) is (\d+) with \[(.*)\]", job.output()))
        return len(found) >= ranks and found
    job.wait_for_output(" with [", ranks)
    return wait_until(whole_answers, "the rest of a line")


def true_pids(job, ranks):
    return [int(pid) for _, _, pid, _ in answers(job, ranks)]


def announced_pids(job, ranks):
    """For programs that print just "rank R is PID"."""
    job.wait_for_output(" is ", ranks)
    return [int(pid) for _, pid in sorted(re.findall(r"rank (\d) is (\d+)", job.output()))]


def preloads(job, ranks):
    return [preload for *_, preload in answers(job, ranks)]


def stat(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    except (FileNotFoundError, ProcessLookupError):
        return ["X", "0"]


def state(pid):
    return stat(pid)[0]


def parent(pid):
    return int(stat(pid)[1])


def tracer(pid):
    return int(re.search(r"TracerPid:\s*(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def alive(pids):
    return [pid for pid in pids if state(pid) not in "ZX"]


def script(path, text):
    path.write_text(f"#!/bin/sh\n{text}\n")
    path.chmod(0o755)
    return path
