/* The evidence of what ranks did earlier: messages sent, locks taken and calls made. */
#include "report/text/evidence_builder.h"

#include "diagnose/locks.h"
#include "report/format.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

enum { CULPRITS_WITH_HISTORY = 4, EARLIER_CALLS = 3 };

static void add_message(struct sheet *sheet, const struct envelope *message)
{
    struct teller *teller = sheet->teller;
    int64_t bytes = envelope_bytes(message);
    GString *what = g_string_new(say_tag(teller, message->tag));
    if (bytes >= 0)
        g_string_append_printf(what, ", %s", say_taken(teller, words_count(bytes, "byte")));
    if (message->arrived && message->arrived->data && g_bytes_get_size(message->arrived->data) > 0)
        g_string_append_printf(what, " [%s]",
                               say_taken(teller, words_contents(message->arrived->data, bytes)));
    if (sheet->finding->cause == CAUSE_COMM_MISMATCH)
        g_string_append_printf(what, ", %s", say_comm_of_message(teller, message));
    g_string_append(what, ", never received");
    if (envelope_unmatched(message) > 1)
        g_string_append_printf(what, ", %" PRIu64 " times", envelope_unmatched(message));
    const struct location *location =
        message->last_send ? snapshot_location(teller->scene->snapshot, message->last_send->site) : NULL;
    struct evidence *line =
        sheet_add_line(sheet, IS_STUCK, say_taken(teller, g_string_free(what, FALSE)), location);
    line->receiver = message->to;
    rankset_add(line->ranks, message->from);
}

static void add_held_locks(struct sheet *sheet, int rank)
{
    const struct scene *scene = sheet->teller->scene;
    FOR_EACH_NEED (need, &scene->actors[rank]) {
        if (need->kind != NEED_LOCK || !need_is_blocked(need))
            continue;
        int holder = rankset_first(need->awaited);
        const struct record_operation *lock = locks_held_against(scene, need, holder);
        if (lock)
            sheet_add_rank(sheet, holder, HOLDS, say(sheet->teller, "%s, never unlocked", lock->call),
                           snapshot_location(scene->snapshot, lock->site));
    }
}

void evidence_add_fault(struct sheet *sheet)
{
    struct teller *teller = sheet->teller;
    const struct finding *finding = sheet->finding;
    const struct need *need = finding->need;
    const struct snapshot *snapshot = teller->scene->snapshot;
    if (finding->message) {
        add_message(sheet, finding->message);
        rankset *makers = sheet_makers(
            sheet, index_context(teller->scene->index, finding->message->from, finding->message->comm_id),
            NULL);
        if (makers)
            rankset_append_unsorted(makers, finding->message->from);
    }
    if (need && scene_is_only_posted(teller->scene, need))
        sheet_add_rank(sheet, need->rank, CALLED,
                       say_transfer(teller, need, need->call ?: "MPI_Irecv", true, NULL),
                       snapshot_location(snapshot, need->site));
    if (finding->cause == CAUSE_RMA_SYNC)
        FOR_EACH_RANK (rank, finding->held)
            add_held_locks(sheet, rank);
    bool some_went_on = finding->gathering &&
                        rankset_size(finding->gathering->inside) + rankset_size(finding->gathering->missing) <
                            rankset_size(finding->gathering->members);
    if (finding->cause == CAUSE_COLLECTIVE_MISMATCH && some_went_on) {
        FOR_EACH (const struct party, party, finding->gathering->parties) {
            const char *what = say(teller, "%s, as #%" PRIu64, say_party(teller, finding->gathering, party),
                                   finding->gathering->number);
            rankset_add_all(
                sheet_add_line(sheet, CALLED, what, snapshot_location(snapshot, party->step.site))->ranks,
                party->ranks);
        }
    }
}

static const char *say_past_call(struct teller *teller, const struct record_past_call *past)
{
    const char *what = past->call ?: "?";
    bool is_transfer =
        past->kind == OPERATION_SEND || past->kind == OPERATION_RECEIVE || past->kind == OPERATION_PROBE;
    if (is_transfer && past->peer != RECORD_NONE && !call_is_on_window(what))
        what = say(teller, "%s %s %s, %s", what, past->kind == OPERATION_SEND ? "to" : "from",
                   say_peer_briefly(teller, past->peer), say_tag(teller, past->tag));
    return past->repeats > 1 ? say(teller, "%s, %" PRIu64 " times", what, past->repeats) : what;
}

static void add_earlier_calls(struct sheet *sheet, int rank)
{
    const struct snapshot *snapshot = sheet->teller->scene->snapshot;
    const struct record_rows *calls = snapshot_rank(snapshot, rank)->queues.record[RECORD_PAST_CALLS];
    for (guint i = calls ? calls->len - MIN(calls->len, EARLIER_CALLS) : 0; calls && i < calls->len; i++) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, i);
        const char *what = say_past_call(sheet->teller, past);
        if (calls->len == 1)
            sheet_add_rank(sheet, rank, WAS_EARLIER, what, snapshot_location(snapshot, past->site));
        else if (call_kind_of(past->call) != CALL_INIT)
            rankset_add(
                sheet_add_line(sheet, WAS_EARLIER, what, snapshot_location(snapshot, past->site))->ranks,
                rank);
    }
}

void evidence_add_history(struct sheet *sheet)
{
    const rankset *culprits = sheet->finding->culprits;
    if (rankset_size(culprits) > CULPRITS_WITH_HISTORY)
        add_earlier_calls(sheet, rankset_first(culprits));
    else
        FOR_EACH_RANK (rank, culprits)
            add_earlier_calls(sheet, rank);
}
