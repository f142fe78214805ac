/* Reads the basic kinds of Python object. An object is given by its address, which may be 0 or wild. */
#pragma once

#include "python/interpreter.h"

/* Bits of a type's flags. */
#define PY_INLINE_VALUES (UINT64_C(1) << 2)
#define PY_MANAGED_DICT (UINT64_C(1) << 4)
#define PY_HEAP_TYPE (UINT64_C(1) << 9)
#define PY_IS_INT (UINT64_C(1) << 24)
#define PY_IS_LIST (UINT64_C(1) << 25)
#define PY_IS_TUPLE (UINT64_C(1) << 26)
#define PY_IS_BYTES (UINT64_C(1) << 27)
#define PY_IS_STR (UINT64_C(1) << 28)
#define PY_IS_DICT (UINT64_C(1) << 29)
#define PY_IS_EXCEPTION (UINT64_C(1) << 30)
#define PY_IS_TYPE (UINT64_C(1) << 31)

/* Returns 0 if the address is not that of an object. */
uint64_t python_type_of(const struct python *python, uint64_t object);

/* Returns whether the object's type has one of these flags. */
bool python_is(const struct python *python, uint64_t object, uint64_t flags);

/* Returns whether the object is of exactly this built-in type, such as "cell". */
bool python_is_builtin(const struct python *python, uint64_t object, const char *type_name);

/* These and python_str() return NULL for anything else than they are meant for. The caller frees the text. */
char *python_c_string(const struct python *python, uint64_t address);
char *python_type_name(const struct python *python, uint64_t type);

/* Returns at most `limit` characters of a str, in UTF-8. `length_ret` gets its full length, and may be NULL.
 */
char *python_str(const struct python *python, uint64_t object, size_t limit, uint64_t *length_ret);

bool python_str_equals(const struct python *python, uint64_t object, const char *text);

/* Returns an entire bytes object, or NULL if it is longer than `limit`. */
GBytes *python_bytes(const struct python *python, uint64_t object, size_t limit);

/* Returns a str that is the name of something, interned. NULL if it is too long for that. */
const char *python_name(const struct python *python, uint64_t object);

/* The first returns 0 for anything but a tuple or a list. */
uint64_t python_sequence_length(const struct python *python, uint64_t object);
uint64_t python_sequence_item(const struct python *python, uint64_t object, uint64_t index);

/* From 3.14 a frame keeps flags in the low bits of its references. */
uint64_t python_untag(const struct python *python, uint64_t reference);
