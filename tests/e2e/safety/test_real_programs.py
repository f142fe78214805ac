"""Real programs give the same results under `mpiwhy run`, and are never called deadlocked while they work.

MPIWHY_TEST_INSPECTIONS sets the number of inspections at each, and MPIWHY_TEST_XSLU_RUNS that of the runs of xslu.
`pytest -s` prints the verdicts.
"""

import collections
import dataclasses
import json
import os
import re
from collections.abc import Callable
from pathlib import Path

import pytest

from harness import MPICH, OPENMPI, Mpi, compile_program, flags_of_packages, mpiwhy, need, wait_until
from recording import RECORDER_PROGRAMS, assert_balanced, dumping_records, python_with_mpi4py, read_records

RANKS = 2
INSPECTIONS = int(os.environ.get("MPIWHY_TEST_INSPECTIONS", 3))
LOOKS_FOR_A_SHARE = 100
XSLU_RUNS = int(os.environ.get("MPIWHY_TEST_XSLU_RUNS", 4))


def write_values(path, *values):
    path.write_text("".join(f"{value}\n" for value in values))


def xdlu(mpi, directory, long):
    sizes = [800] * 20 if long else [9, 17]
    listed = " ".join(map(str, sizes))
    # On large matrices the condition estimate really deadlocks, without mpiwhy too, in about one run of three.
    write_values(directory / "LU.dat", "'title'", "'machine'", "'LU.out'", 6, len(sizes), listed, listed,
                 1, 8, 1, 3, 1, 3, 2, "1 2", "2 1", 3.0, "F" if long else "T")
    return [need(f"/usr/lib/x86_64-linux-gnu/scalapack/{mpi.name}-tests/xdlu")]


def netpipe(mpi, directory, long):
    program = need({MPICH: "NPmpich2", OPENMPI: "NPopenmpi"}[mpi])
    # With -i, it checks what arrives, and lists the sizes that passed.
    return [program, "-a"] if long else [program, "-i", "-n", "3", "-u", "100000"]


def lammps(mpi, directory, long):
    write_values(directory / "in.argon", "lattice fcc 0.85", "region box block 0 6 0 6 0 6", "create_box 1 box",
                 "create_atoms 1 box", "mass 1 1", "velocity all create 2 1234", "pair_style lj/cut 2.5",
                 "pair_coeff * * 1 1", "fix move all nve", "thermo 20", f"run {10 ** 9 if long else 100}")
    return [need("lmp"), "-in", "in.argon", "-log", "none"]


def hpcc(mpi, directory, long):
    order = 2000 if long else 100
    write_values(directory / "hpccinf.txt", "title", "title", "HPL.out", 8, 1, order, 1, 32, 0, 1, 1, RANKS, 16.0,
                 1, 2, 1, 4, 1, 2, 1, 1, 1, 1, 1, 1, 2, 64, 0, 0, 1, 8, "separator", 0, 0, 0, 0)
    return [need("hpcc")]


def heat(mpi, directory, long):
    return [python_with_mpi4py(), RECORDER_PROGRAMS / "heat.py", 10 ** 9 if long else 100]


def petsc(mpi, directory, long):
    compile_program(mpi, RECORDER_PROGRAMS / "petsc_solve.c", directory / "solve", flags_of_packages(["petsc"]))
    return [directory / "solve", 10 ** 9 if long else 10]


@dataclasses.dataclass(frozen=True)
class Program:
    prepare: Callable[[Mpi, Path, bool], list]  # writes the input, and gives the command
    mpi: Mpi
    results: str  # matches what it computed, and not how long that took
    at_work: str  # matches one of its frames
    report: str = ""  # a file that holds the results, if the output does not


XDLU_RESULTS = r"^WALL((?: +\d+){7}) +\S+ +\S+ +\S+ (\w+)|(\d+ tests completed.*)"
HPCC_RESULTS = r"^(?:Success|HPL_[RAXB]norm\w+|PTRANS_residual|MPIRandomAccess\w*_Errors|MPIFFT_maxErr)=.*"
PROGRAMS = [
    *(Program(xdlu, mpi, XDLU_RESULTS, r"pdgetr") for mpi in (MPICH, OPENMPI)),
    *(Program(netpipe, mpi, r".+", r"MPI_(Send|Recv|Wait)", "np.out") for mpi in (MPICH, OPENMPI)),
    Program(lammps, OPENMPI, r"^ +\d+(?: +[-\d.]+){5} *$", r"LAMMPS_NS::Verlet::run"),
    Program(hpcc, OPENMPI, HPCC_RESULTS, r"MPI_(Test|Wait|Bcast|Allreduce|Barrier)", "hpccoutf.txt"),
    Program(heat, OPENMPI, r"^heat .*", r"MPI_Waitall|_multiarray_umath"),
    Program(petsc, OPENMPI, r"^residual .*", r"KSPSolve"),
]

every_program = pytest.mark.parametrize("program", PROGRAMS, ids=lambda p: f"{p.prepare.__name__}-{p.mpi.name}")


def command_of(program, directory, long):
    return [*program.mpi.launcher(RANKS), *program.prepare(program.mpi, directory, long)]


@every_program
def test_results_are_the_same(program, start, tmp_path):
    def results(name, **options):
        directory = tmp_path / name
        directory.mkdir()
        job = start(command_of(program, directory, long=False), cwd=directory, **options)
        assert job.wait() == 0, job.output()
        text = (directory / program.report).read_text() if program.report else job.output()
        return re.findall(program.results, text, re.M)

    bare = results("bare", recorded=False)
    assert len(bare) > 5
    assert results("recorded", env=dumping_records(tmp_path)) == bare
    assert_balanced(read_records(tmp_path / "recorded"), RANKS)


def test_a_program_that_reads_an_unset_variable_still_passes(mpi, start, tmp_path):
    """In ScaLAPACK 2.2.1 the condition estimate does, and its ranks disagree if they find different values."""
    directory = Path(f"/usr/lib/x86_64-linux-gnu/scalapack/{mpi.name}-tests")
    program = need(str(directory / "xslu"))
    lines = (directory / "LU.dat").read_text().splitlines()
    grids = next(number for number, line in enumerate(lines) if "number of process grids" in line)
    write_values(tmp_path / "LU.dat", *lines[:grids], 1, 1, RANKS, *lines[grids + 3:])
    for _ in range(XSLU_RUNS):
        job = start([*mpi.launcher(RANKS), program], cwd=tmp_path)
        assert job.wait() == 0 and " 60 tests completed and passed" in job.output(), job.output()


@every_program
def test_inspections_at_work_find_no_deadlock(program, start, tmp_path):
    verdicts = collections.Counter()
    while verdicts.total() < INSPECTIONS:
        job = start(command_of(program, tmp_path, long=True))

        def is_at_work():
            assert job.process.poll() is None, job.output()
            return re.search(program.at_work, mpiwhy("stacks", "--json", job.pid).stdout)
        wait_until(is_at_work, "the stacks to show it at work")
        while verdicts.total() < INSPECTIONS:
            inspection = mpiwhy("--json", job.pid)
            if not inspection.stdout:
                assert job.wait() == 0, inspection.stderr + job.output()
                break
            verdict = json.loads(inspection.stdout)["verdict"]
            assert verdict != "deadlock", inspection.stdout
            verdicts[verdict] += 1
            if verdict != "running":
                print(inspection.stdout)
    print(f"{program.prepare.__name__} on {program.mpi.name}: {dict(verdicts)}")
    assert INSPECTIONS < LOOKS_FOR_A_SHARE or verdicts["running"] >= 0.95 * INSPECTIONS
