#include "collect/stop_choice.h"

#include "target/line_info.h"
#include "target/syscall_restart.h"
#include "target/unwind.h"

/* A call that has lasted this long is unlikely to end just before the stop. */
#define SHORTEST_WAIT_NS (50 * MILLISECONDS)
/* A loop that polls at least this often has no time for a large transfer between polls. */
#define LONGEST_POLL_INTERVAL_NS MILLISECONDS

enum { TORN_RECORD_TRIES = 8 };

static bool is_file_call(const char *function)
{
    return function && strstr(function, "MPI_File_");
}

static bool is_waiting(const struct record_thread *row, uint64_t now)
{
    if (row->call && row->wait != WAIT_POLL)
        return !is_file_call(row->call) && now >= row->entry_time + SHORTEST_WAIT_NS;
    uint64_t polled_ns = row->last_poll_time - row->first_poll_time;
    return row->failed_polls > 0 && polled_ns >= SHORTEST_WAIT_NS &&
           polled_ns / row->failed_polls <= LONGEST_POLL_INTERVAL_NS &&
           (row->call || now < row->last_poll_time + SHORTEST_WAIT_NS);
}

/* The queues of a rank that a signal has stopped do not change. */
static bool needs_stop_for_queues(const struct rank_reading *reading)
{
    return !reading->is_brief && !process_sample_is_suspended(&reading->sample);
}

/* Returns the set of threads that wait in MPI, by their ids in the rank's own pid namespace. */
static GHashTable *recorded_waiters(const struct rank_reading *reading, enum stop_policy policy)
{
    GHashTable *waiters = g_hash_table_new(NULL, NULL);
    if (!process_has_recorder(reading->process) ||
        (policy == STOP_FOR_STACKS && !needs_stop_for_queues(reading)))
        return waiters;
    struct cached_rank *cached = reading->cached;
    cached->progress_reader =
        cached->progress_reader ?: queue_reader_new(cached->process, cached->id.world_rank);
    struct rank progress = { 0 };
    uint64_t now = g_get_monotonic_time() * 1000;
    read_rank_progress(&progress, cached->progress_reader, false, TORN_RECORD_TRIES);
    FOR_EACH (const struct record_thread, row, progress.queues.record[RECORD_THREADS])
        if (is_waiting(row, now))
            g_hash_table_add(waiters, GINT_TO_POINTER(row->tid));
    rank_queues_clear(&progress.queues);
    return waiters;
}

struct stack_class {
    bool is_complete;
    bool communicates; /* it is in MPI, but not for a file */
    bool may_do_io; /* MPI has been called for a file, or has called the program back */
};

static struct stack_class classify_stack(struct process *process, const struct thread_sample *thread)
{
    struct stack_class stack = { 0 };
    g_autoptr(GArray) frames = thread->copy ? unwind_thread(process, thread->copy, &stack.is_complete) : NULL;
    bool in_program = false, in_mpi = false;
    FOR_EACH (const struct unwound_frame, frame, frames) {
        enum code_owner owner = frame->code.binary ? binary_owner(frame->code.binary) : OWNER_PROGRAM;
        in_program |= owner == OWNER_PROGRAM;
        if (owner == OWNER_MPI || owner == OWNER_RECORDER) {
            in_mpi = true;
            stack.may_do_io |= in_program || is_file_call(line_info_symbol(frame->code));
        }
    }
    stack.communicates = in_mpi && !stack.may_do_io;
    return stack;
}

static bool can_be_stopped(const struct thread_sample *thread)
{
    if (!thread->is_asleep)
        return !thread->is_in_io;
    return thread->state == 'T' || (thread->state == 'S' && syscall_resumes_exactly(thread->entry.call));
}

/* While any thread of a process is traced, signals that the process ignores can wake its other threads. */
static bool has_transfer_under_way(const struct process_sample *sample)
{
    FOR_EACH (const struct thread_sample, thread, sample->threads)
        if (thread->is_in_io || (thread->is_asleep && syscall_may_be_partial(&thread->entry)))
            return true;
    return false;
}

static bool should_stop(const struct rank_reading *reading, const struct thread_sample *thread, bool waits,
                        bool has_transfer, enum stop_policy policy)
{
    /* A thread that a signal has already stopped cannot be harmed. */
    if (policy == STOP_WAITERS && thread->state != 'T' && (!waits || has_transfer))
        return false;
    struct stack_class stack = classify_stack(reading->process, thread);
    if (stack.may_do_io && (policy == STOP_WAITERS || stack.is_complete))
        return false;
    if (!stack.is_complete)
        return true;
    if (policy == STOP_FOR_QUEUES)
        return !thread->is_asleep || waits || !thread_sample_is_in_private_wait(thread, reading->process);
    return !has_transfer && (waits || (stack.communicates && !thread->is_asleep)) &&
           needs_stop_for_queues(reading);
}

void stop_choice_mark_threads(struct rank_reading *reading, enum stop_policy policy)
{
    g_autoptr(GHashTable) waiters = recorded_waiters(reading, policy);
    bool has_transfer = has_transfer_under_way(&reading->sample);
    FOR_EACH (struct thread_sample, thread, reading->sample.threads) {
        pid_t own_tid = reading->cached->status.own_tid ? procfs_status(thread->tid).own_tid : thread->tid;
        bool waits = g_hash_table_contains(waiters, GINT_TO_POINTER(own_tid));
        thread->wants_stop =
            can_be_stopped(thread) && should_stop(reading, thread, waits, has_transfer, policy);
    }
}
