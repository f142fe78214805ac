"""The commands, and their arguments. gdb shows each class's docstring as its help."""

import inspect
from pathlib import Path
from typing import NamedTuple, Optional

import gdb

from . import inferiors, queue_reader, report
from .job import Job, ranks_option


class Arguments(NamedTuple):
    ranks: Optional[str]
    internal: bool


class Mpi(gdb.Command):
    """Inspect the MPI job of the selected process.
    That process may be mpiwhy-run, the job's launcher or any rank.
    RANKS is a set such as 0,4-7, or "all"."""

    def __init__(self) -> None:
        self.__doc__ = inspect.getdoc(self)
        super().__init__("mpi", gdb.COMMAND_STATUS, gdb.COMPLETE_COMMAND, prefix=True)

    def invoke(self, argument: str, from_tty: bool) -> None:
        if argument:
            raise gdb.GdbError(f"there is no `mpi {argument}`; `help mpi` lists the commands")
        gdb.execute("help mpi")


class Subcommand(gdb.Command):
    takes_ranks = True
    takes_all = False

    def __init__(self, mpiwhy: Path, dll: Path) -> None:
        self.__doc__ = inspect.getdoc(self)
        self.name = f"mpi {type(self).__name__.lower()}"
        self.mpiwhy, self.dll = mpiwhy, dll
        super().__init__(self.name, gdb.COMMAND_STATUS, gdb.COMPLETE_NONE)

    def parse(self, argument: str) -> Arguments:
        self.dont_repeat()
        ranks, internal = None, False
        for word in argument.split():
            if word == "--all" and self.takes_all:
                internal = True
            elif self.takes_ranks and ranks is None and not word.startswith("--"):
                ranks = word
            else:
                raise gdb.GdbError(f"`{self.name}` cannot take '{word}'; see `help {self.name}`")
        return Arguments(ranks, internal)


class Ranks(Subcommand):
    """List the job's ranks, each with its inferior.
    Usage: mpi ranks [RANKS]
    A star marks the selected one."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        chosen = self.parse(argument).ranks or "all"
        report.print_ranks(Job(self.mpiwhy).ranks(chosen), inferiors.local())


class Attach(Subcommand):
    """Make each of these ranks an inferior, and select the first.
    Usage: mpi attach RANKS
    RANKS is a set such as 0,4-7, or "all". A rank that is an inferior already
    stays one, so "mpi attach 3" also switches to rank 3.
    Ranks wait for each other, so this turns schedule-multiple on: "continue"
    and "next" then resume every inferior."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        chosen = self.parse(argument).ranks
        if not chosen:
            raise gdb.GdbError("which ranks? Give a set such as 0,4-7, or all")
        attach_ranks(Job(self.mpiwhy), chosen)


def attach_ranks(job: Job, chosen: str) -> None:
    attached, failures = {}, []
    for rank in job.ranks(chosen):
        try:
            attached[rank] = inferiors.attach(job.local_pid(rank))
        except gdb.GdbError as error:
            failures.append((rank.rank, str(error)))
    if attached:
        gdb.set_parameter("schedule-multiple", True)
        inferiors.select(next(iter(attached.values())))
        report.print_ranks(list(attached), inferiors.local())
    if failures:
        raise gdb.GdbError("; ".join(report.group_notes(failures)))


class Queues(Subcommand):
    """Show the ranks' send, receive and unexpected queues.
    Usage: mpi queues [--all] [RANKS]
    --all adds MPI's own messages. A rank that is not an inferior is attached
    only while it is read. A queue that cannot be read is reported as unknown."""
    takes_all = True

    def invoke(self, argument: str, from_tty: bool) -> None:
        chosen, internal = self.parse(argument)
        job = Job(self.mpiwhy)
        reader = queue_reader.Reader(job, self.dll, internal)
        report.print_queues({rank.rank: reader.read(rank) for rank in job.ranks(chosen or "all")})


class Stacks(Subcommand):
    """Show the ranks' stacks, merged into one tree.
    Usage: mpi stacks [--all] [RANKS]
    --all adds MPI's own frames and threads."""
    takes_all = True

    def invoke(self, argument: str, from_tty: bool) -> None:
        chosen, internal = self.parse(argument)
        gdb.write(Job(self.mpiwhy).run("stacks", *ranks_option(chosen or "all"), *(["--all"] if internal else [])))


class Print(Subcommand):
    """Show the values that variables have on the ranks, grouped by value.
    Usage: mpi print NAME... [RANKS]
    NAME is as for `mpiwhy print`, such as step, grid.nx, x[3] or main::i. It is
    looked for in each rank's own stack, whichever frame is selected."""

    def invoke(self, argument: str, from_tty: bool) -> None:
        names = argument.split()
        has_ranks = len(names) > 1 and (names[-1][0].isdigit() or names[-1] == "all")
        chosen = names.pop() if has_ranks else "all"
        self.dont_repeat()
        if not names or any(name[0] == "-" or name[0].isdigit() for name in names):
            raise gdb.GdbError("which variables? Write `mpi print NAME... [RANKS]`")
        gdb.write(Job(self.mpiwhy).run("print", *names, *ranks_option(chosen)))


class Why(Subcommand):
    """Explain why the job hangs: which rank, which line, which message.
    Usage: mpi why
    A rank that gdb has stopped cannot show whether its call would end by itself.
    So the verdict may be "stalled" where mpiwhy proves a deadlock in the running job."""
    takes_ranks = False

    def invoke(self, argument: str, from_tty: bool) -> None:
        self.parse(argument)
        gdb.write(Job(self.mpiwhy).run("diagnose"))


def register(mpiwhy: Path, dll: Path) -> None:
    Mpi()
    for command in Subcommand.__subclasses__():
        command(mpiwhy, dll)
