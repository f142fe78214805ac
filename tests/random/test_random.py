"""`run --kill`, with its waiting times cut to milliseconds, ends no random correct program and changes no result."""

import collections
import concurrent.futures
import contextlib
import dataclasses
import os
import shlex
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

import harness
from generator import FAULTS, Program
from setups import SETUPS, setup_of
from watching import kinds_in, watched

HERE = Path(__file__).parent
OUTAGE = harness.SOURCE / "tests/healthy/outage.sh"
KEPT = harness.BUILD / "random"
TIME_SCALE = "0.002"
KILLED = 124
CHOSEN = os.environ.get("MPIWHY_TEST_RANDOM")  # a seed, or FIRST-LAST
AT_ONCE = int(os.environ.get("MPIWHY_TEST_AT_ONCE", 1))
SHORT_RUN = [seed for seed in range(48) if setup_of(seed).mpi in harness.DEBIAN_MPIS]


@dataclasses.dataclass
class Run:
    directory: Path
    program: Program
    status: int  # None if it did not end
    events: list
    output: str
    stops: int  # of threads, by the watcher

    def harm(self):
        if "deadlock" in self.events:
            return "called deadlocked"
        if self.status is None:
            return "did not end"
        if self.status != 0:
            return f"ended with {self.status}"
        return "lost output" if self.output.count(" is done") != self.program.size else None


@pytest.fixture(scope="session")
def interpreter(build):
    """interpreter(mpi) builds it, and learns the library's queues, for which no short job leaves time."""
    built = {}

    def interpreter(mpi):
        if mpi not in built:
            parts = [path for path in sorted(HERE.glob("*.c")) if path.stem not in ("interpreter", "count_stops")]
            built[mpi] = build(mpi, HERE / "interpreter.c", "-O2", "-ftree-vectorize", *parts)
            learned = harness.mpiwhy("learn", built[mpi])
            assert learned.returncode == 0, learned.stderr
        return built[mpi]
    return interpreter


@pytest.fixture(scope="session")
def stop_counter(tmp_path_factory):
    library = tmp_path_factory.mktemp("counter") / "count_stops.so"
    subprocess.run(["cc", "-D_GNU_SOURCE", "-shared", "-fPIC", HERE / "count_stops.c", "-o", library], check=True)
    return library


def await_end(job, directory):
    with contextlib.suppress(subprocess.TimeoutExpired):
        return job.wait()
    pids = [job.pid, *harness.descendants(job.pid)]
    for pid in pids:
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_text() == "mpiwhy-run\n":
                (directory / "report").write_text(harness.mpiwhy(pid).stdout)
                harness.mpiwhy("snapshot", pid, "-o", directory / "snapshot.jsonl")
    for pid in pids:
        with contextlib.suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)
    return None


@pytest.fixture
def run(interpreter, stop_counter, tmp_path):
    def run(seed, setup, fault=None):
        program = Program(seed, setup.without, setup.has_outages, fault)
        directory = tmp_path / f"{seed}-{setup.name}"
        directory.mkdir()
        (directory / "script").write_text(program.script())
        (directory / "stops").touch()
        launch = [*setup.mpi.launcher(program.size), interpreter(setup.mpi), "script"]
        # Open MPI's launchers race to make and remove a common directory under TMPDIR.
        settings = setup.settings | {"MPIWHY_TIME_SCALE": TIME_SCALE, "LD_PRELOAD": stop_counter,
                                     "STOPS_FILE": directory / "stops", "TMPDIR": directory}
        command = [*[OUTAGE] * setup.has_outages, "env", *(f"{name}={value}" for name, value in settings.items()),
                   *watched(launch, "--kill", "--save=snapshot.jsonl")]
        (directory / "command").write_text(shlex.join(map(str, command)) + "\n")
        job = harness.Job(command, directory / "log")
        with job.process.stdin:
            status = await_end(job, directory)
        return Run(directory, program, status, kinds_in(directory), job.output(), (directory / "stops").stat().st_size)
    return run


def keep(seed, done):
    kept = KEPT / done.directory.name
    shutil.rmtree(kept, ignore_errors=True)
    kept.mkdir(parents=True)
    for name in "command", "script", "log", "events", "report", "snapshot.jsonl":
        with contextlib.suppress(FileNotFoundError):
            shutil.copy(done.directory / name, kept)
    return f"seed {seed}: {done.harm()}; see {kept}, and replay with MPIWHY_TEST_RANDOM={seed}"


def chosen_seeds():
    ends = list(map(int, CHOSEN.split("-")))
    return range(ends[0], ends[-1] + 1)


def print_summary(counts, seconds):
    columns = "programs", "inspected", "stops", "failed"
    print(f"\n{'':14}", *(f"{column:>9}" for column in columns))
    for name, row in *counts.items(), (f"all, in {seconds:.0f} s", sum(counts.values(), collections.Counter())):
        print(f"{name:14}", *(f"{row[column]:9}" for column in columns))


@pytest.mark.parametrize("has_outages", [False, True], ids=["shared_memory", "outages"])
def test_no_correct_program_is_ended(has_outages, run, interpreter):
    seeds = [seed for seed in (chosen_seeds() if CHOSEN else SHORT_RUN) if setup_of(seed).has_outages == has_outages]
    if not seeds:
        pytest.skip("none of the chosen seeds is of this kind")
    if has_outages:
        harness.need_root()
        harness.need("tc")
    for mpi in {setup_of(seed).mpi for seed in seeds}:
        interpreter(mpi)
    counts, failures, began = collections.defaultdict(collections.Counter), [], time.monotonic()
    with concurrent.futures.ThreadPoolExecutor(AT_ONCE) as pool:
        for seed, done in zip(seeds, pool.map(lambda seed: run(seed, setup_of(seed)), seeds)):
            counts[setup_of(seed).name].update(programs=1, inspected=int(done.stops > 0), stops=done.stops,
                                               failed=int(bool(done.harm())))
            if done.harm():
                failures.append(keep(seed, done))
                print(failures[-1], done.output[:3000], sep="\n", flush=True)
            shutil.rmtree(done.directory, ignore_errors=True)
    print_summary(counts, time.monotonic() - began)
    assert not failures, "\n".join(failures)
    inspected = sum(row["inspected"] for row in counts.values())
    assert len(seeds) < 5 or inspected >= len(seeds) / 3, "too few jobs were inspected for the run to show anything"


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("setup", SETUPS[:2], ids=lambda setup: setup.name)
def test_a_program_with_a_fault_is_ended(setup, fault, run):
    done = run(FAULTS.index(fault), setup, fault)
    assert (done.status, done.events) == (KILLED, ["start", "deadlock", "end"]), done.output
