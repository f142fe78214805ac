"""Serves the message-queue DLL's callbacks from the selected inferior."""

import ctypes
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_ulong, c_void_p
from typing import Any, Callable, Optional

import gdb

from . import mqs, symbols

IMAGE_HANDLE, PROCESS_HANDLE = 1, 2  # a host serves one of each
IMAGE, PROCESS = c_void_p(IMAGE_HANDLE), c_void_p(PROCESS_HANDLE)
LIBC = ctypes.CDLL(None)
ERROR_TEXT = ctypes.create_string_buffer(b"not found or not readable")


class Host:
    """The three tables of callbacks for one rank. It must outlive the DLL's last use of them."""

    def __init__(self, world_rank: int) -> None:
        self.failure: Optional[Exception] = None  # if set, a callback failed and the DLL's result is invalid
        self.infos: dict[int, int] = {}
        self.types: list[gdb.Type] = []  # a handle is an index plus 1
        self.functions: list[object] = []
        wrap, address = self.wrap, POINTER(c_ulong)
        put_info = wrap(self.infos.__setitem__, None, None, c_void_p, c_void_p)
        get_info = wrap(self.infos.get, None, c_void_p, c_void_p)
        self.basic_callbacks = table(
            LIBC.malloc, LIBC.free,
            wrap(lambda text: gdb.write(f"queue DLL: {text!r}\n", gdb.STDLOG), None, None, c_char_p),
            wrap(lambda code: ctypes.addressof(ERROR_TEXT), None, c_void_p, c_int),
            put_info, get_info, put_info, get_info)
        self.image_callbacks = table(
            wrap(get_type_sizes, None, None, c_void_p, POINTER(c_int)),
            wrap(lambda image, name, language, ret: find_symbol(image, name, ret), mqs.NO_INFORMATION,
                 c_int, c_void_p, c_char_p, c_int, address),
            wrap(find_symbol, mqs.NO_INFORMATION, c_int, c_void_p, c_char_p, address),
            wrap(self.find_type, None, c_void_p, c_void_p, c_char_p, c_int),
            wrap(self.field_offset, -1, c_int, c_void_p, c_char_p),
            wrap(lambda handle: self.types[handle - 1].sizeof, -1, c_int, c_void_p))
        self.process_callbacks = table(
            wrap(lambda process: world_rank, -1, c_int, c_void_p),
            wrap(lambda process: IMAGE_HANDLE, None, c_void_p, c_void_p),
            wrap(fetch_data, mqs.NO_INFORMATION, c_int, c_void_p, c_ulong, c_int, c_void_p),
            wrap(lambda process, old, new, size: ctypes.memmove(new, old, size), None,
                 None, c_void_p, c_void_p, c_void_p, c_int))

    def wrap(self, function: Callable[..., object], on_error: Optional[int], *signature: Any) -> object:
        """Catches exceptions, since ctypes would give the DLL an arbitrary result that may mean success."""
        def guarded(*arguments: object) -> object:
            try:
                return function(*arguments)
            except Exception as error:
                self.failure = error
                return on_error
        self.functions.append(CFUNCTYPE(*signature)(guarded))
        return self.functions[-1]

    def find_type(self, image: int, name: bytes, language: int) -> Optional[int]:
        found = symbols.find_type(name.decode())
        if found is None:
            return None
        self.types.append(found)
        return len(self.types)

    def field_offset(self, handle: int, field: bytes) -> int:
        member = symbols.find_member(self.types[handle - 1], field.decode())
        return member.offset if member else -1


def table(*functions: Any) -> "ctypes.Array[c_void_p]":
    return (c_void_p * len(functions))(*(ctypes.cast(function, c_void_p) for function in functions))


def get_type_sizes(process: int, ret: "ctypes.Array[c_int]") -> None:
    for index, name in enumerate(("short", "int", "long", "long long", "void *")):
        ret[index] = int(gdb.parse_and_eval(f"sizeof({name})"))


def find_symbol(image: int, name: bytes, ret: "ctypes.Array[c_ulong]") -> int:
    address = symbols.address_of(name.decode())
    if address is None:
        return mqs.NO_INFORMATION
    if ret:
        ret[0] = address
    return mqs.OK


def fetch_data(process: int, address: int, size: int, ret: int) -> int:
    try:
        if size:
            ctypes.memmove(ret, bytes(gdb.selected_inferior().read_memory(address, size)), size)
    except gdb.MemoryError:
        return mqs.NO_INFORMATION
    return mqs.OK
