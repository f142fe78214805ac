#include "snapshot/validate.h"

#include "common/hash3.h"
#include "snapshot/history.h"
#include "snapshot/schema.h"

static bool is_valid_run(const struct record_run *run, int job_size)
{
    if (run->first < 0)
        return run->stride == 0 && run->count > 0;
    int64_t last = run->first + (int64_t)(run->count - 1) * run->stride;
    return run->count > 0 && (run->count == 1 || run->stride != 0) && run->stride >= -job_size &&
           run->stride <= job_size && last >= 0 && last < job_size;
}

static bool are_valid_runs(const void *runs, size_t count, int job_size)
{
    for (size_t i = 0; i < count; i++)
        if (!is_valid_run((const struct record_run *)runs + i, job_size))
            return false;
    return true;
}

/* No rank is a member twice, so only unresolved peers can make a group larger than the job. */
static int64_t count_members(const void *runs, size_t count, bool with_unresolved)
{
    int64_t members = 0;
    for (size_t i = 0; i < count; i++) {
        const struct record_run *run = (const struct record_run *)runs + i;
        members += run->first >= 0 || with_unresolved ? run->count : 0;
    }
    return members;
}

static const char *validate_queues(const struct rank *rank, int job_size)
{
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        const struct queue *queue = &rank->queues.of[op_class];
        if (!queue->entries && !queue->unread_reason)
            return "a queue is unknown without a reason";
        if (queue->entries && rank->presence != RANK_PRESENT)
            return "it has a queue, though it was not read";
        FOR_EACH (const struct queue_entry, entry, queue->entries)
            if (!entry->comm_name)
                return "an entry of a queue lacks its communicator";
    }
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms) {
        const GArray *runs = comm->members;
        if (!comm->name || (runs && !are_valid_runs(runs->data, runs->len, job_size)))
            return "a communicator lacks a name, or has members outside the job";
        if (runs && count_members(runs->data, runs->len, false) > job_size)
            return "a communicator has more members than the job has ranks";
    }
    return NULL;
}

static const char *validate_contexts(struct recorder_table *const *record, int job_size)
{
    const struct recorder_table *runs = record[RECORD_RUNS];
    if (!are_valid_runs(runs->data, runs->len, job_size))
        return "a context has members outside the job";
    uint64_t listed = 0;
    FOR_EACH (const struct record_context, context, record[RECORD_CONTEXTS]) {
        listed += context->run_count;
        if (listed > runs->len || (uint64_t)context->first_run + context->run_count > runs->len)
            return "a context has runs that are not listed";
        const struct record_run *own = &g_array_index(runs, struct record_run, context->first_run);
        int64_t size = (int64_t)context->size + context->remote_size;
        if (size > SNAPSHOT_MAX_RANKS || count_members(own, context->run_count, false) > job_size)
            return "a context has more members than a job can give it";
        if (count_members(own, context->run_count, true) != (context->flags & CONTEXT_UNLISTED ? 0 : size))
            return "a context's size differs from its members";
    }
    return NULL;
}

static bool has_rows(const struct recorder_table *table, int64_t first, int64_t count)
{
    return first >= 0 && count >= 0 && first + count <= (table ? table->len : 0);
}

/* The rows may not share runs, or a small file could take long to compare. */
static bool are_counts_valid(const struct rank *rank)
{
    struct recorder_table *const *record = rank->queues.record;
    int64_t listed = 0;
    FOR_EACH (const struct record_counts, counts, record[RECORD_COUNTS]) {
        int64_t runs = (int64_t)counts->send_runs + counts->receive_runs;
        listed += runs;
        if (!counts->call || !rank_context(rank, counts->context) || counts->stride == 0 ||
            !has_rows(record[RECORD_COUNT_RUNS], counts->first_run, runs) ||
            !has_rows(record[RECORD_COUNT_SUMS], counts->first_sums, counts->sums_count))
            return false;
    }
    return has_rows(record[RECORD_COUNT_RUNS], 0, listed);
}

static bool are_rows_complete(const struct rank *rank)
{
    struct recorder_table *const *record = rank->queues.record;
    bool complete = true;
    FOR_EACH (const struct record_step, step, record[RECORD_STEPS])
        complete &= step->call && rank_context(rank, step->context);
    FOR_EACH (const struct record_channel, channel, record[RECORD_CHANNELS])
        complete &= rank_context(rank, channel->context) != NULL;
    FOR_EACH (const struct record_send, send, record[RECORD_SENDS])
        complete &= rank_context(rank, send->context) != NULL;
    FOR_EACH (const struct record_operation, operation, record[RECORD_OPERATIONS])
        complete &= operation->call && (operation->context < 0 || rank_context(rank, operation->context));
    FOR_EACH (const struct record_past_call, past, record[RECORD_PAST_CALLS])
        complete &= past->call && (past->context < 0 || rank_context(rank, past->context));
    return complete;
}

static const char *validate_record(const struct rank *rank, int job_size)
{
    struct recorder_table *const *record = rank->queues.record;
    for (int table = 0; table < RECORD_TIMING_TABLES; table++)
        if (!record[table] != !record[RECORD_PROCESS])
            return "it has only some of the recorder's lists";
    if (!record[RECORD_PROCESS])
        return NULL;
    if (record[RECORD_PROCESS]->len != 1 || (rank->presence != RANK_PRESENT && rank->presence != RANK_GONE))
        return "its \"recorder\" must have one row, and the rank must be present or gone";
    if (!are_rows_complete(rank))
        return "a row of its recorder lacks its call or its context";
    if (!are_counts_valid(rank))
        return "a row of its counts lacks its call, its context, its stride or its runs";
    return validate_contexts(record, job_size);
}

static const char *validate_histories(const struct rank *rank)
{
    int32_t last = -1;
    FOR_EACH (const struct context_history, row, rank->queues.histories) {
        const struct record_context *context = rank_context(rank, row->context);
        if (row->context <= last || !context || !row->history || row->history->calls != context->steps)
            return "a history does not fit its context";
        last = row->context;
    }
    return NULL;
}

const char *validate_rank(const struct rank *rank, int job_size)
{
    /* The first world may have no rank in the table, but every other world has at least one. */
    if (rank->id.world > job_size)
        return "its world is not one of the job's";
    if (rank->presence == RANK_PRESENT ? !rank->threads || rank->threads->len == 0 : !rank->unread_reason)
        return "it has neither threads nor a reason why they are missing";
    FOR_EACH (const struct variable, variable, rank->variables)
        if (!variable->name || (!variable->value && variable->kind != VARIABLE_OPTIMIZED_OUT &&
                                variable->kind != VARIABLE_NOT_FOUND))
            return "a variable lacks its name or its value";
    return validate_queues(rank, job_size) ?: validate_record(rank, job_size) ?: validate_histories(rank);
}

static bool is_in_range(const struct schema_field *field, void *value, void *job_size)
{
    return field->size != sizeof(int32_t) || field_allows(field, *(int32_t *)value, *(int *)job_size);
}

bool validate_live_rank(const struct rank *rank, int job_size)
{
    return schema_visit(&rank_schema, rank, is_in_range, &job_size) && !validate_rank(rank, job_size);
}

static uint64_t count_once(GHashTable *counted, uint64_t id, int64_t members)
{
    if (hash3_get(counted, id, members, 0))
        return 0;
    hash3_set(counted, id, members, 0, counted);
    return members;
}

static uint64_t count_recorded(GHashTable *counted, const struct rank *rank)
{
    uint64_t members = 0;
    struct recorder_table *const *record = rank->queues.record;
    FOR_EACH (const struct record_operation, operation, record[RECORD_OPERATIONS]) {
        const struct record_context *context = rank_context(rank, operation->context);
        if (context && !(context->flags & CONTEXT_FOREIGN))
            members += count_once(counted, context->id, (int64_t)context->size + context->remote_size);
    }
    return members;
}

static uint64_t count_queued(GHashTable *counted, const struct rank *rank)
{
    uint64_t members = 0;
    g_autoptr(GHashTable) pending = hash3_new(NULL);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        FOR_EACH (const struct queue_entry, entry, rank->queues.of[op_class].entries)
            hash3_set(pending, entry->comm_id, 0, 0, pending);
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
        if (comm->members && hash3_get(pending, comm->id, 0, 0))
            members +=
                count_once(counted, comm->id, count_members(comm->members->data, comm->members->len, false));
    return members;
}

uint64_t validate_count_awaited_members(const struct snapshot *snapshot)
{
    uint64_t members = 0;
    g_autoptr(GHashTable) counted = hash3_new(NULL);
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        members += rank_is_recorded(rank) ? count_recorded(counted, rank) : count_queued(counted, rank);
    return members;
}
