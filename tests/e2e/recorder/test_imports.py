"""Before a library's code can run, the record says whether it may bypass the recorder or revoke a communicator."""

import itertools
import subprocess

import pytest

from harness import BUILD, MPICH, PROGRAMS
from recording import compile_library, compile_plain

RECORDER = BUILD / ".libs/libmpiwhy-recorder.so"
LOADER, PLUGIN = PROGRAMS / "recorded_state/plugin_loader.c", PROGRAMS / "recorded_state/plugin.c"
LIBMPI, FORTRAN, CXX = "libmpich.so.12", "libmpichfort.so.12", "libmpichcxx.so.12"


def linking(*libraries):
    return ["-Wl,--no-as-needed", *(f"-l:{library}" for library in libraries)]


@pytest.fixture(scope="module")
def loader(tmp_path_factory):
    MPICH.tool("mpicc")
    return compile_plain(LOADER, tmp_path_factory.mktemp("loader") / "loader", "-fPIC")


@pytest.fixture
def plugin(tmp_path):
    numbers = itertools.count()
    return lambda *flags: compile_library(PLUGIN, tmp_path / f"plugin{next(numbers)}.so", *flags)


def lines(*command, recorded=True):
    return subprocess.run(command, env={"LD_PRELOAD": str(RECORDER)} if recorded else {}, check=True, text=True,
                          stdout=subprocess.PIPE, timeout=60).stdout.splitlines()


@pytest.mark.parametrize("how, flags", [
    ("deep", []), ("deep now close", []), ("deep", ["-fno-plt"]), ("deep", ["-Wl,--hash-style=sysv,-z,now"]),
])
@pytest.mark.parametrize("name", ["MPI_Send", "PMPI_Barrier"])
def test_track_is_lost_before_a_deeply_bound_plugin_can_call_mpi(how, flags, name, loader, plugin):
    caller = plugin(f"-DIMPORTS={name}", *flags, *linking(LIBMPI))
    assert lines(loader, how, caller) == ["constructor: lost", "end: lost"]


def test_track_is_lost_for_a_dependency_too(loader, plugin):
    dependency = plugin("-DIMPORTS=MPI_Send", *linking(LIBMPI))
    assert lines(loader, "deep", plugin(*linking(), dependency)) == ["constructor: lost"] * 2 + ["end: lost"]


def test_track_is_lost_in_another_namespace(loader, plugin):
    assert lines(loader, "apart", plugin("-DIMPORTS=MPI_Send", *linking(LIBMPI)))[-1] == "end: lost"


def test_track_is_lost_where_the_loader_gives_no_notice(loader, plugin, tmp_path):
    flags = "-DIMPORTS=MPI_Send", *linking(LIBMPI)
    assert lines(loader, "", LIBMPI, "deep enter", plugin(*flags, "-nostartfiles"))[-1] == "end: lost"
    profiled = compile_plain(LOADER, tmp_path / "profiled", "-fPIC", "-pg", "-rdynamic")
    assert lines("env", "-C", tmp_path, profiled, "deep", plugin(*flags)) == ["constructor: lost", "end: lost"]


@pytest.mark.parametrize("name, flags", [("MPI_Send", " lost"), ("MPI_Comm_rank", ""), ("puts", "")])
def test_a_deeply_bound_plugins_own_lookups_are_seen(name, flags, loader, plugin):
    library = plugin(f'-DLOOKS_UP="{name}"', "-Wl,-z,now,-z,relro", *linking(LIBMPI))
    assert lines(loader, "deep enter", library) == ["constructor:", "found: 1", f"end:{flags}"]


@pytest.mark.parametrize("name", ["mpi_send_", "MPI_SEND"])
def test_track_is_lost_when_the_program_uses_deeply_bound_bindings(name, loader, plugin):
    user = plugin(f"-DIMPORTS={name}", *linking(FORTRAN))
    assert lines(loader, "deep", user)[0] == "constructor: lost"
    assert lines(loader, "deep", FORTRAN, "", user)[0] == "constructor: lost"
    assert lines(loader, "", FORTRAN, "deep", user) == ["constructor:", "end:"]


def test_track_is_kept_where_no_call_can_bypass_the_recorder(loader, plugin):
    as_julia_does = "deep", LIBMPI, "deep", FORTRAN, "deep", CXX, "enter", plugin('-DLOOKS_UP="MPI_UNWEIGHTED"')
    assert lines(loader, *as_julia_does, "deep", plugin("-DIMPORTS=MPI_Comm_rank", *linking(LIBMPI)),
                 "", plugin("-DIMPORTS=MPI_Send", *linking(LIBMPI)))[-1] == "end:"


def test_dlopen_still_searches_its_callers_paths(plugin, tmp_path):
    loader = compile_plain(LOADER, tmp_path / "loader", "-fPIC",
                           "-Wl,--enable-new-dtags,-rpath,$ORIGIN")
    found = lines(loader, "", plugin().name, "deep", f"$ORIGIN/{plugin().name}", "apart", plugin().name)
    assert found[:-1] == ["constructor:"] * 3


@pytest.mark.parametrize("name", ["MPIX_Comm_revoke", "PMPIX_Comm_revoke", "mpix_comm_revoke_", "MPIX_COMM_REVOKE",
                                  "mpix_comm_revoke_f08_", "pmpixr_comm_revoke_f08_", "MPI_Comm_revoke"])
def test_a_library_that_names_revoke_may_revoke(name, loader, plugin):
    assert lines(loader, "", FORTRAN, "", plugin(), "", plugin(f"-DIMPORTS={name}")) == [
        "constructor:", "constructor: may-revoke", "end: may-revoke"]
    assert lines(loader, "enter", plugin(f'-DLOOKS_UP="{name}"')) == ["constructor:", "found: 0", "end: may-revoke"]


@pytest.mark.parametrize("library, found", [("libmpi.so.40", 0), (LIBMPI, 1)])
def test_a_constructor_finds_revoke_only_where_mpi_has_it(library, found, loader, plugin):
    command = loader, "enter", plugin("-DPROBES=MPIX_Comm_revoke", '-DLOOKS_UP="MPIX_Comm_revoke"', *linking(library))
    for recorded in False, True:
        output = lines(*command, recorded=recorded)
        assert (output[0], output[2]) == (f"probe: {found}", f"found: {found}")
