#include "collect/read_rank.h"

#include "snapshot/schema.h"
#include "snapshot/validate.h"
#include "target/memory.h"

void rank_mark_unread(struct rank *rank, enum presence presence, const char *why)
{
    rank->presence = presence;
    rank->unread_reason = g_intern_string(why);
    rank_queues_clear(&rank->queues);
    rank_queues_set_unknown(&rank->queues, why);
}

void rank_mark_gone(struct rank *rank)
{
    rank_mark_unread(rank, RANK_GONE, "the rank has exited");
}

static void clear_visit(void *visit)
{
    process_sample_clear(&((struct visit *)visit)->sample);
}

GArray *visits_new(void)
{
    GArray *visits = g_array_new(FALSE, TRUE, sizeof(struct visit));
    g_array_set_clear_func(visits, clear_visit);
    return visits;
}

struct visit *visits_add(GArray *visits, struct rank *rank, struct process *process,
                         struct queue_reader **reader, const struct collect_options *options)
{
    rank->presence = RANK_PRESENT;
    rank->unread_reason = NULL;
    rank_queues_clear(&rank->queues);
    struct visit visit = { .rank = rank, .process = process, .is_pulse = collect_is_pulse(options->depth) };
    bool has_recorder = process_has_recorder(process);
    enum collect_depth depth = collect_plain_depth(options->depth);
    if (has_recorder || depth == COLLECT_QUICKLY || depth == COLLECT_ALL) {
        if (!*reader)
            *reader = queue_reader_new(process, rank->id.world_rank);
        visit.reader = *reader;
    } else {
        rank_queues_set_unknown(&rank->queues, "this look read no queues");
    }
    if (visit.reader && !visit.is_pulse)
        queue_reader_prepare(visit.reader, &options->reader, depth == COLLECT_ALL || !has_recorder);
    g_array_append_val(visits, visit);
    return &g_array_index(visits, struct visit, visits->len - 1);
}

bool rank_is_torn(const struct rank *rank)
{
    return rank_process_record(rank) && (rank_process_record(rank)->flags & PROCESS_TORN);
}

void rank_read_pulse(struct rank *rank, struct queue_reader *reader, bool whole, int tries)
{
    do
        queue_reader_read_record(reader, whole, &rank->queues);
    while (--tries > 0 && rank_is_torn(rank));
}

void visit_copy_queues(struct visit *visit)
{
    rank_queues_clear(&visit->rank->queues);
    memory_set_caching(process_memory(visit->process), true);
    queue_reader_copy(visit->reader, &visit->rank->queues);
    memory_set_caching(process_memory(visit->process), false);
    visit->has_copy = true;
}

/* As the recorder's own table is when it is caught in an update: only the counters are left. */
static void mark_torn(struct rank_queues *queues)
{
    FOR_EACH (struct record_process, process, queues->record[RECORD_PROCESS])
        process->flags |= PROCESS_TORN;
    for (int table = RECORD_PROCESS + 1; table < RECORD_TABLE_COUNT; table++)
        if (queues->record[table])
            queues->record[table]->len = 0;
}

void visit_copy_queues_checked(struct visit *visit)
{
    process_begin_checked_reads(visit->process);
    visit_copy_queues(visit);
    visit->has_copy = process_end_checked_reads(visit->process);
    visit->was_changing = !visit->has_copy;
    if (visit->has_copy)
        return;
    struct rank_queues *queues = &visit->rank->queues;
    rank_queues_clear(queues);
    rank_queues_set_unknown(queues,
                            "the rank was running, and they changed while they were read; look again");
    if (!process_has_recorder(visit->process))
        return;
    process_begin_checked_reads(visit->process);
    queue_reader_read_record(visit->reader, true, queues);
    if (!process_end_checked_reads(visit->process))
        mark_torn(queues);
}

void visit_list_queues(struct visit *visit)
{
    if (visit->has_copy)
        queue_reader_finish(visit->reader, &visit->rank->queues);
}

static void finish_rank(const struct visit *visit, struct world_span world, struct placer *placer)
{
    struct rank *rank = visit->rank;
    if (!visit->sample.threads || visit->sample.threads->len == 0) {
        rank_mark_gone(rank);
        return;
    }
    if (visit->open)
        process_sample_mark_frozen(&visit->sample, rank->id.pid);
    rank->unread_reason = visit->sample.gap;
    rank->threads = g_array_new(FALSE, TRUE, sizeof(struct thread));
    bool any_stack = false;
    FOR_EACH (const struct thread_sample, sample, visit->sample.threads) {
        struct thread thread = { .tid = sample->tid,
                                 .state = sample->state,
                                 .cpu_ns = sample->usage.cpu_ns,
                                 .run_delay_ns = sample->usage.queued_ns,
                                 .timeslices = sample->usage.turns,
                                 .is_idle = sample->is_idle,
                                 .is_in_io = sample->is_in_io };
        thread.stack = sample->copy ? placer_stack(placer, visit->process, sample->copy) : NULL;
        any_stack |= thread.stack != NULL;
        /* The copy ends where the stack's mapping did when the rank was opened. */
        if (visit->open && thread.stack && !thread.stack->is_complete)
            visit->open->in_doubt = true;
        g_array_append_val(rank->threads, thread);
    }
    if (visit->open && visit->open->status.has_own_pids)
        adopt_thread_ids(rank);
    if (any_stack || !rank->unread_reason)
        adopt_queues(&rank->queues, world, placer, visit->process);
    else
        rank_mark_unread(rank, RANK_UNREAD, rank->unread_reason);
}

/* Else the diagnosis would rest on it, no snapshot could be saved, and an agent's whole answer would be
 * refused. */
static void disbelieve_if_damaged(struct rank *rank, int job_size)
{
    if (schema_allows(&rank_schema, rank, job_size) && !validate_rank(rank, job_size))
        return;
    const char *why = g_intern_static_string("the rank's memory is damaged");
    bool had_record = rank_process_record(rank);
    rank_queues_clear(&rank->queues);
    rank_queues_set_unknown(&rank->queues, why);
    rank->queues.record_unread_reason = had_record ? why : NULL;
}

void visits_finish(const GArray *visits, const GArray *worlds, struct snapshot *snapshot)
{
    SCOPED(placer) *placer = placer_new(snapshot);
    int job_size = 0;
    FOR_EACH (const struct world_span, world, worlds)
        job_size = MAX(job_size, world->first + world->size);
    FOR_EACH (const struct visit, visit, visits) {
        finish_rank(visit, g_array_index(worlds, struct world_span, visit->rank->id.world), placer);
        disbelieve_if_damaged(visit->rank, job_size);
    }
}
