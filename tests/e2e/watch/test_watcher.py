"""`mpiwhy run` and `mpiwhy watch` report hangs as they happen, end only what they should, and harm nothing."""

import os
import re
import shlex
import signal
import socket
import subprocess
import time
from pathlib import Path

import pytest

import harness
from harness import MPICH, MPIWHY, OPENMPI, mpiwhy, mpiwhy_json, wait_until
from program_labels import command_for
from testbeds.cluster import read_link
from watching import (HANGS, await_event, await_progress_checks, events_in, kinds_in, parse_events, rank_pids, send,
                      voluntary_switches, watched, watcher_of)

TIMEOUT_S = 4  # MPI_Init must not outlast it on a loaded machine


@pytest.fixture
def hang(build):
    def hang(name, mpi=MPICH):
        return command_for(mpi, HANGS / f"{name}.c", build(mpi, HANGS / f"{name}.c"))
    return hang


@pytest.fixture
def start_pauses(build, start):
    """start_pauses(*options) runs programs/pauses.c under `mpiwhy run`, or with `bare` without it."""
    def start_pauses(*options, bare=False, arguments=()):
        command = [*MPICH.launcher(2), build(MPICH, "pauses.c"), *arguments]
        job = start(command if bare else watched(command, *options), recorded=False)
        job.wait_for_output("ready", 2)
        return job
    return start_pauses


@pytest.fixture
def watch(start, tmp_path):
    def watch(job, *options):
        watcher = start([MPIWHY, "watch", job.pid, "--events=watch/events", *options], recorded=False)
        await_event(tmp_path / "watch", "start")
        return watcher
    (tmp_path / "watch").mkdir()
    return watch


def assert_runs_to_its_end(job):
    (job.log.parent / "pause").unlink(missing_ok=True)
    (job.log.parent / "stop").touch()
    assert job.wait() == 0, job.output()


def living(program):
    return [pid for pid in harness.descendants(os.getpid()) if read_link(f"/proc/{pid}/exe") == str(program)]


def test_kill_ends_a_deadlock_and_the_snapshot_agrees(mpi, hang, tmp_path):
    command = hang("wrong_tag", mpi)
    done = mpiwhy(*watched(command, "--kill", "--save", "it's saved")[1:], cwd=tmp_path,
                  env=os.environ | {"PBS_JOBID": "4711.server"})
    assert done.returncode == 124, done.stderr
    assert not living(command[-1])
    saved = mpiwhy_json(tmp_path / "it's saved")
    finding = saved["findings"][0]
    assert (saved["verdict"], finding["cause"]) == ("deadlock", "tag-mismatch")
    assert f"\ndeadlock: {finding['message']}\n" in done.stderr and "deadlock" not in done.stdout
    start, deadlock, end = events_in(tmp_path)
    assert (start["event"], start["job_id"], start["ProducerName"]) == ("start", 4711, socket.gethostname())
    assert (deadlock["event"], deadlock["cause"], deadlock["message"]) == (
        "deadlock", "tag-mismatch", finding["message"])
    assert deadlock["rank"] == finding["culprits"][0] and "wrong_tag.c:" in deadlock["place"]
    assert (end["event"], end["status"], end["dropped"]) == ("end", 124, 0)


def test_kill_leaves_a_launcher_to_end_by_itself(hang, tmp_path):
    done = mpiwhy(*watched(hang("wrong_tag", OPENMPI), "--kill")[1:], cwd=tmp_path)
    assert done.returncode == 124 and "exited on signal 9" in done.stdout + done.stderr, done.stderr
    assert "Forwarding signal" not in done.stderr and "Segmentation fault" not in done.stderr


def test_kill_ends_a_deadlock_among_some_ranks_in_a_scripts_second_job(hang, start, tmp_path):
    command = hang("pair_stuck_while_others_run")
    script = '"$1" -n 1 sleep 0.5; "$@"; sleep 1000'
    job = start(watched(["sh", "-c", script, "sh", *command], "--kill"), recorded=False)
    assert job.wait() == 124
    assert kinds_in(tmp_path) == ["start", "deadlock", "end"] and not living(command[-1])


def test_kill_does_not_end_the_other_jobs_of_a_script(hang, build, start, tmp_path):
    healthy = [*MPICH.launcher(2), build(MPICH, "pauses.c")]
    # Hydra starts no rank before it has read its hosts.
    os.mkfifo(tmp_path / "hosts")
    late = [healthy[0], "-f", "hosts", *healthy[1:]]
    script = f"{shlex.join(map(str, late))} & {shlex.join(map(str, hang('wrong_tag')))}; echo over; wait $!"
    job = start(watched(["sh", "-c", script], "--kill"), recorded=False)
    job.wait_for_output("at most one is watched")
    (tmp_path / "hosts").write_text("localhost\n")
    job.wait_for_output("other jobs go on")
    job.wait_for_output("over\n")
    assert_runs_to_its_end(job)
    assert job.output().count("ready") == 2 and kinds_in(tmp_path) == ["start", "deadlock", "end"]


@pytest.mark.parametrize("options", [[], ["-f", "hosts"]], ids=["with ranks", "before its ranks"])
def test_a_second_job_of_a_script_gets_a_warning(options, start, tmp_path):
    os.mkfifo(tmp_path / "hosts")
    first, second = (shlex.join([*MPICH.launcher(1), *words, "sh", "-c", "echo ready; exec sleep 1000"])
                     for words in ([], options))
    job = start(watched(["sh", "-c", f"{first} & read line; {second}"]), recorded=False)
    job.wait_for_output("ready")
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("got SIGUSR1")
    os.write(job.process.stdin.fileno(), b"\n")
    job.wait_for_output("at most one is watched")


def test_a_harmless_wait_stops_no_rank_and_hides_no_deadlock_at_its_line(build, start, cue, tmp_path):
    job = start(watched([*MPICH.launcher(3), build(MPICH, "same_line_twice.c")], "--kill"), recorded=False)
    job.wait_for_output("ready", 3)
    spinning = rank_pids(job)[1]
    await_progress_checks(watcher_of(job), 2)
    before = voluntary_switches(spinning)
    time.sleep(3)  # long enough to be checked
    assert voluntary_switches(spinning) == before
    cue()
    assert job.wait() == 124
    assert await_event(tmp_path, "deadlock")["culprits"] == "1-2"


def test_a_deadlock_is_found_once_a_callback_has_returned(build, start, cue, tmp_path):
    job = start(watched([*MPICH.launcher(2), build(MPICH, "slow_finalize_callback.c")], "--kill"), recorded=False)
    job.wait_for_output("ready", 2)
    wait_until(lambda: "in a callback from MPI" in mpiwhy(job.pid).stdout, "the callback")
    await_progress_checks(watcher_of(job), 16)
    assert kinds_in(tmp_path) == ["start"]
    cue()
    assert job.wait() == 124
    assert await_event(tmp_path, "deadlock")["cause"] == "rank-finalized"


def test_a_callback_hides_no_deadlock_of_other_ranks(build, start, tmp_path):
    start(watched([*MPICH.launcher(4), build(MPICH, "slow_finalize_callback.c")]), recorded=False)
    assert await_event(tmp_path, "deadlock")["culprits"] == "2-3"


@pytest.mark.parametrize("how", ["run", "watch"])
def test_a_missing_recorder_is_reported_once_and_before_any_stall(how, build, start, start_pauses, watch):
    if how == "run":
        command = [*MPICH.launcher(2), "env", "-u", "LD_PRELOAD", build(MPICH, "pauses.c")]
        job = reporter = start(watched(command, "--kill"), recorded=False)
    else:
        job = start_pauses(bare=True)
        reporter = watch(job, "--kill")
    reporter.wait_for_output("--kill will not end the job for a stall: the recorder is not loaded")
    assert_runs_to_its_end(job)
    reporter.wait()
    assert reporter.output().count("cannot prove a deadlock of rank") == 1


def test_kill_ends_a_stall_after_a_collective_has_failed(hang, start, tmp_path):
    command = hang("../explain/collective_returns_error", OPENMPI)
    job = start(watched(command, "--kill", "--timeout", TIMEOUT_S), recorded=False)
    assert job.wait() == 124
    assert kinds_in(tmp_path) == ["start", "stalled", "end"]


def test_kill_ends_a_deadlock_of_ranks_that_yield_their_cpu_to_a_busy_process(build, start):
    pinned = ["taskset", "-c", min(os.sched_getaffinity(0))]
    command = [*OPENMPI.launcher(2), "--mca", "mpi_yield_when_idle", "1", *pinned,
               build(OPENMPI, HANGS / "head_to_head_large_send.c")]
    job = start(watched(command, "--kill"), recorded=False)
    wait_until(lambda: "MPI_Send" in mpiwhy("stacks", job.pid).stdout, "the sends")
    start([*pinned, "sh", "-c", "while :; do :; done"], recorded=False)
    assert job.wait() == 124


def test_kill_does_not_end_a_job_that_works_on_after_mpi_finalize(start_pauses, tmp_path):
    (tmp_path / "tail").touch()
    (tmp_path / "stop").touch()
    job = start_pauses("--kill", f"--timeout={TIMEOUT_S}")
    job.wait_for_output("ranks have all finished with MPI")
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("got SIGUSR1")
    (tmp_path / "tail").unlink()
    assert job.wait() == 0


def test_without_kill_a_deadlock_is_reported_once_and_again_on_sigterm(hang, start, watch, tmp_path):
    job = start(watched(hang("wrong_tag"), f"--timeout={TIMEOUT_S}"), recorded=False)
    second_watcher = watch(job)
    job.wait_for_output("\ndeadlock: ")
    assert second_watcher.wait() == 1 and "\ndeadlock: " in second_watcher.output()
    assert mpiwhy_json(job.pid)["verdict"] == "deadlock"
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("\ndeadlock: ", 2)
    job.process.terminate()
    assert job.wait() != 124
    assert "\ndeadlock: " in job.output().split("got SIGTERM")[1]
    assert kinds_in(tmp_path) == ["start", "deadlock", "end"]


def test_a_stall_is_reported_once_and_withdrawn(start_pauses, tmp_path):
    job = start_pauses(f"--timeout={TIMEOUT_S}", "--save=saved")
    (tmp_path / "pause").touch()
    stalled = await_event(tmp_path, "stalled")
    assert (stalled["cause"], stalled["rank"], stalled["waiting"]) == ("outside-mpi", 0, "1")
    assert stalled["seconds"] >= TIMEOUT_S
    job.wait_for_output("saved a snapshot")
    assert mpiwhy_json(tmp_path / "saved")["verdict"] == mpiwhy_json(job.pid)["verdict"] == "stalled"
    (tmp_path / "pause").unlink()
    job.wait_for_output("\nresumed: ")
    assert_runs_to_its_end(job)
    assert kinds_in(tmp_path) == ["start", "stalled", "resumed", "end"]


def test_kill_with_a_timeout_ends_a_stall_though_ranks_ignore_sigterm(start_pauses, build, tmp_path):
    (tmp_path / "pause").touch()
    job = start_pauses("--kill", f"--timeout={TIMEOUT_S}", arguments=["stubborn"])
    assert job.wait() == 124
    assert kinds_in(tmp_path) == ["start", "stalled", "end"] and not living(build(MPICH, "pauses.c"))


def test_samples_show_a_stall_and_its_end_but_never_kill(start_pauses, watch, build, tmp_path):
    assert mpiwhy("learn", build(MPICH, "pauses.c")).returncode == 0
    (tmp_path / "pause").touch()
    job = start_pauses(bare=True)
    watcher = watch(job, "--kill", f"--timeout={TIMEOUT_S}")
    watcher.wait_for_output("only when a recorder shows the stall")
    assert await_event(tmp_path / "watch", "stalled")["cause"] == "outside-mpi"
    (tmp_path / "pause").unlink()
    await_event(tmp_path / "watch", "resumed")
    assert_runs_to_its_end(job)
    assert watcher.wait() in (0, 1) and kinds_in(tmp_path / "watch")[-1] == "end"


@pytest.mark.parametrize("suspended", ["rank", "starter", "watcher"])
def test_suspended_time_does_not_count(suspended, start_pauses, watch, tmp_path):
    timeout_s = 3
    job = start_pauses()
    watcher = watch(job, "--kill", f"--timeout={timeout_s}")
    pids = {"rank": rank_pids(job)[:1], "starter": [job.pid], "watcher": [watcher.pid]}[suspended]
    (tmp_path / "pause").touch()
    await_progress_checks(watcher.pid, 2)
    send(pids, signal.SIGSTOP)
    time.sleep(timeout_s + 0.5)
    assert kinds_in(tmp_path / "watch") == ["start"]
    continued = time.time()
    send(pids, signal.SIGCONT)
    assert watcher.wait() == 1 and job.wait() != 0
    assert await_event(tmp_path / "watch", "stalled")["timestamp"] - continued > timeout_s / 2


def test_sigusr1_asks_for_an_inspection_and_sigterm_prints_the_findings(start_pauses, tmp_path):
    job = start_pauses("--kill", "--save=saved")
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("saved a snapshot")
    assert "\nrunning: " in job.output()
    (tmp_path / "pause").touch()
    wait_until(lambda: mpiwhy_json(job.pid)["verdict"] == "stalled", "the stall")
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("\nstalled: ")
    job.process.terminate()
    assert job.wait() != 124
    assert "\nstalled: " in job.output().split("got SIGTERM")[1]
    assert kinds_in(tmp_path) == ["start", "end"]


def heading_on_sigterm(job):
    """The answer to SIGUSR1 shows that the watcher has seen the job as it is now."""
    answers = job.output().count("got SIGUSR1")
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("got SIGUSR1", answers + 1)
    job.process.terminate()
    job.wait()
    return job.output().split("got SIGTERM; ")[1].splitlines()[0]


def test_sigterm_claims_no_progress_for_ranks_without_mpi(start):
    job = start(watched([*MPICH.launcher(1), "sh", "-c", "echo ready; read line"]), recorded=False)
    job.wait_for_output("ready")
    assert "no rank was seen using MPI" in heading_on_sigterm(job)


def test_sigterm_says_that_its_status_is_old_once_a_scripts_job_has_ended(build, start, tmp_path):
    command = [*MPICH.launcher(2), build(MPICH, "pauses.c")]
    job = start(watched(["sh", "-c", '"$@"; echo over; exec sleep 1000', "sh", *command]), recorded=False)
    job.wait_for_output("ready", 2)
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("got SIGUSR1")
    (tmp_path / "stop").touch()
    job.wait_for_output("over\n")
    assert heading_on_sigterm(job).startswith("when its ranks were last seen, ")


def test_the_job_outlives_its_watcher(start_pauses):
    job = start_pauses("--kill")
    send([watcher_of(job)])
    job.wait_for_output("the job goes on unwatched")
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("got SIGUSR1, but the watcher has ended")
    assert_runs_to_its_end(job)


def test_a_stopped_watcher_is_continued(start_pauses):
    job = start_pauses()
    send([watcher_of(job)], signal.SIGSTOP)
    job.process.send_signal(signal.SIGUSR1)
    job.wait_for_output("got SIGUSR1")
    assert_runs_to_its_end(job)


def test_a_hung_watcher_does_not_keep_the_launchers_status(start, tmp_path):
    job = start(watched(["sh", "-c", "read line; exit 7"]), recorded=False)
    await_event(tmp_path, "start")
    debugger = start([harness.need("gdb"), "-nx", "-q", "-p", watcher_of(job), "-ex", "echo attached\\n"],
                     recorded=False)
    debugger.wait_for_output("attached")
    job.process.stdin.close()
    assert job.wait() == 7


def test_the_watcher_ends_with_a_starter_that_is_killed(start, tmp_path):
    job = start(watched(["sleep", "1000"]), recorded=False)
    await_event(tmp_path, "start")
    job.process.kill()
    assert await_event(tmp_path, "end")["message"] == "`mpiwhy run` was killed"


def test_the_watcher_keeps_none_of_the_jobs_pipes():
    job = subprocess.Popen([MPIWHY, "run", "sh", "-c", "exec >&-; read line"], stdin=subprocess.PIPE,
                           stdout=subprocess.PIPE)
    assert job.stdout.read() == b""
    job.communicate(b"\n")
    assert job.returncode == 0


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_ending_watch_never_ends_the_job(number, start_pauses, watch):
    job = start_pauses()
    watcher = watch(job, "--kill")
    watcher.process.send_signal(signal.SIGUSR1)
    watcher.wait_for_output("\nrunning: ")
    watcher.process.send_signal(number)
    assert watcher.wait() == (-number if number == signal.SIGKILL else 0)
    assert_runs_to_its_end(job)


def test_sigusr1_waits_until_watch_has_found_the_job(build, start, tmp_path):
    os.mkfifo(tmp_path / "hosts")
    job = start([*MPICH.launcher(2), "-f", "hosts", build(MPICH, "pauses.c")], recorded=False)
    watcher = start([MPIWHY, "watch", job.pid], recorded=False)
    status = Path(f"/proc/{watcher.pid}/status")
    wait_until(lambda: int(re.search(r"SigBlk:\s+(\w+)", status.read_text())[1], 16) & 1 << (signal.SIGUSR1 - 1),
               "it to block SIGUSR1")
    watcher.process.send_signal(signal.SIGUSR1)
    (tmp_path / "hosts").write_text("localhost\n")
    watcher.wait_for_output("got SIGUSR1")


def test_watch_ends_with_the_job(start_pauses, watch, tmp_path):
    job = start_pauses()
    watcher = watch(job)
    assert_runs_to_its_end(job)
    assert watcher.wait() == 0 and kinds_in(tmp_path / "watch") == ["start", "end"]


def test_watch_kills_a_deadlock_when_asked(mpi, hang, start):
    command = hang("wrong_tag", mpi)
    job = start(command)
    done = mpiwhy("watch", job.pid, "--kill")
    assert done.returncode == 1 and "\ndeadlock: " in done.stdout, done.stderr
    job.wait()
    assert not living(command[-1])


def test_a_fifo_gets_the_events_when_its_reader_comes(start, tmp_path):
    os.mkfifo(tmp_path / "events")
    job = start(watched(["sh", "-c", "echo ready; read line; exit 3"]), recorded=False)
    job.wait_for_output("ready")
    with open(tmp_path / "events") as reader:
        first = reader.readline()
        job.process.stdin.close()
        events = parse_events(first + reader.read())
    assert [(event["event"], event["status"]) for event in events] == [("start", -1), ("end", 3)]
    assert job.wait() == 3 and "dropped" not in job.output()


def test_a_fifo_without_a_reader_loses_events_and_says_so(start, tmp_path):
    os.mkfifo(tmp_path / "events")
    done = mpiwhy(*watched(["true"])[1:], cwd=tmp_path)
    assert (done.returncode, done.stderr) == (0, "mpiwhy: dropped 2 events: there was no reader\n")
    job = start(watched(["sh", "-c", "read line; exit 3"]), recorded=False)
    with open(tmp_path / "events") as reader:
        reader.readline()
    job.process.stdin.close()
    assert job.wait() == 3 and "dropped 1 event: there was no reader" in job.output()


def test_events_go_to_an_inherited_descriptor():
    done = mpiwhy("run", "--events", "/dev/stdout", "true")
    assert [event["event"] for event in parse_events(done.stdout)] == ["start", "end"]


@pytest.mark.parametrize("option, says", [
    ("--save=missing/file", "cannot write missing/file"), ("--save=.", "not a plain file"), ("--save=", "cannot write"),
    ("--events=missing/file", "cannot write events"), ("--events=.", "Is a directory"),
    *((f"--timeout={value}", "--timeout cannot be") for value in ("0", "-1", "5m", "nan", "1e30", ""))])
def test_bad_options_are_refused_before_the_job_starts(option, says, tmp_path):
    for words, status in (["run", option, "touch", "ran"], 125), (["watch", os.getpid(), option], 2):
        done = mpiwhy(*words, cwd=tmp_path)
        assert done.returncode == status and says in done.stderr
    assert not list(Path(tmp_path).iterdir())
