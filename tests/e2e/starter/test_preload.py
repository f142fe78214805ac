"""The recorder reaches every rank, along with what the user preloads."""

import shutil
import subprocess

import pytest

from harness import MPICH, MPICH5, OPENMPI, OPENMPI5, missing
from recording import by_name
from print_rank_ids import RECORDER, STARTER, preloads, script

USER_PRELOAD = "libm.so.6"
BOTH = f"{RECORDER}:{USER_PRELOAD}"
REPORT = ["sh", "-c", 'echo "world 0 rank $PMI_RANK$PMIX_RANK is $$ with [$LD_PRELOAD]"']


@pytest.fixture
def preloads_of(start):
    def preloads_of(command, ranks, **options):
        job = start([STARTER, *command], recorded=False, **options)
        assert job.wait() == 0, job.output()
        return preloads(job, ranks)
    return preloads_of


@pytest.mark.parametrize("mpi", [MPICH, MPICH5], ids=by_name)
@pytest.mark.parametrize("options, expected", [
    ([], [BOTH, BOTH]),
    (["-genvnone"], [RECORDER, RECORDER]),
    (["-genvlist", "HOME"], [RECORDER, RECORDER]),
    (["-genvlist", "HOME,LD_PRELOAD"], [BOTH, BOTH]),
    (["-envnone"], [RECORDER, BOTH]),
    (["-genvnone", "-envall"], [BOTH, RECORDER]),
    (["-genv", "LD_PRELOAD", "libdl.so.2", "-genvnone"], [f"{RECORDER}:libdl.so.2"] * 2),
    (["-env", "LD_PRELOAD=libdl.so.2"], [f"{RECORDER}:libdl.so.2", BOTH]),
])
def test_hydra_options(mpi, preloads_of, options, expected):
    command = ["nice", *mpi.launcher(1), *options, *REPORT, ":", "-n", "1", *REPORT]
    assert preloads_of(command, 2, env={"LD_PRELOAD": USER_PRELOAD}) == expected


@pytest.mark.parametrize("mpi", [OPENMPI, OPENMPI5], ids=by_name)
@pytest.mark.parametrize("options", [["-x", f"LD_PRELOAD={USER_PRELOAD}"], ["env", f"LD_PRELOAD={USER_PRELOAD}"],
                                     ["--mca", "mca_base_env_list", f"A=1;LD_PRELOAD={USER_PRELOAD}"]],
                         ids=lambda options: options[0])
def test_openmpi_options(mpi, preloads_of, options):
    assert preloads_of([*mpi.launcher(1), *options, *REPORT], 1) == [BOTH]


@pytest.mark.parametrize("mpi", [OPENMPI, OPENMPI5], ids=by_name)
def test_openmpi_keeps_the_users_fork_agent(mpi, preloads_of, tmp_path):
    agent = str(script(tmp_path / "agent", 'LD_PRELOAD=$LD_PRELOAD:libm.so.6 exec "$@"'))
    agents = {"OMPI_MCA_orte_fork_agent": agent, "PRTE_MCA_odls_base_exec_agent": agent}
    assert preloads_of([*mpi.launcher(1), *REPORT], 1, env=agents) == [BOTH]


@pytest.mark.parametrize("mpi, agent", [(OPENMPI, "plm_rsh_agent"), (OPENMPI5, "plm_ssh_agent")], ids=["4", "5"])
def test_openmpi_daemon_with_a_fresh_environment_and_a_program_in_the_directory(mpi, agent, preloads_of, tmp_path):
    login = script(tmp_path / "login", 'shift; touch used; exec env -i PATH="$PATH" HOME="$HOME" sh -c "$*"')
    script(tmp_path / "report", REPORT[2].replace("$LD_PRELOAD", "$LD_PRELOAD $ASAN_OPTIONS"))
    command = [*mpi.launcher(2), "--mca", agent, login, "--host", "127.0.0.9:2", "report"]
    assert preloads_of(command, 2) == [f"{RECORDER} verify_asan_link_order=0"] * 2
    assert (tmp_path / "used").exists()


@pytest.mark.parametrize("given, passed", [
    ("NONE", "LD_PRELOAD={},ASAN_OPTIONS=verify_asan_link_order=0,MPIWHY_GATE={},MPIWHY_EXIT_RECORDS={}"),
    ("ALL,LD_PRELOAD=mine.so", "ALL,LD_PRELOAD={}:mine.so"),
    ("A,ASAN_OPTIONS", "A,ASAN_OPTIONS,LD_PRELOAD={},MPIWHY_GATE={},MPIWHY_EXIT_RECORDS={}")])
def test_srun_is_told_to_export_the_preload(start, tmp_path, given, passed):
    srun = script(tmp_path / "srun", 'echo "$MPIWHY_GATE" "$MPIWHY_EXIT_RECORDS" "$SLURM_EXPORT_ENV" "$@"')
    job = start([STARTER, srun, f"--export={given}", "app"], recorded=False, env={"SLURM_EXPORT_ENV": given})
    assert job.wait() == 0
    hold_name, records, rest = job.output().split(" ", 2)
    assert rest == "{0} --export={0} app\n".format(passed.format(RECORDER, hold_name, records))


def test_the_programs_own_arguments_are_left_alone(start):
    arguments = ["-x", "LD_PRELOAD=a", "-genvnone", "--export=NONE"]
    job = start([STARTER, *MPICH.launcher(1), "-l", "/bin/echo", *arguments], recorded=False)
    assert job.wait() == 0
    assert job.output().split() == ["[0]", *arguments]


def test_address_sanitizer_runs_with_the_users_options(start, tmp_path):
    compiled = subprocess.run(["cc", "-fsanitize=address", "-xc", "-", "-o", tmp_path / "checked"], text=True,
                              input="int main(void) { return ((volatile char *)__builtin_malloc(1))[1]; }")
    if compiled.returncode:
        missing("AddressSanitizer")
    job = start([STARTER, tmp_path / "checked"], recorded=False, env={"ASAN_OPTIONS": "exitcode=42"})
    assert job.wait() == 42 and "heap-buffer-overflow" in job.output()


@pytest.fixture
def odd_install(tmp_path):
    (tmp_path / "my tools:1/.libs").mkdir(parents=True)
    shutil.copy(RECORDER, tmp_path / "my tools:1/.libs")
    return shutil.copy(STARTER, tmp_path / "my tools:1")


def test_install_path_with_a_space_and_a_colon(mpi, odd_install, start):
    job = start([odd_install, *mpi.launcher(1), "grep", "recorder", "/proc/self/maps"], recorded=False)
    assert job.wait() == 0 and "my tools:1/.libs/libmpiwhy-recorder.so" in job.output()


@pytest.mark.parametrize("cache", ["my cache", "shared"])
def test_job_runs_without_the_recorder_if_no_link_can_be_made_safely(odd_install, start, tmp_path, cache):
    (tmp_path / "shared/mpiwhy/links").mkdir(parents=True)
    (tmp_path / "shared/mpiwhy/links").chmod(0o777)
    job = start([odd_install, *MPICH.launcher(1), *REPORT], recorded=False,
                env={"XDG_CACHE_HOME": str(tmp_path / cache)})
    assert job.wait() == 0 and preloads(job, 1) == [""]
    assert "runs without the recorder" in job.output() and "XDG_CACHE_HOME" in job.output()
