"""A script for gdb that lists the attached rank's queues through a message-queue DLL, as one line of JSON.

It shares nothing with mpiwhy, and serves only what the MPI Forum's interface asks of a debugger: members are
looked up one level deep, and no extra entry point is called. The DLL is QUEUE_DLL, or the one the rank names.
"""

import ctypes
import json
import os
from ctypes import CFUNCTYPE, POINTER, byref, c_char, c_char_p, c_int, c_long, c_ulong, c_void_p

import gdb

OK, NO_INFORMATION, END_OF_LIST = range(3)
IMAGE, PROCESS = c_void_p(1), c_void_p(2)


class Communicator(ctypes.Structure):
    _fields_ = [("unique_id", c_ulong), ("local_rank", c_long), ("size", c_long), ("name", c_char * 64)]


class Operation(ctypes.Structure):
    _fields_ = [("status", c_int), ("local_rank", c_long), ("global_rank", c_long), ("tag_wild", c_int),
                ("tag", c_long), ("length", c_long), ("system_buffer", c_int), ("buffer", c_ulong),
                ("actual", c_long * 4), ("extra_text", c_char * 64 * 5)]


libc = ctypes.CDLL(None)
infos, types, kept_alive = {}, [None], []
error_text = ctypes.create_string_buffer(b"not found")


def type_sizes(_process, sizes):
    for index, size in enumerate((2, 4, 8, 8, 8)):
        sizes[index] = size


def find_symbol(_image, name, address):
    try:
        found = int(gdb.parse_and_eval(f"(unsigned long)&'{name.decode()}'"))
    except gdb.error:
        return NO_INFORMATION
    if address:
        address[0] = found
    return OK


def find_type(_image, name, _language):
    try:
        types.append(gdb.lookup_type(name.decode()).strip_typedefs())
    except gdb.error:
        return None
    return len(types) - 1


def field_offset(handle, name):
    return next((field.bitpos // 8 for field in types[handle].fields() if field.name == name.decode()), -1)


def fetch_data(_process, address, size, buffer):
    try:
        ctypes.memmove(buffer, bytes(gdb.selected_inferior().read_memory(address, size)), size)
    except gdb.MemoryError:
        return NO_INFORMATION
    return OK


def table(*functions):
    pointers = (c_void_p * len(functions))(*(ctypes.cast(function, c_void_p) for function in functions))
    kept_alive.append((functions, pointers))
    return pointers


PUT, GET = CFUNCTYPE(None, c_void_p, c_void_p), CFUNCTYPE(c_void_p, c_void_p)
BASIC_CALLBACKS = table(
    libc.malloc, libc.free, CFUNCTYPE(None, c_char_p)(print),
    CFUNCTYPE(c_void_p, c_int)(lambda _code: ctypes.addressof(error_text)),
    PUT(infos.__setitem__), GET(infos.get), PUT(infos.__setitem__), GET(infos.get))
IMAGE_CALLBACKS = table(
    CFUNCTYPE(None, c_void_p, POINTER(c_int))(type_sizes),
    CFUNCTYPE(c_int, c_void_p, c_char_p, c_int, POINTER(c_ulong))(
        lambda image, name, _language, address: find_symbol(image, name, address)),
    CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(c_ulong))(find_symbol),
    CFUNCTYPE(c_void_p, c_void_p, c_char_p, c_int)(find_type),
    CFUNCTYPE(c_int, c_void_p, c_char_p)(field_offset),
    CFUNCTYPE(c_int, c_void_p)(lambda handle: types[handle].sizeof))
PROCESS_CALLBACKS = table(
    CFUNCTYPE(c_int, c_void_p)(lambda _process: -1), GET(lambda _process: IMAGE.value),
    CFUNCTYPE(c_int, c_void_p, c_ulong, c_int, c_void_p)(fetch_data),
    CFUNCTYPE(None, c_void_p, c_void_p, c_void_p, c_int)(lambda _, old, new, size: ctypes.memmove(new, old, size)))


def operations(dll, comm):
    """They end in None if the DLL does not say that the list ends."""
    while (code := dll.mqs_next_operation(PROCESS, byref(operation := Operation()))) == OK:
        yield [comm.name.decode(), None if operation.global_rank == -1 else operation.global_rank,
               None if operation.tag_wild else operation.tag, operation.length]
    if code != END_OF_LIST:
        assert code == NO_INFORMATION
        yield None


def list_queues(dll):
    """A queue that the DLL has no information on is None, and any entries of it are under "partial"."""
    message = c_char_p()
    assert (dll.mqs_version_compatibility(), dll.mqs_dll_taddr_width()) == (2, 8)
    dll.mqs_setup_basic_callbacks(BASIC_CALLBACKS)
    assert dll.mqs_setup_image(IMAGE, IMAGE_CALLBACKS) == dll.mqs_image_has_queues(IMAGE, byref(message)) == OK
    assert dll.mqs_setup_process(PROCESS, PROCESS_CALLBACKS) == OK
    assert dll.mqs_process_has_queues(PROCESS, byref(message)) == dll.mqs_update_communicator_list(PROCESS) == OK
    code = dll.mqs_setup_communicator_iterator(PROCESS)
    queues, groups = [[None] if code == NO_INFORMATION else [] for _ in range(3)], {}
    while code == OK:
        assert dll.mqs_get_communicator(PROCESS, byref(comm := Communicator())) == OK
        if dll.mqs_get_comm_group(PROCESS, members := (c_int * comm.size)()) == OK:
            groups[comm.name.decode()] = list(members)
        for op_class, listed in enumerate(queues):
            listed += operations(dll, comm) if dll.mqs_setup_operation_iterator(PROCESS, op_class) == OK else [None]
        code = dll.mqs_next_communicator(PROCESS)
    dll.mqs_destroy_process_info(c_void_p(infos[PROCESS.value]))
    dll.mqs_destroy_image_info(c_void_p(infos[IMAGE.value]))
    names = "sends", "receives", "unexpected"
    whole = {name: None if None in listed else listed for name, listed in zip(names, queues)}
    partial = {name: list(filter(None, listed)) for name, listed in zip(names, queues) if None in listed}
    return dict(whole, groups=groups, partial=partial)


path = os.environ.get("QUEUE_DLL") or gdb.parse_and_eval("(char *)&MPIR_dll_name").string()
print("queues", json.dumps(list_queues(ctypes.CDLL(path))))
