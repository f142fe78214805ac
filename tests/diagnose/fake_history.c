#include "tests/diagnose/fake_history.h"

#include "snapshot/history.h"

enum { PAST_CALLS = 8 };

struct planned_call plan_call(struct snapshot *job, const char *call, const int *lines)
{
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    struct location location = { g_intern_string(call), .module = g_intern_string("/libmpi.so"),
                                 .owner = OWNER_MPI };
    for (;; lines++) {
        g_ptr_array_add(frames, (void *)snapshot_location(job, snapshot_intern_location(job, location)));
        if (*lines == 0)
            break;
        location = (struct location){ g_intern_string(lines[1] ? "inner" : "main"), g_intern_string("app.c"),
                                      g_intern_string("/app"), *lines, .owner = OWNER_PROGRAM };
    }
    return (struct planned_call){ g_intern_string(call),
                                  snapshot_intern_stack(job, (void *)frames->pdata, frames->len, true), 1 };
}

static const char *call_at(const GArray *plan, guint index)
{
    return index < plan->len ? g_array_index(plan, struct planned_call, index).call : NULL;
}

static bool is_collective(const char *call)
{
    return call && !g_str_equal(call, "MPI_Recv");
}

static guint find_hang(int size, GArray *const *plans)
{
    for (guint index = 0;; index++)
        for (int rank = 0; rank < size; rank++)
            if (!call_at(plans[rank], index) || call_at(plans[rank], index) != call_at(plans[0], index))
                return index;
}

static uint64_t site_of(struct snapshot *job, const struct stack *path)
{
    return path ? snapshot_intern_location(job, *path->frames[1]) : 0;
}

static void add_past_call(struct snapshot *job, int rank, const struct planned_call *planned, uint64_t step)
{
    struct record_past_call past = { WORLD, OPERATION_RECEIVE, .repeats = planned->times,
                                     .call = planned->call, .site = site_of(job, planned->path) };
    if (is_collective(planned->call)) {
        past.kind = OPERATION_COLLECTIVE;
        past.step = step;
    }
    recorder_table_append(&snapshot_rank(job, rank)->queues.record[RECORD_PAST_CALLS], RECORD_PAST_CALLS,
                          &past, 1);
}

static void add_history(struct snapshot *job, int rank, const GArray *plan, guint end, uint64_t forgotten)
{
    SCOPED(history_builder) *builder = history_builder_new();
    uint64_t count = 0;
    for (guint i = 0; i < MIN(end, plan->len); i++) {
        const struct planned_call *planned = &g_array_index(plan, struct planned_call, i);
        if (i + PAST_CALLS >= end && i + 1 < end)
            add_past_call(job, rank, planned, count + 1);
        if (!is_collective(planned->call))
            continue;
        history_builder_add(builder, &planned->path, count >= forgotten, planned->times);
        count += planned->times;
    }
    struct rank_queues *queues = &snapshot_rank(job, rank)->queues;
    struct context_history row = { WORLD, history_builder_finish(builder, job) };
    queues->histories = recorder_table_new(1, sizeof row);
    memcpy(queues->histories->data, &row, sizeof row);
    g_array_index(queues->record[RECORD_CONTEXTS], struct record_context, WORLD).steps =
        count - is_collective(call_at(plan, end - 1));
}

void fake_run_to_hang(struct snapshot *job, GArray *const *plans, uint64_t forgotten)
{
    guint hang = find_hang(snapshot_size(job), plans);
    int in_collective = 0;
    while (in_collective < snapshot_size(job) - 1 && !is_collective(call_at(plans[in_collective], hang)))
        in_collective++;
    for (int rank = 0; rank < snapshot_size(job); rank++) {
        const char *call = call_at(plans[rank], hang);
        add_history(job, rank, plans[rank], hang + 1, forgotten);
        if (!call) {
            fake_enter(job, rank, "MPI_Finalize", WAIT_NONE);
            continue;
        }
        fake_block(job, rank,
                   is_collective(call) ? fake_step(job, rank, WORLD, call, RECORD_NONE)
                                       : fake_receive(WORLD, in_collective, 0));
        const struct stack *path = g_array_index(plans[rank], struct planned_call, hang).path;
        fake_thread(job, rank)->stack = path;
        fake_record(job, rank)->site = site_of(job, path);
    }
}
