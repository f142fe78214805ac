"""The recorder follows a long array of requests by its changes, and still knows what a wait covers."""

import json

import pytest

from harness import OPENMPI, SOURCE, mpiwhy, mpiwhy_json, wait_until

PROGRAM = "recorder/long_arrays.c", f"-I{SOURCE}", "-D_GNU_SOURCE"
UNFINISHED_TAGS = list(range(10, 300))


@pytest.mark.parametrize("level", ["single", "multiple"])
def test_the_record_follows_every_change(level, mpi, build, start):
    job = start([*mpi.launcher(1), build(mpi, *PROGRAM), "change", level])
    assert job.wait() == 0, job.output()


@pytest.mark.parametrize("words, verdict", [(["hang"], "deadlock"), (["hang", "opaque"], "stalled")],
                         ids=["known", "opaque"])
def test_a_blocked_wait_covers_its_whole_array(words, verdict, build, start, tmp_path):
    job = start([*OPENMPI.launcher(2), build(OPENMPI, *PROGRAM), *words])
    job.wait_for_output("ready", 2)

    def awaited_tags():
        assert mpiwhy("snapshot", job.pid, "-o", tmp_path / "job.jsonl").returncode == 0
        parts = map(json.loads, (tmp_path / "job.jsonl").read_text().splitlines())
        operations = next((part["operations"] for part in parts if "operations" in part), [])
        return sorted(row.get("tag", 0) for row in operations if row.get("waiter") and row.get("kind") == "receive")
    wait_until(lambda: awaited_tags() == UNFINISHED_TAGS, "the first rank's wait")
    assert mpiwhy_json(job.pid)["verdict"] == verdict
