"""Makes a random, correct MPI program from a seed, as a script for interpreter.c.

An activity, such as one message or the life of a window, is a Python generator. Between two of its yields it adds
steps that can all end once every earlier step has, even if each call synchronises. So any interleaving of activities
is correct, and stays so with a pause or an outage anywhere. The two exceptions are those of real programs: a
send of at most EAGER bytes may rely on buffering, and `late_member` on a collective that does not synchronise.
"""

import collections
import dataclasses
import itertools
import random

EAGER = 512
MEDIUM = 70_000  # above every eager limit
LARGE = 3 << 20  # takes tens of milliseconds with the slow datatype
MAIN = 0
FAULTS = ["receive_cycle", "synchronous_send_cycle", "skipped_barrier"]


@dataclasses.dataclass(eq=False)
class Comm:
    slot: int
    group: list  # of world ranks
    remote: list = dataclasses.field(default_factory=list)
    is_graph: bool = False
    users: int = 0

    @property
    def members(self):
        return self.group + self.remote

    def group_of(self, rank):
        return self.group if rank in self.group else self.remote

    def peers_of(self, rank):
        return self.remote if self.remote and rank in self.group else self.group

    def index(self, rank):
        return self.group_of(rank).index(rank)

    def mask(self, ranks):
        return sum(1 << self.index(rank) for rank in ranks)


@dataclasses.dataclass
class Message:
    comm: Comm
    sender: int
    receiver: int
    tag: int
    bytes: int
    slow: bool

    @property
    def channel(self):
        return self.comm, self.sender, self.receiver


class Program:
    """`without` names the activities and calls that the MPI at hand gets wrong by itself."""

    def __init__(self, seed, without=(), outages=False, fault=None):
        self.random = random.Random(seed)
        self.without = set(without)
        self.size = self.random.choice([2, 2, 3, 3, 3, 4])
        self.has_threads = self.chance(0.3)
        if self.has_threads and "window with threads" in self.without:
            self.without.add("window")
        self.steps = []  # of (rank, thread, name, arguments)
        self.numbers = collections.defaultdict(lambda: itertools.count(1))
        self.world = Comm(0, list(range(self.size)))
        self.comms = [self.world]
        self.active = list(self.world.group)
        self.can_end = collections.defaultdict(list)  # by rank: requests whose partner has been posted
        self.cannot_end = collections.defaultdict(list)
        self.unreceived = collections.Counter()  # by channel
        self.large_left = 2

        idle = [self.start_idle_thread(rank) for rank in self.active if self.has_threads and self.chance(0.5)]
        is_cut_at_first = outages and self.chance(0.5)
        if is_cut_at_first:
            self.add(0, "outage", ms=self.delay())
            self.add_for_all(self.world, "await_outage")
            self.interleave([self.pick(self.head_to_head, self.head_to_head, self.bulk_exchange, self.collective)])
        self.interleave(self.some_activities(3, 7))
        if fault:
            getattr(self, fault)(*self.random.sample(self.active, 2))
        elif self.size > 2 and self.chance(0.4):
            self.active.remove(self.random.choice(self.active))
            self.create_group(self.world, self.active)
            self.comms = [comm for comm in self.comms[::-1] if set(comm.members) <= set(self.active)]
        self.interleave(self.some_activities(2, 5))
        for rank, thread in idle:
            self.add(rank, "close_pool")
            self.add(rank, "join", thread=thread)
        if not fault and not self.has_threads and "finalize" not in self.without and self.chance(0.25):
            self.insert("finalize")
        for _ in range(self.random.randint(2, 4)):
            self.insert("pause")
        if outages and not is_cut_at_first:
            self.insert("outage")

    def script(self):
        def word(name, value):
            return f"{name}={','.join(map(str, value)) if isinstance(value, list) else value * 1}"
        lines = [f"job ranks={self.size} threads={self.has_threads:d}"]
        for rank, thread, name, arguments in self.steps:
            lines.append(" ".join([f"{rank} {thread} {name}", *(word(*item) for item in arguments.items() if item[1])]))
        return "\n".join(lines) + "\n"

    def chance(self, probability):
        return self.random.random() < probability

    def pick(self, *choices):
        return self.random.choice([choice for choice in choices if choice not in self.without])

    def new(self, what):
        return next(self.numbers[what])

    def delay(self):
        return self.random.randint(20, 70)

    def add(self, rank, name, in_thread=MAIN, **arguments):
        self.steps.append((rank, in_thread, name, arguments))

    def add_for_all(self, comm, name, /, **arguments):
        for rank in comm.members:
            self.add(rank, name, **arguments)

    def insert(self, name):
        position = self.random.randrange(len(self.steps))
        rank, thread, *_ = self.steps[position]
        self.steps.insert(position, (rank, thread, name, {"ms": self.delay()}))

    def data_size(self):
        """Bytes, and whether they are sent with the slow datatype."""
        if self.large_left and self.chance(0.3):
            self.large_left -= 1
            return LARGE, self.chance(0.8)
        return self.pick(0, 4, 4, EAGER, EAGER, 6000, MEDIUM), self.chance(0.3)

    def some_activities(self, fewest, most):
        weights = {self.message: 6, self.head_to_head: 2, self.bulk_exchange: 2, self.fan_in: 1, self.shift: 1,
                   self.repeated_send: 1, self.cancelled_receive: 1, self.collective: 8, self.new_communicator: 3,
                   self.short_lived_communicator: 3, self.neighbour_exchange: 2, self.late_member: 3, self.window: 2,
                   self.file: 1, self.late_thread: 8 * self.has_threads, self.generalized_request: self.has_threads}
        kinds = [kind for kind in weights if kind.__name__ not in self.without]
        return self.random.choices(kinds, [weights[kind] for kind in kinds], k=self.random.randint(fewest, most))

    def interleave(self, unbegun):
        begun = []
        while unbegun or begun:
            if unbegun and (not begun or self.chance(0.4)):
                begun.append(self.using_a_communicator(unbegun.pop()))
            activity = self.random.choice(begun)
            if next(activity, "ended") == "ended":
                begun.remove(activity)
            if self.chance(0.25):
                self.wait(self.random.choice(self.active))
            if self.chance(0.1):
                self.free(self.random.choice(self.comms))
        for rank in self.active:
            self.wait(rank, self.can_end[rank])
            if self.chance(0.1):
                self.add(rank, "detach")

    def using_a_communicator(self, activity):
        needs_intra = activity not in (self.message, self.head_to_head, self.bulk_exchange, self.collective,
                                       self.late_thread)
        comm = self.random.choice([comm for comm in self.comms if not (needs_intra and comm.remote)])
        yield from self.using(comm, activity)

    def using(self, comm, activity):
        comm.users += 1
        yield from activity(comm) or ()
        comm.users -= 1

    # Requests

    def request(self, rank, can_end=True):
        request = self.new("request")
        (self.can_end if can_end else self.cannot_end)[rank].append(request)
        return request

    def let_end(self, rank, request):
        self.cannot_end[rank].remove(request)
        self.can_end[rank].append(request)

    def wait(self, rank, requests=None, kind=None):
        """For some that can end, by default. Those that have been waited for are left out."""
        requests = [request for request in self.can_end[rank]
                    if (self.chance(0.7) if requests is None else request in requests)]
        if not requests:
            return
        kind = kind or self.pick("wait", "waitall", "waitall", "waitany", "waitsome", "test", "testall", "testany")
        beside = list(self.cannot_end[rank]) if kind.endswith(("any", "some")) else []
        self.add(rank, "wait", kind=kind, **{"for": requests}, beside=beside)
        self.can_end[rank] = [request for request in self.can_end[rank] if request not in requests]

    # Messages

    def pair(self, comm):
        sender = self.random.choice(comm.members)
        return sender, self.random.choice([rank for rank in comm.peers_of(sender) if rank != sender])

    def new_message(self, comm, sender, receiver, size=None):
        return Message(comm, sender, receiver, self.new("tag"), *(size or self.data_size()))

    def send(self, message, kind="standard", name="send", **arguments):
        self.unreceived[message.channel] += arguments.get("times", 1)
        self.add(message.sender, name, kind=kind, comm=message.comm.slot, peer=message.comm.index(message.receiver),
                 tag=message.tag, bytes=message.bytes, slow=message.slow, **arguments)

    def receive(self, message, **arguments):
        self.unreceived[message.channel] -= 1
        if "request" not in arguments:
            arguments["kind"] = self.pick("plain", "plain", "plain", "probe", "iprobe", "mprobe")
        arguments.setdefault("any_source", not arguments.get("any_tag") and self.chance(0.25))
        self.add(message.receiver, "receive", comm=message.comm.slot, peer=message.comm.index(message.sender),
                 tag=message.tag, bytes=message.bytes, **arguments)

    def maybe_request(self, rank, probability=0.5, can_end=True):
        if not self.chance(probability):
            return {}
        return {"request": self.request(rank, can_end), "persistent": self.chance(0.2)}

    def send_mode(self, message):
        return self.pick("standard", "standard", "synchronous", "buffered" if message.bytes < LARGE else "standard")

    def message(self, comm):
        message = self.new_message(comm, *self.pair(comm))
        return self.pick(self.both_at_once, self.receive_first, self.send_first)(message)

    def both_at_once(self, message):
        is_next = self.unreceived[message.channel] == 0
        self.send(message, self.send_mode(message), **self.maybe_request(message.sender))
        self.receive(message, any_tag=is_next and self.chance(0.4), **self.maybe_request(message.receiver))

    def receive_first(self, message):
        posted = self.maybe_request(message.receiver, 1, can_end=False)
        self.receive(message, **posted)
        # No receive of any tag may count on the order until the message is sent.
        self.unreceived[message.channel] += 1000
        yield
        self.unreceived[message.channel] -= 1000
        kind = self.pick("ready", self.send_mode(message), self.send_mode(message))
        if kind == "ready":
            self.both_at_once(self.new_message(message.comm, message.receiver, message.sender, (0, False)))
            self.wait(message.receiver, self.can_end[message.receiver])
            self.wait(message.sender, self.can_end[message.sender])
        self.send(message, kind, **self.maybe_request(message.sender))
        self.let_end(message.receiver, posted["request"])

    def send_first(self, message):
        kind = self.send_mode(message)
        ends_alone = kind == "buffered" or (kind == "standard" and message.bytes <= EAGER)
        sent = self.maybe_request(message.sender, 0.4 if ends_alone else 1, can_end=ends_alone)
        self.send(message, kind, **sent)
        is_freed = not ends_alone and message.bytes <= EAGER and self.chance(0.3)
        if is_freed:
            self.cannot_end[message.sender].remove(sent["request"])
            self.add(message.sender, "free_request", request=sent["request"])
        yield
        self.receive(message, **self.maybe_request(message.receiver))
        if not ends_alone and not is_freed:
            self.let_end(message.sender, sent["request"])

    def small_messages_both_ways(self, comm):
        pair = self.pair(comm)
        return [self.new_message(comm, *ends, (self.pick(4, EAGER), False)) for ends in (pair, pair[::-1])]

    def head_to_head(self, comm):
        messages = self.small_messages_both_ways(comm)
        for message in messages:
            self.send(message)
        yield
        for message in messages:
            self.receive(message)

    def bulk_exchange(self, comm):
        """One wait holds transfers under way, and a small send that is received only after it."""
        headers = self.small_messages_both_ways(comm)
        total, slow = max(self.data_size(), self.data_size(), (MEDIUM, True))
        for header in headers:
            self.send(header, request=self.request(header.sender))
        for header in headers * 3:
            piece = self.new_message(comm, header.sender, header.receiver, (total // 3, slow))
            self.receive(piece, request=self.request(piece.receiver))
            self.send(piece, request=self.request(piece.sender))
        for header in headers:
            self.wait(header.sender, self.can_end[header.sender], self.pick("waitall", "waitall", "waitsome"))
        yield
        for header in headers:
            self.receive(header)

    def fan_in(self, comm):
        receiver, *senders = self.random.sample(comm.group, len(comm.group))
        first = self.new_message(comm, senders[0], receiver)
        for message in (dataclasses.replace(first, sender=sender) for sender in senders):
            self.send(message, self.send_mode(message))
            self.receive(message, any_source=True)

    def shift(self, comm):
        size, slow = self.data_size()
        self.add_for_all(comm, "shift", comm=comm.slot, tag=self.new("tag"), bytes=size, slow=slow)

    def repeated_send(self, comm):
        message = self.new_message(comm, *self.pair(comm), (self.pick(4, MEDIUM), self.chance(0.5)))
        self.send(message, self.send_mode(message), "send_repeatedly", times=3)
        for _ in range(3):
            self.receive(message)

    def cancelled_receive(self, comm):
        sender, receiver = self.pair(comm)
        request = self.request(receiver, can_end=False)
        self.add(receiver, "receive", comm=comm.slot, peer=comm.index(sender), tag=self.new("tag"), unsent=True,
                 request=request)
        yield
        self.add(receiver, "cancel", request=request)
        self.let_end(receiver, request)

    # Collectives

    def collective(self, comm):
        if comm.is_graph and self.chance(0.8):
            name, kind = "neighbours", self.pick("neighbor_allgatherv", "neighbor_alltoallv", "neighbor_alltoallw")
        else:
            within_group = () if comm.remote else ("scan", "exscan", "reduce_scatter")
            name, kind = self.pick(
                ("barrier", "barrier"), ("broadcast", "bcast"), ("reduce", self.pick("reduce", "allreduce")),
                ("reduce", self.pick("allreduce", *within_group)), ("gather", self.pick("gather", "allgather")),
                ("gather", self.pick("gatherv", "allgatherv")), ("gather", "gatherv"),
                ("scatter", self.pick("scatter", "scatterv")),
                ("all_to_all", self.pick("alltoall", "alltoallv", "alltoallw")))
        size, slow = self.data_size()
        root = self.random.choice(comm.members)
        arguments = {"kind": kind, "comm": comm.slot, "root": comm.index(root), "key": self.new("key"),
                     "bytes": size // len(comm.members) if name in ("all_to_all", "neighbours") else size,
                     "slow": slow and name != "reduce",
                     "large": self.random.randrange(1, 16) if kind.endswith(("v", "w")) else 15}
        slow_member = self.random.choice(comm.members) if name == "reduce" and self.chance(0.4) else None
        is_nonblocking = self.chance(0.3)
        requests = {rank: self.request(rank) for rank in comm.members if is_nonblocking}
        for rank in comm.members:
            self.add(rank, name, **arguments, in_root_group=bool(comm.remote) and rank in comm.group_of(root),
                     ms=slow_member is not None and (self.delay() if rank == slow_member else 1),
                     request=requests.get(rank))
        if is_nonblocking:
            yield
        for rank, request in requests.items():
            self.wait(rank, [request, *self.random.sample(self.can_end[rank], len(self.can_end[rank]) // 2)])

    def neighbour_exchange(self, comm):
        yield from self.using(self.graph(comm), self.collective)

    def late_member(self, comm):
        """One member enters a collective only after another, which needs nothing of it, has moved its data."""
        if len(comm.group) < 3:
            return
        root, *others = self.random.sample(comm.group, 3)
        early, late = sorted(others, key=comm.index)  # a root may receive in the order of the ranks
        kind = self.pick("gatherv", "gatherv", "neighbor_allgatherv", "neighbor_alltoallv", "neighbor_alltoallw")
        if kind != "gatherv":
            comm = self.graph(comm, [(early, root), (root, early), (late, root)])
        size, slow = max(self.data_size(), self.data_size())
        message, key = self.new_message(comm, early, late, (4, False)), self.new("key")
        for rank in comm.group:
            if rank == late:
                self.receive(message)
            self.add(rank, "gather" if kind == "gatherv" else "neighbours", kind=kind, comm=comm.slot,
                     root=comm.index(root), key=key, bytes=size, slow=slow, large=comm.mask([early]))
        self.send(message)

    # Communicators

    def keep(self, comm):
        if len(comm.members) > 1:
            self.comms.append(comm)
        return comm

    def dup(self, comm):
        if self.chance(0.2):
            self.add(self.random.choice(comm.members), "attribute", comm=comm.slot, ms=self.delay())
        new = dataclasses.replace(comm, slot=self.new("comm"), users=0)
        self.add_for_all(comm, "dup", comm=comm.slot, new=new.slot)
        return self.keep(new)

    def split(self, comm, first_part=None):
        order, slot = self.random.sample(comm.group, len(comm.group)), self.new("comm")
        first_part = first_part or self.random.randint(1, len(order))
        parts = [order[:first_part], order[first_part:]]
        for colour, part in enumerate(parts):
            for key, rank in enumerate(part):
                self.add(rank, "split", comm=comm.slot, new=slot, colour=colour, key=key)
        return [self.keep(Comm(slot, part)) for part in parts]

    def create_group(self, comm, ranks=None):
        ranks = ranks or self.random.sample(comm.group, self.random.randint(2, len(comm.group)))
        new = Comm(self.new("comm"), sorted(ranks, key=comm.index))
        self.add_for_all(new, "create_group", comm=comm.slot, new=new.slot, members=comm.mask(ranks),
                         tag=self.private_tag(comm))
        return self.keep(new)

    def private_tag(self, comm):
        """For a call that sends on `comm` itself. Open MPI's would match a receive of any tag that is still open."""
        for rank in comm.members:
            self.wait(rank, self.can_end[rank])
        return self.new("tag")

    def graph(self, comm, edges=None):
        edges = edges or [edge for edge in itertools.permutations(comm.group, 2) if self.chance(0.6)]
        new = Comm(self.new("comm"), comm.group, is_graph=True)
        for rank in comm.group:
            self.add(rank, "graph", comm=comm.slot, new=new.slot,
                     sources=comm.mask(source for source, target in edges if target == rank),
                     targets=comm.mask(target for source, target in edges if source == rank))
        return self.keep(new)

    def intercomm(self, comm):
        sides = self.split(comm, self.random.randrange(1, len(comm.group)))
        new, tag = Comm(self.new("comm"), sides[0].group, sides[1].group), self.private_tag(comm)
        for own, other in sides, sides[::-1]:
            self.add_for_all(own, "intercomm", comm=own.slot, new=new.slot, parent=comm.slot,
                             leader=comm.index(other.group[0]), tag=tag)
        if self.chance(0.3):
            merged = self.keep(Comm(self.new("comm"), new.members))
            for rank in new.members:
                self.add(rank, "merge", comm=new.slot, new=merged.slot, high=rank in new.remote)
        return self.keep(new)

    def new_communicator(self, comm):
        self.pick(self.dup, self.split, self.create_group, self.intercomm, self.intercomm)(comm)

    def short_lived_communicator(self, comm):
        """Members that are through its one use early free it, while others still move data."""
        new = self.pick(self.dup, self.dup, self.create_group, self.intercomm)(comm)
        yield from self.using(new, self.pick(self.collective, self.collective, self.message))
        self.free(new)

    def free(self, comm):
        """Its sends and receives may still be pending. One over all active ranks stays, for later activities."""
        if comm.users or comm is self.comms[0] or comm not in self.comms:
            return
        self.comms.remove(comm)
        for rank in comm.members:
            self.add(rank, "free", comm=comm.slot)
            if self.chance(0.5):
                self.add(rank, "forget")

    # Windows and files

    def window(self, comm):
        window, (size, slow) = self.new("window"), self.data_size()
        slow = slow and "slow put" not in self.without
        size = max(16, size // 64 * 16)  # MPICH 4.0 misplaces an allocated window of another size
        self.add_for_all(comm, "window", kind=self.pick("create", "allocate"), comm=comm.slot, window=window,
                         bytes=size)
        for _ in range(self.random.randint(1, 2)):
            yield
            target, *origins = self.random.sample(comm.group, self.random.randint(2, len(comm.group)))
            key = self.new("key")
            put = {"window": window, "peer": comm.index(target), "key": key, "slow": slow}
            checks = [(target, MAIN, "check_window", {"window": window, "peer": comm.index(origin), "key": key})
                      for origin in origins]
            epoch = self.pick(self.fences, self.locks, self.post_and_start)
            yield from epoch(comm, target, origins, put, checks) or ()
        self.add_for_all(comm, "free_window", window=window)

    def fences(self, comm, target, origins, put, checks):
        self.add_for_all(comm, "fence", window=put["window"])
        for origin in origins:
            self.add(origin, "put", **put)
        yield
        self.add_for_all(comm, "fence", window=put["window"], last=True)
        self.steps += checks
        self.add_for_all(comm, "barrier", comm=comm.slot)

    def locks(self, comm, target, origins, put, checks):
        """Each origin holds the lock until the target, which takes them in any order, has its message."""
        at = {"window": put["window"], "peer": put["peer"]}
        first = self.new_message(comm, origins[0], target, (4, False))
        for origin in origins:
            self.add(origin, "lock", kind=self.pick("exclusive", "exclusive", "shared"), **at)
            self.add(origin, "put", **put)
            self.add(origin, "flush", **at)
            message = dataclasses.replace(first, sender=origin)
            self.send(message, "synchronous")
            self.receive(message, any_source=True)
            self.add(origin, "unlock", **at)
        self.add_for_all(comm, "barrier", comm=comm.slot)
        self.add(target, "lock", kind="exclusive", **at)
        self.steps += checks
        self.add(target, "unlock", **at)
        self.add_for_all(comm, "barrier", comm=comm.slot)

    def post_and_start(self, comm, target, origins, put, checks):
        window = put["window"]
        self.add(target, "open_epoch", kind="post", window=window, members=comm.mask(origins))
        for origin in origins:
            yield
            self.add(origin, "open_epoch", kind="start", window=window, members=comm.mask([target]))
            self.add(origin, "put", **put)
            self.add(origin, "close_epoch", kind="complete", window=window)
        yield
        self.add(target, "close_epoch", kind="wait", window=window)
        self.steps += checks
        self.add_for_all(comm, "barrier", comm=comm.slot)

    def file(self, comm):
        file, (size, slow) = self.new("file"), self.data_size()
        # ROMIO lists every piece of a datatype with holes.
        blocks = {rank: {"file": file, "offset": comm.index(rank) * max(size, 4), "key": self.new("key"),
                         "bytes": self.pick(size, size, 4) // (16 if slow else 1)} for rank in comm.group}
        self.add_for_all(comm, "open", comm=comm.slot, file=file)
        for name, arguments in ("write", {"kind": self.pick("at", "view", "split"), "slow": slow}), ("read", {}):
            yield
            for rank, block in blocks.items():
                self.add(rank, name, **block, **arguments)
        self.add_for_all(comm, "close", file=file)

    # Threads

    def semaphore(self, rank, shared=False):
        semaphore = self.new("semaphore")
        self.add(rank, "semaphore", semaphore=semaphore, shared=shared)
        return semaphore

    def spawn(self, rank):
        thread = self.new("thread")
        self.add(rank, "spawn", thread=thread)
        return thread

    def start_idle_thread(self, rank):
        thread = self.spawn(rank)
        self.add(rank, "idle", thread)
        return rank, thread

    def start_late_thread(self, rank):
        """Returns the threads to join. The first is the late one."""
        how = self.pick("pause", "timed_sleep", "take_turns", "woken by a thread", "woken by a rank")
        waker = self.random.choice([other for other in self.active if other != rank])
        shared = how == "woken by a rank"
        semaphore = self.semaphore(rank, shared)
        if shared:
            made = self.new_message(self.world, rank, waker, (0, False))
            self.send(made, "synchronous")
            self.receive(made)
        threads = [(rank, self.spawn(rank))]
        if not how.startswith("woken"):
            self.add(rank, how, threads[0][1], semaphore=semaphore, ms=self.delay())
            return threads
        self.add(rank, "sleep", threads[0][1], semaphore=semaphore, shared=shared)
        waker = waker if shared else rank
        threads.append((waker, self.spawn(waker)))
        self.add(waker, "pause", threads[1][1], ms=self.delay())
        self.add(waker, "wake", threads[1][1], semaphore=semaphore, shared=shared)
        return threads

    def join(self, threads):
        for rank, thread in threads:
            self.add(rank, "join", thread=thread)

    def late_thread(self, comm):
        """Only a late thread breaks the cycle of two ranks' main threads."""
        rank, other = self.pair(comm)
        ask, answer = self.new_message(comm, rank, other), self.new_message(comm, other, rank)
        threads = self.start_late_thread(rank)
        self.unreceived[ask.channel] += 1000
        self.send(ask, self.pick("standard", "synchronous"), in_thread=threads[0][1])
        self.receive(ask)
        self.send(answer, self.pick("standard", "synchronous"))
        self.receive(answer, in_thread=self.pick(MAIN, MAIN, threads[0][1]))
        self.unreceived[answer.channel] += 1000
        yield
        self.join(threads)
        self.unreceived[ask.channel] -= 1000
        self.unreceived[answer.channel] -= 1000

    def generalized_request(self, comm):
        rank = self.random.choice(comm.members)
        request = self.request(rank)
        self.add(rank, "grequest_start", request=request)
        threads = self.start_late_thread(rank)
        self.add(rank, "grequest_complete", threads[0][1], request=request)
        yield
        self.wait(rank, [request])
        self.join(threads)

    # Faults, for the control

    def receive_cycle(self, one, other):
        for sender, receiver in (one, other), (other, one):
            self.add(receiver, "receive", peer=sender, tag=self.new("tag"))

    def synchronous_send_cycle(self, one, other):
        for sender, receiver in (one, other), (other, one):
            self.add(sender, "send", kind="synchronous", peer=receiver, tag=self.new("tag"))

    def skipped_barrier(self, one, other):
        self.add(one, "receive", peer=other, tag=self.new("tag"))
        for rank in set(self.active) - {one}:
            self.add(rank, "barrier")
