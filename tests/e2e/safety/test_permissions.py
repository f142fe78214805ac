"""An ordinary user on their own job and on another's, and root on a user's."""

import json
import os
import shutil
import subprocess
import tempfile
from pathlib import Path

import pytest

import gdb_session
import fake_mpi
from odd_rank_states import ODD_RANK_STATES, RECEIVE_LINE, assert_explained, await_hang, blocked_lines
from harness import BUILD, MPICH, NOBODY, TIMEOUT_S, PROGRAMS, compile_program, mpiwhy, mpiwhy_json, need, need_root
from reports import assert_refused
from print_rank_ids import alive, announced_pids

OTHER_UID = NOBODY - 1
HWLOC = "libhwloc.so.15"
COMMANDS = [["diagnose"], ["--html"], ["queues", "--data"], ["stacks"], ["ranks"], ["learn"]]


@pytest.fixture(scope="module")
def public():
    """A directory that every user can reach, as pytest's and the build's may not be, with an install in it."""
    need_root()
    with tempfile.TemporaryDirectory() as directory:
        os.chmod(directory, 0o755)
        subprocess.run(["make", "-s", "-C", BUILD, "install", f"DESTDIR={directory}"], check=True, umask=0o022,
                       env={"PATH": os.environ["PATH"]}, stdout=subprocess.DEVNULL)
        yield Path(directory)


class User:
    def __init__(self, uid, public, start):
        self.uid, self.start_job = uid, start
        self.home = Path(tempfile.mkdtemp(dir=public))
        os.chown(self.home, uid, uid)
        (self.program,) = public.glob("**/bin/mpiwhy")
        self.prefix = [need("setpriv"), f"--reuid={uid}", f"--regid={uid}", "--clear-groups", "env", "-i",
                       f"PATH={os.environ['PATH']}", f"HOME={self.home}", f"SLURM_CONF={os.devnull}"]

    def mpiwhy(self, *arguments):
        return subprocess.run([*self.prefix, self.program, *map(str, arguments)], cwd=self.home, capture_output=True,
                              text=True, timeout=TIMEOUT_S)

    def start(self, command, *starter):
        return self.start_job([*self.prefix, *starter, *command], recorded=False, cwd=self.home)

    def compile(self, mpi, *flags):
        compile_program(mpi, Path(shutil.copy(ODD_RANK_STATES, self.home)), self.home / "app", flags)
        os.chown(self.home / "app", self.uid, self.uid)
        return self.home / "app"


@pytest.fixture
def user(public, start):
    return User(NOBODY, public, start)


def test_everything_works_on_ones_own_job(mpi, user):
    job = user.start([*mpi.launcher(2), user.compile(mpi)], user.program, "run", "--save=saved", "--")
    report = await_hang(job, user.mpiwhy)
    assert_explained(report, "deadlock")
    assert blocked_lines(report) == {RECEIVE_LINE}
    assert job.pid in [listed["pid"] for listed in json.loads(user.mpiwhy("jobs", "--json").stdout)["jobs"]]
    assert user.mpiwhy("snapshot", "--data", job.pid, "-o", "job").returncode == 0
    (message,) = json.loads(user.mpiwhy("queues", "--json", "--data=1", "job").stdout)["ranks"][1]["unexpected"]
    assert (message["tag"], message["data"]) == (7, b"<".hex())
    assert "sizeof text" in user.mpiwhy("--html", job.pid).stdout
    job.wait_for_output("saved")
    (queues, _) = gdb_session.debug([*user.prefix, *gdb_session.through_mpiwhy(job.pid, mpiwhy=user.program)],
                                    "mpi queues 1", cwd=user.home)
    assert [entry.tag for _, _, entry in gdb_session.queue_rows(queues)] == [8, 7]
    user.start([user.program, "attach", job.pid]).wait_for_output("is the MPIR starter")
    pids = announced_pids(job, 2)
    assert user.mpiwhy("watch", "--kill", job.pid).returncode == 1
    assert job.wait() != 0 and not alive(pids)


def test_an_unrecorded_job_whose_program_and_library_are_gone(user):
    """Unlike root, a user cannot open a deleted library, so its frames lose their lines."""
    compile_program(MPICH, ODD_RANK_STATES, user.home / "libapp.so", ["-shared", "-fPIC"])
    subprocess.run(["gcc", user.home / "libapp.so", "-o", user.home / "app"], check=True)
    job = user.start([*MPICH.launcher(2), user.home / "app"])
    assert blocked_lines(await_hang(job, user.mpiwhy)) == {RECEIVE_LINE}
    (user.home / "app").unlink()
    (user.home / "shifted.c").write_text("\n" + ODD_RANK_STATES.read_text())
    compile_program(MPICH, user.home / "shifted.c", user.home / "libapp.so", ["-shared", "-fPIC"])
    report = json.loads(user.mpiwhy(job.pid, "--json").stdout)
    assert_explained(report, "stalled")
    assert blocked_lines(report) == {None}


def test_a_program_that_may_only_be_run_is_named_as_the_cause(user):
    program = user.compile(MPICH)
    program.chmod(0o111)
    # UCX's usual transports need the very access that such a rank denies.
    job = user.start(["UCX_TLS=self,sysv", *MPICH.launcher(2), program])
    announced_pids(job, 2)
    assert "no ranks that you may inspect; make the program" in user.mpiwhy(job.pid).stderr


def test_every_command_refuses_another_users_job(user, public, start):
    job = user.start([*MPICH.launcher(2), user.compile(MPICH)], user.program, "run", "--")
    pids = announced_pids(job, 2)
    other_user = User(OTHER_UID, public, start)
    for command in *COMMANDS, ["snapshot", "-o", "job"], ["watch", "--kill"], ["attach"], ["gdb"]:
        for target in job.pid, pids[1]:
            assert_refused(other_user.mpiwhy(*command, target), "no permission")
    assert json.loads(other_user.mpiwhy("jobs", "--json").stdout)["jobs"] == []
    assert alive(pids) == pids and not list(other_user.home.iterdir())


@pytest.fixture
def marks_when_loaded(user):
    """A library of the user's that stands in for hwloc, and notes who runs it. Gives it, and those uids."""
    library = user.home / HWLOC
    real = subprocess.check_output(["gcc", f"-print-file-name={HWLOC}"], text=True).strip()
    subprocess.run(["gcc", "-shared", "-fPIC", f'-DDIRECTORY="{user.home}"', PROGRAMS / "safety/marks_when_loaded.c",
                    "-o", library, f"-Wl,--filter={real}"], check=True)
    os.chown(library, user.uid, user.uid)
    return library, lambda: {int(mark.suffix[1:]) for mark in user.home.glob("ran-as.*")}


def inspect_in_every_way(job, tmp_path, **environment):
    for command in *COMMANDS[1:], ["snapshot", "-o", tmp_path / "job"]:
        mpiwhy(*command, job.pid, env=os.environ | environment)


def test_root_does_not_load_the_dll_that_a_job_names(user, marks_when_loaded, fake_mpi_library, tmp_path):
    library, runners = marks_when_loaded
    job = fake_mpi.launch(lambda command, recorded: user.start(command),
                          shutil.copy(fake_mpi_library, user.home), library)
    inspect_in_every_way(job, tmp_path)
    fake_mpi.assert_unknown(fake_mpi.queues(job)[0], "another user's process")
    assert runners() == set()
    fake_mpi.queues(job, "--trust")
    assert runners() == {0}


def test_root_runs_no_library_and_believes_no_layout_of_the_users(user, marks_when_loaded, tmp_path):
    """Every MPI library is root's, but one that they pull in is not."""
    _, runners = marks_when_loaded
    job = user.start([*MPICH.launcher(2), "env", f"LD_LIBRARY_PATH={user.home}", user.compile(MPICH)])
    assert_explained(await_hang(job, user.mpiwhy), "stalled")
    as_under_sudo = {"HOME": str(user.home), "XDG_CACHE_HOME": ""}
    inspect_in_every_way(job, tmp_path, **as_under_sudo)
    rank = mpiwhy_json("queues", job.pid, env=os.environ | as_under_sudo)["ranks"][1]
    assert rank["unexpected"] is None and "--trust" in rank["unknown"]["unexpected"]
    assert runners() == {user.uid}
    assert mpiwhy("learn", "--trust", job.pid, env=os.environ | {"XDG_CACHE_HOME": str(tmp_path)}).returncode == 0
    assert runners() == {user.uid, 0}


def test_roots_gdb_runs_no_script_of_the_users(user, tmp_path):
    job = user.start([*MPICH.launcher(2), user.compile(MPICH)], user.program, "run", "--")
    job.wait_for_output("ready", 2)
    (user.home / "app-gdb.py").write_text("print('the script ran')\n")
    (user.home / ".gdbinit").write_text("echo the script ran\\n\n")
    (tmp_path / ".gdbinit").write_text("set auto-load safe-path /\n")

    def gdb(*options):
        return mpiwhy("gdb", *options, job.pid, "--", "-batch", "-ex", "mpi attach 1", "-ex", "backtrace",
                      "-ex", "info auto-load", cwd=user.home, env=os.environ | {"HOME": str(tmp_path)}).stdout
    guarded = gdb()
    assert "in main" in guarded and "the script ran" not in guarded and "app-gdb.py" not in guarded
    assert "the script ran" in gdb("--trust")


def test_root_takes_no_debug_server_from_the_job(user, tmp_path):
    """The server is a directory, so a lookup shows as lines."""
    program = user.compile(MPICH, "-Wl,--build-id=0x1234abcd")
    served = user.home / "buildid/1234abcd/debuginfo"
    served.parent.mkdir(parents=True)
    shutil.copy(program, served)
    subprocess.run([need("strip"), "-g", program], check=True)
    server = {"DEBUGINFOD_URLS": f"file://{user.home}", "DEBUGINFOD_CACHE_PATH": str(tmp_path / "fetched")}
    job = user.start([*MPICH.launcher(2), "env", *map("=".join, server.items()), program], user.program, "run", "--")
    assert blocked_lines(await_hang(job)) == {None}
    assert blocked_lines(mpiwhy_json(job.pid, env=os.environ | server)) == {RECEIVE_LINE}
