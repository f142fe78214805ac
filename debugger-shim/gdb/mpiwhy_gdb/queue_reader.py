"""Reads the queues of ranks one by one, and runs `mpiwhy learn` if the DLL needs a layout."""

from pathlib import Path

import gdb

from . import inferiors, iterate, mqs
from .job import Job, Rank
from .iterate import Queue


def unknown(why: str) -> list[Queue]:
    return [Queue(None, why) for _ in mqs.OP_CLASSES]


class Reader:
    def __init__(self, job: Job, dll: Path, internal: bool) -> None:
        self.job = job
        self.dll = iterate.load(dll)
        self.internal = internal
        self.may_learn = True

    def read(self, rank: Rank) -> list[Queue]:
        """One rank's failure makes its own queues unknown, and no others."""
        if rank.pid and not rank.local:
            return unknown(f"on another node; `shell mpiwhy queues {self.job.pid}` reads every node")
        try:
            with inferiors.temporarily_selected(self.job.local_pid(rank)):
                queues, needs_learning = iterate.list_queues(self.dll, rank, self.internal)
                if needs_learning and self.may_learn:
                    self.learn()
                    queues, _ = iterate.list_queues(self.dll, rank, self.internal)
                return queues
        except (gdb.GdbError, gdb.error) as error:
            return unknown(str(error))

    def learn(self) -> None:
        self.may_learn = False
        gdb.write("Learning where the MPI library keeps its queues; this is needed only once.\n")
        gdb.flush()
        try:
            self.job.run("learn")
        except gdb.GdbError as error:
            gdb.write(f"{error}\n", gdb.STDERR)  # the recorder may still know some queues
