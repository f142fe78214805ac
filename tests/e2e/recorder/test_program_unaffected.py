"""The recorder's stacks and lookups get in the way of nothing that a program does without them."""

import pytest

from harness import MPICH

FLAGS = {"large_handler": [], "large_heap": ["-no-pie"], "forks": [], "collector": ["-DWITH_COLLECTOR"]}


@pytest.mark.parametrize("habit", FLAGS)
def test_a_recorded_program_works(habit, build, start):
    job = start([*MPICH.launcher(1), build(MPICH, "recorder/demanding_program.c", "-D_GNU_SOURCE", *FLAGS[habit]), habit])
    assert job.wait() == 0 and "works" in job.output(), job.output()
