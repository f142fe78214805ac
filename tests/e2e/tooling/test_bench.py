"""`make bench` judges its figures rightly, and its trials still run. No time is asserted."""

import os
import shutil
import subprocess
import sys

import pytest

from harness import BUILD, TIMEOUT_S, SOURCE, descendants

MADE_UP = """
from table import *
from trials import Trial, check

def paired(target):
    def measure(bench):
        order = []
        ours, peer = bench.interleave(lambda: order.append("a") or 10, lambda: order.append("b") or 40, pairs=3)
        yield Row("".join(order), "ms", ours, target, "peer", peer)
    return measure

def endless(bench):
    with bench.job(["sh", "-c", "setsid sleep 600 & echo started; wait"]) as job:
        job.wait_for_output("never")

TRIALS = [Trial("faster", paired(times_faster(4))), Trial("slower", paired(ratio_at_most(0.2))),
          Trial("wrong", lambda bench: bench.run(["false"])), Trial("endless", endless, deadline_s=1)]
"""


def bench(directory, *arguments):
    return subprocess.run([sys.executable, "-B", directory / "main.py", "--build", BUILD, *arguments],
                          capture_output=True, text=True, timeout=3 * TIMEOUT_S)


@pytest.mark.parametrize("trial, status, text", [
    ("faster", 0, "| abbaab | 10 ms | peer: 40 ms | 4 times faster | at least 4 times faster | yes |"),
    ("slower", 1, "| 0.25 times | at most 0.2 times | NO |"),
    ("wrong", 2, "made_up/wrong failed: `false` gave 1"),
    ("endless", 2, "it took more than 1 s"),
    ("absent", 2, "no trial matches"),
])
def test_a_made_up_trial(trial, status, text, tmp_path):
    directory = shutil.copytree(SOURCE / "bench", tmp_path / "bench", copy_function=shutil.copyfile)
    directory.chmod(0o700)
    (directory / "made_up_rows.py").write_text(MADE_UP)
    done = bench(directory, f"made_up/{trial}")
    assert done.returncode == status and text in done.stdout + done.stderr
    assert not descendants(os.getpid())


@pytest.mark.slow
def test_a_real_trial_gets_the_right_answers():
    done = bench(SOURCE / "bench", "--pairs", "1", "inspection/recorded/queue")
    assert done.returncode in (0, 1) and not done.stderr, done.stderr
    assert "| Listing 100,000 unexpected messages" in done.stdout


def test_simulated_agents_are_merged_and_saved(tmp_path):
    def output(*command, status=0):
        done = subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S)
        assert done.returncode == status, done.stderr
        return done.stdout

    simulator, stream, saved = BUILD / "bench" / "simulated_cluster", tmp_path / "agents", tmp_path / "job.jsonl"
    stream.write_text(output(simulator, "agents", "30", "20", "1"))
    report = output(simulator, "diagnose", stream, saved)
    assert report.startswith("deadlock: rank 310 never entered MPI_Allreduce (collective #8 on row)")
    assert "for 580 ranks in MPI_Allreduce (collective #8 on MPI_COMM_WORLD)" in report
    assert output(BUILD / "mpiwhy", saved, status=1) == report
