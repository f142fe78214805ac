"""A job that makes progress is told of when some ranks stand still or stay in one loop, and is never killed."""

import re
import signal

import harness
from watching import await_progress_checks, parse_events, watched, watcher_of

SOURCE = harness.SOURCE / "tests/programs/busy_ranks.c"
RETRIES, POLLS, WAITS_FOR_BUSY, SLEEPS, WAITS_FOR_SLEEPER = 0, 1, 6, 7, 8


def line_of(mark):
    return next(number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if f"/* {mark} */" in line)


def lines_of(rank, report):
    return [row.get("line") for row in report["evidence"] if rank in row["ranks"]]


def test_loops_and_long_waits_are_told_once(build, start, tmp_path):
    command = [*harness.OPENMPI.launcher(9), build(harness.OPENMPI, SOURCE)]
    job = start(watched(command, "--kill", "--timeout=2"), recorded=False)

    def notices():
        path = tmp_path / "events"
        return [event for event in parse_events(path.read_text() if path.exists() else "")
                if event["cause"] in ("loop", "wait")]
    harness.wait_until(lambda: {event["cause"] for event in notices()} == {"loop", "wait"}, "both notices")

    def full_report():
        harness.mpiwhy("snapshot", "-o", tmp_path / "job.jsonl", job.pid)
        report = harness.mpiwhy_json(tmp_path / "job.jsonl")
        looping = report.get("loop", {}).get("ranks", [])
        assert set(looping) <= {RETRIES, POLLS}
        return looping == [RETRIES, POLLS] and report["findings"] and "standing_still" in report and report
    report = harness.wait_until(full_report, "both loops")
    assert report["verdict"] == "running"
    assert report["loop"]["seconds"] >= 10 * report["loop"]["longest_seconds"] > 0
    assert line_of("AFTER_RETRIES") in lines_of(RETRIES, report)
    assert report["standing_still"]["ranks"] == [WAITS_FOR_BUSY]
    assert lines_of(WAITS_FOR_BUSY, report) == [line_of("WAITS_FOR_BUSY")]
    assert [(finding["cause"], finding["culprits"], finding["waiting"]) for finding in report["findings"]] == [
        ("outside-mpi", [SLEEPS], [WAITS_FOR_SLEEPER])]
    assert len(harness.mpiwhy(tmp_path / "job.jsonl").stdout.splitlines()) <= 40

    await_progress_checks(watcher_of(job), 4)
    assert sorted(event["cause"] for event in notices()) == ["loop", "wait"]
    assert job.process.poll() is None
    job.process.send_signal(signal.SIGTERM)
    harness.wait_until(lambda: re.search(r"got SIGTERM.*\nrunning: .*stayed in one loop", job.output()), "the report")


def test_a_repeated_receive_is_progress_without_the_recorder(mpi, build, start):
    job = start([*mpi.launcher(2), build(mpi, "sleepy_master.c")], recorded=False)
    job.wait_for_output("ready", 2)
    harness.learn(job)
    assert harness.mpiwhy_json(job.pid)["verdict"] == "running"
