"""What a rank outside MPI waits for is named, with its holder. Each rank of a job waits in another way."""

import os
import re

import pytest

import harness
import pythons
from core_files import by_gcore
from harness import OPENMPI, mpiwhy, mpiwhy_json, wait_until
from recording import python_with_mpi4py

WAITS_C = harness.PROGRAMS / "outside/waits.c"
WAITS_PY = harness.PROGRAMS / "outside/waits.py"
SECRET = "31415926"  # an argument of the programs' children
LIBOMP = "/usr/lib/x86_64-linux-gnu/libomp.so.5"


def line_of(source, mark):
    [number] = [number for number, line in enumerate(source.read_text().splitlines(), 1) if f" {mark}" in line]
    return number


def has(actual, expected):
    """A string is a pattern, and a dict may leave keys out."""
    if isinstance(expected, dict):
        return isinstance(actual, dict) and all(has(actual.get(key), value) for key, value in expected.items())
    if isinstance(expected, str):
        return isinstance(actual, str) and re.fullmatch(expected, actual)
    return actual == expected


def unmet(report, cases):
    """`cases` has what one thread of each rank should wait for, or None for a rank in MPI."""
    found = [resource for finding in report["findings"] for resource in finding["resources"]]
    return {name: [resource for resource in found if resource["rank"] == rank]
            for rank, (name, expected) in enumerate(cases.items())
            if expected and not any(has(resource, {"rank": rank} | expected) for resource in found)}


def await_cases(job, cases, path):
    def saved():
        assert job.process.poll() is None, job.output()
        path.unlink(missing_ok=True)
        mpiwhy("snapshot", "-o", path, job.pid)
        if not path.exists():
            return None
        report = mpiwhy_json(path)
        assert report["verdict"] != "deadlock"
        print(unmet(report, cases))
        return not unmet(report, cases) and report["findings"][0]
    return wait_until(saved, "every rank's wait")


def held(kind, name, may_be_slow=False, **holder):
    return {"kind": kind, "name": name, "may_be_slow": may_be_slow, "holder": holder or None}


OPENMP_CASES = {
    "omp-barrier": {"kind": "openmp-barrier", "line": line_of(WAITS_C, "the barrier")},
    "omp-critical": {"kind": "openmp-critical", "function": "count"},
    "omp-lock": {"kind": "openmp-lock", "line": line_of(WAITS_C, "the second lock")},
    "omp-slow": {"kind": "openmp-region-end", "may_be_slow": True},
}
C_CASES = {
    "stdin": {"stdin": True, "action": "read"},
    "holder": None,
    "fifo-open": held("fifo", "unopened", True) | {"action": "open_to_read"},
    "fifo-poll": {"kind": "fifo", "name": "/.*/polled", "timed": True},
    "own-pipe": held("pipe", None, rank=4),
    "popen": held("pipe", None, True, command="sleep", child=True),
    "terminal": {"kind": "terminal", "name": r"/dev/pts/\d+"},
    "accept": held("socket", r"127\.0\.0\.1:\d+", True) | {"action": "accept"},
    "tcp": held("socket", r"127\.0\.0\.1:\d+", True, child=True) | {"action": "read"},
    "unix": held("socket", "service", True, child=True),
    "system": held("child", None, True, command="sleep"),
    "flock": held("file-lock", "/.*/results", rank=1, function="main"),
    "flock-own": held("file-lock", "/.*/twice", rank=12),
    "fcntl": held("file-lock", "/.*/ranges", rank=1),
    "ofd": held("file-lock", "/.*/ranges", rank=1),
    "mutex-shared": held("mutex", None, rank=1),
    "mutex-own": held("mutex", "log_lock", function="wait_for_thread"),
    "mutex-cycle": held("mutex", "table_lock", function="hold_table"),
    "mutex-ended": held("mutex", "table_lock", ended=True),
    "mutex-idle": held("mutex", "table_lock", child=False),
    "mutex-held": held("mutex", "table_lock", True, line=line_of(WAITS_C, "the holder")),
    "rwlock": held("rwlock", "mesh_lock", True, function="hold_table"),
    "join": held("thread", None, True, function="hold_table"),
    "condition": held("condition", None),
    "handler": held("malloc-lock", None),
    **{name: case | {"name": named, "may_be_slow": name == "omp-slow"}
       for (name, case), named in zip(OPENMP_CASES.items(), [None, "tally", "cell_lock", None])},
}
PYTHON_CASES = {
    "debugger": {"stdin": True},
    "barrier": None,
    "run": held("pipe", None, True, command="sleep") | {"others": 1},
    "unread_output": held("child", None, command="yes") | {"action": "write"},
    "unclosed_input": held("child", None, command="cat") | {"action": "read"},
    "lock_twice": held("python-lock", "cache_lock"),
    "empty_queue": held("condition", None),
    "slow_task": {"kind": "sleep", "line": line_of(WAITS_PY, "the task")},
    "forked": held("socket", None, True, child=True),
    "full_queue": held("child", None, child=True) | {"action": "write"},
    "server": {"kind": "socket", "action": "accept"},
}


def rows_of(finding, rank):
    return [row for row in finding["evidence"] if rank in row["ranks"] and row["kind"] == "outside"]


def test_waits_in_c(build, start, tmp_path):
    job = start([*OPENMPI.launcher(len(C_CASES)), build(OPENMPI, WAITS_C, "-fopenmp", "-w"), *C_CASES], recorded=False)
    finding = await_cases(job, C_CASES, tmp_path / "saved")
    assert finding["cause"] == "outside-mpi" and "slow" not in finding["help"]
    assert "which the interrupted code holds" in finding["message"]
    assert SECRET not in (tmp_path / "saved").read_text()
    assert len(mpiwhy(tmp_path / "saved").stdout.splitlines()) <= 40
    lines = {name: {row.get("line") for row in rows_of(finding, rank)} for rank, name in enumerate(C_CASES)}
    assert line_of(WAITS_C, "the holder") in lines["mutex-held"]
    assert line_of(WAITS_C, "the slow thread") in lines["omp-slow"] and len(lines["omp-slow"]) == 2


def test_waits_in_python(start, tmp_path):
    job = start([*OPENMPI.launcher(len(PYTHON_CASES)), python_with_mpi4py(), WAITS_PY, *PYTHON_CASES])
    finding = await_cases(job, PYTHON_CASES, tmp_path / "saved")
    assert "pdb" in rows_of(finding, 0)[0]["what"] and SECRET not in (tmp_path / "saved").read_text()
    with_pool = list(PYTHON_CASES).index("empty_queue")
    assert len(rows_of(finding, with_pool)) == 1
    stacks = [mpiwhy("stacks", *option, "--ranks", with_pool, tmp_path / "saved").stdout for option in ([], ["--all"])]
    assert ["_worker" in text for text in stacks] == [False, True]


def test_openmp_threads_that_spin(build, start, tmp_path):
    """The last ranks run on LLVM's runtime, which also has GCC's entry points."""
    if not os.path.exists(LIBOMP):
        harness.missing("libomp5")
    program = build(OPENMPI, WAITS_C, "-fopenmp", "-w")
    names = ["barrier", "omp-barrier", "omp-barrier", "omp-lock"]
    job = start([*OPENMPI.launcher(2), program, *names, ":", "-n", 2, "env", f"LD_PRELOAD={LIBOMP}", program, *names],
                recorded=False, env={"OMP_WAIT_POLICY": "active", "GOMP_SPINCOUNT": "infinite"})
    finding = await_cases(job, {rank: OPENMP_CASES.get(name) for rank, name in enumerate(names)}, tmp_path / "saved")
    assert "OpenMP" in finding["message"] and "slow" not in finding["help"]


@pytest.mark.parametrize("python", [python for python in pythons.ALL if str(python) in ("3.9", "3.14")], ids=str)
def test_the_holder_of_a_python_rlock(python, start, tmp_path):
    """The two versions have the two layouts of a lock."""
    script = harness.PROGRAMS / "outside/held_rlock.py"
    job = pythons.launch(start, [python.executable()], script)
    job.wait_for_output("ready")

    def is_named():
        (tmp_path / "saved").unlink(missing_ok=True)
        mpiwhy("snapshot", "-o", tmp_path / "saved", job.pid)
        return not unmet(mpiwhy_json(tmp_path / "saved"),
                         {"rlock": held("python-lock", r"self\.lock", True, line=line_of(script, "the holder"))})
    wait_until(is_named, "the lock and its holder")


def test_a_lock_that_is_held_during_a_receive_leads_the_help(build, start):
    job = start([*OPENMPI.launcher(2), build(OPENMPI, harness.SOURCE / "tests/hangs/thread_mutex_held_in_recv.c")])
    wait_until(lambda: "let rank 0 release that lock before its MPI_Recv" in mpiwhy(job.pid).stdout, "the help")


def test_cores_show_the_waits_among_threads(build, start, tmp_path):
    cases = {"barrier": None, "mutex-cycle": C_CASES["mutex-cycle"]}
    job = start([*OPENMPI.launcher(2), build(OPENMPI, WAITS_C, "-fopenmp", "-w"), *cases],
                env={"MALLOC_ARENA_MAX": "1"})
    await_cases(job, cases, tmp_path / "saved")
    cores = by_gcore(job, tmp_path)
    report = mpiwhy_json(*cores)
    for core in cores:
        core.unlink()
    assert not unmet(report, cases) and "same order" in report["findings"][0]["help"]


def test_a_file_lock_that_a_rank_on_another_node_holds(cluster, build):
    cases = {"holder": None, "flock": held("file-lock", "/.*/results", rank=0)}
    node = cluster.nodes[0]
    job = node.start([*cluster.launcher(OPENMPI, 2), build(OPENMPI, WAITS_C, "-fopenmp", "-w"), *cases])
    wait_until(lambda: "which rank 0 holds" in node.mpiwhy(job.pid).stdout, "the holder")
    assert not unmet(node.mpiwhy_json(job.pid), cases)
