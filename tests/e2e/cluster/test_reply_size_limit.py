"""A node whose reply exceeds the size limit says so at once, and the other nodes' replies are still used."""

import queue_scripts
from harness import MPIWHY, OPENMPI
from queue_scripts import WORLD
from multinode import silent_nodes


def test_a_reply_that_is_too_large(cluster, build, tmp_path):
    script = queue_scripts.Script()
    for tag in range(257):
        script.send(2, WORLD, 0, tag, queue_scripts.HUGE, "issend")
    (tmp_path / "script").write_text("".join(script.await_arrival().lines))
    node = cluster.nodes[0]
    job = node.start([*cluster.launcher(OPENMPI, 3), build(OPENMPI, "scripted.c"), tmp_path / "script"], recorded=False)
    job.wait_for_output("ready", 3)
    node.output(MPIWHY, "learn", job.pid)
    report = node.mpiwhy_json("queues", job.pid, f"--data={queue_scripts.HUGE}", "--ranks=1-2", "--node-timeout=50")
    assert "256 MB, which is the limit" in silent_nodes(report)["node3"]
    assert [rank["sends"] for rank in report["ranks"]] == [[], None]
