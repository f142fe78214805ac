"""What an inspection of programs/safety/odd_rank_states.c must find, and a DLL that prolongs an inspection."""

import json

from harness import MPICH, MPIWHY, PROGRAMS, mpiwhy, wait_until

ODD_RANK_STATES = PROGRAMS / "safety/odd_rank_states.c"
RECEIVE_LINE = next(number for number, line in enumerate(ODD_RANK_STATES.read_text().splitlines(), 1)
                    if "MPI_Recv" in line)


def slow_dll(build):
    return build(MPICH, "safety/slow_dll.c", "-shared", "-fPIC", "-Wl,--as-needed")


def without_perf(build):
    """The mpiwhy command where it cannot sample a running thread, and so has to stop it."""
    return [build(MPICH, "no_perf.c", "-Wl,--as-needed"), MPIWHY]


def await_hang(job, run=mpiwhy):
    """Returns the diagnosis, once both ranks are in their receives."""
    job.wait_for_output("ready", 2)

    def both_receive():
        frames = json.loads(run("stacks", job.pid, "--json").stdout)["frames"]
        return {rank for frame in frames if frame.get("function") == "MPI_Recv" for rank in frame["ranks"]} == {0, 1}
    wait_until(both_receive, "both ranks to block")
    run("learn", job.pid)
    return json.loads(run(job.pid, "--json").stdout)


def assert_explained(report, verdict):
    assert (report["verdict"], report["findings"][0]["cause"]) == (verdict, "tag-mismatch"), report


def blocked_lines(report):
    return {line.get("line") for finding in report["findings"] for line in finding["evidence"]
            if line["kind"] == "blocked"}


def notes(report):
    return " ".join(note["why"] for note in report["notes"])
