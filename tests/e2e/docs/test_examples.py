"""The programs and reports on the page of causes are the real ones."""

import re
import textwrap

import pytest

import harness
from program_labels import command_for

CAUSES = (harness.SOURCE / "docs/reference/causes.md").read_text()
SECTIONS = re.findall(r"^## (\S+)\n[^#]*?\([./]+(examples/\w+\.c)\)\n\n```c\n(.*?)```\n\n```text\n(.*?)```", CAUSES,
                      re.MULTILINE | re.DOTALL)


def without_pids(report):
    return re.sub(r"(process|kill) \d+", r"\1 PID", report)


def test_every_example_has_a_section():
    examples = {f"examples/{source.name}" for source in (harness.SOURCE / "examples").glob("*.c")}
    assert {path for _, path, _, _ in SECTIONS} == examples


def test_every_cause_has_a_name_and_a_section():
    table = (harness.SOURCE / "debugger-shim/causes/causes.def").read_text()
    names = set(re.findall(r'^CAUSE\(\w+, "(.*?)"', table, re.MULTILINE))
    assert names == set(re.findall(r"^## ([a-z-]+)$", CAUSES, re.MULTILINE))


def test_the_guide_shows_the_first_report():
    assert SECTIONS[0][3] in (harness.SOURCE / "docs/guide/reading-a-report.md").read_text()


@pytest.mark.parametrize("cause, path, excerpt, report", SECTIONS, ids=[section[0] for section in SECTIONS])
def test_a_documented_report(cause, path, excerpt, report, build, start, tmp_path, monkeypatch):
    source = harness.SOURCE / path
    assert textwrap.indent(excerpt, "    ") in source.read_text()
    # As on a first run: with a learned layout, a stuck message would show its contents too.
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    job = start(command_for(harness.MPICH, source, build(harness.MPICH, source)))

    def is_as_documented():
        printed = harness.mpiwhy(job.pid).stdout
        print(printed)
        return without_pids(printed) == without_pids(report)
    harness.wait_until(is_as_documented, "the documented report")
    assert harness.mpiwhy_json(job.pid)["findings"][0]["cause"] == cause
