#include "diagnose/rules/loop_history.h"

typedef bool call_test(const struct record_past_call *past, const struct dependency *wanted);

/* A round runs from one call at the place where the rank waits to the next. */
static bool left_out(const struct wait_state *state, int i, call_test *is_wanted,
                     const struct dependency *wanted)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const GArray *waits = state->ranks[i].waits;
    const struct record_rows *calls = rank->queues.record[RECORD_PAST_CALLS];
    const struct record_thread *thread =
        waits->len == 1 ? rank_thread_record(rank, g_array_index(waits, struct wait, 0).thread->tid) : NULL;
    bool in_earlier_round = false;
    for (guint n = thread && calls ? calls->len : 0; n > 0; n--) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, n - 1);
        const struct record_context *context = rank_context(rank, past->context);
        if (past->site == thread->site) {
            if (in_earlier_round || past->repeats > 1)
                return false;
            in_earlier_round = true;
        } else if (context && context->id == wanted->comm_id && is_wanted(past, wanted)) {
            return in_earlier_round;
        }
    }
    return false;
}

static bool is_other_end(const struct record_past_call *past, const struct dependency *transfer)
{
    bool same_tag = past->tag == transfer->tag || past->tag == RECORD_ANY || transfer->tag == RECORD_ANY;
    return past->kind == (transfer->kind == DEP_RECEIVE ? OPERATION_SEND : OPERATION_RECEIVE) &&
           past->peer == transfer->rank && same_tag;
}

static bool is_same_collective(const struct record_past_call *past, const struct dependency *inside)
{
    return past->kind == OPERATION_COLLECTIVE && past->site == inside->site;
}

bool strayed_from_transfer(const struct wait_state *state, const struct dependency *transfer)
{
    return transfer->peer >= 0 && left_out(state, transfer->peer, is_other_end, transfer);
}

bool strayed_from_collective(const struct wait_state *state, int absent, const struct dependency *inside)
{
    return left_out(state, absent, is_same_collective, inside);
}
