"""A saved job gives the live job's reports, and a damaged file gives a reason."""

import codecs
import gzip
import os
import quopri
import random
import re
import resource
import shutil

import pytest

import harness
from harness import MPICH, mpiwhy, mpiwhy_json
from program_labels import command_for
from reports import LISTINGS, WRONG_TAG, assert_refused, reports, wait_for_wrong_tag
from snapshots import EVERY_NAME_V2, EXITED_V2, PYTHON_V2, SAMPLE, TEXT, edited, parts_of, save, text_of, with_rank_0

COMMANDS = [["diagnose"], *LISTINGS]


@pytest.mark.parametrize("recorded", [True, False], ids=["recorded", "unrecorded"])
def test_the_reports_outlive_the_job_and_its_binary(mpi, recorded, build, start, tmp_path):
    program = shutil.copy(build(mpi, WRONG_TAG), tmp_path)
    job = start([*mpi.launcher(4), program], recorded)
    wait_for_wrong_tag(job)
    commands = [["diagnose", "--no-source"], *LISTINGS]
    live, quoting = reports(commands, job.pid), mpiwhy(job.pid).stdout
    with_data, bare = save(job.pid, tmp_path / "with_data", "--data"), save(job.pid, tmp_path / "bare")
    job.stop()
    assert "MPI_STATUS_IGNORE" in quoting and mpiwhy(with_data).stdout == quoting
    os.unlink(program)
    assert quoting.startswith("deadlock: " if recorded else "stalled: ")
    assert reports(commands, with_data) == live
    # Without the binary, nothing shows that the file which the snapshot names is its source.
    assert mpiwhy(with_data).stdout == live["diagnose --no-source"][1]
    assert "base64" in with_data.read_text() and "base64" not in bare.read_text()
    (message,) = mpiwhy_json("queues", "--data", bare)["ranks"][1]["unexpected"]
    assert "data" not in message and "without --data" in message["data_unknown"]


@pytest.mark.parametrize("name, verdict", [("head_to_head_large_send", "deadlock"),
                                           ("rank_exits_without_finalize", "deadlock"),
                                           ("ok_eager_head_to_head", "running")])
def test_what_the_earlier_inspections_showed_is_kept(name, verdict, build, start, tmp_path):
    source = harness.SOURCE / f"tests/hangs/{name}.c"
    job = start(command_for(MPICH, source, build(MPICH, source)))

    def saved_verdict():
        saved = mpiwhy("snapshot", job.pid, "-o", tmp_path / "job").returncode == 0
        return saved and mpiwhy_json(tmp_path / "job")["verdict"]
    harness.wait_until(lambda: saved_verdict() == verdict, f"a snapshot that gives {verdict}")


def test_the_sample_opens():
    report = mpiwhy_json(SAMPLE)
    assert (report["verdict"], report["findings"][0]["cause"]) == ("deadlock", "tag-mismatch")
    assert "never received: tag 7, 4 bytes [2a 00 00 00]\n    wrong_tag.c:14 in main" in mpiwhy(SAMPLE).stdout
    assert [(rank["host"], rank["executable"], rank["parent"]) for rank in mpiwhy_json("ranks", SAMPLE)["ranks"]] == [
        ("node1", "/demo/wrong_tag", None)] * 4
    assert mpiwhy_json("queues", "--data=2", SAMPLE)["ranks"][1]["unexpected"][0]["data"] == "2a00"
    assert [frame["function"] for frame in mpiwhy_json("stacks", "--ranks", "1", SAMPLE)["frames"]] == [
        "main", "MPI_Recv"]
    assert_refused(mpiwhy("stacks", "--ranks", "4", SAMPLE), "has no rank 4")


def test_the_last_record_of_an_exited_rank_still_proves_its_deadlock():
    report = mpiwhy_json(EXITED_V2)
    assert (report["verdict"], report["findings"][0]["cause"]) == ("deadlock", "rank-exited")


def test_a_python_job_keeps_its_error_lines_and_variables():
    finding = mpiwhy_json(PYTHON_V2)["findings"][0]
    assert (finding["culprits"], finding["error"]["name"]) == ([1], "KeyError")
    assert [(frame["function"], frame["line"]) for frame in finding["evidence"][0]["path"]] == [
        ("energy", 9), ("<module>", 14)]
    assert mpiwhy("print", "step", "--ranks", "0,2", PYTHON_V2).stdout.split()[-4:] == ["step", "0,2", "<module>", "3"]


@pytest.mark.parametrize("sample", sorted(SAMPLE.parent.iterdir()), ids=lambda path: path.name)
def test_nothing_of_a_sample_is_lost(sample, tmp_path):
    def contents(path):
        head, *rest = parts_of(path)
        return [head | {"mpiwhy_snapshot": None, "writer": None, "saved": None}, *rest]
    options = ["--data"] * ("base64" in sample.read_text()) + ["--variable", "name"] * (sample == EVERY_NAME_V2)
    assert contents(save(sample, tmp_path / "again", *options)) == contents(sample)


def test_the_file_is_private_and_complete_or_left_alone(tmp_path):
    path = tmp_path / "job"
    path.write_text("old")
    path.chmod(0o666)
    assert_refused(mpiwhy("snapshot", SAMPLE, "-o", path,
                          preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))), "too large")
    assert (list(tmp_path.iterdir()), path.read_text()) == ([path], "old")
    assert save(SAMPLE, path).stat().st_mode & 0o777 == 0o600
    os.mkfifo(tmp_path / "pipe")
    assert_refused(mpiwhy("snapshot", SAMPLE, "-o", tmp_path / "pipe"), "not a plain file")
    assert_refused(mpiwhy("snapshot", SAMPLE, "-o", tmp_path / "no/job"), "No such file")
    assert_refused(mpiwhy("snapshot", SAMPLE), "-o FILE")


CONVERTED = {
    "crlf": TEXT.replace("\n", "\r\n").encode(),
    "bom": TEXT.encode("utf-8-sig"),
    "utf-16le": codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le"),
    "utf-16be": codecs.BOM_UTF16_BE + TEXT.encode("utf-16-be"),
    "utf-16-and-a-newline": codecs.BOM_UTF16_LE + TEXT.encode("utf-16-le") + b"\n",
    "one-line": TEXT.replace("\n", "").encode(),
    "braces-in-strings": edited('"writer":"', '"writer":"}\\"{' + "}" * 20000).encode(),
    "no-last-newline": TEXT.rstrip().encode(),
    "signature": (TEXT + "\n-- \nsent by mail\n").encode(),
    "reformatted": text_of(parts_of(SAMPLE), indent=2, sort_keys=True).encode(),
}


@pytest.mark.parametrize("form", CONVERTED)
def test_a_converted_or_reformatted_file_gives_the_same_reports(form, tmp_path):
    (tmp_path / "job").write_bytes(CONVERTED[form])
    assert reports(COMMANDS, tmp_path / "job") == reports(COMMANDS, SAMPLE)


def test_a_snapshot_can_be_read_from_a_pipe():
    assert mpiwhy("/dev/stdin", input=TEXT).stdout == mpiwhy(SAMPLE).stdout != ""


REFUSED = {
    "use a newer mpiwhy": edited('"mpiwhy_snapshot":1', '"mpiwhy_snapshot":3'),
    "is cut short at line 47": TEXT[:-2],
    "by mail as an attachment": re.sub("(.{998})", "\\1\r\n ", TEXT),
    "as an attachment": quopri.encodestring(TEXT.encode()),
    "must be unpacked": gzip.compress(TEXT.encode()),
    "neither a snapshot nor a core": b'{"format": 1, "ranks": []}\n',
    "missing, repeated or out of order": edited(TEXT.splitlines(True)[-3], ""),
    "at line 3": edited('{"place":2,', '{"place":2,,'),
    '"peer" is missing, out of range': edited('"peer":1', '"peer":4'),
    '"stack" is missing, out of range': with_rank_0(threads=[{"stack": 999}]),
    '"owner" is missing, out of range': edited('"owner":"', '"owner":"no '),
    '"presence" is missing': edited('"presence":"present",', ""),
    'a frame refers to no "place"': edited('"frames":[', '"frames":[0,'),
    "neither threads nor a reason": with_rank_0(threads=[]),
    "unknown without a reason": with_rank_0(receives=None),
    "only some of the recorder's lists": with_rank_0(runs=None),
    '"kind" is missing': edited('"kind":"communicator"', '"kind":"damaged"'),
    '"wait" is missing, out of range': edited('"wait":"all"', '"wait":"damaged"'),
    '"kind" is missing, out of range':
        with_rank_0(operations=[{"kind": "damaged", "peer": "none", "call": "MPI_Recv"}]),
    "an object was expected": "[" + ",".join(TEXT.splitlines()) + "]",
    "nor a core": "hello",
    "damaged at line 1": b"Here is the file:\n" + TEXT.encode(),
    "version as a number": edited('"mpiwhy_snapshot":1', '"mpiwhy_snapshot":"1"'),
    "or its context": with_rank_0(channels=[{"context": 99}]),
    "members outside the job": with_rank_0(runs=[{"first": 1, "stride": 1, "count": 4}]),
    "runs that are not listed": with_rank_0(runs=[]),
}


@pytest.mark.parametrize("cause", REFUSED)
def test_a_refusal_names_its_cause(cause, tmp_path):
    (tmp_path / "job").write_bytes(os.fsencode(REFUSED[cause]))
    assert_refused(mpiwhy(tmp_path / "job"), cause)


def slots_of(value):
    keys = value if isinstance(value, dict) else range(len(value)) if isinstance(value, list) else []
    for key in keys:
        yield value, key
        yield from slots_of(value[key])


@pytest.mark.parametrize("sample", [SAMPLE, EVERY_NAME_V2, EXITED_V2, PYTHON_V2], ids=lambda path: path.name)
def test_no_wrong_value_crashes_a_report(sample, tmp_path):
    rng = random.Random(1)
    wrong = [None, 0, 1, 2, 3, -1, 2**31 - 1, 2**53, "any", "none", "damaged", "0", [], [{}], True]
    opened = 0
    for _ in range(int(os.environ.get("MPIWHY_TEST_MUTANTS", 150))):
        parts = parts_of(sample)
        holder, key = rng.choice([slot for part in parts if "rank" in part for slot in slots_of(part)])
        holder[key] = rng.choice(wrong)
        (tmp_path / "job").write_text(text_of(parts))
        for command in "diagnose", "queues", "stacks", "ranks":
            done = mpiwhy(command, tmp_path / "job")
            assert done.returncode in (0, 1, 2) and "CRITICAL" not in done.stderr, holder
            if not done.stdout:
                assert_refused(done, "is damaged")
                break
            opened += 1
    assert opened > 0
