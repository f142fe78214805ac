/* Finds the CPython in a process, and checks that we know its layout. */
#pragma once

#include "common/python_layout.h"
#include "target/process.h"

struct python {
    struct process *process;
    const struct module *module; /* the executable, or libpython */
    const char *unread_reason; /* why nothing can be read of this interpreter; interned, or NULL */
    struct python_layout layout;
    uint64_t runtime, code_type, none, true_, false_; /* the addresses of _PyRuntime and of some objects */

    GHashTable *codes; /* of struct python_code */
    size_t code_bytes; /* how much has been copied for those */
    GHashTable *static_types; /* see object.c */
    GHashTable *paths; /* from the file of a code object to its absolute path */
};

/* Returns NULL for a process without CPython. The process must outlast the result. */
struct python *python_new(struct process *process);
void python_free(struct python *python);

/* Returns the address of one of the interpreter's symbols, or 0. */
uint64_t python_symbol(const struct python *python, const char *name);

/* These return 0 for memory that cannot be read. */
uint64_t python_word(const struct python *python, uint64_t address);
int32_t python_int32(const struct python *python, uint64_t address);
uint8_t python_byte(const struct python *python, uint64_t address);

/* Returns a word of a structure that has been copied. */
static inline uint64_t python_word_in(const char *copy, size_t offset)
{
    uint64_t word;
    memcpy(&word, copy + offset, sizeof word);
    return word;
}
