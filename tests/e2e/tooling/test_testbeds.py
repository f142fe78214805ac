"""The test cluster itself. Tests of lost links and of clocks would pass for nothing if it only pretended."""

import subprocess
import sys

import pytest

from testbeds.cluster import CLOCK_STEP_S, HAS_TIME_NAMESPACES


@pytest.mark.skipif(not HAS_TIME_NAMESPACES, reason="the kernel has no time namespaces")
def test_each_node_has_its_own_clock(cluster):
    clock = f"{sys.executable} -c 'import time; print(time.monotonic())'"
    here, there = (float(cluster.nodes[0].output(*shell, clock)) for shell in (["sh", "-c"], ["ssh", "node3"]))
    assert round((there - here) / CLOCK_STEP_S) == 2


def test_a_link_can_be_cut_mended_and_slowed(cluster):
    first, second, _ = cluster.nodes
    second.disconnect()
    assert first.run("ssh", "-o", "ConnectTimeout=1", "node2", "true").returncode == 255
    second.reconnect()
    assert first.output("ssh", "node2", "hostname") == "node2\n"
    second.limit_bandwidth(1000)
    with pytest.raises(subprocess.TimeoutExpired):
        first.run("ssh", "node2", "head -c 100000 /dev/zero", timeout=1)
