"""Prints ranks and queues in the form that the mpiwhy command does."""

import itertools
from typing import Iterable, Iterator, Sequence

import gdb

from .job import Rank
from .iterate import Queue

MAX_COLUMN_WIDTH = 64  # a longer cell pushes only its own row out of line
QUEUE_NAMES = "send", "receive", "unexpected"
DIRECTIONS = "to", "from", "from"
MISSING_RANK_NOTES = {"absent": "(exited, or not started yet)", "unseen": "(cannot be seen from here)"}


def printable(text: str) -> str:
    """A name that a job chose must not send control codes to the terminal."""
    def escape(code: int) -> str:
        return f"\\x{code:02x}" if code < 0x100 else f"\\u{code:04x}"
    return "".join(each if each.isprintable() else escape(ord(each)) for each in text)


def print_table(rows: Iterable[Sequence[object]]) -> None:
    """A column without a heading is left out."""
    cells = [[printable(str(cell)) for cell in row] for row in rows]
    widths = [max(len(cell) for cell in column if len(cell) <= MAX_COLUMN_WIDTH) for column in zip(*cells)]
    for row in cells:
        line = "  ".join(cell.ljust(width) for cell, width, heading in zip(row, widths, cells[0]) if heading)
        gdb.write(f"{line.rstrip()}\n")


def format_ranks(ranks: Sequence[int]) -> str:
    """Ascending ranks, as "ranks 0,4-7"."""
    runs = ([rank for _, rank in run] for _, run in itertools.groupby(enumerate(ranks), lambda at: at[1] - at[0]))
    ranges = ",".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
    return f"rank {ranges}" if len(ranks) == 1 else f"ranks {ranges}"


def group_notes(notes: Iterable[tuple[int, str]]) -> list[str]:
    """One line for each distinct note, with the ranks that it applies to."""
    ranks_by_note: dict[str, list[int]] = {}
    for rank, note in notes:
        ranks_by_note.setdefault(note, []).append(rank)
    return [f"{format_ranks(ranks)}: {printable(note)}" for note, ranks in ranks_by_note.items()]


def print_ranks(ranks: Sequence[Rank], inferiors: dict[int, gdb.Inferior]) -> None:
    worlds = "WORLD.RANK" if any(rank.world for rank in ranks) else ""
    rows: list[Sequence[object]] = [(" ", "RANK", worlds, "INFERIOR", "HOST", "PID", "PROGRAM")]
    for rank in ranks:
        inferior = inferiors.get(rank.pid) if rank.pid and rank.local else None
        rows.append(("*" if inferior == gdb.selected_inferior() else "", rank.rank, f"{rank.world}.{rank.world_rank}",
                     inferior.num if inferior else "-", rank.host or "?", rank.pid or "-",
                     MISSING_RANK_NOTES.get(rank.presence, rank.executable or "?")))
    print_table(rows)


def queue_notes(queues: Sequence[Queue]) -> Iterator[str]:
    if all(queue.entries is None and queue.unread_reason == queues[0].unread_reason for queue in queues):
        yield f"all queues unknown: {queues[0].unread_reason}"
        return
    if not any(queue.entries for queue in queues):
        yield "nothing in what could be read" if any(queue.unread_reason for queue in queues) else "all queues empty"
    for name, queue in zip(QUEUE_NAMES, queues):
        if queue.unread_reason:
            yield f"{name} queue {'unknown' if queue.entries is None else 'seen in part'}: {queue.unread_reason}"


def print_queues(queues_by_rank: dict[int, list[Queue]]) -> None:
    rows = [(rank, name, f"{direction} {entry.peer}", *entry[1:])
            for rank, queues in queues_by_rank.items()
            for name, direction, queue in zip(QUEUE_NAMES, DIRECTIONS, queues)
            for entry in queue.entries or ()]
    notes = group_notes((rank, note) for rank, queues in queues_by_rank.items() for note in queue_notes(queues))
    if rows:
        print_table([("RANK", "QUEUE", "PEER", "TAG", "BYTES", "COMMUNICATOR", "SOURCE", "CALL"), *rows])
    if rows and notes:
        gdb.write("\n")
    gdb.write("".join(f"{note}\n" for note in notes))
