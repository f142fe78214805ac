"""Builds MPI programs, starts real jobs, and asks mpiwhy about them."""

import contextlib
import ctypes
import dataclasses
import json
import os
import shutil
import select
import signal
import subprocess
import time
from pathlib import Path

import pytest

SOURCE = Path(__file__).resolve().parents[2]
PROGRAMS = SOURCE / "tests/programs"
LATE_ROUND = SOURCE / "tests/hangs/wrong_tag_in_a_late_round.c"  # its three ranks hang with long journals
BUILD = Path(os.environ.get("MPIWHY_BUILD", SOURCE / "build"))
MPIWHY = BUILD / "mpiwhy"
CONDA = Path(os.environ.get("MPIWHY_TEST_CONDA", "/nonexistent"))
SANITIZED = "MPIWHY_TEST_SANITIZED" in os.environ  # ASan cannot start under a cap on the address space
TIMEOUT_S = 60
NOBODY = 65534
PR_SET_CHILD_SUBREAPER = 36


def missing(what):
    """Skips a test that lacks something. Where everything is meant to be installed, fails it."""
    if os.environ.get("MPIWHY_TEST_NO_SKIPS"):
        pytest.fail(f"needs {what}")
    pytest.skip(f"needs {what}")


def need(program):
    return shutil.which(program) or missing(program)


def need_root():
    if os.geteuid() != 0:
        pytest.skip("needs root")


def need_local_cores():
    if Path("/proc/sys/kernel/core_pattern").read_text() != "core\n":
        pytest.skip("needs a kernel that writes cores where the process runs")


@dataclasses.dataclass(frozen=True)
class Mpi:
    name: str
    tools: str  # the path of a tool such as mpicc, with {} for its name
    options: tuple = ()
    lib: str = ""  # for an install that the loader does not know

    def tool(self, name):
        return need(self.tools.format(name))

    def launcher(self, ranks):
        return [self.tool("mpiexec"), *self.options, "-n", str(ranks)]


def conda_mpi(name, environment, *options):
    return Mpi(name, f"{CONDA}/{environment}/bin/{{}}", options, f"{CONDA}/{environment}/lib")


def over_ucx(mpi):
    options = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any".split()
    return dataclasses.replace(mpi, name=f"{mpi.name}-ucx", options=(*mpi.options, *options))


OPENMPI_OPTIONS = ("--allow-run-as-root", "--oversubscribe")
MPICH = Mpi("mpich", "{}.mpich")
OPENMPI = Mpi("openmpi", "{}.openmpi", OPENMPI_OPTIONS)
MPICH5 = conda_mpi("mpich5", "mpich5")
MPICH_CH3 = conda_mpi("mpich-ch3", "mpich-ch3")
OPENMPI5 = conda_mpi("openmpi5", "openmpi5", *OPENMPI_OPTIONS)
DEBIAN_MPIS = [MPICH, OPENMPI]
COMPILERS = {".c": "mpicc", ".cc": "mpicxx", ".f90": "mpif90"}


def compile_program(mpi, source, output, flags):
    # conda-forge's wrappers would ask for conda's own compilers.
    compilers = {f"{prefix}_{name}": compiler for prefix in ("MPICH", "OMPI")
                 for name, compiler in (("CC", "gcc"), ("CXX", "g++"), ("FC", "gfortran"))}
    rpath = [f"-Wl,-rpath,{mpi.lib}"] if mpi.lib else []
    command = [mpi.tool(COMPILERS[source.suffix]), "-g", "-pthread", source, "-o", output, *flags, *rpath]
    subprocess.run(command, check=True, env=os.environ | compilers, cwd=output.parent)


def flags_of_packages(packages):
    if not packages:
        return []
    found = subprocess.run(["pkg-config", "--cflags", "--libs", *packages], capture_output=True, text=True)
    return found.stdout.split() if found.returncode == 0 else missing(" and ".join(packages))


def link_statically(source, directory):
    """With MPICH inside the program."""
    linked = subprocess.run('cc -g "$SOURCE" $(pkg-config --cflags mpich) -l:libmpich.a -Wl,--as-needed '
                            "$(pkg-config --static --libs mpich) -lm", shell=True, cwd=directory,
                            env=os.environ | {"SOURCE": str(source)})
    return missing("a static MPICH") if linked.returncode else directory / "a.out"


def wait_until(condition, what, timeout=TIMEOUT_S):
    """Returns the condition's first true result."""
    deadline = time.monotonic() + timeout
    while not (result := condition()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        time.sleep(0.02)
    return result


def descendants(pid):
    found = []
    with contextlib.suppress(OSError):
        for listing in Path(f"/proc/{pid}/task").glob("*/children"):
            with contextlib.suppress(OSError):
                for child in map(int, listing.read_text().split()):
                    found += [child, *descendants(child)]
    return found


def end_watchers():
    """A rank has room for one tracer, so a debugger that attaches during a watcher's inspection would be refused."""
    for pid in descendants(os.getpid()):
        with contextlib.suppress(OSError):
            if Path(f"/proc/{pid}/comm").read_bytes() == b"mpiwhy-watcher\n":
                watcher = os.pidfd_open(pid)
                signal.pidfd_send_signal(watcher, signal.SIGKILL)
                select.select([watcher], [], [], TIMEOUT_S)
                os.close(watcher)


def adopt_orphans():
    ctypes.CDLL(None).prctl(PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)


def end_descendants():
    while pids := descendants(os.getpid()):
        for pid in pids:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, signal.SIGKILL)
        for pid in pids:
            with contextlib.suppress(ChildProcessError):
                os.waitpid(pid, os.WNOHANG)


def mpiwhy(*arguments, **options):
    command = [MPIWHY, *map(str, arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=TIMEOUT_S, **options)


def mpiwhy_json(*arguments, **options):
    done = mpiwhy(*arguments, "--json", **options)
    assert done.stdout, done.stderr
    return json.loads(done.stdout)


def learn(job):
    """An inspection gives up on learning after seconds, which a loaded machine may need. This waits."""
    done = mpiwhy("learn", job.pid)
    assert done.returncode == 0, done.stderr


class Job:
    """A command in the background, with its output in a file."""

    def __init__(self, command, log, env=None, cwd=None):
        self.log = log
        # Input stays open: hydra dies of SIGPIPE if it passes an end of input on to ranks that have exited.
        with open(log, "wb") as output:
            self.process = subprocess.Popen(list(map(str, command)), stdin=subprocess.PIPE, stdout=output,
                                            stderr=output, cwd=cwd or log.parent, env=os.environ | (env or {}))
        self.pid = self.process.pid

    def output(self):
        return self.log.read_text(errors="replace")

    def wait_for_output(self, text, times=1):
        self.wait_for_text(self.log, text, times)

    def wait_for_text(self, path, text, times=1):
        def printed():
            ended = self.process.poll() is not None
            found = path.read_text(errors="replace").count(text) >= times
            assert found or not ended, f"the job ended without printing {text!r}:\n{self.output()}"
            return found
        wait_until(printed, f"the job to print {text!r}")

    def wait(self):
        return self.process.wait(TIMEOUT_S)

    def stop(self):
        """Lets the launcher remove its files before everything is killed."""
        self.process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self.process.wait(3)
