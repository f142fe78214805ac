"""A recorded rank that exits leaves its last record, and only if that is certain to be its last."""

import json
import re
import shlex
import subprocess

import pytest

from harness import MPICH, OPENMPI, PROGRAMS, mpiwhy, wait_until
from print_rank_ids import alive

TOLERANT = {MPICH: ["-disable-auto-cleanup"], OPENMPI: ["--mca", "orte_allowed_exit_without_sync", "1"]}


@pytest.fixture(scope="module")
def command(build, tmp_path_factory):
    library = tmp_path_factory.mktemp("late") / "liblate.so"
    subprocess.run(["cc", "-shared", "-fPIC", PROGRAMS / "recorder/exit_handler_library.c", "-o", library], check=True)
    return lambda mpi, how: [*mpi.launcher(2), *TOLERANT[mpi], str(build(mpi, "recorder/exits.c", library)), how]


def saved_after_exit(job, how, path):
    """Rank 1 in a snapshot, with nothing left out for being like rank 0, and the snapshot's places."""
    job.wait_for_output(f" of {how} is ", 2)
    pids = dict(re.findall(rf"rank (\d) of {how} is (\d+)", job.output()))
    wait_until(lambda: not alive([int(pids['1'])]), "rank 1 to exit")
    done = mpiwhy("snapshot", pids["0"], "-o", path)
    assert done.returncode == 0, done.stderr
    parts = [json.loads(line) for line in path.read_text().splitlines()]
    first, second = (part for part in parts if "rank" in part)
    rank = first | second
    for key, rows in second.items():
        if isinstance(rows, list):
            bases = (first.get(key) or []) + [{}] * len(rows)
            rank[key] = [base | row for base, row in zip(bases, rows)]
    assert rank["presence"] == "gone"
    return rank, {part["place"]: part for part in parts if "place" in part}


@pytest.mark.parametrize("mpi, how, barriers", [(MPICH, "return", 2), (OPENMPI, "return", 2), (MPICH, "late", 3)],
                         ids=["mpich", "openmpi", "a call in the last exit handler"])
def test_the_record_has_every_call(command, start, tmp_path, mpi, how, barriers):
    rank, places = saved_after_exit(start(command(mpi, how)), how, tmp_path / "saved")
    world = rank["contexts"][0]
    assert (world["name"], world["local_rank"], world["steps"]) == ("MPI_COMM_WORLD", 1, barriers)
    assert [step["call"] for step in rank["steps"]] == ["MPI_Barrier"] * barriers
    assert all(step["site"] in places for step in rank["steps"])
    assert [(channel["peer"], channel["sent"]) for channel in rank["channels"]] == [(0, 3)]


@pytest.mark.parametrize("how", ["fork", "thread"])
def test_none_is_left_by_a_child_or_beside_another_thread(command, start, tmp_path, how):
    rank, _ = saved_after_exit(start(command(MPICH, how)), how, tmp_path / "saved")
    assert rank["contexts"] is None


def test_a_scripts_jobs_keep_their_records_apart(command, start, tmp_path):
    job = start(["sh", "-c", " ".join(shlex.join(command(MPICH, how)) + " &" for how in ("return", "_exit")) + " wait"])
    assert saved_after_exit(job, "return", tmp_path / "saved")[0]["contexts"]
    assert saved_after_exit(job, "_exit", tmp_path / "saved")[0]["contexts"] is None
