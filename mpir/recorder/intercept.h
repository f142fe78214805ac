/* Decides whether a call is the program's own, and hands it to its handler. */
#pragma once

#include "mpir/recorder/call.h"
#include "mpir/recorder/routes.h"

/* One exported name of a call: MPI_x or PMPI_x. Each forwards to the next definition of that name. */
struct entry {
    const struct call_spec *spec;
    bool is_pmpi;
    struct symbol symbol;
};

/* `arguments` has room for MAX_ARITY + 1 words. */
int intercept(struct entry *entry, word *arguments, void *return_address);
