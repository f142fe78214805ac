"""Whatever mpiwhy writes, a full disk is named, nothing is left half written, and what was there stays."""

import contextlib
import os
import signal
import subprocess
from pathlib import Path

import pytest

import harness
from harness import MPICH, MPIWHY, mpiwhy, mpiwhy_json, wait_until
from program_labels import command_for
from reports import WRONG_TAG, assert_refused
from snapshots import SAMPLE, TEXT, large_job
from watching import parse_events

FULL = "No space left on device"
PAGE = 4096


@pytest.fixture
def disk(start, tmp_path):
    """A small file system. Its mount is private to one process, and so ends with the test."""
    harness.need_root()
    place = tmp_path / "disk"
    place.mkdir()
    holder = start([harness.need("unshare"), "--mount", "sh", "-c",
                    'mount -t tmpfs -o size=64k tmpfs "$0" && echo mounted && exec cat', place], recorded=False)
    holder.wait_for_output("mounted")
    return Path(f"/proc/{holder.pid}/root{place}")


def fill(disk, pages_left=0):
    with contextlib.suppress(OSError):
        (disk / "filling").write_bytes(bytes(1 << 20))
    os.truncate(disk / "filling", (disk / "filling").stat().st_size - pages_left * PAGE)


def files_on(disk):
    return {path.name: path.read_bytes() for path in disk.rglob("*") if path.is_file()}


@pytest.mark.parametrize("pages_left", [0, 1])
@pytest.mark.parametrize("name", ["earlier", "new"])
def test_a_snapshot(name, pages_left, disk):
    (disk / "earlier").write_text(TEXT)
    fill(disk, pages_left)
    before = files_on(disk)
    assert_refused(mpiwhy("snapshot", SAMPLE, "-o", disk / name), FULL)
    assert files_on(disk) == before


def test_the_watcher_still_reports_and_kills(disk, build, start):
    (disk / "saved").write_text(TEXT)
    (disk / "events").write_text("earlier".ljust(PAGE - 10) + "\n")  # so that a part of a line fits
    fill(disk)
    before = files_on(disk)
    job = start([MPIWHY, "run", "--kill", "--save", disk / "saved", "--events", disk / "events", "--",
                 *MPICH.launcher(2), build(MPICH, WRONG_TAG)], recorded=False)
    assert job.wait() == 124
    for said in "deadlock: ", f"cannot write {disk}/saved: {FULL}", f"events: {FULL}":
        assert said in job.output()
    assert files_on(disk) == before


def test_events_wait_for_room(disk, start):
    fill(disk)
    job = start([MPIWHY, "run", "--events", disk / "events", "--", *MPICH.launcher(1), "sh", "-c",
                 "echo begun; read -r line"], recorded=False)
    job.wait_for_output("begun")
    (disk / "filling").unlink()
    job.process.stdin.write(b"\n")
    job.process.stdin.flush()
    assert job.wait() == 0 and FULL not in job.output()
    assert parse_events((disk / "events").read_text())[-1]["event"] == "end"


def test_the_layout_cache_and_the_watchs_report(disk, build, start, tmp_path):
    source = harness.SOURCE / "tests/hangs/wrong_tag.c"
    job = start(command_for(MPICH, source, build(MPICH, source)))
    with open("/dev/full", "w") as full:
        done = subprocess.run([MPIWHY, "watch", str(job.pid)], stdout=full, stderr=subprocess.PIPE, text=True,
                              timeout=harness.TIMEOUT_S)
    assert done.returncode == 2 and FULL in done.stderr

    env = os.environ | {"XDG_CACHE_HOME": str(disk)}
    fill(disk)
    done = mpiwhy("queues", job.pid, env=env)
    # A layout could not be cached, so learning would be repeated for each rank.
    assert done.returncode == 0 and "learning" not in done.stderr
    assert_refused(mpiwhy("learn", job.pid, env=env), FULL)
    assert list(files_on(disk)) == ["filling"]

    done = mpiwhy("learn", job.pid, env=os.environ | {"TMPDIR": str(disk), "XDG_CACHE_HOME": str(tmp_path)})
    assert done.returncode == 0 or f"{FULL}; set TMPDIR" in done.stderr

    (disk / "filling").unlink()
    assert mpiwhy("learn", job.pid, env=env).returncode == 0
    fill(disk)
    before = files_on(disk)
    assert_refused(mpiwhy("learn", job.pid, env=env), FULL)
    assert files_on(disk) == before
    assert "ucx" in mpiwhy_json("queues", job.pid, env=env)["ranks"][1]["unexpected"][0]["sources"]


@pytest.mark.parametrize("words", ["diagnose", "--json", "--dot", "--html", "ranks", "queues --json", "stacks --all"])
def test_a_report(words):
    with open("/dev/full", "w") as full:
        done = subprocess.run([MPIWHY, *words.split(), SAMPLE], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and f"cannot write the report: {FULL}" in done.stderr


@pytest.mark.parametrize("ending", [signal.SIGINT, signal.SIGTERM, signal.SIGHUP], ids=lambda ending: ending.name)
def test_a_signal_leaves_no_temporary_file(ending, tmp_path):
    (tmp_path / "large").write_text(large_job(3000, {}, lambda rank: {"pid": rank}))
    with subprocess.Popen([MPIWHY, "snapshot", "large", "-o", "saved"], cwd=tmp_path) as saving:
        wait_until(lambda: len(os.listdir(tmp_path)) > 1, "the temporary file")
        saving.send_signal(ending)
    assert sorted(os.listdir(tmp_path)) == ["large", "saved"]
    assert len(mpiwhy_json("ranks", tmp_path / "saved")["ranks"]) == 3000
