"""The `mpi` commands, in real gdb on real jobs."""

import collections
import os
import re
import shutil
import signal
import subprocess
from pathlib import Path

import pytest

import queue_scripts
from gdb_session import EXTENSION, by_hand, debug, queue_rows, rank_rows, through_mpiwhy
from harness import BUILD, MPICH, MPIWHY, OPENMPI, OPENMPI5, SOURCE, end_watchers, mpiwhy, mpiwhy_json, wait_until
from queue_scripts import Entry

MPIS = [MPICH, OPENMPI, OPENMPI5]  # the last has DWARF for some of its types, which the DLL prefers
MANUAL = (SOURCE / "docs/guide/gdb.md").read_text().split("## Set a breakpoint in every rank")[1]
WRONG_TAG = SOURCE / "examples/wrong_tag.c"


def rank_pids(job):
    return [rank["pid"] for rank in mpiwhy_json("ranks", job.pid)["ranks"]]


def wait_for_deadlock(job):
    wait_until(lambda: mpiwhy(job.pid).stdout.startswith("deadlock"), "the deadlock")


def is_detached(pid):
    statuses = [path.read_text() for path in Path(f"/proc/{pid}/task").glob("*/status")]
    return statuses and all("TracerPid:\t0\n" in status and re.search(r"State:\t[RSD]", status) for status in statuses)


def expected_rows(script, ranks=range(queue_scripts.RANKS), queues=queue_scripts.QUEUES):
    return collections.Counter((rank, queue, entry) for rank in ranks for queue in queues
                               for entry in script.expected[rank][queue])


@pytest.fixture
def hang(build, start):
    def hang(mpi, source, *flags):
        job = start([*mpi.launcher(2), build(mpi, source, *flags)])
        wait_for_deadlock(job)
        return job
    return hang


@pytest.mark.parametrize("mpi", MPIS, ids=lambda mpi: mpi.name)
def test_gdb_on_a_plain_mpiexec_lists_ranks_and_queues(mpi, play_script, tmp_path):
    script = queue_scripts.every_kind()
    job = play_script(mpi, script)
    pids = rank_pids(job)
    ranks, queues, again, inferiors, _ = debug(
        by_hand("-p", job.pid), "mpi ranks", "mpi queues", "mpi queues --all 1", "info inferiors",
        env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)})
    assert rank_rows(ranks) == [(False, rank, "-", pid) for rank, pid in enumerate(pids)]
    assert (2, "unexpected", Entry("copy", 0, 25, 12)) in queue_rows(queues)
    assert collections.Counter(queue_rows(queues)) == expected_rows(script)
    assert len(list(tmp_path.glob("mpiwhy/*.layout"))) == 1 and "Learning" not in again
    assert "MPI's own" in again and "MPI's own" not in queues
    assert re.findall(r"process (\d+)", inferiors) == [str(job.pid)]
    assert all(map(is_detached, [job.pid, *pids]))


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_a_queue_that_cannot_be_read_is_unknown(recorded, play_script, tmp_path):
    script = queue_scripts.every_kind()
    job = play_script(MPICH, script, recorded)
    (tmp_path / "file").touch()
    queues, _ = debug(through_mpiwhy(job.pid), "mpi queues 2",
                      env=os.environ | {"XDG_CACHE_HOME": str(tmp_path / "file")})
    assert "cannot keep a learned layout" in queues and "empty" not in queues
    assert f"rank 2: {'unexpected queue' if recorded else 'all queues'} unknown: " in queues
    assert collections.Counter(queue_rows(queues)) == expected_rows(script, [2], ["sends", "receives"] * recorded)


def test_every_command_works_while_gdb_has_the_ranks_stopped(mpi, hang):
    job = hang(mpi, WRONG_TAG)
    pids = rank_pids(job)
    attached, switched, _, before, queues, after, stacks, why, _ = debug(
        through_mpiwhy(job.pid), "mpi attach all", "mpi attach 1", "up 1000", "info frame", "mpi queues",
        "info frame", "mpi stacks", "mpi why")
    assert rank_rows(attached) == [(True, 0, "2", pids[0]), (False, 1, "3", pids[1])]
    assert rank_rows(switched) == [(True, 1, "3", pids[1])]
    assert "in main" in before and after == before
    assert queue_rows(queues) == [(1, "receives", Entry(queue_scripts.WORLD, 0, 8, 4)),
                                  (1, "unexpected", Entry(queue_scripts.WORLD, 0, 7, 4))]
    assert re.search(r"MPI_Recv at wrong_tag.c:\d+ in main", queues) and "rank 0: all queues empty" in queues
    assert f" recorder+{'ucx' if mpi == MPICH else 'ob1'} " in queues
    assert re.findall(r"^(\d) +main .*\n +(\w+)", stacks, re.M) == [("0", "MPI_Barrier"), ("1", "MPI_Recv")]
    assert why.startswith("deadlock: rank 1 waits for tag 8 from rank 0, but rank 0 sent tag 7\n")
    assert all(map(is_detached, [job.pid, *pids]))


@pytest.mark.parametrize("mpi", MPIS, ids=lambda mpi: mpi.name)
def test_the_manual_sets_a_breakpoint_in_every_rank(mpi, build):
    sessions = re.findall(r"(?:^\(gdb\) .*\n)+", MANUAL, re.M)
    beginning, ending = (re.findall(r"\(gdb\) (.*)", session) for session in sessions)
    command, job = re.search(r"^\$ mpiwhy (.*) (--args .*)", MANUAL, re.M).groups()
    real = {"mpiwhy-run": [BUILD / "mpiwhy-run"], "mpiexec": [mpi.tool("mpiexec"), *mpi.options],
            "./app": [build(mpi, "exchange.c")]}
    outputs = debug([MPIWHY, *command.split()], *beginning, "mpi ranks", "mpi why", "continue", "mpi ranks", *ending,
                    last_arguments=[part for word in job.split() for part in real.get(word, [word])])
    first_stop, first_ranks, why, second_stop, second_ranks = outputs[len(beginning) - 1:][:5]
    stopped = [int(re.search(r"exchange \(rank=(\d)\)", stop)[1]) for stop in (first_stop, second_stop)]
    assert sorted(stopped) == [0, 1]
    assert [rank for starred, rank, *_ in rank_rows(first_ranks + second_ranks) if starred] == stopped
    assert why.startswith(("stalled", "unknown"))
    assert all(text in "".join(outputs) for text in ("rank 0 got 1", "rank 1 got 0", "exited normally"))


def test_leaving_gdb_at_a_breakpoint_that_every_rank_hits_leaves_the_job_running(mpi, hang):
    job = hang(mpi, WRONG_TAG)
    pids = rank_pids(job)
    progress = "ucp_worker_progress" if mpi == MPICH else "opal_progress"
    *_, stop, _ = debug(through_mpiwhy(job.pid), "mpi attach all", f"break {progress}", "continue", "continue")
    assert "hit Breakpoint" in stop
    assert all(map(is_detached, [job.pid, *pids]))
    assert mpiwhy_json(job.pid)["findings"][0]["cause"] == "tag-mismatch" and rank_pids(job) == pids


def test_a_peer_in_another_world_is_not_a_wildcard(build, start):
    job = start([*OPENMPI.launcher(1), build(OPENMPI, "worlds.c"), "grow"], env={"OMPI_MCA_btl_tcp_if_include": "lo"})
    wait_for_deadlock(job)
    ranks, queues, _ = debug(through_mpiwhy(job.pid), "mpi ranks", "mpi queues 2")
    assert re.findall(r"^ +(\d) +(\d\.\d) ", ranks, re.M) == [("0", "0.0"), ("1", "1.0"), ("2", "2.0")]
    assert re.findall(r"^2 +receive +from (\S+)", queues, re.M) == ["?"]


def test_a_fortran_frame_does_not_change_the_lookups(hang):
    job = hang(OPENMPI, "recorder/wrong_tag.f90", "-cpp", "-DUSE_MPI")
    _, before, queues, after, _ = debug(by_hand("-p", rank_pids(job)[1]), "frame function wrong_tag", "show language",
                                        "mpi queues 1", "show language")
    assert "fortran" in before and after == before and "Warning" not in queues
    assert {(queue, entry.tag) for _, queue, entry in queue_rows(queues)} == {("receives", 8), ("unexpected", 7)}


def test_names_from_the_job_stay_text(build, start, tmp_path):
    program = shutil.copy(build(MPICH, "odd_names.c"), tmp_path / "é\033[2J")
    job = start([*MPICH.launcher(2), program])
    wait_for_deadlock(job)
    *outputs, _ = debug(through_mpiwhy(job.pid), "mpi attach 1", "mpi queues 1", "mpi stacks", "mpi why")
    assert "\033" not in "".join(outputs)
    assert r"/é\x1b[2J" in outputs[0]
    assert {entry.comm for *_, entry in queue_rows(outputs[1])} == {r"a\x1b[2J\x0a%s\xff"}


def test_a_rank_that_cannot_be_attached_does_not_affect_the_others(hang, start):
    job = hang(MPICH, WRONG_TAG)
    pids = rank_pids(job)
    end_watchers()
    other = start(["gdb", "-nx", "-batch", "-p", pids[0], "-ex", "shell echo holding; sleep 600"], recorded=False)
    other.wait_for_output("holding")
    attached, queues, inferiors, _ = debug(through_mpiwhy(job.pid), "mpi attach 0-1", "mpi queues", "info inferiors")
    assert [row[1] for row in rank_rows(attached)] == [1]
    assert f"rank 0: cannot attach to process {pids[0]}: " in attached
    assert "rank 0: all queues unknown: cannot attach" in queues and {row[0] for row in queue_rows(queues)} == {1}
    assert len(inferiors.splitlines()) == 3


def test_a_rank_that_was_stopped_stays_stopped(hang):
    job = hang(MPICH, WRONG_TAG)
    pid = rank_pids(job)[0]

    def wait_until_stopped():
        wait_until(lambda: "State:\tT" in Path(f"/proc/{pid}/status").read_text(), "the rank to be stopped")
    os.kill(pid, signal.SIGSTOP)
    wait_until_stopped()
    assert debug(through_mpiwhy(job.pid), "mpi queues 0")[0].endswith("rank 0: all queues empty\n")
    wait_until_stopped()


def test_a_running_rank_is_not_read(hang):
    pids = rank_pids(hang(MPICH, WRONG_TAG))
    _, queues, _ = debug(by_hand("-iex", "set non-stop on", "-p", pids[1]), "continue -a &", "mpi queues")
    assert "rank 0: all queues unknown: in non-stop mode" in queues
    assert "rank 1: all queues unknown: it is running" in queues


def test_mistakes_get_one_line(hang, tmp_path):
    job = hang(MPICH, WRONG_TAG)
    errors = {
        "mpi why": "gdb has no process",
        f"attach {job.pid}": None,
        "mpi attach": "which ranks?",
        "mpi attach 2": "has no rank 2; its ranks are 0-1",
        "mpi queues 1-0": "'1-0' is not a set of ranks",
        "mpi stacks 0 1": "cannot take '1'",
        "mpi ranks --all": "cannot take '--all'",
        "mpi why 0": "cannot take '0'",
        "mpi how": "there is no `mpi how`",
        f"gcore {tmp_path}/core": None,
        "detach": None,
        f"core-file {tmp_path}/core": None,
        "mpi ranks": "need a live process on this machine",
    }
    for error, output in zip(errors.values(), debug(by_hand(), *errors)):
        assert error is None or (error in output and output.count("\n") == 1)


def test_every_command_has_help_and_sourcing_twice_is_harmless():
    names = "attach", "print", "queues", "ranks", "stacks", "why"
    _, listing, *pages, _ = debug(by_hand(), f"source {EXTENSION}", "mpi", *(f"help mpi {name}" for name in names))
    assert tuple(re.findall(r"^mpi (\w+) -- .*\.$", listing, re.M)) == names
    assert all(f"\nUsage: mpi {name}" in page for name, page in zip(names, pages))


def test_an_install_works_after_a_move(hang, tmp_path):
    subprocess.run(["make", "-s", "install", f"DESTDIR={tmp_path}/stage"], cwd=BUILD, check=True)
    moved = (tmp_path / "stage").rename(tmp_path / "other place")
    files = set(moved.rglob("*"))
    job = hang(MPICH, WRONG_TAG)
    environment = {name: value for name, value in os.environ.items() if name != "PYTHONDONTWRITEBYTECODE"}
    why, queues, loaded, _ = debug(
        through_mpiwhy(job.pid, mpiwhy=next(moved.rglob("bin/mpiwhy"))), "mpi why", "mpi queues 1",
        "python print(sys.modules['mpiwhy_gdb'].__file__, open('/proc/self/maps').read())", env=environment)
    assert "but rank 0 sent tag 7" in why and len(queue_rows(queues)) == 2
    paths = re.findall(r"/.*(?:mpiwhy_gdb|libmpiwhy-mqd)", loaded)
    assert len(paths) > 1 and all(path.startswith(str(moved)) for path in paths)
    assert set(moved.rglob("*")) == files
