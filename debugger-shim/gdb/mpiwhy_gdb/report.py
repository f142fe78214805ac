"""Prints ranks and queues in the form that the mpiwhy command does."""

import itertools
from typing import Iterable, Iterator, Sequence

import gdb

from .job import Rank
from .walk import Queue

WIDEST_COLUMN = 64  # a longer cell pushes only its own row out of line
QUEUE_NAMES = "send", "receive", "unexpected"
DIRECTIONS = "to", "from", "from"
ABSENCES = {"absent": "(exited, or not started yet)", "unseen": "(cannot be seen from here)"}


def printable(text: str) -> str:
    """A name that a job chose must not drive the terminal."""
    def escape(code: int) -> str:
        return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    return "".join(each if each.isprintable() else escape(ord(each)) for each in text)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """A column without a heading is left out."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(cell) for cell in column if len(cell) <= WIDEST_COLUMN) for column in zip(*cells)]
    for row in cells:
        line = "  ".join(cell.ljust(width) for cell, width, heading in zip(row, widths, cells[0]) if heading)
        gdb.write(f"{line.rstrip()}\n")


def phrase(ranks: Sequence[int]) -> str:
    """Ascending ranks, as "ranks 0,4-7"."""
    runs = ([rank for _, rank in run] for _, run in itertools.groupby(enumerate(ranks), lambda at: at[1] - at[0]))
    ranges = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"rank {ranges}" if len(ranks) == 1 else f"ranks {ranges}"


def remarks(said: Iterable[tuple[int, str]]) -> list[str]:
    """One line for each remark, with the ranks that it was made of."""
    ranks_by_remark: dict[str, list[int]] = {}
    for rank, remark in said:
        ranks_by_remark.setdefault(remark, []).append(rank)
    return [f"{phrase(ranks)}: {printable(remark)}" for remark, ranks in ranks_by_remark.items()]


def print_ranks(ranks: Sequence[Rank], inferiors: dict[int, gdb.Inferior]) -> None:
    worlds = "WORLD.RANK" if any(rank.world for rank in ranks) else ""
    rows: list[Sequence[object]] = [(" ", "RANK", worlds, "INFERIOR", "HOST", "PID", "PROGRAM")]
    for rank in ranks:
        inferior = inferiors.get(rank.pid) if rank.pid and rank.local else None
        rows.append(("*" if inferior == gdb.selected_inferior() else "", rank.rank, f"{rank.world}.{rank.world_rank}",
                     inferior.num if inferior else "-", rank.host or "?", rank.pid or "-",
                     ABSENCES.get(rank.presence, rank.executable or "?")))
    print_table(rows)


def gaps(queues: Sequence[Queue]) -> Iterator[str]:
    if all(queue.entries is None and queue.gap == queues[0].gap for queue in queues):
        yield f"all queues unknown: {queues[0].gap}"
        return
    if not any(queue.entries for queue in queues):
        yield "nothing in what could be read" if any(queue.gap for queue in queues) else "all queues empty"
    for name, queue in zip(QUEUE_NAMES, queues):
        if queue.gap:
            yield f"{name} queue {'unknown' if queue.entries is None else 'seen in part'}: {queue.gap}"


def print_queues(queues_by_rank: dict[int, list[Queue]]) -> None:
    rows = [(rank, name, f"{direction} {entry.peer}", *entry[1:])
            for rank, queues in queues_by_rank.items()
            for name, direction, queue in zip(QUEUE_NAMES, DIRECTIONS, queues)
            for entry in queue.entries or ()]
    notes = remarks((rank, gap) for rank, queues in queues_by_rank.items() for gap in gaps(queues))
    if rows:
        print_table([("RANK", "QUEUE", "PEER", "TAG", "BYTES", "COMMUNICATOR", "SOURCE", "CALL"), *rows])
    if rows and notes:
        gdb.write("\n")
    gdb.write("".join(f"{note}\n" for note in notes))
