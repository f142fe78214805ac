#include "diagnose/context_index.h"

#include "common/hash3.h"

/* A rank's table is searched from its end, unless it is longer than this. Then its rows are hashed. */
enum { SHORT_TABLE = 32 };

struct context_index {
    const struct snapshot *snapshot;
    GHashTable *contexts; /* by id and rank */
    GHashTable *comms; /* by id and rank */
    GHashTable *channels; /* by id, rank and peer */
    GHashTable *steps; /* by id, rank and number */
    struct groups *groups;
};

static bool is_long(const struct record_rows *table)
{
    return table && table->len > SHORT_TABLE;
}

static void hash_long_tables(const struct context_index *index, int i)
{
    const struct rank *rank = snapshot_rank(index->snapshot, i);
    struct record_rows *const *record = rank->queues.record;
    if (is_long(record[RECORD_CONTEXTS]))
        FOR_EACH (const struct record_context, context, record[RECORD_CONTEXTS])
            hash3_set(index->contexts, context->id, i, 0, (void *)context);
    if (rank->queues.comms && rank->queues.comms->len > SHORT_TABLE)
        FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
            hash3_set(index->comms, comm->id, i, 0, (void *)comm);
    if (is_long(record[RECORD_CHANNELS]))
        FOR_EACH (const struct record_channel, channel, record[RECORD_CHANNELS])
            hash3_set(index->channels, rank_context(rank, channel->context)->id, i, channel->peer,
                      (void *)channel);
    if (is_long(record[RECORD_STEPS]))
        FOR_EACH (const struct record_step, step, record[RECORD_STEPS])
            hash3_set(index->steps, rank_context(rank, step->context)->id, i, step->number, (void *)step);
}

struct context_index *context_index_new(const struct snapshot *snapshot)
{
    struct context_index *index = g_new(struct context_index, 1);
    *index = (struct context_index){ snapshot,        hash3_new(NULL), hash3_new(NULL),
                                     hash3_new(NULL), hash3_new(NULL), groups_new(snapshot) };
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        hash_long_tables(index, rank);
    return index;
}

void context_index_free(struct context_index *index)
{
    g_hash_table_unref(index->contexts);
    g_hash_table_unref(index->comms);
    g_hash_table_unref(index->channels);
    g_hash_table_unref(index->steps);
    groups_free(index->groups);
    g_free(index);
}

const struct record_context *index_context(const struct context_index *index, int rank, uint64_t id)
{
    const struct record_rows *table = snapshot_rank(index->snapshot, rank)->queues.record[RECORD_CONTEXTS];
    if (is_long(table))
        return hash3_get(index->contexts, id, rank, 0);
    for (guint n = table ? table->len : 0; n-- > 0;)
        if (g_array_index(table, struct record_context, n).id == id)
            return &g_array_index(table, struct record_context, n);
    return NULL;
}

const struct record_channel *index_channel(const struct context_index *index, int i, uint64_t id, int peer)
{
    const struct rank *rank = snapshot_rank(index->snapshot, i);
    const struct record_rows *table = rank->queues.record[RECORD_CHANNELS];
    if (is_long(table))
        return hash3_get(index->channels, id, i, peer);
    for (guint n = table ? table->len : 0; n-- > 0;) {
        const struct record_channel *channel = &g_array_index(table, struct record_channel, n);
        if (channel->peer == peer && rank_context(rank, channel->context)->id == id)
            return channel;
    }
    return NULL;
}

const struct record_step *index_step(const struct context_index *index, int i, uint64_t id, uint64_t number)
{
    const struct rank *rank = snapshot_rank(index->snapshot, i);
    const struct record_rows *table = rank->queues.record[RECORD_STEPS];
    if (is_long(table))
        return hash3_get(index->steps, id, i, number);
    for (guint n = table ? table->len : 0; n-- > 0;) {
        const struct record_step *step = &g_array_index(table, struct record_step, n);
        if (step->number == number && rank_context(rank, step->context)->id == id)
            return step;
    }
    return NULL;
}

const struct queue_comm *index_listed_comm(const struct context_index *index, int rank, uint64_t id)
{
    const GArray *comms = snapshot_rank(index->snapshot, rank)->queues.comms;
    if (comms && comms->len > SHORT_TABLE)
        return hash3_get(index->comms, id, rank, 0);
    FOR_EACH (const struct queue_comm, comm, comms)
        if (comm->id == id)
            return comm;
    return NULL;
}

enum member_status index_member_status(const struct context_index *index, int rank_index,
                                       const struct record_context *context)
{
    const struct rank *rank = snapshot_rank(index->snapshot, rank_index);
    if (rank->presence == RANK_GONE && !rank_is_recorded(rank))
        return MEMBER_GONE;
    if (!rank_is_recorded(rank) || (rank_process_record(rank)->flags & PROCESS_LOST_TRACK) ||
        (context->flags & CONTEXT_FOREIGN))
        return MEMBER_UNKNOWN;
    const struct record_context *own = index_context(index, rank_index, context->id);
    if (own)
        return own->flags & CONTEXT_FOREIGN ? MEMBER_UNKNOWN : MEMBER_KNOWN;
    /* Other kinds are made together, so a member without one is still making it, or named it otherwise. */
    bool made_alone = context->kind == CONTEXT_MEETING || context->kind == CONTEXT_PERSISTENT ||
                      context->kind == CONTEXT_PARTITIONED;
    return made_alone && !(rank_process_record(rank)->flags & PROCESS_FORGOT_CONTEXTS) ? MEMBER_UNUSED
                                                                                       : MEMBER_UNKNOWN;
}

const struct group *index_group(struct context_index *index, int rank, const struct record_context *context)
{
    bool is_new;
    struct group *group = groups_find(index->groups, rank, context, &is_new);
    if (!is_new)
        return group;
    group->all_recorded = !(context->flags & CONTEXT_FOREIGN) && group->is_known;
    FOR_EACH_MEMBER (member, group) {
        enum member_status status = index_member_status(index, member, context);
        group->all_recorded &= status != MEMBER_UNKNOWN;
        group->some_gone |= status == MEMBER_GONE;
    }
    return group;
}
