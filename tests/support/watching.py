"""Helpers for the tests of the watcher."""

import json
import os
import re
import signal
from pathlib import Path

import harness

HANGS = harness.SOURCE / "tests/hangs"
KEYS = {"format": int, "event": str, "timestamp": float, "job_id": int, "ProducerName": str, "rank": int, "size": int,
        "message": str, "cause": str, "culprits": str, "waiting": str, "call": str, "place": str, "seconds": float,
        "usual_seconds": float, "stack": str, "earlier_calls": str, "status": int, "withheld": int, "dropped": int}


def watched(command, *options):
    """The words of `mpiwhy run`, with its events in the job's directory."""
    return [harness.MPIWHY, "run", "--events=events", *options, "--", *command]


def parse_events(text):
    lines = text.splitlines(keepends=True)
    assert all(line.endswith("\n") and len(line.encode()) < 4000 for line in lines)
    events = list(map(json.loads, lines))
    assert all({key: type(value) for key, value in event.items()} == KEYS for event in events)
    return events


def events_in(directory):
    """All but anomalies, which a loaded machine can cause at any time."""
    path = directory / "events"
    return [event for event in parse_events(path.read_text() if path.exists() else "") if event["event"] != "anomaly"]


def kinds_in(directory):
    return [event["event"] for event in events_in(directory)]


def await_event(directory, kind):
    return harness.wait_until(lambda: [event for event in events_in(directory) if event["event"] == kind], kind)[0]


def watcher_of(job):
    def find():
        children = Path(f"/proc/{job.pid}/task/{job.pid}/children").read_text().split()
        return [int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "mpiwhy-watcher\n"]
    return harness.wait_until(find, "the watcher")[0]


def voluntary_switches(pid):
    """A rank that spins gives up its CPU voluntarily only when it is stopped."""
    return int(re.search(r"\nvoluntary_ctxt_switches:\s+(\d+)", Path(f"/proc/{pid}/status").read_text())[1])


def await_sleeps(thread, count):
    before = voluntary_switches(thread)
    harness.wait_until(lambda: voluntary_switches(thread) >= before + count, f"{count} sleeps of thread {thread}")


def await_progress_checks(watcher, count):
    """The thread that makes them sleeps after each."""
    def find_thread():
        return [task.name for task in Path(f"/proc/{watcher}/task").iterdir()
                if (task / "comm").read_text() == "watch-loop\n"]
    await_sleeps(harness.wait_until(find_thread, "the watcher's thread")[0], count + 1)


def rank_pids(job):
    return [rank["pid"] for rank in harness.mpiwhy_json("ranks", job.pid)["ranks"]]


def send(pids, number=signal.SIGKILL):
    for pid in pids:
        os.kill(pid, number)
