"""The `mpiwhy` command as a user meets it: its reports, its exit status, and its answers to bad input."""

import os
import re
import signal
import subprocess

import pytest

import harness
from harness import MPICH, MPIWHY, mpiwhy, mpiwhy_json, wait_until
from reports import WRONG_TAG, assert_refused


def line_of(text):
    return next(number for number, line in enumerate(WRONG_TAG.read_text().splitlines(), 1) if text in line)


def wait_for_report(job, text):
    """A job that is still running may be caught in the same call."""
    wait_until(lambda: text in (done := mpiwhy(job.pid)).stdout and done.returncode != 0, f"a report with {text!r}")


@pytest.fixture
def hang(build, start):
    def hang(mpi, recorded=True):
        job = start([*mpi.launcher(4), build(mpi, WRONG_TAG)], recorded)
        wait_for_report(job, "MPI_Barrier")
        harness.learn(job)
        wait_for_report(job, "ranks 0,2-3 wait")
        return job
    return hang


@pytest.mark.parametrize("recorded", [True, False], ids=["with recorder", "without recorder"])
def test_the_report_names_rank_line_and_message(mpi, recorded, hang):
    job = hang(mpi, recorded)
    done = mpiwhy(job.pid)
    verdict = "deadlock" if recorded else "stalled"
    assert (done.returncode, done.stderr) == (1, "")
    assert done.stdout.startswith(f"{verdict}: rank 1 waits for tag 8 from rank 0, but rank 0 sent tag 7\n")
    assert re.search(rf"rank 1 .* MPI_Recv from rank 0, .*\n +wrong_tag.c:{line_of('MPI_Recv')} in main", done.stdout)
    stuck = re.search(r"rank 0 .* sent rank 1 .*: tag 7, 4 bytes \[2a 00 00 00\]\n *(\S+ in main|)", done.stdout)
    assert stuck[1] == (f"wrong_tag.c:{line_of('MPI_Send')} in main" if recorded else "")

    report = mpiwhy_json("diagnose", job.pid)
    assert (report["format"], report["verdict"]) == (1, verdict)
    assert [(found["cause"], found["culprits"], found["waiting"], found["proven"])
            for found in report["findings"]] == [("tag-mismatch", [0, 1], [2, 3], recorded)]


@pytest.mark.parametrize("recorded", [True, False], ids=["with recorder", "without recorder"])
def test_stacks_merge_and_fold_mpi_away(mpi, recorded, hang):
    job = hang(mpi, recorded)
    frames = mpiwhy_json("stacks", job.pid)["frames"]
    assert [(frame["caller"], frame["ranks"], frame["function"], frame.get("line")) for frame in frames] == [
        (None, [0, 2, 3], "main", line_of("MPI_Barrier")), (0, [0, 2, 3], "MPI_Barrier", None),
        (None, [1], "main", line_of("MPI_Recv")), (2, [1], "MPI_Recv", None)]
    assert mpiwhy("stacks", "--ranks", "1", job.pid).stdout.split() == [
        "RANKS", "FUNCTION", "WHERE", "1", "main", f"wrong_tag.c:{line_of('MPI_Recv')}", "MPI_Recv"]
    assert any("libmpi" in frame["module"] for frame in mpiwhy_json("stacks", "--all", job.pid)["frames"])


@pytest.mark.parametrize("flags", [(), ("-fno-plt",), ("-Wl,-z,ibtplt",)], ids=" ".join)
def test_a_call_that_left_no_frame_is_named(flags, build, start):
    program = build(MPICH, harness.SOURCE / "tests/hangs/waitany_all_silent.c", *flags)
    job = start([*MPICH.launcher(3), program], recorded=False)
    wait_until(lambda: "MPI_Waitany" in mpiwhy("stacks", job.pid).stdout, "the call's name")


def test_message_counts_alone_list_the_unreceived_message(mpi, hang):
    job = hang(mpi)
    (rank,) = mpiwhy_json("queues", job.pid, "--ranks", "1", env=os.environ | {"MPIWHY_LEARN": "0"})["ranks"]
    assert [(entry["peer"], entry["tag"], entry["bytes"], entry["sources"], entry["line"])
            for entry in rank["unexpected"]] == [(0, 7, 4, ["ledger"], line_of("MPI_Send"))]


def test_queues_that_cannot_be_read_are_not_shown_as_empty(hang):
    job = hang(MPICH, recorded=False)
    no_learning = os.environ | {"MPIWHY_LEARN": "0"}
    text = mpiwhy("queues", job.pid, env=no_learning).stdout
    assert "ranks 0-3" in text and "unknown" in text and "empty" not in text
    assert "queues could not be read" in mpiwhy(job.pid, env=no_learning).stdout


def test_requests_that_the_recorder_no_longer_tracks_are_not_shown_as_absent(build, start):
    job = start([*MPICH.launcher(1), build(MPICH, "freed_requests.c")])
    job.wait_for_output("ready")
    (rank,) = mpiwhy_json("queues", job.pid, env=os.environ | {"MPIWHY_LEARN": "0"})["ranks"]
    assert "buffered" in rank["unknown"]["sends"] and "freed" in rank["unknown"]["receives"]


def test_a_probe_that_cannot_be_read_shows_what_it_passes_over(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, harness.SOURCE / "tests/hangs/mprobe_wrong_tag.c")], recorded=False)
    wait_for_report(job, "MPI_Mprobe")
    harness.learn(job)
    report = mpiwhy(job.pid).stdout
    assert report.startswith("unknown: ") and re.search(r"rank 0 sent rank 1 .* never received: tag 1,", report)


def test_an_unknown_verdict_says_how_to_get_more(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, "odd_names.c")], recorded=False)
    no_learning = os.environ | {"MPIWHY_LEARN": "0"}
    done = wait_until(lambda: (done := mpiwhy(job.pid, env=no_learning)).stdout.count("0-1 wait in MPI_Recv") and done,
                      "both ranks to block")
    assert done.returncode == 2 and done.stdout.startswith("unknown: ") and "mpiwhy run" in done.stdout


def test_stopped_ranks_give_the_same_proof_and_stay_stopped(hang):
    job = hang(MPICH)
    pids = [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]

    def all_stopped():
        return all("T (stopped)" in open(f"/proc/{pid}/status").read() for pid in pids)
    for pid in pids:
        os.kill(pid, signal.SIGSTOP)
    wait_until(all_stopped, "the ranks to stop")
    report = mpiwhy_json(job.pid)
    assert (report["verdict"], report["findings"][0]["cause"]) == ("deadlock", "tag-mismatch")
    assert report["notes"] == [{"ranks": [0, 1, 2, 3], "why": "stopped by a signal or a debugger, or frozen"}]
    wait_until(all_stopped, "the ranks to be stopped still")


def test_a_running_job_gives_status_0(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, harness.SOURCE / "tests/hangs/ok_eager_head_to_head.c")])
    done = wait_until(lambda: (done := mpiwhy(job.pid)).stdout.startswith("running: ") and done, "progress")
    assert done.returncode == 0


def test_text_from_the_job_stays_text(build, start):
    job = start([*MPICH.launcher(2), build(MPICH, "odd_names.c")])
    wait_for_report(job, "deadlock")
    harness.learn(job)
    for command in ["diagnose"], ["queues", "--data"]:
        text = mpiwhy(*command, job.pid).stdout
        assert r"a\x1b[2J\x0a%s" in text and "1b 5b 32 4a" in text and "\033" not in text
        assert mpiwhy(*command, job.pid, "--json").stdout.rstrip("\n").isprintable()
    assert mpiwhy_json("queues", job.pid)["ranks"][1]["receives"][0]["comm"] == "a\033[2J\n%s\ufffd"


def test_a_job_that_ends_during_the_inspection(start):
    job = start([*MPICH.launcher(2), "sh", "-c", "echo up; exec sleep 600"], recorded=False)
    job.wait_for_output("up", 2)
    inspector = subprocess.Popen([MPIWHY, str(job.pid)], stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True)
    wait_until(lambda: "nanosleep" in open(f"/proc/{inspector.pid}/wchan").read(), "the pause between two inspections")
    inspector.send_signal(signal.SIGSTOP)
    job.process.kill()
    job.wait()
    inspector.send_signal(signal.SIGCONT)
    stdout, stderr = inspector.communicate()
    assert_refused(subprocess.CompletedProcess([], inspector.returncode, stdout, stderr), "ended during the inspection")


@pytest.mark.parametrize("arguments, cause", [
    (["4194304"], "no process"),
    (["99999999999999999999"], "no process"),
    (["0"], "no process"),
    (["stack"], "'stack' is neither a command"),
    (["ranks", "1", "2"], "one argument too many"),
    (["jobs", "--data"], "has no --data"),
    (["queues", "--data=lots"], "--data cannot be"),
    (["queues", "--data=2000000"], "--data cannot be"),
    (["queues", "--ranks", "3-1"], "not a set of ranks"),
    (["queues", "--ranks", ""], "not a set of ranks"),
    (["queues", "--dll", "/nonexistent.so"], "cannot read the DLL"),
])
def test_wrong_usage(arguments, cause):
    assert_refused(mpiwhy(*arguments), cause)


def test_run_has_the_statuses_of_timeout():
    assert_refused(mpiwhy("run"), "no command to run", status=125)
    assert_refused(mpiwhy("run", "--", "no-such-launcher"), "no-such-launcher", status=127)
    assert mpiwhy("run", "sh", "-c", "exit 7", "--json").returncode == 7


def test_a_rank_that_the_job_lacks_and_a_full_disk(start):
    job = start([*MPICH.launcher(2), "sh", "-c", "echo up; exec sleep 600"], recorded=False)
    job.wait_for_output("up", 2)
    assert_refused(mpiwhy("stacks", "--ranks", "1-2", job.pid), "has no rank 2")
    with open("/dev/full", "w") as full:
        done = subprocess.run([MPIWHY, "ranks", str(job.pid)], stdout=full, stderr=subprocess.PIPE, text=True)
    assert done.returncode == 2 and "No space left" in done.stderr
