#include "report/evidence.h"

#include "diagnose/locks.h"
#include "report/crowds.h"
#include "report/words.h"
#include "snapshot/calls.h"

#include <inttypes.h>

enum { CULPRITS_WITH_HISTORY = 4, EARLIER_CALLS = 3 };
enum { SHOWN_LINES_OF_A_KIND = 6, SHOWN_EARLIER_LINES = 12 };

struct gatherer {
    struct teller *teller;
    const struct finding *finding;
    GArray *lines;
    GHashTable *by_text; /* a line's number, from 1 */
};

const char *evidence_label(enum evidence_kind kind)
{
    static const char *const labels[] = {
        [IS_BLOCKED] = "blocked",  [IS_POLLING] = "polling", [IS_OUTSIDE] = "outside",
        [IS_FINALIZING] = "ended", [IS_GONE] = "gone",       [IS_UNREAD] = "unread",
        [IS_STUCK] = "stuck",      [HOLDS] = "holds",        [CALLED] = "called",
        [IS_WAITING] = "waiting",  [WAS_MADE] = "made",      [WAS_EARLIER] = "earlier"
    };
    return labels[kind];
}

char *evidence_who(const struct evidence *line)
{
    if (line->kind == IS_STUCK)
        return g_strdup_printf("%d -> %d", rankset_first(line->ranks), line->receiver);
    return rankset_size(line->ranks) == 1 ? rankset_phrase(line->ranks) : rankset_format(line->ranks);
}

static struct evidence *add_line(struct gatherer *gatherer, enum evidence_kind kind, const char *what,
                                 const struct place *place)
{
    struct evidence line = { kind, rankset_new(), RECORD_NONE, what, place };
    g_array_append_val(gatherer->lines, line);
    return &g_array_index(gatherer->lines, struct evidence, gatherer->lines->len - 1);
}

/* The ranks of the line that says the same, if there is one. They are settled at the end. */
static rankset *line_ranks(struct gatherer *gatherer, enum evidence_kind kind, const char *what,
                           const struct place *place)
{
    g_autofree char *where = words_place(place), *text = g_strdup_printf("%d %s %s", kind, what, where ?: "");
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(gatherer->by_text, text));
    if (!number) {
        add_line(gatherer, kind, what, place);
        number = gatherer->lines->len;
        g_hash_table_insert(gatherer->by_text, g_steal_pointer(&text), GUINT_TO_POINTER(number));
    }
    return g_array_index(gatherer->lines, struct evidence, number - 1).ranks;
}

static void add_rank(struct gatherer *gatherer, int rank, enum evidence_kind kind, const char *what,
                     const struct place *place)
{
    rankset_pile(line_ranks(gatherer, kind, what, place), rank);
}

/* A communicator or window without a name is known by where it was made. NULL for another. */
static rankset *birthplace_ranks(struct gatherer *gatherer, const struct record_context *context,
                                 const char *name)
{
    if (!context || context->name[0] || !context->call || context->kind == CONTEXT_MEETING)
        return NULL;
    return line_ranks(
        gatherer, WAS_MADE,
        say(gatherer->teller, "%s, with %s", name ?: say_context(gatherer->teller, context), context->call),
        snapshot_place(gatherer->teller->scene->snapshot, context->site));
}

static const char *say_for_whom(struct teller *teller, const struct need *need)
{
    if (!need_is_blocked(need))
        return "";
    if (need->awaited->len > RANKSET_SHOWN_RANGES)
        return say(teller, ", for %zu ranks", rankset_size(need->awaited));
    return say(teller, ", for %s", say_taken(teller, rankset_format(need->awaited)));
}

static const char *say_transfer(struct teller *teller, const struct need *need, const char *call,
                                bool names_peer, const char *comm)
{
    const char *peer = !names_peer       ? "its peer"
                       : need->peer >= 0 ? say(teller, "%d", need->peer)
                                         : say_peer(teller, need->peer);
    bool sends = need->kind != NEED_MESSAGE;
    const char *size = sends && need->bytes >= 0
                           ? say(teller, ", %s", say_taken(teller, words_count(need->bytes, "byte")))
                           : "";
    return say(teller, "%s %s %s%s%s, %s", call, sends ? "to" : "from", peer,
               names_peer ? say(teller, ", %s", say_tag(teller, need->tag)) : "", size,
               comm ?: say_comm_of_need(teller, need));
}

/* `comms` stands for the communicator, when there are many. */
static const char *say_need(struct teller *teller, const struct crowd *crowd, const char *comms)
{
    const struct need *need = crowd->shown;
    const char *call = say_call(crowd->wait);
    bool is_request = need->call && need->call != crowd->wait->call;
    const char *began = is_request ? say(teller, "%s: %s", call, need->call) : call;
    if (need_is_transfer(need))
        return say_transfer(teller, need, began, crowd->names_peer, comms);
    if (comms)
        return say(teller, "%s on %s", began, comms);
    switch (need->kind) {
    case NEED_MEMBERS:
        return say(teller, "%s%s%s", need->call != crowd->wait->call ? say(teller, "%s: ", call) : "",
                   say_collective(teller, need), say_for_whom(teller, need));
    case NEED_LOCK:
    case NEED_EPOCH:
        return say(teller, "%s on %s%s", call, say_comm_of_need(teller, need), say_for_whom(teller, need));
    case NEED_START:
        return say(teller, "%s%s", call, say_for_whom(teller, need));
    default:
        return began;
    }
}

static void add_crowd(struct gatherer *gatherer, const struct crowd *crowd)
{
    struct teller *teller = gatherer->teller;
    const char *comms = crowd->comms > 1 ? say(teller, "%zu communicators", crowd->comms) : NULL;
    rankset *makers = birthplace_ranks(gatherer, crowd->shown ? crowd->shown->context : NULL, comms);
    if (makers)
        rankset_pile_all(makers, crowd->ranks);
    const char *what = crowd->shown ? say_need(teller, crowd, comms) : say_call(crowd->wait);
    if (crowd->blocked > 1)
        what = say(teller, "%s, and %zu more", what, crowd->blocked - 1);
    rankset_pile_all(line_ranks(gatherer, crowd->kind, what, crowd->wait->place), crowd->ranks);
}

/* The outermost function of the system's that the program called, such as sleep. */
static const char *say_occupation(struct teller *teller, const struct rank *rank, const struct thread *thread)
{
    const char *state = rank_is_core(rank)      ? "dumped"
                        : rank_is_stopped(rank) ? "stopped"
                        : thread->state == 'R'  ? "busy"
                                                : "asleep",
               *function = NULL;
    for (size_t i = 0;
         thread->stack && i < thread->stack->depth && thread->stack->frames[i]->owner == OWNER_SYSTEM; i++)
        function = thread->stack->frames[i]->function ?: function;
    if (stack_has_callback(thread->stack))
        return say(teller, "%s in a callback from MPI", state);
    return function && thread->state != 'R' ? say(teller, "%s in %s", state, function)
                                            : say(teller, "%s in its own code", state);
}

static bool is_waiting_thread(const struct actor *actor, const struct thread *thread)
{
    FOR_EACH (const struct wait, wait, actor->waits)
        if (wait->thread == thread)
            return true;
    return false;
}

static void add_outside_thread(struct gatherer *gatherer, int i)
{
    const struct rank *rank = snapshot_rank(gatherer->teller->scene->snapshot, i);
    const struct actor *actor = &gatherer->teller->scene->actors[i];
    const struct thread *thread = busiest_thread(rank);
    const struct place *place = stack_users_place(thread->stack);
    const char *what = say_occupation(gatherer->teller, rank, thread);
    if (actor->waits->len == 0)
        add_rank(gatherer, i, IS_OUTSIDE,
                 actor->activity == FINALIZING ? say(gatherer->teller, "past MPI_Finalize, %s", what) : what,
                 place);
    else if (place_is_users_line(place) && !is_waiting_thread(actor, thread))
        add_rank(gatherer, i, IS_OUTSIDE, say(gatherer->teller, "another thread, %s", what), place);
}

static void add_states(struct gatherer *gatherer, const rankset *involved)
{
    const struct scene *scene = gatherer->teller->scene;
    g_autoptr(GArray) crowds = crowds_of(scene, gatherer->finding, involved);
    FOR_EACH (const struct crowd, crowd, crowds)
        add_crowd(gatherer, crowd);
    FOR_EACH_RANK (rank, involved) {
        const struct actor *actor = &scene->actors[rank];
        if (actor->activity == EXITED || actor->activity == UNSEEN)
            add_rank(gatherer, rank, actor->activity == EXITED ? IS_GONE : IS_UNREAD,
                     snapshot_rank(scene->snapshot, rank)->gap, NULL);
        else if (actor->waits->len == 0 ||
                 (actor->freedom == FREE_BY_THREAD && rankset_has(gatherer->finding->culprits, rank)))
            add_outside_thread(gatherer, rank);
    }
}

static void add_message(struct gatherer *gatherer, const struct envelope *message)
{
    struct teller *teller = gatherer->teller;
    int64_t bytes = envelope_bytes(message);
    GString *what = g_string_new(say_tag(teller, message->tag));
    if (bytes >= 0)
        g_string_append_printf(what, ", %s", say_taken(teller, words_count(bytes, "byte")));
    if (message->arrived && message->arrived->data && g_bytes_get_size(message->arrived->data) > 0)
        g_string_append_printf(what, " [%s]",
                               say_taken(teller, words_contents(message->arrived->data, bytes)));
    if (gatherer->finding->cause == CAUSE_COMM_MISMATCH)
        g_string_append_printf(what, ", %s", say_comm_of_message(teller, message));
    g_string_append(what, ", never received");
    if (envelope_unmatched(message) > 1)
        g_string_append_printf(what, ", %" PRIu64 " times", envelope_unmatched(message));
    const struct place *place =
        message->last_send ? snapshot_place(teller->scene->snapshot, message->last_send->site) : NULL;
    struct evidence *line =
        add_line(gatherer, IS_STUCK, say_taken(teller, g_string_free(what, FALSE)), place);
    line->receiver = message->to;
    rankset_add(line->ranks, message->from);
}

static void add_held_locks(struct gatherer *gatherer, int rank)
{
    const struct scene *scene = gatherer->teller->scene;
    FOR_EACH_NEED (need, &scene->actors[rank]) {
        if (need->kind != NEED_LOCK || !need_is_blocked(need))
            continue;
        int holder = rankset_first(need->awaited);
        const struct record_operation *lock = locks_held_against(scene, need, holder);
        if (lock)
            add_rank(gatherer, holder, HOLDS, say(gatherer->teller, "%s, never unlocked", lock->call),
                     snapshot_place(scene->snapshot, lock->site));
    }
}

/* What the fault consists of, where that is not the call that a rank is in now. */
static void add_fault(struct gatherer *gatherer)
{
    struct teller *teller = gatherer->teller;
    const struct finding *finding = gatherer->finding;
    const struct need *need = finding->need;
    const struct snapshot *snapshot = teller->scene->snapshot;
    if (finding->message) {
        add_message(gatherer, finding->message);
        rankset *makers = birthplace_ranks(
            gatherer, index_context(teller->scene->index, finding->message->from, finding->message->comm_id),
            NULL);
        if (makers)
            rankset_pile(makers, finding->message->from);
    }
    if (need && scene_is_only_posted(teller->scene, need))
        add_rank(gatherer, need->rank, CALLED,
                 say_transfer(teller, need, need->call ?: "MPI_Irecv", true, NULL),
                 snapshot_place(snapshot, need->site));
    if (finding->cause == CAUSE_RMA_SYNC)
        FOR_EACH_RANK (rank, finding->held)
            add_held_locks(gatherer, rank);
    bool some_went_on = finding->gathering &&
                        rankset_size(finding->gathering->inside) + rankset_size(finding->gathering->missing) <
                            rankset_size(finding->gathering->members);
    if (finding->cause == CAUSE_COLLECTIVE_MISMATCH && some_went_on) {
        FOR_EACH (const struct party, party, finding->gathering->parties) {
            const char *what = say(teller, "%s, as #%" PRIu64, say_party(teller, finding->gathering, party),
                                   finding->gathering->number);
            rankset_add_all(
                add_line(gatherer, CALLED, what, snapshot_place(snapshot, party->step.site))->ranks,
                party->ranks);
        }
    }
}

static const char *say_past_call(struct teller *teller, const struct record_past_call *past)
{
    const char *what = past->call ?: "?";
    bool is_transfer =
        past->kind == OPERATION_SEND || past->kind == OPERATION_RECEIVE || past->kind == OPERATION_PROBE;
    if (is_transfer && past->peer != RECORD_NONE && !g_str_has_prefix(what, "MPI_Win_")) {
        const char *peer = past->peer >= 0 ? say(teller, "%d", past->peer) : say_peer(teller, past->peer);
        what = say(teller, "%s %s %s, %s", what, past->kind == OPERATION_SEND ? "to" : "from", peer,
                   say_tag(teller, past->tag));
    }
    return past->repeats > 1 ? say(teller, "%s, %" PRIu64 " times", what, past->repeats) : what;
}

static void add_history(struct gatherer *gatherer, int rank)
{
    const struct snapshot *snapshot = gatherer->teller->scene->snapshot;
    const struct rows *calls = snapshot_rank(snapshot, rank)->queues.record[RECORD_PAST_CALLS];
    for (guint i = calls ? calls->len - MIN(calls->len, EARLIER_CALLS) : 0; calls && i < calls->len; i++) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, i);
        const char *what = say_past_call(gatherer->teller, past);
        if (calls->len == 1)
            add_rank(gatherer, rank, WAS_EARLIER, what, snapshot_place(snapshot, past->site));
        else if (call_kind_of(past->call) != CALL_INIT)
            rankset_add(add_line(gatherer, WAS_EARLIER, what, snapshot_place(snapshot, past->site))->ranks,
                        rank);
    }
}

static void clear_line(void *line)
{
    g_array_unref(((struct evidence *)line)->ranks);
}

static int compare_lines(const void *left, const void *right)
{
    return (int)((const struct evidence *)left)->kind - (int)((const struct evidence *)right)->kind;
}

GArray *evidence_of(struct teller *teller, const struct finding *finding)
{
    g_autoptr(rankset) involved = g_array_copy(finding->waiting);
    rankset_add_all(involved, finding->culprits);
    rankset_add_all(involved, finding->held);
    g_autoptr(GHashTable) by_text = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct gatherer gatherer = { teller, finding, g_array_new(FALSE, FALSE, sizeof(struct evidence)),
                                 by_text };
    g_array_set_clear_func(gatherer.lines, clear_line);
    add_fault(&gatherer);
    add_states(&gatherer, involved);
    size_t culprits = rankset_size(finding->culprits);
    int told = 0;
    FOR_EACH_RANK (rank, finding->culprits)
        if (told++ < (culprits <= CULPRITS_WITH_HISTORY ? CULPRITS_WITH_HISTORY : 1))
            add_history(&gatherer, rank);
    FOR_EACH (const struct evidence, line, gatherer.lines)
        rankset_settle(line->ranks);
    g_array_sort(gatherer.lines, compare_lines); /* stable */
    return gatherer.lines;
}

GArray *evidence_in_brief(struct teller *teller, const struct finding *finding)
{
    g_autoptr(GArray) lines = evidence_of(teller, finding);
    GArray *brief = g_array_new(FALSE, FALSE, sizeof(struct evidence));
    g_array_set_clear_func(brief, clear_line);
    int alike = 0;
    FOR_EACH (const struct evidence, line, lines) {
        alike = alike > 0 && line[-1].kind == line->kind ? alike + 1 : 1;
        int most = line->kind == WAS_EARLIER ? SHOWN_EARLIER_LINES : SHOWN_LINES_OF_A_KIND;
        if (alike <= most + 1) {
            struct evidence shown = *line;
            shown.ranks = rankset_new();
            shown.what = alike <= most ? line->what : "in other calls; `mpiwhy stacks` shows them all";
            shown.place = alike <= most ? line->place : NULL;
            g_array_append_val(brief, shown);
        }
        rankset_pile_all(g_array_index(brief, struct evidence, brief->len - 1).ranks, line->ranks);
    }
    FOR_EACH (const struct evidence, line, brief)
        rankset_settle(line->ranks);
    return brief;
}
