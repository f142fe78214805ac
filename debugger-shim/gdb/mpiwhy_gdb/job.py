"""The job that gdb is debugging, as the mpiwhy command sees it."""

import json
import subprocess
from pathlib import Path
from typing import NamedTuple, Optional

import gdb

from . import inferiors

MAX_REMOTE_HINTS = 4  # after so many, one note covers all the other remote ranks


class Rank(NamedTuple):
    rank: int
    world: int
    world_rank: int
    host: Optional[str]
    pid: Optional[int]
    executable: Optional[str]
    presence: str
    local: bool


class Job:
    def __init__(self, mpiwhy: Path) -> None:
        self.mpiwhy = mpiwhy
        self.pid = inferiors.some_live_pid()
        self.remote_hints = 0

    def local_pid(self, rank: Rank) -> int:
        """A pid from another machine would name some other process here."""
        if not rank.pid:
            raise gdb.GdbError("it has exited, or not started yet" if rank.presence == "absent"
                               else "it cannot be seen from here")
        if rank.local:
            return rank.pid
        self.remote_hints += 1
        if self.remote_hints > MAX_REMOTE_HINTS:
            raise gdb.GdbError("on other nodes too; `mpi ranks` shows each host and pid")
        how = ", through ssh or srun --overlap --pty" if self.remote_hints == 1 else ""
        raise gdb.GdbError(f"it is on {rank.host}, so run `gdb -p {rank.pid}` there{how}")

    def run(self, command: str, *options: str) -> str:
        """Returns what an mpiwhy command prints. A verdict of `unknown` counts too, despite its exit status."""
        try:
            done = subprocess.run([str(self.mpiwhy), command, str(self.pid), *options], stdin=subprocess.DEVNULL,
                                  capture_output=True, encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            raise gdb.GdbError(f"cannot run {self.mpiwhy}: {error.strerror}; install mpiwhy again") from None
        if done.stdout and done.returncode >= 0:
            return done.stdout
        errors = done.stderr.splitlines() or [f"`mpiwhy {command}` ended with status {done.returncode}"]
        raise gdb.GdbError(errors[-1].removeprefix("mpiwhy: "))

    def ranks(self, chosen: str) -> list[Rank]:
        rows = json.loads(self.run("ranks", "--json", *ranks_option(chosen)))["ranks"]
        return [Rank(*(row[key] for key in Rank._fields)) for row in rows]


def ranks_option(ranks: str) -> list[str]:
    """mpiwhy's options for a set such as 0,4-7, or `all`."""
    return [] if ranks == "all" else [f"--ranks={ranks}"]
