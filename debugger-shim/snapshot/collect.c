#include "snapshot/collect.h"

#include "common/error.h"
#include "learn/learn.h"
#include "snapshot/adopt.h"
#include "snapshot/bridges.h"
#include "snapshot/seating.h"

#include <time.h>

enum { TRIES_AT_A_TORN_RANK = 8, RETRY_PAUSE_US = 500, TRIES_AT_A_TORN_PULSE = 3 };

struct visit {
    struct rank *rank;
    struct process *process;
    struct queue_reader *reader;
    const char *unlearned; /* why the library's layout is unknown */
    struct process_sample sample;
    bool is_pulse; /* its process and reader are the collector's */
};

static void clear_visit(void *data)
{
    struct visit *visit = data;
    process_sample_clear(&visit->sample);
    if (visit->is_pulse)
        return;
    g_clear_pointer(&visit->reader, queue_reader_free);
    process_free(visit->process);
}

static uint64_t monotonic_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * SECONDS + now.tv_nsec;
}

static void mark_unread(struct rank *rank, enum presence presence, const char *why)
{
    rank->presence = presence;
    rank->gap = g_intern_string(why);
    rank_queues_clear(&rank->queues);
    rank_queues_fail(&rank->queues, why);
}

static void mark_gone(struct rank *rank)
{
    mark_unread(rank, GONE, "the rank has exited");
}

static void mark_unopened(struct rank *rank, const GError *error)
{
    if (error->code == ERROR_GONE)
        mark_gone(rank);
    else
        mark_unread(rank, UNREAD, error->message);
}

static void prepare_reader(struct visit *visit, const struct collect_options *options)
{
    bool has_recorder = process_has_recorder(visit->process);
    if (options->depth == COLLECT_STACKS && !has_recorder)
        return;
    bool learns = options->depth == COLLECT_ALL || !has_recorder;
    g_autoptr(GError) error = NULL;
    if (learns && !options->reader.dll && !learn_layout(visit->process, options->reader.trust, &error))
        visit->unlearned = g_intern_string(error->message);
    visit->reader = queue_reader_new(visit->process, visit->rank->world_rank, &options->reader);
}

static GArray *visits_new(void)
{
    GArray *visits = g_array_new(FALSE, TRUE, sizeof(struct visit));
    g_array_set_clear_func(visits, clear_visit);
    return visits;
}

/* Everything slow comes here, before any rank is held. Takes over the process. */
static struct visit *add_visit(GArray *visits, struct rank *rank, struct process *process,
                               const struct collect_options *options)
{
    rank->presence = PRESENT;
    rank->gap = NULL;
    rank_queues_clear(&rank->queues);
    struct visit visit = { .rank = rank, .process = process };
    prepare_reader(&visit, options);
    g_array_append_val(visits, visit);
    return &g_array_index(visits, struct visit, visits->len - 1);
}

static void open_rank(struct rank *rank, struct binary_cache *cache, const struct collect_options *options,
                      GArray *visits)
{
    g_autoptr(GError) error = NULL;
    struct process *process = process_open(cache, rank->pid, &error);
    if (process)
        add_visit(visits, rank, process, options);
    else
        mark_unopened(rank, error);
}

static bool is_torn(const struct rank *rank)
{
    return rank_process(rank) && (rank_process(rank)->flags & PROCESS_TORN);
}

static void take_pulse(struct rank *rank, struct collector *collector, GArray *visits)
{
    g_autoptr(GError) error = NULL;
    struct process_status status = procfs_process_status(rank->pid);
    struct open_rank *open = collector_open(collector, rank, &status, &error);
    if (!open) {
        mark_unopened(rank, error);
        return;
    }
    rank->presence = PRESENT;
    rank->traced = status.traced;
    rank_queues_fail(&rank->queues, "a pulse reads no queues");
    if (!open->reader && process_has_recorder(open->process))
        open->reader = queue_reader_new(open->process, rank->world_rank, &(struct reader_options){ 0 });
    for (int try = 0; open->reader && try < TRIES_AT_A_TORN_PULSE && (try == 0 || is_torn(rank)); try++)
        queue_reader_read_pulse(open->reader, &rank->queues);
    rank->time = monotonic_now();
    struct visit visit = { rank, open->process, .sample = process_sample_unheld(rank->pid, &status),
                           .is_pulse = true };
    g_array_append_val(visits, visit);
}

static void read_queues(struct visit *visit)
{
    struct rank_queues *queues = &visit->rank->queues;
    rank_queues_clear(queues);
    if (!visit->sample.still) {
        rank_queues_fail(queues, visit->sample.gap ?: "the rank could not be held still");
        return;
    }
    queue_reader_read(visit->reader, queues);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        if (visit->unlearned && !queues->of[op_class].entries)
            queues->of[op_class].gap = visit->unlearned;
}

static void hold_and_read(const GPtrArray *visits)
{
    g_autofree struct process **processes = g_new(struct process *, visits->len);
    g_autofree struct process_sample *samples = g_new0(struct process_sample, visits->len);
    for (guint i = 0; i < visits->len; i++)
        processes[i] = ((struct visit *)visits->pdata[i])->process;
    SCOPED(hold) *hold = hold_new(processes, visits->len, samples);
    uint64_t now = monotonic_now();
    for (guint i = 0; i < visits->len; i++) {
        struct visit *visit = visits->pdata[i];
        process_sample_clear(&visit->sample);
        visit->sample = samples[i];
        visit->rank->time = now;
        if (visit->reader)
            read_queues(visit);
    }
}

/* A rank that is caught inside the recorder is running, and soon out of it. */
static void read_until_whole(GArray *visits)
{
    g_autoptr(GPtrArray) pending = g_ptr_array_new();
    for (int try = 0; try < TRIES_AT_A_TORN_RANK; try++) {
        g_ptr_array_set_size(pending, 0);
        FOR_EACH (struct visit, visit, visits)
            if (try == 0 || is_torn(visit->rank))
                g_ptr_array_add(pending, visit);
        if (pending->len == 0)
            return;
        if (try > 0)
            g_usleep(RETRY_PAUSE_US << try);
        hold_and_read(pending);
    }
}

static void finish_rank(const struct visit *visit, struct world_span world, struct placer *placer)
{
    struct rank *rank = visit->rank;
    if (!visit->sample.threads || visit->sample.threads->len == 0) {
        mark_gone(rank);
        return;
    }
    rank->gap = visit->sample.gap;
    rank->threads = g_array_new(FALSE, TRUE, sizeof(struct thread));
    bool any_stack = false;
    FOR_EACH (const struct thread_sample, sample, visit->sample.threads) {
        struct thread thread = { .tid = sample->tid, .state = sample->state, .cpu_ns = sample->cpu_ns };
        thread.stack = sample->copy ? placer_stack(placer, visit->process, sample->copy) : NULL;
        any_stack |= thread.stack != NULL;
        g_array_append_val(rank->threads, thread);
    }
    if (any_stack || visit->is_pulse)
        adopt_queues(&rank->queues, world, placer, visit->process);
    else
        mark_unread(rank, UNREAD, rank->gap ?: "none of its threads could be read");
}

static GArray *find_worlds(const struct snapshot *snapshot)
{
    GArray *worlds = g_array_new(FALSE, TRUE, sizeof(struct world_span));
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        int index = snapshot_rank(snapshot, i)->world;
        g_array_set_size(worlds, MAX(worlds->len, (guint)index + 1));
        struct world_span *world = &g_array_index(worlds, struct world_span, index);
        if (world->size++ == 0)
            *world = (struct world_span){ index, i, 1 };
    }
    return worlds;
}

static bool is_past_init(const struct rank *rank)
{
    FOR_EACH (const struct record_context, context, rank->queues.record[RECORD_CONTEXTS])
        if (context->size > 1)
            return true;
    return !rank_is_recorded(rank) && rank->queues.comms && rank->queues.comms->len > 0;
}

/* A launcher starts ranks in order, and MPI_Init waits for all of them. */
static void decide_who_exited(struct snapshot *snapshot, struct world_span world)
{
    bool started = false;
    for (int i = world.first; i < world.first + world.size; i++)
        started |= is_past_init(snapshot_rank(snapshot, i));
    for (int i = world.first + world.size - 1; i >= world.first; i--) {
        struct rank *rank = snapshot_rank(snapshot, i);
        started |= rank->presence == PRESENT;
        if (started && rank->presence == GONE_OR_LATE)
            mark_gone(rank);
    }
}

void collect_conclude(struct snapshot *snapshot)
{
    bridges_join(snapshot);
    g_autoptr(GArray) worlds = find_worlds(snapshot);
    FOR_EACH (const struct world_span, world, worlds)
        decide_who_exited(snapshot, *world);
}

static void finish_look(struct snapshot *snapshot, const GArray *visits)
{
    g_autoptr(GArray) worlds = find_worlds(snapshot);
    SCOPED(placer) *placer = placer_new(snapshot);
    FOR_EACH (const struct visit, visit, visits)
        finish_rank(visit, g_array_index(worlds, struct world_span, visit->rank->world), placer);
}

struct snapshot *collect_table(const struct job *job)
{
    struct snapshot *snapshot = snapshot_new(job->ranks->len);
    snapshot->size_known = job->size_known;
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        struct rank *rank = snapshot_rank(snapshot, i);
        *rank = (struct rank){ .world = listed->world,
                               .world_rank = listed->world_rank,
                               .parent = listed->parent,
                               .pid = listed->pid,
                               .host = listed->host,
                               .executable = listed->executable,
                               .has_mpi = listed->has_mpi };
        if (listed->presence == RANK_ABSENT)
            mark_unread(rank, GONE_OR_LATE, "the rank has exited, or has not started yet");
        else if (listed->presence == RANK_UNSEEN)
            mark_unread(rank, UNREAD, "the rank is on another machine, or belongs to another user");
        else
            mark_unread(rank, UNREAD, "the rank was left out");
    }
    return snapshot;
}

struct snapshot *collect(const struct job *job, struct collector *collector,
                         const struct collect_options *options)
{
    struct snapshot *snapshot = collect_table(job);
    g_autoptr(GArray) visits = visits_new();
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        struct rank *rank = snapshot_rank(snapshot, i);
        if (g_array_index(job->ranks, struct job_rank, i).presence != RANK_HERE ||
            (options->only && !rankset_has(options->only, i)))
            continue;
        if (options->depth == COLLECT_PULSE)
            take_pulse(rank, collector, visits);
        else
            open_rank(rank, collector_cache(collector), options, visits);
    }
    if (options->depth == COLLECT_PULSE)
        collector_sweep(collector);
    else
        read_until_whole(visits);
    snapshot->time = monotonic_now();
    finish_look(snapshot, visits);
    return snapshot;
}

/* The environment, by which a core was seated, may have been left over from another job. */
static bool is_misseated(const struct rank *rank)
{
    FOR_EACH (const struct queue_comm, comm, rank->queues.comms)
        if (g_str_equal(comm->name, "MPI_COMM_WORLD") && comm->local_rank >= 0)
            return comm->local_rank != rank->world_rank;
    return false;
}

static void read_core(struct visit *visit, const char *doubt)
{
    visit->sample = process_sample_of_core(visit->process);
    if (visit->reader)
        read_queues(visit);
    visit->sample.gap = visit->sample.gap ?: doubt;
}

struct snapshot *collect_cores(char *const *paths, const struct collect_options *options, GError **error)
{
    SCOPED(binary_cache) *cache = binary_cache_new();
    SCOPED(seating) *seating = seating_new(paths, cache, error);
    if (!seating)
        return NULL;
    SCOPED(snapshot) *snapshot = collect_table(seating->job);
    g_autoptr(GArray) visits = visits_new();
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        struct rank *rank = snapshot_rank(snapshot, i);
        struct process *process = g_steal_pointer(&seating->processes->pdata[i]);
        if (process)
            read_core(add_visit(visits, rank, process, options), seating->doubt);
        else
            mark_unread(rank, UNREAD, seating->vacancy);
        if (is_misseated(rank)) {
            g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                        "process %d was started as rank %d, but its MPI gives it another; leave its core out",
                        rank->pid, rank->world_rank);
            return NULL;
        }
    }
    finish_look(snapshot, visits);
    collect_conclude(snapshot);
    return g_steal_pointer(&snapshot);
}
