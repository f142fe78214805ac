"""Scripts for programs/scripted.c, with the queues that MPI's rules say they leave behind."""

import dataclasses

RANKS = 3
QUEUES = ("sends", "receives", "unexpected")
WORLD = "MPI_COMM_WORLD"
ANY = None
EAGER_BYTES = 512  # no MPI's default eager limit is lower
HUGE = 1 << 20  # and none is as high
SEVERAL_FRAGMENTS = 20000


@dataclasses.dataclass(frozen=True)
class Entry:
    comm: str
    peer: int | None
    tag: int | None
    bytes: int
    verb: str = dataclasses.field(default="", compare=False)

    def contents(self, limit):
        return bytes((self.tag + 7 * i) % 256 for i in range(min(self.bytes, limit)))


class Script:
    def __init__(self):
        self.lines = []
        self.last_sent = {}
        self.expected = [{queue: [] for queue in QUEUES} for _ in range(RANKS)]

    def step(self, rank, verb, comm=WORLD, peer=ANY, tag=ANY, size=0):
        """A step that leaves nothing in a queue, or whose entries the caller notes."""
        self.lines.append(f"{rank} {verb} {comm} {-1 if peer is ANY else peer} {-1 if tag is ANY else tag} {size}\n")

    def receive(self, rank, comm, peer, tag, size, verb="irecv"):
        """A receive that nothing matches."""
        self.step(rank, verb, comm, peer, tag, size)
        self.expected[rank]["receives"].append(Entry(comm, peer, tag, size, verb))

    def send(self, rank, comm, peer, tag, size, verb="send"):
        """A message that nothing receives. Only a small standard or buffered send completes."""
        self.step(rank, verb, comm, peer, tag, size)
        self.expected[peer]["unexpected"].append(Entry(comm, rank, tag, size, verb))
        if verb not in ("send", "bsend") or size > EAGER_BYTES:
            self.expected[rank]["sends"].append(Entry(comm, peer, tag, size, verb))
        self.last_sent[rank, comm, peer] = tag

    def await_arrival(self):
        """Waits until every message so far has arrived. Messages do not overtake, so it probes for the last."""
        for (sender, comm, receiver), tag in self.last_sent.items():
            self.step(receiver, "probe", comm, sender, tag)
        for rank in range(RANKS):
            self.step(rank, "barrier")
        return self


def every_kind():
    script = Script()
    # Traffic that is over leaves stale requests in the library's pools.
    for tag, verb, size in (1, "send", 8), (2, "ssend", 8), (3, "send", HUGE):
        script.step(0, verb, WORLD, 1, tag, size)
        script.step(1, "recv", WORLD, 0, tag, size)
    script.step(2, "irecv", WORLD, 0, 4, 8)
    script.step(2, "cancel")
    script.step(2, "wait")
    script.step(2, "recv_init", WORLD, 0, 5, 8)
    script.step(2, "send_init", WORLD, 0, 6, 8)

    for peer, tag, size in (2, 13, 4), (ANY, 12, 8), (1, 11, 12), (2, ANY, 16), (ANY, 10, HUGE), (1, 11, 0):
        script.receive(0, WORLD, peer, tag, size)
    script.receive(0, "copy", ANY, ANY, 20)
    script.receive(1, "rotated", 0, 14, 24)
    script.receive(1, "rotated", 2, 32767, 28)
    script.receive(1, "bridge", 0, 15, 32)
    script.receive(2, "bridge", 1, 0, 36)
    script.receive(2, "side", 0, 16, 40)
    script.receive(2, "MPI_COMM_SELF", 2, 17, 44)
    script.receive(2, WORLD, 1, 18, 48, "recv_init")
    script.step(2, "start")

    script.send(0, WORLD, 1, 23, 4)
    script.send(0, WORLD, 1, 22, HUGE, "isend")
    script.send(0, WORLD, 1, 21, 16, "issend")
    script.send(0, WORLD, 1, 20, 0)
    script.send(0, WORLD, 1, 24, EAGER_BYTES)
    script.send(2, WORLD, 1, 23, 8)
    script.send(0, "copy", 2, 25, 12)
    script.send(1, "copy", 2, 26, 32, "strided")
    script.send(1, "rotated", 0, 27, 20, "issend")
    script.send(2, "rotated", 0, 28, HUGE, "isend")
    script.send(2, "side", 0, 29, 24, "issend")
    script.send(1, "bridge", 0, 30, 28, "issend")
    script.send(0, "bridge", 1, 31, 36)
    script.send(2, "bridge", 1, 32, 40, "issend")

    script.step(0, "ibarrier", "rotated")
    return script.await_arrival()


def rare_kinds():
    script = Script()
    # MPICH keeps all but its first few communicators in another place.
    for number in range(12):
        for rank in range(RANKS):
            script.step(rank, "dup", "rotated", tag=number)
    script.receive(0, "copy11", 1, 50, 40, "strided_recv")
    script.send(0, "copy11", 2, 51, SEVERAL_FRAGMENTS, "issend")
    script.send(0, WORLD, 2, 52, 8, "bsend")
    script.send(0, WORLD, 2, 53, 16, "unreadable")
    script.send(1, WORLD, 1, 54, 8, "issend")
    script.send(1, "MPI_COMM_SELF", 1, 55, 12, "issend")
    # A matched probe takes its message off the queue.
    script.step(1, "send", WORLD, 0, 56, 8)
    script.step(0, "mprobe", WORLD, 1, 56)
    return script.await_arrival()


def thousands(count=3000):
    script = Script()
    for i in range(count):
        tag = i * 7919 % count
        script.receive(0, "copy", (ANY, 1, 2)[i % 3], tag, 4 * (i % 5))
        script.send(1, WORLD, 2, tag, 4 + 4 * (i % 5), "issend" if i % 2 else "send")
    return script.await_arrival()


def blocked():
    """Each rank says "ready" and enters a call that never returns."""
    script = Script().await_arrival()
    for rank in range(RANKS):
        script.step(rank, "ready")
    script.receive(0, "rotated", 2, 40, 8, "recv")
    script.send(1, "copy", 0, 41, 12, "ssend")
    script.send(2, WORLD, 0, 42, HUGE)
    return script
