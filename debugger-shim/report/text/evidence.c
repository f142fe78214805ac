#include "report/text/evidence.h"

#include "diagnose/locks.h"
#include "diagnose/threads.h"
#include "report/format.h"
#include "report/text/wait_classes.h"
#include "snapshot/call_kinds.h"

#include <inttypes.h>

enum { SHOWN_LINES_OF_A_KIND = 6, SHOWN_EARLIER_LINES = 12, CULPRITS_WITH_HISTORY = 4, EARLIER_CALLS = 3 };

struct evidence_builder {
    struct formatter *fmt;
    const struct wait_state *state;
    const struct finding *finding;
    GArray *lines; /* of struct evidence; their sets of ranks are unsorted until the end */
    GHashTable *by_text; /* the number of each shared line, from 1 */
};

/* Adds a line of its own. The result is valid until the next is added. */
static struct evidence *add_line(struct evidence_builder *builder, enum evidence_kind kind, const char *what,
                                 const struct location *location)
{
    struct evidence line = { kind, rankset_new(), RECORD_NONE, what, location };
    g_array_append_val(builder->lines, line);
    return &g_array_index(builder->lines, struct evidence, builder->lines->len - 1);
}

/* The ranks of the line that says this. The line is added if there is none yet. */
static rankset *shared_line(struct evidence_builder *builder, enum evidence_kind kind, const char *what,
                            const struct location *location)
{
    g_autofree char *where = format_location(location),
                    *text = g_strdup_printf("%d %s %s", kind, what, where ?: "");
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(builder->by_text, text));
    if (!number) {
        add_line(builder, kind, what, location);
        number = builder->lines->len;
        g_hash_table_insert(builder->by_text, g_steal_pointer(&text), GUINT_TO_POINTER(number));
    }
    return g_array_index(builder->lines, struct evidence, number - 1).ranks;
}

/* The ranks of the line that says where an unnamed context was created, or NULL if it needs no such line.
 * `name` may stand in for the context's. */
static rankset *creation_line(struct evidence_builder *builder, const struct record_context *context,
                              const char *name)
{
    if (!context || context->name[0] || !context->call || context->kind == CONTEXT_MEETING)
        return NULL;
    return shared_line(
        builder, EVIDENCE_CREATED,
        fmt_printf(builder->fmt, "%s, with %s", name ?: fmt_context(builder->fmt, context), context->call),
        snapshot_location(builder->state->snapshot, context->site));
}

static const char *fmt_for_whom(struct formatter *fmt, const struct dependency *dep)
{
    if (!dep_is_blocked(dep))
        return "";
    if (dep->awaited->len > RANKSET_SHOWN_RANGES)
        return fmt_printf(fmt, ", for %zu ranks", rankset_size(dep->awaited));
    return fmt_printf(fmt, ", for %s", fmt_take(fmt, rankset_format(dep->awaited)));
}

/* `comms` replaces the name of the communicator when the class has many. */
static const char *fmt_dependency(struct formatter *fmt, const struct wait_class *wait_class,
                                  const char *comms)
{
    const struct dependency *dep = wait_class->shown;
    const char *call = fmt_call(wait_class->wait);
    bool is_request = dep->call && dep->call != wait_class->wait->call;
    const char *began = is_request ? fmt_printf(fmt, "%s: %s", call, dep->call) : call;
    if (dep_is_p2p(dep))
        return fmt_p2p(fmt, dep, began, wait_class->names_peer, comms);
    if (comms)
        return fmt_printf(fmt, "%s on %s", began, comms);
    switch (dep->kind) {
    case DEP_COLLECTIVE:
        return fmt_printf(fmt, "%s%s%s",
                          dep->call != wait_class->wait->call ? fmt_printf(fmt, "%s: ", call) : "",
                          fmt_collective(fmt, dep), fmt_for_whom(fmt, dep));
    case DEP_LOCK:
    case DEP_EPOCH:
        return fmt_printf(fmt, "%s on %s%s", call, fmt_comm_of_dep(fmt, dep), fmt_for_whom(fmt, dep));
    case DEP_INIT:
        return fmt_printf(fmt, "%s%s", call, fmt_for_whom(fmt, dep));
    default:
        return began;
    }
}

static void add_wait_class(struct evidence_builder *builder, const struct wait_class *wait_class)
{
    struct formatter *fmt = builder->fmt;
    const char *comms =
        wait_class->comms > 1 ? fmt_printf(fmt, "%zu communicators", wait_class->comms) : NULL;
    rankset *creators = creation_line(builder, wait_class->shown ? wait_class->shown->context : NULL, comms);
    if (creators)
        rankset_append_all_unsorted(creators, wait_class->ranks);
    const char *what =
        wait_class->shown ? fmt_dependency(fmt, wait_class, comms) : fmt_call(wait_class->wait);
    if (wait_class->blocked > 1)
        what = fmt_printf(fmt, "%s, and %zu more", what, wait_class->blocked - 1);
    rankset_append_all_unsorted(shared_line(builder, wait_class->kind, what, wait_class->wait->location),
                                wait_class->ranks);
}

/* Such as "busy in its own code", or "asleep in sleep" with the system function that the program called. */
static const char *fmt_thread_state(struct formatter *fmt, const struct rank *rank,
                                    const struct thread *thread)
{
    const char *condition = rank_is_core(rank)      ? "dumped"
                            : rank_is_stopped(rank) ? "stopped"
                            : thread->state == 'R'  ? "busy"
                                                    : "asleep",
               *function = NULL;
    for (size_t i = 0;
         thread->stack && i < thread->stack->depth && thread->stack->frames[i]->owner == OWNER_SYSTEM; i++)
        function = thread->stack->frames[i]->function ?: function;
    if (thread->is_in_io)
        return "busy in I/O";
    if (stack_has_callback(thread->stack))
        return fmt_printf(fmt, "%s in a callback from MPI", condition);
    return function && thread->state != 'R' ? fmt_printf(fmt, "%s in %s", condition, function)
                                            : fmt_printf(fmt, "%s in its own code", condition);
}

static void add_outside_thread(struct evidence_builder *builder, int i)
{
    const struct rank *rank = snapshot_rank(builder->state->snapshot, i);
    const struct rank_state *rank_state = &builder->state->ranks[i];
    const struct thread *thread = threads_most_relevant(rank);
    const struct location *location = stack_user_location(thread->stack);
    const char *what = fmt_thread_state(builder->fmt, rank, thread);
    if (rank_state->waits->len > 0 &&
        (!location_is_user_line(location) || rank_state_find_wait(rank_state, thread->tid)))
        return;
    const char *prefix = rank_state->waits->len > 0                    ? "another thread, "
                         : rank_state->activity == ACTIVITY_FINALIZING ? "past MPI_Finalize, "
                                                                       : "";
    rankset_append_unsorted(
        shared_line(builder, EVIDENCE_OUTSIDE, fmt_printf(builder->fmt, "%s%s", prefix, what), location), i);
}

static void add_current_states(struct evidence_builder *builder, const rankset *involved)
{
    const struct wait_state *state = builder->state;
    g_autoptr(GArray) wait_classes = wait_classes_find(state, builder->finding, involved);
    FOR_EACH (const struct wait_class, wait_class, wait_classes)
        add_wait_class(builder, wait_class);
    FOR_EACH_RANK (rank, involved) {
        const struct rank_state *rank_state = &state->ranks[rank];
        const char *reason =
            snapshot_rank(state->snapshot, rank)->unread_reason ?: "running, and its stack was not read";
        if (rank_state->activity == ACTIVITY_GONE)
            rankset_append_unsorted(shared_line(builder, EVIDENCE_GONE, reason, NULL), rank);
        else if (rank_state->activity == ACTIVITY_UNREAD)
            rankset_append_unsorted(shared_line(builder, EVIDENCE_UNREAD, reason, NULL), rank);
        else if (rank_state->waits->len == 0 || (rank_state->can_act == CAN_ACT_IN_OTHER_THREAD &&
                                                 rankset_has(builder->finding->culprits, rank)))
            add_outside_thread(builder, rank);
    }
}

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
        add_line(builder, EVIDENCE_UNRECEIVED, fmt_take(fmt, g_string_free(what, FALSE)), location);
    line->receiver = message->to;
    rankset_add(line->ranks, message->from);
}

static void add_held_locks(struct evidence_builder *builder, int rank)
{
    const struct wait_state *state = builder->state;
    FOR_EACH_DEP (dep, &state->ranks[rank]) {
        if (dep->kind != DEP_LOCK || !dep_is_blocked(dep))
            continue;
        int holder = rankset_first(dep->awaited);
        const struct record_operation *lock = locks_find_conflicting(state, dep, holder);
        if (lock)
            rankset_append_unsorted(shared_line(builder, EVIDENCE_HOLDS_LOCK,
                                                fmt_printf(builder->fmt, "%s, never unlocked", lock->call),
                                                snapshot_location(state->snapshot, lock->site)),
                                    holder);
    }
}

/* While all members are still in the collective, the lines for their current calls say the same. */
static void add_call_groups(struct evidence_builder *builder, const struct collective *collective)
{
    if (rankset_size(collective->inside) + rankset_size(collective->missing) >=
        rankset_size(collective->members))
        return;
    FOR_EACH (const struct call_group, group, collective->call_groups) {
        const char *what = fmt_printf(builder->fmt, "%s, as #%" PRIu64,
                                      fmt_call_group(builder->fmt, collective, group), collective->seq);
        const struct location *location = snapshot_location(builder->state->snapshot, group->step.site);
        rankset_add_all(add_line(builder, EVIDENCE_CALLED, what, location)->ranks, group->ranks);
    }
}

/* Adds the parts of the fault that lie in the past, such as a message sent or a lock taken. */
static void add_fault(struct evidence_builder *builder)
{
    struct formatter *fmt = builder->fmt;
    const struct finding *finding = builder->finding;
    const struct dependency *dep = finding->dep;
    const struct snapshot *snapshot = fmt->state->snapshot;
    if (finding->message) {
        add_message(builder, finding->message);
        rankset *creators = creation_line(
            builder, index_context(fmt->state->index, finding->message->from, finding->message->comm_id),
            NULL);
        if (creators)
            rankset_append_unsorted(creators, finding->message->from);
    }
    if (dep && wait_state_is_only_posted(fmt->state, dep)) {
        const char *what = fmt_p2p(fmt, dep, dep->call ?: "MPI_Irecv", true, NULL);
        rankset_append_unsorted(
            shared_line(builder, EVIDENCE_CALLED, what, snapshot_location(snapshot, dep->site)), dep->rank);
    }
    if (cause_has(finding->cause, SHOWS_LOCKS))
        FOR_EACH_RANK (rank, finding->directly_blocked)
            add_held_locks(builder, rank);
    if (cause_has(finding->cause, SHOWS_CALL_GROUPS))
        add_call_groups(builder, finding->collective);
}

static const char *fmt_past_call(struct formatter *fmt, const struct record_past_call *past)
{
    const char *what = past->call ?: "?";
    bool is_p2p =
        past->kind == OPERATION_SEND || past->kind == OPERATION_RECEIVE || past->kind == OPERATION_PROBE;
    if (is_p2p && past->peer != RECORD_NONE && !call_info_of(what)->is_on_window)
        what = fmt_printf(fmt, "%s %s %s, %s", what, past->kind == OPERATION_SEND ? "to" : "from",
                          fmt_peer_briefly(fmt, past->peer), fmt_tag(fmt, past->tag));
    return past->repeats > 1 ? fmt_printf(fmt, "%s, %" PRIu64 " times", what, past->repeats) : what;
}

static void add_earlier_calls(struct evidence_builder *builder, int rank)
{
    const struct snapshot *snapshot = builder->state->snapshot;
    const struct recorder_table *calls = snapshot_rank(snapshot, rank)->queues.record[RECORD_PAST_CALLS];
    for (guint i = calls ? calls->len - MIN(calls->len, EARLIER_CALLS) : 0; calls && i < calls->len; i++) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, i);
        const char *what = fmt_past_call(builder->fmt, past);
        const struct location *location = snapshot_location(snapshot, past->site);
        if (calls->len == 1)
            rankset_append_unsorted(shared_line(builder, EVIDENCE_EARLIER, what, location), rank);
        else if (call_kind_of(past->call) != CALL_INIT)
            rankset_add(add_line(builder, EVIDENCE_EARLIER, what, location)->ranks, rank);
    }
}

static void add_history(struct evidence_builder *builder)
{
    const rankset *culprits = builder->finding->culprits;
    if (rankset_size(culprits) > CULPRITS_WITH_HISTORY)
        add_earlier_calls(builder, rankset_first(culprits));
    else
        FOR_EACH_RANK (rank, culprits)
            add_earlier_calls(builder, rank);
}

const char *evidence_label(enum evidence_kind kind)
{
    static const char *const labels[] = {
        [EVIDENCE_BLOCKED] = "blocked",  [EVIDENCE_POLLING] = "polling",  [EVIDENCE_OUTSIDE] = "outside",
        [EVIDENCE_FINALIZING] = "ended", [EVIDENCE_GONE] = "gone",        [EVIDENCE_UNREAD] = "unread",
        [EVIDENCE_UNRECEIVED] = "stuck", [EVIDENCE_HOLDS_LOCK] = "holds", [EVIDENCE_CALLED] = "called",
        [EVIDENCE_WAITING] = "waiting",  [EVIDENCE_CREATED] = "made",     [EVIDENCE_EARLIER] = "earlier"
    };
    return labels[kind];
}

char *evidence_who(const struct evidence *line)
{
    if (line->kind == EVIDENCE_UNRECEIVED)
        return g_strdup_printf("%d -> %d", rankset_first(line->ranks), line->receiver);
    return rankset_size(line->ranks) == 1 ? rankset_format_with_noun(line->ranks)
                                          : rankset_format(line->ranks);
}

static void clear_line(void *line)
{
    g_array_unref(((struct evidence *)line)->ranks);
}

static int compare_lines(const void *left, const void *right)
{
    return (int)((const struct evidence *)left)->kind - (int)((const struct evidence *)right)->kind;
}

GArray *evidence_all(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(rankset) involved = g_array_copy(finding->waiting);
    rankset_add_all(involved, finding->culprits);
    rankset_add_all(involved, finding->directly_blocked);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct evidence_builder builder = { fmt, fmt->state, finding,
                                        g_array_new(FALSE, FALSE, sizeof(struct evidence)), by_text };
    g_array_set_clear_func(builder.lines, clear_line);
    add_fault(&builder);
    add_current_states(&builder, involved);
    add_history(&builder);
    FOR_EACH (const struct evidence, line, builder.lines)
        rankset_normalize(line->ranks);
    g_array_sort(builder.lines, compare_lines); /* stable */
    return builder.lines;
}

GArray *evidence_brief(struct formatter *fmt, const struct finding *finding)
{
    g_autoptr(GArray) lines = evidence_all(fmt, finding);
    GArray *brief = g_array_new(FALSE, FALSE, sizeof(struct evidence));
    g_array_set_clear_func(brief, clear_line);
    int nth_of_kind = 0;
    FOR_EACH (const struct evidence, line, lines) {
        nth_of_kind = nth_of_kind > 0 && line[-1].kind == line->kind ? nth_of_kind + 1 : 1;
        int most = line->kind == EVIDENCE_EARLIER ? SHOWN_EARLIER_LINES : SHOWN_LINES_OF_A_KIND;
        if (nth_of_kind <= most + 1) {
            struct evidence shown = *line;
            shown.ranks = rankset_new();
            shown.what = nth_of_kind <= most ? line->what : "in other calls; `mpiwhy stacks` shows them all";
            shown.location = nth_of_kind <= most ? line->location : NULL;
            g_array_append_val(brief, shown);
        }
        rankset_append_all_unsorted(g_array_index(brief, struct evidence, brief->len - 1).ranks, line->ranks);
    }
    FOR_EACH (const struct evidence, line, brief)
        rankset_normalize(line->ranks);
    return brief;
}
