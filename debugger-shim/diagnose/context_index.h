/* Finds the rows that different ranks keep about one context. */
#pragma once

#include "diagnose/groups.h"

/* What one rank's record says about a context. */
enum member_status {
    MEMBER_KNOWN,
    MEMBER_UNUSED, /* the rank has not used it yet: no steps, no messages */
    MEMBER_GONE, /* it has exited, and left no record */
    MEMBER_UNKNOWN,
};

struct context_index;

struct context_index *context_index_new(const struct snapshot *snapshot);
void context_index_free(struct context_index *index);
DEFINE_SCOPED(context_index)

/* The rank's own row for the context, or NULL. */
const struct record_context *index_context(const struct context_index *index, int rank, uint64_t id);
const struct record_channel *index_channel(const struct context_index *index, int rank, uint64_t id,
                                           int peer);
const struct record_step *index_step(const struct context_index *index, int rank, uint64_t id,
                                     uint64_t number);

/* The communicator as the DLL lists it, with or without a recorder. NULL for none. */
const struct queue_comm *index_listed_comm(const struct context_index *index, int rank, uint64_t id);

/* `context` is some other rank's row. */
enum member_status index_member_status(const struct context_index *index, int rank,
                                       const struct record_context *context);

/* `context` is the rank's own row. */
const struct group *index_group(struct context_index *index, int rank, const struct record_context *context);
