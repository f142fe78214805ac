"""A file system that hangs costs a report its source lines, and nothing else."""

import os

import pytest

import harness
from harness import OPENMPI, mpiwhy, wait_until
from recording import python_with_mpi4py


def test_a_script_on_a_file_system_that_never_answers(start):
    harness.need_root()
    if not os.access("/dev/fuse", os.W_OK):
        pytest.skip("needs FUSE")
    job = start([*OPENMPI.launcher(1), python_with_mpi4py(), harness.PROGRAMS / "python/source_that_blocks.py"],
                recorded=False)
    job.wait_for_output("ready")
    wait_until(lambda: "solver.py:1" in mpiwhy("stacks", job.pid).stdout, "the line without its source")
