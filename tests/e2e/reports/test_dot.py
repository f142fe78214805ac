"""Graphviz reads what --dot prints, and draws the waits that the job has."""

import json
import subprocess

import pytest

from harness import MPICH, SOURCE, mpiwhy, need
from graph_reports import MARKUP, QUOTED, capture_hang, large_job_report, printed
from reports import assert_refused

SAMPLE = SOURCE / "tests/samples/wrong_tag.v1.jsonl"


def drawn(dot):
    """The title, the lines of each node by its first, and each edge as (tail, head, class)."""
    done = subprocess.run([need("dot"), "-Tjson"], input=dot, capture_output=True, text=True, check=True)
    assert done.stderr == ""
    graph = json.loads(done.stdout)

    def lines(part):
        return [step["text"] for step in part["_ldraw_"] if step["op"] == "T"]
    nodes = [lines(node) for node in graph["objects"]]
    edges = {(nodes[edge["tail"]][0], nodes[edge["head"]][0], edge.get("class", "")) for edge in graph.get("edges", [])}
    return lines(graph)[0], {who: rest for who, *rest in nodes}, edges


def test_a_live_job_with_odd_names(build, tmp_path):
    hang = capture_hang(build(MPICH, "markup_names.c"), tmp_path)
    title, nodes, edges = drawn(hang.dot)
    assert title == hang.text.splitlines()[0]
    barrier = f"MPI_Barrier (collective #1 on {QUOTED})"
    assert nodes == {
        "rank 0": [barrier, "markup_names.c:21 in main", "sent tag 7 to rank 1, never received"],
        "rank 1": [f"MPI_Recv from rank 0, tag 8, on {MARKUP}", "markup_names.c:20 in main"],
        "ranks 2-3": [barrier, "markup_names.c:21 in main"],
    }
    assert edges == {("rank 0", "rank 1", "cycle"), ("rank 1", "rank 0", "cycle"), ("ranks 2-3", "rank 1", "")}
    assert printed("--dot", hang.snapshot) == hang.dot


def test_a_name_too_long_for_graphviz_is_cut(tmp_path):
    (tmp_path / "job").write_text(SAMPLE.read_text().replace('"main"', '"' + "\\u00e9" * 20000 + '"'))
    _, nodes, _ = drawn(printed("--dot", tmp_path / "job"))
    assert nodes["rank 1"][1].endswith("\u00e9\u00e9...")


@pytest.mark.parametrize("shape, group, label, edges", [
    ("ring", "ranks 2-99999", "MPI_Send to rank+1, tag 0",
     {("rank 0", "rank 1", "cycle"), ("rank 1", "ranks 2-99999", "cycle"), ("ranks 2-99999", "rank 0", "cycle")}),
    ("chain", "ranks 2-99999", "MPI_Recv from rank-1, on a communicator of ranks 0-99999",
     {("rank 1", "rank 0", ""), ("ranks 2-99999", "rank 1", "")}),
    ("pairs", "ranks 6-99999", "MPI_Recv from another rank, tag 0",
     {("ranks 6-99999", "ranks 6-99999", "cycle"), *((f"rank {i}", f"rank {i ^ 1}", "cycle") for i in range(6))}),
])
def test_a_large_job_is_drawn_as_a_few_classes(shape, group, label, edges):
    _, nodes, drawn_edges = drawn(large_job_report(shape, "dot"))
    assert nodes[group][0].startswith(label) and drawn_edges == edges


@pytest.mark.parametrize("arguments, cause", [
    (["--dot", "--html"], "only one of"),
    (["--json", "--dot"], "only one of"),
    (["--data"], "no --data without --html"),
    (["queues", "--html"], "has no --html"),
])
def test_wrong_usage(arguments, cause):
    assert_refused(mpiwhy(*arguments, SAMPLE), cause)
