/* The rows that say what ranks did before the hang. */
#include "diagnose/first_error.h"
#include "diagnose/locks.h"
#include "report/comm_names.h"
#include "report/first_error.h"
#include "report/format.h"
#include "report/text/evidence_list.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

enum { CULPRITS_WITH_HISTORY = 4, EARLIER_CALLS = 3 };

static struct evidence row_at(const struct evidence_list *list, enum evidence_kind kind, int rank,
                              uint64_t site)
{
    return (struct evidence){ kind, .is_culprit = rankset_has(list->finding->culprits, rank),
                              .location = snapshot_location(list->state->snapshot, site) };
}

void evidence_add_creation(struct evidence_list *list, const rankset *ranks,
                           const struct record_context *context)
{
    if (!context || context->name[0] || !context->call || context->kind == CONTEXT_MEETING)
        return;
    struct evidence row = { EVIDENCE_CREATED, .link = "created it with", .what = context->call,
                            .location = snapshot_location(list->state->snapshot, context->site) };
    rankset_append_all_unsorted(evidence_list_share(list, row), ranks);
}

static void add_error(struct evidence_list *list, int rank)
{
    const struct rank_error *error = first_error_of(list->state, rank);
    if (!error)
        return;
    const struct location *location = stack_user_location(error->stack);
    struct evidence row = { EVIDENCE_ERROR,
                            .is_culprit = true,
                            .what = fmt_error(list->fmt, error),
                            .location = location,
                            .path = call_paths_get(list->fmt->paths, error->stack, location),
                            .remark = fmt_error_note(list->fmt, error) };
    rankset_append_unsorted(evidence_list_share(list, row), rank);
}

static void add_message(struct evidence_list *list, const struct envelope *message)
{
    struct formatter *fmt = list->fmt;
    int64_t bytes = envelope_bytes(message);
    GString *what = g_string_new(fmt_tag(fmt, message->tag));
    if (bytes >= 0)
        g_string_append_printf(what, ", %s", fmt_take(fmt, format_count(bytes, "byte")));
    if (message->arrived && message->arrived->data && g_bytes_get_size(message->arrived->data) > 0)
        g_string_append_printf(what, " [%s]", fmt_take(fmt, format_contents(message->arrived->data, bytes)));
    if (cause_has(list->finding->cause, SHOWS_COMM))
        g_string_append_printf(what, ", on %s", fmt_comm_of_message(fmt, message));
    uint64_t count = envelope_unmatched(message);
    struct evidence row =
        row_at(list, EVIDENCE_UNRECEIVED, message->from, message->last_send ? message->last_send->site : 0);
    row.link = count > 1 ? fmt_printf(fmt, "sent rank %d %" PRIu64 " messages that were never received:",
                                      message->to, count)
                         : fmt_printf(fmt, "sent rank %d a message that was never received:", message->to);
    row.what = fmt_take(fmt, g_string_free(what, FALSE));
    row.receiver = message->to;
    rankset *sender = evidence_list_add(list, row);
    rankset_add(sender, message->from);
    evidence_add_creation(list, sender, index_context(list->state->index, message->from, message->comm_id));
}

static void add_held_locks(struct evidence_list *list, int rank)
{
    FOR_EACH_DEP (dep, &list->state->ranks[rank]) {
        if (dep->kind != DEP_LOCK || !dep_is_blocked(dep))
            continue;
        int holder = rankset_first(dep->awaited);
        const struct record_operation *lock = locks_find_conflicting(list->state, dep, holder);
        if (!lock)
            continue;
        struct evidence row = row_at(list, EVIDENCE_HOLDS_LOCK, holder, lock->site);
        row.verb = (struct verb){ "has", "have" };
        row.link = "not released the lock from";
        row.what = lock->call;
        rankset_append_unsorted(evidence_list_share(list, row), holder);
    }
}

/* For ranks that are still in the collective, the rows for their current calls say the same. */
static void add_call_groups(struct evidence_list *list, const struct collective *collective)
{
    FOR_EACH (const struct call_group, group, collective->call_groups) {
        g_autoptr(rankset) gone_on = rankset_new();
        rankset_add_difference(gone_on, group->ranks, collective->inside);
        if (gone_on->len == 0)
            continue;
        struct evidence row = row_at(list, EVIDENCE_CALLED, rankset_first(group->ranks), group->step.site);
        row.link = "had called";
        row.what = fmt_call_group(list->fmt, collective, group);
        if (collective_number(list->state, collective) > 0)
            row.what = fmt_printf(list->fmt, "%s as collective #%" PRIu64, row.what, collective->seq);
        rankset_add_all(evidence_list_add(list, row), group->ranks);
    }
}

static void add_posted_receive(struct evidence_list *list, const struct dependency *dep)
{
    struct evidence row = row_at(list, EVIDENCE_CALLED, dep->rank, dep->site);
    row.link = "had called";
    row.what = fmt_p2p(list->fmt, dep, dep->call ?: "MPI_Irecv", true, NULL);
    rankset_append_unsorted(evidence_list_share(list, row), dep->rank);
}

static const char *fmt_past_call(struct formatter *fmt, const struct record_past_call *past)
{
    const char *what = past->call ?: "?";
    bool is_p2p =
        past->kind == OPERATION_SEND || past->kind == OPERATION_RECEIVE || past->kind == OPERATION_PROBE;
    bool completes_many = call_kind_of(what) == CALL_WAIT_ALL && !g_str_equal(what, "MPI_Wait");
    if (is_p2p && !completes_many && past->peer != RECORD_NONE && !call_info_of(what)->is_on_window)
        what = fmt_printf(fmt, "%s %s %s, %s", what, past->kind == OPERATION_SEND ? "to" : "from",
                          fmt_peer(fmt, past->peer), fmt_tag(fmt, past->tag));
    return past->repeats > 1 ? fmt_printf(fmt, "%s, %" PRIu64 " times", what, past->repeats) : what;
}

static void add_earlier_calls(struct evidence_list *list, int rank)
{
    const struct snapshot *snapshot = list->state->snapshot;
    const struct recorder_table *calls = snapshot_rank(snapshot, rank)->queues.record[RECORD_PAST_CALLS];
    for (guint i = calls ? calls->len - MIN(calls->len, EARLIER_CALLS) : 0; calls && i < calls->len; i++) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, i);
        struct evidence row = { EVIDENCE_EARLIER, .link = "had called",
                                .what = fmt_past_call(list->fmt, past),
                                .location = snapshot_location(snapshot, past->site) };
        if (calls->len == 1)
            rankset_append_unsorted(evidence_list_share(list, row), rank);
        else if (call_kind_of(past->call) != CALL_INIT)
            rankset_add(evidence_list_add(list, row), rank);
    }
}

void evidence_add_past(struct evidence_list *list)
{
    const struct finding *finding = list->finding;
    if (finding->error)
        FOR_EACH_RANK (rank, finding->culprits)
            add_error(list, rank);
    if (finding->message)
        add_message(list, finding->message);
    if (finding->dep && wait_state_is_only_posted(list->state, finding->dep))
        add_posted_receive(list, finding->dep);
    if (cause_has(finding->cause, SHOWS_LOCKS))
        FOR_EACH_RANK (rank, finding->directly_blocked)
            add_held_locks(list, rank);
    if (cause_has(finding->cause, SHOWS_CALL_GROUPS) && finding->collective)
        add_call_groups(list, finding->collective);
    if (rankset_size(finding->culprits) > CULPRITS_WITH_HISTORY)
        add_earlier_calls(list, rankset_first(finding->culprits));
    else
        FOR_EACH_RANK (rank, finding->culprits)
            add_earlier_calls(list, rank);
}
