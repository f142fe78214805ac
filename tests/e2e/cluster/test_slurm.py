"""Jobs under Slurm, with slurmd on two nodes and mpiwhy on a third."""

import shlex
import shutil
from pathlib import Path

import pytest

from harness import BUILD, MPICH, MPIWHY, NOBODY, OPENMPI, SOURCE, wait_until
from reports import assert_refused
from multinode import WRONG_TAG, await_ranks, await_wrong_tag, causes, host_pids, silent_nodes


def submit(slurm, words, *options):
    job_id = slurm.sbatch(*options, "--wrap", words if isinstance(words, str) else shlex.join(map(str, words)))
    wait_until(lambda: slurm.show(job_id)["JobState"] == "RUNNING", "the job to run")
    return job_id


def step_names(slurm):
    return slurm.login.output("squeue", "--steps", "--noheader", "--format=%j").split()


def test_an_srun_is_found_by_job_step_or_pid(slurm, mpi, build):
    program, login = build(mpi, WRONG_TAG), slurm.login
    job = login.start([*slurm.srun(mpi, 2), program])
    ranks = await_ranks(slurm.compute, program)
    await_wrong_tag(login, "slurm:1", ranks=2)
    for node, target in (login, "slurm:1.0"), (login, job.pid), (slurm.compute[1], ranks[1][1]):
        assert host_pids(node, target) == ranks
    [listed] = login.mpiwhy_json("jobs")["jobs"]
    assert (listed["pid"], listed["size"], listed["prepared"]) == (job.pid, 2, True)
    assert login.mpiwhy().stdout.startswith("deadlock")


def test_an_srun_without_the_recorder_in_a_job_array(slurm, build):
    program, login = build(MPICH, WRONG_TAG), slurm.login
    job_id = submit(slurm, [*slurm.srun(MPICH, 2), program], "--nodes=2", "--array=7")
    await_ranks(slurm.compute, program)
    [listed] = login.mpiwhy_json("jobs")["jobs"]
    assert listed == {"pid": None, "target": f"slurm:{job_id}_7.0", "launcher": "slurm", "size": 2, "prepared": None,
                      "executable": "wrong_tag"}
    assert login.mpiwhy("complete", "--", "watch", "sl").stdout.split() == ["words", listed["target"]]
    await_wrong_tag(login, listed["target"], verdict="stalled", ranks=2)
    wait_until(lambda: sorted(step_names(slurm)) == ["batch", "wrong_tag"], "the agents' steps to end")
    first = slurm.compute[0]
    srun = first.pids("srun")[0]
    assert_refused(login.mpiwhy("gdb", listed["target"]), f"run `mpiwhy gdb {srun}` on node1")
    first.start([MPIWHY, "attach", listed["target"]], recorded=False).wait_for_output(f"MPIR starter of job {srun};")
    assert login.mpiwhy("ranks", listed["target"], env={"SQUEUE_PARTITION": "other"}).returncode == 0
    assert_refused(login.mpiwhy(f"slurm:{job_id}_7.99"), "no step 99")
    assert_refused(login.mpiwhy("slurm:99"), "Invalid job id")
    assert_refused(login.mpiwhy("slurm:1;2"), "names no Slurm job")
    assert_refused(login.mpiwhy(f"slurm:{slurm.sbatch('--hold', '--wrap=true')}"), "is PENDING")


@pytest.mark.parametrize("mpi, nodes", [(MPICH, 2), (OPENMPI, 2), (OPENMPI, 1)], ids=["hydra", "openmpi", "one-node"])
def test_an_mpiexec_in_a_batch_script(slurm, mpi, nodes, build):
    program, first = build(mpi, WRONG_TAG), slurm.compute[0]
    job_id = submit(slurm, [MPIWHY, "run", "--", *mpi.launcher(2), program], f"--nodes={nodes}", "--ntasks=2")
    await_wrong_tag(slurm.login, f"slurm:{job_id}", ranks=2)
    ranks = [(node.name, pid) for node in slurm.compute for pid in node.pids(program)]
    [listed] = slurm.login.mpiwhy_json("jobs")["jobs"]
    [beside] = first.mpiwhy_json("jobs")["jobs"]
    assert sorted(host_pids(slurm.login, listed["target"])) == sorted(host_pids(first, beside["pid"])) == ranks
    assert sorted(host_pids(slurm.cluster.node(ranks[1][0]), ranks[1][1])) == ranks


def test_two_steps_of_one_job(slurm, build, tmp_path):
    srun = [*slurm.srun(MPICH, 2), "--overlap"]
    programs = {"wrong_tag": build(MPICH, WRONG_TAG), "ring_on_cue": build(MPICH, "ring_on_cue.c")}
    job_id = submit(slurm, " & ".join(shlex.join([*srun, str(path)]) for path in programs.values()), "--nodes=2")
    ranks = {name: await_ranks(slurm.compute, path) for name, path in programs.items()}
    wait_until(lambda: "runs 2" in slurm.login.mpiwhy("ranks", f"slurm:{job_id}").stderr, "both to load MPI")
    assert_refused(slurm.login.mpiwhy(f"slurm:{job_id}"), f"name one of them: slurm:{job_id}.0, slurm:{job_id}.1")
    listed = slurm.login.mpiwhy_json("jobs")["jobs"]
    assert {job["executable"]: host_pids(slurm.login, job["target"]) for job in listed} == ranks


@pytest.mark.parametrize("request_words, target", [("-N1 : -N1", "slurm:1+1.0"), ("-N2", "slurm:1.0")],
                         ids=["job", "step"])
def test_a_heterogeneous_job_or_step_is_one_mpi_job(slurm, build, request_words, target):
    program, login = build(OPENMPI, WRONG_TAG), slurm.login
    srun = ["srun", "--mpi=pmix", "-N1", "-n1", program, ":", "-N1", "-n1", program]
    slurm.sbatch(*request_words.split(), "--wrap", shlex.join(map(str, [BUILD / "mpiwhy-run", *srun])))
    ranks = await_ranks(slurm.compute, program)
    await_wrong_tag(login, "slurm:1", ranks=2)
    assert [(job["target"], job["size"]) for job in login.mpiwhy_json("jobs")["jobs"]] == [("slurm:1.0", 2)]
    assert host_pids(login, target) == ranks
    assert host_pids(slurm.compute[0], ranks[0][1], "--via=ssh") == host_pids(slurm.compute[1], ranks[1][1]) == ranks


def test_an_ordinary_user_under_hidepid(slurm, build):
    """Everything is copied to the nodes' shared /run, since that user may not be allowed into the build directory."""
    login, shared = slurm.login, Path(f"/proc/{slurm.login.init}/root/run/user")
    shutil.copytree(BUILD / ".libs", shared / ".libs", symlinks=True)
    for program in MPIWHY, BUILD / "mpiwhy-run", build(MPICH, WRONG_TAG):
        shutil.copy(program, shared)
    shutil.copy(slurm.cluster.directory / "slurm/slurm.conf", shared)
    for node in slurm.cluster.nodes:
        node.output("mount", "-o", "remount,hidepid=2", "/proc")
    as_user = ["setpriv", f"--reuid={NOBODY}", f"--regid={NOBODY}", "--clear-groups", "env", "--chdir=/run/user",
               "SLURM_CONF=/run/user/slurm.conf"]
    login.start([*as_user, "./mpiwhy-run", *slurm.srun(MPICH, 2), "/run/user/wrong_tag"], recorded=False)
    [_, (_, rank)] = await_ranks(slurm.compute, "wrong_tag")
    for node, target in (login, "slurm:1"), (slurm.compute[1], rank):
        wait_until(lambda: node.run(*as_user, "./mpiwhy", target).stdout.startswith("deadlock: rank 1 waits for tag 8"),
                   "the deadlock")


def test_an_srun_that_waits_for_a_leftover(slurm, build):
    """Neither the login node nor the first compute node has a process of the step any more."""
    login = slurm.login
    job = login.start([*slurm.srun(MPICH, 2), build(MPICH, SOURCE / "examples/leftover_process.c")], recorded=False)
    [sleep] = wait_until(lambda: slurm.compute[1].pids("sleep"), "the leftover")
    for target in job.pid, "slurm:1":
        wait_until(lambda: f"srun waits for process {sleep} on node2 (sleep), which rank 1 started"
                   in login.mpiwhy(target).stdout, "the report")


def test_a_node_of_a_step_fails(slurm, build, tmp_path):
    program, login, node2 = build(OPENMPI, "ring_on_cue.c"), slurm.login, slurm.compute[1]
    job = login.start([*slurm.srun(OPENMPI, 2), program, tmp_path / "cue"], recorded=False)
    job.wait_for_output("ready", 2)
    slurm.compute[0].output("cp", MPIWHY, "/run/local")
    listed = login.mpiwhy_json("ranks", "slurm:1", "--agent=/run/local/mpiwhy")
    assert "No such file or directory" in silent_nodes(listed)["node2"]
    assert [rank["presence"] for rank in listed["ranks"]] == ["here", "unseen"]
    login.output(MPIWHY, "learn", "slurm:1")
    node2.disconnect()
    report = login.mpiwhy_json("slurm:1", "--node-timeout=5")
    assert (causes(report), list(silent_nodes(report))) == ([("unreadable", [1])], ["node2"])
    node2.reconnect()
    (tmp_path / "cue").touch()
    assert job.wait() == 0
