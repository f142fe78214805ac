/* Finds the size of a message, and the name of its datatype. Each thread caches what MPI has said about a
 * datatype. */
#pragma once

#include "mpir/recorder/call.h"

struct message_size {
    int64_t bytes; /* -1 when unknown */
    bool dense;
};

/* Calls MPI, so do not use it within an update. */
struct message_size datatypes_measure(const struct call *call, int64_t count, word type);

/* Returns a name that lasts for ever, or NULL. The type must just have been measured as not empty. */
const char *datatypes_name(const struct call *call, word type);

/* Call it when a type is freed, because MPI may use its handle again. */
void datatypes_invalidate(void);
