"""The fuzzers, seeded from real jobs. `make fuzz` runs them under libFuzzer; otherwise they replay their seeds."""

import base64
import os
import pickle
import random
import shutil
import subprocess
from pathlib import Path

import pytest

import harness
import mpi_builds
import pythons
import queue_scripts
import variable_jobs
from harness import BUILD, TIMEOUT_S, SOURCE, mpiwhy
from core_files import by_gcore
from recording import python_with_mpi4py

SECONDS = int(os.environ.get("MPIWHY_FUZZ_SECONDS", 0))
FUZZERS = BUILD / "fuzz" if SECONDS else BUILD
LIBRARIES = [mpi_builds.MPICH, mpi_builds.OPENMPI]
if SECONDS and harness.CONDA.exists():
    LIBRARIES = [library for library in mpi_builds.ALL if not library.has_dwarf]


def fuzz(name, seeds, directory, **env):
    paths = [directory / "seeds" / str(number) for number in range(len(seeds))]
    paths[0].parent.mkdir()
    for path, seed in zip(paths, seeds):
        path.write_bytes(seed)
    if SECONDS:
        corpus = FUZZERS / f"corpus-{name}"
        corpus.mkdir(exist_ok=True)
        paths = [f"-max_total_time={SECONDS}", f"-timeout={TIMEOUT_S}", f"-artifact_prefix={FUZZERS}/{name}-",
                 corpus, paths[0].parent]
    done = subprocess.run([FUZZERS / f"fuzz-{name}", *paths], stderr=subprocess.PIPE, text=True, errors="replace",
                          env=os.environ | {"G_SLICE": "always-malloc", "G_DEBUG": "fatal-criticals"} | env,
                          timeout=SECONDS + 10 * TIMEOUT_S)
    assert done.returncode == 0, done.stderr[-6000:]
    print(f"\n{name}:", *(line for line in done.stderr.splitlines() if "DONE" in line or "counters" in line))


@pytest.fixture
def jobs(play_script, tmp_path):
    """A directory of cores for each library. Every other job has the recorder."""
    for number, library in enumerate(LIBRARIES):
        job = play_script(library.mpi, queue_scripts.every_kind(), recorded=number % 2 == 0)
        harness.learn(job)
        directory = tmp_path / "jobs" / str(number)
        directory.mkdir(parents=True)
        by_gcore(job, directory)
    yield tmp_path / "jobs"
    shutil.rmtree(tmp_path / "jobs")


def simulated_agents(fault):
    return subprocess.run([BUILD / "bench/simulated_cluster", "agents", "3", "3", str(fault)],
                          capture_output=True, check=True).stdout


def test_rank_sets(tmp_path):
    fuzz("rankset", [b"0,4-7\n5-9,11", b"2147483645\n0-2147483645", b"1,3,5,7,9,11,13\n2-12", b"7-3"], tmp_path)


def test_the_log_parser(tmp_path):
    source = "try:\n    1 / 0\nexcept OSError:\n    pass\nfinally:\n    {}[1]"
    printed = subprocess.run(["python3", "-c", source], capture_output=True).stderr
    prefixes = [b"", b"[1] ", b"[1,0]<stderr>:", b" 2: \033[35m"]
    logs = [b"".join(prefix + line for line in printed.splitlines(keepends=True)) for prefix in prefixes]
    logs.append(pickle.dumps({"step": (1, -70000, 1 << 40, 0.5, None, b"x"), "path": Path()}))
    fuzz("log", [source.encode(), *logs, b"".join(line * 2 for line in printed.splitlines(keepends=True))], tmp_path)


def test_the_agents_stream(tmp_path):
    streams = [simulated_agents(fault) for fault in range(3)]
    replies = [b"".join(base64.b64decode(line.split()[-1]) for line in stream.splitlines()) for stream in streams]
    fuzz("agents", [*streams, *replies, b"\nnext node\n".join(replies)], tmp_path)


def test_the_snapshot_reader(play_script, tmp_path):
    job = play_script(harness.MPICH, queue_scripts.every_kind(), recorded=True)
    assert mpiwhy("snapshot", job.pid, "--data", "-o", tmp_path / "real.jsonl").returncode == 0
    harness.end_descendants()
    files = [tmp_path / "real.jsonl", *(SOURCE / "tests/samples").glob("*.jsonl")]
    fuzz("snapshot", [file.read_bytes() for file in files], tmp_path)


def test_the_dll_over_damaged_memory(jobs, build, start, tmp_path):
    with_journals = start([*harness.MPICH.launcher(3), build(harness.MPICH, harness.LATE_ROUND)])
    with_journals.wait_for_output("deadlock: ")
    (jobs / "journals").mkdir()
    by_gcore(with_journals, jobs / "journals")
    rng = random.Random(0)
    seeds = [bytes([choice]) + rng.randbytes(14 * rng.randint(1, 20)) for choice in range(256)]
    fuzz("memory", seeds, tmp_path, MPIWHY_FUZZ_JOBS=jobs)


def test_the_layout_cache(jobs, tmp_path):
    learned = [path.read_bytes().rpartition(b"checksum")[0]
               for path in Path(os.environ["XDG_CACHE_HOME"]).glob("mpiwhy/*.layout")]
    (tmp_path / "cache/mpiwhy").mkdir(parents=True)
    fuzz("layout", [bytes([job]) + layout for job in range(len(LIBRARIES)) for layout in learned], tmp_path,
         MPIWHY_FUZZ_JOBS=jobs, XDG_CACHE_HOME=tmp_path / "cache")


def test_variables_with_damaged_memory_and_locations(start, tmp_path):
    cores = []
    for language, compiler, level in ("c", "gcc", "-O2"), ("c++", "g++", "-O0"), ("fortran", "gfortran", "-O0"):
        program = variable_jobs.build_values(language, compiler, tmp_path, level)
        cores += by_gcore(variable_jobs.hang(start, program, ranks=1), tmp_path)
    rng = random.Random(0)
    operations = [*range(0x06, 0x33), *range(0x50, 0x58), *range(0x70, 0x78), *range(0x90, 0xa9)]
    seeds = [bytes([choice, *(byte for _ in range(rng.randint(0, 12))
                              for byte in (rng.choice(operations), *rng.randbytes(3)))]) for choice in range(256)]
    fuzz("variables", seeds, tmp_path, MPIWHY_FUZZ_CORES=":".join(map(str, cores)))
    for core in cores:
        core.unlink()


def test_python_over_damaged_memory(start, tmp_path):
    interpreters = [*pythons.ALL, pythons.WITH_MPI4PY_4] if SECONDS else [pythons.CONDA[9], pythons.WITH_MPI4PY_4]
    cores = []
    for python in interpreters:
        job = pythons.launch(start, [python.executable()], pythons.PROGRAMS / "objects.py",
                             env={"OPENBLAS_NUM_THREADS": "1"})
        job.wait_for_output("values ")
        harness.wait_until(lambda: " sleep " in mpiwhy("stacks", job.pid).stdout, "the rank to sleep")
        cores += by_gcore(job, tmp_path)
    rng = random.Random(0)
    seeds = [bytes([choice]) + rng.randbytes(14 * rng.randint(1, 20)) for choice in range(256)]
    fuzz("python", seeds, tmp_path, MPIWHY_FUZZ_CORES=":".join(map(str, cores)))
    for core in cores:
        core.unlink()


def test_errors_over_damaged_memory(build, start, tmp_path):
    mpi = harness.OPENMPI
    jobs = [([build(mpi, "errors/exceptions.cc"), "derived"], "threw"),
            ([build(mpi, "errors/signals.c"), "nested"], "SIGSEGV"),
            ([python_with_mpi4py(), harness.PROGRAMS / "errors/raises.py", "bad_rank"], "MPI_ERR_RANK")]
    for command, word in jobs:
        job = start([*mpi.launcher(2), *command])
        job.wait_for_output("ready", 2)
        harness.wait_until(lambda: word in mpiwhy(job.pid).stdout, "the error")
        (tmp_path / "jobs" / word).mkdir(parents=True)
        by_gcore(job, tmp_path / "jobs" / word)
        harness.end_descendants()
    rng = random.Random(0)
    seeds = [bytes([choice]) + rng.randbytes(14 * rng.randint(1, 20)) for choice in range(256)]
    fuzz("errors", seeds, tmp_path, MPIWHY_FUZZ_JOBS=tmp_path / "jobs")
    shutil.rmtree(tmp_path / "jobs")
