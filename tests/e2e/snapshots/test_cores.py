"""The cores of a job give the live job's reports, and what they lack is named."""

import itertools
import json
import os
import random
import resource
import shutil
import signal
import struct
from pathlib import Path

import pytest

import harness
from core_files import by_gcore, gcore, pids_of, stop
from harness import MPICH, mpiwhy, mpiwhy_json, wait_until
from program_labels import command_for
from reports import LISTINGS, WRONG_TAG, assert_refused, reports, wait_for_wrong_tag
from print_rank_ids import state
from queue_scripts import QUEUES

PT_LOAD, PF_W = 1, 2


@pytest.fixture(autouse=True)
def remove_cores(tmp_path):
    yield
    for core in tmp_path.glob("core*"):
        core.unlink()


def by_kernel(job, directory):
    harness.need_local_cores()
    pids = pids_of(job)
    # Otherwise the launcher would kill the other ranks when the first dies. The watcher is left running, because it
    # may have the ranks stopped.
    others = [pid for pid in [job.pid, *harness.descendants(job.pid)] if pid not in pids]
    stop([pid for pid in others if Path(f"/proc/{pid}/comm").read_text() != "mpiwhy-watcher\n"])
    for pid in pids:
        resource.prlimit(pid, resource.RLIMIT_CORE, (resource.RLIM_INFINITY,) * 2)
        os.kill(pid, signal.SIGXCPU)
        wait_until(lambda: state(pid) == "Z" and len(os.listdir(f"/proc/{pid}/task")) == 1, "the core")
        if (directory / "core").exists():
            (directory / "core").rename(directory / f"core.{pid}")
    harness.end_descendants()
    return [directory / f"core.{pid}" for pid in pids]


@pytest.fixture
def hang(build, start):
    def hang(mpi=MPICH, recorded=True, program=None):
        job = start([*mpi.launcher(4), program or build(mpi, WRONG_TAG)], recorded)
        wait_for_wrong_tag(job)
        return job
    return hang


def diagnosis(*target):
    report = mpiwhy_json(*target)
    return report["verdict"], report["findings"]


def notes_of(rank, *target):
    return " ".join(note["why"] for note in mpiwhy_json(*target)["notes"] if rank in note["ranks"])


@pytest.mark.parametrize("recorded, dump", [(True, by_gcore), (False, by_gcore), (True, by_kernel)],
                         ids=["prepared-gcore", "plain-gcore", "prepared-kernel"])
def test_cores_give_the_live_reports(mpi, recorded, dump, hang, tmp_path):
    job = hang(mpi, recorded)
    live, (verdict, findings) = reports(LISTINGS, job.pid), diagnosis(job.pid)
    cores = dump(job, tmp_path)[::-1]
    assert (verdict, findings[0]["cause"]) == ("deadlock" if recorded else "stalled", "tag-mismatch")
    assert diagnosis(*cores) == (verdict, findings)
    assert reports(LISTINGS, *cores) == live
    assert mpiwhy("snapshot", "--data", *cores, "-o", tmp_path / "job").returncode == 0
    assert diagnosis(tmp_path / "job") == (verdict, findings)


def test_cores_prove_both_of_two_faults(build, start, tmp_path):
    source = harness.SOURCE / "tests/hangs/two_independent_faults.c"
    job = start(command_for(MPICH, source, build(MPICH, source)))
    wait_until(lambda: "also deadlocked" in mpiwhy(job.pid).stdout, "both faults")
    cores = by_gcore(job, tmp_path)
    assert [(found["cause"], found["proven"]) for found in diagnosis(*cores)[1]] == [
        ("tag-mismatch", True), ("wait-cycle", True)]
    assert "read from a core" in notes_of(0, *cores)


def segments_of(core):
    """The offset in the file of each program header, with its type, flags and size in the file."""
    with open(core, "rb") as file:
        (first,), (count,) = struct.unpack("32xQ", file.read(40)), struct.unpack("16xH", file.read(18))
        file.seek(first)
        return [(first + 56 * i, *struct.unpack("II24xQ16x", file.read(56))) for i in range(count)]


@pytest.mark.parametrize("dump", [by_gcore, by_kernel])
def test_a_missing_or_cut_off_core_is_named(dump, hang, tmp_path):
    cores = dump(hang(), tmp_path)
    assert notes_of(3, *cores[:3]) == "no core was given"
    assert_refused(mpiwhy(*cores, cores[0]), "cores of the same rank")
    assert_refused(mpiwhy("snapshot", "-o", *cores), "is a core")
    for length in cores[3].stat().st_size // 2, 5000, 100, 10, 0:
        os.truncate(cores[3], length)
        fault = f"{cores[3]} is {'cut off' if length else 'empty'}"
        assert fault in mpiwhy(*cores).stderr and fault in notes_of(3, *cores)
        assert diagnosis(*cores)[1][0]["cause"] == "tag-mismatch"
        ranks = mpiwhy_json("queues", *cores)["ranks"]
        assert ranks[1]["unexpected"][0]["tag"] == 7 and ranks[3]["receives"] is None
        assert_refused(mpiwhy(cores[3]), fault if length else "cut short")
    assert diagnosis(*cores[1:3])[0] != "deadlock"  # rank 0 may yet have sent tag 8


@pytest.mark.parametrize("dump", [by_gcore, by_kernel])
def test_a_core_cut_anywhere_gives_the_same_queues_or_none(dump, hang, tmp_path):
    core = dump(hang(recorded=False), tmp_path)[1]
    uncut = mpiwhy_json("queues", core, "--ranks", "1")["ranks"][0]
    size, count = core.stat().st_size, int(os.environ.get("MPIWHY_TEST_CUTS", 20))
    rng = random.Random(0)
    # What matters lies at the ends: the headers, the notes and the stack.
    distances = [int(size ** rng.random()) for _ in range(count)]
    for length in sorted({*distances, *(size - distance for distance in distances)}, reverse=True):
        os.truncate(core, length)
        done = mpiwhy("queues", core, "--ranks", "1", "--json")
        if not done.stdout:
            assert_refused(done, f"{core} is cut off")
            continue
        (rank,) = json.loads(done.stdout)["ranks"]
        assert all(rank[queue] == uncut[queue] or queue in rank["unknown"] for queue in QUEUES), length
        assert rank == uncut or "cut off" in notes_of(1, core), length


def test_memory_that_a_core_lacks_makes_no_queue_empty(mpi, hang, tmp_path):
    cores = by_gcore(hang(mpi, recorded=False), tmp_path)
    unknown = 0
    with open(cores[1], "r+b", buffering=0) as file:
        for offset, kind, flags, size in segments_of(cores[1]):
            if kind != PT_LOAD or not flags & PF_W or size < 16384:
                continue
            os.pwrite(file.fileno(), struct.pack("Q", 0), offset + 32)
            rank = mpiwhy_json("queues", *cores[:2], "--ranks", "1")["ranks"][0]
            os.pwrite(file.fileno(), struct.pack("Q", size), offset + 32)
            for queue in "receives", "unexpected":
                assert rank[queue] or queue in rank["unknown"], rank
            unknown += rank["unexpected"] is None
    assert unknown > 1


@pytest.mark.parametrize("flags", [[], ["-Wl,--build-id=none"]], ids=["build-id", "no-build-id"])
def test_a_rebuilt_program_gives_no_lines(flags, hang, tmp_path):
    source, program = Path(shutil.copy(WRONG_TAG, tmp_path)), tmp_path / "a program"
    harness.compile_program(MPICH, source, program, flags)
    cores = by_gcore(hang(program=program), tmp_path)
    assert "wrong_tag.c:" in mpiwhy(*cores).stdout
    source.write_text("\n" + source.read_text())
    harness.compile_program(MPICH, source, program, flags)
    for _ in "rebuilt", "deleted":
        assert all("wrong_tag.c" not in mpiwhy(command, *cores).stdout for command in ("diagnose", "queues", "stacks"))
        assert diagnosis(*cores)[1][0]["cause"] == "tag-mismatch"
        assert f"{program} is missing or has changed" in notes_of(1, *cores)
        program.unlink(missing_ok=True)


def test_cores_of_two_runs_prove_nothing(mpi, hang, tmp_path):
    cores = []
    for ranks in slice(0, 1), slice(1, 4):
        pids = pids_of(hang(mpi))
        stop(pids)
        cores += gcore(pids[ranks], tmp_path)
        harness.end_descendants()
    if mpi == MPICH:
        assert diagnosis(*cores)[0] == "stalled" and "of one run" in notes_of(1, *cores)
    else:
        assert_refused(mpiwhy(*cores), "different jobs")


def test_cores_prove_a_send_stuck_only_by_the_librarys_queue(build, start, tmp_path, monkeypatch):
    source = harness.SOURCE / "tests/hangs/head_to_head_large_send.c"
    job = start(command_for(MPICH, source, build(MPICH, source)))
    wait_until(lambda: mpiwhy(job.pid).stdout.startswith("deadlock"), "the deadlock")
    cores = by_gcore(job, tmp_path)
    for may_learn, expected in ("1", "deadlock"), ("0", "stalled"):
        monkeypatch.setenv("MPIWHY_LEARN", may_learn)
        verdict, findings = diagnosis(*cores)
        assert (verdict, findings[0]["cause"]) == (expected, "wait-cycle")


def test_cores_of_a_healthy_job_from_different_moments(build, start, tmp_path):
    """Each rank is caught waiting for the other, but never at the same time."""
    job = start([*MPICH.launcher(2), build(MPICH, "ping_pong_on_cue.c")])
    cores = [], []
    for turn, waiter in enumerate([1, 0, 1, 0]):
        job.wait_for_output(f"turn{turn}")
        wait_until(lambda: "MPI_Recv" in mpiwhy("stacks", "--ranks", waiter, job.pid).stdout, "the rank to wait")
        (core,) = gcore([pids_of(job)[waiter]], tmp_path)
        cores[waiter].append(core.rename(tmp_path / f"core.turn{turn}"))
        (tmp_path / f"turn{turn}").touch()
    assert job.wait() == 0
    for pair in itertools.product(*cores):
        assert mpiwhy("stacks", *pair).stdout.split()[3::3] == ["0-1", "MPI_Recv"]
        assert diagnosis(*pair)[0] == "stalled"


def test_a_layout_is_learned_from_ones_own_core_only(hang, tmp_path):
    harness.need_root()
    cores = by_gcore(hang(recorded=False), tmp_path)
    os.chown(cores[1], harness.NOBODY, -1)
    unlearned = os.environ | {"XDG_CACHE_HOME": str(tmp_path / "cache")}
    rank = mpiwhy_json("queues", cores[1], env=unlearned)["ranks"][1]
    assert rank["unexpected"] is None and "--trust" in rank["unknown"]["unexpected"]
    assert mpiwhy("learn", cores[0], env=unlearned).returncode == 0
    assert mpiwhy_json("queues", cores[1], env=unlearned)["ranks"][1]["unexpected"][0]["tag"] == 7
