/* The rows that say what ranks did before the hang. */
#include "diagnose/first_error.h"
#include "diagnose/locks.h"
#include "diagnose/out_of_step.h"
#include "diagnose/private_comms.h"
#include "report/comm_names.h"
#include "report/first_error.h"
#include "report/format.h"
#include "report/text/evidence_list.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

enum { CULPRITS_WITH_HISTORY = 4, EARLIER_CALLS = 3, PATHS_OF_A_SIDE = 2 };

static struct evidence row_at(const struct evidence_list *list, enum evidence_kind kind, int rank,
                              uint64_t site)
{
    return (struct evidence){ kind, .is_culprit = rankset_has(list->finding->culprits, rank),
                              .location = snapshot_location(list->state->snapshot, site) };
}

/* A recorded call path leads further than the call's site, which may be in a library or a wrapper. */
static void set_path(const struct evidence_list *list, struct evidence *row, const struct stack *path)
{
    if (!path)
        return;
    row->location = stack_user_location(path);
    row->path = call_paths_get(list->fmt->paths, path, row->location);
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
        set_path(list, &row,
                 collective_path(list->state, rankset_first(gone_on), collective->comm_id, collective->seq));
        row.link = "had called";
        row.what = fmt_call_group(list->fmt, collective, group);
        if (collective_number(list->state, collective) > 0)
            row.what = fmt_printf(list->fmt, "%s as collective #%" PRIu64, row.what, collective->seq);
        rankset_add_all(evidence_list_add(list, row), group->ranks);
    }
}

/* A call that is part of the fault, and that the ranks may have left. */
static void add_called(struct evidence_list *list, enum evidence_kind kind, const rankset *ranks,
                       const char *what, uint64_t site, const struct stack *path)
{
    struct evidence row = row_at(list, kind, rankset_first(ranks), site);
    row.link = "called";
    row.what = what;
    set_path(list, &row, path);
    rankset_add_all(evidence_list_add(list, row), ranks);
}

static const char *fmt_when(struct formatter *fmt, const struct out_of_step *found)
{
    const struct library *library = stack_library_call(step_side_path(&found->sides[0])).library;
    bool is_in_library =
        private_comms_has(fmt->state, found->context->id) || (library && library->is_collective);
    const char *ago = fmt_take(
        fmt, format_count((int64_t)found->calls_since, is_in_library ? "MPI collective" : "collective"));
    ago = found->calls_since > 0 ? fmt_printf(fmt, ", %s before the hang", ago) : "";
    if (is_in_library)
        return ago;
    return fmt_printf(fmt, " as collective #%" PRIu64 " on %s%s", found->number,
                      fmt_comm(fmt, found->rank, found->context->id, NULL), ago);
}

static void add_step_side(struct evidence_list *list, const struct step_side *side, const char *when)
{
    for (guint i = 0; i < MIN(side->paths->len, PATHS_OF_A_SIDE); i++) {
        const struct step_path *path = &g_array_index(side->paths, struct step_path, i);
        const char *what =
            fmt_printf(list->fmt, "%s%s", fmt_path_call(path->path), i == 0 ? when : " at that point");
        add_called(list, EVIDENCE_OUT_OF_STEP, path->ranks, what, 0, path->path);
    }
}

static void add_out_of_step(struct evidence_list *list, const struct out_of_step *found)
{
    add_step_side(list, &found->sides[0], fmt_when(list->fmt, found));
    bool has_one_name = g_str_equal(fmt_path_call(step_side_path(&found->sides[0])),
                                    fmt_path_call(step_side_path(&found->sides[1])));
    add_step_side(list, &found->sides[1],
                  has_one_name ? " from another line at that point" : " at that point");
}

static void add_posted_receive(struct evidence_list *list, const struct dependency *dep)
{
    struct evidence row = row_at(list, EVIDENCE_CALLED, dep->rank, dep->site);
    row.link = "had called";
    row.what = fmt_p2p(list->fmt, dep, dep->call ?: "MPI_Irecv", true, NULL);
    rankset_append_unsorted(evidence_list_share(list, row), dep->rank);
}

static const char *fmt_envelope(struct formatter *fmt, int peer, int tag)
{
    return fmt_printf(fmt, "%s, %s", peer == RECORD_NONE ? "MPI_PROC_NULL" : fmt_peer(fmt, peer),
                      fmt_tag(fmt, tag));
}

static const char *fmt_past_call(struct formatter *fmt, const struct rank *rank,
                                 const struct record_past_call *past)
{
    const char *what = past->call ?: "?";
    bool is_p2p =
        past->kind == OPERATION_SEND || past->kind == OPERATION_RECEIVE || past->kind == OPERATION_PROBE;
    bool completes_many = call_kind_of(what) == CALL_WAIT_ALL && !g_str_equal(what, "MPI_Wait");
    bool knows_peer = (past->peer != RECORD_NONE && (!past->also_sends || past->send_peer != RECORD_NONE)) ||
                      rank_knows_null_peers(rank, rank_context(rank, past->context));
    if (is_p2p && !completes_many && knows_peer && !call_info_of(what)->is_on_window)
        what = fmt_printf(fmt, "%s %s%s %s", what,
                          past->also_sends ? fmt_printf(fmt, "to %s, and ",
                                                        fmt_envelope(fmt, past->send_peer, past->send_tag))
                                           : "",
                          past->kind == OPERATION_SEND ? "to" : "from",
                          fmt_envelope(fmt, past->peer, past->tag));
    return past->repeats > 1 ? fmt_printf(fmt, "%s, %" PRIu64 " times", what, past->repeats) : what;
}

static struct evidence earlier_row(const struct evidence_list *list, const struct rank *rank,
                                   const struct record_past_call *past)
{
    const struct stack *path = rank_past_call_path(rank, past);
    const char *library_call = path ? stack_library_call(path).name : NULL;
    struct evidence row = { EVIDENCE_EARLIER, .link = "had called",
                            .what = library_call ?: fmt_past_call(list->fmt, rank, past),
                            .location = snapshot_location(list->state->snapshot, past->site) };
    set_path(list, &row, path);
    return row;
}

/* Returns the rows from the latest back. A library's call has one row, however many MPI calls it makes. */
static GArray *latest_calls(const struct evidence_list *list, const struct rank *rank, bool only_collectives)
{
    const struct recorder_table *calls = rank->queues.record[RECORD_PAST_CALLS];
    GArray *rows = g_array_new(FALSE, FALSE, sizeof(struct evidence));
    struct evidence later = { 0 };
    for (guint n = calls ? calls->len : 0; n > 0 && rows->len < EARLIER_CALLS; n--) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, n - 1);
        struct evidence row = earlier_row(list, rank, past);
        row.is_of_collectives = only_collectives;
        if ((only_collectives && past->step == 0) ||
            (call_kind_of(past->call) == CALL_INIT && calls->len > 1) ||
            (row.path && row.path == later.path && row.what == later.what))
            continue;
        g_array_append_val(rows, row);
        later = row;
    }
    return rows;
}

static bool are_in_user_code(const GArray *rows)
{
    FOR_EACH (const struct evidence, row, rows)
        if (!location_is_user_code(row->location))
            return false;
    return rows->len > 0;
}

/* Only collectives have their paths recorded, so a message that a library sent has none of the user's lines.
 */
static void add_earlier_calls(struct evidence_list *list, int i)
{
    if (list->finding->calls)
        return;
    const struct rank *rank = snapshot_rank(list->state->snapshot, i);
    g_autoptr(GArray) all = latest_calls(list, rank, false), collectives = latest_calls(list, rank, true);
    const GArray *rows = !are_in_user_code(all) && are_in_user_code(collectives) ? collectives : all;
    for (guint n = rows->len; n > 0; n--) {
        struct evidence row = g_array_index(rows, struct evidence, n - 1);
        rankset_append_unsorted(
            rows->len == 1 ? evidence_list_share(list, row) : evidence_list_add(list, row), i);
    }
}

void evidence_add_past(struct evidence_list *list)
{
    const struct finding *finding = list->finding;
    if (finding->error)
        FOR_EACH_RANK (rank, finding->culprits)
            add_error(list, rank);
    if (finding->out_of_step && !finding->error)
        add_out_of_step(list, finding->out_of_step);
    FOR_EACH (const struct cited_call, cited, finding->calls)
        add_called(list, EVIDENCE_CALLED, cited->ranks, cited->what, cited->site, cited->path);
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
