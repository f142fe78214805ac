"""Builds and starts programs/fake_mpi: a stand-in for an unknown MPI library, and its message-queue DLL."""

import os
import re
import subprocess

from harness import MPICH, PROGRAMS, SOURCE, mpiwhy_json
from print_rank_ids import announced_pids
from queue_scripts import QUEUES

RANKS = 3


def compile_shared(output, sources, flags):
    sources = [PROGRAMS / "fake_mpi" / source for source in sources]
    subprocess.run(["gcc", "-shared", "-fPIC", *flags, *sources, "-o", output], check=True, cwd=output.parent)
    return output


def build_library(output, *flags):
    return compile_shared(output, ["handle.c", "library.c"], ["-g", "-Wl,--build-id", *flags])


def build_dll(output):
    return compile_shared(output, ["dll.c"], [f"-I{SOURCE}"])


def launch(start, library, named_dll=""):
    """Returns the job, with its ranks' pids in `pids`."""
    job = start([*MPICH.launcher(RANKS), "env", f"LD_PRELOAD={library}", f"FAKE_MPI_DLL={named_dll}", "sleep", "600"],
                recorded=False)
    job.pids = announced_pids(job, RANKS)
    return job


def queues(job, *options, **environment):
    return mpiwhy_json("queues", job.pid, *options, env=os.environ | environment)["ranks"]


def assert_complete(rank):
    listed = {queue: [(entry["peer"], entry["tag"], entry["bytes"]) for entry in rank[queue] or []] for queue in QUEUES}
    assert rank["unknown"] == {}
    assert listed == {"sends": [(0, 9000 + rank["rank"], 5)], "receives": [(None, 77, 64)], "unexpected": [(1, 5, 8)]}


def assert_all_complete(ranks):
    assert len(ranks) == RANKS
    for rank in ranks:
        assert_complete(rank)


def assert_unknown(rank, why):
    for queue in QUEUES:
        assert rank[queue] is None
        assert re.search(why, rank["unknown"][queue]), rank["unknown"]
