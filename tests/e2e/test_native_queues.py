"""Jobs post known operations, and mpiwhy must read back exactly those from the MPI library's own queues."""

import collections
import contextlib
import dataclasses
import os

import pytest

import harness
import scripts
from scripts import QUEUES, RANKS, Entry

DATA_BYTES = 600


@dataclasses.dataclass(frozen=True)
class Library:
    mpi: harness.Mpi
    source: str
    keeps_sends: bool = True
    environment: dict = dataclasses.field(default_factory=dict)  # for mpiwhy


def over_ucx(mpi):
    options = "--mca pml ucx --mca pml_ucx_tls any --mca pml_ucx_devices any".split()
    return dataclasses.replace(mpi, name=f"{mpi.name}-ucx", options=(*mpi.options, *options))


DEBUG_PREFIX = os.environ.get("MPIWHY_TEST_DEBUG_MPICH")
DEBUG_MPICH = harness.Mpi("mpich-debug", f"{DEBUG_PREFIX}/bin/{{}}", lib=f"{DEBUG_PREFIX}/lib")
LIBRARIES = [
    Library(harness.MPICH, "ucx"),
    Library(harness.MPICH5, "ch4", keeps_sends=False),
    Library(harness.MPICH_CH3, "ch3", keeps_sends=False),
    Library(DEBUG_MPICH, "ch3", keeps_sends=False, environment={"MPIWHY_LEARN": "0"}),
    Library(harness.OPENMPI, "ob1"),
    Library(over_ucx(harness.OPENMPI), "ucx"),
    Library(harness.OPENMPI5, "ob1"),
    Library(over_ucx(harness.OPENMPI5), "ucx"),
]


@pytest.fixture(params=LIBRARIES, ids=lambda library: library.mpi.name)
def library(request):
    if request.param.mpi is DEBUG_MPICH and not DEBUG_PREFIX:
        pytest.skip("set MPIWHY_TEST_DEBUG_MPICH to the prefix of an MPICH compiled with -g")
    return request.param


@pytest.fixture
def play(build, start, tmp_path):
    """play(library, script) starts a job, and returns a function that reads its ranks' queues."""
    def play(library, script, prepared=False, env=None):
        path = tmp_path / "script"
        path.write_text("".join(script.lines))
        job = start([*library.mpi.launcher(RANKS), build(library.mpi, "scripted.c"), path], prepared, env=env)
        job.wait_for_output("ready", RANKS)
        environment = os.environ | library.environment
        return lambda *options: harness.mpiwhy_json("queues", job.pid, *options, env=environment)["ranks"]
    return play


def envelope(listed):
    return Entry(*(listed.get(key, "unread") for key in ("comm", "peer", "tag", "bytes")))


def lanes(queue, entries):
    """MPI orders the receives of a communicator, and the messages between two ranks in one."""
    found = collections.defaultdict(list)
    for entry in entries:
        found[entry.comm, None if queue == "receives" else entry.peer].append(entry)
    return dict(found)


def assert_exact(ranks, script, sends_known):
    assert [rank["rank"] for rank in ranks] == list(range(RANKS))
    for rank, expected in zip(ranks, script.expected):
        for queue in QUEUES:
            listed = [envelope(entry) for entry in rank[queue] or []]
            where = f"rank {rank['rank']}'s {queue}"
            if queue == "sends" and not sends_known:
                assert rank["unknown"][queue], where
                assert set(listed) <= set(expected[queue]), where
            else:
                assert queue not in rank.get("unknown", {}), (where, rank["unknown"])
                assert lanes(queue, listed) == lanes(queue, expected[queue]), where


def paired(ranks, script, queue):
    """Each listed entry of a queue, with the script's."""
    for rank, expected in zip(ranks, script.expected):
        for listed in rank[queue] or []:
            yield listed, expected[queue][expected[queue].index(envelope(listed))]


def assert_contents(ranks, script):
    for queue in "sends", "unexpected":
        for listed, entry in paired(ranks, script, queue):
            shown = bytes.fromhex(listed.get("data", ""))
            contents = entry.contents(DATA_BYTES)
            must_be_whole = entry.verb != "strided" if queue == "sends" else entry.verb == "send"
            assert shown == (contents if must_be_whole else contents[:len(shown)]), (queue, entry)


def test_every_kind_of_operation(library, play):
    script = scripts.every_kind()
    queues = play(library, script)

    ranks = queues()
    assert_exact(ranks, script, library.keeps_sends)
    for queue in QUEUES:
        for listed, _ in paired(ranks, script, queue):
            assert listed["sources"] == [library.source]
            assert "data" not in listed

    assert_contents(queues(f"--data={DATA_BYTES}"), script)

    # Rank 0 alone has entered a barrier on "rotated".
    shown = [{queue: collections.Counter(map(envelope, rank[queue] or [])) for queue in QUEUES}
             for rank in queues("--all")]
    internal = []
    for everything, rank in zip(shown, ranks):
        for queue in QUEUES:
            users = collections.Counter(map(envelope, rank[queue] or []))
            assert not users - everything[queue]
            internal += everything[queue] - users
    assert {entry.comm for entry in internal} == {"rotated"}


def test_thousands_of_entries(library, play):
    script = scripts.thousands()
    assert_exact(play(library, script, env={"THREAD_MULTIPLE": "1"})(), script, library.keeps_sends)


def test_blocking_calls(library, play):
    script = scripts.blocked()
    queues = play(library, script)

    def all_posted():
        ranks = queues()
        return len(ranks[0]["unexpected"] or []) == 2 and ranks[0]["receives"]
    with contextlib.suppress(AssertionError):  # the comparison says more
        harness.wait_until(all_posted, "the ranks to block", patience=10)
    assert_exact(queues(), script, library.keeps_sends)


def test_recorder_and_library_give_one_view(library, play):
    script = scripts.every_kind()
    ranks = play(library, script, prepared=True)(f"--data={DATA_BYTES}")
    assert_exact(ranks, script, sends_known=True)
    assert_contents(ranks, script)
    for listed, _ in paired(ranks, script, "receives"):
        assert set(listed["sources"]) == {"recorder", library.source}
    for listed, _ in paired(ranks, script, "unexpected"):
        assert library.source in listed["sources"]
