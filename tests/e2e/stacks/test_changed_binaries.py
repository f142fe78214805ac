"""Programs that changed after the launch, or live in other namespaces, get the right lines or none."""

import os
import shutil
import subprocess
from pathlib import Path

import pytest

from odd_rank_states import ODD_RANK_STATES, RECEIVE_LINE, assert_explained, await_hang, blocked_lines
from harness import MPICH, compile_program, end_descendants, mpiwhy, mpiwhy_json, need, need_root


def compile_shifted(directory, output, shift, *flags):
    """The same program, with every line further down."""
    source = directory / "a source.c"
    source.write_text("\n" * shift + ODD_RANK_STATES.read_text())
    compile_program(MPICH, source, output, flags)


def test_a_program_that_was_rebuilt_then_deleted(start, tmp_path):
    program = tmp_path / "a folder/a program"
    program.parent.mkdir()
    compile_shifted(program.parent, program, 0)
    job = start([*MPICH.launcher(2), program])
    assert blocked_lines(await_hang(job)) == {RECEIVE_LINE}
    assert "MPI_Comm_set_name" not in (page := mpiwhy("--html", job.pid).stdout) and "sizeof text" in page
    for change in lambda: compile_shifted(program.parent, program, 3), lambda: shutil.rmtree(program.parent):
        change()
        report = mpiwhy_json(job.pid)
        assert_explained(report, "deadlock")
        assert blocked_lines(report) == {RECEIVE_LINE}
        assert "sizeof text" not in mpiwhy("--html", job.pid).stdout
        assert mpiwhy_json("ranks", job.pid)["ranks"][0]["executable"] == str(program)


@pytest.mark.parametrize("build_id", ["sha1", "none"])
def test_a_debug_file_that_was_rebuilt(build_id, start, tmp_path):
    def compile_apart(shift):
        compile_shifted(tmp_path, tmp_path / "app", shift, f"-Wl,--build-id={build_id}")
        for words in ["--only-keep-debug", "app", "app.debug"], ["-g", "--add-gnu-debuglink=app.debug", "app"]:
            subprocess.run([need("objcopy"), *words], cwd=tmp_path, check=True)
    compile_apart(0)
    job = start([*MPICH.launcher(2), tmp_path / "app"])
    assert blocked_lines(await_hang(job)) == {RECEIVE_LINE}
    compile_apart(3)
    assert blocked_lines(mpiwhy_json(job.pid)) == {None}
    (tmp_path / "app.debug").unlink()
    os.mkfifo(tmp_path / "app.debug")
    assert blocked_lines(mpiwhy_json(job.pid)) == {None}


def test_another_program_has_the_path_outside_the_ranks_mount_namespace(start, tmp_path):
    need_root()
    here, inside = tmp_path / "here", tmp_path / "inside"
    here.mkdir()
    compile_shifted(here, here / "app", 0)
    here.rename(inside)
    here.mkdir()
    compile_shifted(here, here / "app", 3)
    (here / "a source.c").write_text("/* someone else's text */\n" * 200)
    os.utime(inside / "app")  # as when an image is unpacked
    job = start([*MPICH.launcher(2), need("unshare"), "--mount", "sh", "-c", 'mount --bind "$0" "$1"; exec "$1/app"',
                 inside, here])
    report = await_hang(job)
    assert_explained(report, "deadlock")
    assert blocked_lines(report) == {RECEIVE_LINE}
    assert "someone else" not in mpiwhy("--html", job.pid).stdout


@pytest.mark.parametrize("confined, recorded, verdict",
                         [("job", True, "deadlock"), ("each rank", True, "deadlock"), ("each rank", False, "stalled")])
def test_ranks_in_another_pid_namespace(confined, recorded, verdict, build, start):
    need_root()
    unshare = [need("unshare"), "--pid", "--fork", "--mount-proc", "--kill-child"]
    words = [*unshare, *MPICH.launcher(2)] if confined == "job" else [*MPICH.launcher(2), *unshare]
    program = build(MPICH, ODD_RANK_STATES)
    # UCX would open its peers' shared memory by their pids.
    job = start([*words, program], recorded, env={"UCX_TLS": "tcp,self", "UCX_NET_DEVICES": "lo"})
    report = await_hang(job)
    assert_explained(report, verdict)
    assert blocked_lines(report) == {RECEIVE_LINE}
    pids = [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]
    assert [Path(f"/proc/{pid}/exe").readlink() for pid in pids] == [program] * 2
    if recorded:
        job.wait_for_output("deadlock: ")
    end_descendants()  # the first process of a namespace ignores SIGTERM
