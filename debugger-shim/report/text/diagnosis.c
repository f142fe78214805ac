#include "report/text/diagnosis.h"

#include "diagnose/deadlock.h"
#include "report/build_hints.h"
#include "report/format.h"
#include "report/json.h"
#include "report/table.h"
#include "report/text/anomalies.h"
#include "report/text/evidence.h"
#include "report/unreachable_nodes.h"

/* The text keeps to about one screen. */
enum { SHOWN_FINDINGS = 3 };

const char *diagnosis_summary(struct formatter *fmt, const struct diagnosis *diagnosis)
{
    if (diagnosis->verdict != VERDICT_RUNNING)
        return explain_finding(fmt, &g_array_index(diagnosis->findings, struct finding, 0)).headline;
    g_autoptr(rankset) moved = rankset_new();
    for (int rank = 0; rank < diagnosis->state->size; rank++)
        if (snapshot_rank(diagnosis->state->snapshot, rank)->progressed)
            rankset_add(moved, rank);
    return fmt_printf(fmt, "%s completed MPI operations in the %s that we looked", fmt_ranks(fmt, moved),
                      fmt_take(fmt, format_duration(diagnosis->state->snapshot->observed_ns)));
}

static bool has_lost_track(const struct rank *rank)
{
    return rank_process_record(rank) && (rank_process_record(rank)->flags & PROCESS_LOST_TRACK);
}

static const char *why_unproven(const struct rank *rank, const struct rank_state *rank_state)
{
    if (rank_state->can_act == CAN_ACT_IN_CALLBACK && rank_state->activity == ACTIVITY_FINALIZING)
        return "MPI_Finalize may still run the program's callbacks, so a deadlock cannot be proven";
    if (rank_state->activity != ACTIVITY_WAITING)
        return NULL;
    if (rank_state->can_act == CAN_ACT_IN_CALLBACK)
        return "MPI may run the program's own code during this wait, so a deadlock cannot be proven";
    if (rank_state->can_act == CAN_ACT_IN_OTHER_THREAD)
        return "another thread could still call MPI, so a deadlock cannot be proven";
    if (rank_state->can_act == CAN_ACT_AFTER_POLL)
        return "a rank that polls may give up, so a deadlock cannot be proven";
    if (rank_state->can_act == CAN_ACT_UNRECORDED)
        return rank->queues.record_unread_reason || rank_process_record(rank)
                   ? NULL
                   : "nothing is proven without the recorder; `mpiwhy run -- ...` starts a job with it";
    if (rank_state->can_act == CAN_ACT_UNREAD && !rank->unread_reason && !has_lost_track(rank))
        return "its record or its stack is incomplete, so a deadlock cannot be proven";
    return NULL;
}

static bool has_thread_in_io(const struct rank *rank)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->is_in_io)
            return true;
    return false;
}

static const char *why_call_is_unproven(const struct wait_state *state, const struct dependency *dep)
{
    if (dep->status == BLOCKED_PROVEN || !dep_is_blocked(dep))
        return NULL;
    if (dep->awaited->len == 1 && state->ranks[rankset_first(dep->awaited)].activity == ACTIVITY_EXITED)
        return "what the exited rank sent may still be on its way, so a deadlock cannot be proven";
    if (dep->kind == DEP_SEND)
        return "MPI's queues do not show whether this send waits for its receive or for the network, so a "
               "deadlock cannot be proven";
    if (dep->kind == DEP_COLLECTIVE)
        return "neither MPI's rules nor its queues show that this call cannot end, so a deadlock cannot be "
               "proven";
    if (dep->kind == DEP_RECEIVE)
        return "a message for it may be on its way, so a deadlock cannot be proven";
    return "MPI is allowed to end this call without the other rank, so a deadlock cannot be proven";
}

/* For the ranks that seem to wait for each other, or for one that has left. */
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
            why = why ?: why_call_is_unproven(state, dep);
            some_blocked |= dep->status == BLOCKED_PROVEN;
        }
        if (rank_state->can_act != CAN_ACT_ONLY_IF_UNBLOCKED)
            continue;
        if (some_blocked && may_be_revoked)
            notes_add(notes, rank, "another rank may call MPIX_Comm_revoke, so a deadlock cannot be proven");
        else if (why && !some_blocked)
            notes_add(notes, rank, "%s", why);
    }
}

struct notes *diagnosis_notes(const struct diagnosis *diagnosis)
{
    struct notes *notes = notes_new();
    if (diagnosis->verdict == VERDICT_STALLED)
        note_unproven_calls(diagnosis, notes);
    for (int i = 0; i < diagnosis->state->size; i++) {
        const struct rank *rank = snapshot_rank(diagnosis->state->snapshot, i);
        const struct rank_state *rank_state = &diagnosis->state->ranks[i];
        if (rank->unread_reason && rank_state->activity != ACTIVITY_EXITED)
            notes_add(notes, i, "%s", rank->unread_reason);
        if (rank->queues.record_unread_reason)
            notes_add(notes, i, "%s", rank->queues.record_unread_reason);
        if (has_lost_track(rank))
            notes_add(notes, i,
                      "the recorder ran out of room or missed a call, so a deadlock cannot be proven");
        if (rank_is_core(rank))
            notes_add(notes, i, "read from a core");
        else if (rank_is_stopped(rank))
            notes_add(notes, i, "stopped by a signal or a debugger, or frozen");
        if (diagnosis->verdict == VERDICT_RUNNING && diagnosis->findings->len == 0)
            continue;
        if (has_thread_in_io(rank))
            notes_add(notes, i, "a thread is busy in I/O, so it was left running and its stack was not read");
        if (!rank_is_recorded(rank) && build_has_static_mpi(rank)) {
            notes_add(notes, i,
                      "MPI is linked statically, so it cannot be recorded; link with the shared MPI library");
            continue;
        }
        if (build_lacks_lines(rank, rank_state)) {
            notes_add(notes, i,
                      "no source lines were found for the program; compile it with -g, and do not strip it");
        }
        const struct queue *receives = &rank->queues.of[mqs_pending_receives];
        if (rank_state->activity == ACTIVITY_WAITING && !receives->entries && receives->unread_reason &&
            receives->unread_reason != rank->unread_reason)
            notes_add(notes, i, "queues unknown: %s", receives->unread_reason);
        FOR_EACH_DEP (dep, rank_state)
            if (dep->kind == DEP_UNKNOWN && dep->awaited)
                notes_add(notes, i, "whom it waits for could not be read, so any rank is assumed");
        if (diagnosis->verdict != VERDICT_DEADLOCK && why_unproven(rank, rank_state))
            notes_add(notes, i, "%s", why_unproven(rank, rank_state));
    }
    return notes;
}

static json_t *evidence_json(struct formatter *fmt, const struct finding *finding)
{
    json_t *array = json_array();
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    FOR_EACH (const struct evidence, line, lines) {
        json_t *object = json_pack("{sssoso}", "kind", evidence_label(line->kind), "ranks",
                                   json_ranks(line->ranks), "what", json_text(line->what));
        if (line->kind == EVIDENCE_UNRECEIVED)
            json_object_set_new(object, "receiver", json_integer(line->receiver));
        json_put_location(object, line->location);
        json_array_append_new(array, object);
    }
    return array;
}

static uint64_t longest_hold(const struct snapshot *snapshot)
{
    uint64_t longest = 0;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        longest = MAX(longest, rank->stopped_ns);
    return longest;
}

static void print_json(struct formatter *fmt, const struct diagnosis *diagnosis, const struct notes *notes,
                       const struct report_options *options)
{
    json_t *findings = json_array();
    FOR_EACH (const struct finding, finding, diagnosis->findings) {
        struct explanation explanation = explain_finding(fmt, finding);
        json_array_append_new(findings,
                              json_pack("{sssososososbso}", "cause", cause_name(finding->cause), "culprits",
                                        json_ranks(finding->culprits), "waiting",
                                        json_ranks(finding->waiting), "message",
                                        json_text(explanation.headline), "help", json_text(explanation.help),
                                        "proven", finding->proven, "evidence", evidence_json(fmt, finding)));
    }
    json_t *body = json_pack("{sssosososo*}", "verdict", verdict_name(diagnosis->verdict), "message",
                             json_text(diagnosis_summary(fmt, diagnosis)), "findings", findings, "notes",
                             notes_json(notes), "anomalies", json_anomalies(diagnosis->state->snapshot));
    if (options->cost)
        json_object_set_new(body, "held_seconds",
                            json_real((double)longest_hold(diagnosis->state->snapshot) / SECONDS));
    json_print_document(unreachable_nodes_put_json(diagnosis->state->snapshot, body), options->out);
}

static enum colour_style finding_tone(const struct finding *finding)
{
    return finding->proven ? STYLE_ERROR : STYLE_WARNING;
}

static enum colour_style verdict_tone(enum verdict verdict)
{
    return verdict == VERDICT_DEADLOCK ? STYLE_ERROR : verdict == VERDICT_RUNNING ? STYLE_OK : STYLE_WARNING;
}

static void print_evidence(struct formatter *fmt, const struct finding *finding,
                           const struct report_options *options)
{
    g_autoptr(GArray) lines = evidence_brief(fmt, finding);
    SCOPED(table) *table = table_new("  ");
    bool in_history = false;
    FOR_EACH (const struct evidence, line, lines) {
        if (line->kind == EVIDENCE_EARLIER && !in_history)
            table_row(table);
        in_history = line->kind == EVIDENCE_EARLIER;
        table_row(table);
        table_cell(table, "%s", evidence_label(line->kind));
        table_style(table, line->kind < EVIDENCE_WAITING ? finding_tone(finding) : STYLE_PLAIN);
        table_take(table, evidence_who(line));
        table_cell(table, "%s", line->what);
        table_take(table, format_location(line->location));
        table_style(table, STYLE_LOCATION);
    }
    table_print(table, options);
}

static void print_text(struct formatter *fmt, const struct diagnosis *diagnosis, const struct notes *notes,
                       const struct report_options *options)
{
    FILE *out = options->out;
    print_labelled(options, verdict_tone(diagnosis->verdict), verdict_name(diagnosis->verdict), "%s",
                   diagnosis_summary(fmt, diagnosis));
    for (guint i = 0; i < MIN(diagnosis->findings->len, SHOWN_FINDINGS); i++) {
        const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, i);
        struct explanation explanation = explain_finding(fmt, finding);
        if (i > 0 || diagnosis->verdict == VERDICT_RUNNING) {
            fputc('\n', out);
            const char *label =
                fmt_printf(fmt, "%s %s", i > 0 ? "also" : "but", finding->proven ? "deadlocked" : "stalled");
            print_labelled(options, finding_tone(finding), label, "%s", explanation.headline);
        }
        fputc('\n', out);
        print_evidence(fmt, finding, options);
        fputc('\n', out);
        print_labelled(options, STYLE_HELP, "help", "%s", explanation.help);
    }
    if (diagnosis->findings->len > SHOWN_FINDINGS)
        print_note(options, "`mpiwhy --json` lists %s",
                   fmt_take(fmt, format_count(diagnosis->findings->len - SHOWN_FINDINGS, "more finding")));
    unreachable_nodes_print(diagnosis->state->snapshot, options);
    notes_print(notes, true, options);
    report_anomaly_notes(diagnosis->state->snapshot, diagnosis->findings->len == 0, options);
    if (options->cost)
        print_note(options, "the last look held a rank for at most %.1f ms",
                   (double)longest_hold(diagnosis->state->snapshot) / MILLISECONDS);
}

void report_diagnosis(const struct diagnosis *diagnosis, const struct report_options *options)
{
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    SCOPED(notes) *notes = diagnosis_notes(diagnosis);
    (options->json ? print_json : print_text)(fmt, diagnosis, notes, options);
}
