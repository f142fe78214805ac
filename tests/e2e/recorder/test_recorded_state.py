"""The record holds the facts on which a proof of deadlock rests."""

import json

import pytest

from harness import MPICH, MPICH5, MPICH_CH3, OPENMPI, OPENMPI5, PROGRAMS, SOURCE, mpiwhy, mpiwhy_json, wait_until
from recording import EVERY_ABI, abi_flags, assert_balanced, by_name, dumping_records, read_records

OWN_RECORD = f"-I{SOURCE}", "-D_GNU_SOURCE", "-fPIC"


@pytest.fixture(autouse=True)
def without_tcp(monkeypatch):
    """Open MPI 5 warns where it finds no interface."""
    monkeypatch.setenv("OMPI_MCA_btl", "^tcp")


def lines_of(job, word):
    """The watcher may add lines of its own."""
    return [line for line in job.output().splitlines() if word in line]


def flags_of_first_rank(job, directory):
    path = directory / "job.jsonl"
    assert mpiwhy("snapshot", job.pid, "-o", path).returncode == 0
    [process] = next(line["recorder"] for line in map(json.loads, path.read_text().splitlines()) if "rank" in line)
    return process.get("flags", [])


@pytest.mark.parametrize("mpi, arguments", [
    *(pytest.param(mpi, [], id=mpi.name) for mpi in (*EVERY_ABI, MPICH_CH3)),
    *(pytest.param(mpi, ["session"], id=f"{mpi.name}-session") for mpi in (MPICH, MPICH5)),
])
def test_callbacks_are_pending_in_finalize_until_the_last_has_run(mpi, arguments, build, start, cue, tmp_path):
    program = build(mpi, "recorded_state/finalize_callbacks.c", *OWN_RECORD, *abi_flags(mpi))
    job = start([*mpi.launcher(2), program, *arguments])
    names = ["self 2", "self 1"] + ([] if mpi in (OPENMPI, OPENMPI5) else ["world 2", "world 1"])
    job.wait_for_output(names[-1])
    wait_until(lambda: "callbacks_pending" not in flags_of_first_rank(job, tmp_path), "the flag to clear")
    cue()
    assert job.wait() == 0, job.output()
    assert lines_of(job, ": pending") == ["before: pending 0", *(f"{name}: pending 1" for name in names)]


NEEDS = {
    "barrier": ["all"] * 3,
    "lone barrier": ["none"] * 3,
    "allreduce": ["all"] * 3,
    "empty allreduce": ["none"] * 3,
    "allgather": ["all"] * 3,
    "bcast": ["peer 1", "none", "peer 1"],
    "empty bcast": ["none"] * 3,
    "gather": ["none", "all", "none"],
    "scan": ["none"] * 3,
    "split": ["all", "all", "none"],
    "inter barrier": ["all"] * 3,
    "one-way allgather": ["all", "all", "none"],
    "inter bcast": ["none", "none", "peer 1"],
    "inter empty bcast": ["none"] * 3,
    "inter scatter": ["none", "none", "peer 1"],
    "inter reduce": ["none"] * 3,
    "inter split": ["none"] * 3,
    "detach": ["all"] * 3,
}
NEEDS_SINCE_MPI_4_1 = {
    "flush": ["all", "lazy", "lazy"],
    "iflush": ["lazy"] * 3,
    "later detach": ["all", "lazy", "lazy"],
}


@pytest.mark.parametrize("mpi", [OPENMPI, MPICH5], ids=by_name)
def test_a_call_needs_others_only_where_it_cannot_end_without_them(mpi, build, start):
    profiler = build(mpi, "recorded_state/print_needs_profiler.c", *OWN_RECORD, "-shared")
    job = start([*mpi.launcher(3), build(mpi, "recorded_state/collective_needs.c", *OWN_RECORD, profiler)])
    assert job.wait() == 0, job.output()
    calls = NEEDS | (NEEDS_SINCE_MPI_4_1 if mpi is MPICH5 else {})
    expected = {f"{call} on {rank}: {need}" for call, needs in calls.items() for rank, need in enumerate(needs)}
    assert set(job.output().splitlines()) == expected | ({"communicator's detach: lazy"} if mpi is MPICH5 else set())


def test_after_an_error_a_communicator_has_the_same_id_everywhere_or_is_foreign(mpi, build, start):
    job = start([*mpi.launcher(2), build(mpi, "recorded_state/failed_collectives.c", *OWN_RECORD)])
    assert job.wait() == 0, job.output()
    rows = {(int(rank), name): rest for rank, name, *rest in map(str.split, job.output().splitlines())}
    assert rows[0, "parent"] == rows[1, "parent"] and rows[0, "parent"][1:] == ["failed"]
    assert rows[0, "first"] == rows[1, "first"] and rows[0, "first"][1:] == []
    assert rows[0, "second"][1:] == ["foreign", "incomplete"]
    assert rows[0, "second"][0] not in (rows[1, "second"][0], rows[1, "third"][0])


def assert_not_deadlocked_and_ends(job, ranks, cue):
    job.wait_for_output("ready", ranks)
    assert mpiwhy_json(job.pid)["verdict"] != "deadlock"
    cue()
    assert job.wait() == 0, job.output()


@pytest.mark.parametrize("mpi, options, env", [(MPICH_CH3, [], {"MPIR_CVAR_ENABLE_FT": "1"}),
                                               (OPENMPI5, ["--with-ft", "ulfm"], {})], ids=["mpich-ch3", "openmpi5"])
def test_a_wait_that_a_third_rank_can_revoke_is_no_deadlock(mpi, options, env, build, start, cue):
    job = start([*mpi.launcher(3), *options, build(mpi, "recorded_state/revoked.c", *OWN_RECORD)], env=env)
    assert_not_deadlocked_and_ends(job, 3, cue)
    assert job.output().count("ready: may-revoke\n") == 3 and "revoked: may-revoke has-revoked\n" in job.output()


def test_a_wait_within_which_mpi_polls_the_program_is_no_deadlock(build, start, cue):
    job = start([*MPICH5.launcher(2), build(MPICH5, "recorded_state/progress_hook.c", *OWN_RECORD)])
    assert_not_deadlocked_and_ends(job, 2, cue)
    assert sorted(lines_of(job, "ready")) == ["ready 0: pending 1", "ready 1: pending 0"]


def test_a_collective_that_bypassed_the_recorder_makes_no_deadlock(build, start, cue):
    plugin = build(MPICH, "recorded_state/barrier_in_plugin.c", *OWN_RECORD, "-DPLUGIN", "-shared")
    job = start([*MPICH.launcher(3), build(MPICH, "recorded_state/barrier_in_plugin.c", *OWN_RECORD), plugin])
    assert_not_deadlocked_and_ends(job, 3, cue)
    assert sorted(lines_of(job, "ready")) == ["ready:", "ready:", "ready: lost"]


@pytest.mark.parametrize("mpi", [OPENMPI, MPICH5], ids=["persistent-collective", "stream"])
def test_extensions_that_are_not_recorded_make_no_deadlock(mpi, build, start, cue):
    job = start([*mpi.launcher(3), build(mpi, "recorded_state/extension_calls.c", *OWN_RECORD)])
    assert_not_deadlocked_and_ends(job, 3, cue)


@pytest.mark.parametrize("profiled", [False, True], ids=["plain", "under-a-profiler"])
def test_what_a_callback_sends_is_counted_however_it_calls(mpi, profiled, build, start, tmp_path):
    profiler = [PROGRAMS / "recorded_state/send_profiler.c"] if profiled else []
    job = start([*mpi.launcher(2), build(mpi, "recorded_state/callback_sends.c", "-O2", *profiler)],
                env=dumping_records(tmp_path))
    assert job.wait() == 0, job.output()
    assert_balanced(read_records(tmp_path), 2)
