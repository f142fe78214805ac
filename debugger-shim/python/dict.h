/* Reads the entries of a dict, or of an instance that keeps its attributes without one. */
#pragma once

#include "python/interpreter.h"

struct python_entry {
    uint64_t key, value;
};

enum { PYTHON_MAX_ENTRIES = 1 << 16 };

/* Both return struct python_entry, from no more than `limit` slots. They are empty for any other object. */
GArray *python_dict_entries(const struct python *python, uint64_t dict, size_t limit);
GArray *python_instance_entries(const struct python *python, uint64_t object);

/* Returns the value whose key is this str, or 0. */
uint64_t python_entries_find(const struct python *python, const GArray *entries, const char *name);
uint64_t python_dict_find(const struct python *python, uint64_t dict, const char *name);
