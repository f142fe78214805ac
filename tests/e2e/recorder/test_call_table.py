"""The recorder's tables of calls and of ABIs agree with every installed mpi.h."""

import functools
import os
import re
import subprocess

import pytest

from harness import SOURCE
from recording import EVERY_ABI, abi_flags, by_name

RECORDER = SOURCE / "mpir/recorder"

# Every call that is not in calls.def needs a line here.
NOT_RECORDED = {
    "it is a local query": """
        Initialized Finalized Is_thread_main Query_thread Get_(library_)?version Get_processor_name Wtime Wtick
        Get_hw_resource_info Abi_.* Comm_(rank|size|compare|test_inter|group|remote_size|remote_group)
        (Comm|Win)_get_name (Comm|Win|File|Session)_get_info (Win|File)_get_group Win_shared_query Topo_test
        Session_get_(num_psets|nth_pset|pset_info) Cart(dim)?_get Cart_(rank|coords|shift|map) Dims_create
        Graph(dims)?_get Graph_(map|neighbors|neighbors_count) Dist_graph_neighbors(_count)?
        File_get_(amode|atomicity|byte_offset|position|type_extent|view)""",
    "it works on a local object that no wait depends on": """
        Group_.* Info_.* Session_set_info Op_.* Type_(?!free$).* Status_.* Get_(count|elements|elements_x)
        Test_cancelled .*_(c2f|f2c|toint|fromint) .*_errhandler Errhandler_.* (Add|Remove)_error_.*
        Error_(class|string) .*_keyval Keyval_.* .*_attr Attr_.* .*_FN(_NULL)? Register_datarep""",
    "it touches only this rank's memory": """
        (Alloc|Free)_mem (Get_address|Address) Aint_(add|diff) (Pack|Unpack)(_external)?(_size)? Reduce_local
        Win_(attach|detach|sync) File_seek""",
    "it is for tools": "T_.* Pcontrol",
    "the program completes such a request itself; a wait for one counts as able to end": "Grequest_(start|complete)",
    "the recorder asks for the parent itself, in MPI_Init": "Comm_get_parent",
    "it asks a name server and no rank": "(Open|Close)_port (Publish|Unpublish|Lookup)_name",
}

# The C types that a role may have. A count's depends on the call.
ROLE_TYPES = {
    "void*": "buffer recv_buffer",
    "int": """peer tag source recv_tag root color error_code lock_type assertion partitions first_partition
        last_partition""",
    "int*": "flag index done_count",
    "char*": "name",
    "MPI_Datatype": "type send_type recv_type root_type",
    "MPI_Datatype*": "send_types recv_types",
    "MPI_Op": "reduction",
    "MPI_Comm": "comm peer_comm",
    "MPI_Win": "win",
    "MPI_File": "file",
    "MPI_Group": "group remote_group",
    "MPI_Request": "request",
    "MPI_Comm*": "new_comm freed_comm",
    "MPI_Win*": "new_win freed_win",
    "MPI_File*": "new_file freed_file",
    "MPI_Request*": "new_request requests",
    "MPI_Status*": "status",
    "MPI_Session*": "session",
}
TYPE_OF_ROLE = {role: c_type for c_type, roles in ROLE_TYPES.items() for role in roles.split()}

pytestmark = pytest.mark.parametrize("mpi", EVERY_ABI, ids=by_name)


@functools.cache
def table():
    """Each wrapped call's name, with the type of each parameter, or None if the recorder ignores it."""
    calls = {}
    for macro, line in re.findall(r"^(CALL\w*)\((.*)\)$", (RECORDER / "calls.def").read_text(), re.M):
        name, _, traits, *roles = line.split(", ")
        for suffix in ("", "_c") if macro == "CALL_AND_C" else ("",):
            count = "MPI_Count" if suffix or "LARGE_COUNT" in traits else "int"
            calls[name + suffix] = [None if role == "_" else TYPE_OF_ROLE.get(role, count + "*" * role.endswith("s"))
                                    for role in roles]
    return calls


def parameter_type(parameter):
    name = re.sub(r"\b(const|volatile)\b", "", parameter).replace("MPIO_Request", "MPI_Request")
    return re.search(r"\w+", name)[0] + "*" * (name.count("*") + name.count("["))


@functools.cache
def declared(mpi):
    """Each function in mpi.h, with its result's type and its parameters' types."""
    header = subprocess.run([mpi.tool("mpicc"), *abi_flags(mpi), "-E", "-P", "-x", "c", "-"], check=True, text=True,
                            input="#include <mpi.h>", stdout=subprocess.PIPE,
                            env=os.environ | {"MPICH_CC": "gcc", "OMPI_CC": "gcc"}).stdout
    header = re.sub(r"\btypedef\b[^;]*;", "", header)
    calls = {name: (result, [parameter_type(each) for each in parameters.split(",") if "..." not in each])
             for result, name, parameters in re.findall(r"(\w+)\s+MPI_(\w+)\s*\(([^()]*)\)", header)}
    assert len(calls) > 400
    return calls


def has_reason(name):
    patterns = " ".join(NOT_RECORDED.values()).split()
    return any(re.fullmatch(pattern, name.removesuffix("_c")) for pattern in patterns)


def test_each_call_is_wrapped_or_has_a_reason_but_not_both(mpi):
    assert [name for name in declared(mpi) if (name in table()) == has_reason(name)] == []


def test_wrapped_calls_have_the_declared_parameters(mpi):
    for name in table().keys() & declared(mpi).keys():
        result, theirs = declared(mpi)[name]
        ours = table()[name]
        assert (result, len(theirs)) == ("int", len(ours)), name  # both count `void` as one
        assert [our_type or their_type for our_type, their_type in zip(ours, theirs)] == theirs, name
        assert "double" not in theirs, f"{name} has an argument that does not travel as a word"


def test_abi_table_has_the_declared_constants(mpi, build):
    sources = [RECORDER / name for name in ("abi.c", "fastpath/clock.c", "symbol_lookup.c", "state.c",
                                            "timing.c", "loops.c")]
    program = build(mpi, "recorder/abi_constants.c", *abi_flags(mpi), "-D_GNU_SOURCE", f"-I{SOURCE}", *sources,
                    "-Wl,--no-as-needed")
    done = subprocess.run([program], capture_output=True, text=True)
    assert (done.returncode, done.stdout) == (0, "")
