"""An installed copy works by itself."""

import json
import os
import shutil
import subprocess

import pytest

from harness import PATIENCE_S, SOURCE, missing, need, wait_until

EXAMPLE = SOURCE / "examples/wrong_tag.c"


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """Installs what a clone would hold, with no MPI in sight and without -g, and deletes sources and build."""
    if not (SOURCE / ".git").exists():
        missing("a git checkout")
    clone, prefix = tmp_path_factory.mktemp("clone"), tmp_path_factory.mktemp("prefix")
    for name in subprocess.check_output([need("git"), "ls-files"], cwd=SOURCE, text=True).splitlines():
        (clone / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(SOURCE / name, clone / name)
    for command in (["autoreconf", "--install"],
                    ["./configure", f"--prefix={prefix}", "--disable-dependency-tracking", "CC=gcc", "CFLAGS=-O0"],
                    ["make", "-s", f"-j{len(os.sched_getaffinity(0))}", "install"]):
        subprocess.run(command, cwd=clone, env={"PATH": os.environ["PATH"]}, check=True)
    shutil.rmtree(clone)
    return prefix


def line_of(call):
    return next(number for number, line in enumerate(EXAMPLE.read_text().splitlines(), 1) if f"{call}(" in line)


def test_an_installed_copy_explains_a_wrong_tag(mpi, installed, build, start):
    command = installed / "bin/mpiwhy"
    job = start([command, "run", "--", *mpi.launcher(4), build(mpi, EXAMPLE)], prepared=False)

    def report(*options):
        return subprocess.run([command, str(job.pid), *options], capture_output=True, text=True, timeout=PATIENCE_S)

    wait_until(lambda: report().stdout.startswith("deadlock"), "the deadlock")
    finding = json.loads(report("--json").stdout)["findings"][0]
    assert (finding["cause"], finding["culprits"]) == ("tag-mismatch", [0, 1])
    done = report()
    assert done.returncode == 1
    for call in "MPI_Send", "MPI_Recv":
        assert f"wrong_tag.c:{line_of(call)} " in done.stdout


def test_every_command_has_its_manual(installed):
    commands = set(os.listdir(installed / "bin"))
    assert {"mpiwhy", "mpiwhy-run"} <= commands <= {path.stem for path in (installed / "share/man/man1").iterdir()}
