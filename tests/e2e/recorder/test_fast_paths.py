"""The recorder's shortcuts leave the record as the full way does."""

import re
import subprocess

import pytest

from harness import BUILD, SOURCE
from recording import EVERY_ABI, abi_flags, assert_balanced, dumping_records, read_records

TESTS = "MPI_Test", "MPI_Testany", "MPI_Testall"


@pytest.fixture
def run_streaks(mpi, build, start, tmp_path):
    def run(call, ending):
        program = build(mpi, "recorder/poll_loops.c", f"-I{SOURCE}", "-D_GNU_SOURCE", "-O0")
        job = start([*mpi.launcher(2), program, call, ending], env=dumping_records(tmp_path))
        assert job.wait() == 0, job.output()
        assert int(re.search(r"(\d+) polls in streaks", job.output())[1]) > 1000
    return run


@pytest.mark.parametrize("call", [*TESTS, "MPI_Iprobe"])
def test_a_streak_ends_at_any_change(call, run_streaks, tmp_path):
    run_streaks(call, "thread")
    assert_balanced(read_records(tmp_path), 2)


@pytest.mark.parametrize("ending", ["failure", "jump"])
@pytest.mark.parametrize("call", TESTS)
def test_an_error_within_a_streak_leaves_no_false_receive(call, ending, run_streaks):
    run_streaks(call, ending)


@pytest.mark.parametrize("mpi", EVERY_ABI, ids=lambda mpi: mpi.name)
def test_every_kind_of_poll_may_fail_again_and_again(mpi, build, start, tmp_path):
    program = build(mpi, "recorder/failed_polls.c", f"-I{SOURCE}", "-D_GNU_SOURCE", *abi_flags(mpi))
    job = start([*mpi.launcher(2), program], env=dumping_records(tmp_path))
    assert job.wait() == 0, job.output()
    assert_balanced(read_records(tmp_path), 2)
    polls = set(re.findall(r"^CALL\((\w+),.*\bPOLLS\b", (SOURCE / "mpir/recorder/calls.def").read_text(), re.MULTILINE))
    assert set(re.findall(r"^(?:polled|lacks) MPI_(\w+)", job.output(), re.MULTILINE)) == polls


def test_a_profiler_that_jumps_on_to_mpi_is_not_taken_for_a_jump_out(mpi, build, start, tmp_path):
    profiler = build(mpi, "recorder/frameless_profiler.c", "-O2", "-shared", "-fPIC")
    program = build(mpi, "recorder/changing_calls.c", f"-I{SOURCE}", "-D_GNU_SOURCE", profiler)
    job = start([*mpi.launcher(1), program], env=dumping_records(tmp_path))
    assert job.wait() == 0 and re.search(r"profiled [1-9]", job.output()), job.output()
    assert_balanced(read_records(tmp_path), 1)


def instructions_of(function):
    listing = subprocess.run(["objdump", f"--disassemble={function}", "--no-show-raw-insn",
                              BUILD / ".libs/libmpiwhy-recorder.so"], check=True, capture_output=True, text=True)
    return re.findall(r"^ +([0-9a-f]+):", listing.stdout, re.MULTILINE)


@pytest.mark.parametrize("call", ["MPI_Irecv", "MPI_Isend", "MPI_Test", "MPI_Waitall"])
def test_a_signal_handler_may_call_mpi_at_any_instruction_of_a_shortcut(call, mpi, build, start):
    offsets = [offset for prefix in ("", "wrapper_", "noinline_") for offset in instructions_of(prefix + call)]
    program = build(mpi, "recorder/interrupt_once.c", f"-I{SOURCE}", "-D_GNU_SOURCE", "-O0")
    job = start([*mpi.launcher(1), program, *offsets])
    assert job.wait() == 0, job.output()
    assert int(re.search(r"(\d+) interruptions", job.output())[1]) > len(instructions_of(call)) / 2 > 0
