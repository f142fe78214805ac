"""The recorder reaches the ranks on other nodes, along with what the user preloads."""

import shlex
from pathlib import Path

import pytest

from harness import MPICH, OPENMPI, OPENMPI5
from recording import by_name
from print_rank_ids import RECORDER, STARTER, preloads, script

USER_PRELOAD = "libm.so.6"
BOTH = f"{RECORDER}:{USER_PRELOAD}"
EVERY_LAUNCHER = pytest.mark.parametrize("mpi", [MPICH, OPENMPI, OPENMPI5], ids=by_name)


@pytest.fixture
def report(tmp_path):
    """A rank that prints its node and its preload, if the recorder is really loaded."""
    return script(tmp_path / "report", 'PATH=/usr/bin:/bin; grep -q libmpiwhy-recorder /proc/$$/maps || LD_PRELOAD=\n'
                                       'echo "$(hostname) has [$LD_PRELOAD]"')


def reports(output):
    return sorted(line for line in output.splitlines() if " has [" in line)


def on_nodes(*lists):
    return [f"node{number} has [{preload}]" for number, preload in enumerate(lists, 1)]


@EVERY_LAUNCHER
def test_a_node_that_lacks_the_recorder_only_warns(cluster, mpi, report):
    cluster.nodes[2].hide(Path(RECORDER).parent)
    done = cluster.nodes[0].run(STARTER, *cluster.launcher(mpi, 3), report, env={"LD_PRELOAD": USER_PRELOAD})
    assert (done.returncode, reports(done.stdout)) == (0, on_nodes(BOTH, BOTH, "")), done.stderr
    assert f"'{RECORDER}' from LD_PRELOAD cannot be preloaded" in done.stderr


@pytest.mark.parametrize("mpi, options", [
    (MPICH, ["-genvnone", "-genv", "LD_PRELOAD", USER_PRELOAD]),
    (OPENMPI, ["-x", f"LD_PRELOAD={USER_PRELOAD}"]),
    (OPENMPI5, ["-x", f"LD_PRELOAD={USER_PRELOAD}"])], ids=["hydra", "4", "5"])
def test_the_users_preload_option_is_kept(cluster, mpi, options, report):
    output = cluster.nodes[0].output(STARTER, *cluster.launcher(mpi, 3), *options, report)
    assert reports(output) == on_nodes(BOTH, BOTH, BOTH)


@pytest.mark.parametrize("mpi, option, runtime", [(OPENMPI, "--mca", "orte"), (OPENMPI5, "--prtemca", "prte")],
                         ids=["4", "5"])
def test_daemons_that_start_each_other_keep_the_users_launch_agent(cluster, mpi, option, runtime, report, tmp_path):
    agent = script(tmp_path / "agent", f'echo "${{SSH_CLIENT%% *}}" >{tmp_path}/$(hostname).caller; exec "$@"')
    options = option, "routed_radix", "1", option, f"{runtime}_launch_agent", f"{agent} {runtime}d"
    output = cluster.nodes[0].output(STARTER, *cluster.launcher(mpi, 3), *options, report)
    assert reports(output) == on_nodes(RECORDER, RECORDER, RECORDER)
    assert (tmp_path / "node3.caller").read_text().strip() == cluster.nodes[1].address


@pytest.mark.parametrize("mpi", [OPENMPI, OPENMPI5], ids=by_name)
def test_a_world_that_is_spawned_on_another_node(cluster, mpi, build):
    job = cluster.nodes[0].start([*mpi.launcher(1), "--host", "node2:5", build(mpi, "print_rank_ids.c"), "spawn"])
    assert preloads(job, 5) == [RECORDER] * 5


def test_every_way_to_tell_srun_what_to_export(slurm, report):
    for options, env, expected in [([], {}, BOTH),
                                   (["--export=NONE"], {}, RECORDER),
                                   (["--export", "HOME,LD_PRELOAD"], {}, BOTH),
                                   (["--export=HOME,LD_PRELOAD=libdl.so.2"], {}, f"{RECORDER}:libdl.so.2"),
                                   ([], {"SLURM_EXPORT_ENV": "NONE"}, RECORDER),
                                   ([], {"SRUN_EXPORT_ENV": "HOME"}, RECORDER)]:
        output = slurm.login.output(STARTER, "srun", "-N2", *options, report, env={"LD_PRELOAD": USER_PRELOAD} | env)
        assert reports(output) == on_nodes(expected, expected), (options, env)


@EVERY_LAUNCHER
def test_mpiexec_in_a_batch_job(slurm, mpi, report):
    spread = ["--map-by", "node"] if mpi == OPENMPI5 else []
    command = shlex.join([str(STARTER), *mpi.launcher(2), *spread, str(report)])
    job = slurm.sbatch("--nodes=2", "--ntasks-per-node=1", "--wrap", command)
    status, output = slurm.wait(job), slurm.output(job)
    assert (status, reports(output)) == (0, on_nodes(RECORDER, RECORDER)), output
    assert "CANCELLED" not in output
