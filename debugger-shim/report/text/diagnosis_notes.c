/* The notes under a diagnosis: what could not be read, and what keeps a deadlock from being proven. */
#include "report/text/diagnosis.h"

#include "diagnose/deadlock.h"
#include "diagnose/network.h"
#include "report/build_hints.h"
#include "report/comm_names.h"
#include "report/environment.h"

#define NO_PROOF ", so a deadlock cannot be proven"

static const char *why_rank_can_act(const struct rank *rank, const struct rank_state *rank_state)
{
    if (rank_state->can_act == CAN_ACT_IN_CALLBACK && rank_state->activity == ACTIVITY_FINALIZING)
        return "MPI_Finalize may still run the program's callbacks" NO_PROOF;
    if (rank_state->activity != ACTIVITY_WAITING)
        return NULL;
    if (rank_state->can_act == CAN_ACT_IN_CALLBACK)
        return "MPI may run the program's own code during this wait" NO_PROOF;
    if (rank_state->can_act == CAN_ACT_IN_OTHER_THREAD)
        return "another thread could still call MPI" NO_PROOF;
    if (rank_state->can_act == CAN_ACT_AFTER_POLL)
        return "a rank that polls may give up" NO_PROOF;
    if (rank_state->can_act == CAN_ACT_UNRECORDED)
        return rank->queues.record_unread_reason || rank_process_record(rank)
                   ? NULL
                   : "a deadlock can be proven only in a job that was started with `mpiwhy run -- ...`";
    if (rank_state->can_act == CAN_ACT_UNREAD && !rank->unread_reason &&
        !rank_has_flag(rank, PROCESS_LOST_TRACK))
        return "its record or its stack is incomplete" NO_PROOF;
    return NULL;
}

static const char *why_dep_is_unproven(const struct wait_state *state, const struct dependency *dep)
{
    if (dep->status == BLOCKED_PROVEN || !dep_is_blocked(dep))
        return NULL;
    if (dep->awaited->len == 1 && state->ranks[rankset_first(dep->awaited)].activity == ACTIVITY_GONE)
        return "what the exited rank sent may still be on its way" NO_PROOF;
    if (dep->kind == DEP_SEND)
        return "MPI's queues do not show whether this send waits for its receive or for the network" NO_PROOF;
    if (dep->kind == DEP_COLLECTIVE)
        return "neither MPI's rules nor its queues show that this call cannot end" NO_PROOF;
    if (dep->kind == DEP_RECEIVE)
        return "a message for it may be on its way" NO_PROOF;
    return "MPI is allowed to end this call without the other rank" NO_PROOF;
}

/* Says why there is no proof for the ranks that seem to wait for each other, or for one that has left. */
static void note_unproven_calls(const struct diagnosis *diagnosis, struct notes *notes)
{
    const struct wait_state *state = diagnosis->state;
    g_autoptr(rankset) stuck = deadlock_find_ranks(state, LEVEL_LIKELY);
    bool may_be_revoked = deadlock_may_be_revoked(state);
    FOR_EACH_RANK (rank, stuck) {
        const struct rank_state *rank_state = &state->ranks[rank];
        const char *why = NULL;
        bool some_blocked = false;
        FOR_EACH_DEP (dep, rank_state) {
            why = why ?: why_dep_is_unproven(state, dep);
            some_blocked |= dep->status == BLOCKED_PROVEN;
        }
        if (rank_state->can_act != CAN_ACT_ONLY_IF_UNBLOCKED)
            continue;
        if (some_blocked && may_be_revoked)
            notes_add(notes, rank, "another rank may call MPIX_Comm_revoke" NO_PROOF);
        else if (why && !some_blocked)
            notes_add(notes, rank, "%s", why);
    }
}

/* A reader who compares a peer or a root with the source would otherwise find another number there. */
static void note_renumbering(const struct diagnosis *diagnosis, struct notes *notes)
{
    g_autoptr(rankset) ranks = rankset_new();
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        rankset_append_all_unsorted(ranks, finding->directly_blocked);
        rankset_append_all_unsorted(ranks, finding->waiting);
    }
    rankset_normalize(ranks);
    FOR_EACH_RANK (rank, ranks)
        FOR_EACH_DEP (dep, &diagnosis->state->ranks[rank])
            if (dep_is_blocked(dep) && comm_is_renumbered(diagnosis->state, dep))
                notes_add(notes, rank,
                          "the call's communicator numbers its ranks differently; this report numbers all "
                          "ranks as %s does",
                          snapshot_rank(diagnosis->state->snapshot, diagnosis->state->size - 1)->id.world > 0
                              ? "`mpiwhy ranks`"
                              : "MPI_COMM_WORLD");
}

/* Mentions what the surroundings show, when another cause or none has the headline. */
static void note_environment(const struct diagnosis *diagnosis, struct notes *notes)
{
    const struct snapshot *snapshot = diagnosis->state->snapshot;
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    g_autoptr(GArray) unanswered = network_unanswered(snapshot);
    const struct rank_connection *first = unanswered->len > 0 ? (void *)unanswered->data : NULL;
    if (first)
        notes_add(notes, first->rank, "has %s", fmt_connection(fmt, first->connection));
    for (int i = 0; i < snapshot_size(snapshot); i++)
        if (snapshot_rank(snapshot, i)->is_singleton)
            notes_add(notes, i,
                      "each is rank 0 of 1; if they should work together, %s does not suit their MPI",
                      fmt_launcher(fmt));
}

struct notes *diagnosis_notes(const struct diagnosis *diagnosis)
{
    struct notes *notes = notes_new();
    /* Such a finding does not rest on who waits for whom, so notes about that would only distract. */
    bool is_of_job =
        diagnosis->findings->len > 0 &&
        cause_specs[g_array_index(diagnosis->findings, struct finding, 0).cause].roots == IF_WHOLE_JOB;
    if (!is_of_job) {
        note_environment(diagnosis, notes);
        note_renumbering(diagnosis, notes);
    }
    if (diagnosis->verdict == VERDICT_STALLED && !is_of_job)
        note_unproven_calls(diagnosis, notes);
    for (int i = 0; i < diagnosis->state->size; i++) {
        const struct rank *rank = snapshot_rank(diagnosis->state->snapshot, i);
        const struct rank_state *rank_state = &diagnosis->state->ranks[i];
        if (rank->unread_reason && rank_state->activity != ACTIVITY_GONE)
            notes_add(notes, i, "%s", rank->unread_reason);
        if (rank->queues.record_unread_reason)
            notes_add(notes, i, "%s", rank->queues.record_unread_reason);
        if (rank_has_flag(rank, PROCESS_LOST_TRACK))
            notes_add(notes, i, "the recorder ran out of room or missed a call" NO_PROOF);
        if (rank_is_core(rank))
            notes_add(notes, i, "read from a core");
        else if (rank_is_stopped(rank))
            notes_add(notes, i, "stopped by a signal or a debugger, or frozen");
        if (is_of_job || (diagnosis->verdict == VERDICT_RUNNING && diagnosis->findings->len == 0))
            continue;
        if (rank->python_unread_reason)
            notes_add(notes, i, "%s", rank->python_unread_reason);
        if (rank_has_thread_in_io(rank))
            notes_add(notes, i, "a thread is busy in I/O, so it was left running and its stack was not read");
        if (!rank_is_recorded(rank) && build_has_static_mpi(rank)) {
            notes_add(notes, i,
                      "MPI is linked statically, so it cannot be recorded; link with the shared MPI library");
            continue;
        }
        if (build_lacks_lines(rank, rank_state))
            notes_add(notes, i,
                      "no source lines were found for the program; compile it with -g, and do not strip it");
        const struct queue *receives = &rank->queues.of[mqs_pending_receives];
        if (rank_state->activity == ACTIVITY_WAITING && !receives->entries && receives->unread_reason &&
            receives->unread_reason != rank->unread_reason)
            notes_add(notes, i, "MPI's message queues could not be read: %s", receives->unread_reason);
        FOR_EACH_DEP (dep, rank_state)
            if (dep->kind == DEP_UNKNOWN && dep->awaited)
                notes_add(notes, i,
                          "the arguments of the call could not be read, so it may be waiting for any rank");
        if (diagnosis->verdict != VERDICT_DEADLOCK && why_rank_can_act(rank, rank_state))
            notes_add(notes, i, "%s", why_rank_can_act(rank, rank_state));
    }
    return notes;
}
