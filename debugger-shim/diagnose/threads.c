#include "diagnose/threads.h"

#include "diagnose/python_pool.h"
#include "snapshot/call_kinds.h"
#include "snapshot/idle_threads.h"
#include "snapshot/resource.h"

#include <fnmatch.h>

/* A loop may sleep between its polls, so the time since the last is compared with the earlier intervals. */
static bool is_polling(const struct rank *rank, const struct record_thread *record)
{
    if (record->failed_polls < 2 || (record->call && record->wait != WAIT_POLL))
        return false;
    uint64_t mean_interval = (record->last_poll_time - record->first_poll_time) / (record->failed_polls - 1);
    return record->call ||
           minus_or_zero(rank->time, record->last_poll_time) <= MAX(SECONDS, 2 * mean_interval);
}

/* Whether a thread that is recorded as in `call` runs the program's code after all. An unknown library may
 * be MPI's or the program's, so only a frame with a source line counts as the program's. */
static bool runs_user_code(const struct stack *stack, const char *call)
{
    if (stack_is_in_mpi(stack))
        return !stack_is_in_call(stack, call);
    /* An exception may have left the call without the recorder's noticing. */
    if (!stack_has_callback(stack))
        return stack->is_complete;
    for (size_t i = 0; i < stack->depth; i++)
        if (stack->frames[i]->owner != OWNER_SYSTEM &&
            (stack->frames[i]->owner != OWNER_PROGRAM || stack->frames[i]->file))
            return stack->frames[i]->owner == OWNER_PROGRAM;
    return false;
}

/* The call may come from a library or an interpreter. Then the stack has a better place than its call site.
 */
static const struct location *call_location(const struct wait_state *state, const struct thread *thread,
                                            uint64_t site)
{
    const struct location *recorded = snapshot_location(state->snapshot, site),
                          *on_stack = stack_user_location(thread->stack);
    if (location_is_user_line(recorded) || !on_stack)
        return recorded;
    return location_is_user_line(on_stack) || !recorded || location_library(recorded) ? on_stack : recorded;
}

static void add_wait(struct rank_state *rank_state, struct wait wait)
{
    struct library_call written = stack_library_call(wait.thread->stack);
    /* Between two polls, the program may be in any other call. */
    if (stack_is_in_mpi(wait.thread->stack) || (written.library && written.library->is_collective)) {
        wait.library_call = written.name;
        wait.library = written.library;
    }
    if (python_pool_is_polling(wait.thread))
        wait.library_call = PYTHON_POOL_CALL;
    wait.deps = g_array_new(FALSE, FALSE, sizeof(struct dependency));
    wait.mpi_deps = g_array_ref(wait.deps);
    g_array_append_val(rank_state->waits, wait);
}

/* MPI's libraries have crash handlers of their own, and the call that crashed waits for nothing any more. */
static bool has_crashed_out_of_mpi(const struct rank *rank, const struct thread *thread)
{
    FOR_EACH (const struct rank_error, error, rank->errors)
        if (error->tid == thread->tid && rank_error_is_crash(error) &&
            !rank_error_handler_calls_mpi(error, thread->stack))
            return true;
    return false;
}

static bool add_recorded_wait(struct wait_state *state, int i, const struct thread *thread)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const struct record_thread *record = rank_thread_record(rank, thread->tid);
    if (has_crashed_out_of_mpi(rank, thread))
        return false;
    if (record && is_polling(rank, record)) {
        add_wait(&state->ranks[i],
                 (struct wait){ thread, record->poll_call, call_location(state, thread, record->poll_site),
                                WAITS_BY_POLLING,
                                .lasted_ns = minus_or_zero(rank->time, record->first_poll_time) });
        rank_state_set_can_act(&state->ranks[i], CAN_ACT_AFTER_POLL);
        return true;
    }
    if (!record || !record->call || record->wait == WAIT_POLL)
        return false;
    if (thread->stack && runs_user_code(thread->stack, record->call))
        return false;
    /* A rank with a session that is open, or yet to be opened, may use MPI after MPI_Finalize. */
    bool is_final =
        call_kind_of(record->call) == CALL_FINALIZE && rank_process_record(rank)->phase == PHASE_IN_FINALIZE;
    enum wait_mode mode = is_final                   ? WAITS_IN_FINALIZE
                          : record->wait == WAIT_ANY ? WAITS_FOR_ANY
                                                     : WAITS_FOR_ALL;
    add_wait(&state->ranks[i],
             (struct wait){ thread, record->call, call_location(state, thread, record->site), mode,
                            .lasted_ns = minus_or_zero(rank->time, record->entry_time) });
    if (!stack_is_in_mpi(thread->stack))
        rank_state_set_can_act(&state->ranks[i], CAN_ACT_UNREAD);
    return true;
}

/* Whether only another thread can wake it. A semaphore does not count: a signal handler may post it. */
static bool awaits_another_thread(const struct thread *thread)
{
    const struct stack *stack = thread->stack;
    if (!thread->is_idle || !stack || stack_is_in_mpi(stack))
        return false;
    for (size_t i = 0; i < stack->depth && stack->frames[i]->owner == OWNER_SYSTEM; i++) {
        const struct location *frame = stack->frames[i];
        if (strstr(frame->function ?: "", "pthread_cond_wait") ||
            fnmatch("*/lib@(gomp|omp|iomp5)[.-]*", frame->module ?: "", FNM_EXTMATCH) == 0)
            return true;
    }
    return false;
}

/* The program's own operator of a nonblocking reduction may run within any call, and wake a thread. */
static bool has_user_reduction_pending(const struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    FOR_EACH (const struct record_operation, operation, rank->queues.record[RECORD_OPERATIONS]) {
        const struct record_context *context = rank_context(rank, operation->context);
        if (operation->kind != OPERATION_COLLECTIVE || !context ||
            call_kind_of(operation->call) == CALL_COLLECTIVE)
            continue;
        const struct record_step *step = index_step(state->index, i, context->id, operation->sequence);
        if (!step || step->reduction == RECORD_USER_REDUCTION)
            return true;
    }
    return false;
}

/* Whether a thread outside MPI may call it while another thread of the rank is inside. */
static bool may_call_mpi(const struct rank *rank, const struct thread *thread)
{
    const struct record_process *process = rank_process_record(rank);
    bool has_called = rank_thread_record(rank, thread->tid) != NULL;
    if (process->thread_level == THREADS_MULTIPLE)
        return has_called || !stack_is_mpi_helper(thread->stack);
    /* Below SERIALIZED only the main thread may call MPI, but another that has done so will do it again. */
    return has_called && process->thread_level != THREADS_SERIALIZED;
}

static void find_recorded_waits(struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    struct rank_state *rank_state = &state->ranks[i];
    bool has_idle_thread = false;
    FOR_EACH (const struct thread, thread, rank->threads) {
        if (add_recorded_wait(state, i, thread) || !may_call_mpi(rank, thread))
            continue;
        if (awaits_another_thread(thread))
            has_idle_thread = true;
        else
            rank_state_set_can_act(rank_state, CAN_ACT_IN_OTHER_THREAD);
    }
    if (has_idle_thread && has_user_reduction_pending(state, i))
        rank_state_set_can_act(rank_state, CAN_ACT_IN_CALLBACK);
    if (rank_has_flag(rank, PROCESS_CALLBACKS_PENDING))
        rank_state_set_can_act(rank_state, CAN_ACT_IN_CALLBACK);
    if (rank_has_flag(rank, PROCESS_LOST_TRACK | PROCESS_UNKNOWN_ABI))
        rank_state_set_can_act(rank_state, CAN_ACT_UNREAD);
}

static void find_waits_in_stacks(struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    FOR_EACH (const struct thread, thread, rank->threads) {
        if (python_pool_is_polling(thread)) {
            if (!python_pool_rank_is_busy(rank))
                add_wait(&state->ranks[i], (struct wait){ thread, .mode = WAITS_BY_POLLING });
            continue;
        }
        if (!stack_is_in_mpi(thread->stack) || stack_is_mpi_helper(thread->stack) ||
            has_crashed_out_of_mpi(rank, thread))
            continue;
        const char *call = stack_mpi_call(thread->stack);
        enum call_kind kind = call_kind_of(call);
        /* A loop that is caught in MPI_Wtime is not waiting there. */
        if (call && kind == CALL_LOCAL)
            continue;
        enum wait_mode mode = kind == CALL_FINALIZE   ? WAITS_IN_FINALIZE
                              : kind == CALL_POLL     ? WAITS_BY_POLLING
                              : kind == CALL_WAIT_ANY ? WAITS_FOR_ANY
                                                      : WAITS_FOR_ALL;
        add_wait(&state->ranks[i],
                 (struct wait){ thread, call, stack_user_location(thread->stack), .mode = mode });
    }
    rank_state_set_can_act(&state->ranks[i], CAN_ACT_UNRECORDED);
}

static enum activity activity_of(const struct rank_state *rank_state)
{
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (call_kind_of(wait->call) != CALL_FINALIZE && call_kind_of(wait->call) != CALL_END_SESSION)
            return ACTIVITY_WAITING;
    return rank_state->waits->len > 0 ? ACTIVITY_FINALIZING : ACTIVITY_OUTSIDE_MPI;
}

/* Without perf, the watcher gets no stack of a running thread. It may well be waiting in MPI. */
static bool has_unread_running_thread(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (!thread->stack && !thread->is_in_io && thread->state == 'R')
            return true;
    return false;
}

void threads_find_waits(struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    struct rank_state *rank_state = &state->ranks[i];
    rank_state->waits = g_array_new(FALSE, FALSE, sizeof(struct wait));
    if (rank->presence != RANK_PRESENT) {
        rank_state->activity = rank->presence == RANK_UNREAD ? ACTIVITY_UNREAD : ACTIVITY_GONE;
        rank_state->can_act = rank->presence == RANK_GONE ? CAN_ACT_ONLY_IF_UNBLOCKED : CAN_ACT_UNREAD;
        return;
    }
    if (rank_is_recorded(rank) && rank_process_record(rank)->phase == PHASE_FINALIZED) {
        rank_state->activity = ACTIVITY_FINALIZING;
        return;
    }
    (rank_is_recorded(rank) ? find_recorded_waits : find_waits_in_stacks)(state, i);
    rank_state->activity = activity_of(rank_state);
    if (rank_state->activity == ACTIVITY_OUTSIDE_MPI && !rank_is_recorded(rank) &&
        has_unread_running_thread(rank))
        rank_state->activity = ACTIVITY_UNREAD;
    else if (rank_state->activity == ACTIVITY_OUTSIDE_MPI)
        rank_state->can_act = CAN_ACT_OUTSIDE_MPI;
    else if (rank->unread_reason)
        rank_state_set_can_act(rank_state, CAN_ACT_UNREAD);
}

/* A thread that waits for other threads says less than they do, and least at the end of a parallel region. */
static int interest_of_activity(const struct thread *thread, const struct resource *resource, bool is_main)
{
    enum { AWAITS_ALL = 1, AT_BARRIER, AT_LOCK, SLEEPS, AWAITS_THING, RUNS };
    if (!resource_has(resource, AWAITS_THREADS))
        return thread->state == 'R'                                        ? RUNS
               : is_main || (resource && resource->kind != RESOURCE_SLEEP) ? AWAITS_THING
                                                                           : SLEEPS;
    if (resource_has(resource, IS_LOCK))
        return AT_LOCK;
    return resource->kind == RESOURCE_OPENMP_REGION_END || resource->kind == RESOURCE_THREAD ? AWAITS_ALL
                                                                                             : AT_BARRIER;
}

static bool is_outside_mpi(const struct thread *thread)
{
    return !stack_is_in_mpi(thread->stack) || stack_has_callback(thread->stack);
}

/* Returns the main thread, or the one whose end that waits for. */
static const struct thread *leading_thread(const struct rank *rank)
{
    const struct thread *thread = &g_array_index(rank->threads, struct thread, 0);
    const struct resource *resource = rank_resource(rank, thread);
    const struct thread *joined =
        resource && resource->kind == RESOURCE_THREAD ? rank_thread(rank, resource->holder_tid) : NULL;
    return joined && is_outside_mpi(joined) ? joined : thread;
}

const struct thread *threads_most_relevant(const struct rank *rank)
{
    enum { RUNS_PROGRAM = 8, HAS_LINE = 16, IN_TEAM = 32 };
    if (!rank->threads || rank->threads->len == 0)
        return NULL;
    const struct thread *leader = leading_thread(rank), *best = leader;
    const struct resource *awaited = rank_resource(rank, leader);
    if (awaited && !awaited->is_timed && !resource_has(awaited, AWAITS_THREADS))
        return leader;
    int best_score = -1;
    FOR_EACH (const struct thread, thread, rank->threads) {
        if (!is_outside_mpi(thread) || thread_is_idle_worker(rank, thread))
            continue;
        int score = IN_TEAM * (resource_has(awaited, IS_OPENMP) && stack_has_openmp(thread->stack)) +
                    HAS_LINE * location_is_user_line(stack_user_location(thread->stack)) +
                    RUNS_PROGRAM * thread_runs_program(rank, thread) +
                    interest_of_activity(thread, rank_resource(rank, thread), thread == leader);
        if (score > best_score) {
            best = thread;
            best_score = score;
        }
    }
    return best;
}
