/* What every rank is doing and what it waits for, from the recorder or else from stacks and queues. */
#pragma once

#include "diagnose/match.h"

enum dependency_kind {
    DEP_RECEIVE, /* a receive or a probe */
    DEP_SEND, /* a send */
    DEP_COLLECTIVE, /* a collective */
    DEP_LOCK,
    DEP_EPOCH, /* the other end of a window's post, start, complete or wait */
    DEP_PARTITIONS, /* a partitioned send that its own rank has not marked ready */
    DEP_INIT, /* MPI_Init */
    DEP_LOCAL, /* something that involves no other rank, as far as we know */
    DEP_UNKNOWN, /* we could not read what it is */
};

enum block_status {
    NOT_BLOCKED, /* it has its partners */
    MAYBE_BLOCKED, /* it seems to lack one, but that cannot be proven */
    BLOCKED_UNPROVEN, /* it lacks one, but MPI may let it end alone */
    BLOCKED_PROVEN, /* MPI's rules or the library's queues show that it needs another call */
};

/* One thing that a call waits for. The rank sets belong to the scene, and needs share them. */
struct dependency {
    enum dependency_kind kind;
    enum block_status status;
    int rank;
    const char *call; /* the call that began it, or NULL */
    uint64_t site;
    uint64_t comm_id;
    const struct record_context *context; /* NULL without a recorder; then `comm_name` may be known */
    const char *comm_name;
    int peer, tag;
    int64_t bytes;
    struct collective_instance *collective; /* for DEP_COLLECTIVE */

    const rankset *awaited; /* whose doing the wait is; NULL for nobody's */
    const rankset *required_ranks; /* who could make that call; NULL unless it is BLOCKED_PROVEN */
};

enum wait_mode { WAITS_FOR_ALL, WAITS_FOR_ANY, WAITS_BY_POLLING, WAITS_IN_FINALIZE };

/* A thread inside an MPI call, or polling with one. */
struct wait {
    const struct thread *thread;
    const char *call; /* NULL when the stack does not name it */
    const struct location *location;
    enum wait_mode mode;
    uint64_t lasted_ns; /* 0 when unknown */
    GArray *deps; /* of struct dependency */
};

enum activity {
    ACTIVITY_WAITING,
    ACTIVITY_OUTSIDE_MPI,
    ACTIVITY_FINALIZING,
    ACTIVITY_EXITED,
    ACTIVITY_UNREAD,
    ACTIVITY_COUNT
};

/* Why a rank counts as able to act, whatever its waits are. */
enum can_act_reason {
    CAN_ACT_ONLY_IF_UNBLOCKED,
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
    rankset *alone; /* just this rank; made on first need */
};

struct wait_state {
    const struct snapshot *snapshot;
    int size;
    struct rank_state *ranks;
    struct context_index *index;
    struct unreceived *unreceived;
    struct matching *matching;
    bool needs_library_queues; /* the ledgers leave a doubt that the libraries' queues could settle */
    GHashTable *sets; /* by enum set_purpose and two numbers */
    GHashTable *collectives; /* by context and step */
    GHashTable *locks; /* by window and target */
    GHashTable *long_comms;
    GHashTable *internal_rendezvous; /* see collective_proof.h */
};

struct wait_state *wait_state_new(const struct snapshot *snapshot);
void wait_state_free(struct wait_state *state);
DEFINE_SCOPED(wait_state)

struct wait *wait_state_add_wait(struct wait_state *state, int rank, struct wait wait);

void wait_state_add_posted(struct wait_state *state, const struct dependency *receive);

/* The need of a rank in MPI_Init. */
struct dependency wait_state_init_dependency(struct wait_state *state, int rank);

/* Whether it is a receive that no call waits for. */
bool wait_state_is_only_posted(const struct wait_state *state, const struct dependency *dep);

enum set_purpose {
    SET_EVERYONE,
    SET_WORLD,
    SET_LATE,
    SET_IDLE,
    SET_FINALIZING,
    SET_BEHIND,
    SET_AWAITED_BY_LIBRARY,
    SET_COMM,
    SET_HOLDERS,
    SET_SURE_HOLDERS,
    SET_HOLDERS_ON_HOST
};

/* A set that is made once. The caller fills it when `is_new_ret` says so. */
rankset *wait_state_cached_set(struct wait_state *state, enum set_purpose purpose, uint64_t key,
                               int64_t subkey, bool *is_new_ret);
const rankset *wait_state_single_rank(struct wait_state *state, int rank);
const rankset *wait_state_world(struct wait_state *state, int rank);
const rankset *wait_state_all_ranks(struct wait_state *state);

/* A new set: whom the ranks' blocked dependencies wait for. `kinds` has a bit for each kind that counts. */
rankset *wait_state_awaited_by(const struct wait_state *state, const rankset *ranks, unsigned kinds);

static inline void rank_state_set_can_act(struct rank_state *rank_state, enum can_act_reason can_act)
{
    rank_state->can_act = MAX(rank_state->can_act, can_act);
}

static inline bool dep_is_p2p(const struct dependency *dep)
{
    return dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND || dep->kind == DEP_PARTITIONS;
}

static inline void dep_set_proven(struct dependency *dep, const rankset *required_ranks)
{
    dep->status = BLOCKED_PROVEN;
    dep->required_ranks = required_ranks;
}

static inline bool dep_is_blocked(const struct dependency *dep)
{
    return dep->status != NOT_BLOCKED && dep->awaited;
}

#define FOR_EACH_DEP(item, rank_state) \
    FOR_EACH (const struct wait, item##_wait, (rank_state)->waits) \
        FOR_EACH (const struct dependency, item, item##_wait->deps)
