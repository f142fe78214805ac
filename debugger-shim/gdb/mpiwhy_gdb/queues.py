"""Visits ranks to read their queues, and has the library's layout learned if the DLL asks for it."""

from pathlib import Path

import gdb

from . import inferiors, mqs, walk
from .job import Job, Rank
from .walk import Queue


class Reader:
    def __init__(self, job: Job, dll: Path, internal: bool) -> None:
        self.job = job
        self.dll = walk.load(dll)
        self.internal = internal
        self.may_learn = True

    def read(self, rank: Rank) -> list[Queue]:
        """One rank's failure makes its own queues unknown, and no others."""
        try:
            with inferiors.visit(rank.local_pid()):
                queues = walk.list_queues(self.dll, rank, self.internal)
                if self.may_learn and any("`mpiwhy learn`" in (queue.gap or "") for queue in queues):
                    self.learn()
                    queues = walk.list_queues(self.dll, rank, self.internal)
                return queues
        except (gdb.GdbError, gdb.error) as error:
            return [Queue(None, str(error)) for _ in mqs.OP_CLASSES]

    def learn(self) -> None:
        self.may_learn = False
        gdb.write("Learning where the MPI library keeps its queues; later looks will not need to.\n")
        gdb.flush()
        try:
            self.job.ask("learn")
        except gdb.GdbError as error:
            gdb.write(f"{error}\n", gdb.STDERR)  # the recorder may still know some queues
