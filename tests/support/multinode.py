"""Helpers for the tests of jobs that span nodes."""

import json

from harness import MPIWHY, SOURCE, wait_until

HANGS = SOURCE / "tests/hangs"
WRONG_TAG = HANGS / "wrong_tag.c"


def await_report(node, target, is_wanted, *options):
    def diagnose():
        done = node.mpiwhy(target, "--json", *options)
        print(done.stdout[:400], done.stderr)
        report = json.loads(done.stdout or "null")
        return report and is_wanted(report) and report
    return wait_until(diagnose, "the job to hang")


def causes(report):
    return [(finding["cause"], finding["culprits"]) for finding in report["findings"]]


def await_wrong_tag(node, target, *options, verdict="deadlock", ranks=3):
    """Returns the first diagnosis that finds every rank in its last call."""
    def is_complete(report):
        return (report["verdict"] == verdict and causes(report) == [("tag-mismatch", [0, 1])]
                and report["findings"][0]["waiting"] == list(range(2, ranks)))
    report = await_report(node, target, is_complete, *options)
    assert "silent_nodes" not in report
    return report


def host_pids(node, target, *options):
    return [(rank["host"], rank["pid"]) for rank in node.mpiwhy_json("ranks", target, *options)["ranks"]]


def await_ranks(nodes, program):
    """Returns the host and pid of each rank of a job that has one rank on each of the nodes."""
    return [(node.name, wait_until(lambda: node.pids(program), "a rank")[0]) for node in nodes]


def silent_nodes(document):
    return {node["host"]: node["why"] for node in document.get("silent_nodes", [])}


def script(path, text):
    path.write_text(f"#!/bin/bash\n{text}\n")
    path.chmod(0o755)
    return path


def agents(node):
    return node.pids(MPIWHY)
