"""Fixtures for every test, and the closing count."""

import os
import signal

import pytest

import harness
import mpir_debugger
import queue_scripts
from testbeds.cluster import Cluster
from testbeds.slurm import Slurm

pytest.register_assert_rewrite("fake_mpi")
import fake_mpi  # noqa: E402

# A test gets at an MPI, a cluster or a debugger only through these.
JOB_FIXTURES = {"build", "start", "mpi", "cluster", "new_gdb"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    for test in items:
        if JOB_FIXTURES.isdisjoint(test.fixturenames) and not test.get_closest_marker("slow"):
            test.add_marker("quick")


@pytest.fixture(scope="session", autouse=True)
def private_cache(tmp_path_factory):
    os.environ["XDG_CACHE_HOME"] = str(tmp_path_factory.mktemp("cache"))
    os.environ.pop("DEBUGINFOD_URLS", None)
    os.environ["SLURM_CONF"] = os.devnull  # or `mpiwhy jobs` would ask whatever Slurm this machine has


@pytest.fixture(scope="session", autouse=True)
def signals_as_in_a_terminal():
    """A suite that runs in the background or under nohup would pass ignored signals on to its jobs."""
    signal.signal(signal.SIGINT, signal.default_int_handler)
    for number in signal.SIGHUP, signal.SIGQUIT:
        signal.signal(number, signal.SIG_DFL)


@pytest.fixture(autouse=True)
def leave_nothing_running():
    harness.adopt_orphans()
    yield
    harness.end_descendants()


@pytest.fixture(params=harness.DEBIAN_MPIS, ids=lambda mpi: mpi.name)
def mpi(request):
    return request.param


@pytest.fixture(scope="session")
def build(tmp_path_factory):
    """build(mpi, source, *flags) compiles a program once. A relative source lies in tests/programs."""
    built = {}

    def build(mpi, source, *flags):
        source = harness.PROGRAMS / source
        key = mpi.tools, source, flags
        if key not in built:
            output = tmp_path_factory.mktemp("program") / source.stem
            harness.compile_program(mpi, source, output, flags)
            built[key] = output
        return built[key]
    return build


@pytest.fixture
def start(tmp_path, leave_nothing_running):
    """start(command) runs a job under `mpiwhy run`, or without it when not `recorded`."""
    jobs = []

    def start(command, recorded=True, **options):
        starter = [harness.MPIWHY, "run", "--"] if recorded else []
        jobs.append(harness.Job([*starter, *command], tmp_path / f"job{len(jobs)}.log", **options))
        return jobs[-1]
    yield start
    for job in jobs:
        job.stop()


@pytest.fixture
def cluster(request, tmp_path, leave_nothing_running):
    """Three nodes, or as many as an indirect parameter says."""
    return Cluster(tmp_path, getattr(request, "param", 3))


@pytest.fixture
def slurm(cluster):
    return Slurm(cluster)


@pytest.fixture
def new_gdb(tmp_path, leave_nothing_running):
    """new_gdb() starts plain gdb, here or on a node of the cluster."""
    debuggers = []

    def new_gdb(node=None, env=None):
        debuggers.append(mpir_debugger.Debugger(tmp_path / f"gdb{len(debuggers)}.log", node, env))
        return debuggers[-1]
    yield new_gdb
    for debugger in debuggers:
        debugger.stop()


@pytest.fixture
def gdb(new_gdb):
    return new_gdb()


@pytest.fixture
def cue(tmp_path):
    """Tells programs/on_cue.c to act."""
    return (tmp_path / "cue").touch


@pytest.fixture
def daemon(tmp_path):
    return mpir_debugger.daemon_script(tmp_path)


@pytest.fixture
def play_script(build, start, tmp_path):
    """play_script(mpi, script) starts programs/scripted.c, and returns the job once every rank is ready."""
    def play_script(mpi, script, recorded=False, env=None):
        path = tmp_path / "script"
        path.write_text("".join(script.lines))
        job = start([*mpi.launcher(queue_scripts.RANKS), build(mpi, "scripted.c"), path], recorded, env=env)
        job.wait_for_output("ready", queue_scripts.RANKS)
        return job
    return play_script


@pytest.fixture(scope="session")
def fake_mpi_library(tmp_path_factory):
    return fake_mpi.build_library(tmp_path_factory.mktemp("fake_mpi") / "libmpi.so")


@pytest.fixture(scope="session")
def fake_mpi_dll(tmp_path_factory):
    return fake_mpi.build_dll(tmp_path_factory.mktemp("fake_mpi") / "libfake-mqd.so")


def pytest_unconfigure(config):
    stats = config.pluginmanager.get_plugin("terminalreporter").stats
    passed, failed, errors, skipped = (len(stats.get(key, [])) for key in ("passed", "failed", "error", "skipped"))
    print(f"{passed} passed, {failed + errors} failed, {skipped} skipped")
