"""What the recorder's tests share."""

import collections
import dataclasses
import json
import subprocess

from harness import DEBIAN_MPIS, MPICH, MPICH5, OPENMPI, OPENMPI5, PROGRAMS, SOURCE, missing

RECORDER_PROGRAMS = PROGRAMS / "recorder"
STANDARD_ABI = dataclasses.replace(MPICH5, name="standard-abi")
EVERY_ABI = [*DEBIAN_MPIS, MPICH5, OPENMPI5, STANDARD_ABI]


def by_name(mpi):
    return mpi.name


def abi_flags(mpi):
    return ["-mpi-abi"] if mpi is STANDARD_ABI else []


def library_of(mpi):
    return {MPICH: "libmpich.so.12", OPENMPI: "libmpi.so.40"}[mpi]


def python_with_mpi4py():
    """Debian's, whose mpi4py is built for Open MPI."""
    python = "/usr/bin/python3"
    if subprocess.run([python, "-c", "import mpi4py, numpy"]).returncode != 0:
        missing("python3-mpi4py and python3-numpy")
    return python


def compile_plain(source, output, *flags):
    """Builds something that is not linked to MPI, unless the flags say so."""
    subprocess.run(["gcc", "-g", "-D_GNU_SOURCE", f"-I{SOURCE}", RECORDER_PROGRAMS / source, "-o", output, *flags],
                   check=True)
    return output


def compile_library(source, output, *flags):
    return compile_plain(source, output, "-shared", "-fPIC", *flags)


def dumping_records(directory):
    """The environment in which each rank leaves its record in its working directory."""
    return {"LD_PRELOAD": str(compile_library("dump_record.c", directory / "dump_record.so"))}


def read_records(directory):
    rows = collections.defaultdict(list)
    for path in directory.glob("record.*"):
        for row in map(json.loads, path.read_text().splitlines()):
            rows[row["row"]].append(row)
    return rows


def assert_balanced(records, ranks):
    """After a healthy job, nothing is pending, members agree, and all that was sent has been received."""
    assert [process["lost_track"] for process in records["process"]] == [0] * ranks
    assert records["operation"] == []
    assert [row for row in records["context"] + records["channel"] if row["inexact"] or row.get("foreign")] == []
    histories = {}
    for context in records["context"]:
        history = context["steps"], context["history"]
        assert histories.setdefault(context["id"], history) == history, context
    known = {(context["id"], context["rank"]) for context in records["context"]}
    sent, received = {}, {}
    for channel in records["channel"]:
        if (channel["id"], channel["peer"]) in known:  # a rank keeps only the last few that it freed
            sent[channel["id"], channel["rank"], channel["peer"]] = channel["sent"]
            received[channel["id"], channel["peer"], channel["rank"]] = channel["received"]
    sent, received = ({link: sums for link, sums in side.items() if sums[0]} for side in (sent, received))
    assert sent and sent == received
