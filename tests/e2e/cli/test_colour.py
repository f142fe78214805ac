"""Colour comes only where it is wanted, adds nothing else, and is the only escape in a report."""

import json
import re
import shlex

import pytest

from harness import MPICH, MPIWHY, SOURCE, mpiwhy
from terminal import Terminal

SAMPLES = SOURCE / "tests/samples"
SAMPLE = SAMPLES / "wrong_tag.v1.jsonl"
RED_VERDICT = "\x1b[1;31mdeadlock\x1b[0m: rank 1 waits for tag 8"


def without_colour(text):
    return re.sub(r"\x1b\[[\d;]+m([^\x1b\n]+)\x1b\[0m", r"\1", text)


def on_a_terminal(line):
    with Terminal("--noediting", env={"TERM": "xterm", "NO_COLOR": ""}) as terminal:
        terminal.type(f"echo BEGIN$?; {line}; echo END$?\n")
        return terminal.expect(r"BEGIN0\r\n(.*)END\d")[1].replace("\r\n", "\n")


@pytest.mark.parametrize("before, after, coloured", [
    ("", "", True),
    ("NO_COLOR=1", "", False),
    ("TERM=dumb", "", False),
    ("env -u TERM", "", False),
    ("", "| cat", False),
    ("", "--color never", False),
    ("NO_COLOR=1", "--color=always | cat", True),
])
def test_where_colour_comes(before, after, coloured):
    shown = on_a_terminal(f"{before} {shlex.join(map(str, [MPIWHY, SAMPLE]))} {after}")
    assert shown.startswith(RED_VERDICT) == coloured
    assert (without_colour(shown) if coloured else shown) == mpiwhy(SAMPLE).stdout


@pytest.mark.parametrize("command", ["diagnose", "ranks", "queues", "stacks"])
def test_colour_changes_no_letter_and_no_column(command):
    for sample in SAMPLES.glob("*.jsonl"):
        coloured = mpiwhy(command, sample, "--color=always").stdout
        assert coloured != without_colour(coloured) == mpiwhy(command, sample).stdout


@pytest.mark.parametrize("form", ["--json", "--dot", "--html"])
def test_other_forms_have_none(form):
    assert mpiwhy(SAMPLE, form, "--color=always").stdout == mpiwhy(SAMPLE, form).stdout != ""


@pytest.mark.parametrize("command", ["diagnose", "ranks", "queues", "stacks"])
def test_a_jobs_own_escapes_stay_text(command, tmp_path):
    escapes = json.dumps("\x1b[5mx\x1b[0m\x9b2J\x07")[1:-1]
    odd = tmp_path / "odd.jsonl"
    odd.write_text(re.sub("wrong_tag|MPI_COMM_WORLD|node1", lambda _: escapes, SAMPLE.read_text()))
    shown = mpiwhy(command, odd, "--color=always").stdout
    assert r"\x1b[5mx\x1b[0m\x9b2J\x07" in shown and "\x1b[5m" not in shown
    assert without_colour(shown).replace("\n", "").isprintable()


def test_the_watcher_follows_the_stream_that_it_reports_on(build):
    job = [MPIWHY, "run", "--kill", "--", *MPICH.launcher(2), build(MPICH, SOURCE / "examples/wrong_tag.c")]
    assert RED_VERDICT in on_a_terminal(f"{shlex.join(map(str, job))} >/dev/null")
