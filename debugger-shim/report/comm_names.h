/* Names a communicator, window or file for a reader: by the name that the program gave it, else by the line
 * that created it, else by its members. */
#pragma once

#include "report/format_waits.h"

/* Returns false for a name that an MPI library or our DLL has made up, such as "comm d195". */
bool comm_name_is_given(const char *name);

/* `listed_name` is the name in the rank's queues, or NULL. */
const char *fmt_comm(struct formatter *fmt, int rank, uint64_t id, const char *listed_name);
const char *fmt_comm_of_dep(struct formatter *fmt, const struct dependency *dep);
const char *fmt_comm_of_message(struct formatter *fmt, const struct envelope *message);

/* Such as "580 communicators created at grid.c:14". The dependency is on one of them. */
const char *fmt_many_comms(struct formatter *fmt, const struct dependency *dep, size_t count);

/* Returns whether the dependency's communicator numbers some member differently than the report does. */
bool comm_is_renumbered(const struct wait_state *state, const struct dependency *dep);
