#include "diagnose/long_loops.h"

#include "snapshot/library.h"

/* Any other loop than a small one of the user's needs this much evidence. */
enum { SMALL_LOOP_CALLS = 8, MANY_STAYS = 20, HIGH_RATIO = 1000 };

/* The program's own MPI calls are what it wrote, but a library's serve many of its loops, of any length. */
static bool is_own_call(const struct snapshot *snapshot, const struct rank *rank,
                        const struct record_loop_call *call)
{
    const struct location *location = snapshot_location(snapshot, call->site);
    return location_is_user_line(location) ||
           (location_is_user_code(location) && g_strcmp0(location->module, rank->id.executable) == 0);
}

/* mpi4py makes every call from the same few sites, which only a call path tells apart. */
static bool is_small_own_loop(const struct snapshot *snapshot, const struct rank *rank,
                              const struct record_loop *loop)
{
    bool is_identified = false;
    FOR_EACH (const struct record_loop_call, call, rank->queues.record[RECORD_LOOP_CALLS]) {
        const struct location *location = snapshot_location(snapshot, call->site);
        bool is_python = location && library_is_mpi4py(location_library(location));
        if (!is_python && !is_own_call(snapshot, rank, call))
            return false;
        is_identified |= !is_python || call->path_id || call->path;
    }
    return is_identified && loop->call_count <= SMALL_LOOP_CALLS;
}

const struct record_loop *long_loop_of_rank(const struct snapshot *snapshot, const struct rank *rank)
{
    const struct recorder_table *loops = rank->queues.record[RECORD_LOOPS];
    if (!loops || loops->len == 0 || !rank_process_record(rank) || rank_has_flag(rank, PROCESS_LOST_TRACK))
        return NULL;
    const struct record_loop *loop = &g_array_index(loops, struct record_loop, 0);
    /* A rank that has made no call for a while may have left the loop. */
    if (minus_or_zero(rank->time, rank_last_call_time(rank)) > MAX(SECONDS, loop->longest_ns))
        return NULL;
    return is_small_own_loop(snapshot, rank, loop) || (loop->stays >= MANY_STAYS && loop->ratio >= HIGH_RATIO)
               ? loop
               : NULL;
}

const struct location *long_loop_location(const struct snapshot *snapshot,
                                          const struct record_loop_call *call)
{
    return stack_user_location(call->path) ?: snapshot_location(snapshot, call->site);
}

rankset *long_loops_find(const struct snapshot *snapshot)
{
    rankset *ranks = rankset_new();
    for (int rank = 0; rank < snapshot_size(snapshot); rank++)
        if (long_loop_of(snapshot, rank))
            rankset_add(ranks, rank);
    return ranks;
}

static struct record_loop_call copy_call(const struct snapshot *from, struct snapshot *to,
                                         struct record_loop_call call)
{
    const struct location *location = snapshot_location(from, call.site);
    call.site = location ? snapshot_intern_location(to, *location) : 0;
    if (!call.path)
        return call;
    g_autofree const struct location **frames = g_new(const struct location *, call.path->depth);
    for (size_t i = 0; i < call.path->depth; i++)
        frames[i] = snapshot_location(to, snapshot_intern_location(to, *call.path->frames[i]));
    call.path = snapshot_intern_stack(to, frames, call.path->depth, call.path->is_complete);
    return call;
}

void long_loops_copy(const struct snapshot *progress_check, struct snapshot *snapshot)
{
    for (int i = 0; i < MIN(snapshot_size(progress_check), snapshot_size(snapshot)); i++) {
        const struct rank *from = snapshot_rank(progress_check, i);
        struct rank *to = snapshot_rank(snapshot, i);
        if (from->id.pid != to->id.pid || !rank_process_record(to) || !long_loop_of(progress_check, i))
            continue;
        struct record_loop loop = *long_loop_of(progress_check, i);
        loop.exit = copy_call(progress_check, snapshot, loop.exit);
        g_clear_pointer(&to->queues.record[RECORD_LOOPS], recorder_table_unref);
        g_clear_pointer(&to->queues.record[RECORD_LOOP_CALLS], recorder_table_unref);
        recorder_table_append(&to->queues.record[RECORD_LOOPS], RECORD_LOOPS, &loop, 1);
        FOR_EACH (const struct record_loop_call, call, from->queues.record[RECORD_LOOP_CALLS]) {
            struct record_loop_call copy = copy_call(progress_check, snapshot, *call);
            recorder_table_append(&to->queues.record[RECORD_LOOP_CALLS], RECORD_LOOP_CALLS, &copy, 1);
        }
    }
}
