"""Ranks in a frozen cgroup are read and stay frozen, and the watcher does not take them for stalled."""

import os
import re
import tempfile
import time
from pathlib import Path

import pytest

from odd_rank_states import notes
from harness import MPICH, end_descendants, mpiwhy_json, wait_until
from print_rank_ids import tracer
from watching import kinds_in, rank_pids, watched

TIMEOUT_S = 4


class Freezer:
    """A cgroup below the one that the test runs in."""

    def __init__(self, controller, mounts, switch, positions, witness, when_frozen):
        ours = re.search(rf"^\d+:{controller}:(.*)", Path("/proc/self/cgroup").read_text(), re.M)
        homes = [mount + ours[1] for mount in mounts if ours and os.access(f"{mount}{ours[1]}/cgroup.procs", os.W_OK)]
        if not homes:
            pytest.skip("needs a cgroup that it may divide")
        self.group = Path(tempfile.mkdtemp(prefix="mpiwhy-test-", dir=homes[0]))
        self.switch, self.positions = self.group / switch, positions
        self.is_frozen = lambda: when_frozen in (self.group / witness).read_text()

    def freeze(self, pids):
        for pid in pids:
            (self.group / "cgroup.procs").write_text(str(pid))
        self.switch.write_text(self.positions[1])
        wait_until(self.is_frozen, "the cgroup to freeze")

    def thaw(self):
        self.switch.write_text(self.positions[0])


@pytest.fixture(ids=["v1", "v2"], params=[
    ("freezer", ["/sys/fs/cgroup/freezer"], "freezer.state", ["THAWED", "FROZEN"], "freezer.state", "FROZEN"),
    ("", ["/sys/fs/cgroup", "/sys/fs/cgroup/unified"], "cgroup.freeze", ["0", "1"], "cgroup.events", "frozen 1")])
def freezer(request, start):
    freezer = Freezer(*request.param)
    yield freezer
    freezer.thaw()
    end_descendants()
    wait_until(lambda: not (freezer.group / "cgroup.procs").read_text(), "the cgroup to empty")
    freezer.group.rmdir()


def test_frozen_ranks(freezer, build, start, tmp_path):
    command = [*MPICH.launcher(2), build(MPICH, "pauses.c")]
    job = start(watched(command, "--kill", f"--timeout={TIMEOUT_S}"), recorded=False)
    job.wait_for_output("ready", 2)
    freezer.freeze(pids := rank_pids(job))
    time.sleep(TIMEOUT_S + 2)
    assert kinds_in(tmp_path) == ["start"]
    report = mpiwhy_json(job.pid)
    assert report["verdict"] != "deadlock" and "frozen" in notes(report)
    assert [frame["ranks"] for frame in mpiwhy_json("stacks", job.pid)["frames"]
            if frame.get("function") == "main"] in ([[0, 1]], [[0], [1]], [[1], [0]])
    assert freezer.is_frozen() and list(map(tracer, pids)) == [0, 0]
    freezer.thaw()
    (tmp_path / "stop").touch()
    assert job.wait() == 0, job.output()
