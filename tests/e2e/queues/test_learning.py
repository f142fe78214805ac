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
class Inspection:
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


def inspect(job, *options, **env):
    done = harness.mpiwhy("queues", job.pid, "--json", *options, env=os.environ | env)
    return Inspection(json.loads(done.stdout)["ranks"], done.stderr.count(LEARNING))


def our_learners():
    """Orphans become this process's children, so none can hide."""
    def is_learner(pid):
        try:
            return b"MPIWHY_LEARNING=1" in Path(f"/proc/{pid}/environ").read_bytes()
        except OSError:
            return False
    return list(filter(is_learner, harness.descendants(os.getpid())))


def test_the_first_inspection_learns_once_with_no_tools_and_leaves_nothing(job_with_a_message, cache, tmp_path):
    job = job_with_a_message()
    inspect(job, MPIWHY_LEARN="0").assert_unknown("MPIWHY_LEARN=0")
    assert not cache.exists()

    (tmp_path / "scratch").mkdir()
    first = inspect(job, PATH="/nonexistent", TMPDIR=str(tmp_path / "scratch"))
    first.assert_complete()
    assert first.learned == 1
    assert not our_learners() and not list((tmp_path / "scratch").iterdir())
    assert inspect(job) == Inspection(first.ranks, learned=0)
    inspect(job, MPIWHY_LEARN="0").assert_unknown("MPIWHY_LEARN=0")


def test_two_inspections_at_once_and_a_damaged_file_do_no_harm(job_with_a_message, cache):
    job = job_with_a_message()
    with concurrent.futures.ThreadPoolExecutor() as pool:
        for each in pool.map(inspect, [job, job]):
            each.assert_complete()
    [file] = cache.iterdir()
    good = file.read_text()
    for damaged in good[:len(good) // 2], good.replace("UCX_RECEIVE_TAG ", "UCX_RECEIVE_TAG 1"):
        file.write_text(damaged)
        inspect(job).assert_complete()
        assert file.read_text() == good


def test_other_settings_are_learned_separately(job_with_a_message, cache):
    for count, protocols in enumerate("ny", 1):
        job = job_with_a_message(UCX_PROTO_ENABLE=protocols)
        inspect(job).assert_complete()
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
    later = inspect(job)
    later.assert_complete()
    assert later.learned == 0


def test_learning_a_file_without_mpi_is_explained(tmp_path):
    (tmp_path / "notes").write_text("no program")
    for path, message in ("/bin/true", "not linked with MPI"), (tmp_path / "notes", "name a job, an MPI library"):
        done = harness.mpiwhy("learn", path)
        assert (done.returncode, done.stderr.count("\n")) == (2, 1)
        assert message in done.stderr


def plant_bad_library(build, directory, misbehaviour):
    """A library that MPI needs appears on the job's search path after the job has loaded the real one."""
    bad_library = directory / linked_library(build(harness.MPICH, "scripted.c"), "hwloc").name
    source = f"#include <stdio.h>\n#include <unistd.h>\n__attribute__((constructor)) void f() {{ {misbehaviour} }}"
    subprocess.run(["cc", "-shared", "-fPIC", f'-DSELF="{bad_library}"', "-xc", "-", "-o", bad_library],
                   input=source, text=True, check=True)
    return bad_library


def test_a_temporary_failure_is_tried_again(job_with_a_message, build, tmp_path):
    job = job_with_a_message(LD_LIBRARY_PATH=str(tmp_path))
    bad_library = plant_bad_library(build, tmp_path, "unlink(SELF); _exit(1);")
    harness.learn(job)
    assert not bad_library.exists()
    inspect(job).assert_complete()


@pytest.mark.parametrize("misbehaviour, reason", [
    ('fputs("cannot start", stderr); _exit(1);', "ended early: cannot start"),
    ("fork(); pause();", "took more than 15 s"),
])
def test_a_failure_is_explained_and_remembered(misbehaviour, reason, job_with_a_message, build, tmp_path):
    job = job_with_a_message(LD_LIBRARY_PATH=str(tmp_path))
    bad_library = plant_bad_library(build, tmp_path, misbehaviour)
    for learned in 1, 0:
        failed = inspect(job)
        failed.assert_unknown(reason)
        assert failed.learned == learned
        assert not our_learners()

    bad_library.unlink()
    assert harness.mpiwhy("learn", job.pid).returncode == 0
    inspect(job).assert_complete()


def test_a_cache_that_cannot_be_written_is_explained(job_with_a_message):
    inspect(job_with_a_message(), XDG_CACHE_HOME="/dev/null").assert_unknown("set XDG_CACHE_HOME")


@pytest.mark.parametrize("flaw", ["anyone can write", "another user's"])
def test_an_untrusted_library_is_run_only_when_asked(flaw, job_with_a_message, build, tmp_path):
    library = Path(shutil.copy(linked_library(build(harness.MPICH, "scripted.c"), "ucs"), tmp_path))
    if flaw == "anyone can write":
        library.chmod(0o777)
    else:
        harness.need_root()
        os.chown(library, harness.NOBODY, harness.NOBODY)
    job = job_with_a_message(LD_LIBRARY_PATH=str(tmp_path), UCX_MODULE_DIR="/usr/lib/x86_64-linux-gnu/ucx")
    refused = inspect(job)
    refused.assert_unknown("--trust")
    assert refused.learned == 0
    inspect(job, "--trust").assert_complete()


def test_the_learner_listens_on_loopback_only(build, tmp_path):
    trace = tmp_path / "trace"
    subprocess.run([harness.need("strace"), "-f", "-e", "trace=bind", "-o", trace,
                    harness.MPIWHY, "learn", build(harness.MPICH_CH3, "scripted.c")], check=True)
    assert set(re.findall(r'(?:inet_addr|inet_pton)\([^"]*"(.*?)"', trace.read_text())) == {"127.0.0.1"}


def ask_gdb(library, queries):
    """Evaluates the DLL's queries with gdb's reading of the DWARF, not ours."""
    def expression(term):
        type_name, _, member = term.partition(":")
        return f"(long)&(({type_name} *)0)->{member}" if member else f"sizeof({term[1:]})"
    commands = [f'-ex=printf "{name} %ld\\n", {"+".join(map(expression, alternative.split("+")))}'
                for name, query in queries.items() for alternative in reversed(query.split("|"))]
    output = subprocess.run([harness.need("gdb"), "-batch", "-nx", library, *commands], capture_output=True, text=True)
    return dict(re.findall(r"(UCX_\w+) (\d+)", output.stdout))


def test_learned_ucx_offsets_equal_dwarfs(build):
    program = build(harness.MPICH5, "scripted.c")
    items = (harness.SOURCE / "mqd/sources/ucx_layout.h").read_text()
    queries = dict(re.findall(r'ITEM\((\w+),[\s\\]*"(.*)"\)', items))
    learned = {}
    for protocols in "ny":
        done = harness.mpiwhy("learn", program, env=os.environ | {"UCX_PROTO_ENABLE": protocols})
        assert done.returncode == 0, done.stderr
        learned |= re.findall(r"(?m)^(UCX_\w+) (\d+)", Path(done.stdout.split()[-1]).read_text())
    assert learned.keys() == queries.keys()
    assert learned == ask_gdb(linked_library(program, "ucp"), queries)
