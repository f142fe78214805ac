"""A page quotes the lines that were compiled, or none, and never a file that a snapshot merely names."""

import json
import os
import re
import shutil
import time

import pytest

import harness
from graph_reports import printed
from reports import WRONG_TAG
from core_files import by_gcore

RECEIVE = "MPI_Recv(&value, 1, MPI_INT, 0, 8, MPI_COMM_WORLD, MPI_STATUS_IGNORE);"


def quoted(*arguments):
    """The one source file of the page: its lines by number, or why it is not shown."""
    data = re.search(r'<script id="data" type="application/json">(.*?)</script>', printed("--html", *arguments))
    (file,) = json.loads(data[1])["files"]
    assert bool(file["unreadReason"]) != bool(file["lines"])
    return file["unreadReason"] or {int(number): line.strip() for number, line in file["lines"].items()}


@pytest.fixture
def source(tmp_path):
    (tmp_path / "secret.c").write_text("a secret\n" * 50)
    (tmp_path / "secret.txt").write_text("a secret\n" * 50)
    os.mkfifo(tmp_path / "pipe.c")
    (tmp_path / "link.c").symlink_to("secret.txt")
    path = shutil.copy(WRONG_TAG, tmp_path / "app.c")
    harness.compile_program(harness.MPICH, path, tmp_path / "app", ())
    return path


@pytest.fixture
def hang(start, tmp_path):
    """hang(program) gives the job, and saves it as `job`."""
    def hang(program):
        job = start([*harness.MPICH.launcher(2), program])
        harness.wait_until(lambda: harness.mpiwhy(job.pid).stdout.startswith("deadlock"), "the deadlock")
        harness.learn(job)
        printed("snapshot", job.pid, "-o", tmp_path / "job", status=0)
        return job
    return hang


def test_lines_last_until_the_source_changes(source, hang, tmp_path):
    job, snapshot = hang(tmp_path / "app"), tmp_path / "job"
    lines = quoted(job.pid)
    assert lines[16] == RECEIVE and 1 not in lines and quoted(snapshot) == lines
    assert str(tmp_path) not in printed("--html", snapshot)
    assert "--no-source" in quoted("--no-source", snapshot)

    # A running job knows its own binary. A snapshot's may be gone, and then only --trust allows its source.
    (tmp_path / "app").unlink()
    assert quoted(job.pid) == lines == quoted("--trust", snapshot)
    assert "not on the machine" in quoted(snapshot)

    # The fixed program has the same lines at the same addresses.
    times = source.stat()
    source.write_text(source.read_text().replace("0, 8,", "0, 7,"))
    harness.compile_program(harness.MPICH, source, tmp_path / "app", ())
    assert "has changed" in quoted(job.pid) and "rebuilt" in quoted(snapshot)
    os.utime(source, ns=(times.st_atime_ns, times.st_mtime_ns))
    assert "has changed" in quoted("--trust", snapshot)
    source.unlink()
    assert "not found" in quoted(job.pid)


def test_cores_give_the_live_graph_and_page(source, hang, tmp_path):
    job = hang(tmp_path / "app")
    dot = printed("--dot", job.pid)
    cores = by_gcore(job, tmp_path)
    assert printed("--dot", *cores) == dot and quoted(*cores)[16] == RECEIVE
    latest = time.gmtime(max(core.stat().st_mtime for core in cores))
    assert time.strftime("<p>From core files dated %F %T UTC</p>", latest) in printed("--html", *cores)
    for core in cores:
        core.unlink()


def test_a_binary_that_was_copied_after_an_edit(source, hang, tmp_path):
    source.write_text("/* One more line. */\n" + source.read_text())
    assert "not at its line" in quoted(hang(shutil.copy(tmp_path / "app", tmp_path / "installed")).pid)


@pytest.mark.parametrize("name, flags", [("wrong_tag.f90", ["-cpp", "-DUSE_MPI"]), ("wrong_tag.cc", [])])
def test_optimised_programs_in_other_languages(name, flags, build, hang):
    lines = quoted(hang(build(harness.MPICH, f"recorder/{name}", "-O2", *flags)).pid)
    assert any("mpi_recv(" in line.lower() for line in lines.values())


def test_a_snapshot_that_names_other_files(source, hang, tmp_path):
    hang(tmp_path / "app").stop()

    def naming(name):
        text = (tmp_path / "job").read_text()
        assert str(source) in text
        (tmp_path / "edited").write_text(text.replace(str(source), str(tmp_path / name)))
        return tmp_path / "edited"
    assert "not on the machine" in quoted(naming("secret.c"))
    assert quoted("--trust", naming("secret.c"))[16] == "a secret"
    for name in "secret.txt", "link.c", "pipe.c":
        assert "not a plain file with the name of a source file" in quoted("--trust", naming(name))


def test_a_snapshot_quotes_the_lines_of_recorded_call_paths(source, start, tmp_path):
    example = harness.SOURCE / "examples/out_of_step.c"
    harness.compile_program(harness.MPICH, example, tmp_path / "app", ())
    job = start([*harness.MPICH.launcher(2), tmp_path / "app"])
    harness.wait_until(lambda: "out of step" in harness.mpiwhy(job.pid).stdout, "the hang")
    harness.learn(job)
    printed("snapshot", job.pid, "-o", tmp_path / "job", status=0)
    job.stop()
    assert "global_sum(2)" in printed(tmp_path / "job")
    (tmp_path / "edited").write_text((tmp_path / "job").read_text().replace(str(example), str(tmp_path / "secret.c")))
    assert "not on the machine" in quoted(tmp_path / "edited")


def test_a_snapshot_without_the_time_of_the_build():
    assert "when the program was built" in quoted("--trust", harness.SOURCE / "tests/samples/wrong_tag.v1.jsonl")
