/* The evidence of what ranks did earlier: messages sent, locks taken and calls made. */
#include "report/text/evidence_builder.h"

#include "diagnose/locks.h"
#include "report/format.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

enum { CULPRITS_WITH_HISTORY = 4, EARLIER_CALLS = 3 };

static void add_message(struct evidence_builder *builder, const struct envelope *message)
{
    struct formatter *fmt = builder->fmt;
    int64_t bytes = envelope_bytes(message);
    GString *what = g_string_new(fmt_tag(fmt, message->tag));
    if (bytes >= 0)
        g_string_append_printf(what, ", %s", fmt_take(fmt, format_count(bytes, "byte")));
    if (message->arrived && message->arrived->data && g_bytes_get_size(message->arrived->data) > 0)
        g_string_append_printf(what, " [%s]", fmt_take(fmt, format_contents(message->arrived->data, bytes)));
    if (cause_has(builder->finding->cause, SHOWS_COMM))
        g_string_append_printf(what, ", %s", fmt_comm_of_message(fmt, message));
    g_string_append(what, ", never received");
    if (envelope_unmatched(message) > 1)
        g_string_append_printf(what, ", %" PRIu64 " times", envelope_unmatched(message));
    const struct location *location =
        message->last_send ? snapshot_location(fmt->state->snapshot, message->last_send->site) : NULL;
    struct evidence *line =
        builder_add_line(builder, EVIDENCE_UNRECEIVED, fmt_take(fmt, g_string_free(what, FALSE)), location);
    line->receiver = message->to;
    rankset_add(line->ranks, message->from);
}

static void add_held_locks(struct evidence_builder *builder, int rank)
{
    const struct wait_state *state = builder->fmt->state;
    FOR_EACH_DEP (dep, &state->ranks[rank]) {
        if (dep->kind != DEP_LOCK || !dep_is_blocked(dep))
            continue;
        int holder = rankset_first(dep->awaited);
        const struct record_operation *lock = locks_find_conflicting(state, dep, holder);
        if (lock)
            builder_add_rank(builder, holder, EVIDENCE_HOLDS_LOCK,
                             fmt_printf(builder->fmt, "%s, never unlocked", lock->call),
                             snapshot_location(state->snapshot, lock->site));
    }
}

void evidence_add_fault(struct evidence_builder *builder)
{
    struct formatter *fmt = builder->fmt;
    const struct finding *finding = builder->finding;
    const struct dependency *dep = finding->dep;
    const struct snapshot *snapshot = fmt->state->snapshot;
    if (finding->message) {
        add_message(builder, finding->message);
        rankset *makers = builder_makers(
            builder, index_context(fmt->state->index, finding->message->from, finding->message->comm_id),
            NULL);
        if (makers)
            rankset_append_unsorted(makers, finding->message->from);
    }
    if (dep && wait_state_is_only_posted(fmt->state, dep))
        builder_add_rank(builder, dep->rank, EVIDENCE_CALLED,
                         fmt_transfer(fmt, dep, dep->call ?: "MPI_Irecv", true, NULL),
                         snapshot_location(snapshot, dep->site));
    if (cause_has(finding->cause, SHOWS_LOCKS))
        FOR_EACH_RANK (rank, finding->directly_blocked)
            add_held_locks(builder, rank);
    bool some_went_on = finding->collective && rankset_size(finding->collective->inside) +
                                                       rankset_size(finding->collective->missing) <
                                                   rankset_size(finding->collective->members);
    if (cause_has(finding->cause, SHOWS_CALL_GROUPS) && some_went_on) {
        FOR_EACH (const struct call_group, call_group, finding->collective->call_groups) {
            const char *what =
                fmt_printf(fmt, "%s, as #%" PRIu64, fmt_call_group(fmt, finding->collective, call_group),
                           finding->collective->seq);
            rankset_add_all(builder_add_line(builder, EVIDENCE_CALLED, what,
                                             snapshot_location(snapshot, call_group->step.site))
                                ->ranks,
                            call_group->ranks);
        }
    }
}

static const char *fmt_past_call(struct formatter *fmt, const struct record_past_call *past)
{
    const char *what = past->call ?: "?";
    bool is_transfer =
        past->kind == OPERATION_SEND || past->kind == OPERATION_RECEIVE || past->kind == OPERATION_PROBE;
    if (is_transfer && past->peer != RECORD_NONE && !call_info_of(what)->is_on_window)
        what = fmt_printf(fmt, "%s %s %s, %s", what, past->kind == OPERATION_SEND ? "to" : "from",
                          fmt_peer_briefly(fmt, past->peer), fmt_tag(fmt, past->tag));
    return past->repeats > 1 ? fmt_printf(fmt, "%s, %" PRIu64 " times", what, past->repeats) : what;
}

static void add_earlier_calls(struct evidence_builder *builder, int rank)
{
    const struct snapshot *snapshot = builder->fmt->state->snapshot;
    const struct record_rows *calls = snapshot_rank(snapshot, rank)->queues.record[RECORD_PAST_CALLS];
    for (guint i = calls ? calls->len - MIN(calls->len, EARLIER_CALLS) : 0; calls && i < calls->len; i++) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, i);
        const char *what = fmt_past_call(builder->fmt, past);
        if (calls->len == 1)
            builder_add_rank(builder, rank, EVIDENCE_EARLIER, what, snapshot_location(snapshot, past->site));
        else if (call_kind_of(past->call) != CALL_INIT)
            rankset_add(
                builder_add_line(builder, EVIDENCE_EARLIER, what, snapshot_location(snapshot, past->site))
                    ->ranks,
                rank);
    }
}

void evidence_add_history(struct evidence_builder *builder)
{
    const rankset *culprits = builder->finding->culprits;
    if (rankset_size(culprits) > CULPRITS_WITH_HISTORY)
        add_earlier_calls(builder, rankset_first(culprits));
    else
        FOR_EACH_RANK (rank, culprits)
            add_earlier_calls(builder, rank);
}
