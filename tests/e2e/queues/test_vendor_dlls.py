"""mpiwhy loads vendors' message-queue DLLs, survives their faults, and does not trust them blindly."""

import os
import shutil
from pathlib import Path

import pytest

import queue_scripts
import fake_mpi
from harness import NOBODY, OPENMPI, OPENMPI5, mpiwhy, need_root, over_ucx
from print_rank_ids import tracer
from queue_scripts import WORLD


@pytest.fixture
def job(start, fake_mpi_library):
    return fake_mpi.launch(start, fake_mpi_library)


def test_dll_option(job, fake_mpi_dll):
    ranks = fake_mpi.queues(job, "--dll", fake_mpi_dll, "--data")
    fake_mpi.assert_all_complete(ranks)
    (send,), (unexpected,) = ranks[0]["sends"], ranks[0]["unexpected"]
    assert (send["comm"], send["sources"], bytes.fromhex(send["data"])) == (WORLD, ["dll"], b"hello")
    assert "data" not in unexpected and "cannot be read" in unexpected["data_unknown"]


@pytest.mark.parametrize("name", ["libmpi.so", "libunheardof.so"])
def test_a_rank_names_its_own_dll(name, start, fake_mpi_library, fake_mpi_dll, tmp_path):
    job = fake_mpi.launch(start, shutil.copy(fake_mpi_library, tmp_path / name), fake_mpi_dll)
    fake_mpi.assert_all_complete(fake_mpi.queues(job))


def test_a_named_dll_that_is_missing(start, fake_mpi_library, tmp_path):
    job = fake_mpi.launch(start, fake_mpi_library, tmp_path / "gone.so")
    fake_mpi.assert_unknown(fake_mpi.queues(job)[0], "cannot find .*gone.so")


def chown_to_nobody(path):
    need_root()
    os.chown(path, NOBODY, NOBODY)


@pytest.mark.parametrize("expose", [lambda dll: dll.chmod(0o777), lambda dll: dll.parent.chmod(0o777), chown_to_nobody,
                                    lambda dll: chown_to_nobody(dll.parent)],
                         ids=["open-file", "open-directory", "others-file", "others-directory"])
@pytest.mark.parametrize("through_link", [False, True], ids=["direct", "linked"])
def test_a_named_dll_that_others_can_change_needs_trust(expose, through_link, start, fake_mpi_library,
                                                        fake_mpi_dll, tmp_path):
    (tmp_path / "shared").mkdir()
    dll = Path(shutil.copy(fake_mpi_dll, tmp_path / "shared"))
    (tmp_path / "link.so").symlink_to(dll)
    expose(dll)
    job = fake_mpi.launch(start, fake_mpi_library, tmp_path / "link.so" if through_link else dll)
    mark = tmp_path / "ran"
    fake_mpi.assert_unknown(fake_mpi.queues(job, FAKE_MPI_MARK=str(mark))[0], "another user can change .*--trust")
    assert not mark.exists()
    fake_mpi.assert_all_complete(fake_mpi.queues(job, "--trust", FAKE_MPI_MARK=str(mark)))
    assert mark.exists()


@pytest.mark.parametrize("fault, why", [
    ("crash", "crashed: Segmentation fault"),
    ("exit", "ended before it had listed"),
    ("loop", "took too long"),
    ("sleep", "took too long"),
    ("endless-list", "took too long|did not end"),
    ("endless-communicators", "took too long|did not end"),
    ("error", "the fake MPI is broken"),
    ("no-communicators", "lists no communicators"),
])
def test_a_faulty_dll_costs_only_that_ranks_queues(fault, why, job, fake_mpi_dll):
    before, victim, after = fake_mpi.queues(job, "--dll", fake_mpi_dll, FAKE_MPI_FAULT=fault, FAKE_MPI_VICTIM="1")
    fake_mpi.assert_complete(before)
    fake_mpi.assert_unknown(victim, why)
    fake_mpi.assert_complete(after)
    assert [tracer(pid) for pid in job.pids] == [0] * fake_mpi.RANKS


def test_files_that_are_not_a_usable_dll(job, fake_mpi_library, fake_mpi_dll):
    for path, environment, why in [(__file__, {}, "cannot load the queue DLL"),
                                   (fake_mpi_library, {}, "is not a message-queue DLL: it lacks mqs_version_string"),
                                   (fake_mpi_dll, {"FAKE_MPI_FAULT": "version"}, "has interface version 3")]:
        fake_mpi.assert_unknown(fake_mpi.queues(job, "--dll", path, **environment)[0], why)
    done = mpiwhy("queues", job.pid, "--dll", "absent.so")
    assert done.returncode == 2 and "absent.so" in done.stderr


def open_mpi_queues(mpi, play_script):
    """What Open MPI's own DLL says of a job with something in each queue."""
    script = queue_scripts.Script()
    script.receive(0, WORLD, 2, 11, 8)
    script.receive(0, "rotated", 1, 12, 16)
    script.receive(0, "copy", queue_scripts.ANY, queue_scripts.ANY, 4)
    script.send(1, WORLD, 2, 13, 12, "issend")
    script.send(2, "rotated", 0, 14, 20, "issend")
    job = play_script(mpi, script.await_arrival())
    dll = next(Path(mpi.lib or "/usr/lib/x86_64-linux-gnu").glob("openmpi/**/libompi_dbg_msgq.so"))
    return script, fake_mpi.queues(job, "--dll", dll)


def test_open_mpis_dll_over_ob1(play_script):
    script, ranks = open_mpi_queues(OPENMPI5, play_script)
    for rank, expected in zip(ranks, script.expected, strict=True):
        assert rank["unexpected"] is None and list(rank["unknown"]) == ["unexpected"], rank["unknown"]
        for queue in "sends", "receives":
            listed = [queue_scripts.Entry(*(entry[key] for key in ("comm", "peer", "tag", "bytes")))
                      for entry in rank[queue]]
            assert sorted(listed, key=repr) == sorted(expected[queue], key=repr)


@pytest.mark.parametrize("mpi, why", [(over_ucx(OPENMPI5), "UCX"), (OPENMPI, "install the debug info")],
                         ids=["ucx", "stripped"])
def test_open_mpis_dll_is_not_trusted_where_it_cannot_see_the_queues(mpi, why, play_script):
    _, ranks = open_mpi_queues(mpi, play_script)
    assert len(ranks) == queue_scripts.RANKS
    for rank in ranks:
        fake_mpi.assert_unknown(rank, why)
