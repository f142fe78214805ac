/* What every rank is doing and what it waits for, from the recorder or else from stacks and queues. */
#pragma once

#include "diagnose/match.h"

enum need_kind {
    NEED_MESSAGE, /* a receive or a probe */
    NEED_RECEIVE, /* a send */
    NEED_MEMBERS, /* a collective */
    NEED_LOCK,
    NEED_EPOCH, /* the other end of a window's post, start, complete or wait */
    NEED_PARTITIONS, /* a partitioned send that its own rank has not marked ready */
    NEED_START, /* MPI_Init */
    NEED_LOCAL, /* something that involves no other rank, as far as we know */
    NEED_UNSEEN, /* we could not read what it is */
};

enum outlook {
    UNDER_WAY, /* it has its partners */
    DOUBTFUL, /* it seems to lack one, but that cannot be proven */
    BLOCKED_SOFT, /* it lacks one, but MPI may let it end alone */
    BLOCKED_HARD, /* MPI's rules or the library's queues show that it needs another call */
};

/* One thing that a call waits for. The rank sets belong to the scene, and needs share them. */
struct need {
    enum need_kind kind;
    enum outlook outlook;
    int rank;
    const char *call; /* the call that began it, or NULL */
    uint64_t site;
    uint64_t comm_id;
    const struct record_context *context; /* NULL without a recorder; then `comm_name` may be known */
    const char *comm_name;
    int peer, tag;
    int64_t bytes;
    struct gathering *gathering; /* for NEED_MEMBERS */

    const rankset *awaited; /* whose doing the wait is; NULL for nobody's */
    const rankset *releasers; /* who could make that call; NULL unless it is BLOCKED_HARD */
};

enum wait_mode { WAITS_FOR_ALL, WAITS_FOR_ANY, POLLS_IN_VAIN, ENDS_MPI };

/* A thread inside an MPI call, or polling with one. */
struct wait {
    const struct thread *thread;
    const char *call; /* NULL when the stack does not name it */
    const struct location *location;
    enum wait_mode mode;
    uint64_t lasted_ns; /* 0 when unknown */
    GArray *needs; /* of struct need */
};

enum activity { WAITING, OUTSIDE, FINALIZING, EXITED, UNSEEN };

/* Why a rank counts as able to act, whatever its waits are. */
enum freedom {
    NOT_FREE,
    FREE_OUTSIDE,
    FREE_BY_CALLBACK,
    FREE_BY_THREAD,
    FREE_TO_POLL,
    FREE_UNRECORDED,
    FREE_UNREAD
};

struct actor {
    enum activity activity;
    enum freedom freedom;
    GArray *waits; /* of struct wait */
    GArray *posted; /* of struct need: unmatched receives that no call waits for; NULL for none */
    GPtrArray *outbox; /* of struct envelope: its messages that no receive has matched; NULL for none */
    rankset *alone; /* just this rank; made on first need */
};

struct scene {
    const struct snapshot *snapshot;
    int size;
    struct actor *actors;
    struct job_index *index;
    struct mail *mail;
    struct matching *matching;
    bool wants_library; /* the ledgers leave a doubt that the libraries' queues could settle */
    GHashTable *sets; /* by enum set_purpose and two numbers */
    GHashTable *gatherings; /* by context and step */
    GHashTable *locks; /* by window and target */
    GHashTable *kept_comms;
    GHashTable *internal_rendezvous; /* see collective_proof.h */
};

struct scene *scene_new(const struct snapshot *snapshot);
void scene_free(struct scene *scene);
DEFINE_SCOPED(scene)

struct wait *scene_add_wait(struct scene *scene, int rank, struct wait wait);

void scene_add_posted(struct scene *scene, const struct need *receive);

/* The need of a rank in MPI_Init. */
struct need scene_start_need(struct scene *scene, int rank);

/* Whether it is a receive that no call waits for. */
bool scene_is_only_posted(const struct scene *scene, const struct need *need);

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
rankset *scene_set(struct scene *scene, enum set_purpose purpose, uint64_t key, int64_t subkey,
                   bool *is_new_ret);
const rankset *scene_one(struct scene *scene, int rank);
const rankset *scene_world(struct scene *scene, int rank);
const rankset *scene_everyone(struct scene *scene);

static inline void actor_note_freedom(struct actor *actor, enum freedom freedom)
{
    actor->freedom = MAX(actor->freedom, freedom);
}

static inline bool need_is_transfer(const struct need *need)
{
    return need->kind == NEED_MESSAGE || need->kind == NEED_RECEIVE || need->kind == NEED_PARTITIONS;
}

static inline void need_prove(struct need *need, const rankset *releasers)
{
    need->outlook = BLOCKED_HARD;
    need->releasers = releasers;
}

static inline bool need_is_blocked(const struct need *need)
{
    return need->outlook != UNDER_WAY && need->awaited;
}

#define FOR_EACH_NEED(item, actor) \
    FOR_EACH (const struct wait, item##_wait, (actor)->waits) \
        FOR_EACH (const struct need, item, item##_wait->needs)
