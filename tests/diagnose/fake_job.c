#include "tests/diagnose/fake_job.h"

#include "report/text/diagnosis.h"

enum { TID = 1, PROGRAM_PLACE = 1, MPI_PLACE, SMALL_BYTES = 4 };

#define NOW (1000 * SECONDS)
#define TABLE(job, rank, table) (snapshot_rank(job, rank)->queues.record[table])

static void *add_row(struct snapshot *job, int rank, enum record_table table)
{
    static const struct record_context zeros; /* the largest row */
    recorder_table_append(&TABLE(job, rank, table), table, &zeros, 1);
    return TABLE(job, rank, table)->data + (TABLE(job, rank, table)->len - 1) * record_row_size(table);
}

struct record_process *fake_process(struct snapshot *job, int rank)
{
    return (struct record_process *)TABLE(job, rank, RECORD_PROCESS)->data;
}

struct record_thread *fake_record(struct snapshot *job, int rank)
{
    return (struct record_thread *)TABLE(job, rank, RECORD_THREADS)->data;
}

struct thread *fake_thread(struct snapshot *job, int rank)
{
    return (struct thread *)snapshot_rank(job, rank)->threads->data;
}

static const struct stack *stack_of(struct snapshot *job, bool in_mpi)
{
    const struct location *frames[] = { snapshot_location(job, MPI_PLACE),
                                        snapshot_location(job, PROGRAM_PLACE) };
    return snapshot_intern_stack(job, frames + !in_mpi, 1 + in_mpi, true);
}

void fake_add_thread(struct snapshot *job, int rank)
{
    GArray *threads = snapshot_rank(job, rank)->threads;
    struct thread thread = { TID + (int)threads->len, 'R', .stack = stack_of(job, false) };
    g_array_append_val(threads, thread);
}

struct snapshot *fake_table(int size)
{
    struct snapshot *job = snapshot_new(size);
    snapshot_add_location(job, (struct location){ "main", "app.c", "/app", 1, .owner = OWNER_PROGRAM });
    snapshot_add_location(job, (struct location){ .module = "/libmpi.so", .owner = OWNER_MPI });
    return job;
}

void fake_rank(struct snapshot *job, int i)
{
    struct rank *rank = snapshot_rank(job, i);
    *rank = (struct rank){ RANK_PRESENT, .id.world_rank = i, .id.parent = -1, .time = NOW,
                           .threads = g_array_new(FALSE, TRUE, sizeof(struct thread)) };
    for (int table = 0; table < RECORD_TIMING_TABLES; table++)
        rank->queues.record[table] = recorder_table_new(0, 0);
    *(struct record_process *)add_row(job, i, RECORD_PROCESS) =
        (struct record_process){ PHASE_ACTIVE, .main_thread = TID };
    ((struct record_thread *)add_row(job, i, RECORD_THREADS))->tid = TID;
    fake_add_thread(job, i);
    fake_comm(job, i, 1, 0, snapshot_size(job));
}

struct snapshot *fake_job(int size)
{
    struct snapshot *job = fake_table(size);
    for (int i = 0; i < size; i++)
        fake_rank(job, i);
    return job;
}

int fake_context(struct snapshot *job, int rank, struct record_context context, const struct record_run *runs)
{
    context.first_run = TABLE(job, rank, RECORD_RUNS)->len;
    recorder_table_append(&TABLE(job, rank, RECORD_RUNS), RECORD_RUNS, runs, context.run_count);
    *(struct record_context *)add_row(job, rank, RECORD_CONTEXTS) = context;
    return (int)TABLE(job, rank, RECORD_CONTEXTS)->len - 1;
}

int fake_comm(struct snapshot *job, int rank, uint64_t id, int first, int count)
{
    return fake_context(
        job, rank, (struct record_context){ id, .local_rank = rank - first, .size = count, .run_count = 1 },
        &(struct record_run){ first, 1, count });
}

struct record_step *fake_last_step(struct snapshot *job, int rank)
{
    return &g_array_index(TABLE(job, rank, RECORD_STEPS), struct record_step,
                          TABLE(job, rank, RECORD_STEPS)->len - 1);
}

static struct record_channel *channel_of(struct snapshot *job, int rank, int comm, int peer)
{
    FOR_EACH (struct record_channel, channel, TABLE(job, rank, RECORD_CHANNELS))
        if (channel->context == comm && channel->peer == peer)
            return channel;
    struct record_channel *channel = add_row(job, rank, RECORD_CHANNELS);
    *channel = (struct record_channel){ comm, .peer = peer };
    return channel;
}

struct record_operation fake_sent(struct snapshot *job, int rank, int comm, int peer, int tag)
{
    struct record_sums *sent = &channel_of(job, rank, comm, peer)->sent;
    record_sums_add(sent, tag, 1);
    struct record_send *last = NULL;
    FOR_EACH (struct record_send, send, TABLE(job, rank, RECORD_SENDS))
        if (send->context == comm && send->peer == peer && send->tag == tag)
            last = send;
    if (!last) {
        last = add_row(job, rank, RECORD_SENDS);
        *last = (struct record_send){ comm,
                                      peer,
                                      tag,
                                      .first_sequence = sent->count,
                                      .bytes = SMALL_BYTES,
                                      .call = "MPI_Send",
                                      .site = PROGRAM_PLACE };
    }
    last->sequence = sent->count;
    last->alike = ++last->count;
    return (struct record_operation){ comm,
                                      OPERATION_SEND,
                                      .peer = peer,
                                      .tag = tag,
                                      .sequence = last->sequence,
                                      .ordinal = last->count,
                                      .bytes = SMALL_BYTES,
                                      .call = last->call,
                                      .site = PROGRAM_PLACE };
}

void fake_received(struct snapshot *job, int rank, int comm, int peer, int tag)
{
    record_sums_add(&channel_of(job, rank, comm, peer)->received, tag, 1);
}

struct record_operation fake_receive(int comm, int peer, int tag)
{
    return (struct record_operation){ comm,
                                      OPERATION_RECEIVE,
                                      .peer = peer,
                                      .tag = tag,
                                      .bytes = SMALL_BYTES,
                                      .call = "MPI_Recv",
                                      .site = PROGRAM_PLACE };
}

struct record_operation fake_step(struct snapshot *job, int rank, int comm, const char *call, int root)
{
    struct record_context *context =
        &g_array_index(TABLE(job, rank, RECORD_CONTEXTS), struct record_context, comm);
    uint64_t history = 0;
    FOR_EACH (const struct record_step, step, TABLE(job, rank, RECORD_STEPS))
        history = step->context == comm ? step->history : history;
    int local_root = root < 0 ? RECORD_NONE : root - rank + context->local_rank;
    int64_t bytes = root < 0 ? -1 : SMALL_BYTES;
    *(struct record_step *)add_row(job, rank, RECORD_STEPS) =
        (struct record_step){ comm,  local_root,
                              0,     ++context->steps,
                              bytes, record_hash(history ^ g_str_hash(call)) + root,
                              call,  .site = PROGRAM_PLACE };
    uint32_t flags = root < 0 ? OPERATION_NEEDS_ALL : root != rank ? OPERATION_NEEDS_PEER : 0;
    return (struct record_operation){ comm,         OPERATION_COLLECTIVE,       flags,
                                      root,         .sequence = context->steps, .bytes = bytes,
                                      .call = call, .site = PROGRAM_PLACE };
}

void fake_pending(struct snapshot *job, int rank, struct record_operation operation, bool awaited)
{
    operation.waiter = awaited ? TID : 0;
    *(struct record_operation *)add_row(job, rank, RECORD_OPERATIONS) = operation;
}

void fake_enter(struct snapshot *job, int rank, const char *call, enum record_wait wait)
{
    *fake_record(job, rank) =
        (struct record_thread){ TID, wait, call, PROGRAM_PLACE, .entry_time = NOW - 10 * SECONDS };
    *fake_thread(job, rank) = (struct thread){ TID, 'R', .stack = stack_of(job, true), .observed_ns = SECONDS,
                                               .observed_cpu_ns = SECONDS };
    if (g_str_equal(call, "MPI_Finalize"))
        fake_process(job, rank)->phase = PHASE_IN_FINALIZE;
}

void fake_block(struct snapshot *job, int rank, struct record_operation operation)
{
    fake_pending(job, rank, operation, true);
    fake_enter(job, rank, operation.call, WAIT_ALL);
}

struct queue_entry *fake_listed(struct snapshot *job, int i, mqs_op_class op_class, int comm, int peer,
                                int tag)
{
    struct rank *rank = snapshot_rank(job, i);
    struct queue *queue = &rank->queues.of[op_class];
    queue->entries = queue->entries ?: queue_entries_new();
    struct queue_entry entry = { rank_context(rank, comm)->id,
                                 "comm",
                                 peer,
                                 tag,
                                 SMALL_BYTES,
                                 mqs_st_pending,
                                 .sources = MQSX_FROM_UCX |
                                            (op_class == mqs_pending_receives ? MQSX_FROM_RECORDER : 0) };
    g_array_append_val(queue->entries, entry);
    return &g_array_index(queue->entries, struct queue_entry, queue->entries->len - 1);
}

void fake_lose(struct snapshot *job, int i, enum rank_presence presence)
{
    struct rank *rank = snapshot_rank(job, i);
    rank_queues_clear(&rank->queues);
    g_clear_pointer(&rank->threads, g_array_unref);
    rank->presence = presence;
    rank->unread_reason = "lost";
    rank->gone_before = presence == RANK_GONE;
}

void fake_exit(struct snapshot *job, int i)
{
    struct rank *rank = snapshot_rank(job, i);
    rank_queues_set_unknown(&rank->queues, "exited");
    g_clear_pointer(&rank->threads, g_array_unref);
    TABLE(job, i, RECORD_THREADS)->len = TABLE(job, i, RECORD_OPERATIONS)->len = 0;
    rank->presence = RANK_GONE;
    rank->unread_reason = "exited";
    rank->gone_before = true;
}

char *fake_report(const struct diagnosis *diagnosis, bool json)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    report_diagnosis(diagnosis, &(struct report_options){ .out = out, .json = json });
    fclose(out);
    return text;
}
