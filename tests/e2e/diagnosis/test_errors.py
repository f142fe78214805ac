"""The error that came first is found and blamed, and one that has nothing to do with the hang is not."""

import json
import os
import re
import shlex
import subprocess

import pytest

import harness
import snapshots
from core_files import by_gcore
from harness import CONDA, MPICH, MPIWHY, OPENMPI, mpiwhy, mpiwhy_json, wait_until
from recording import EVERY_ABI, abi_flags, by_name, python_with_mpi4py

PROGRAMS = harness.PROGRAMS / "errors"
RAISES = PROGRAMS / "raises.py"
both_ways = pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unprepared"])


def line_of(source, mark):
    [number] = [number for number, line in enumerate((PROGRAMS / source).read_text().splitlines(), 1)
                if line.endswith(f" {mark}")]
    return number


def first_line(error):
    return next(frame["line"] for frame in error["stack"] if frame.get("file", "").startswith(str(PROGRAMS)))


def await_finding(target, causes, ask=mpiwhy):
    """Returns the first finding, once it has one of the causes and has been given twice."""
    seen = [None]

    def settled():
        answer = ask("--json", target).stdout
        seen.append(next(iter(json.loads(answer)["findings"]), None) if answer else None)
        keys = [found and (found["cause"], found["culprits"], found.get("error")) for found in seen[-2:]]
        return keys[0] and keys[0] == keys[1] and keys[0][0] in causes.split() and seen[-1]
    return wait_until(settled, f"a finding of {causes}", 20)


def errors_by_rank(tmp_path, target):
    """A snapshot leaves out what a rank has in common with the one before."""
    ranks = [[]]
    for part in snapshots.parts_of(snapshots.save(target, tmp_path / "saved")):
        if "rank" in part:
            rows = part.get("errors", ranks[-1]) or []
            ranks.append([base | row for base, row in zip([*ranks[-1], *[{}] * len(rows)], rows)])
    return [[(error["state"], error.get("name"), error.get("message")) for error in rows] for rows in ranks[1:]]


@pytest.fixture
def hang(start):
    def hang(mpi, ranks, *command, recorded=True):
        job = start([*mpi.launcher(ranks), *command], recorded)
        job.wait_for_output("ready", ranks)
        return job
    return hang


@pytest.fixture(autouse=True)
def remove_cores(tmp_path):
    yield
    for core in tmp_path.glob("core*"):
        core.unlink()


def test_signals_are_named_however_they_are_handled(build, hang, tmp_path):
    ways = ["plain", "alternate", "nested", "division", "abort", "alarm", "unknown"]
    job = hang(MPICH, 1 + len(ways), build(MPICH, "errors/signals.c"), *ways, recorded=False)
    finding = await_finding(job.pid, "outside-mpi")
    assert finding["culprits"] == [1, 2, 3, 4, 5]
    assert first_line(finding["error"]) == line_of("signals.c", "the bad write")
    bad_write = ("handling", "SIGSEGV", "invalid access to address 0x0")
    assert errors_by_rank(tmp_path, job.pid) == [
        [], [bad_write], [bad_write], [bad_write, ("handling", "SIGUSR2", None)],
        [("handling", "SIGFPE", "arithmetic error")], [("handling", "SIGABRT", None)], [("handling", "SIGALRM", None)],
        [("handling", None, None)]]


@pytest.mark.parametrize("way, name, mark", [("alternate", "SIGSEGV", "the bad write"),
                                             ("abort", "SIGABRT", "the abort")])
def test_a_crash_is_blamed_live_and_in_cores(way, name, mark, build, hang, tmp_path):
    job = hang(MPICH, 2, build(MPICH, "errors/signals.c"), way)
    live = await_finding(job.pid, "outside-mpi")
    for finding in live, mpiwhy_json(*by_gcore(job, tmp_path))["findings"][0]:
        assert (finding["culprits"], finding["error"]["name"]) == ([1], name)
        assert first_line(finding["error"]) == line_of("signals.c", mark)
        assert name in finding["message"] and "slow" not in finding["help"]


def test_a_rank_in_mpis_own_crash_handler_is_in_no_mpi_call(mpi, build, hang):
    finding = await_finding(hang(mpi, 2, build(mpi, "errors/signals.c"), "library", recorded=False).pid, "outside-mpi")
    assert (finding["culprits"], finding["error"]["name"]) == ([1], "SIGSEGV")


def test_a_handler_that_calls_mpi_is_blamed(build, hang):
    finding = await_finding(hang(OPENMPI, 2, build(OPENMPI, "errors/signals.c"), "meeting").pid, "collective-mismatch")
    assert (finding["culprits"], finding["error"]["name"]) == ([1], "SIGUSR1")
    assert first_line(finding["error"]) == line_of("signals.c", "the raise")


def test_a_handler_that_stays_asleep_is_named_without_its_number(build, hang):
    job = hang(MPICH, 2, build(MPICH, "errors/signals.c"), "unknown")
    finding = await_finding(job.pid, "outside-mpi")
    assert finding["error"]["name"] is None and "not known" in finding["message"]


def test_a_timer_takes_no_blame(build, hang):
    finding = await_finding(hang(MPICH, 3, build(MPICH, "errors/signals.c"), "timer").pid, "wait-cycle")
    assert finding["culprits"] == [0, 2] and "error" not in finding


@pytest.mark.parametrize("flags", [[], ["-O2", "-static-libstdc++"]], ids=["shared", "static"])
def test_cxx_exceptions_are_named_however_they_are_thrown(flags, build, hang, tmp_path):
    ways = ["uncaught", "derived", "again", "number", "caught", "earlier"]
    job = hang(MPICH, 1 + len(ways), build(MPICH, "errors/exceptions.cc", "-DMPICH_SKIP_MPICXX", *flags), *ways,
               recorded=False)
    finding = await_finding(job.pid, "outside-mpi")
    assert (finding["culprits"], first_line(finding["error"])) == ([1, 2, 3, 4], line_of("exceptions.cc", "the throw"))
    assert errors_by_rank(tmp_path, job.pid) == [
        [], [("uncaught", "std::domain_error", "no handler"), ("handling", "SIGABRT", None)],
        [("unwinding", "solver::Diverged", "the residual grew")], [("unwinding", "std::length_error", "dealt with")],
        [("unwinding", "int", None)], [("handling", "std::out_of_range", "no such cell")], []]


def test_a_destructor_that_waits_is_blamed_live_and_in_cores(build, hang, tmp_path):
    job = hang(OPENMPI, 2, build(OPENMPI, "errors/exceptions.cc", "-O2"), "meeting")
    live = await_finding(job.pid, "collective-mismatch")
    for finding in live, mpiwhy_json(*by_gcore(job, tmp_path))["findings"][0]:
        assert finding["culprits"] == [1] and "std::runtime_error: no mesh" in finding["message"]


@pytest.mark.parametrize("mpi", EVERY_ABI, ids=by_name)
def test_the_class_of_a_failed_request_in_every_abi(mpi, build, hang):
    job = hang(mpi, 2, build(mpi, "errors/failed_calls.c", *abi_flags(mpi)), "wait")
    error = await_finding(job.pid, "rank-finalized")["error"]
    assert (error["name"], error["call"]) == ("MPI_ERR_TRUNCATE", "MPI_Waitall")
    assert first_line(error) == line_of("failed_calls.c", "the wait")


@pytest.mark.parametrize("way, name", [("receive", "MPI_ERR_TRUNCATE"), ("send", "MPI_ERR_COUNT")])
def test_a_failed_call_is_blamed_and_not_the_message_that_is_left(way, name, build, hang):
    finding = await_finding(hang(MPICH, 2, build(MPICH, "errors/failed_calls.c"), way).pid, "rank-finalized")
    assert (finding["culprits"], finding["error"]["name"]) == ([1], name)
    assert first_line(finding["error"]) == line_of("failed_calls.c", f"the {way}")


def test_a_failed_call_in_fortran(mpi, build, start):
    job = start([*mpi.launcher(2), build(mpi, "errors/failed_call.f90")])
    error = await_finding(job.pid, "rank-finalized")["error"]
    assert (error["name"], first_line(error)) == ("MPI_ERR_ROOT", line_of("failed_call.f90", "the broadcast"))


@pytest.mark.parametrize("way", ["survived", "everywhere"])
def test_a_failed_call_after_which_the_ranks_were_in_step_takes_no_blame(way, build, hang, tmp_path):
    job = hang(MPICH, 2, build(MPICH, "errors/failed_calls.c"), way)
    assert "error" not in await_finding(job.pid, "rank-finalized")
    assert [state for state, *_ in errors_by_rank(tmp_path, job.pid)[1]] == ["returned"]


def assert_key_error(finding, certain=True):
    error = finding["error"]
    assert (finding["culprits"], error["name"], error["message"], error["certain"]) == ([1], "KeyError", "1", certain)
    assert first_line(error) == line_of("raises.py", "the lookup")
    assert ("rank 1 raised KeyError" in finding["message"]) == certain


@both_ways
def test_an_uncaught_exception_also_from_a_snapshot(recorded, hang, tmp_path):
    job = hang(OPENMPI, 2, python_with_mpi4py(), RAISES, "work", recorded=recorded)
    finding = await_finding(job.pid, "rank-finalized")
    assert_key_error(finding)
    assert finding["error"].get("log") == (None if recorded else str(job.log))
    assert "python -m mpi4py" in finding["help"]
    assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "saved").returncode == 0
    assert mpiwhy_json(tmp_path / "saved")["findings"][0]["error"] == finding["error"]
    if recorded:
        assert_key_error(mpiwhy_json(*by_gcore(job, tmp_path))["findings"][0])


@pytest.mark.parametrize("minor", range(9, 15))
def test_the_recorder_keeps_the_exception_in_each_python(minor, start):
    python = harness.need(f"{CONDA}/python3.{minor}/bin/python")
    job = start([*MPICH.launcher(2), python, PROGRAMS / "through_ctypes.py"])
    job.wait_for_output("FileNotFoundError")
    error = await_finding(job.pid, "rank-finalized")["error"]
    assert f"{error['name']}: {error['message']}\n" in job.output() and "log" not in error
    assert first_line(error) == line_of("through_ctypes.py", "the open") and "saw a hook" not in job.output()


@both_ways
def test_the_last_of_a_chain_in_colour_with_the_newest_python(recorded, start):
    tools = f"{CONDA}/mpi4py/bin"
    job = start([harness.need(f"{tools}/mpiexec"), "-l", "-n", 2, f"{tools}/python", RAISES, "chained"], recorded,
                env={"FORCE_COLOR": "1"})
    job.wait_for_output("no scale")
    error = await_finding(job.pid, "rank-finalized unreadable")["error"]
    assert (error["name"], error["message"], error["certain"]) == ("ValueError", "no scale", True)
    assert first_line(error) == line_of("raises.py", "the second raise") and "\033[" in job.output()


@pytest.mark.parametrize("way, state", [("cleanup", "unwinding"), ("context", "unwinding"), ("handler", "handling"),
                                        ("exit_handler", "uncaught"), ("thread", "uncaught")])
def test_an_exception_that_the_interpreter_still_has(way, state, hang):
    job = hang(OPENMPI, 2, python_with_mpi4py(), RAISES, way, recorded=way in ("cleanup", "handler"))
    finding = await_finding(job.pid, "wait-cycle collective-missing no-matching-send outside-mpi unreadable")
    assert_key_error(finding)
    assert finding["error"]["state"] == state and "log" not in finding["error"]


@pytest.mark.parametrize("way", ["bad_rank", "bad_rank_in_context"])
def test_an_exception_of_mpi4py_has_its_class_and_the_users_line(way, hang):
    job = hang(OPENMPI, 2, python_with_mpi4py(), RAISES, way)
    error = await_finding(job.pid, "rank-finalized wait-cycle no-matching-send collective-missing")["error"]
    assert error["name"].endswith("Exception") and "MPI_ERR_RANK" in error["message"]
    report = mpiwhy(job.pid).stdout
    assert f"raises.py:{line_of('raises.py', 'the bad rank')}" in report and ".pyx" not in report
    assert "MPI_PROC_NULL" not in mpiwhy("--json", job.pid).stdout


def test_a_script_is_quoted_only_if_it_is_known_to_be_the_one_that_ran(hang, tmp_path):
    script, other, saved = tmp_path / "raises.py", tmp_path / "other.py", tmp_path / "saved"
    script.write_text(RAISES.read_text())
    other.write_text(RAISES.read_text().replace("{}[world.rank]", "{}[secret]"))
    os.utime(other, ns=(0, script.stat().st_mtime_ns))
    (tmp_path / "key").write_text("a secret\n" * 500)
    job = hang(OPENMPI, 2, python_with_mpi4py(), script, "silent")
    raising_line = f"raises.py:{line_of('raises.py', 'the lookup')} in look_up"
    await_finding(job.pid, "rank-finalized")
    text = snapshots.save(job.pid, saved).read_text()
    cores = by_gcore(job, tmp_path)
    harness.end_descendants()
    assert all("{}[world.rank]" in mpiwhy(*target).stdout for target in ([saved], cores))

    for forged in text, re.sub(r'"digest":"\w+"', '"digest":"0"', text):
        saved.write_text(forged.replace(str(script), str(other)))
        report = mpiwhy(saved).stdout
        assert "other.py:" in report and "secret" not in report

    script.write_text(other.read_text())
    for core in cores:
        core.touch()  # as if it were written after the edit
    report = mpiwhy(*cores).stdout
    assert raising_line in report and "secret" not in report

    script.unlink()
    script.symlink_to("key")  # as if the cores named a file that is older than the job
    report = mpiwhy(*cores).stdout
    assert raising_line in report and "secret" not in report


def test_a_wrong_tag_in_a_handler_keeps_the_blame(hang):
    job = hang(OPENMPI, 2, python_with_mpi4py(), RAISES, "wrong_tag_in_handler")
    assert "error" not in await_finding(job.pid, "tag-mismatch")


def test_a_traceback_that_was_printed_and_survived_is_ignored(hang):
    job = hang(OPENMPI, 2, python_with_mpi4py(), RAISES, "leave", recorded=False)
    finding = await_finding(job.pid, "rank-finalized")
    assert "KeyError" in job.output() and "KeyError" not in json.dumps(finding)
    assert "sys.exit" in finding["message"]


def test_tracebacks_in_log_messages_are_ignored(hang):
    job = hang(OPENMPI, 2, python_with_mpi4py(), PROGRAMS / "logs.py", recorded=False)
    finding = await_finding(job.pid, "rank-finalized")
    assert job.output().count("Traceback") == 4 and "raised" not in json.dumps(finding)


def test_a_traceback_that_the_program_prints_before_it_exits(hang):
    assert_key_error(await_finding(hang(OPENMPI, 2, python_with_mpi4py(), RAISES, "reported").pid, "rank-finalized"))


def in_shell(start, script, way, *wrapper, recorded=False):
    command = [*([MPIWHY, "run", "--"] if recorded else []), *OPENMPI.launcher(2), *wrapper,
               python_with_mpi4py(), RAISES, way]
    return start(["sh", "-c", script.format(shlex.join(map(str, command)))], recorded=False)


@pytest.mark.parametrize("script, wrapper, log", [
    ("{} 2>&1 | tee copy >/dev/null", [], "copy"),
    ("{} 2>/dev/null", ["sh", "-c", 'exec "$@" 2>err.$OMPI_COMM_WORLD_RANK', "sh"], "err.1")], ids=["tee", "own"])
def test_logs_other_than_the_launchers(script, wrapper, log, start, tmp_path):
    finding = await_finding(in_shell(start, script, "work", *wrapper).pid, "rank-finalized")
    assert_key_error(finding)
    assert finding["error"]["log"] == str(tmp_path / log)


def test_only_the_recorder_has_an_exception_that_went_to_a_pipe(start):
    job = in_shell(start, "{} 2>&1 | cat >/dev/null", "work", recorded=True)
    assert_key_error(await_finding(job.pid, "rank-finalized"))


def test_a_traceback_that_may_be_from_an_earlier_run_moves_no_blame(start, tmp_path):
    log = tmp_path / "appended"
    log.write_text(f'Traceback (most recent call last):\n  File "{RAISES}", line {line_of("raises.py", "the call")}, '
                   "in <module>\nOSError: of the last run\n")
    wait_until(lambda: (tmp_path / "later").touch() or (tmp_path / "later").stat().st_mtime > log.stat().st_mtime + 1.1,
               "the log to be older than a job that starts now")
    finding = await_finding(in_shell(start, "{} >>appended 2>&1", "wrong_tag").pid, "tag-mismatch")
    assert "error" not in finding and "may have raised OSError" in finding["help"]


@pytest.mark.parametrize("mpi", [OPENMPI], ids=by_name)
@pytest.mark.parametrize("way", ["own", "argument"])
def test_the_recorder_changes_nothing_that_python_does(way, mpi):
    command = [*mpi.launcher(1), "sh", "-c", '"$@" 2>&1; echo $?', "sh",
               python_with_mpi4py(), PROGRAMS / "observed.py", way]
    bare, recorded = (subprocess.run([*starter, *command], capture_output=True, text=True,
                                     timeout=harness.TIMEOUT_S).stdout
                      for starter in ([], [MPIWHY, "run", "--"]))
    assert bare == recorded and bare.count("asked for") == 1


def test_a_rank_on_another_node_and_the_log_on_the_launchers(cluster):
    node1 = cluster.nodes[0]
    job = node1.start([*cluster.launcher(OPENMPI, 2), python_with_mpi4py(), RAISES, "work"], recorded=False)
    job.wait_for_output("KeyError")
    assert_key_error(await_finding(job.pid, "rank-finalized", node1.mpiwhy))
    assert [rank["host"] for rank in node1.mpiwhy_json("ranks", job.pid)["ranks"]] == ["node1", "node2"]


def test_python_frames_and_variables_on_other_nodes(cluster):
    node1, source = cluster.nodes[0], harness.SOURCE / "tests/explain/python_step_in_attributes.py"
    job = node1.start([*cluster.launcher(OPENMPI, 3), python_with_mpi4py(), source], recorded=False)
    wait_until(lambda: "self.step = 11 on rank 2, 10 on ranks 0-1" in node1.mpiwhy(job.pid).stdout, "the steps")
    assert [rank["host"] for rank in node1.mpiwhy_json("ranks", job.pid)["ranks"]] == ["node1", "node2", "node3"]
    stacks = node1.mpiwhy("stacks", job.pid).stdout
    assert "model_state.py:7" in stacks and "model_state.py:11" in stacks
    updates, name = node1.mpiwhy_json("print", "updates", "model_state.__name__", job.pid)["variables"]
    assert [(group["ranks"], group["value"]) for group in updates["groups"]] == [([0, 1], "10"), ([2], "11")]
    assert [(group["ranks"], group["value"]) for group in name["groups"]] == [([0, 1, 2], "'modules.model_state'")]


def test_slurms_output_file_from_the_login_node(slurm, tmp_path):
    script = tmp_path / "job.sh"
    script.write_text(f"#!/bin/sh\nsrun {slurm.mpi_option(OPENMPI)} {python_with_mpi4py()} {RAISES} silent\n")
    job = slurm.sbatch("--nodes=2", "--ntasks=2", script)
    slurm.wait_for_output(job, "KeyError")
    assert_key_error(await_finding(f"slurm:{job}", "rank-finalized rank-exited", slurm.login.mpiwhy), certain=False)


def test_a_handled_exception_leaks_no_data_and_may_be_harmless(hang, tmp_path):
    job = hang(OPENMPI, 2, python_with_mpi4py(), RAISES, "private")
    finding = await_finding(job.pid, "outside-mpi")
    assert finding["error"]["message"] == "(..., ..., 6, 7, ...)" and "only be slow" in finding["help"]
    assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "saved").returncode == 0
    assert b"secret" not in (tmp_path / "saved").read_bytes()
