"""The page takes a reader to their own Python or Fortran: call paths, the error that came first, and values."""

import json
import re

import pytest

import harness
from graph_reports import MARKUP, edited_sample, printed
from recording import python_with_mpi4py

SCRIPT = harness.PROGRAMS / "python/markup_error.py"


def hung_job(command, directory, is_hung):
    """Returns the page of the live job, and its snapshot."""
    job = harness.Job([harness.MPIWHY, "run", "--", *command], directory / "log")
    try:
        harness.wait_until(lambda: is_hung(harness.mpiwhy(job.pid).stdout), "the hang")
        harness.learn(job)
        printed("snapshot", job.pid, "-o", directory / "snapshot", status=0)
        return printed("--html", job.pid), directory / "snapshot"
    finally:
        job.stop()


@pytest.fixture(scope="module")
def python_job(tmp_path_factory):
    command = [*harness.OPENMPI.launcher(3), python_with_mpi4py(), SCRIPT]
    return hung_job(command, tmp_path_factory.mktemp("python"), lambda text: "ranks 0,2 wait" in text)


def frame(comment, function):
    """How a path shows the script's line that ends with this comment."""
    ((number, line),) = [(n, line) for n, line in enumerate(SCRIPT.read_text().splitlines(), 1)
                         if line.endswith(f"# {comment}")]
    return f"markup_error.py:{number} in {function} {' '.join(line.split())}"


TRACEBACK = [frame("raises", "check"), frame("checks", "refine"), *[frame("recurses", "refine")] * 2,
             frame("steps", "<module>")]


@pytest.mark.slow
def test_an_exception_and_its_traceback(browser, python_job):
    page, snapshot = python_job
    for page in page, printed("--html", snapshot):
        browser.open(page)
        assert browser.text("#job").startswith("markup_error.py")
        assert browser.texts(".cause .sentence")[0].startswith(f"rank 1 (the cause) raised ValueError: {MARKUP}no")
        assert browser.texts(".cause .frame") == TRACEBACK[:2]
        browser.click(".cause .fold", "show 3 callers")
        assert browser.texts(".cause .frame") == TRACEBACK == browser.texts("#rank-panel .path .frame")
        assert "raised ValueError" in browser.text(".node.culprit") and "the cause" in browser.text(".node.culprit")
        browser.click("#rank-panel summary", "whole message")
        assert browser.all("#rank-panel pre")[0].text == f"{MARKUP}no\nsecond line"
        assert len(browser.all("script")) == 2 and not browser.all(".sentence b, pre b, h1 b")
    browser.resize(390)
    assert browser.cut_off() == []


@pytest.mark.slow
def test_python_frames_with_their_source_and_variables(browser, python_job):
    page, _ = python_job
    browser.open(page)
    assert "allreduce" in browser.text(".row:not(.cause) .sentence")
    assert browser.texts(".row:not(.cause) .frame") == [frame("reduces", "refine")]
    assert "world.allreduce(residual)" in browser.text("#stack-tree") and "PyEval" not in browser.text("#page")
    assert browser.texts(".value") == ["not a number in refine: residual = nan on rank 2",
                                       "the same in refine: step = 2 on ranks 0,2"]
    browser.click(".value .link", "rank 2")
    in_refine = [text for text in browser.texts("#rank-panel .frame + .variables") if "level" in text]
    assert len(in_refine) == 3
    for level, (text, residual) in enumerate(zip(in_refine, ["nan", "1.5", "2.5"])):
        assert f"level = {level}" in text and f"residual = {residual}" in text
    assert browser.text("#rank-panel .not-finite") == "residual = nan"
    assert "hunter0" not in page


def test_a_fortran_wrapper_and_the_value_that_differs(browser, build, tmp_path):
    command = [*harness.MPICH.launcher(3), build(harness.MPICH, "wrapped_sum.f90", "-O0")]
    page, _ = hung_job(command, tmp_path, lambda text: "ranks 1-2 wait" in text)
    browser.open(page)
    wrapper, caller = browser.texts(".row:not(.cause, .history) .frame")
    assert wrapper.startswith("wrapped_sum.f90:9 in ") and "call MPI_Allreduce(" in wrapper
    assert caller.startswith("wrapped_sum.f90:23 in ") and caller.endswith("call global_sum(energy)")
    assert "23 call global_sum(energy) called here by ranks 1-2" in browser.texts("#source .marked")
    assert any(text.endswith("last_step = 16 on rank 0, 17 on ranks 1-2") for text in browser.texts(".value"))
    assert "last_step = 16" in browser.texts("#rank-panel .named")
    browser.click(".value .link", "ranks 1-2")
    assert "last_step = 17" in browser.texts("#rank-panel .named")


def test_variables_stay_text_and_keep_strings_and_unset_memory_out(browser, tmp_path):
    variables = [{"name": MARKUP, "kind": "real", "value": "<i>", "scope": "<u>"},
                 {"name": "big", "kind": "integer", "value": "18446744073709551615", "scope": "<u>"},
                 {"name": "stale", "kind": "integer", "value": "7654321", "scope": "<u>", "may_be_unset": True},
                 {"name": "key", "kind": "other", "value": "hunter2", "scope": "<u>", "requested": True}]
    page = printed("--html", edited_sample(tmp_path, lambda part: {"variables": variables} if "rank" in part else {}))
    browser.open(page)
    assert browser.texts(".variables span") == [
        f"{MARKUP} = <i>", "big = 18446744073709551615", "stale: probably not set yet"]
    assert "<u>" in browser.texts("#rank-panel p") and not browser.all("i, u")
    assert "hunter2" not in page and "7654321" not in page


def test_without_lines_the_stacks_have_offsets(browser, tmp_path):
    snapshot = edited_sample(tmp_path, lambda part: {"file": None, "line": 0} if "place" in part else {})
    browser.open(printed("--html", snapshot))
    offsets = re.findall(r"\S+\+0x\w+", printed("stacks", snapshot, status=0))
    assert len(set(offsets)) == 2 and all(f"main {offset}" in browser.texts("#stack-tree .frame") for offset in offsets)


def test_a_deep_path_keeps_both_ends(browser, tmp_path):
    snapshot = edited_sample(tmp_path, lambda part: {})
    parts = [json.loads(line) for line in snapshot.read_text().splitlines()]
    mains = {part["place"] for part in parts if "place" in part and part.get("function") == "main"}
    for part in parts:
        if "frames" in part:
            part["frames"] = [place for place in part["frames"] for _ in range(300 if place in mains else 1)]
    snapshot.write_text("".join(json.dumps(part) + "\n" for part in parts))
    browser.open(printed("--html", snapshot))
    assert len(browser.texts(".finding .row:first-child .frame")) == 8
    browser.click(".finding .fold", "show 292 more frames")
    frames = browser.texts(".finding .row:first-child .frame")
    assert len(frames) == 65 and frames[32] == "(236 frames left out of this page)"


def test_pickles_are_read_and_private_tags_are_left_out(browser, start):
    job = start([*harness.OPENMPI.launcher(2), python_with_mpi4py(), harness.PROGRAMS / "python/pickles.py"])
    harness.wait_until(lambda: "allreduce" in harness.mpiwhy(job.pid).stdout, "the hang")
    harness.learn(job)
    listing, page = printed("queues", "--data", job.pid, status=0), printed("--html", "--data", job.pid)
    job.stop()
    for text in ("pickled 42", "pickled -0.1", "pickled None", "pickled 'done'", "pickled object with 'step', 70000",
                 "pickled object with 'u', NumPy data, ...", "pickled object with 0, 1, 2, 3, ", "80 05 00 00"):
        assert text in listing and text in page
    browser.open(page)
    private = [row for row in browser.texts("#queue-list .message") if "MPI_COMM_WORLD" not in row]
    assert private and all(re.match(r"\d \w+ \w+ \d - \S+ private to a library", row) for row in private)
