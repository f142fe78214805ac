#include "snapshot/compare.h"

#include "snapshot/call_kinds.h"

static GHashTable *threads_by_tid(const struct rank *rank)
{
    GHashTable *threads = g_hash_table_new(NULL, NULL);
    FOR_EACH (struct thread, thread, rank->threads)
        g_hash_table_insert(threads, GINT_TO_POINTER(thread->tid), thread);
    return threads;
}

static bool is_same_call(const struct rank *before, const struct rank *now,
                         const struct thread *thread_before)
{
    const struct record_thread *was = rank_thread_record(before, thread_before->tid),
                               *is = rank_thread_record(now, thread_before->tid);
    /* The stack must also have been in the call itself, and not in a callback. A call that runs one callback
     * after another is seldom caught between two of them, so it is not taken for one that waits. */
    return was && is && was->serial == is->serial && was->call == is->call &&
           stack_is_in_call(thread_before->stack, was->call);
}

static uint64_t hash_callers(const struct stack *stack)
{
    uint64_t hash = (uintptr_t)stack_mpi_call(stack);
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->owner == OWNER_PROGRAM && !stack->frames[i]->is_python)
            hash = record_hash(hash ^ (uintptr_t)stack->frames[i]->module ^ stack->frames[i]->offset);
    return hash;
}

/* Returns 0 for a stack without Python lines. */
static uint64_t hash_python_lines(const struct stack *stack)
{
    uint64_t hash = 0;
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->is_python && stack->frames[i]->file)
            hash = record_hash(hash ^ (uintptr_t)stack->frames[i]->function ^
                               (uint64_t)stack->frames[i]->line << 48);
    return hash;
}

/* Python lines that one of two inspections could not read show no progress. */
static bool callers_differ(const struct stack *was, const struct stack *is)
{
    uint64_t lines_before = hash_python_lines(was), lines_now = hash_python_lines(is);
    return hash_callers(was) != hash_callers(is) || (lines_before && lines_now && lines_before != lines_now);
}

/* Without the recorder, two calls from one place cannot be told from one call. */
static bool is_in_same_place(const struct stack *was, const struct stack *is)
{
    return stack_is_in_mpi(was) && stack_is_in_mpi(is) && !callers_differ(was, is);
}

/* The recorder counts the calls on a window as progress too. */
static bool is_in_blocking_call(const struct stack *stack)
{
    const struct call_info *info = stack_is_in_mpi(stack) ? call_info_of(stack_mpi_call(stack)) : NULL;
    return info && info->kind != CALL_POLL && info->kind != CALL_LOCAL &&
           (info->kind != CALL_OTHER || info->is_on_window);
}

static bool left_a_blocking_call(const struct stack *was, const struct stack *is)
{
    return is_in_blocking_call(was) && is && was->is_complete && is->is_complete && !stack_has_callback(is) &&
           callers_differ(was, is);
}

/* Whether no other thread could be changing the variables of this one. */
static bool runs_alone(const struct rank *rank, const struct thread *alone)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread != alone && !stack_is_mpi_helper(thread->stack) &&
            (!thread->is_idle || location_is_user_line(stack_user_location(thread->stack))))
            return false;
    return true;
}

/* A tight loop is found in the same call every time, but its counter shows that the call has returned. */
static bool locals_changed(const struct rank *before, const struct rank *now, pid_t tid)
{
    for (guint i = 0;
         before->variables && now->variables && i < MIN(before->variables->len, now->variables->len); i++) {
        const struct variable *was = &g_array_index(before->variables, struct variable, i),
                              *is = &g_array_index(now->variables, struct variable, i);
        if (was->name != is->name || was->line != is->line || was->tid != is->tid)
            return false;
        if (is->tid == tid && was->kind == is->kind && !is->may_be_unset &&
            variable_kind_is_scalar(is->kind) && was->value != is->value)
            return true;
    }
    return false;
}

/* A posted receive leaves the queue only by completing, so a change shows progress. */
static uint64_t hash_receives(const struct queue *queue)
{
    uint64_t hash = 0;
    FOR_EACH (const struct queue_entry, entry, queue->entries)
        hash += record_hash(entry->comm_id ^ record_hash((uint64_t)entry->peer << 32 | (uint32_t)entry->tag));
    return hash;
}

/* A loop posts the same receive again and again, which only the library's numbers tell apart. */
static bool receives_changed(const struct rank *before, const struct rank *now)
{
    const struct queue *was = &before->queues.of[mqs_pending_receives],
                       *is = &now->queues.of[mqs_pending_receives];
    return was->entries && is->entries && was->entries->len > 0 && was->entries->len >= is->entries->len &&
           (hash_receives(was) != hash_receives(is) ||
            before->queues.receive_sequences != now->queues.receive_sequences);
}

/* Without the recorder nothing counts operations, so this compares the stacks, the variables and the queues.
 */
static bool seems_to_progress(const struct rank *before, GHashTable *threads_before, const struct rank *now)
{
    FOR_EACH (const struct thread, thread, now->threads) {
        const struct thread *was = g_hash_table_lookup(threads_before, GINT_TO_POINTER(thread->tid));
        if (was && left_a_blocking_call(was->stack, thread->stack))
            return true;
        if (was && is_in_blocking_call(was->stack) && is_in_same_place(was->stack, thread->stack) &&
            locals_changed(before, now, thread->tid) && runs_alone(now, thread))
            return true;
    }
    return receives_changed(before, now);
}

static bool has_counter(const struct rank *rank)
{
    return rank_process_record(rank) && rank_process_record(rank)->main_thread != 0;
}

/* A thread that yields its CPU to a busy one uses almost no CPU time. It could still have made progress in
 * each timeslice, so each counts as a minimum amount of running. */
static uint64_t run_time_between(const struct thread *was, const struct thread *is)
{
    enum { MIN_TIMESLICE_NS = 200000 };
    return MAX(minus_or_zero(is->cpu_ns, was->cpu_ns),
               minus_or_zero(is->timeslices, was->timeslices) * MIN_TIMESLICE_NS);
}

static void compare_rank(const struct rank *before, struct rank *now)
{
    now->gone_before = before->presence == RANK_GONE;
    now->progressed = before->progressed;
    if (before->presence != RANK_PRESENT || now->presence != RANK_PRESENT || before->id.pid != now->id.pid)
        return;
    g_autoptr(GHashTable) threads_before = threads_by_tid(before);
    if (has_counter(before) && has_counter(now))
        now->progressed |= rank_process_record(before)->progress != rank_process_record(now)->progress;
    else
        now->progressed |= seems_to_progress(before, threads_before, now);
    FOR_EACH (struct thread, thread, now->threads) {
        const struct thread *was = g_hash_table_lookup(threads_before, GINT_TO_POINTER(thread->tid));
        if (was && (rank_process_record(now) ? is_same_call(before, now, was)
                                             : is_in_same_place(was->stack, thread->stack))) {
            thread->observed_ns = was->observed_ns + (now->time - before->time);
            thread->observed_cpu_ns = was->observed_cpu_ns + run_time_between(was, thread);
        }
    }
}

void snapshot_compare(const struct snapshot *earlier, struct snapshot *later)
{
    later->observed_ns = earlier->observed_ns + (later->time - earlier->time);
    for (int i = 0; i < MIN(snapshot_size(earlier), snapshot_size(later)); i++)
        compare_rank(snapshot_rank(earlier, i), snapshot_rank(later, i));
}
