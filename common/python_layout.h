/* Where each version of CPython keeps the fields that we read, on x86-64. The offsets are in bytes.
 * The recorder shares this module, so it uses only libc. */
#pragma once

#include <stdint.h>

/* These are the same in every supported version. */
enum {
    PY_WORD = 8,
    PY_OBJECT_TYPE = 8,
    PY_OBJECT_VALUE = 16, /* of a float, a complex, a cell or a NumPy scalar, and a module's dict */
    PY_OBJECT_SIZE = 16, /* of a tuple, a list, a dict, a str or a bytes */
    PY_BYTES_DATA = 32,
    PY_LIST_ITEMS = 24,
    PY_TYPE_NAME = 24,
    PY_TYPE_BASIC_SIZE = 32,
    PY_TYPE_STR = 136,
    PY_TYPE_FLAGS = 168,
    PY_TYPE_MEMBERS = 240,
    PY_TYPE_BASE = 256,
    PY_TYPE_DICT = 264,
    PY_TYPE_DICT_OFFSET = 288,
    PY_TYPE_MRO = 344,
    PY_THREAD_NEXT = 8,
    PY_THREAD_INTERPRETER = 16,
    PY_INSTRUCTION_BYTES = 2,
};

enum { STR_STATE = 32, STR_KIND_SHIFT = 2, STR_IS_COMPACT = 1 << 5, STR_IS_ASCII = 1 << 6 };
enum { OWNED_BY_GENERATOR = 1, OWNED_BY_C_STACK = 3 }; /* a frame's owner is the second, or any higher */

/* A field that a version lacks, or that we do not need in it, is 0. */
struct python_layout {
    int minor; /* 11 for Python 3.11 */
    struct {
        uint32_t interpreters;
    } runtime;
    struct {
        uint32_t next, threads, sys_dict;
    } interpreter;
    struct {
        uint32_t frame, c_frame, pthread, handled;
    } thread;
    /* Each call of the evaluation loop has one of these on the C stack, from 3.10 to 3.12. */
    struct {
        uint32_t frame, previous;
    } c_frame;
    struct {
        uint32_t previous, code, instruction, globals, locals, slots, is_entry, owner;
    } frame;
    struct {
        uint32_t size, file, name, first_line, flags, line_table, bytecode, first_traceable;
        uint32_t slot_names, slot_kinds, cell_names, free_names, names;
    } code;
    struct {
        uint32_t ascii_data, compact_data;
    } str;
    uint32_t tuple_items;
    uint32_t type_shared_keys;
    uint32_t exception_traceback;
};

/* Returns NULL for a version that is not supported. */
const struct python_layout *python_layout_of(int major, int minor);
