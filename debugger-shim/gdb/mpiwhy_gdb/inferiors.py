"""Attaches to processes as inferiors, and preserves the user's selection while doing so."""

import contextlib
from typing import Iterator, Optional

import gdb


def execute_quietly(command: str) -> None:
    gdb.execute(f"with suppress-cli-notifications on -- {command}", to_string=True)


def local() -> dict[int, gdb.Inferior]:
    """The live processes of this machine, by pid. A core's pid or a remote one names some other process here."""
    native = {connection.num for connection in gdb.connections() if connection.type == "native"}
    return {each.pid: each for each in gdb.inferiors() if each.pid and each.connection_num in native}


def some_live_pid() -> int:
    selected, pids = gdb.selected_inferior(), local()
    if selected in pids.values():
        return selected.pid
    if selected.pid:
        raise gdb.GdbError("the mpi commands need a live process on this machine, not a core or a remote target")
    if not pids:
        raise gdb.GdbError("gdb has no process; attach to a job's launcher or to one of its ranks")
    return next(iter(pids))


def select(inferior: gdb.Inferior) -> None:
    if inferior != gdb.selected_inferior():
        execute_quietly(f"inferior {inferior.num}")


@contextlib.contextmanager
def preserve_selection() -> Iterator[None]:
    inferior = gdb.selected_inferior()
    thread: Optional[gdb.InferiorThread] = gdb.selected_thread()
    frame = gdb.selected_frame() if thread and thread.is_stopped() else None
    try:
        yield
    finally:
        select(inferior)
        if thread and thread.is_valid():
            thread.switch()
        if frame and frame.is_valid():
            frame.select()


def discard(inferior: gdb.Inferior, instead: gdb.Inferior) -> None:
    if inferior.pid:
        execute_quietly(f"detach inferiors {inferior.num}")
    select(instead)
    execute_quietly(f"remove-inferiors {inferior.num}")


def attach(pid: int) -> gdb.Inferior:
    """Selects the process's inferior, which is created if there is none."""
    earlier, inferior = gdb.selected_inferior(), local().get(pid)
    if inferior:
        select(inferior)
        return inferior
    execute_quietly("add-inferior")
    inferior = max(gdb.inferiors(), key=lambda each: each.num)
    try:
        select(inferior)
        execute_quietly(f"attach {pid}")
    except gdb.error as error:
        discard(inferior, earlier)
        raise gdb.GdbError(f"cannot attach to process {pid}: {' '.join(str(error).split())}") from None
    except KeyboardInterrupt:
        discard(inferior, earlier)
        raise
    return inferior


@contextlib.contextmanager
def temporarily_selected(pid: int) -> Iterator[None]:
    """Selects the stopped process for a while. If gdb was not attached to it before, it detaches afterwards."""
    earlier, is_temporary = gdb.selected_inferior(), pid not in local()
    if is_temporary and gdb.parameter("non-stop"):  # its threads would stop only once gdb is back at the prompt
        raise gdb.GdbError("in non-stop mode, `mpi attach` it first")
    with preserve_selection():
        inferior = attach(pid)
        try:
            if any(thread.is_running() for thread in inferior.threads()):
                raise gdb.GdbError("it is running; `interrupt` it first")
            yield
        finally:
            if is_temporary:
                discard(inferior, earlier)
