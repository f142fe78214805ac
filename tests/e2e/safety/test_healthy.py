"""No program in tests/healthy is harmed or called deadlocked, by the watcher or by any number of inspections."""

import re

import pytest

import harness
from program_labels import command_for, labels_of, scripts_of
from watching import await_progress_checks, kinds_in, watched, watcher_of

HEALTHY = harness.SOURCE / "tests/healthy"
SOURCES = sorted([*HEALTHY.glob("*.c"), *HEALTHY.glob("*.py")])
MPI4PY = harness.conda_mpi("mpi4py", "mpi4py")
HASTE = {"MPIWHY_TIME_SCALE": "0.002"}
ANSWERS = 3
PROGRESS_CHECKS = 30  # in which the watcher has the job to itself
KILLED = 124


def mpis_of(source):
    only = labels_of(source).get("only")
    return [mpi for mpi in (*harness.DEBIAN_MPIS, MPI4PY) if mpi.name == only] or harness.DEBIAN_MPIS


def cases(sources):
    return pytest.mark.parametrize("source, mpi", [pytest.param(source, mpi, id=f"{source.stem}-{mpi.name}")
                                                   for source in sources for mpi in mpis_of(source)])


@pytest.fixture
def launch(build, start):
    def launch(source, mpi, *arguments, recorded=True):
        labels = labels_of(source)
        if source.suffix == ".c":
            program = [build(mpi, source, *labels.get("build", "").split())]
        else:
            python = mpi.tool("python") if mpi is MPI4PY else harness.need("/usr/bin/python3")
            program = [python, *labels.get("python", "").split(), source]
        if "around job" in labels:
            harness.need_root()
            harness.need("tc")
        command = command_for(mpi, source, *program, *arguments)
        return start(["sh", "-c", 'exec "$@" >output', "sh", *scripts_of(source, "around job"),
                      *(watched(command, "--kill") if recorded else command)], recorded=False, env=HASTE)
    return launch


def judge(job, source, directory, recorded):
    labels = labels_of(source)
    takes_cue = re.search(r'"cue|"late_member.h"', source.read_text())
    inspects = not recorded or labels.get("inspect") != "no"
    wanted = "running" if "busy" in labels else ("running", "stalled")

    def has_ended():
        return job.process.poll() is not None

    def is_answered():
        report = harness.mpiwhy(job.pid).stdout if inspects else ""
        assert not report.startswith("deadlock"), report
        assert "never" not in labels or not re.search(labels["never"], report), report
        return report.startswith(wanted)

    if takes_cue:
        harness.wait_until(lambda: (directory / "ready").exists() or has_ended(), "the job to be ready")
        assert not has_ended(), job.output()
        if recorded:
            watcher = watcher_of(job)
            try:
                await_progress_checks(watcher, PROGRESS_CHECKS)
            except OSError:
                pytest.fail(f"the watcher has ended:\n{job.output()}")
        for _ in range(ANSWERS):
            harness.wait_until(lambda: is_answered() or has_ended(), "an answer")
        assert not has_ended(), job.output()
        (directory / "cue").touch()
    harness.wait_until(lambda: (is_answered(), has_ended())[1], "the job to end")
    assert job.wait() == 0, job.output()
    assert kinds_in(directory) == (["start", "end"] if recorded else []), job.output()
    assert (directory / "output").stat().st_size == int(labels.get("output bytes", 0))


@cases(SOURCES)
def test_recorded(source, mpi, launch, tmp_path):
    judge(launch(source, mpi), source, tmp_path, recorded=True)


@cases(source for source in SOURCES if "unrecorded" in labels_of(source))
def test_unrecorded(source, mpi, launch, tmp_path):
    judge(launch(source, mpi, recorded=False), source, tmp_path, recorded=False)


@cases(source for source in SOURCES if source.stem.startswith("thread_beside"))
def test_idle_workers_do_not_hide_a_deadlock(source, mpi, launch, tmp_path):
    job = launch(source, mpi, "without_the_sender")
    assert job.wait() == KILLED, job.output()
    assert kinds_in(tmp_path) == ["start", "deadlock", "end"]
