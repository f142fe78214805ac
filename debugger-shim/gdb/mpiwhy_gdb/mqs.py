"""What the extension uses of mqd/mqs.h and mqd/mqsx.h, for ctypes."""

import ctypes
from ctypes import c_char, c_char_p, c_int, c_long, c_uint32, c_uint64, c_ulong

OK, NO_INFORMATION, END_OF_LIST = range(3)
OP_CLASSES = SENDS, RECEIVES, UNEXPECTED = range(3)

PEER_UNREAD, TAG_UNREAD, BYTES_UNREAD, INTERNAL = (1 << bit for bit in range(4))


class Communicator(ctypes.Structure):
    _fields_ = [("unique_id", c_ulong), ("local_rank", c_long), ("size", c_long), ("name", c_char * 64)]


class Operation(ctypes.Structure):
    _fields_ = [("status", c_int), ("desired_local_rank", c_long), ("desired_global_rank", c_long),
                ("tag_wild", c_int), ("desired_tag", c_long), ("desired_length", c_long), ("system_buffer", c_int),
                ("buffer", c_ulong), ("actual_local_rank", c_long), ("actual_global_rank", c_long),
                ("actual_tag", c_long), ("actual_length", c_long), ("extra_text", c_char * 64 * 5)]


class Detail(ctypes.Structure):
    """The start of struct mqsx_entry."""
    _fields_ = [("sources", c_uint32), ("flags", c_uint32), ("call", c_char_p), ("site", c_uint64)]
