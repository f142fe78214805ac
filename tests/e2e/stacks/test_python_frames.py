"""Python frames, compared with the interpreter's own `traceback` on each version."""

import os
import re
import shutil
import subprocess

import pytest

import harness
import pythons
from core_files import by_gcore
from gdb_session import debug, through_mpiwhy
from harness import mpiwhy, mpiwhy_json, wait_until
from pythons import PROGRAMS, callee_of, lines_of, saved_rank, saved_while_stopped

PLACES = PROGRAMS / "places.py"
THREADS = 13
CALLEES = {"größe_π": "acquire", "spinning": None}  # the other threads are in time.sleep
SMALL_CORE = {"MALLOC_ARENA_MAX": "1"}


def start_places(start, *executable, script=PLACES, env={}, **options):
    job = pythons.launch(start, executable, script, env=SMALL_CORE | env, **options)
    job.wait_for_output("stack ", THREADS)
    return job


def blocked_threads(job, path):
    """A thread has printed its stack a moment before it blocks."""
    def all_blocked():
        threads = saved_while_stopped(job, path)["threads"]
        waits = re.compile("select|nanosleep|pthread_spin_lock|PyThread_acquire_lock|_PySemaphore_Wait")
        names = [" ".join(str(place["function"]) for place in thread["stack"]) for thread in threads]
        return all(waits.search(name) and "told" not in name for name in names) and threads
    return wait_until(all_blocked, "the threads to block")


def every_frame(job, *options):
    frames = mpiwhy_json("stacks", "--all", *options, job.pid)["frames"]
    return [{"function": "", "line": 0} | frame for frame in frames]


def assert_as_told(job, threads):
    told = [(stack, CALLEES.get(name, "sleep")) for name, stack in pythons.printed(job, "stack ")]
    found = [(lines_of(thread["stack"]), callee_of(thread["stack"])) for thread in threads]
    assert sorted(found, key=str) == sorted(told, key=str)


@pytest.mark.parametrize("python", pythons.ALL, ids=str)
def test_stacks_are_those_of_traceback_live_and_in_a_core(python, start, tmp_path):
    job = start_places(start, python.executable())
    blocked_threads(job, tmp_path / "stopped")
    live = saved_rank([job.pid], tmp_path / "live")["threads"]
    assert_as_told(job, live)
    assert "pthread_spin_lock" in [thread["stack"][0]["function"] for thread in live], "a thread that was not stopped"
    cores = by_gcore(job, tmp_path)
    assert_as_told(job, saved_rank(cores, tmp_path / "dumped")["threads"])
    cores[0].unlink()


@pytest.mark.parametrize("python", pythons.CONDA.values(), ids=str)
def test_a_stripped_libpython_in_another_program(python, start, tmp_path):
    python.executable()
    library = tmp_path / f"libpython{python.version}.so.1.0"
    subprocess.run(["strip", python.prefix / "lib" / library.name, "-o", library], check=True)
    subprocess.run(["gcc", PROGRAMS / "embedded.c", library, f"-Wl,-rpath,{tmp_path}", "-o", tmp_path / "app"],
                   check=True)
    job = start_places(start, tmp_path / "app", env={"PYTHONHOME": str(python.prefix)})
    assert_as_told(job, blocked_threads(job, tmp_path / "saved"))


@pytest.mark.parametrize("python", [pythons.CONDA[9], pythons.DEBIAN], ids=str)
def test_a_rank_in_another_pid_namespace(python, start, tmp_path):
    harness.need_root()
    job = start_places(start, harness.need("unshare"), "--pid", "--fork", "--kill-child", python.executable())
    assert_as_told(job, blocked_threads(job, tmp_path / "saved"))


def test_a_relative_file_is_made_absolute_and_dated_only_while_it_is_unchanged(start, tmp_path):
    script = shutil.copy(PLACES, tmp_path / "solver.py")
    job = start_places(start, pythons.DEBIAN.executable(), "-c", script="import runpy; runpy.run_path('solver.py')")

    def main_frame():
        stack = blocked_threads(job, tmp_path / "saved")[0]["stack"]
        return next(place for place in stack if place.get("python") and place.get("file"))
    frame = main_frame()
    assert (frame["file"], int(frame["built"])) == (str(script), script.stat().st_mtime_ns)
    script.write_text("# edited\n")
    assert not int(main_frame().get("built", 0))


@pytest.mark.parametrize("python", [pythons.CONDA[9], pythons.DEBIAN, pythons.CONDA[14]], ids=str)
def test_a_running_thread_never_has_a_line_with_another_lines_call(python, start, tmp_path):
    library = tmp_path / "libtwo.so"
    subprocess.run(["gcc", "-shared", "-fPIC", PROGRAMS / "two_calls.c", "-o", library], check=True)
    job = pythons.launch(start, [python.executable()], PROGRAMS / "two_calls.py", library)
    job.wait_for_output("ready")
    source = (PROGRAMS / "two_calls.py").read_text().splitlines()
    pairs = []

    def has_enough_pairs():
        frames = every_frame(job)
        statements = [source[frame["line"] - 1].strip() for frame in frames if frame["function"] == "main"
                      and frame["line"]]
        pairs.extend((frame["function"], statement) for frame in frames for statement in statements
                     if frame["function"] in ("first", "second"))
        return len(pairs) >= 6
    wait_until(has_enough_pairs, "stacks with both a line and a call")
    assert [pair for pair in pairs if pair[1] != f"{pair[0]}(rounds)"] == []


def overwrite(pid, executable, symbol, offset, value):
    """Changes a constant of Debian's interpreter, which has a fixed address and never reads these itself."""
    listing = subprocess.run(["nm", "-D", executable], capture_output=True, text=True, check=True).stdout
    with open(f"/proc/{pid}/mem", "r+b", buffering=0) as memory:
        os.pwrite(memory.fileno(), value, int(re.search(rf"(\w+) . {symbol}$", listing, re.M)[1], 16) + offset)


def test_an_unknown_interpreter_gets_a_note_and_no_lines(start, tmp_path):
    executable = pythons.DEBIAN.executable()
    job = start_places(start, executable)
    pid = blocked_threads(job, tmp_path / "saved")[0]["tid"]
    for symbol, offset, value, why in [("PyCode_Type", 32, 200, "unknown layout"),
                                       ("Py_Version", 0, 0x030b00b1, "a pre-release of Python 3.11"),
                                       ("Py_Version", 0, 0x030f00f0, "Python 3.15 is not supported")]:
        overwrite(pid, executable, symbol, offset, value.to_bytes(4, "little"))
        stacks = mpiwhy("stacks", job.pid).stdout
        assert why in stacks and "places.py" not in stacks and "pthread_spin_lock" in stacks
    assert why in mpiwhy(job.pid).stdout


@pytest.mark.parametrize("python, mpi", [(pythons.DEBIAN, harness.OPENMPI),
                                         (pythons.WITH_MPI4PY_4, harness.conda_mpi("mpich5", "mpi4py"))],
                         ids=["mpi4py3", "mpi4py4"])
def test_mpi4pys_calls_have_their_python_names_also_in_gdb(python, mpi, start, tmp_path):
    job = start([*mpi.launcher(2), "nice", python.executable(), PROGRAMS / "mpi_calls.py"], recorded=False)
    job.wait_for_output("ready", 2)
    calls = {number: match[1] for number, line in enumerate((PROGRAMS / "mpi_calls.py").read_text().splitlines(), 1)
             if (match := re.search(r'"(\w+)": lambda', line))}

    def blocked_in_mpi():
        stacks = [thread["stack"] for thread in saved_while_stopped(job, tmp_path / "saved")["threads"]]
        found = {lines_of(stack)[0][2]: callee_of(stack) for stack in stacks
                 if lines_of(stack) and any(place["owner"] == "mpi" for place in stack)}
        return found.keys() == calls.keys() and not {"Irecv", "irecv"} & set(found.values()) and found
    assert wait_until(blocked_in_mpi, "the calls") == {line: call.partition("_")[0] for line, call in calls.items()}
    _, stacks, _ = debug(through_mpiwhy(job.pid), "mpi attach 0", "mpi stacks 0")
    assert re.search(r"<lambda> +mpi_calls.py:13\n.* allreduce", stacks) and "_PyEval" not in stacks
