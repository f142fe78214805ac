"""No inspection cuts a large transfer short.

MPIWHY_TEST_INSPECTIONS sets the number of inspections of each kind of transfer, as `make check-transfers` does.
A quarter of them go to each job. `pytest -s` prints the counts.
"""

import itertools
import os
import re
import subprocess

import pytest

from odd_rank_states import without_perf
from harness import MPICH, MPIWHY, TIMEOUT_S, learn

KINDS = ["pipe", "writev", "unix send", "tcp sendmsg", "tty", "sendfile to a socket", "splice", "MSG_WAITALL",
         "tcp recvmsg", "sendfile", "copy_file_range", "getrandom", "/dev/urandom", "/dev/zero", "preadv", "MPI-IO"]
JOBS = [(mode, perf, recorder) for mode in ("nothing", "computes") for perf in ("perf", "no_perf")
        for recorder in ("recorder", "plain")] + [("waits", "no_perf", "recorder")]
INSPECTIONS = max(1, int(os.environ.get("MPIWHY_TEST_INSPECTIONS", 4)) // 4)


@pytest.mark.parametrize("mode, perf, recorder", JOBS)
def test_no_transfer_is_cut_short(mode, perf, recorder, build, start, tmp_path):
    (tmp_path / "kind").write_bytes(b"\0")
    job = start([*MPICH.launcher(2 if mode == "waits" else 1), build(MPICH, "safety/transfers.c"), mode],
                recorded=recorder == "recorder")
    job.wait_for_output("kind 0 begins")
    learn(job)
    mpiwhy = without_perf(build) if perf == "no_perf" else [MPIWHY]
    commands = itertools.cycle(["stacks", "queues"])
    for number in range(len(KINDS)):
        job.wait_for_output(f"kind {number} begins")
        for command in itertools.islice(commands, INSPECTIONS):
            subprocess.run([*mpiwhy, command, str(job.pid)], stdout=subprocess.DEVNULL, check=True,
                           timeout=TIMEOUT_S)
        with open(tmp_path / "kind", "r+b") as wanted:
            wanted.write(bytes([number + 1]))
    assert job.wait() == 0, job.output()
    calls, wrong = zip(*re.findall(r": (\d+) calls, (\d+) wrong", job.output()))
    print(f"\n{mode}, {perf}, {recorder}: {INSPECTIONS} inspections of each kind, {sum(map(int, calls))} calls")
    assert dict(zip(KINDS, map(int, wrong))) == dict.fromkeys(KINDS, 0)
