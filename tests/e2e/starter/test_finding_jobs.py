"""`mpiwhy ranks` and `mpiwhy jobs` find jobs, with or without the starter."""

import re
import shlex
import shutil
import socket
import subprocess
from pathlib import Path

import pytest

from harness import (MPICH, MPICH5, MPIWHY, NOBODY, OPENMPI, OPENMPI5, PROGRAMS, descendants, link_statically,
                     missing, mpiwhy, mpiwhy_json, need_root, wait_until)
from reports import assert_refused
from print_rank_ids import WRAPPER, alive, parent, script, true_pids

ALL_MPIS = pytest.mark.parametrize("mpi", [MPICH, OPENMPI, MPICH5, OPENMPI5], ids=lambda mpi: mpi.name)


def column(key, target):
    return [rank.get(key) for rank in mpiwhy_json("ranks", target)["ranks"]]


def listed(*jobs):
    """Leaves out the user's other jobs."""
    processes = {pid for job in jobs for pid in [job.pid, *descendants(job.pid)]}
    return [entry for entry in mpiwhy_json("jobs")["jobs"] if entry["pid"] in processes]


@ALL_MPIS
def test_every_process_of_a_job_names_it(mpi, build, start):
    program = build(mpi, "print_rank_ids.c")
    command = [*WRAPPER, *mpi.launcher(1), program, ":", "-n", "1", *WRAPPER, *WRAPPER, program, "family"]
    job = start(command, recorded=False)
    pids = true_pids(job, 2)
    job.wait_for_output("thread is")
    thread = int(re.search(r"thread is (\d+)", job.output())[1])
    expected = [{"rank": rank, "world": 0, "world_rank": rank, "host": socket.gethostname(), "pid": pid,
                 "executable": str(program)} for rank, pid in enumerate(pids)]
    for target in [job.pid, *descendants(job.pid), thread]:
        ranks = mpiwhy_json("ranks", target)["ranks"]
        assert [{key: rank[key] for key in expected[0]} for rank in ranks] == expected


def test_two_jobs_are_listed_and_never_mixed(mpi, build, start):
    program = build(mpi, "print_rank_ids.c")
    recorded = start([*mpi.launcher(2), program])
    recorded_pids = true_pids(recorded, 2)
    bare = start([*mpi.launcher(2), program], recorded=False)
    bare_pids = true_pids(bare, 2)
    learning = start([*mpi.launcher(1), program], recorded=False, env={"MPIWHY_LEARNING": "1"})
    true_pids(learning, 1)
    common = {"launcher": "hydra" if mpi is MPICH else "openmpi", "size": 2, "executable": str(program)}
    assert listed(recorded, bare, learning) == [{"pid": recorded.pid, "prepared": True, **common},
                                                {"pid": bare.pid, "prepared": False, **common}]
    assert column("pid", recorded.pid) == column("pid", recorded_pids[1]) == recorded_pids
    assert column("pid", bare.pid) == column("pid", bare_pids[1]) == bare_pids


def test_a_script_with_two_jobs_names_neither(build, start, tmp_path):
    command = shlex.join([*MPICH.launcher(1), str(build(MPICH, "print_rank_ids.c"))])
    job = start([script(tmp_path / "both.sh", f"{command} & {command}")])
    pids = true_pids(job, 2)
    assert_refused(mpiwhy("ranks", job.pid), "2 MPI jobs")
    assert sorted(pid for entry in listed(job) for pid in column("pid", entry["pid"])) == sorted(pids)


def test_a_singleton_is_one_rank_despite_stale_variables(mpi, build, start):
    job = start([build(mpi, "print_rank_ids.c"), "family"], recorded=False, env={"PMI_RANK": "3", "PMI_SIZE": "8"})
    pids = true_pids(job, 1)
    assert column("pid", job.pid) == pids
    assert [(entry["pid"], entry["size"]) for entry in listed(job)] == [(job.pid, 1)]


def test_a_job_inside_a_rank_is_another_job(mpi, build, start):
    program = build(mpi, "print_rank_ids.c")
    job = start([*MPICH.launcher(1), *WRAPPER, *WRAPPER, *mpi.launcher(2), program], recorded=False)
    pids = true_pids(job, 2)
    outer, inner = listed(job)
    assert column("pid", pids[1]) == column("pid", inner["pid"]) == column("pid", parent(inner["pid"])) == pids
    assert column("pid", outer["pid"]) == [parent(parent(inner["pid"]))]


@ALL_MPIS
def test_a_rank_that_exited_is_absent(mpi, build, start):
    job = start([*mpi.launcher(2), build(mpi, "print_rank_ids.c"), "finalize"], recorded=False)
    pids = true_pids(job, 2)
    wait_until(lambda: not alive(pids[1:]), "rank 1 to exit")
    assert column("presence", job.pid) == ["here", "absent"]


@pytest.mark.parametrize("hiding", ['exec env -i "$@"', '"$@" &', 'env -i "$@" &'])
def test_a_rank_is_not_absent_while_some_process_could_be_it(hiding):
    idle = ["sh", "-c", "echo up; sleep 600; exit"]
    job = subprocess.Popen([*MPICH.launcher(1), *idle, ":", "-n", "1", "sh", "-c", hiding, "sh", *idle],
                           stdin=subprocess.DEVNULL, stdout=subprocess.PIPE)
    assert job.stdout.read(6) == b"up\nup\n"
    wait_until(lambda: column("presence", job.pid)[1] != "here", "the wrapper to end")
    assert column("presence", job.pid) == ["here", "unseen"]


def test_a_rank_on_another_host_is_unseen(start, tmp_path):
    login = script(tmp_path / "login", "exec sleep 600")
    job = start([*MPICH.launcher(2), "-launcher-exec", login, "-hosts", "localhost,127.0.0.9", "sh", "-c",
                 "echo up; exec sleep 600"], recorded=False)
    job.wait_for_output("up")
    assert column("presence", job.pid) == ["here", "unseen"]


def test_a_rank_whose_wrapper_ended_is_found(build, start):
    program = build(MPICH, "print_rank_ids.c")
    job = start([*MPICH.launcher(1), program, ":", "-n", "1", "sh", "-c", '"$0" &', program])
    pids = true_pids(job, 2)
    assert column("pid", job.pid) == pids
    job.process.kill()
    wait_until(lambda: not alive(pids), "the orphan to end with the starter")


def test_a_statically_linked_rank_is_distinguished_from_its_wrapper(start, tmp_path):
    program = link_statically(PROGRAMS / "print_rank_ids.c", tmp_path)
    job = start([*MPICH.launcher(1), *WRAPPER, program], recorded=False)
    pids = true_pids(job, 1)
    assert "libmpich" not in Path(f"/proc/{pids[0]}/maps").read_text()
    assert column("pid", job.pid) == pids


def test_a_profiler_does_not_make_the_wrapper_a_rank(build, start):
    program = build(MPICH, "print_rank_ids.c")
    job = start([*MPICH.launcher(1), "-genv", "LD_PRELOAD", "libmpich.so.12", *WRAPPER, program],
                recorded=False)
    pids = true_pids(job, 1)
    assert column("pid", job.pid) == pids


@pytest.mark.parametrize("mpi", [OPENMPI, OPENMPI5, MPICH5], ids=lambda mpi: mpi.name)
def test_spawned_worlds_follow_the_first(mpi, build, start):
    job = start([*mpi.launcher(1), build(mpi, "print_rank_ids.c"), "spawn"], recorded=False)
    pids = true_pids(job, 5)
    ranks = mpiwhy_json("ranks", pids[-1])["ranks"]
    assert [rank["pid"] for rank in ranks] == pids
    assert [(rank["world"], rank["world_rank"]) for rank in ranks] == [(0, 0), (1, 0), (1, 1), (2, 0), (2, 1)]


def test_an_unknown_launcher(build, start, tmp_path):
    # Hydra's processes, under names that mpiwhy does not know.
    shutil.copy(shutil.which("hydra_pmi_proxy") or missing("hydra_pmi_proxy"), tmp_path / "other_daemon")
    (tmp_path / "hydra_pmi_proxy").symlink_to("other_daemon")
    launcher = shutil.copy(MPICH.tool("mpiexec"), tmp_path / "other_launcher")
    job = start([launcher, "-n", "2", *WRAPPER, build(MPICH, "print_rank_ids.c")])
    pids = true_pids(job, 2)
    assert column("pid", job.pid) == column("pid", pids[1]) == pids
    assert [(entry["pid"], entry["launcher"]) for entry in listed(job)] == [(job.pid, "generic")]


def test_targets_that_are_not_jobs(start):
    sleeper = start(["sleep", "600"], recorded=False)
    assert_refused(mpiwhy("ranks", sleeper.pid), "not part of an MPI job")
    sleeper.stop()
    assert_refused(mpiwhy("ranks", sleeper.pid), "no process")


def test_another_users_job_is_refused(build, start):
    need_root()
    job = start([*MPICH.launcher(1), build(MPICH, "print_rank_ids.c")], recorded=False)
    true_pids(job, 1)
    # Through a descriptor, because that user may not be allowed into the build directory.
    with open(MPIWHY, "rb") as program:
        done = subprocess.run([f"/proc/self/fd/{program.fileno()}", "ranks", str(job.pid)], user=NOBODY,
                              pass_fds=[program.fileno()], capture_output=True, text=True)
    assert_refused(done, "no permission")
