/* Evaluates DWARF expressions, for unwind rules and for the locations of variables. A corrupt one fails. */
#pragma once

#include "target/thread_copy.h"

#include <elfutils/libdw.h>

struct dwarf_expression {
    const Dwarf_Op *ops;
    size_t count;
    Dwarf_Attribute attribute; /* that it came from; zero for an unwind rule */
};

/* What an expression may refer to. Each pointer may be NULL, and each address is 0 when it is unknown. */
struct dwarf_context {
    const struct registers *registers;
    const struct thread_copy *copy;
    struct process *process; /* for the memory that is not in the copy */
    uint64_t bias; /* add it to DWARF's addresses to get the process's */
    uint64_t cfa, frame_base, object;
    /* Finds the value that a register had when the function was entered. */
    bool (*entry_value)(const struct dwarf_context *context, uint64_t number, uint64_t *ret);
};

enum dwarf_result {
    DWARF_ADDRESS, /* what is left on the stack, which as a location is an address */
    DWARF_VALUE, /* of an object that is not in memory */
    DWARF_NO_REGISTER, /* it needs a register whose value is unknown */
    DWARF_NO_MEMORY,
    DWARF_NO_VALUE, /* the program has not kept what it needs */
    DWARF_UNSUPPORTED, /* or corrupt */
};

static inline bool dwarf_result_is_known(enum dwarf_result result)
{
    return result == DWARF_ADDRESS || result == DWARF_VALUE;
}

/* The caller deals with DW_OP_piece and DW_OP_implicit_value. */
enum dwarf_result dwarf_expression_evaluate(const struct dwarf_expression *expression,
                                            const struct dwarf_context *context, uint64_t *ret);

/* Reads from the stack copy if the bytes are in it, and else from the process. */
bool dwarf_context_read(const struct dwarf_context *context, uint64_t address, void *buffer, size_t size);
