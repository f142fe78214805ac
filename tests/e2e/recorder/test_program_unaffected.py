"""The recorder's stacks and lookups get in the way of nothing that a program does without them."""

import pytest

from harness import MPICH

FLAGS = {"large_handler": [], "large_heap": ["-no-pie"], "forks": [], "busy_loader": [],
         "collector": ["-DWITH_COLLECTOR"]}


@pytest.mark.parametrize("case", FLAGS)
def test_a_recorded_program_works(case, build, start):
    program = build(MPICH, "recorder/demanding_program.c", "-D_GNU_SOURCE", *FLAGS[case])
    job = start([*MPICH.launcher(1), program, case])
    assert job.wait() == 0 and "works" in job.output(), job.output()
