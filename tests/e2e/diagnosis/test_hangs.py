"""The programs in tests/hangs get the diagnosis that their labels give, and no healthy one is called deadlocked
or ended by --kill."""

import json

import pytest

import harness
from program_labels import command_for, labels_of
from watching import HANGS, kinds_in, watched

LABELS = {source.stem: labels_of(source) for source in sorted(HANGS.glob("*.c"))}

# One of each cause that stacks and the library's queues can tell.
WITHOUT_RECORDER = ["wrong_tag", "send_on_wrong_communicator", "recv_from_wrong_peer", "error_path_collective_mismatch",
                    "allreduce_skipped_by_one_rank", "rank_finalizes_on_error", "outside_mpi_infinite_loop",
                    "waitall_halo_skipped", "head_to_head_large_send"]


def cases(names):
    return pytest.mark.parametrize("name, mpi", [
        pytest.param(name, mpi, id=f"{name}-{mpi.name}") for name in names for mpi in harness.DEBIAN_MPIS
        if LABELS[name].get("only", mpi.name) == mpi.name])


@pytest.fixture
def launch(build, start):
    def launch(name, mpi, recorded=True):
        source = HANGS / f"{name}.c"
        return start(command_for(mpi, source, build(mpi, source)), recorded)
    return launch


def diagnose(job):
    """A job that has no ranks yet, or none any more, gives no report."""
    done = harness.mpiwhy("--json", job.pid)
    assert done.returncode in (0, 1, 2), done.stderr
    return json.loads(done.stdout) if done.stdout else {"verdict": None, "findings": []}


def fits(report, labels):
    causes = [cause.strip() for cause in labels["cause"].split("|")]
    culprits = [list(map(int, ranks.split())) for ranks in labels["culprits"].split("|")]
    first, *others = report["findings"] or [{}]
    return (report["verdict"] == labels["verdict"] and first.get("cause") in causes and first["culprits"] in culprits
            and labels.get("says", "") in first["help"]
            and [finding["cause"] for finding in others] == labels.get("also", "").split())


def answer_of(report):
    return report["verdict"], [(finding["cause"], finding["culprits"]) for finding in report["findings"]]


def is_starting(report):
    return any(line["what"].startswith(("MPI_Init", "MPI_Comm_spawn")) and line["kind"] not in ("earlier", "made")
               for finding in report["findings"] for line in finding["evidence"])


def assert_diagnosed(job, labels, hangs_in_init=False):
    """Judges the first answer that is given twice in a row, once the job has started and stopped running.
    `deadlock` must be right the first time, unless a second fault is still to come."""
    previous = None

    def repeated_answer():
        nonlocal previous
        report = diagnose(job)
        print(report)
        assert job.process.poll() is None, job.output()
        assert report["verdict"] != "deadlock" or fits(report, labels) or "also" in labels
        is_repeated, previous = answer_of(report) == previous, answer_of(report)
        has_hung = report["verdict"] not in (None, "running") and (hangs_in_init or not is_starting(report))
        return report if is_repeated and has_hung else None
    assert fits(harness.wait_until(repeated_answer, "the same answer twice"), labels)


@pytest.fixture(scope="module")
def learn_once(build):
    """An inspection gives up on learning when the machine is loaded."""
    learned = set()

    def learn_once(mpi):
        if mpi not in learned:
            assert harness.mpiwhy("learn", build(mpi, HANGS / "wrong_tag.c")).returncode == 0
            learned.add(mpi)
    return learn_once


@cases(name for name, labels in LABELS.items() if labels["verdict"] != "finishes")
def test_hung_program(name, mpi, launch, learn_once):
    learn_once(mpi)
    assert_diagnosed(launch(name, mpi), LABELS[name], hangs_in_init=name == "init_never_reached")


@cases(["fence_skipped"])
def test_an_earlier_put_is_not_shown_as_a_receive(name, mpi, launch):
    job = launch(name, mpi)
    assert_diagnosed(job, LABELS[name])
    earlier = [line["what"] for line in diagnose(job)["findings"][0]["evidence"] if line["kind"] == "earlier"]
    assert [call for call in earlier if "MPI_Put" in call] == ["MPI_Put"]


@cases(WITHOUT_RECORDER)
def test_hung_program_without_the_recorder(name, mpi, launch, learn_once):
    learn_once(mpi)
    assert_diagnosed(launch(name, mpi, recorded=False), LABELS[name] | {"verdict": "stalled"})


@cases(name for name, labels in LABELS.items() if labels["verdict"] == "finishes")
def test_healthy_program(name, mpi, build, start, tmp_path):
    source = HANGS / f"{name}.c"
    job = start(watched(command_for(mpi, source, build(mpi, source)), "--kill"), recorded=False)
    verdicts = set()

    def ended():
        verdicts.add(diagnose(job)["verdict"])
        assert "deadlock" not in verdicts
        return job.process.poll() is not None
    harness.wait_until(ended, "the job to end")
    assert job.wait() == 0, job.output()
    assert kinds_in(tmp_path) == ["start", "end"]
    assert verdicts & ({"running"} if "busy" in LABELS[name] else {"running", "stalled"})
