#include "tests/diagnose/halo_job.h"

#include "snapshot/wire.h"
#include "tests/diagnose/fake_job.h"

/* As many rounds and past calls as fill the recorder's rings. */
enum { ROUNDS = 8, PAST_CALLS = 16, WRONG_TAG = 9, SPINNING_SPOTS = 24, MPI_FRAMES = 8 };
enum { SELF = WORLD + 1, ROW, COLUMN, COMMS };
enum side { EAST, WEST, NORTH, SOUTH, SIDES };
enum line { IN_COMPUTE = 20, AT_IRECV = 41, AT_ISEND, AT_WAITALL, AT_REDUCTIONS = 60, IN_MAIN = 90 };

struct cell {
    const struct halo_job *job;
    struct snapshot *snapshot;
    int rank;
};

int halo_culprit(const struct halo_job *job)
{
    return job->height / 2 * job->width + job->width / 3;
}

static int neighbour(const struct halo_job *job, int rank, enum side side)
{
    int x = rank % job->width + (side == EAST) - (side == WEST),
        y = rank / job->width + (side == SOUTH) - (side == NORTH);
    return (y + job->height) % job->height * job->width + (x + job->width) % job->width;
}

static uint64_t site_at(const struct cell *cell, int line)
{
    return snapshot_intern_location(cell->snapshot,
                                    (struct location){ line == IN_MAIN ? "main" : "step", "heat.c",
                                                       HALO_PROGRAM, line, OWNER_PROGRAM, .offset = line });
}

/* Ranks that spin in one call are caught at many addresses. `call` is NULL outside MPI. */
static const struct stack *stack_in(const struct cell *cell, const char *call, int line)
{
    const struct location *frames[MPI_FRAMES + 2];
    size_t depth = 0;
    for (; call && depth < MPI_FRAMES; depth++) {
        struct location location = { depth == MPI_FRAMES - 1 ? call : NULL, .module = "/lib/libmpi.so",
                                     .owner = OWNER_MPI,
                                     .offset =
                                         depth ?: MPI_FRAMES + record_hash(cell->rank) % SPINNING_SPOTS };
        frames[depth] = snapshot_location(cell->snapshot, snapshot_intern_location(cell->snapshot, location));
    }
    frames[depth++] = snapshot_location(cell->snapshot, site_at(cell, line));
    frames[depth++] = snapshot_location(cell->snapshot, site_at(cell, IN_MAIN));
    return snapshot_intern_stack(cell->snapshot, frames, depth, true);
}

static struct recorder_table *table(const struct cell *cell, enum record_table which)
{
    return snapshot_rank(cell->snapshot, cell->rank)->queues.record[which];
}

static void add_comms(const struct cell *cell)
{
    int width = cell->job->width, x = cell->rank % width, y = cell->rank / width;
    fake_comm(cell->snapshot, cell->rank, record_hash(cell->rank), cell->rank, 1);
    fake_comm(cell->snapshot, cell->rank, record_hash(-1 - y), y * width, width);
    fake_context(cell->snapshot, cell->rank,
                 (struct record_context){ ~record_hash(x), .local_rank = y, .size = cell->job->height,
                                          .run_count = 1 },
                 &(struct record_run){ x, width, cell->job->height });

    static const char *const names[COMMS] = { "MPI_COMM_WORLD", "MPI_COMM_SELF", "row", "column" };
    struct rank_queues *queues = &snapshot_rank(cell->snapshot, cell->rank)->queues;
    queues->comms = queue_comms_new();
    for (int i = 0; i < COMMS; i++) {
        struct record_context *context =
            &g_array_index(table(cell, RECORD_CONTEXTS), struct record_context, i);
        g_strlcpy(context->name, names[i], sizeof context->name);
        struct queue_comm comm = { context->id, names[i], context->local_rank, context->size, NULL };
        g_array_append_val(queues->comms, comm);
    }
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        queues->of[op_class] = (struct queue){ queue_entries_new(), NULL };
}

static void finish_call(const struct cell *cell, struct record_operation done)
{
    struct recorder_table **calls =
        &snapshot_rank(cell->snapshot, cell->rank)->queues.record[RECORD_PAST_CALLS];
    struct record_past_call past = { done.context, done.kind,        done.peer, done.tag, 1,
                                     done.call,    .site = done.site };
    if ((*calls)->len == PAST_CALLS)
        memmove((*calls)->data, (*calls)->data + sizeof past, --(*calls)->len * sizeof past);
    recorder_table_append(calls, RECORD_PAST_CALLS, &past, 1);
    fake_process(cell->snapshot, cell->rank)->progress++;
}

static void block_in(const struct cell *cell, const char *call, int line)
{
    if (call) {
        fake_enter(cell->snapshot, cell->rank, call, WAIT_ALL);
        fake_record(cell->snapshot, cell->rank)->site = site_at(cell, line);
        fake_record(cell->snapshot, cell->rank)->entry_time -= record_hash(cell->rank) % SECONDS;
    }
    fake_thread(cell->snapshot, cell->rank)->stack = stack_in(cell, call, line);
    fake_thread(cell->snapshot, cell->rank)->cpu_ns = record_hash(~cell->rank) % (10 * SECONDS);
}

static bool gets_wrong_tag(const struct halo_job *job, int rank)
{
    return job->fault == HALO_WRONG_TAG && rank == neighbour(job, halo_culprit(job), EAST);
}

/* Returns whether the rank got all its halos. */
static bool exchange_halos(const struct cell *cell, bool is_last_round)
{
    bool is_starved = is_last_round && gets_wrong_tag(cell->job, cell->rank);
    for (enum side side = 0; side < SIDES; side++) {
        int peer = neighbour(cell->job, cell->rank, side), their_tag = (int)side ^ 1;
        bool strays = is_last_round && side == EAST && gets_wrong_tag(cell->job, peer);
        struct record_operation receive = fake_receive(WORLD, peer, their_tag),
                                send = fake_sent(cell->snapshot, cell->rank, WORLD, peer,
                                                 strays ? WRONG_TAG : (int)side);
        receive.call = "MPI_Irecv";
        receive.site = site_at(cell, AT_IRECV);
        send.call = "MPI_Isend";
        send.site = site_at(cell, AT_ISEND);
        FOR_EACH (struct record_send, last, table(cell, RECORD_SENDS)) {
            last->call = send.call;
            last->site = send.site;
        }
        if (is_starved) {
            fake_pending(cell->snapshot, cell->rank, receive, true);
            fake_pending(cell->snapshot, cell->rank, send, true);
        } else {
            fake_received(cell->snapshot, cell->rank, WORLD, peer, their_tag);
            finish_call(cell, receive);
            finish_call(cell, send);
        }
    }
    if (is_starved) {
        fake_listed(cell->snapshot, cell->rank, mqs_pending_receives, WORLD, halo_culprit(cell->job), EAST);
        fake_listed(cell->snapshot, cell->rank, mqs_unexpected_messages, WORLD, halo_culprit(cell->job),
                    WRONG_TAG);
        block_in(cell, "MPI_Waitall", AT_WAITALL);
    }
    return !is_starved;
}

static void reduce(const struct cell *cell, int comm, bool blocks)
{
    struct record_operation step = fake_step(cell->snapshot, cell->rank, comm, "MPI_Allreduce", RECORD_NONE);
    step.site = fake_last_step(cell->snapshot, cell->rank)->site = site_at(cell, AT_REDUCTIONS + comm);
    if (!blocks) {
        finish_call(cell, step);
        return;
    }
    fake_pending(cell->snapshot, cell->rank, step, true);
    block_in(cell, step.call, AT_REDUCTIONS + comm);
}

/* The culprit's row stops at its own reduction. The other rows come through theirs, and stop at the columns'.
 */
static void simulate_last_round(const struct cell *cell)
{
    const struct halo_job *job = cell->job;
    int culprit = halo_culprit(job);
    if (!exchange_halos(cell, true))
        return;
    if (cell->rank == culprit && job->fault == HALO_BUSY_RANK) {
        block_in(cell, NULL, IN_COMPUTE);
        return;
    }
    bool skips = cell->rank == culprit && job->fault == HALO_SKIPPED_REDUCTION;
    bool row_is_held = !skips && cell->rank / job->width == culprit / job->width;
    if (!skips)
        reduce(cell, ROW, row_is_held);
    if (row_is_held)
        return;
    bool column_is_whole =
        job->fault == HALO_SKIPPED_REDUCTION && cell->rank % job->width == culprit % job->width;
    reduce(cell, COLUMN, !column_is_whole);
    if (column_is_whole)
        reduce(cell, WORLD, true);
}

static void simulate(const struct cell *cell)
{
    fake_rank(cell->snapshot, cell->rank);
    fake_add_thread(cell->snapshot, cell->rank);
    add_comms(cell);
    for (int round = 1; round < ROUNDS; round++) {
        exchange_halos(cell, false);
        reduce(cell, ROW, false);
        reduce(cell, COLUMN, false);
        reduce(cell, WORLD, false);
    }
    simulate_last_round(cell);
}

static void mark_unread(struct snapshot *snapshot, int rank)
{
    fake_lose(snapshot, rank, RANK_UNREAD);
    snapshot_rank(snapshot, rank)->unread_reason = "its node did not answer";
    rank_queues_set_unknown(&snapshot_rank(snapshot, rank)->queues,
                            snapshot_rank(snapshot, rank)->unread_reason);
}

struct snapshot *halo_table(const struct halo_job *job)
{
    struct snapshot *table = fake_table(halo_size(job));
    for (int rank = 0; rank < halo_size(job); rank++)
        mark_unread(table, rank);
    return table;
}

GBytes *halo_part(const struct halo_job *job, int node, struct snapshot *scratch)
{
    g_autofree char *host = g_strdup_printf("node%d", node);
    g_autoptr(rankset) ranks = rankset_new();
    int first = node * HALO_RANKS_A_NODE;
    rankset_add_range(ranks,
                      (struct rank_range){ first, MIN(first + HALO_RANKS_A_NODE, halo_size(job)) - 1 });
    FOR_EACH_RANK (i, ranks) {
        simulate(&(struct cell){ job, scratch, i });
        struct rank *rank = snapshot_rank(scratch, i);
        rank->id.host = g_intern_string(host);
        rank->id.executable = HALO_PROGRAM;
        rank->id.has_mpi = true;
        rank->id.pid = halo_pid(i);
    }
    GBytes *part = wire_encode(scratch, ranks, snapshot_size(scratch));
    FOR_EACH_RANK (i, ranks)
        mark_unread(scratch, i);
    return part;
}
