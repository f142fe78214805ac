"""The text report leads a reader to their own lines, in plain words and on one screen."""

import os
import re
import shlex
import shutil
import subprocess

import pytest

import harness
import snapshots
from harness import MPICH, MPIWHY, OPENMPI, mpiwhy, mpiwhy_json, wait_until
from reports import WRONG_TAG

SOURCE = harness.PROGRAMS / "call_paths.c"


def line_of(mark):
    [number] = [number for number, line in enumerate(SOURCE.read_text().splitlines(), 1) if line.endswith(f"// {mark}")]
    return number


def path_under(report, sentence):
    """The line numbers of the frames below the one row that matches."""
    [frames] = re.findall(rf"^{sentence}.*\n((?:    .*\n)*)", report, re.MULTILINE)
    return [int(number) for number in re.findall(r"^    call_paths.c:(\d+) ", frames, re.MULTILINE)]


def settled_report(job, pattern):
    return wait_until(lambda: re.search(pattern, report := mpiwhy(job.pid).stdout) and report, f"/{pattern}/")


@pytest.fixture
def hang(build, start):
    def hang(name, ranks=3, mpi=MPICH, source=SOURCE, **options):
        return start([*mpi.launcher(ranks), build(mpi, source), name], **options)
    return hang


@pytest.mark.parametrize("recorded", [True, False])
def test_paths_are_shown_up_to_where_they_meet(hang, recorded):
    job = hang("wrapper", recorded=recorded)
    report = settled_report(job, r"rank 0 \(the likely cause\) waits for ranks 1-2")
    marks = "the wrapper", "in monitor", "the extra call"
    assert path_under(report, "rank 0 .* MPI_Allreduce") == list(map(line_of, marks))
    assert path_under(report, "ranks 1-2 wait for rank 0 in MPI_Barrier") == [line_of("the barrier"),
                                                                              line_of("the usual call")]
    assert " MPI_Allreduce(MPI_IN_PLACE, value, 1, MPI_INT, // the wrapper MPI_SUM, comm);\n" in report
    assert "MPI_IN_PLACE" not in mpiwhy("--no-source", job.pid).stdout
    row = mpiwhy_json(job.pid)["findings"][0]["evidence"][0]
    assert [frame["function"] for frame in row["path"]] == ["sum", "monitor", "step", "run", "main"]
    assert row["message"] in report


def test_a_deep_path_keeps_both_ends(hang):
    report = settled_report(hang("recursion"), "^deadlock")
    path = path_under(report, "rank 0 .* MPI_Allreduce")
    assert (path[0], path[-1]) == (line_of("the wrapper"), line_of("the start of the recursion"))
    assert f"({203 - len(path)} more frames)" in report


def test_many_different_paths_fit_one_screen(hang):
    report = settled_report(hang("depths", ranks=9), "^deadlock: ranks 0-8")
    assert len(report.splitlines()) <= 40 and "`mpiwhy stacks` shows them all" in report
    assert max(len(line) for line in report.splitlines() if line.startswith("    ")) <= 120


def test_a_communicator_is_named_by_the_line_that_created_it(hang):
    report = settled_report(hang("communicators", ranks=2), "^deadlock")
    origin = f"created at call_paths.c:{line_of('the split')}"
    assert f"on the communicator {origin}" in report and f"on another communicator of ranks 0-1 {origin}" in report
    assert "this report numbers all ranks as MPI_COMM_WORLD does" in report


def test_without_the_recorder_a_communicator_is_named_by_its_members(hang):
    job = hang("communicators", ranks=2, mpi=OPENMPI, recorded=False)
    wait_until(lambda: "MPI_Allreduce" in mpiwhy("stacks", job.pid).stdout, "the reduction")
    harness.learn(job)
    report = settled_report(job, "on another communicator of ranks 0-1")
    assert "on a communicator of ranks 0-1" in report
    listing = mpiwhy("queues", "--all", job.pid).stdout
    assert "a communicator of ranks 0-1" in listing
    assert not re.search(r"SPLIT FROM|comm [0-9a-f]{4}", report + listing)


def test_the_world_needs_no_note_on_numbering():
    assert "numbers" not in mpiwhy(snapshots.SAMPLE).stdout


def test_operations_are_named(hang):
    report = settled_report(hang("operations"), "^deadlock|^stalled")
    assert ("rank 0 called MPI_Allreduce with MPI_MAX on 1 MPI_INT (4 bytes), "
            "but ranks 1-2 called MPI_Allreduce with MPI_SUM on 1 ") in report


@pytest.mark.parametrize("ending", [b"\r\n", b"\n"])
def test_source_is_quoted_only_while_it_is_the_text_that_ran(ending, hang, tmp_path):
    source = tmp_path / SOURCE.name
    source.write_bytes(b"\xef\xbb\xbf" + SOURCE.read_bytes().replace(b"\n", ending).replace(b"    ", b"\t"))
    job = hang("wrapper", source=source)
    assert re.search(r"in monitor +sum\(value, MPI_COMM_WORLD\); // in monitor\n", settled_report(job, "^deadlock"))
    source.write_bytes(b"\n" + source.read_bytes())
    assert f"call_paths.c:{line_of('in monitor')} in monitor\n" in mpiwhy(job.pid).stdout


def test_source_is_quoted_after_a_tail_call(build, start):
    job = start([*MPICH.launcher(3), build(MPICH, SOURCE, "-O2", "-fno-inline"), "wrapper"])
    report = settled_report(job, "^deadlock")
    assert line_of("the barrier") not in path_under(report, "ranks 1-2 wait") and " synchronize();" in report


def command_at_the_end(job):
    return re.search(r"^mpiwhy: to .*: (mpiwhy .*)\n\Z", job.output(), re.MULTILINE)


def type_command(command, directory):
    path = f"{harness.BUILD}:{os.environ['PATH']}"
    return subprocess.run(command, shell=True, cwd=directory, env=os.environ | {"PATH": path}, capture_output=True,
                          text=True, timeout=harness.TIMEOUT_S)


def test_a_log_ends_with_a_command_for_the_live_job(hang, tmp_path):
    job = hang("", source=WRONG_TAG)
    wait_until(lambda: command_at_the_end(job), "the next command")
    assert "wrong_tag.c:16" in type_command(command_at_the_end(job)[1], tmp_path).stdout


def test_a_log_ends_with_a_command_for_the_snapshot(build, start, tmp_path):
    job = start([MPIWHY, "run", "--kill", "--save", "it's hung", "--", *MPICH.launcher(2), build(MPICH, WRONG_TAG)],
                recorded=False)
    assert job.wait() == 124
    (tmp_path / "elsewhere").mkdir()
    type_command(command_at_the_end(job)[1], tmp_path / "elsewhere")
    assert "rank 0 sent tag 7" in (tmp_path / "elsewhere/hang.html").read_text()


def test_a_log_without_a_snapshot_ends_with_a_command_that_saves_one(build, start, tmp_path):
    command = [*MPICH.launcher(2), shutil.copy(build(MPICH, WRONG_TAG), str(tmp_path / "my app")), "$HOME"]
    job = start([MPIWHY, "run", "--kill", "--", *command], recorded=False)
    assert job.wait() == 124
    assert shlex.split(command_at_the_end(job)[1]) == [*"mpiwhy run --kill --save hang.jsonl --".split(), *command]
