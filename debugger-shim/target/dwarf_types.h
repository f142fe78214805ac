/* The layouts of C types, from the DWARF of the binaries that keep a process's queues. */
#pragma once

#include "target/process.h"

struct type; /* lasts as long as the binary cache */

/* By a typedef's name, a tag, or the name of one of an enum's values. NULL unless it is complete. */
struct type *type_find(struct process *process, const char *name);

/* Indexes the DWARF ahead of time, so that type_find is quick while the rank is stopped. */
void type_index_build(struct process *process);

/* In bytes; -1 when unknown. */
int64_t type_size(struct type *type);

struct member {
    uint64_t bit_offset;
    uint64_t bit_width; /* 0 for an array without a length */
};

/* `path` is like "dev.match.tag". It sees into anonymous members, and into an array's first element. */
bool type_find_member(struct type *type, const char *path, struct member *ret);

bool type_find_enumerator(struct type *type, const char *name, uint64_t *ret);
