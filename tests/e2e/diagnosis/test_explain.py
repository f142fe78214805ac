"""The programs in tests/explain get the diagnosis that their labels give, in a report that leads to the mistake."""

import re
import subprocess

import pytest

import harness
from program_labels import all_labels_of
from recording import python_with_mpi4py

EXPLAIN = harness.SOURCE / "tests/explain"
SOURCES = {source.stem: source for source in sorted(EXPLAIN.iterdir()) if source.suffix in (".c", ".cc", ".f90", ".py")}
MPI4PY_4 = harness.conda_mpi("mpi4py", "mpi4py")
LONGEST_REPORT = 40

# One for each way in which stacks and the library's queues stand in for the recorder.
WITHOUT_RECORDER = ["gather_loop_bound_root_only", "python_exception_on_one_rank", "python_recv_wrong_tag",
                    "python_pool_task_never_ends", "python_reduce_skipped", "python_gather_skipped",
                    "python_recv_before_reduce", "h5py_dataset_on_one_rank", "petsc_product_skipped",
                    "rma_target_never_progresses"]


def words(source, label):
    return " ".join(all_labels_of(source, label)).split()


def choices(source, label):
    return [choice.strip() for text in all_labels_of(source, label) for choice in text.split("|")]


def case(name, mpi, recorded):
    return pytest.param(SOURCES[name], mpi, recorded, id=f"{name}-{mpi.name}{'' if recorded else '-unrecorded'}")


CASES = [
    *(case(name, harness.OPENMPI if words(source, "only") == ["openmpi"] else harness.MPICH, True)
      for name, source in SOURCES.items()),
    *(case(name, harness.OPENMPI, False) for name in WITHOUT_RECORDER),
    case("python_allreduce_skipped", MPI4PY_4, True),
    case("python_gather_under_if", MPI4PY_4, False),
]


def need_python_package(package):
    if subprocess.run(["dpkg-query", "--status", package], capture_output=True).returncode != 0:
        harness.missing(package)


def command_of(source, mpi, build):
    if source.suffix == ".py":
        python = mpi.tool("python") if mpi is MPI4PY_4 else python_with_mpi4py()
        for module, package in ("h5py", "python3-h5py-mpi"), ("petsc4py", "python3-petsc4py-real"):
            if module in source.name:
                need_python_package(package)
        return [python, *words(source, "python"), source]
    return [build(mpi, source, *words(source, "build"), *harness.flags_of_packages(words(source, "packages")))]


def flaws_of_answer(source, report):
    first = (report["findings"] or [{}])[0]
    answer = {"verdict": report["verdict"], "cause": first.get("cause"),
              "culprits": " ".join(map(str, first.get("culprits", [])))}
    return [f"{label} is {value}" for label, value in answer.items()
            if value not in (choices(source, label) or [value])]


def flaws_of_text(source, text):
    named = [rf"{re.escape(source.name)}:{number}\b"
             for number, line in enumerate(source.read_text().splitlines(), 1) if "NAMED" in line]
    return [*(f"lacks {pattern}" for pattern in named + all_labels_of(source, "says") if not re.search(pattern, text)),
            *(f"says {pattern}" for pattern in all_labels_of(source, "never") if re.search(pattern, text)),
            *(["is too long"] if len(text.splitlines()) > LONGEST_REPORT else [])]


@pytest.fixture(scope="module")
def learn_once(build):
    """An inspection gives up on learning when the machine is loaded."""
    learned = set()

    def learn_once(mpi):
        if mpi not in learned:
            library = f"{mpi.lib}/libmpi.so" if mpi.lib else build(mpi, EXPLAIN / "loop_count_differs_by_rank.c")
            subprocess.run([harness.MPIWHY, "learn", library], check=True, capture_output=True)
            learned.add(mpi)
    return learn_once


@pytest.mark.parametrize("source, mpi, recorded", CASES)
def test_hung_program(source, mpi, recorded, build, start, learn_once, tmp_path):
    """The job may not have come to its hang yet, so only `deadlock` must be right the first time. One snapshot
    gives both reports."""
    learn_once(mpi)
    launcher = [*mpi.launcher(*words(source, "ranks")), *words(source, mpi.name)]
    job = start([*launcher, *command_of(source, mpi, build)], recorded)
    snapshot = tmp_path / "hang.jsonl"

    def is_explained():
        assert job.process.poll() is None, job.output()
        snapshot.unlink(missing_ok=True)
        harness.mpiwhy("snapshot", "-o", snapshot, job.pid)
        if not snapshot.exists():
            return False
        report, text = harness.mpiwhy_json(snapshot), harness.mpiwhy(snapshot).stdout
        flaws = flaws_of_answer(source, report) + flaws_of_text(source, text)
        print(text, flaws)
        assert report["verdict"] != "deadlock" or (recorded and not flaws)
        return not flaws
    harness.wait_until(is_explained, "the labelled report")
