/* The size of a message. Asks MPI only the first time that a thread meets a datatype. */
#pragma once

#include "mpir/recorder/call.h"

struct message_size {
    int64_t bytes; /* -1 when unknown */
    bool dense;
};

/* Calls MPI, so never within an update. */
struct message_size datatypes_measure(const struct call *call, int64_t count, word type);

/* MPI may use a freed type's handle again. */
void datatypes_invalidate(void);
