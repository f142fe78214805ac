/* A view holds one rank's communicators and their queues. The sources fill it, and the iterators list it. */
#pragma once

#include "mqd/map.h"
#include "mqd/mqsx.h"
#include "mqd/vector.h"

#include <stdbool.h>

enum { VIEW_CLASSES = mqs_unexpected_messages + 1 };

struct view_entry {
    uint64_t order; /* a library's entries are sorted by it; equal ones stay as they were added */
    mqs_status status;
    int local_peer; /* RECORD_ANY, or RECORD_NONE when unread */
    int peer; /* the same, as a world rank */
    int tag; /* or RECORD_ANY */
    bool is_probe; /* it waits among the receives, but takes no message */
    bool may_be_matched; /* a receive that is also posted in a place that cannot be read */
    bool paired; /* the merge has found it in the other view */
    int64_t bytes;
    uint64_t buffer;
    struct mqsx_entry detail;
};

struct view_comm {
    uint64_t id;
    uint64_t handle;
    uint64_t address; /* of the library's object */
    uint64_t group; /* the address of an intracommunicator's group, which duplicates may share; or 0 */
    uint32_t context; /* the library's number for the messages that arrive on it */
    uint32_t send_context; /* the same for the messages that are sent on it */
    char name[64];
    int local_rank;
    int size;
    int remote_size; /* above 0 for an intercommunicator, whose peers are in the remote group */
    bool freed; /* its handle may have been reused */
    struct vector runs; /* of struct record_run: the local group, then the remote one */
    struct vector entries[VIEW_CLASSES]; /* of struct view_entry, in matching order */
};

struct view {
    struct vector comms; /* of struct view_comm */
    struct map by_context; /* positions in `comms`, while a library's entries are added */
    bool listed[VIEW_CLASSES]; /* some source could list this class, at least in part */
    const char *unread_reason[VIEW_CLASSES]; /* why it is unknown or partial */

    /* Open MPI's communicators that are not in `comms` yet, and what is needed to read them. */
    struct vector unread_comms; /* of uint64_t, by context: an address, or 0 */
    uint32_t own_job;
    bool names_are_pointers;
};

#define FOR_EACH_VIEW_COMM(view, comm) VECTOR_FOR_EACH (struct view_comm, comm, (view)->comms)
#define FOR_EACH_ENTRY(comm, op_class, entry) \
    VECTOR_FOR_EACH (struct view_entry, entry, (comm)->entries[op_class])

static inline struct view_comm *view_comm_at(const struct view *view, size_t index)
{
    return VECTOR_AT(view->comms, struct view_comm, index);
}

static inline int view_peer_count(const struct view_comm *comm)
{
    return comm->remote_size ? comm->remote_size : comm->size;
}

/* These convert between a peer's local and world rank. They keep RECORD_ANY, and return RECORD_NONE for a
 * rank that is not a peer. */
int view_world_rank(const struct view_comm *comm, int local_peer);
int view_local_rank(const struct view_comm *comm, int world_rank);

/* Sets each entry's world peer from its local one. */
void view_find_peers(struct view_comm *comm);

void view_comm_clear(struct view_comm *comm);
void view_clear_comms(struct view *view);
void view_clear(struct view *view);
