"""The Python interpreters that are tested, and ways to read their frames from a snapshot."""

import dataclasses
import json
import os
import signal
from pathlib import Path

import core_files
import harness
import snapshots

PROGRAMS = harness.PROGRAMS / "python"


@dataclasses.dataclass(frozen=True)
class Python:
    name: str
    prefix: Path
    version: str

    def __str__(self):
        return self.name

    def executable(self):
        return harness.need(f"{self.prefix}/bin/python{self.version}")


DEBIAN = Python("debian", Path("/usr"), "3")
CONDA = {minor: Python(f"3.{minor}", harness.CONDA / f"python3.{minor}", f"3.{minor}") for minor in range(9, 15)}
ALL = [DEBIAN, *CONDA.values()]
WITH_MPI4PY_4 = Python("conda", harness.CONDA / "mpi4py", "3")
WITH_NUMPY = [DEBIAN, WITH_MPI4PY_4]


def launch(start, executable, script, *arguments, **options):
    """Starts a job of one rank, which need not use MPI."""
    return start([*harness.MPICH.launcher(1), *executable, script, *arguments], recorded=False, **options)


def printed(job, word):
    """The JSON values on the job's lines that begin with the word."""
    return [json.loads(line.removeprefix(word)) for line in job.output().splitlines() if line.startswith(word)]


def saved_rank(targets, path):
    """The first rank of a snapshot, with each `stack` as a list of places, innermost first."""
    done = harness.mpiwhy("snapshot", *targets, "-o", path)
    assert done.returncode == 0, done.stderr
    places, stacks, place = {}, {}, {}
    for part in snapshots.parts_of(path):
        if "place" in part:
            places[part["place"]] = place = place | part
        elif "frames" in part:
            stacks[part["stack"]] = [places[number] for number in part["frames"]]
        elif "rank" in part:
            for row in part.get("threads", []) + part.get("errors", []):
                row["stack"] = stacks.get(row.get("stack"), [])
            return part


def saved_while_stopped(job, path):
    """The same, without the seconds for which mpiwhy watches a job that is not stopped."""
    pids = core_files.pids_of(job)
    core_files.stop(pids)
    rank = saved_rank([job.pid], path)
    for pid in pids:
        os.kill(pid, signal.SIGCONT)
    return rank


def lines_of(stack):
    """As the test programs print the frames that `traceback` gives them."""
    return [[place["function"], place["file"], place["line"]] for place in stack
            if place.get("python") and place.get("file")]


def callee_of(stack):
    """The compiled function that the innermost Python frame has called, or None."""
    innermost = next((place for place in stack if place.get("python")), {"file": True})
    return None if innermost.get("file") else innermost["function"]
