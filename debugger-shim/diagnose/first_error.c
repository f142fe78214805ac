#include "diagnose/first_error.h"

#include "diagnose/threads.h"
#include "snapshot/call_kinds.h"
#include "snapshot/resource.h"

/* A rank that gives up after an MPI error may still free a few objects. One that has failed to send goes on
 * until it needs the answer, which may take a whole exchange with its other neighbours. */
enum { MAX_OPERATIONS_AFTER_ERROR = 3, MAX_OPERATIONS_AFTER_SEND = 32 };

/* In rising order of how well an error accounts for a hang. */
enum relevance {
    IRRELEVANT,
    DESCRIBES_RANK, /* it says what the rank is doing, but moves no blame */
    DIVERTS_RANK, /* it has taken the rank off its path, but the program may have been written for that */
    ENDS_WORK, /* the rank will not go back to its work */
};

bool first_error_may_mimic(enum cause cause)
{
    return cause == CAUSE_TAG_MISMATCH || cause == CAUSE_COMM_MISMATCH || cause == CAUSE_PEER_MISMATCH ||
           cause == CAUSE_ARGUMENT_MISMATCH;
}

/* One look at such a thread cannot tell a handler that is stuck from one of many that come and go. */
static bool runs_outside_mpi(const struct wait_state *state, int rank, const struct rank_error *error)
{
    const struct thread *thread = rank_thread(snapshot_rank(state->snapshot, rank), error->tid);
    return thread && thread->state == 'R' && !rank_state_find_wait(&state->ranks[rank], thread->tid);
}

/* A collective that was completed after the error shows that the ranks were still in step. */
static bool has_completed_collective_since(const struct rank *rank, const struct rank_error *error)
{
    const struct recorder_table *calls = rank->queues.record[RECORD_PAST_CALLS];
    uint64_t left = error->operations_since;
    for (size_t i = calls ? calls->len : 0; i > 0 && left > 0; i--) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, i - 1);
        const struct record_context *context = rank_context(rank, past->context);
        const struct call_info *info = call_info_of(past->call);
        if (info->kind == CALL_COLLECTIVE && !info->frees_comm && !info->closes_file && context &&
            context->size > 1)
            return true;
        left = minus_or_zero(left, past->repeats);
    }
    return false;
}

static enum relevance relevance_of_mpi_error(const struct wait_state *state, int i,
                                             const struct rank_error *error)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    bool is_send = error->call && strcasestr(error->call, "send");
    if (error->operations_since > (is_send ? MAX_OPERATIONS_AFTER_SEND : MAX_OPERATIONS_AFTER_ERROR) ||
        has_completed_collective_since(rank, error))
        return IRRELEVANT;
    /* The program may have dealt with the error, and be at work. */
    if (state->ranks[i].activity == ACTIVITY_OUTSIDE_MPI)
        return runs_outside_mpi(state, i, error) ? IRRELEVANT : DESCRIBES_RANK;
    /* Programs often try to open or delete a file that may not exist. */
    return error->call && g_str_has_prefix(error->call, "MPI_File_") ? DIVERTS_RANK : ENDS_WORK;
}

static bool is_timer_signal(const char *name)
{
    return g_strv_contains((const char *[]){ "SIGALRM", "SIGPROF", "SIGVTALRM", NULL }, name);
}

static bool waits_for_lock(const struct rank *rank, const struct thread *thread)
{
    const char *function = thread->stack && thread->stack->depth ? thread->stack->frames[0]->function : NULL;
    return thread->is_idle || resource_has(rank_resource(rank, thread), IS_LOCK) ||
           (function && strstr(function, "lock_wait"));
}

/* Most handlers return at once. One matters if it waits in MPI, or for a lock that may never be released. */
static enum relevance relevance_of_signal(const struct wait_state *state, int i,
                                          const struct rank_error *error)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const struct thread *thread = rank_thread(rank, error->tid);
    /* Garbage collectors and guard pages make faults that their handlers repair. */
    if (rank_error_is_crash(error))
        return runs_outside_mpi(state, i, error) ? DESCRIBES_RANK : ENDS_WORK;
    if (!thread)
        return IRRELEVANT;
    if (rank_state_find_wait(&state->ranks[i], thread->tid) &&
        rank_error_handler_calls_mpi(error, thread->stack))
        return DIVERTS_RANK;
    bool is_stuck =
        waits_for_lock(rank, thread) || (error->name ? !is_timer_signal(error->name) : thread->state != 'R');
    return is_stuck && thread == threads_most_relevant(rank) ? DESCRIBES_RANK : IRRELEVANT;
}

static enum relevance relevance_of_exception(const struct wait_state *state, int i,
                                             const struct rank_error *error)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    if (error->is_unsure || rank_error_ended_thread(error))
        return DESCRIBES_RANK;
    /* A program that embeds Python may go on after a script has failed. */
    if (error->state == ERROR_UNCAUGHT)
        return error->operations_since <= MAX_OPERATIONS_AFTER_ERROR || rank_python_exit_stack(rank)
                   ? ENDS_WORK
                   : IRRELEVANT;
    const struct thread *thread = rank_thread(rank, error->tid);
    bool waits = rank_state_find_wait(&state->ranks[i], error->tid);
    if (!waits && (state->ranks[i].waits->len > 0 || thread != threads_most_relevant(rank)))
        return IRRELEVANT;
    if (runs_outside_mpi(state, i, error))
        return error->kind == RANK_ERROR_PYTHON && error->state == ERROR_UNWINDING ? DESCRIBES_RANK
                                                                                   : IRRELEVANT;
    if (error->state == ERROR_UNWINDING)
        return ENDS_WORK;
    return waits ? DIVERTS_RANK : DESCRIBES_RANK;
}

static enum relevance relevance_of(const struct wait_state *state, int rank, const struct rank_error *error)
{
    if (!error)
        return IRRELEVANT;
    if (error->kind == RANK_ERROR_MPI)
        return relevance_of_mpi_error(state, rank, error);
    return (error->kind == RANK_ERROR_SIGNAL ? relevance_of_signal : relevance_of_exception)(state, rank,
                                                                                             error);
}

/* Of equally relevant errors the earliest wins. But mpi4py and C++ wrappers turn an MPI error into an
 * exception, which has more to say, as it has the user's lines. */
const struct rank_error *first_error_of(const struct wait_state *state, int rank)
{
    const struct rank_error *best = NULL;
    enum relevance most = IRRELEVANT;
    FOR_EACH (const struct rank_error, error, snapshot_rank(state->snapshot, rank)->errors) {
        enum relevance relevance = relevance_of(state, rank, error);
        bool supersedes = best && best->kind == RANK_ERROR_MPI && error->kind == RANK_ERROR_PYTHON;
        if (relevance > most || (relevance == most && supersedes)) {
            best = error;
            most = relevance;
        }
    }
    return best;
}

bool first_error_may_be_harmless(const struct wait_state *state, int rank, const struct rank_error *error)
{
    return relevance_of(state, rank, error) == DESCRIBES_RANK && error->state != ERROR_UNCAUGHT &&
           (error->kind != RANK_ERROR_SIGNAL || runs_outside_mpi(state, rank, error));
}

static bool has_same_error(const struct rank *rank, const struct rank_error *model)
{
    FOR_EACH (const struct rank_error, error, rank->errors)
        if (error->kind == model->kind && error->name == model->name && error->call == model->call &&
            error->state == model->state)
            return true;
    return false;
}

/* An error that all the ranks involved have met does not tell them apart. */
static bool is_common(const struct wait_state *state, const rankset *involved, const struct rank_error *error)
{
    FOR_EACH_RANK (rank, involved)
        if (!has_same_error(snapshot_rank(state->snapshot, rank), error))
            return false;
    return rankset_size(involved) > 1 && !rank_error_is_crash(error);
}

/* The lines at which the ranks without an error wait. */
static GHashTable *usual_places(const struct wait_state *state, const rankset *involved)
{
    GHashTable *places = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, involved)
        if (!first_error_of(state, rank))
            FOR_EACH (const struct wait, wait, state->ranks[rank].waits)
                if (location_is_user_line(wait->location))
                    g_hash_table_add(places, (void *)wait->location);
    return places;
}

static bool waits_at_one_of(const struct rank_state *rank_state, GHashTable *places)
{
    FOR_EACH (const struct wait, wait, rank_state->waits)
        if (g_hash_table_contains(places, wait->location))
            return true;
    return false;
}

/* What the rules have found out about a root, without regard to errors. */
struct root_summary {
    rankset *involved, *suspects;
    bool has_envelope_mismatch;
};

static struct root_summary summarize(const rankset *root, const GArray *findings)
{
    struct root_summary summary = { g_array_copy((GArray *)root), rankset_new(), false };
    FOR_EACH (const struct finding, finding, findings) {
        rankset_append_all_unsorted(summary.involved, finding->directly_blocked);
        rankset_append_all_unsorted(summary.suspects, finding->culprits);
        summary.has_envelope_mismatch |= first_error_may_mimic(finding->cause);
    }
    rankset_normalize(summary.involved);
    rankset_normalize(summary.suspects);
    return summary;
}

/* A handler may well go on with the program's work. So it is blamed only if its rank waits where no other
 * does, and no message has the wrong envelope. After a call has returned, the rank must also be a suspect
 * anyway. */
static bool is_diversion_to_blame(const struct wait_state *state, int rank, const struct rank_error *error,
                                  const struct root_summary *summary, GHashTable *places)
{
    return !summary->has_envelope_mismatch && !waits_at_one_of(&state->ranks[rank], places) &&
           (error->state != ERROR_RETURNED || rankset_has(summary->suspects, rank));
}

static bool has_errors(const struct wait_state *state, const rankset *ranks)
{
    FOR_EACH_RANK (rank, ranks)
        if (snapshot_rank(state->snapshot, rank)->errors)
            return true;
    return false;
}

rankset *first_error_ranks(const struct wait_state *state, const rankset *root, const GArray *findings)
{
    rankset *erred = rankset_new();
    if (!has_errors(state, root))
        return erred;
    struct root_summary summary = summarize(root, findings);
    g_autoptr(GHashTable) places = usual_places(state, summary.involved);
    const struct rank_error *first = NULL;
    FOR_EACH_RANK (rank, root) {
        const struct rank_error *error = first_error_of(state, rank);
        enum relevance relevance = relevance_of(state, rank, error);
        if (relevance == ENDS_WORK ||
            (relevance == DIVERTS_RANK && is_diversion_to_blame(state, rank, error, &summary, places))) {
            rankset_add(erred, rank);
            first = first ?: error;
        }
    }
    if (first && is_common(state, summary.involved, first))
        g_array_set_size(erred, 0);
    g_array_unref(summary.involved);
    g_array_unref(summary.suspects);
    return erred;
}

/* An error that may be harmless is worth a headline only if some rank waits. */
static bool all_are_described(const struct wait_state *state, const struct finding *finding)
{
    FOR_EACH_RANK (rank, finding->culprits) {
        const struct rank_error *error = first_error_of(state, rank);
        if (relevance_of(state, rank, error) != DESCRIBES_RANK ||
            (!finding->dep && first_error_may_be_harmless(state, rank, error)))
            return false;
    }
    return finding->culprits->len > 0;
}

void first_error_blame(const struct wait_state *state, const rankset *erred, struct finding *finding)
{
    bool is_only_absent = cause_has(finding->cause, CULPRIT_HAS_LEFT) || finding->cause == CAUSE_OUTSIDE_MPI;
    if (erred->len > 0 && (!is_only_absent || rankset_overlaps(erred, finding->culprits))) {
        rankset *culprits = rankset_new();
        rankset_add_common(culprits, erred, is_only_absent ? finding->culprits : erred);
        g_array_unref(finding->culprits);
        finding->culprits = culprits;
    } else if (!is_only_absent || !all_are_described(state, finding)) {
        return;
    }
    finding->error = first_error_of(state, rankset_first(finding->culprits));
}

void first_error_blame_any(const struct wait_state *state, const rankset *ranks, struct finding *finding)
{
    if (finding->error || (finding->cause != CAUSE_UNREADABLE && finding->cause != CAUSE_INSIDE_MPI) ||
        !finding->dep)
        return;
    g_autoptr(rankset) erred = rankset_new();
    FOR_EACH_RANK (rank, ranks) {
        const struct rank_error *error = first_error_of(state, rank);
        if (relevance_of(state, rank, error) == ENDS_WORK &&
            (error->state == ERROR_UNCAUGHT || rank_error_is_crash(error)))
            rankset_add(erred, rank);
    }
    first_error_blame(state, erred, finding);
}
