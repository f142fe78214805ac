"""Every report that a job, its snapshot and its cores must agree on."""

import harness

WRONG_TAG = harness.SOURCE / "examples/wrong_tag.c"
LISTINGS = [["ranks"], ["queues", "--data"], ["queues", "--ranks", "1"], ["stacks"]]


def wait_for_wrong_tag(job):
    harness.wait_until(lambda: "MPI_Barrier" in harness.mpiwhy("stacks", job.pid).stdout, "the barrier")
    harness.learn(job)
    harness.wait_until(lambda: "ranks 0,2-3 wait" in harness.mpiwhy(job.pid).stdout, "all ranks to block")


def reports(commands, *target):
    """The status and output of each command, as text and as JSON."""
    return {" ".join(command + form): (done.returncode, done.stdout, done.stderr)
            for command in commands for form in ([], ["--json"])
            for done in [harness.mpiwhy(*command, *form, *target)]}


def assert_refused(done, cause, status=2):
    assert (done.returncode, done.stdout) == (status, "")
    assert len(done.stderr.splitlines()) == 1 and cause in done.stderr and ";" in done.stderr
