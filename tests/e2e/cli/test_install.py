"""An installed copy works by itself, wherever it is moved."""

import json
import os
import shutil
import subprocess

import pytest

from gdb_session import debug, queue_rows, through_mpiwhy
from harness import OPENMPI, TIMEOUT_S, SOURCE, missing, need, wait_until
from terminal import Completer

pytestmark = pytest.mark.slow

EXAMPLE = SOURCE / "examples/wrong_tag.c"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Installs what a clone would hold, with no MPI, no -g and stripped, deletes sources and build, and moves it."""
    if not (SOURCE / ".git").exists():
        missing("a git checkout")
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("prefix")
    for name in subprocess.check_output([need("git"), "ls-files"], cwd=SOURCE, text=True).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, clone / name)
    for command in (["autoreconf", "--install"],
                    ["./configure", f"--prefix={prefix}", "--disable-dependency-tracking", "CC=gcc", "CFLAGS=-O0"],
                    ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "install-strip"]):
        subprocess.run(command, cwd=clone, env={"PATH": os.environ["PATH"]}, check=True)
    shutil.rmtree(clone)
    return prefix.rename(tmp_path_factory.mktemp("home") / "my tools")


def line_of(call):
    return next(number for number, line in enumerate(EXAMPLE.read_text().splitlines(), 1) if f"{call}(" in line)


@pytest.fixture
def run(installed, tmp_path, monkeypatch):
    """Runs a command as a user does who has put the install in PATH, and has learned nothing yet."""
    monkeypatch.setenv("PATH", f"{installed}/bin:{os.environ['PATH']}")
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    monkeypatch.delenv("MANPATH", raising=False)
    return lambda *words: subprocess.run(list(map(str, words)), capture_output=True, text=True, timeout=TIMEOUT_S)


def test_it_explains_a_wrong_tag(mpi, run, build, start):
    job = start(["mpiwhy", "run", "--", *mpi.launcher(4), build(mpi, EXAMPLE)], recorded=False)
    job.wait_for_output("deadlock: ")
    finding = json.loads(run("mpiwhy", job.pid, "--json").stdout)["findings"][0]
    assert (finding["cause"], finding["culprits"]) == ("tag-mismatch", [0, 1])
    done = run("mpiwhy", job.pid)
    assert done.returncode == 1
    for call in "MPI_Send", "MPI_Recv":
        assert f"wrong_tag.c:{line_of(call)} " in done.stdout


def test_it_learns_and_serves_debuggers(installed, run, build, start):
    job = start(["mpiwhy-run", *OPENMPI.launcher(2), build(OPENMPI, EXAMPLE)], recorded=False)
    wait_until(lambda: run("mpiwhy", job.pid).stdout.startswith("deadlock"), "the deadlock")
    assert run("mpiwhy", "learn", job.pid).returncode == 0
    assert "2a 00 00 00" in run("mpiwhy", "queues", "--data", job.pid).stdout
    queues = debug(through_mpiwhy(job.pid, mpiwhy="mpiwhy"), "mpi queues")[0]
    assert (1, "unexpected", 7) in [(rank, queue, entry.tag) for rank, queue, entry in queue_rows(queues)]
    rank = json.loads(run("mpiwhy", "ranks", "--json", job.pid).stdout)["ranks"][0]["pid"]
    named = debug([need("gdb"), "-p", rank], r'printf "%s\n", (char *)&MPIR_dll_name')[0]
    assert (installed / "lib/mpiwhy/libmpiwhy-mqd.so").samefile(named.strip())


def test_configure_refuses_a_prefix_at_which_the_install_would_fail(tmp_path):
    done = subprocess.run([SOURCE / "configure", "--prefix=/my tools"], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 1 and "install elsewhere, and then move the tree" in done.stderr


def test_every_command_has_its_manual(installed, run):
    commands = os.listdir(installed / "bin")
    assert {"mpiwhy", "mpiwhy-run"} <= set(commands)
    for command in commands:
        assert run(need("man"), "-w", command).stdout == f"{installed}/share/man/man1/{command}.1\n"


@pytest.mark.parametrize("command, typed, completed", [("mpiwhy", "qu", "queues"), ("mpiwhy-run", "--at", "--attach")])
def test_every_command_has_its_completion(installed, run, command, typed, completed):
    with Completer(f". '{installed}/share/bash-completion/completions/{command}'") as bash:
        assert bash.line_after(f"{command} {typed}\t") == f"{command} {completed} "
