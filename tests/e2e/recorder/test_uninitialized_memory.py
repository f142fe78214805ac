"""A program that reads an uninitialized variable finds there what it would have found without the recorder."""

import os
import re

import pytest

from harness import BUILD, MPICH, OPENMPI, SOURCE, missing, mpiwhy, need

FORTRAN_LIBRARIES = {MPICH: "-lmpichfort", OPENMPI: "-lmpi_mpifh"}

# The other calls sometimes run MPI's progress engine, which uses more stack.
ALWAYS_AS_DEEP = {"MPI_Send", "MPI_Recv", "MPI_Comm_set_name", "dlsym", "mpi_barrier_"}


def test_calls_leave_the_stack_as_they_do_without_the_recorder(mpi, build, start):
    program = build(mpi, "recorder/stack_residue.c", "-O2", "-D_GNU_SOURCE", "-Wl,--no-as-needed",
                    FORTRAN_LIBRARIES[mpi])
    job = start([*mpi.launcher(1), program])
    assert job.wait() == 0, job.output()
    calls = re.findall(r"^(.*), (\w+): (\d+) written, (\d+) different, (\d+) more at first$", job.output(), re.M)
    assert len(calls) > 60 and sum(int(written) for _, _, written, _, _ in calls) > 1000
    assert [(where, call) for where, call, _, different, _ in calls if different != "0"] == []
    assert {more for _, call, _, _, more in calls if call in ALWAYS_AS_DEEP} == {"0"}


@pytest.fixture
def unwinding(build):
    return build(OPENMPI, "recorder/unwinding.cc", "-O2", "-DOMPI_SKIP_MPICXX")


def test_unwinding_reaches_the_program_from_every_instruction(unwinding, start):
    job = start([*OPENMPI.launcher(1), unwinding, "step"])
    assert job.wait() == 0, job.output()
    unwound, failed = map(int, re.search(r"(\d+) unwound, (\d+) failed", job.output()).groups())
    assert unwound > 3000 and failed == 0, job.output()


def test_libunwind_catches_an_exception_from_within_a_call(unwinding, start):
    library = "/usr/lib/x86_64-linux-gnu/libunwind.so.8"
    if not os.path.exists(library):
        missing("libunwind8")
    job = start([*OPENMPI.launcher(1), unwinding], env={"LD_PRELOAD": library})
    assert job.wait() == 0, job.output()


def test_a_thread_on_the_recorders_stack_shows_its_callers(build, start, tmp_path):
    program = build(MPICH, "recorder/long_arrays.c", f"-I{SOURCE}", "-D_GNU_SOURCE")
    core = tmp_path / "core"
    commands = ["set breakpoint pending on", "break request_arrays_open", "run change", f"generate-core-file {core}"]
    job = start([need("gdb"), "-batch", *(f"-ex={command}" for command in commands), program], recorded=False,
                env={"LD_PRELOAD": str(BUILD / ".libs/libmpiwhy-recorder.so")})
    assert job.wait() == 0, job.output()
    stacks = mpiwhy("stacks", "--json", core).stdout
    assert '"change_and_check"' in stacks and '"main"' in stacks, stacks


def test_the_recorder_takes_nothing_from_the_programs_heap(build, start):
    job = start([*OPENMPI.launcher(1), build(OPENMPI, "recorder/count_mallocs.c", "-D_GNU_SOURCE")])
    assert job.wait() == 0 and re.search(r"^0 of [1-9]", job.output(), re.M), job.output()
