"""The starter behaves as the bare launcher does, and no rank outlives it."""

import os
import re
import resource
import select
import shlex
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from harness import MPICH, TIMEOUT_S, descendants, wait_until
from print_rank_ids import STARTER, WRAPPER, alive, parent, script, state, true_pids

LISTENER = """
import os, signal
signal.pthread_sigmask(signal.SIG_BLOCK, signal.valid_signals())
print("listening", flush=True)
while (number := signal.sigwaitinfo(signal.valid_signals()).si_signo) != signal.SIGRTMAX:
    print("got", int(number), flush=True)
"""


def run(*command, **options):
    return subprocess.run([STARTER, *command], capture_output=True, text=True, timeout=TIMEOUT_S, **options)


def child_named(pid, name):
    def named():
        return [child for child in descendants(pid) if Path(f"/proc/{child}/comm").read_text().startswith(name)]
    return wait_until(named, name)[0]


@pytest.fixture
def in_own_group(start):
    return lambda *command: start(["setsid", STARTER, *command], recorded=False)


def test_streams_and_status_are_the_launchers(mpi):
    done = run(*mpi.launcher(1), "sh", "-c", "echo out $(cat); echo err >&2", input="in\n")
    assert (done.returncode, done.stdout, done.stderr) == (0, "out in\n", "err\n")
    assert run("--", *mpi.launcher(1), "sh", "-c", "cat; exit 7", input="").returncode == 7


def test_options_after_the_launcher_are_its_own():
    assert run("echo", "--help", "--", "-V").stdout == "--help -- -V\n"
    assert "LAUNCHER" in run("--help").stdout
    assert re.fullmatch(r"mpiwhy-run [\d.]+\n", run("--version").stdout)


@pytest.mark.parametrize("command, status, cause", [
    ([], 125, "no launcher"), (["--"], 125, "no launcher"), (["--bad"], 125, "--bad"),
    (["/etc/passwd"], 126, "Permission denied"), (["no-such-launcher"], 127, "PATH")])
def test_own_failures(command, status, cause):
    done = run(*command)
    assert (done.returncode, done.stdout) == (status, "")
    assert cause in done.stderr.splitlines()[0]


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL, signal.SIGSEGV, signal.SIGPIPE])
def test_dies_of_the_launchers_signal(number):
    done = run("sh", "-c", f"kill -{int(number)} $$",
               preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_CORE, (0, 0)))
    assert (done.returncode, done.stderr) == (-number, "")


def test_signal_mask_and_ignored_signals_are_inherited():
    def prepare():
        signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGUSR1])
        signal.signal(signal.SIGHUP, signal.SIG_IGN)
        signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    command = ["grep", "-E", "^Sig(Blk|Ign)|Pnd", "/proc/self/status"]
    assert run(*command, preexec_fn=prepare).stdout == subprocess.check_output(command, preexec_fn=prepare, text=True)


def test_open_and_closed_descriptors_are_inherited():
    def listing(*starter):
        return subprocess.check_output(["sh", "-c", 'exec "$@" ls /proc/self/fd 7<&0 <&- 2>&-', "sh", *starter])
    assert listing(STARTER) == listing() == b"0\n1\n7\n"


def test_a_pipe_closes_when_the_launcher_closes_it():
    job = subprocess.Popen([STARTER, "sh", "-c", "exec >&-; read line"], stdin=subprocess.PIPE, stdout=subprocess.PIPE)
    assert subprocess.run(["cat"], stdin=job.stdout, timeout=TIMEOUT_S).returncode == 0
    job.communicate(b"\n", TIMEOUT_S)
    assert job.returncode == 0


@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("between", [[], ["python3", "-c", "import os, sys; os.setpgid(0, 0); "
                                          "os.execv(sys.argv[1], sys.argv[1:])"]], ids=["same-group", "own-group"])
def test_each_signal_arrives_once(in_own_group, send, between):
    job = in_own_group(*between, sys.executable, "-c", LISTENER)
    job.wait_for_output("listening")
    numbers = [signal.SIGHUP, signal.SIGINT, signal.SIGQUIT, signal.SIGTERM, signal.SIGUSR1, signal.SIGWINCH,
               signal.SIGTSTP, signal.SIGCONT, *[signal.SIGRTMIN] * 5]
    for count, number in enumerate(numbers, 1):
        send(job.pid, number)
        job.wait_for_output("got", count)
    os.kill(job.pid, signal.SIGRTMAX)
    assert job.wait() == 0
    assert list(map(int, re.findall(r"got (\d+)", job.output()))) == numbers


def test_a_signal_that_the_group_gets_twice_in_a_row_is_not_passed_on_as_a_third(in_own_group):
    job = in_own_group(sys.executable, "-c", LISTENER)
    job.wait_for_output("listening")
    # The starter takes the first, and the second comes while it waits for the process group monitor.
    os.kill(child_named(job.pid, "mpiwhy-witness"), signal.SIGSTOP)
    for count in 1, 2:
        os.killpg(job.pid, signal.SIGINT)
        job.wait_for_output("got", count)
    os.kill(job.pid, signal.SIGRTMAX)
    assert job.wait() == 0 and job.output().count("got") == 2


@pytest.mark.parametrize("resume", [os.kill, os.killpg])
def test_a_stopped_group_can_be_continued(in_own_group, resume):
    job = in_own_group("sh", "-c", "echo $$ runs; exec sleep 600")
    job.wait_for_output("runs")
    both = job.pid, int(job.output().split()[0])
    subreaper = child_named(job.pid, "mpiwhy-keeper")
    for _ in range(20):
        # The subreaper learns of the stop late, as on a busy machine.
        os.kill(subreaper, signal.SIGSTOP)
        os.killpg(job.pid, signal.SIGSTOP)
        wait_until(lambda: all(state(pid) == "T" for pid in (subreaper, *both)), "the stop")
        resume(job.pid, signal.SIGCONT)
        os.kill(subreaper, signal.SIGCONT)
        wait_until(lambda: all(state(pid) == "S" for pid in (subreaper, *both)), "all to continue")


def test_sigcont_is_not_lost_when_it_arrives_with_the_report_of_a_stop(in_own_group, gdb):
    job = in_own_group("sh", "-c", "echo $$ runs; exec sleep 600")
    job.wait_for_output("runs")
    launcher, subreaper = int(job.output().split()[0]), child_named(job.pid, "mpiwhy-keeper")
    # Here the starter has just checked for signals, and is about to wait for the subreaper.
    assert "Catchpoint" in gdb.do(f"attach {job.pid}", "tcatch syscall epoll_create1", "continue")
    os.kill(launcher, signal.SIGSTOP)
    wait_until(lambda: (state(launcher), state(subreaper)) == ("T", "S"), "the subreaper to report the stop")
    os.kill(job.pid, signal.SIGCONT)
    # The subreaper then acts on each request before the starter can send the next.
    for pid in job.pid, subreaper:
        os.sched_setaffinity(pid, [min(os.sched_getaffinity(0))])
    os.setpriority(os.PRIO_PROCESS, job.pid, 19)
    gdb.do("detach")
    wait_until(lambda: state(launcher) == state(job.pid) == "S", "both to continue")
    os.kill(job.pid, signal.SIGTERM)
    assert job.wait() == -signal.SIGTERM


def test_a_stop_that_is_continued_at_once_leaves_the_job_running():
    job = subprocess.Popen([STARTER, "cat"], stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0,
                           preexec_fn=os.setpgrp)
    for delay in range(300):
        job.stdin.write(b"x")
        assert select.select([job.stdout], [], [], TIMEOUT_S)[0] and job.stdout.read(1) == b"x"
        os.killpg(job.pid, signal.SIGTSTP)
        sum(range(delay * 20))
        os.killpg(job.pid, signal.SIGCONT)
    job.communicate(timeout=TIMEOUT_S)
    assert job.returncode == 0


@pytest.mark.parametrize("killed", ["starter", "group", "subreaper", "launcher", "script", "term"])
def test_no_rank_outlives_the_starter(mpi, build, in_own_group, killed, tmp_path):
    # The shell would go on after its program was killed.
    command = [*mpi.launcher(2), "sh", "-c", '"$0"; sleep 600', build(mpi, "print_rank_ids.c")]
    job = in_own_group(*(WRAPPER if killed == "script" else []), *command)
    pids = true_pids(job, 2)
    processes = descendants(job.pid)
    subreaper = child_named(job.pid, "mpiwhy-keeper")
    launcher = descendants(subreaper)[0]
    if killed == "term":
        job.process.terminate()
    else:
        os.kill({"starter": job.pid, "group": -job.pid, "subreaper": subreaper}.get(killed, launcher), signal.SIGKILL)
    status = job.wait()
    if killed in ("starter", "group"):
        wait_until(lambda: not alive(processes), "the job to end")
    assert set(pids) < set(processes) and not alive(processes)
    assert not alive(descendants(os.getpid()))
    if killed != "term":
        assert status == (125 if killed == "subreaper" else -signal.SIGKILL)


def test_a_job_that_a_script_leaves_behind_is_ended(build, in_own_group, tmp_path):
    os.mkfifo(tmp_path / "end")
    command = shlex.join([*MPICH.launcher(2), str(build(MPICH, "print_rank_ids.c"))])
    job = in_own_group(script(tmp_path / "job.sh", f"{command} &\nread line <end"))
    pids = true_pids(job, 2)
    (tmp_path / "end").write_text("\n")
    assert job.wait() == 0 and not alive(pids)


@pytest.mark.parametrize("ending, status", [("exit 3", 3), ("kill -9 $$", -signal.SIGKILL)])
def test_a_daemon_is_neither_killed_nor_waited_for(ending, status):
    done = run("sh", "-c", f"setsid sleep 600 <&- >&- 2>&- & echo $!; {ending}")
    daemon = int(done.stdout)
    assert done.returncode == status and alive([daemon]) and parent(daemon) == os.getpid()
