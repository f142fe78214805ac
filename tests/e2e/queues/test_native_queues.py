"""Jobs post known operations, and mpiwhy must read back exactly those from the MPI library's own queues."""

import collections
import contextlib

import pytest

import harness
import mpi_builds
import queue_scripts
from mpi_builds import Sends
from queue_scripts import QUEUES, RANKS, Entry

DATA_BYTES = 600


@pytest.fixture(params=mpi_builds.ALL, ids=str)
def library(request):
    return request.param


def envelope(listed):
    return Entry(*(listed.get(key, "unread") for key in ("comm", "peer", "tag", "bytes")))


def ordered_groups(queue, entries):
    """MPI orders the receives of a communicator, and the messages between two ranks in one."""
    found = collections.defaultdict(list)
    for entry in entries:
        found[entry.comm, None if queue == "receives" else entry.peer].append(entry)
    return dict(found)


def assert_sends(rank, expected, sends):
    listed = [envelope(entry) for entry in rank["sends"]]
    assert ("sends" in rank["unknown"]) == (sends not in (Sends.ORDERED, Sends.UNORDERED)), rank["unknown"]
    if sends == Sends.ORDERED:
        assert ordered_groups("sends", listed) == ordered_groups("sends", expected)
    else:
        kept = [entry for entry in expected if sends.keeps(rank["rank"], entry)]
        assert collections.Counter(listed) == collections.Counter(kept)


def assert_exact(ranks, script, sends):
    assert [rank["rank"] for rank in ranks] == list(range(RANKS))
    for rank, expected in zip(ranks, script.expected):
        for queue in "receives", "unexpected":
            assert queue not in rank["unknown"], rank["unknown"]
            listed = ordered_groups(queue, map(envelope, rank[queue]))
            assert listed == ordered_groups(queue, expected[queue]), (rank["rank"], queue)
        assert_sends(rank, expected["sends"], sends)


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
            must_be_complete = entry.verb not in ("strided", "unreadable") if queue == "sends" else entry.verb == "send"
            assert shown == (contents if must_be_complete else contents[:len(shown)]), (queue, entry)


@pytest.mark.parametrize("library", mpi_builds.ALL + mpi_builds.VARIANTS, ids=str)
def test_every_kind_of_operation(library, play_script):
    script = queue_scripts.every_kind()
    queues = library.play(play_script, script)

    ranks = queues()
    assert_exact(ranks, script, library.sends)
    for queue in QUEUES:
        for listed, entry in paired(ranks, script, queue):
            assert listed["sources"] == [library.source_of(entry)]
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


@pytest.mark.parametrize("library", mpi_builds.ALL + mpi_builds.VARIANTS, ids=str)
def test_rare_kinds_of_operation(library, play_script):
    script = queue_scripts.rare_kinds()
    ranks = library.play(play_script, script)(f"--data={DATA_BYTES}")
    assert_exact(ranks, script, library.sends)
    assert_contents(ranks, script)
    for listed, entry in paired(ranks, script, "sends"):
        assert ("cannot be read" in listed.get("data_unknown", "")) == (entry.verb == "unreadable")


def test_thousands_of_entries(library, play_script):
    script = queue_scripts.thousands()
    assert_exact(library.play(play_script, script, THREAD_MULTIPLE="1")(), script, library.sends)


def test_blocking_calls(library, play_script):
    script = queue_scripts.blocked()
    queues = library.play(play_script, script)

    def all_posted():
        ranks = queues()
        return len(ranks[0]["unexpected"] or []) == 2 and ranks[0]["receives"]
    with contextlib.suppress(AssertionError):  # the comparison says more
        harness.wait_until(all_posted, "the ranks to block", timeout=10)
    assert_exact(queues(), script, library.sends)


def test_recorder_and_library_give_one_view(library, play_script):
    script = queue_scripts.every_kind()
    ranks = library.play(play_script, script, recorded=True)(f"--data={DATA_BYTES}")
    assert_exact(ranks, script, Sends.ORDERED)
    assert_contents(ranks, script)
    for listed, entry in paired(ranks, script, "receives"):
        assert set(listed["sources"]) == {"recorder", library.source_of(entry)}
    for listed, _ in paired(ranks, script, "unexpected"):
        assert library.source in listed["sources"]


def test_mpichs_own_dll_agrees(play_script):
    queues = mpi_builds.MPICH_DEBUG.play(play_script, queue_scripts.every_kind())
    ours, theirs = queues(), queues("--dll", f"{mpi_builds.DEBUG_PREFIX}/lib/libtvmpich.so")

    def what_it_knows(entries):
        """No sizes, no peers outside MPI_COMM_WORLD, and an order of communicators and of sends of its own."""
        return [Entry(entry.comm, entry.peer if entry.comm == queue_scripts.WORLD else None, entry.tag, 0)
                for entry in map(envelope, entries)]
    assert len(ours) == len(theirs) == RANKS
    for our, their in zip(ours, theirs):
        assert {source for queue in QUEUES for entry in their[queue] for source in entry["sources"]} == {"dll"}
        assert collections.Counter(what_it_knows(our["sends"])) == collections.Counter(what_it_knows(their["sends"]))
        for queue in "receives", "unexpected":
            listed = ordered_groups(queue, what_it_knows(our[queue]))
            assert listed == ordered_groups(queue, what_it_knows(their[queue]))
