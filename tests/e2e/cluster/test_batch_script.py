"""The example batch script, examples/watched.sbatch, submitted to a real Slurm."""

import os

import pytest

from harness import BUILD, MPICH, OPENMPI, SOURCE, mpiwhy_json, wait_until

RANKS = 4


@pytest.fixture
def submit(slurm, build):
    def submit(mpi, source, *arguments):
        return slurm.sbatch(SOURCE / "examples/watched.sbatch", slurm.mpi_option(mpi), build(mpi, source), *arguments,
                            env={"PATH": f"{BUILD}:{os.environ['PATH']}"})
    return submit


def test_a_deadlock_ends_the_job_and_is_explained(slurm, submit, tmp_path):
    job = submit(MPICH, SOURCE / "examples/wrong_tag.c")
    assert slurm.wait(job) == 124, slurm.output(job)
    assert "deadlock: rank 1 waits for tag 8 from rank 0, but rank 0 sent tag 7" in slurm.output(job)
    snapshot = tmp_path / f"mpiwhy-{job}.snapshot"
    saved = mpiwhy_json(snapshot)
    assert (saved["verdict"], saved["findings"][0]["cause"]) == ("deadlock", "tag-mismatch")
    assert [rank["host"] for rank in mpiwhy_json("ranks", snapshot)["ranks"]] == ["node1"] * 2 + ["node2"] * 2
    wait_until(lambda: not any(node.pids("wrong_tag") for node in slurm.compute), "the ranks to end")


def test_sigusr1_prints_a_report_and_leaves_the_job_running(slurm, submit):
    job = submit(OPENMPI, "print_rank_ids.c")
    slurm.wait_for_output(job, " with [", RANKS)
    slurm.login.output("scancel", "--batch", "--signal=USR1", job)
    slurm.wait_for_output(job, "outside MPI")
    assert slurm.show(job)["JobState"] == "RUNNING"
    assert sum(len(node.pids("print_rank_ids")) for node in slurm.compute) == RANKS
