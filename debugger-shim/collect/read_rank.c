#include "collect/read_rank.h"

#include "collect/errors/read_errors.h"
#include "collect/paths/read_paths.h"
#include "collect/read_variables.h"
#include "collect/resources/read_resources.h"
#include "diagnose/long_loops.h"
#include "snapshot/validate.h"
#include "target/memory.h"

enum { TORN_RECORD_TRIES = 3 };

void rank_mark_unread(struct rank *rank, enum rank_presence presence, const char *reason)
{
    rank->presence = presence;
    rank->unread_reason = g_intern_string(reason);
    rank_queues_clear(&rank->queues);
    rank_queues_set_unknown(&rank->queues, reason);
}

void rank_mark_gone(struct rank *rank)
{
    rank_mark_unread(rank, RANK_GONE, "the rank has exited");
}

static void clear_reading(void *reading)
{
    process_sample_clear(&((struct rank_reading *)reading)->sample);
    python_sample_free(((struct rank_reading *)reading)->python);
}

GArray *rank_readings_new(void)
{
    GArray *readings = g_array_new(FALSE, TRUE, sizeof(struct rank_reading));
    g_array_set_clear_func(readings, clear_reading);
    return readings;
}

/* Of a rank that counts its operations, a later inspection needs to know only the count and each thread's
 * call. They are read before the stacks and the CPU times, so that if a call is found again, those are known
 * to be from within it. */
static bool read_briefly(struct rank_reading *reading)
{
    struct rank *rank = reading->rank;
    read_rank_progress(rank, reading->reader, true, TORN_RECORD_TRIES);
    const struct record_process *record = rank_process_record(rank);
    if (!record || !record->main_thread || rank_has_flag(rank, PROCESS_TORN)) {
        rank_queues_clear(&rank->queues);
        return false;
    }
    rank->time = g_get_monotonic_time() * 1000;
    rank_queues_set_unknown(&rank->queues, "this inspection read no queues");
    return true;
}

static void prepare_queues(const struct rank_reading *reading, const struct collect_options *options)
{
    bool may_learn =
        collect_base_depth(options->depth) == COLLECT_ALL || !process_has_recorder(reading->process);
    queue_reader_prepare(reading->reader, &options->reader, may_learn);
}

/* A snapshot of stopped or frozen ranks may be the only one. */
bool read_rank_drop_if_too_brief(struct rank_reading *reading, const struct collect_options *options)
{
    if (!reading->is_brief)
        return false;
    FOR_EACH (const struct thread_sample, thread, reading->sample.threads)
        if (thread->state == 'R' && !reading->sample.has_missed_thread)
            return false;
    reading->is_brief = false;
    prepare_queues(reading, options);
    return true;
}

struct rank_reading *read_rank_begin(GArray *readings, struct rank *rank, struct process *process,
                                     struct cached_rank *cached, struct queue_reader **reader,
                                     const struct collect_options *options)
{
    rank->presence = RANK_PRESENT;
    rank->unread_reason = NULL;
    rank_queues_clear(&rank->queues);
    struct rank_reading reading = { .rank = rank,
                                    .process = process,
                                    .cached = cached,
                                    .variables = options->variables,
                                    .is_baseline = options->depth & COLLECT_BASELINE,
                                    .began_ns = g_get_monotonic_time() * 1000 };
    bool has_recorder = process_has_recorder(process);
    enum collect_depth depth = collect_base_depth(options->depth);
    if (has_recorder || depth == COLLECT_QUEUES || depth == COLLECT_ALL) {
        if (!*reader)
            *reader = queue_reader_new(process, rank->id.world_rank);
        reading.reader = *reader;
    } else {
        rank_queues_set_unknown(&rank->queues, "this inspection read no queues");
    }
    reading.is_brief = reading.is_baseline && has_recorder && cached && cached->status.state == 'R' &&
                       read_briefly(&reading);
    if (reading.reader && !collect_is_progress_check(depth) && !reading.is_brief)
        prepare_queues(&reading, options);
    g_array_append_val(readings, reading);
    return &g_array_index(readings, struct rank_reading, readings->len - 1);
}

void read_rank_progress(struct rank *rank, struct queue_reader *reader, bool full_record, int tries)
{
    do
        queue_reader_read_record(reader, full_record, &rank->queues);
    while (--tries > 0 && rank_has_flag(rank, PROCESS_TORN));
}

void read_rank_copy_queues(struct rank_reading *reading)
{
    rank_queues_clear(&reading->rank->queues);
    memory_set_caching(process_memory(reading->process), true);
    queue_reader_copy(reading->reader, &reading->rank->queues);
    memory_set_caching(process_memory(reading->process), false);
    reading->has_copy = true;
}

/* Leaves only the counters, as the DLL does when it catches the recorder in an update. */
static void mark_torn(struct rank_queues *queues)
{
    FOR_EACH (struct record_process, process, queues->record[RECORD_PROCESS])
        process->flags |= PROCESS_TORN;
    for (int table = RECORD_PROCESS + 1; table < RECORD_TABLE_COUNT; table++)
        if (queues->record[table])
            queues->record[table]->len = 0;
}

void read_rank_copy_queues_checked(struct rank_reading *reading)
{
    process_begin_checked_reads(reading->process);
    read_rank_copy_queues(reading);
    reading->has_copy = process_end_checked_reads(reading->process);
    reading->was_changing = !reading->has_copy;
    if (reading->has_copy)
        return;
    struct rank_queues *queues = &reading->rank->queues;
    rank_queues_clear(queues);
    rank_queues_set_unknown(queues,
                            "the rank was running, and its queues changed while they were read; try again");
    if (!process_has_recorder(reading->process))
        return;
    process_begin_checked_reads(reading->process);
    queue_reader_read_record(reading->reader, true, queues);
    if (process_end_checked_reads(reading->process))
        return;
    /* A record that changes while it is read may look damaged. */
    if (g_steal_pointer(&queues->record_unread_reason))
        queue_reader_read_record(reading->reader, false, queues);
    mark_torn(queues);
}

void read_rank_parse_queues(struct rank_reading *reading)
{
    if (reading->has_copy)
        queue_reader_finish(reading->reader, &reading->rank->queues);
}

static void finish_rank(const struct rank_reading *reading, struct world_span world,
                        struct symbolizer *symbolizer)
{
    struct rank *rank = reading->rank;
    if (!reading->sample.threads || reading->sample.threads->len == 0) {
        rank_mark_gone(rank);
        return;
    }
    if (reading->cached)
        process_sample_mark_frozen(&reading->sample, rank->id.pid);
    rank->unread_reason = reading->sample.unread_reason;
    rank->python_unread_reason = reading->python ? reading->python->python->unread_reason : NULL;
    rank->threads = g_array_new(FALSE, TRUE, sizeof(struct thread));
    bool any_stack = false;
    FOR_EACH (const struct thread_sample, sample, reading->sample.threads) {
        struct thread thread = { .tid = sample->tid,
                                 .state = sample->state,
                                 .cpu_ns = sample->usage.cpu_ns,
                                 .run_delay_ns = sample->usage.run_delay_ns,
                                 .timeslices = sample->usage.timeslices,
                                 .is_idle = sample->is_idle,
                                 .is_in_io = sample->is_in_io };
        thread.stack =
            sample->copy ? symbolize_stack(symbolizer, reading->process, reading->python, sample) : NULL;
        any_stack |= thread.stack != NULL;
        /* The copy ends where the stack's mapping ended when the rank was opened. It may have grown since. */
        if (reading->cached && thread.stack && !thread.stack->is_complete)
            reading->cached->is_stale = true;
        g_array_append_val(rank->threads, thread);
    }
    if (reading->cached && reading->cached->status.own_tid)
        translate_thread_ids(rank);
    if (any_stack || !rank->unread_reason)
        translate_queues(rank, translate_find_world(rank, world, reading->process), symbolizer,
                         reading->process);
    else
        rank_mark_unread(rank, RANK_UNREAD, rank->unread_reason);
}

/* Damaged data would mislead the diagnosis, keep the snapshot from being saved, and get an agent's entire
 * reply refused. */
static void discard_if_damaged(struct rank *rank, int job_size)
{
    if (validate_live_rank(rank, job_size))
        return;
    const char *reason = g_intern_static_string("the rank's memory is damaged");
    bool had_record = rank_process_record(rank);
    rank_queues_clear(&rank->queues);
    rank_queues_set_unknown(&rank->queues, reason);
    rank->queues.record_unread_reason = had_record ? reason : NULL;
}

void read_ranks_finish(const GArray *readings, const GArray *worlds, struct snapshot *snapshot)
{
    SCOPED(symbolizer) *symbolizer = symbolizer_new(snapshot);
    SCOPED(path_reader) *path_reader = path_reader_new(symbolizer, snapshot);
    SCOPED(node_index) *node = node_index_new();
    int job_size = 0;
    FOR_EACH (const struct world_span, world, worlds)
        job_size = MAX(job_size, world->first + world->size);
    FOR_EACH (const struct rank_reading, reading, readings) {
        finish_rank(reading, g_array_index(worlds, struct world_span, reading->rank->id.world), symbolizer);
        discard_if_damaged(reading->rank, job_size);
        if (long_loop_of_rank(snapshot, reading->rank))
            read_paths_of_loop(path_reader, reading->process, reading->rank);
        if (reading->is_baseline && !rank_is_stopped(reading->rank))
            continue;
        resources_read(reading, node, (int)readings->len < job_size);
        read_errors(reading, symbolizer, snapshot);
        if (reading->has_copy)
            read_paths(path_reader,
                       &(struct path_source){ .process = reading->process,
                                              .python = reading->python ? reading->python->python : NULL },
                       reading->rank->id.world, reading->rank);
        if (reading->rank->presence == RANK_PRESENT)
            read_variables(reading, snapshot);
    }
}
