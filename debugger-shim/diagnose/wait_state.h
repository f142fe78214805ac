/* What every rank is doing and whom it waits for. The proof of deadlock and the causes both work on this.
 *
 * A rank has one wait for each thread that is in an MPI call. A wait has one dependency for each operation
 * that the call covers: one for MPI_Recv, and one for each request of MPI_Waitall. */
#pragma once

#include "diagnose/match.h"
#include "snapshot/library.h"

enum dependency_kind {
    DEP_RECEIVE, /* or a probe */
    DEP_SEND,
    DEP_COLLECTIVE,
    DEP_LOCK,
    DEP_EPOCH, /* a window's post, start, complete or wait */
    DEP_PARTITIONS, /* a partitioned send that its own rank has not marked ready */
    DEP_INIT,
    DEP_LOCAL, /* it involves no other rank, as far as we know */
    DEP_UNKNOWN, /* we could not read what it is */
};

/* In rising order of certainty. Only the last counts in a proof. */
enum block_status {
    NOT_BLOCKED, /* its partners have made their calls */
    MAYBE_BLOCKED, /* we cannot tell whether they have */
    BLOCKED_UNPROVEN, /* a partner is missing, but the operation may still complete, as an eager send does */
    BLOCKED_PROVEN, /* MPI's rules or the library's queues show that it needs another MPI call */
};

struct dependency {
    enum dependency_kind kind;
    enum block_status status;
    int rank;
    const char *call; /* the call that began the operation, such as MPI_Irecv, or NULL */
    uint64_t site;
    uint64_t comm_id;
    const struct record_context *context; /* NULL without the recorder; then `comm_name` may be known */
    const char *comm_name;
    int peer, tag;
    int64_t bytes;
    struct collective *collective; /* for DEP_COLLECTIVE */

    /* These sets belong to the wait state, and many dependencies may share one. */
    const rankset *awaited; /* our best guess at who delays it, for the causes; NULL for nobody */
    const rankset *required_ranks; /* for the proof: whose call it needs; NULL unless BLOCKED_PROVEN */
};

enum wait_mode { WAITS_FOR_ALL, WAITS_FOR_ANY, WAITS_BY_POLLING, WAITS_IN_FINALIZE };

/* A thread that is inside an MPI call, or in a loop of polls. */
struct wait {
    const struct thread *thread;
    const char *call; /* NULL when the stack does not name it */
    const struct location *location;
    enum wait_mode mode;
    uint64_t lasted_ns; /* 0 when unknown */
    const char *library_call; /* what the user wrote, such as H5Fclose or allreduce; NULL for `call` itself */
    const struct library *library; /* the one that `library_call` belongs to; NULL when unknown */
    GArray *deps; /* of struct dependency */
    GArray *mpi_deps; /* for the proof: the same, unless library_collectives.h has replaced those */
};

enum activity {
    ACTIVITY_WAITING,
    ACTIVITY_OUTSIDE_MPI,
    ACTIVITY_FINALIZING,
    ACTIVITY_GONE,
    ACTIVITY_UNREAD,
    ACTIVITY_COUNT
};

/* Why a rank may make another MPI call even if its waits never end. Of several reasons, the last is kept. */
enum can_act_reason {
    CAN_ACT_ONLY_IF_UNBLOCKED, /* there is no such reason */
    CAN_ACT_OUTSIDE_MPI,
    CAN_ACT_IN_CALLBACK,
    CAN_ACT_IN_OTHER_THREAD,
    CAN_ACT_AFTER_POLL,
    CAN_ACT_UNRECORDED,
    CAN_ACT_UNREAD
};

struct rank_state {
    enum activity activity;
    enum can_act_reason can_act;
    GArray *waits; /* of struct wait */
    GArray *posted; /* of struct dependency: unmatched receives that no call waits for; NULL for none */
    GPtrArray *outgoing; /* of struct envelope: its messages that no receive has matched; NULL for none */
    rankset *only_self; /* see wait_state_single_rank() */
};

struct wait_state {
    const struct snapshot *snapshot;
    int size;
    struct rank_state *ranks;
    struct context_index *index;
    struct unreceived *unreceived;
    struct matching *matching;
    bool needs_library_queues; /* the message counts leave a doubt that MPI's queues could remove */
    GHashTable *sets; /* see wait_state_cached_set() */
    GHashTable *collectives; /* by context id and sequence number */
    GHashTable *private_comms; /* see private_comms.h */
    GHashTable *out_of_step; /* see out_of_step.h */
    GHashTable *locks; /* see locks.h */
    GHashTable *internal_rendezvous; /* collectives' own unmatched sends; see collective_proof.h */
};

struct wait_state *wait_state_new(const struct snapshot *snapshot);
void wait_state_free(struct wait_state *state);
DEFINE_SCOPED(wait_state)

/* Whether the dependency is a receive that no call waits for. */
bool wait_state_is_only_posted(const struct wait_state *state, const struct dependency *dep);

/* A new set: whom the ranks' blocked dependencies wait for. `kinds` has a bit for each kind that counts. */
rankset *wait_state_awaited_by(const struct wait_state *state, const rankset *ranks, unsigned kinds);

static inline const struct wait *rank_state_find_wait(const struct rank_state *rank_state, pid_t tid)
{
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (wait->thread->tid == tid)
            return wait;
    return NULL;
}

static inline bool dep_is_p2p(const struct dependency *dep)
{
    return dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND || dep->kind == DEP_PARTITIONS;
}

/* Whether it seems to wait for another rank's call. This need not be proven. */
static inline bool dep_is_blocked(const struct dependency *dep)
{
    return dep->status != NOT_BLOCKED && dep->awaited;
}

#define FOR_EACH_DEP(item, rank_state) \
    FOR_EACH (const struct wait, item##_wait, (rank_state)->waits) \
        FOR_EACH (const struct dependency, item, item##_wait->deps)

static inline bool rank_state_is_blocked_by(const struct rank_state *rank_state, enum dependency_kind kind)
{
    FOR_EACH_DEP (dep, rank_state)
        if (dep->kind == kind && dep_is_blocked(dep))
            return true;
    return false;
}

static inline bool rank_state_has_unknown_dep(const struct rank_state *rank_state)
{
    FOR_EACH_DEP (dep, rank_state)
        if (dep->kind == DEP_UNKNOWN)
            return true;
    return false;
}

/* The rest is for the files that fill in the wait state. */

void wait_state_add_posted(struct wait_state *state, const struct dependency *receive);

/* The dependency of a rank in MPI_Init, which waits for the ranks that have not called it. */
struct dependency wait_state_init_dependency(struct wait_state *state, int rank);

/* The kinds of rank set that many dependencies share, and that are therefore built only once. */
enum set_purpose {
    SET_WORLD,
    SET_BEFORE_INIT,
    SET_NOT_PROGRESSING,
    SET_FINALIZING,
    SET_BEHIND,
    SET_REQUIRED_BY_LIBRARY,
    SET_COMM,
    SET_LOCK_REQUESTERS,
    SET_LOCK_HOLDERS,
    SET_LOCK_HOLDERS_ON_NODE
};

/* Returns the one set with this purpose and key, which the caller fills if it is new. Ranks that wait for
 * the same ranks thus share a set, which keeps time and memory linear in the size of the job. */
rankset *wait_state_cached_set(struct wait_state *state, enum set_purpose purpose, uint64_t key,
                               int64_t subkey, bool *is_new_ret);
const rankset *wait_state_single_rank(struct wait_state *state, int rank);
const rankset *wait_state_world(struct wait_state *state, int rank);

static inline void rank_state_set_can_act(struct rank_state *rank_state, enum can_act_reason can_act)
{
    rank_state->can_act = MAX(rank_state->can_act, can_act);
}

static inline void dep_set_proven(struct dependency *dep, const rankset *required_ranks)
{
    dep->status = BLOCKED_PROVEN;
    dep->required_ranks = required_ranks;
}
