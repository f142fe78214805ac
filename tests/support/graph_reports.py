"""What the tests of --dot and --html share."""

import dataclasses
import json
import subprocess
from pathlib import Path

import harness

# As markup_names.c gives them, and as every report must show them.
MARKUP = "</script><b>"
QUOTED = '"]; \\N &lt; <!--<script> @@data@@ \\x1b[2J\\x0a\ufffd\\'


@dataclasses.dataclass
class Hang:
    """What a job gave while it was alive."""
    text: str
    dot: str
    page: str
    page_with_data: str
    snapshot: Path


def printed(*arguments, status=1):
    done = harness.mpiwhy(*arguments)
    assert (done.returncode, done.stderr) == (status, "")
    return done.stdout


def edited_sample(directory, edit):
    """edit(part) gives the keys to change in each object of the snapshot."""
    parts = map(json.loads, (harness.SOURCE / "tests/samples/wrong_tag.v1.jsonl").read_text().splitlines())
    (directory / "job").write_text("".join(json.dumps(part | edit(part)) + "\n" for part in parts))
    return directory / "job"


def capture_hang(program, directory):
    """Runs a program that ends with rank 1 in a receive, and the other three in a barrier."""
    job = harness.Job([harness.MPIWHY, "run", "--", *harness.MPICH.launcher(4), program], directory / "log")
    try:
        harness.wait_until(lambda: "ranks 0,2-3 wait" in harness.mpiwhy(job.pid).stdout, "all ranks to block")
        harness.learn(job)
        printed("snapshot", job.pid, "--data", "-o", directory / "snapshot", status=0)
        forms = [], ["--dot"], ["--html"], ["--html", "--data"]
        return Hang(*(printed(*form, job.pid) for form in forms), directory / "snapshot")
    finally:
        job.stop()


def large_job_report(shape, form):
    program = harness.BUILD / "tests/diagnose/draw_large_job"
    if not program.exists():
        harness.missing("the programs that `make check` builds")
    return subprocess.run([program, shape, form], check=True, capture_output=True, text=True, timeout=600).stdout
