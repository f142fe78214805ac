"""Our message-queue DLL serves a debugger that knows nothing of mpiwhy."""

import collections
import ctypes
import json
import re
import subprocess

import pytest

import queue_scripts
from harness import BUILD, MPICH, MPICH5, OPENMPI, OPENMPI5, PROGRAMS, end_watchers, learn, mpiwhy_json, need
from mpi_builds import OVER_LIBFABRIC
from print_rank_ids import RECORDER
from queue_scripts import QUEUES, WORLD, Entry

DLL = BUILD / ".libs/libmpiwhy-mqd.so"
ENTRY_POINTS = """
    version_string version_compatibility dll_taddr_width setup_basic_callbacks setup_image image_has_queues
    setup_process process_has_queues update_communicator_list setup_communicator_iterator get_communicator
    get_comm_group setup_operation_iterator next_operation next_communicator destroy_process_info destroy_image_info
    dll_error_string""".split()


def test_the_dll_exports_its_interface_and_nothing_else():
    symbols = subprocess.check_output(["nm", "--dynamic", "--defined-only", "--format=just-symbols", DLL], text=True)
    standard = {name for name in symbols.split() if not name.startswith("mqsx_")}
    assert standard == {f"mqs_{name}" for name in ENTRY_POINTS} and len(standard) == 18


@pytest.mark.parametrize("library", [DLL, RECORDER], ids=["dll", "recorder"])
@pytest.mark.no_sanitizers
def test_what_enters_other_processes_links_only_libc(library):
    needed = re.findall(r"NEEDED\s+(\S+)", subprocess.check_output(["objdump", "-p", library], text=True))
    assert set(needed) - {"ld-linux-x86-64.so.2", "libdl.so.2", "libpthread.so.0"} == {"libc.so.6"}


@pytest.mark.no_sanitizers
def test_the_sources_keep_the_bits_and_names_that_debuggers_rely_on():
    source_name = ctypes.CDLL(str(DLL)).mqsx_source_name
    source_name.restype = ctypes.c_char_p
    assert list(map(source_name, range(7))) == b"recorder ledger ucx ch4 ch3 ob1 dll".split()
    assert source_name(32) is None


@pytest.fixture
def plain_debugger(start):
    def plain_debugger(job, rank, **environment):
        pid = mpiwhy_json("ranks", job.pid)["ranks"][rank]["pid"]
        end_watchers()
        gdb = start([need("gdb"), "-nx", "-batch", "-p", pid, "-x", PROGRAMS / "plain_debugger.py"], recorded=False,
                    env=environment)
        assert gdb.wait() == 0 and "Traceback" not in gdb.output(), gdb.output()
        return json.loads(re.search(r"^queues (.*)", gdb.output(), re.M)[1])
    return plain_debugger


def assert_listed(listed, expected, queues):
    for queue in queues:
        assert listed[queue] is not None, queue
        assert collections.Counter(Entry(*entry) for entry in listed[queue]) == collections.Counter(expected[queue])


@pytest.mark.parametrize("mpi, recorded", [(MPICH, True), (MPICH, False), (OPENMPI, True), (OPENMPI5, False)],
                         ids=lambda value: getattr(value, "name", "recorded" if value else "bare"))
def test_another_debugger_gets_all_three_queues(mpi, recorded, play_script, plain_debugger):
    script = queue_scripts.every_kind()
    job = play_script(mpi, script, recorded)
    learn(job)
    listed = plain_debugger(job, 2, **({} if recorded else {"QUEUE_DLL": str(DLL)}))
    assert all(script.expected[2].values())
    assert_listed(listed, script.expected[2], QUEUES)
    assert listed["groups"][WORLD] == [0, 1, 2]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_without_a_layout_another_debugger_is_told_what_is_unknown(recorded, play_script, plain_debugger, tmp_path):
    script = queue_scripts.every_kind()
    listed = plain_debugger(play_script(MPICH, script, recorded), 2, QUEUE_DLL=str(DLL), XDG_CACHE_HOME=str(tmp_path))
    known = ["sends", "receives"] if recorded else []
    assert [queue for queue in QUEUES if listed[queue] is not None] == known
    assert_listed(listed, script.expected[2], known)


def test_another_debugger_is_not_told_that_a_partial_queue_is_complete(play_script, plain_debugger):
    script = queue_scripts.Script()
    script.receive(0, WORLD, 1, 7, 4)  # inside libfabric
    script.receive(0, "MPI_COMM_SELF", 0, 8, 4)
    job = play_script(MPICH5, script, env=OVER_LIBFABRIC)
    learn(job)
    listed = plain_debugger(job, 0, QUEUE_DLL=str(DLL))
    assert [listed[queue] for queue in QUEUES] == [None] * 3
    assert listed["partial"] == {"sends": [], "receives": [["MPI_COMM_SELF", 0, 8, 4]], "unexpected": []}
