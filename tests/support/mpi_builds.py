"""The MPI libraries whose own queues are tested, and jobs that play a script on them."""

import dataclasses
import enum
import os
import re
import subprocess
from pathlib import Path

import pytest

import harness


class Sends(enum.Enum):
    """Which of a rank's unfinished sends its library keeps."""
    ORDERED = enum.auto()
    UNORDERED = enum.auto()
    NONBLOCKING = enum.auto()  # and synchronous ones
    ON_COMM_SELF = enum.auto()
    TO_OTHER_NODES = enum.auto()  # and on MPI_COMM_SELF

    def keeps(self, rank, entry):
        if self == Sends.TO_OTHER_NODES:
            return entry.peer != rank or entry.comm == "MPI_COMM_SELF"
        if self == Sends.ON_COMM_SELF:
            return entry.comm == "MPI_COMM_SELF"
        return self != Sends.NONBLOCKING or entry.verb != "send"


@dataclasses.dataclass(frozen=True)
class Library:
    mpi: harness.Mpi
    source: str
    sends: Sends
    settings: dict = dataclasses.field(default_factory=dict)  # the job's environment
    has_dwarf: bool = False

    def __str__(self):
        return "-".join([self.mpi.name, *(f"{name}={value}" for name, value in self.settings.items())])

    def source_of(self, entry):
        """ch4 keeps a communicator of one rank from UCX, and any source too if it has shared memory."""
        if self.sends == Sends.TO_OTHER_NODES and entry.peer is None:
            return "ch4"
        ch4_over_ucx = self.source == "ucx" and "mpich" in self.mpi.name
        return "ch4" if ch4_over_ucx and entry.comm == "MPI_COMM_SELF" else self.source

    def play(self, play_script, script, recorded=False, **env):
        """Starts a job, and returns a function that reads its ranks' queues with some options."""
        if self is MPICH_DEBUG and not DEBUG_PREFIX:
            pytest.skip("set MPIWHY_TEST_DEBUG_MPICH to the prefix of an MPICH compiled with -g")
        job = play_script(self.mpi, script, recorded, self.settings | env)
        if not self.has_dwarf and str(self) not in learned:
            harness.learn(job)
            learned.add(str(self))
        ours = os.environ | ({"MPIWHY_LEARN": "0"} if self.has_dwarf else {})
        return lambda *options: harness.mpiwhy_json("queues", job.pid, *options, env=ours)["ranks"]


learned = set()
DEBUG_PREFIX = os.environ.get("MPIWHY_TEST_DEBUG_MPICH")
MPICH = Library(harness.MPICH, "ucx", Sends.UNORDERED)
MPICH5 = Library(harness.MPICH5, "ch4", Sends.ON_COMM_SELF)
MPICH_CH3 = Library(harness.MPICH_CH3, "ch3", Sends.UNORDERED)
MPICH_DEBUG = Library(harness.Mpi("mpich-debug", f"{DEBUG_PREFIX}/bin/{{}}", lib=f"{DEBUG_PREFIX}/lib"),
                      "ch3", Sends.UNORDERED, has_dwarf=True)
OPENMPI = Library(harness.OPENMPI, "ob1", Sends.ORDERED)
ALL = [
    MPICH,
    MPICH5,
    MPICH_CH3,
    MPICH_DEBUG,
    OPENMPI,
    Library(harness.over_ucx(harness.OPENMPI), "ucx", Sends.NONBLOCKING),
    Library(harness.OPENMPI5, "ob1", Sends.ORDERED),
    Library(harness.over_ucx(harness.OPENMPI5), "ucx", Sends.NONBLOCKING),
]
OVER_LIBFABRIC = {"MPIR_CVAR_NOLOCAL": "1", "MPIR_CVAR_CH4_NETMOD": "ofi", "FI_PROVIDER": "tcp", "FI_TCP_IFACE": "lo"}
VARIANTS = [
    dataclasses.replace(MPICH, settings={"UCX_PROTO_ENABLE": "y"}),
    dataclasses.replace(MPICH5, source="ucx", sends=Sends.TO_OTHER_NODES, settings={"MPIR_CVAR_NOLOCAL": "1"}),
]


def linked_library(program, name):
    """The file that a program loads for libNAME, where NAME is a regular expression."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    return Path(re.search(rf"lib{name}\.so\S* => (\S+)", listing)[1])
