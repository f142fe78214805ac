"""Runs the Check programs that `make check` built."""

import os
import re
import subprocess

import pytest

from harness import BUILD, missing

PROGRAMS = [name for name in os.environ.get("MPIWHY_UNIT_TESTS", "").split() if "/test_" in name]


@pytest.mark.parametrize("program", PROGRAMS or [None])
def test_check_program(program):
    if program is None:
        missing("the Check library; install it, then configure and run `make check`")
    done = subprocess.run([BUILD / program], capture_output=True, text=True, timeout=600, cwd=BUILD)
    assert re.search(r"100%: Checks: [1-9]\d*, Failures: 0, Errors: 0", done.stdout), done.stdout + done.stderr
