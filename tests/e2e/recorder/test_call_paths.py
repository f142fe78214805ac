"""The recorded call paths of collectives equal those that the programs write down themselves."""

import itertools
import re
import shutil
import subprocess

import pytest

import core_files
import pythons
from harness import MPICH, MPIWHY, OPENMPI, PROGRAMS, wait_until
from print_rank_ids import alive
from snapshots import parts_of, save


def with_base(rows, bases):
    return [base | row for base, row in zip(itertools.chain(bases or [], itertools.repeat({})), rows)]


def ranks_of(path):
    """The ranks of a snapshot. Each has its `segments` by the context's name, with paths as lists of places."""
    places, stacks, histories, ranks, place, rank = {}, {0: None}, [None], [], {}, {}
    for part in parts_of(path):
        if "place" in part:
            places[part["place"]] = place = place | part
        elif "frames" in part:
            stacks[part["stack"]] = [places[number] for number in part["frames"]]
        elif "rank" in part:
            histories += [[(segment["calls"], [stacks[number] for number in segment["pattern"]])
                           for segment in history["segments"]] for history in part.pop("new_histories", [])]
            rank = rank | {key: with_base(value, rank.get(key)) if isinstance(value, list) else value
                           for key, value in part.items()}
            rank["segments"] = {rank["contexts"][row.get("context", 0)].get("name"): histories[row["history"]]
                                for row in rank["histories"]}
            ranks.append(rank)
    return ranks


def each_call(segments, describe):
    """What `describe` makes of each call's path, or None for one that is forgotten or unknown."""
    described = [(calls, [path and describe(path) for path in pattern] or [None]) for calls, pattern in segments]
    return [path for calls, pattern in described for path in itertools.islice(itertools.cycle(pattern), calls)]


def call_and_lines(path):
    lines = [str(place["line"]) for place in path if "/call_paths." in (place.get("file") or "")]
    return " ".join([path[0]["function"], *lines])


@pytest.fixture(scope="module")
def libraries(tmp_path_factory):
    first = tmp_path_factory.mktemp("libraries") / "libfirst.so"
    subprocess.run(["cc", "-shared", "-fPIC", PROGRAMS / "recorder/call_back.c", "-o", first], check=True)
    return first, shutil.copy(first, first.with_name("libother.so"))


@pytest.mark.parametrize("optimization", ["-O0", "-O2"])
def test_c_paths_of_a_live_rank_and_of_one_that_has_exited(build, start, libraries, tmp_path, optimization):
    program = build(MPICH, "recorder/call_paths.c", optimization, "-pthread")
    job = start([*MPICH.launcher(2), "-disable-auto-cleanup", program, *libraries], cwd=tmp_path)
    job.wait_for_output(" is ", 2)
    pids = dict(re.findall(r"rank (\d) is (\d+)", job.output()))
    wait_until(lambda: not alive([int(pids["1"])]), "rank 1 to exit")
    live, exited = ranks_of(save(pids["0"], tmp_path / "saved"))
    truth = {}
    for line in (tmp_path / "truth.0").read_text().splitlines():
        name, path = line.split(" ", 1)
        truth.setdefault(name, []).append(path)
    found = {name: each_call(live["segments"][name], call_and_lines) for name in truth}

    for name in "regular", "loaded", "last":
        assert found[name] == truth[name], name
    assert sum(len(pattern) for _, pattern in live["segments"]["regular"]) < len(truth["regular"]) / 20
    # These three have too many calls for the room that they share.
    for name in "irregular", "second", "third":
        forgotten = found[name].count(None)
        assert len(truth[name]) - forgotten > 30_000 and found[name][forgotten:] == truth[name][forgotten:], name
    assert found["irregular"][0] is None
    assert found["unloaded"] == [None]
    # The frames outside a thread, a coroutine and a false unwind rule are left out, and the program does so too.
    assert found["odd"] == truth["odd"]
    assert [(call["step"], call["repeats"]) for call in live["past_calls"][-2:]] == [(1, 1), (2, 3)]
    assert exited["presence"] == "gone" and exited["histories"] == live["histories"]


def assert_fortran_paths(rank):
    found = each_call(rank["segments"]["MPI_COMM_WORLD"], call_and_lines)
    assert found == ["MPI_Allreduce 17 7 3", "MPI_Allreduce 17 8 3"] * 20


def test_fortran_paths_in_a_core(build, start, tmp_path):
    job = start([*MPICH.launcher(1), build(MPICH, "recorder/call_paths.f90")])
    job.wait_for_output("ready")
    (core,) = core_files.by_gcore(job, tmp_path)
    assert_fortran_paths(*ranks_of(save(core, tmp_path / "saved")))


def test_fortran_paths_of_two_nodes_are_one_history(build, cluster, tmp_path):
    node = cluster.nodes[0]
    job = node.start([*cluster.launcher(OPENMPI, 2, cluster.nodes[:2]), build(OPENMPI, "recorder/call_paths.f90")])
    job.wait_for_output("ready", 2)
    node.output(MPIWHY, "snapshot", job.pid, "-o", tmp_path / "saved")
    here, there = ranks_of(tmp_path / "saved")
    assert here["host"] != there["host"] and here["histories"] == there["histories"]
    assert_fortran_paths(there)


@pytest.mark.parametrize("python", pythons.ALL, ids=str)
def test_python_paths(python, start, tmp_path):
    job = start([*MPICH.launcher(1), python.executable(), PROGRAMS / "recorder/call_paths.py", "libmpich.so.12"])
    job.wait_for_output("ready")
    (rank,) = ranks_of(save(job.pid, tmp_path / "saved"))
    segments = rank["segments"]["MPI_COMM_WORLD"]
    (truth,) = pythons.printed(job, "truth")
    assert each_call(segments, lambda path: [[place["function"], place["line"]] for place in path
                                             if place.get("python") and place.get("file")]) == truth
    assert len(set(each_call(segments, id))) == len(set(map(str, truth)))
