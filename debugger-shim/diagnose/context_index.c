#include "diagnose/context_index.h"

#include "common/hash3.h"
#include "snapshot/trim_groups.h"

/* A rank's table is searched from its end, unless it is longer than this. Then its rows are hashed. */
enum { SHORT_TABLE = 32 };

struct context_index {
    const struct snapshot *snapshot;
    GHashTable *contexts; /* by id and rank */
    GHashTable *comms; /* by id and rank */
    GHashTable *channels; /* by id, rank and peer */
    GHashTable *steps; /* by id, rank and sequence number */
    GHashTable *member_lists; /* by id, and by rank for a foreign context; each is made on first use */
    GHashTable *long_lists; /* by id and enum list_source: where to find a list that few members keep */
};

/* The values of `long_lists` are a struct recorded_list and a struct queue_comm. */
enum list_source { IN_RECORD, IN_QUEUES };

struct recorded_list {
    const struct record_context *context;
    const struct record_run *runs;
};

static struct recorded_list recorded_list_of(const struct snapshot *snapshot, int rank,
                                             const struct record_context *context)
{
    const struct recorder_table *runs = snapshot_rank(snapshot, rank)->queues.record[RECORD_RUNS];
    return (struct recorded_list){ context, context->run_count
                                                ? &g_array_index(runs, struct record_run, context->first_run)
                                                : NULL };
}

static bool is_long(const struct recorder_table *table)
{
    return table && table->len > SHORT_TABLE;
}

static void hash_long_tables(const struct context_index *index, int i)
{
    const struct rank *rank = snapshot_rank(index->snapshot, i);
    struct recorder_table *const *record = rank->queues.record;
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

static void find_long_lists(const struct context_index *index, int i)
{
    const struct rank *rank = snapshot_rank(index->snapshot, i);
    FOR_EACH (const struct record_context, context, rank->queues.record[RECORD_CONTEXTS]) {
        if (context->run_count > MAX_UNTRIMMED_RUNS && !(context->flags & CONTEXT_FOREIGN)) {
            struct recorded_list list = recorded_list_of(index->snapshot, i, context);
            hash3_set(index->long_lists, context->id, IN_RECORD, 0, g_memdup2(&list, sizeof list));
        }
    }
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
        if (comm->members && comm->members->len > MAX_UNTRIMMED_RUNS)
            hash3_set(index->long_lists, comm->id, IN_QUEUES, 0, g_memdup2(comm, sizeof *comm));
}

static void free_member_list(void *data)
{
    struct member_list *list = data;
    g_array_unref(list->sides[0]);
    g_array_unref(list->sides[1]);
    g_clear_pointer(&list->by_position, g_array_unref);
    g_free(list);
}

struct context_index *context_index_new(const struct snapshot *snapshot)
{
    struct context_index *index = g_new(struct context_index, 1);
    *index = (struct context_index){ snapshot,
                                     hash3_new(NULL),
                                     hash3_new(NULL),
                                     hash3_new(NULL),
                                     hash3_new(NULL),
                                     .member_lists = hash3_new(free_member_list),
                                     .long_lists = hash3_new(g_free) };
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        hash_long_tables(index, rank);
        find_long_lists(index, rank);
    }
    return index;
}

void context_index_free(struct context_index *index)
{
    g_hash_table_unref(index->contexts);
    g_hash_table_unref(index->comms);
    g_hash_table_unref(index->channels);
    g_hash_table_unref(index->steps);
    g_hash_table_unref(index->member_lists);
    g_hash_table_unref(index->long_lists);
    g_free(index);
}

const struct record_context *index_context(const struct context_index *index, int rank, uint64_t id)
{
    const struct recorder_table *table = snapshot_rank(index->snapshot, rank)->queues.record[RECORD_CONTEXTS];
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
    const struct recorder_table *table = rank->queues.record[RECORD_CHANNELS];
    if (is_long(table))
        return hash3_get(index->channels, id, i, peer);
    for (guint n = table ? table->len : 0; n-- > 0;) {
        const struct record_channel *channel = &g_array_index(table, struct record_channel, n);
        if (channel->peer == peer && rank_context(rank, channel->context)->id == id)
            return channel;
    }
    return NULL;
}

const struct record_step *index_step(const struct context_index *index, int i, uint64_t id, uint64_t seq)
{
    const struct rank *rank = snapshot_rank(index->snapshot, i);
    const struct recorder_table *table = rank->queues.record[RECORD_STEPS];
    if (is_long(table))
        return hash3_get(index->steps, id, i, seq);
    for (guint n = table ? table->len : 0; n-- > 0;) {
        const struct record_step *step = &g_array_index(table, struct record_step, n);
        if (step->number == seq && rank_context(rank, step->context)->id == id)
            return step;
    }
    return NULL;
}

const struct history *index_history(const struct context_index *index, int rank, uint64_t id)
{
    const struct record_context *context = index_context(index, rank, id);
    const struct rank *owner = snapshot_rank(index->snapshot, rank);
    return context ? rank_history(owner, (int32_t)(context - rank_context(owner, 0))) : NULL;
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
    if (!rank_is_recorded(rank) || rank_has_flag(rank, PROCESS_LOST_TRACK) ||
        (context->flags & CONTEXT_FOREIGN))
        return MEMBER_UNKNOWN;
    const struct record_context *own = index_context(index, rank_index, context->id);
    if (own)
        return own->flags & CONTEXT_FOREIGN ? MEMBER_UNKNOWN : MEMBER_KNOWN;
    /* Other kinds are created by all members together, so one that lacks the row is still creating it, or
     * knows it by another id. */
    bool is_created_alone = context->kind == CONTEXT_MEETING || context->kind == CONTEXT_PERSISTENT ||
                            context->kind == CONTEXT_PARTITIONED;
    return is_created_alone && !rank_has_flag(rank, PROCESS_FORGOT_CONTEXTS) ? MEMBER_UNUSED : MEMBER_UNKNOWN;
}

static void append_run(rankset *set, const struct record_run *run)
{
    if (run->first < 0 || run->count < 1)
        return;
    int last = run->first + (run->count - 1) * run->stride, step = abs(run->stride);
    struct rank_range range = { MIN(run->first, last), MAX(run->first, last) };
    if (step <= 1)
        g_array_append_val(set, range);
    for (int rank = range.first; step > 1 && rank <= range.last; rank += step)
        rankset_append_unsorted(set, rank);
}

const struct queue_comm *index_comm_with_members(const struct context_index *index, int rank, uint64_t id)
{
    const struct queue_comm *comm = index_listed_comm(index, rank, id);
    return comm && !comm->members ? hash3_get(index->long_lists, id, IN_QUEUES, 0) : comm;
}

void index_add_comm_members(const struct queue_comm *comm, rankset *members)
{
    FOR_EACH (const struct record_run, run, comm->members)
        append_run(members, run);
    rankset_normalize(members);
}

static void fill_member_list(struct member_list *list, struct recorded_list recorded)
{
    if (recorded.context->run_count > MAX_UNTRIMMED_RUNS)
        list->by_position = g_array_new(FALSE, FALSE, sizeof(int));
    list->first_size = recorded.context->size;
    int64_t position = 0;
    for (uint32_t i = 0; i < recorded.context->run_count; i++) {
        const struct record_run *run = &recorded.runs[i];
        append_run(list->sides[position >= list->first_size], run);
        position += run->count;
        /* Only a foreign context has a run of ranks of another world, which may claim any length. */
        if (run->first < 0)
            g_clear_pointer(&list->by_position, g_array_unref);
        for (int n = 0; list->by_position && n < run->count; n++)
            g_array_append_vals(list->by_position, &(int){ run->first + n * run->stride }, 1);
    }
    rankset_normalize(list->sides[0]);
    rankset_normalize(list->sides[1]);
}

const struct member_list *index_members(struct context_index *index, int rank,
                                        const struct record_context *context)
{
    /* Ranks do not agree on a foreign context's id, so each has its own list for it. */
    int owner = context->flags & CONTEXT_FOREIGN ? rank : -1;
    struct member_list *list = hash3_get(index->member_lists, context->id, owner, 0);
    if (list)
        return list;
    struct recorded_list own = recorded_list_of(index->snapshot, rank, context);
    const struct recorded_list *recorded =
        context->flags & CONTEXT_UNLISTED ? hash3_get(index->long_lists, context->id, IN_RECORD, 0) : &own;
    list = g_new(struct member_list, 1);
    *list = (struct member_list){ .sides = { rankset_new(), rankset_new() }, .is_known = recorded != NULL };
    hash3_set(index->member_lists, context->id, owner, 0, list);
    if (recorded)
        fill_member_list(list, *recorded);
    list->all_recorded = !(context->flags & CONTEXT_FOREIGN) && list->is_known;
    for (int side = 0; side < 2; side++) {
        FOR_EACH_RANK (member, list->sides[side]) {
            enum member_status status = index_member_status(index, member, context);
            list->all_recorded &= status != MEMBER_UNKNOWN;
            list->some_gone |= status == MEMBER_GONE;
        }
    }
    return list;
}

const rankset *index_peers(struct context_index *index, int rank, const struct record_context *context)
{
    const struct member_list *list = index_members(index, rank, context);
    return list->sides[list->sides[1]->len > 0 && rankset_has(list->sides[0], rank)];
}

int index_member_at(const struct context_index *index, const struct member_list *list, int rank,
                    const struct record_context *context, int position)
{
    if (!list->by_position)
        return record_runs_at(recorded_list_of(index->snapshot, rank, context).runs, context->run_count,
                              position);
    guint size = list->by_position->len;
    if ((guint)position >= size)
        return RECORD_NONE;
    /* Each rank lists its own side first. */
    guint shift = rankset_has(list->sides[1], rank) ? list->first_size : 0;
    return g_array_index(list->by_position, int, (position + shift) % size);
}
