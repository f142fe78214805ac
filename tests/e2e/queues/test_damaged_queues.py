"""Writes over the queues of a sleeping rank. The damaged queue must be unknown, and the others still read."""

import os
import re
import struct
import subprocess
from pathlib import Path

import pytest

import harness
import queue_scripts
from queue_scripts import QUEUES, WORLD

BAD_POINTER = 0xdead0000
VICTIM = 1
RECORDER = "libmpiwhy-recorder"


class Memory:
    """A rank's memory, with the learned layout items as attributes."""

    def __init__(self, pid, layout=""):
        self.file = open(f"/proc/{pid}/mem", "r+b", buffering=0)
        self.__dict__ |= {name: int(value) for name, value in re.findall(r"(?m)^([A-Z]\w+) (-?\d+)", layout)}
        self.maps = Path(f"/proc/{pid}/maps").read_text()
        self.symbols = self.symbols_of("libmpi(?:ch)?")
        self.anchor = self.symbols["PMPI_Get_library_version"]

    def library(self, name):
        return re.search(rf"(?m)^(\w+)-.* (\S+/{name}\.so\S*)", self.maps).groups()

    def symbols_of(self, name):
        base, path = self.library(name)
        listing = subprocess.run(["nm", "-D", path], capture_output=True, text=True, check=True).stdout
        return {symbol: int(base, 16) + int(at, 16) for at, symbol in re.findall(r"(?m)^(\w+) . (\w+)$", listing)}

    def __getitem__(self, address):
        self.file.seek(address)
        return struct.unpack("Q", self.file.read(8))[0]

    def __setitem__(self, address, word):
        self.file.seek(address)
        self.file.write(struct.pack("Q", word))


def mpich_comm_damage(m):
    yield QUEUES, m.anchor + m.MPICH_BUILTIN_COMMS + m.MPICH_COMM_SIZE, 0x7fffffff
    yield QUEUES, m.anchor + m.MPICH_COMMS_INDIRECT, BAD_POINTER


def ucx_damage(m):
    yield from mpich_comm_damage(m)
    yield from worker_damage(m, m.anchor + m.CH4_UCX_WORKER)


def ompi_ucx_damage(m):
    yield from worker_damage(m, m.symbols_of("mca_pml_ucx")["ompi_pml_ucx"] + m.OMPI_UCX_WORKER)


def worker_damage(m, pointer):
    worker = m[pointer]
    receive = m[worker + m.UCX_POSTED_WILDCARDS]
    descriptor = m[worker + m.UCX_UNEXPECTED_LIST + m.UCX_LINK_NEXT]
    pool = m[worker + m.UCX_REQUEST_POOL + m.UCX_POOL_DATA]
    chunk = m[pool + m.UCX_POOL_CHUNKS]
    yield QUEUES, pointer, BAD_POINTER
    for link in receive, BAD_POINTER, 0:
        yield ["receives"], receive, link
    yield ["receives"], worker + m.UCX_POSTED_WILDCARDS + m.UCX_QUEUE_TAIL, BAD_POINTER
    yield ["receives"], receive - m.UCX_RECEIVE_LINK + m.UCX_RECEIVE_BYTES, 1 << 63
    for link in descriptor, BAD_POINTER, 0, worker + m.UCX_UNEXPECTED_LIST:
        yield ["unexpected"], descriptor + m.UCX_LINK_NEXT, link
    yield ["unexpected"], descriptor - m.UCX_DESC_LINK + m.UCX_DESC_LENGTH, 0xffffffff
    yield ["sends"], chunk + m.UCX_CHUNK_NEXT, chunk
    yield ["sends"], chunk + m.UCX_CHUNK_COUNT, 0xffffffff
    yield ["sends"], pool + m.UCX_POOL_ALIGNMENT, 0


def list_damage(m, posted, unexpected):
    yield from mpich_comm_damage(m)
    for queue, head in ("receives", m.anchor + posted), ("unexpected", m.anchor + unexpected):
        for link in m[head], BAD_POINTER, m.anchor:
            yield [queue], m[head] + m.MPICH_REQUEST_NEXT, link


def ch3_damage(m):
    yield from list_damage(m, m.CH3_POSTED, m.CH3_UNEXPECTED)
    yield ["receives"], m[m.anchor + m.CH3_POSTED] + m.CH3_COUNT, 1 << 62
    yield ["unexpected"], m[m.anchor + m.CH3_UNEXPECTED] + m.CH3_STATE, 0  # listed, and not yet described
    yield ["sends"], m.anchor + m.MPICH_REQUESTS_INDIRECT, BAD_POINTER


def ch4_damage(m):
    yield from list_damage(m, m.CH4_POSTED, m.CH4_UNEXPECTED)
    yield ["unexpected"], m[m.anchor + m.CH4_UNEXPECTED] + m.CH4_EXTENSION, BAD_POINTER


def ob1_damage(m):
    table = m.symbols["ompi_mpi_communicators"] + m.OMPI_TABLE_SLOTS
    world = m[m[table]]
    state = m[world + m.OB1_COMM_STATE]
    receive = m[state + m.OB1_WILD_RECEIVES + m.OMPI_LIST_SENTINEL + m.OMPI_ITEM_NEXT]
    sender = m[m[state + m.OB1_PEERS]]
    fragment = m[sender + m.OB1_PEER_UNEXPECTED + m.OMPI_LIST_SENTINEL + m.OMPI_ITEM_NEXT]
    pool = m.symbols["mca_pml_base_send_requests"]
    yield QUEUES, table, BAD_POINTER
    yield QUEUES, m[world + m.OMPI_COMM_LOCAL_GROUP] + m.OMPI_GROUP_SIZE, 0x7fffffff
    for queue, item in ("receives", receive), ("unexpected", fragment):
        for link in item, BAD_POINTER, 0:
            yield [queue], item + m.OMPI_ITEM_NEXT, link
    yield ["receives"], receive + m.OB1_REQUEST_COUNT, 1 << 62
    yield ["unexpected"], fragment + m.OB1_FRAGMENT_LENGTH, 1
    yield ["sends"], pool + m.OMPI_POOL_COUNT, m[pool + m.OMPI_POOL_COUNT] + 1
    yield ["sends"], pool + m.OMPI_POOL_ALIGNMENT, 0


def three_of_each():
    script = queue_scripts.Script()
    for tag in range(3):
        script.receive(VICTIM, WORLD, queue_scripts.ANY, 10 + tag, 4)
        script.send(0, WORLD, VICTIM, 20 + tag, 4)
        script.send(VICTIM, WORLD, 2, 30 + tag, 4, "issend")
    return script.await_arrival()


@pytest.mark.parametrize("mpi, damage", [(harness.MPICH, ucx_damage), (harness.MPICH_CH3, ch3_damage),
                                         (harness.MPICH5, ch4_damage), (harness.OPENMPI, ob1_damage),
                                         (harness.over_ucx(harness.OPENMPI), ompi_ucx_damage)],
                         ids=["ucx", "ch3", "ch4", "ob1", "ompi-ucx"])
def test_a_damaged_queue_is_unknown(mpi, damage, play_script):
    job = play_script(mpi, three_of_each())
    layout = Path(harness.mpiwhy("learn", job.pid).stdout.split()[-1]).read_text()
    memory = Memory(harness.mpiwhy_json("ranks", job.pid)["ranks"][VICTIM]["pid"], layout)

    def victim():
        return harness.mpiwhy_json("queues", job.pid, "--data")["ranks"][VICTIM]
    healthy = victim()
    assert len(healthy["receives"]) == len(healthy["unexpected"]) == 3

    for case, (damaged, address, word) in enumerate(list(damage(memory))):
        saved = memory[address]
        memory[address] = word
        seen = victim()
        memory[address] = saved
        for queue in QUEUES:
            assert seen[queue] == (None if queue in damaged else healthy[queue]), (case, queue)
            assert queue not in damaged or "damaged" in seen["unknown"][queue], (case, queue)


def test_a_message_that_overtook_another_is_not_yet_unexpected(play_script):
    job = play_script(harness.OPENMPI, three_of_each())
    layout = Path(harness.mpiwhy("learn", job.pid).stdout.split()[-1]).read_text()
    m = Memory(harness.mpiwhy_json("ranks", job.pid)["ranks"][VICTIM]["pid"], layout)
    world = m[m[m.symbols["ompi_mpi_communicators"] + m.OMPI_TABLE_SLOTS]]
    sender = m[m[m[world + m.OB1_COMM_STATE] + m.OB1_PEERS]]
    # The last message moves from the unexpected ones to a ring of its own, as ob1 sets such messages aside.
    sentinel = sender + m.OB1_PEER_UNEXPECTED + m.OMPI_LIST_SENTINEL
    last = m[sentinel + m.OMPI_ITEM_PREVIOUS]
    before = m[last + m.OMPI_ITEM_PREVIOUS]
    m[before + m.OMPI_ITEM_NEXT], m[sentinel + m.OMPI_ITEM_PREVIOUS] = sentinel, before
    m[last + m.OMPI_ITEM_NEXT] = m[last + m.OMPI_ITEM_PREVIOUS] = m[sender + m.OB1_PEER_OUT_OF_ORDER] = last

    victim = harness.mpiwhy_json("queues", job.pid)["ranks"][VICTIM]
    assert [entry["tag"] for entry in victim["unexpected"]] == [20, 21]
    assert list(victim["unknown"]) == ["unexpected"] and "overtaken" in victim["unknown"]["unexpected"]


RECORDER_FIELDS = {
    "mpiwhy_state_t": "threads contexts operations sends past_calls send_slots past_call_slots journal",
    "mpiwhy_thread": "next",
    "mpiwhy_context": "next runs steps channels step_slots channel_slots row.run_count row.size",
    "mpiwhy_operation": "next row.call row.context",
}


def recorder_offsets(library, wanted):
    fields = [(kind, field) for kind, names in wanted.items() for field in names.split()]
    commands = [word for kind, field in fields for word in ("-ex", f"print (long)&(({kind} *)0)->{field}")]
    output = subprocess.run([harness.need("gdb"), "-nx", "-batch", *commands, library], capture_output=True,
                            text=True, check=True).stdout
    return dict(zip(fields, map(int, re.findall(r"= (\d+)", output)), strict=True))


def recorder_damage(m):
    offsets = recorder_offsets(m.library(RECORDER)[1], RECORDER_FIELDS)
    state = m.symbols_of(RECORDER)["mpiwhy_state"]
    nodes = {"mpiwhy_state_t": state} | {f"mpiwhy_{kind}": m[state + offsets["mpiwhy_state_t", f"{kind}s"]]
                                         for kind in ("thread", "context", "operation")}
    for (kind, field), offset in offsets.items():
        address = nodes[kind] + offset
        if field.endswith(("slots", "count", "size", ".context")):
            yield from ((address, m[address] >> 32 << 32 | length) for length in (0x7fffffff, 0xffffffff))
        else:
            yield from ((address, link) for link in ([BAD_POINTER, nodes[kind]] if field == "next" else [BAD_POINTER]))
    yield state + offsets["mpiwhy_state_t", "contexts"], 0


def test_a_damaged_record_leaves_the_queues_to_the_library_or_unknown(play_script):
    job = play_script(harness.MPICH, three_of_each(), recorded=True)
    harness.learn(job)
    memory = Memory(harness.mpiwhy_json("ranks", job.pid)["ranks"][VICTIM]["pid"])

    def inspect(learn):
        return harness.mpiwhy_json("queues", job.pid, env=os.environ | {"MPIWHY_LEARN": learn})["ranks"]

    def tags(rank):
        return [rank[queue] and sorted(entry["tag"] for entry in rank[queue]) for queue in QUEUES]
    healthy = [[30, 31, 32], [10, 11, 12], [20, 21, 22]]
    assert tags(inspect("0")[VICTIM]) == healthy

    for case, (address, word) in enumerate(list(recorder_damage(memory))):
        saved = memory[address]
        memory[address] = word
        recorder_only, with_library = inspect("0"), inspect("1")
        memory[address] = saved
        assert tags(recorder_only[VICTIM]) == [None] * 3, case
        assert "damaged" in recorder_only[VICTIM]["unknown"]["sends"], case
        assert "unexpected" in recorder_only[2]["unknown"], case  # only the victim had counted those messages
        assert tags(with_library[VICTIM]) == healthy, case


def journal_damage(m):
    offsets = recorder_offsets(m.library(RECORDER)[1], {
        "mpiwhy_state_t": "journal", "mpiwhy_journal": "begun returned entries",
        "mpiwhy_journal_entry": "habit", "mpiwhy_operation": "row.call row.context row.kind"})
    journal = m[m.symbols_of(RECORDER)["mpiwhy_state"] + offsets.pop(("mpiwhy_state_t", "journal"))]
    entry = m[journal + offsets["mpiwhy_journal", "entries"]]
    nodes = {"mpiwhy_journal": journal, "mpiwhy_journal_entry": entry,
             "mpiwhy_operation": m[entry + offsets["mpiwhy_journal_entry", "habit"]]}
    for (kind, field), offset in offsets.items():
        address = nodes[kind] + offset
        if field in ("entries", "habit", "row.call"):
            yield from ((address, link) for link in (BAD_POINTER, 0))
        else:
            yield from ((address, m[address] >> 32 << 32 | number) for number in (500, 0xffffffff))


def test_a_damaged_journal_leaves_the_queues_unknown(build, start):
    job = start([*harness.MPICH.launcher(3), build(harness.MPICH, harness.LATE_ROUND)])
    job.wait_for_output("deadlock: ")
    memory = Memory(harness.mpiwhy_json("ranks", job.pid)["ranks"][VICTIM]["pid"])
    recorder_only = os.environ | {"MPIWHY_LEARN": "0"}
    for case, (address, word) in enumerate(list(journal_damage(memory))):
        saved = memory[address]
        memory[address] = word
        victim = harness.mpiwhy_json("queues", job.pid, env=recorder_only)["ranks"][VICTIM]
        memory[address] = saved
        assert [victim[queue] for queue in QUEUES] == [None] * 3 and "damaged" in victim["unknown"]["sends"], case
