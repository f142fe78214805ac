"""The user's code is told from a library's however each was built, and the call between them is named."""

import subprocess

import pytest

import harness
from harness import OPENMPI, PROGRAMS, mpiwhy, mpiwhy_json
from recording import python_with_mpi4py

SOURCES = PROGRAMS / "libraries"


@pytest.fixture
def snapshot_of(start, tmp_path):
    def snapshot_of(ranks, *command, env=None):
        job = start([*OPENMPI.launcher(ranks), *command], env=env)
        snapshot = tmp_path / "hang.jsonl"

        def is_deadlocked():
            assert job.process.poll() is None, job.output()
            snapshot.unlink(missing_ok=True)
            mpiwhy("snapshot", "-o", snapshot, job.pid)
            return mpiwhy(snapshot).stdout.startswith("deadlock")
        harness.wait_until(is_deadlocked, "a deadlock")
        job.stop()
        return snapshot
    return snapshot_of


def frames_of(snapshot, rank, *options):
    return mpiwhy_json("stacks", snapshot, "--ranks", rank, *options)["frames"]


def functions_of(snapshot, rank, *options):
    return [frame.get("function") for frame in frames_of(snapshot, rank, *options)]


def line_of(source, text):
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1) if text in line]
    return f"{source.name}:{number}"


def build_with_library(directory, library, *flags):
    """The library has lines, and its H5Fclose ends with a tail call."""
    harness.compile_program(OPENMPI, SOURCES / "hdf5/src/H5F.c", directory / library,
                            ["-O2", "-fPIC", "-shared" if library.endswith(".so") else "-c"])
    harness.compile_program(OPENMPI, SOURCES / "closes_twice.c", directory / "app", [directory / library, *flags])
    return directory / "app"


@pytest.mark.parametrize("library", ["libhdf5.so", "H5F.o"], ids=["shared", "static"])
def test_a_library_with_lines_gives_way(library, snapshot_of, tmp_path):
    snapshot = snapshot_of(3, build_with_library(tmp_path, library))
    text = mpiwhy(snapshot).stdout
    assert line_of(SOURCES / "closes_twice.c", "H5Fclose(1)") in text and "H5F.c" not in text
    assert "H5Fclose" in text.splitlines()[0] and "HDF5" in text
    assert functions_of(snapshot, 1) == ["main", "H5Fclose", "MPI_Barrier"]
    assert "H5F_sync" in functions_of(snapshot, 1, "--all")


def test_call_sites_without_lines_stay_apart(snapshot_of, tmp_path):
    program = build_with_library(tmp_path, "libhdf5.so")
    subprocess.run(["strip", "--strip-debug", "-o", tmp_path / "stripped", program], check=True)
    snapshot = snapshot_of(3, tmp_path / "stripped")
    offsets = [frame["offset"] for frame in frames_of(snapshot, "1-2") if frame["function"] == "main"]
    lines = subprocess.check_output(["addr2line", "-s", "-e", program, *offsets], text=True).splitlines()
    calls = [line_of(SOURCES / "closes_twice.c", f"H5Fclose({file})") for file in (1, 2)]
    assert [line.split()[0] for line in lines] == calls
    assert all(f"stripped+{offset}" in mpiwhy("stacks", snapshot).stdout for offset in offsets)


def test_an_installed_package_keeps_its_lines_and_the_interpreter_is_folded(snapshot_of):
    package = SOURCES / "site-packages/solver.py"
    snapshot = snapshot_of(3, python_with_mpi4py(), SOURCES / "uses_solver.py",
                           env={"PYTHONPATH": str(package.parent), "PYTHONDONTWRITEBYTECODE": "1"})
    text = mpiwhy(snapshot).stdout
    assert line_of(package, "gather(") in text and line_of(SOURCES / "uses_solver.py", "solver.step(") in text
    assert "contextlib" not in text
    assert functions_of(snapshot, 0) == ["<module>", "inner", "step", "gather", "MPI_Gather"]
    assert "_PyEval_EvalFrameDefault" in functions_of(snapshot, 0, "--all")
