#include "diagnose/outside_wait.h"

#include "diagnose/threads.h"
#include "snapshot/idle_threads.h"

/* A longer chain of holders counts as one that may end. */
enum { MAX_HOLDERS = 16 };

struct rank_thread outside_wait_holder(const struct wait_state *state, const struct resource *resource)
{
    if (!resource || resource->holder_rank == RESOURCE_NO_RANK || !resource->holder_pid)
        return (struct rank_thread){ RESOURCE_NO_RANK, NULL };
    const struct rank *rank = snapshot_rank(state->snapshot, resource->holder_rank);
    const GArray *waits = state->ranks[resource->holder_rank].waits;
    const struct thread *thread = resource->holder_tid ? rank_thread(rank, resource->holder_tid)
                                  : waits->len > 0     ? g_array_index(waits, struct wait, 0).thread
                                                       : threads_most_relevant(rank);
    return (struct rank_thread){ resource->holder_rank, thread };
}

bool outside_wait_is_pdb(const struct thread *thread, const struct resource *resource)
{
    for (size_t i = 0; resource && resource->is_stdin && thread->stack && i < thread->stack->depth; i++)
        if (g_str_has_suffix(thread->stack->frames[i]->file ?: "", "/pdb.py"))
            return true;
    return false;
}

bool outside_wait_lacks_program(const struct wait_state *state, const struct finding *finding, int rank)
{
    if (!finding->dep || finding->dep->kind == DEP_INIT || !finding->directly_blocked->len)
        return false;
    const struct rank *awaited = snapshot_rank(state->snapshot, rank);
    const struct rank_id *waiter =
        &snapshot_rank(state->snapshot, rankset_first(finding->directly_blocked))->id;
    /* The same program without MPI may be one whose MPI was not recognised. */
    return awaited->presence == RANK_PRESENT && !awaited->id.has_mpi && awaited->id.executable &&
           waiter->has_mpi && g_strcmp0(awaited->id.executable, waiter->executable) != 0;
}

static bool is_in_malloc(const struct stack *stack)
{
    for (size_t i = 0; i < stack_runtime_depth(stack); i++)
        if (strstr(stack->frames[i]->function ?: "", "alloc") ||
            strstr(stack->frames[i]->function ?: "", "free"))
            return true;
    return false;
}

/* The C library's locks do not record their holder. */
static bool has_interrupted_holder(const struct rank *rank, const struct resource *resource)
{
    if (resource->kind != RESOURCE_MALLOC_LOCK && resource->kind != RESOURCE_LIBC_LOCK)
        return false;
    FOR_EACH (const struct rank_error, error, rank->errors)
        if (error->kind == RANK_ERROR_SIGNAL && error->tid == resource->tid && error->stack &&
            stack_runtime_depth(error->stack) > 0 &&
            (resource->is_alone || (resource->kind == RESOURCE_MALLOC_LOCK && is_in_malloc(error->stack))))
            return true;
    return false;
}

static bool whole_team_waits(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (!thread->stack || (stack_has_openmp(thread->stack) && !thread_is_idle_worker(rank, thread) &&
                               !resource_has(rank_resource(rank, thread), IS_OPENMP)))
            return false;
    return true;
}

/* What one wait shows, without regard to what its holder does. */
static enum wait_reason own_reason(const struct rank *rank, const struct resource *resource)
{
    bool is_own = resource->holder_pid == rank->id.pid;
    if (resource->is_stdin || (resource->kind == RESOURCE_TERMINAL && resource->action == ACTION_READ))
        return resource->others == 0 || resource->kind == RESOURCE_CHILD ? REASON_NEEDS_INPUT
                                                                         : REASON_MAY_BE_SLOW;
    if (resource->is_timed || resource->others > 0)
        return REASON_MAY_BE_SLOW;
    /* A process may keep both ends of a FIFO open, so that others can come and go. */
    if (resource->action == ACTION_ACCEPT ||
        (resource->kind == RESOURCE_FIFO &&
         (is_own || (resource->action != ACTION_READ && resource->action != ACTION_WRITE))))
        return REASON_NEEDS_PEER;
    if (has_interrupted_holder(rank, resource))
        return REASON_INTERRUPTED_HOLDER;
    if (resource->holder_has_ended)
        return REASON_HOLDER_HAS_ENDED;
    if (is_own && (resource->holder_tid ? resource->holder_tid == resource->tid : resource->is_alone))
        return REASON_HOLDS_IT_ITSELF;
    if (resource->kind == RESOURCE_CHILD && resource->action != ACTION_WAIT && resource->is_alone)
        return REASON_CHILD_WAITS_FOR_RANK;

    if (resource->is_alone && resource->kind != RESOURCE_FILE_LOCK &&
        resource_has(resource, IS_LOCK | AWAITS_THREADS))
        return REASON_NO_THREAD_LEFT;
    if (resource_has(resource, IS_OPENMP) && resource->kind != RESOURCE_OPENMP_REGION_END &&
        whole_team_waits(rank))
        return REASON_TEAM_WAITS;
    return REASON_MAY_BE_SLOW;
}

/* A lock that records no holder can be released by any thread of its rank. Returns one of those if they all
 * wait in MPI. */
static const struct thread *only_releaser(const struct wait_state *state, struct rank_thread waiter,
                                          const struct resource *resource)
{
    const struct rank *rank = snapshot_rank(state->snapshot, waiter.rank);
    const struct thread *found = NULL;
    if (resource->kind != RESOURCE_PYTHON_LOCK && resource->kind != RESOURCE_OPENMP_CRITICAL &&
        resource->kind != RESOURCE_OPENMP_LOCK)
        return NULL;
    FOR_EACH (const struct thread, thread, rank->threads) {
        if (rank_state_find_wait(&state->ranks[waiter.rank], thread->tid))
            found = thread;
        else if (thread != waiter.thread && !thread->is_idle && !thread_is_idle_worker(rank, thread))
            return NULL;
    }
    return found;
}

static bool has_thread_beside_mpi(const struct wait_state *state, int i)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    FOR_EACH (const struct thread, thread, rank->threads)
        if (!rank_state_find_wait(&state->ranks[i], thread->tid) && thread_runs_program(rank, thread) &&
            !thread_is_idle_worker(rank, thread))
            return state->ranks[i].waits->len > 0;
    return false;
}

/* Returns the thread whose own wait is to be looked at next, if any. */
static struct rank_thread next_in_chain(const struct wait_state *state, const struct outside_wait *wait)
{
    const struct resource *resource = wait->last_resource;
    const struct rank_thread none = { RESOURCE_NO_RANK, NULL };
    if ((wait->reason > REASON_TEAM_WAITS && wait->reason != REASON_NO_THREAD_LEFT) || resource->is_timed ||
        resource->others > 0)
        return none;
    if (!resource->holder_pid)
        return (struct rank_thread){ wait->last.rank, only_releaser(state, wait->last, resource) };
    /* Which of a rank's threads uses a descriptor is not known. */
    return resource->holder_rank != RESOURCE_NO_RANK && !resource->holder_tid &&
                   (resource->holder_rank == wait->last.rank ||
                    has_thread_beside_mpi(state, resource->holder_rank))
               ? none
               : outside_wait_holder(state, resource);
}

struct outside_wait outside_wait_of_thread(const struct wait_state *state, struct rank_thread waiter)
{
    const struct resource *resource =
        rank_resource(snapshot_rank(state->snapshot, waiter.rank), waiter.thread);
    struct outside_wait wait = { waiter, resource, REASON_MAY_BE_SLOW, .last = waiter };
    const struct thread *seen[MAX_HOLDERS];
    for (int count = 0; resource && count < MAX_HOLDERS; count++) {
        seen[count] = wait.last.thread;
        wait.last_resource = resource;
        wait.reason = own_reason(snapshot_rank(state->snapshot, wait.last.rank), resource);
        struct rank_thread holder = next_in_chain(state, &wait);
        if (!holder.thread)
            break;
        wait.last = holder;
        if (rank_state_find_wait(&state->ranks[holder.rank], holder.thread->tid))
            wait.reason = REASON_HOLDER_IN_MPI;
        for (int i = 0; i <= count; i++)
            wait.reason = seen[i] == holder.thread ? REASON_CYCLE : wait.reason;
        if (wait.reason > REASON_NO_THREAD_LEFT)
            break;
        resource = rank_resource(snapshot_rank(state->snapshot, holder.rank), holder.thread);
    }
    return wait;
}

/* A rank that holds up others says more than they do, and a wait for a named thing more than a sleep. */
static int weight(const struct outside_wait *wait)
{
    bool is_named = wait->resource && wait->resource->kind != RESOURCE_SLEEP;
    return 4 * (int)wait->reason + 2 * is_named + (wait->last.rank == wait->waiter.rank);
}

struct outside_wait outside_wait_among(const struct wait_state *state, const rankset *ranks)
{
    struct outside_wait best = { .waiter.rank = RESOURCE_NO_RANK };
    FOR_EACH_RANK (rank, ranks) {
        struct outside_wait wait = outside_wait_of_thread(
            state, (struct rank_thread){ rank, threads_most_relevant(snapshot_rank(state->snapshot, rank)) });
        if (best.waiter.rank == RESOURCE_NO_RANK || weight(&wait) > weight(&best))
            best = wait;
    }
    return best;
}
