"""Lists the selected inferior's queues through our message-queue DLL, inside gdb."""

import contextlib
import ctypes
import dataclasses
import signal
from ctypes import byref, c_char_p, c_size_t, c_void_p
from pathlib import Path
from typing import Iterator, NamedTuple, Optional

import gdb

from . import mqs, symbols
from .callbacks import IMAGE, IMAGE_HANDLE, PROCESS, PROCESS_HANDLE, Host
from .job import Rank


class Entry(NamedTuple):
    """A peer or tag is a number, "any", or "?" when it could not be read."""
    peer: str
    tag: str
    length: str
    comm: str
    sources: str
    call: str


@dataclasses.dataclass
class Queue:
    entries: Optional[list[Entry]]  # None when unknown
    unread_reason: Optional[str]  # why it is unknown, or seen only in part


def load(path: Path) -> ctypes.CDLL:
    try:
        dll = ctypes.CDLL(str(path))
    except OSError as error:
        raise gdb.GdbError(f"cannot load {error}; install mpiwhy again") from None
    dll.mqs_dll_error_string.restype = dll.mqsx_queue_gap.restype = dll.mqsx_source_name.restype = c_char_p
    return dll


def text(raw: bytes) -> str:
    return raw.decode(errors="backslashreplace")


def expect(dll: ctypes.CDLL, code: int, wanted: int = mqs.OK) -> None:
    if code != wanted:
        raise gdb.GdbError(text(dll.mqs_dll_error_string(code)))


@contextlib.contextmanager
def interrupts_deferred() -> Iterator[None]:
    """Ctrl-C in a callback cannot unwind through the DLL. The DLL bounds every list, so the wait ends."""
    earlier = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, earlier)


@contextlib.contextmanager
def session(dll: ctypes.CDLL, world_rank: int) -> Iterator[None]:
    host, message = Host(world_rank), c_char_p()
    dll.mqs_setup_basic_callbacks(host.basic_callbacks)
    with contextlib.ExitStack() as cleanup:
        expect(dll, dll.mqs_setup_image(IMAGE, host.image_callbacks))
        cleanup.callback(dll.mqs_destroy_image_info, c_void_p(host.infos[IMAGE_HANDLE]))
        expect(dll, dll.mqs_image_has_queues(IMAGE, byref(message)))
        expect(dll, dll.mqs_setup_process(PROCESS, host.process_callbacks))
        cleanup.callback(dll.mqs_destroy_process_info, c_void_p(host.infos[PROCESS_HANDLE]))
        expect(dll, dll.mqs_process_has_queues(PROCESS, byref(message)))
        yield
    if host.failure:
        raise gdb.GdbError(f"gdb could not answer the DLL: {host.failure}")


def format_sources(dll: ctypes.CDLL, sources: int) -> str:
    return "+".join(text(dll.mqsx_source_name(bit)) for bit in range(sources.bit_length()) if sources >> bit & 1)


def format_call(detail: mqs.Detail) -> str:
    if detail.flags & mqs.INTERNAL:
        return "MPI's own"
    if not detail.call:
        return "-"
    location = symbols.call_site(detail.site) if detail.site else None
    return f"{text(detail.call)} at {location}" if location else text(detail.call)


def operations(dll: ctypes.CDLL, rank: Rank, comm: mqs.Communicator) -> Iterator[Entry]:
    operation, detail = mqs.Operation(), mqs.Detail()

    def format_field(value: int, wild: bool, unread_flag: int) -> str:
        return "?" if detail.flags & unread_flag else "any" if wild else str(value)

    while (code := dll.mqs_next_operation(PROCESS, byref(operation))) == mqs.OK:
        expect(dll, dll.mqsx_get_entry(PROCESS, byref(detail), c_size_t(ctypes.sizeof(detail))))
        peer = operation.desired_global_rank
        if peer < 0 <= operation.desired_local_rank:  # a rank of another world, not a wildcard
            detail.flags |= mqs.PEER_UNREAD
        yield Entry(peer=format_field(rank.rank - rank.world_rank + peer, peer < 0, mqs.PEER_UNREAD),
                    tag=format_field(operation.desired_tag, operation.tag_wild, mqs.TAG_UNREAD),
                    length=format_field(operation.desired_length, False, mqs.BYTES_UNREAD),
                    comm=text(comm.name),
                    sources=format_sources(dll, detail.sources),
                    call=format_call(detail))
    expect(dll, code, mqs.END_OF_LIST)


def list_queue(dll: ctypes.CDLL, rank: Rank, op_class: int) -> Queue:
    entries: list[Entry] = []
    comm, comms = mqs.Communicator(), 0
    code = dll.mqs_setup_communicator_iterator(PROCESS)
    while code == mqs.OK:
        expect(dll, dll.mqs_get_communicator(PROCESS, byref(comm)))
        comms += 1
        code = dll.mqs_setup_operation_iterator(PROCESS, op_class)
        if code == mqs.OK:
            entries += operations(dll, rank, comm)
            code = dll.mqs_next_communicator(PROCESS)
    reason = dll.mqsx_queue_gap(PROCESS, op_class)
    if code == mqs.END_OF_LIST and (comms or not reason):
        return Queue(entries, reason and text(reason))
    return Queue(None, text(reason or dll.mqs_dll_error_string(code)))


def list_queues(dll: ctypes.CDLL, rank: Rank, internal: bool) -> tuple[list[Queue], bool]:
    """Also returns whether the library's layout has yet to be learned."""
    with gdb.with_parameter("language", "c"), interrupts_deferred(), session(dll, rank.world_rank):
        needs_learning = dll.mqsx_prepare(PROCESS) == mqs.NO_INFORMATION
        dll.mqsx_show_internal(PROCESS, internal)
        dll.mqsx_show_partial(PROCESS, True)
        expect(dll, dll.mqs_update_communicator_list(PROCESS))
        return [list_queue(dll, rank, op_class) for op_class in mqs.OP_CLASSES], needs_learning
