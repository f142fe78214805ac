"""The commands in the guide print what the guide shows."""

import re
import shlex

import pytest

from harness import MPICH, MPIWHY, OPENMPI, SOURCE, mpiwhy, wait_until
from recording import python_with_mpi4py

GUIDE = SOURCE / "docs/guide"
WRONG_TAG = SOURCE / "examples/wrong_tag.c"
HEAT = SOURCE / "examples/heat.f90"

# What the guide shows in place of a value that differs from run to run.
PLACEHOLDERS = {r"\b47\d\d\b": r"\d+", "/home/me": r"\S+",
                r"2026-12-25 03:12:41": r"[\d-]+ [\d:]+", r"^\.\.\.\n": r"(?:.*\n)*", " +": " +"}


def examples(page):
    """The command and the output of each example in a page that starts with `$ mpiwhy`."""
    blocks = "".join(re.findall(r"^```console\n(.*?)^```", (GUIDE / page).read_text(), re.MULTILINE | re.DOTALL))
    return re.findall(r"^\$ mpiwhy ?(.*)\n((?:(?!\$ ).*\n)*)", blocks, re.MULTILINE)


def matches(documented, printed):
    pattern = ""
    for piece in re.split(f"({'|'.join(PLACEHOLDERS)})", documented, flags=re.MULTILINE):
        pattern += next((real for shown, real in PLACEHOLDERS.items() if re.fullmatch(shown, piece)), re.escape(piece))
    print(printed)
    return re.fullmatch(pattern, printed)


def check_examples(page, run, target):
    """Asks until the output is as documented, since the ranks need time to reach their last calls."""
    assert examples(page)
    for command, documented in examples(page):
        words = shlex.split(re.sub("4711|slurm:1234", str(target), command))
        wait_until(lambda: matches(documented, run(*words).stdout), f"the output that {page} shows for `{command}`")


@pytest.mark.parametrize("page", sorted(path.name for path in GUIDE.iterdir()))
def test_a_page_opens_with_a_command(page):
    assert "```console\n$ mpiwhy" in (GUIDE / page).read_text().split("\n## ")[0]


def test_a_changed_output_is_noticed():
    assert matches("job 4711 on node1\n...\n", "job 12 on   node1\nmore\n")
    assert not matches("job 4711 is stalled\n", "job 12 is running\n")


def test_the_first_hang_under_slurm(slurm, build):
    excerpt = re.search(r"```fortran\n(.*?)```", (GUIDE / "first-hang.md").read_text(), re.DOTALL)[1]
    assert excerpt in HEAT.read_text()
    program = build(MPICH, HEAT)
    job_id = slurm.sbatch("--nodes=2", "--ntasks-per-node=2", "--wrap", f"srun {slurm.mpi_option(MPICH)} {program}")
    wait_until(lambda: all(len(node.pids(program)) == 2 for node in slurm.compute), "the ranks")
    for page in "first-hang.md", "clusters.md":
        check_examples(page, slurm.login.mpiwhy, f"slurm:{job_id}")


def test_the_report_on_the_first_screen(start):
    [documented] = re.findall(r"^\$ mpiwhy\n(.*?)^```", (SOURCE / "README.md").read_text(), re.MULTILINE | re.DOTALL)
    job = start([*OPENMPI.launcher(4), python_with_mpi4py(), SOURCE / "examples/solver.py"], recorded=False)
    wait_until(lambda: "solver.py" in mpiwhy("stacks", job.pid).stdout, "the script")
    wait_until(lambda: mpiwhy("learn", job.pid).returncode == 0, "the layout")
    wait_until(lambda: matches(documented, mpiwhy(job.pid).stdout), "the report that the README shows")


def test_a_job_that_was_started_without_mpiwhy(cluster, build):
    """The job runs on a node of its own, so that it is the only one that mpiwhy finds."""
    node = cluster.nodes[0]
    [(_, no_job)] = examples("troubleshooting.md")
    assert node.mpiwhy().stderr == no_job
    job = node.start([*MPICH.launcher(4), build(MPICH, WRONG_TAG)], recorded=False)
    wait_until(lambda: node.mpiwhy("learn", job.pid).returncode == 0, "the layout")
    check_examples("running-jobs.md", node.mpiwhy, job.pid)
    check_examples("snapshots-and-cores.md", node.mpiwhy, job.pid)

    session = examples("gdb.md")[0][1]
    commands = [word for command in re.findall(r"^\(gdb\) (.*)", session, re.MULTILINE) for word in ("-ex", command)]
    done = node.mpiwhy("gdb", job.pid, "--", "-batch", *commands)
    assert matches(re.sub(r"\(gdb\) .*\n", "", session) + "...\n", done.stdout), done.stderr


def test_a_batch_job_ends_itself(build, start):
    [(command, documented)] = examples("batch-jobs.md")
    real = {"mpiexec": MPICH.tool("mpiexec"), "./wrong_tag": build(MPICH, WRONG_TAG)}
    job = start([MPIWHY, *(real.get(word, word) for word in command.split())], recorded=False)
    assert job.wait() == 124 and matches(documented, job.output())
