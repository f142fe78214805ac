/* Finds what each rank has recorded about a context (a communicator, window or file), and who its members
 * are. A "row" is an entry in one of the tables of mqd/record.h. */
#pragma once

#include "common/rankset.h"
#include "snapshot/history.h"

struct context_index *context_index_new(const struct snapshot *snapshot);
void context_index_free(struct context_index *index);
DEFINE_SCOPED(context_index)

/* Each of these returns the rank's own row for the context with that id, or NULL. */
const struct record_context *index_context(const struct context_index *index, int rank, uint64_t id);
const struct record_channel *index_channel(const struct context_index *index, int rank, uint64_t id,
                                           int peer);
const struct record_step *index_step(const struct context_index *index, int rank, uint64_t id, uint64_t seq);
const struct history *index_history(const struct context_index *index, int rank, uint64_t id);

/* The communicator as the DLL lists it, with or without the recorder, or NULL. */
const struct queue_comm *index_listed_comm(const struct context_index *index, int rank, uint64_t id);

/* The same, or another rank's entry if this rank's has no list of members. NULL if no entry has one. */
const struct queue_comm *index_comm_with_members(const struct context_index *index, int rank, uint64_t id);
void index_add_comm_members(const struct queue_comm *comm, rankset *members);

enum member_status {
    MEMBER_KNOWN, /* the rank has a row for the context that can be trusted */
    MEMBER_UNUSED, /* it has not used the context yet: no collectives, no messages */
    MEMBER_GONE, /* it has exited, and left no record */
    MEMBER_UNKNOWN,
};

/* What a rank's record says about a context. `context` is some other rank's row. */
enum member_status index_member_status(const struct context_index *index, int rank,
                                       const struct record_context *context);

/* The members of a context. All of them share one such object. */
struct member_list {
    rankset *sides[2]; /* the second is empty except in an intercommunicator */
    bool is_known; /* if not, both are empty, because the ranks that list the members were not read */
    bool all_recorded; /* no member is MEMBER_UNKNOWN */
    bool some_gone;
    GArray *by_position; /* of int; NULL when each member has a short list of its own */
    int first_size; /* of the first side */
};

/* In these three, `context` is the rank's own row. */
const struct member_list *index_members(struct context_index *index, int rank,
                                        const struct record_context *context);

/* The side whose members the rank sends to and receives from. */
const rankset *index_peers(struct context_index *index, int rank, const struct record_context *context);

/* The member at a position in the rank's own numbering, or RECORD_NONE. `list` is the context's. */
int index_member_at(const struct context_index *index, const struct member_list *list, int rank,
                    const struct record_context *context, int position);
