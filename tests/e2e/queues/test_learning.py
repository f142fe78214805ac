"""Learning the layout of a library without debug info: when it happens, what it finds, and how it fails."""

import concurrent.futures
import dataclasses
import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
import queue_scripts
from mpi_builds import linked_library
from queue_scripts import QUEUES, RANKS, WORLD

LEARNING = "learning where"


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    return tmp_path / "cache/mpiwhy"


@pytest.fixture
def job_with_a_message(play_script):
    """Starts a job in which rank 0 waits to send tag 7 to rank 1, and rank 1 waits for tag 8."""
    def job_with_a_message(mpi=harness.MPICH, **env):
        script = queue_scripts.Script()
        script.send(0, WORLD, 1, 7, 4, "issend")
        script.receive(1, WORLD, 0, 8, 4)
        return play_script(mpi, script.await_arrival(), env=env)
    return job_with_a_message


@dataclasses.dataclass
class Look:
    ranks: list
    learned: int

    def assert_complete(self):
        found = [(rank["rank"], queue, entry["tag"], entry["bytes"])
                 for rank in self.ranks for queue in QUEUES for entry in rank[queue] or []]
        assert found == [(0, "sends", 7, 4), (1, "receives", 8, 4), (1, "unexpected", 7, 4)], self.ranks
        assert not any(rank.get("unknown") for rank in self.ranks)

    def assert_unknown(self, reason):
        assert len(self.ranks) == RANKS
        for rank in self.ranks:
            for queue in QUEUES:
                assert rank[queue] is None
                assert reason in rank["unknown"][queue]


def look(job, *options, **env):
    done = harness.mpiwhy("queues", job.pid, "--json", *options, env=os.environ | env)
    return Look(json.loads(done.stdout)["ranks"], done.stderr.count(LEARNING))


def our_learners():
    """Orphans become this process's children, so none can hide."""
    def is_learner(pid):
        try:
            return b"MPIWHY_LEARNING=1" in Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:
            return False
    return list(filter(is_learner, harness.descendants(os.getpid())))


def test_the_first_look_learns_once_with_no_tools_and_leaves_nothing(job_with_a_message, cache, tmp_path):
    job = job_with_a_message()
    look(job, MPIWHY_LEARN="0").assert_unknown("MPIWHY_LEARN=0")
    assert not cache.exists()

    (tmp_path / "scratch").mkdir()
    first = look(job, PATH="/nonexistent", TMPDIR=str(tmp_path / "scratch"))
    first.assert_complete()
    assert first.learned == 1
    assert not our_learners() and not list((tmp_path / "scratch").iterdir())
    assert look(job) == Look(first.ranks, learned=0)
    look(job, MPIWHY_LEARN="0").assert_unknown("MPIWHY_LEARN=0")


def test_two_looks_at_once_and_a_damaged_file_do_no_harm(job_with_a_message, cache):
    job = job_with_a_message()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for each in pool.map(look, [job, job]):
            each.assert_complete()
    [file] = cache.iterdir()
    good = file.read_text()
    for damaged in good[:len(good) // 2], good.replace("UCX_RECEIVE_TAG ", "UCX_RECEIVE_TAG 1"):
        file.write_text(damaged)
        look(job).assert_complete()
        assert file.read_text() == good


def test_other_settings_are_learned_apart(job_with_a_message, cache):
    for count, protocols in enumerate("ny", 1):
        job = job_with_a_message(UCX_PROTO_ENABLE=protocols)
        look(job).assert_complete()
        assert len(list(cache.iterdir())) == count
        job.stop()


@pytest.mark.parametrize("target", ["program", "library", "job"])
def test_learning_ahead_of_time(mpi, target, job_with_a_message, build, cache):
    job = job_with_a_message(mpi)
    program = build(mpi, "scripted.c")
    done = harness.mpiwhy("learn", {"program": program, "library": linked_library(program, "mpi(?:ch)?"),
                                    "job": job.pid}[target])
    assert done.returncode == 0, done.stderr
    [file] = cache.iterdir()
    assert str(file) in done.stdout
    later = look(job)
    later.assert_complete()
    assert later.learned == 0


def test_learning_what_is_no_mpi_says_so(tmp_path):
    (tmp_path / "notes").write_text("no program")
    for path, complaint in ("/bin/true", "not linked with MPI"), (tmp_path / "notes", "name a job, an MPI library"):
        done = harness.mpiwhy("learn", path)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert complaint in done.stderr


def plant_impostor(build, directory, misbehaviour):
    """A library that MPI needs appears on the job's search path after the job has loaded the real one."""
    impostor = directory / linked_library(build(harness.MPICH, "scripted.c"), "hwloc").name
    source = f"#include <stdio.h>\n#include <unistd.h>\n__attribute__((constructor)) void f() {{ {misbehaviour} }}"
    subprocess.run(["cc", "-shared", "-fPIC", f'-DSELF="{impostor}"', "-xc", "-", "-o", impostor],
                   input=source, text=True, check=True)
    return impostor


def test_a_passing_failure_is_tried_again(job_with_a_message, build, tmp_path):
    job = job_with_a_message(LD_LIBRARY_PATH=str(tmp_path))
    impostor = plant_impostor(build, tmp_path, "unlink(SELF); _exit(1);")
    harness.learn(job)
    assert not impostor.exists()
    look(job).assert_complete()


@pytest.mark.parametrize("misbehaviour, reason", [
    ('fputs("no licence", stderr); _exit(1);', "ended early: no licence"),
    ("fork(); pause();", "took more than 15 s"),
])
def test_a_failure_is_explained_and_remembered(misbehaviour, reason, job_with_a_message, build, tmp_path):
    job = job_with_a_message(LD_LIBRARY_PATH=str(tmp_path))
    impostor = plant_impostor(build, tmp_path, misbehaviour)
    for learned in 1, 0:
        failed = look(job)
        failed.assert_unknown(reason)
        assert failed.learned == learned
        assert not our_learners()

    impostor.unlink()
    assert harness.mpiwhy("learn", job.pid).returncode == 0
    look(job).assert_complete()


def test_a_cache_that_cannot_be_written_is_explained(job_with_a_message):
    look(job_with_a_message(), XDG_CACHE_HOME="/dev/null").assert_unknown("set XDG_CACHE_HOME")


@pytest.mark.parametrize("flaw", ["anyone can write", "another user's"])
def test_an_untrusted_library_is_run_only_when_asked(flaw, job_with_a_message, build, tmp_path):
    library = Path(shutil.copy(linked_library(build(harness.MPICH, "scripted.c"), "ucs"), tmp_path))
    if flaw == "anyone can write":
        library.chmod(0o777)
    else:
        harness.need_root()
        os.chown(library, harness.NOBODY, harness.NOBODY)
    job = job_with_a_message(LD_LIBRARY_PATH=str(tmp_path), UCX_MODULE_DIR="/usr/lib/x86_64-linux-gnu/ucx")
    refused = look(job)
    refused.assert_unknown("--trust")
    assert refused.learned == 0
    look(job, "--trust").assert_complete()


def test_the_learner_listens_on_loopback_only(build, tmp_path):
    trace = tmp_path / "trace"
    subprocess.run([harness.need("strace"), "-f", "-e", "trace=bind", "-o", trace,
                    harness.MPIWHY, "learn", build(harness.MPICH_CH3, "scripted.c")], check=True)
    assert set(re.findall(r'(?:inet_addr|inet_pton)\([^"]*"(.*?)"', trace.read_text())) == {"127.0.0.1"}


def ask_gdb(library, recipes):
    """Evaluates the DLL's recipes with gdb's reading of the DWARF, not ours."""
    def expression(term):
        type_name, _, member = term.partition(":")
        return f"(long)&(({type_name} *)0)->{member}" if member else f"sizeof({term[1:]})"
    commands = [f'-ex=printf "{name} %ld\\n", {"+".join(map(expression, alternative.split("+")))}'
                for name, recipe in recipes.items() for alternative in reversed(recipe.split("|"))]
    output = subprocess.run([harness.need("gdb"), "-batch", "-nx", library, *commands], capture_output=True, text=True)
    return dict(re.findall(r"(UCX_\w+) (\d+)", output.stdout))


def test_learned_ucx_offsets_equal_dwarfs(build):
    program = build(harness.MPICH5, "scripted.c")
    facts = (harness.SOURCE / "mqd/sources/ucx_layout.h").read_text()
    recipes = dict(re.findall(r'ITEM\((\w+),[\s\\]*"(.*)"\)', facts))
    learned = {}
    for protocols in "ny":
        done = harness.mpiwhy("learn", program, env=os.environ | {"UCX_PROTO_ENABLE": protocols})
        assert done.returncode == 0, done.stderr
        learned |= re.findall(r"(?m)^(UCX_\w+) (\d+)", Path(done.stdout.split()[-1]).read_text())
    assert learned.keys() == recipes.keys()
    assert learned == ask_gdb(linked_library(program, "ucp"), recipes)
