"""The job runs on when its recorder cannot do its work, and the report says what is missing."""

import os
import re

import pytest

from odd_rank_states import ODD_RANK_STATES, RECEIVE_LINE, assert_explained, await_hang, blocked_lines, notes
from harness import MPICH, OPENMPI, SOURCE, mpiwhy, mpiwhy_json, wait_until
from print_rank_ids import alive, announced_pids
from watching import rank_pids


def test_a_recorder_of_another_version(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, "recorder/damage.c", f"-I{SOURCE}"), "version"])
    job.wait_for_output("ready", 2)
    report = mpiwhy_json(job.pid)
    assert report["verdict"] != "deadlock" and "another version of the recorder" in notes(report)
    assert "another version of the recorder" in mpiwhy("queues", job.pid).stdout
    assert len(alive(rank_pids(job))) == 2


def test_a_rank_that_is_still_being_loaded_is_not_called_damaged(build, start, tmp_path):
    """The loader blocks as it opens a library, before it has relocated any."""
    os.mkfifo(tmp_path / "libm.so.6")
    job = start([*MPICH.launcher(1), "env", f"LD_LIBRARY_PATH={tmp_path}", build(MPICH, ODD_RANK_STATES)])
    wait_until(lambda: "ld-linux" in mpiwhy("stacks", "--json", job.pid).stdout, "the rank to be in the loader")
    assert "the recorder has not seen MPI_Init" in mpiwhy("queues", job.pid).stdout


def test_more_requests_than_the_record_holds(build, start, tmp_path):
    job = start([*OPENMPI.launcher(1), build(OPENMPI, "safety/too_many_requests.c")])
    job.wait_for_output("ready")
    assert "out of room" in notes(mpiwhy_json(job.pid))
    (tmp_path / "go").touch()
    assert job.wait() == 0 and "got 42" in job.output()


@pytest.mark.parametrize("mpi, recorded, verdict", [(OPENMPI, True, "deadlock"), (MPICH, False, "stalled")],
                         ids=["recorded", "unrecorded"])
def test_a_forked_child_is_not_taken_for_its_rank(mpi, recorded, verdict, build, start):
    job = start([*mpi.launcher(2), build(mpi, ODD_RANK_STATES), "fork"], recorded)
    report = await_hang(job)
    assert_explained(report, verdict)
    assert blocked_lines(report) == {RECEIVE_LINE}
    pids = announced_pids(job, 2)
    assert rank_pids(job) == alive(pids) == pids


def test_forks_while_another_thread_is_in_the_recorder(build, start):
    job = start([*MPICH.launcher(1), build(MPICH, "safety/forks_children.c")])
    assert job.wait() == 0 and re.search(r"(\d+) of \1 children", job.output())
