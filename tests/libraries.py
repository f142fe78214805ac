"""The MPI libraries whose own queues are tested, and jobs that play a script on them."""

import dataclasses
import enum
import os
import re
import subprocess
from pathlib import Path

import pytest

import harness
from scripts import RANKS


class Sends(enum.Enum):
    """Which of a rank's unfinished sends its library keeps."""
    ORDERED = enum.auto()
    UNORDERED = enum.auto()
    NONBLOCKING = enum.auto()  # and synchronous ones
    NONE = enum.auto()

    def keeps(self, entry):
        return self != Sends.NONE and (self != Sends.NONBLOCKING or entry.verb != "send")


@dataclasses.dataclass(frozen=True)
class Library:
    mpi: harness.Mpi
    source: str
    sends: Sends
    environment: dict = dataclasses.field(default_factory=dict)  # for mpiwhy

    def __str__(self):
        return self.mpi.name

    def source_of(self, entry):
        """ch4 keeps the messages of a communicator of one rank from UCX."""
        return "ch4" if self.mpi is harness.MPICH and entry.comm == "MPI_COMM_SELF" else self.source


def with_options(mpi, suffix, options):
    return dataclasses.replace(mpi, name=f"{mpi.name}-{suffix}", options=(*mpi.options, *options.split()))


def over_ucx(mpi):
    return with_options(mpi, "ucx", "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any")


DEBUG_PREFIX = os.environ.get("MPIWHY_TEST_DEBUG_MPICH")
MPICH = Library(harness.MPICH, "ucx", Sends.UNORDERED)
MPICH5 = Library(harness.MPICH5, "ch4", Sends.NONE)
MPICH_CH3 = Library(harness.MPICH_CH3, "ch3", Sends.UNORDERED)
MPICH_DEBUG = Library(harness.Mpi("mpich-debug", f"{DEBUG_PREFIX}/bin/{{}}", lib=f"{DEBUG_PREFIX}/lib"),
                      "ch3", Sends.UNORDERED, {"MPIWHY_LEARN": "0"})
OPENMPI = Library(harness.OPENMPI, "ob1", Sends.ORDERED)
ALL = [
    MPICH,
    MPICH5,
    MPICH_CH3,
    MPICH_DEBUG,
    OPENMPI,
    Library(over_ucx(harness.OPENMPI), "ucx", Sends.NONBLOCKING),
    Library(harness.OPENMPI5, "ob1", Sends.ORDERED),
    Library(over_ucx(harness.OPENMPI5), "ucx", Sends.NONBLOCKING),
]


class Played:
    """A job that has played a script. The first three arguments are the fixtures of those names."""

    def __init__(self, build, start, tmp_path, library, script, prepared=False, env=None):
        if library is MPICH_DEBUG and not DEBUG_PREFIX:
            pytest.skip("set MPIWHY_TEST_DEBUG_MPICH to the prefix of an MPICH compiled with -g")
        self.library = library
        self.program = build(library.mpi, "scripted.c")
        path = tmp_path / "script"
        path.write_text("".join(script.lines))
        self.job = start([*library.mpi.launcher(RANKS), self.program, path], prepared, env=env)
        self.job.wait_for_output("ready", RANKS)
        self.pid = self.job.pid

    def queues(self, *options):
        return harness.mpiwhy_json("queues", self.pid, *options, env=os.environ | self.library.environment)["ranks"]


def linked_library(program, name):
    """The file that a program loads for libNAME, where NAME is a regular expression."""
    listing = subprocess.run(["ldd", program], capture_output=True, text=True, check=True).stdout
    return Path(re.search(rf"lib{name}\.so\S* => (\S+)", listing)[1])
