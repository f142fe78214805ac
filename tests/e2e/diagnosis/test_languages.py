"""However a program calls MPI, a wrong tag is named, with the user's own lines."""

import json
import re

import pytest

from harness import CONDA, MPICH, MPICH5, OPENMPI, OPENMPI5, mpiwhy, mpiwhy_json, need, wait_until
from recording import (RECORDER_PROGRAMS, STANDARD_ABI, abi_flags, by_name, compile_plain, library_of,
                       python_with_mpi4py)


def line_of(source, mark):
    lines = (RECORDER_PROGRAMS / source).read_text().splitlines()
    [number] = [number for number, line in enumerate(lines, 1) if line.endswith(mark)]
    return f"{source}:{number}"


@pytest.fixture
def report_of(start):
    """Starts two ranks, of which 0 sends tag 7 and 1 wants tag 8. Returns the report once it says so."""
    def report_of(mpi, *command, source=None, env=None):
        job = start([*mpi.launcher(2), *command], env=env)

        def names_the_tag():
            assert job.process.poll() is None, job.output()
            answer = mpiwhy("--json", job.pid).stdout  # empty until the ranks have started
            return answer and [first["cause"] for first in json.loads(answer)["findings"][:1]] == ["tag-mismatch"]
        wait_until(names_the_tag, "a tag-mismatch")
        report = mpiwhy(job.pid).stdout
        assert re.search(r"tag 8.*tag 7", report.splitlines()[0]), report
        assert re.search(r"(MPI_)?Recv from rank 0, tag 8", report), report
        if source:
            assert re.search(rf"Recv from.*\n(    .*\n)* +{line_of(source, 'the receive')}\b", report), report
            assert re.search(rf"never received: tag 7.*\n +{line_of(source, 'the send')}\b", report), report
        return report
    return report_of


@pytest.fixture
def explain(build, report_of):
    def explain(mpi, source, *flags, wrapper=(), env=None):
        return report_of(mpi, *wrapper, build(mpi, f"recorder/{source}", *flags), source=source, env=env)
    return explain


def test_cxx(mpi, explain):
    report = explain(mpi, "wrong_tag.cc")
    assert "halo::Border<double>::receive" in report and "halo::Border<double>::send" in report


@pytest.mark.parametrize("binding", ["MPIF_H", "USE_MPI", "USE_MPI_F08"])
def test_fortran(mpi, binding, explain):
    explain(mpi, "wrong_tag.f90", "-cpp", f"-D{binding}")


@pytest.mark.parametrize("mpi", [MPICH5, OPENMPI5], ids=by_name)
def test_fortran_with_a_newer_mpi(mpi, explain):
    explain(mpi, "wrong_tag.f90", "-cpp", "-DMPIF_H", "-fallow-argument-mismatch", "-w")


def test_c_call_after_a_fortran_call_that_never_reached_c(build, explain):
    explain(OPENMPI, "wrong_tag.c", "-Wl,--no-as-needed", build(OPENMPI, "recorder/mixed.f90", "-shared", "-fPIC"))


def test_openmp(mpi, explain):
    explain(mpi, "wrong_tag.c", "-fopenmp")


def test_address_sanitizer(mpi, explain):
    explain(mpi, "wrong_tag.c", "-fsanitize=address")


def test_standard_abi(explain):
    explain(STANDARD_ABI, "wrong_tag.c", *abi_flags(STANDARD_ABI))


@pytest.mark.parametrize("mpi", [MPICH, MPICH5, OPENMPI5], ids=by_name)
def test_sessions(mpi, explain):
    explain(mpi, "wrong_tag.c", "-DSESSION")


@pytest.mark.parametrize("source, flags", [("wrong_tag.c", []), ("wrong_tag.f90", ["-cpp", "-DUSE_MPI"])],
                         ids=["c", "fortran"])
def test_under_eztrace(mpi, source, flags, explain):
    explain(mpi, source, *flags, wrapper=[need("eztrace"), "-t", mpi.name])


def test_dlopen_and_dlsym(mpi, build, report_of, tmp_path):
    source = "wrong_tag_dlopen.c"
    program = compile_plain(build(mpi, f"recorder/{source}", "-c"), tmp_path / "program")
    report_of(mpi, program, library_of(mpi), source=source)


def test_mpi4py_with_numpy(report_of):
    assert "32 bytes" in report_of(OPENMPI, python_with_mpi4py(), RECORDER_PROGRAMS / "wrong_tag.py")


def test_julia(report_of):
    julia = need(CONDA / "julia/bin/julia")
    report_of(MPICH, julia, "--startup-file=no", RECORDER_PROGRAMS / "wrong_tag.jl", library_of(MPICH))


@pytest.mark.parametrize("level", ["-O0", "-O2"])
def test_a_fortran_call_has_its_own_line_or_none(level, build, start):
    source = (RECORDER_PROGRAMS.parent / "calls_without_lines.f90").read_text().splitlines()
    right = {int(line[-1]): number for number, line in enumerate(source, 1) if re.search(r" ! \d$", line)}
    job = start([*MPICH.launcher(4), build(MPICH, "calls_without_lines.f90", level, "-fno-inline")])
    report = wait_until(lambda: (text := mpiwhy(job.pid).stdout).startswith("deadlock") and text, "the deadlock")
    lines = {rank: frame["line"] for frame in mpiwhy_json("stacks", job.pid)["frames"]
             if frame.get("function") == "exchange" for rank in frame["ranks"]}
    # Once they are optimized, nothing tells the two calls in the loop apart.
    assert lines == (right if level == "-O0" else right | {2: 0, 3: 0})
    assert ".f90:0" not in report and ("(line unknown)" in report) == (level == "-O2")
