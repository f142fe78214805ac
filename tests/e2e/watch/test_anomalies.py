"""One slow step in a real job is blamed on the rank that was late. tests/unit/test_anomalies.c has the rules."""

import json
import os
import re
import signal
import time
from pathlib import Path

import pytest

import harness
from harness import MPICH, OPENMPI, mpiwhy, mpiwhy_json, wait_until
from reports import assert_refused
from watching import parse_events, watched

STEPS = harness.PROGRAMS / "anomalies/steps.c"
MANY_SITES = harness.PROGRAMS / "anomalies/many_sites.c"
PAIRS = harness.PROGRAMS / "anomalies/two_pairs.c"
SAMPLE = harness.SOURCE / "tests/samples/anomalies.v1.jsonl"
RANKS, LATE, SLOW_S = 3, 1, 1.5


def line_of(source, comment):
    (number,) = [number for number, line in enumerate(source.read_text().splitlines(), 1) if comment in line]
    return number


def anomalies_of(job):
    return [event for event in parse_events((job.log.parent / "events").read_text()) if event["event"] == "anomaly"]


def the_anomaly_of(job):
    job.wait_for_output("anomaly:")
    job.stop()
    (anomaly,) = anomalies_of(job)
    return anomaly


def assert_no_anomaly(job):
    assert job.wait() == 0, job.output()
    assert anomalies_of(job) == []


@pytest.fixture
def run_steps(build, start):
    def run_steps(mpi, exchange, delay, *more, rank=LATE, steps=100):
        command = [*mpi.launcher(RANKS), build(mpi, STEPS), exchange, delay, rank, steps, *more]
        return start(watched(command), recorded=False)
    return run_steps


@pytest.mark.parametrize("mpi, exchange, delay, steps, call, comment", [
    (OPENMPI, "allreduce", "sleep", 3000, "MPI_Allreduce", "ends a step"),
    (MPICH, "allreduce", "spin", 100, "MPI_Allreduce", "ends a step"),
    (MPICH, "halo", "sleep", 100, "MPI_Waitall", "ends a halo"),
    (OPENMPI, "polled", "sleep", 100, "MPI_Testall", "polls a halo"),
], ids=lambda value: getattr(value, "name", None))
def test_a_slow_step_is_blamed_on_its_rank_alone(mpi, exchange, delay, steps, call, comment, run_steps):
    job = run_steps(mpi, exchange, delay, "forever", steps=steps)
    anomaly = the_anomaly_of(job)
    assert (anomaly["rank"], anomaly["waiting"], anomaly["call"]) == (LATE, "0,2", call)
    assert f"steps.c:{line_of(STEPS, comment)}" in anomaly["place"]
    assert anomaly["seconds"] >= SLOW_S - 0.05 and anomaly["usual_seconds"] < 0.1
    assert re.match(r"MPI_\w+ at steps.c:\d+", anomaly["earlier_calls"])
    assert job.output().count(f"anomaly: rank {LATE} spent ") == 1


def test_a_rank_that_is_late_by_many_short_calls_is_blamed(run_steps):
    anomaly = the_anomaly_of(run_steps(MPICH, "allreduce", "chatter", "forever"))
    assert (anomaly["rank"], anomaly["cause"], anomaly["waiting"]) == (LATE, "late", "0,2")


def test_of_several_busy_ranks_the_awaited_one_is_blamed(build, start):
    anomaly = the_anomaly_of(start(watched([*MPICH.launcher(4), build(MPICH, PAIRS), "chatter"]), recorded=False))
    assert (anomaly["rank"], anomaly["cause"], anomaly["waiting"]) == (3, "late", "2")
    assert "late too" not in anomaly["message"]


def test_busy_ranks_are_not_blamed_for_the_deadlock_of_others(build, start):
    job = start(watched([*MPICH.launcher(4), build(MPICH, PAIRS), "deadlock"]), recorded=False)
    job.wait_for_output("\ndeadlock: ")
    assert "kept ranks 2-3 waiting" not in job.output() + mpiwhy("--json", job.pid).stdout


def test_a_step_that_is_slow_on_all_ranks_has_no_culprit(run_steps):
    assert_no_anomaly(run_steps(MPICH, "allreduce", "spin", rank=-1))


def test_a_suspended_rank_is_no_culprit(run_steps):
    job = run_steps(MPICH, "allreduce", "stop")
    job.wait_for_output(f"rank {LATE} is process")
    pid = int(re.search(rf"rank {LATE} is process (\d+)", job.output())[1])
    wait_until(lambda: "\nState:\tT" in Path(f"/proc/{pid}/status").read_text(), "the rank to stop")
    time.sleep(SLOW_S)  # the suspension itself
    os.kill(pid, signal.SIGCONT)
    assert_no_anomaly(job)


def test_a_compute_interval_that_never_ends_is_reported_with_its_stack(build, start, tmp_path):
    job = start(watched([*MPICH.launcher(2), build(MPICH, MANY_SITES)]), recorded=False)
    job.wait_for_output("anomaly: rank 1 has spent")
    slow_line = line_of(MANY_SITES, "the slow line")
    job.wait_for_output(f"pause < many_sites.c:{slow_line} in main")
    # While rank 0 is starved of CPU, a single inspection takes the job for paused.
    report = wait_until(lambda: "anomalies" in (found := mpiwhy_json(job.pid)) and found, "a report that shows it")
    assert (report["verdict"], report["findings"][0]["cause"]) == ("stalled", "outside-mpi")
    (anomaly,) = report["anomalies"]
    assert (anomaly["rank"], anomaly["ongoing"], anomaly["waiting"]) == (1, True, [0])
    assert anomaly["line"] == line_of(MANY_SITES, "ends a step")
    assert slow_line in [frame.get("line") for frame in anomaly["stack"]]
    assert job.output().count("anomaly:") == 1


def test_a_later_inspection_shows_it_and_a_snapshot_keeps_it(build, start, tmp_path):
    """MPICH spins, and only the CPU time of those that waited shows afterwards that the job was not paused."""
    job = start([*MPICH.launcher(RANKS), build(MPICH, STEPS), "halo", "sleep", LATE, 100, "forever"])
    job.wait_for_output("the slow step is over")
    note = rf"^note: anomaly .* ago: rank {LATE} spent .* after MPI_Waitall at steps.c:\d+, .*; ranks 0,2 waited"
    wait_until(lambda: re.search(note, mpiwhy(job.pid).stdout, re.MULTILINE), "the note")
    assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "saved").returncode == 0
    job.stop()
    report = mpiwhy_json(tmp_path / "saved")
    (anomaly,) = report["anomalies"]
    assert (report["verdict"], anomaly["kind"], anomaly["rank"]) == ("running", "gap", LATE)
    assert [call["call"] for call in anomaly["before"]] == ["MPI_Waitall", *["MPI_Irecv", "MPI_Isend"] * 2]
    assert anomaly["after"]["call"] == "MPI_Irecv" and anomaly["age"] >= anomaly["seen"] >= SLOW_S - 0.05


@pytest.mark.parametrize("damage", ["pointer", "noise"])
def test_damaged_statistics_leave_the_verdict_alone(damage, build, start):
    job = start([*MPICH.launcher(2), build(MPICH, "anomalies/damaged_statistics.c", f"-I{harness.SOURCE}"), damage])
    job.wait_for_output("ready", 2)
    report = mpiwhy_json(job.pid)
    assert (report["verdict"], report["findings"][0]["cause"], report["notes"]) == ("deadlock", "wait-cycle", [])
    job.wait_for_output("deadlock: ")


def edited_sample(directory, **changes):
    head, rest = SAMPLE.read_text().split("\n", 1)
    parsed = json.loads(head)
    parsed["anomalies"][0] |= changes
    (directory / "edited").write_text(f"{json.dumps(parsed)}\n{rest}")
    return directory / "edited"


def test_a_saved_anomalys_text_stays_text(tmp_path):
    done = mpiwhy(edited_sample(tmp_path, file="a\x1b[2J\n.c"))
    (note,) = [line for line in done.stdout.splitlines() if "anomaly" in line]
    assert done.returncode == 0 and "\x1b" not in note and "ranks 0,2 waited" in note


@pytest.mark.parametrize("changes", [{"rank": RANKS}, {"kind": "damaged"}, {"call": None},
                                     {"waiting": [{"first": 2, "last": 0}]}], ids=str)
def test_a_damaged_anomaly_is_refused(changes, tmp_path):
    assert_refused(mpiwhy(edited_sample(tmp_path, **changes)), "is damaged at line 1")
