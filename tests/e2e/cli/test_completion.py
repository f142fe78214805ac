"""Tab in a real bash, with and without the bash-completion package."""

import os
import re
from pathlib import Path

import pytest

from harness import BUILD, MPICH, missing, mpiwhy
from terminal import Completer

PACKAGE = Path("/usr/share/bash-completion/bash_completion")


@pytest.fixture(params=["sourced", "package"])
def bash(request, tmp_path, leave_nothing_running):
    if request.param == "package" and not PACKAGE.exists():
        missing("bash-completion")
    (tmp_path / "the hang.jsonl").touch()
    script = PACKAGE if request.param == "package" else BUILD / "completions/mpiwhy"
    env = {"PATH": f"{BUILD}:{os.environ['PATH']}", "BASH_COMPLETION_USER_DIR": str(BUILD), "HOME": str(BUILD)}
    with Completer(f"cd '{tmp_path}'; . '{script}'", env) as bash:
        yield bash


def test_words_and_files(bash):
    for typed, completed in [
        ("mpiwhy qu", "mpiwhy queues "),
        ("~/mpiwhy --json sta", "~/mpiwhy --json stacks "),
        ("mpiwhy help wa", "mpiwhy help watch "),
        ("mpiwhy queues --ra", "mpiwhy queues --ranks "),
        ("mpiwhy jobs --ra", "mpiwhy jobs --ra"),
        ("mpiwhy --color=n", "mpiwhy --color=never "),
        ("mpiwhy --color=auto stacks --via sr", "mpiwhy --color=auto stacks --via srun "),
        ("mpiwhy th", r"mpiwhy the\ hang.jsonl "),
        ("mpiwhy learn th", r"mpiwhy learn the\ hang.jsonl "),
        ("mpiwhy watch th", "mpiwhy watch th"),
        ("mpiwhy snapshot -o th", r"mpiwhy snapshot -o the\ hang.jsonl "),
        ("mpiwhy run --save=th", r"mpiwhy run --save=the\ hang.jsonl "),
        ("mpiwhy run --timeout th", "mpiwhy run --timeout th"),
        ("mpiwhy run --timeout=5 --kill -- mpiwhy-ru", "mpiwhy run --timeout=5 --kill -- mpiwhy-run "),
        ("mpiwhy run some-launcher -n 4 th", r"mpiwhy run some-launcher -n 4 the\ hang.jsonl "),
        ("mpiwhy run some-launcher --ki", "mpiwhy run some-launcher --ki"),
        ("mpiwhy-run --at", "mpiwhy-run --attach "),
        ("mpiwhy-run some-launcher th", r"mpiwhy-run some-launcher the\ hang.jsonl "),
    ]:
        assert bash.line_after(typed + "\t") == completed


def test_the_options_are_those_of_the_help(bash):
    for command in "diagnose", "run", "queues":
        listed = re.findall(r"^ +(?:-., )?(--[a-z-]+)", mpiwhy(command, "--help").stdout, re.MULTILINE)
        assert bash.candidates(f"mpiwhy {command} --") == set(listed)


def test_the_pids_of_jobs(bash, start):
    job = start([*MPICH.launcher(2), "sh", "-c", "echo up; exec sleep 600"], recorded=False)
    job.wait_for_output("up", 2)
    assert {str(job.pid), "queues"} <= bash.candidates("mpiwhy ")
    for line in "mpiwhy watch --timeout 5 ", "mpiwhy-run --attach ":
        assert str(job.pid) in bash.candidates(line)
    assert str(job.pid) not in bash.candidates("mpiwhy watch --timeout ")
    assert bash.line_after(f"mpiwhy-run --attach={job.pid}\t") == f"mpiwhy-run --attach={job.pid} "
