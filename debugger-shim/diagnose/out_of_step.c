#include "diagnose/out_of_step.h"

#include "common/hash3.h"
#include "diagnose/shift_search.h"

/* How often one call must have followed another for that to count as the rule: in itself, and against what
 * most ranks did. */
enum { TIMES_FOR_A_RULE = 2, TIMES_AGAINST_MAJORITY = 8 };

static void clear_path(void *path)
{
    g_array_unref(((struct step_path *)path)->ranks);
}

void out_of_step_free(struct out_of_step *out_of_step)
{
    for (size_t i = 0; out_of_step->context && i < G_N_ELEMENTS(out_of_step->sides); i++) {
        g_array_unref(out_of_step->sides[i].ranks);
        g_array_unref(out_of_step->sides[i].paths);
    }
    g_free(out_of_step);
}

/* A wrapper has one line that leads to collectives, and is called from several. */
static bool is_in_wrapper(const struct call_table *table, const struct location *frame)
{
    size_t uses = 0;
    FOR_EACH (const struct table_call, call, table->calls) {
        for (size_t i = 0; call->path && i < call->path->depth; i++) {
            const struct location *other = call->path->frames[i];
            if (other->function != frame->function || other->file != frame->file ||
                other->module != frame->module)
                continue;
            if (!location_is_same_line(other, frame))
                return false;
            uses++;
        }
    }
    return uses > 1 && frame->function;
}

static void find_line(struct step_side *side, const struct call_table *table, const struct stack *path)
{
    for (size_t i = 0; i < path->depth; i++) {
        if (!location_is_user_code(path->frames[i]))
            continue;
        if (side->line && !is_in_wrapper(table, side->line))
            return;
        side->wrapper = side->line ? side->line->function : NULL;
        side->line = path->frames[i];
    }
}

/* Returns the side's first row. */
static const struct table_row *fill_side(struct step_side *side, const struct call_table *table,
                                         const struct shift *shift, enum shift_side which)
{
    const struct table_row *first = NULL;
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL);
    *side = (struct step_side){ rankset_new(), .paths = g_array_new(FALSE, FALSE, sizeof(struct step_path)) };
    g_array_set_clear_func(side->paths, clear_path);
    for (size_t i = 0; i < table->rows->len; i++) {
        const struct table_row *row = table_row(table, i);
        if (shift->sides->data[i] != which)
            continue;
        first = first ?: row;
        const struct stack *path = table_call(table, table_cell(row, shift->column))->path;
        rankset *ranks = g_hash_table_lookup(by_path, path);
        if (!ranks) {
            g_hash_table_insert(by_path, (void *)path, ranks = rankset_new());
            g_array_append_vals(side->paths, &(struct step_path){ ranks, path }, 1);
        }
        rankset_append_all_unsorted(ranks, row->ranks);
        rankset_append_all_unsorted(side->ranks, row->ranks);
    }
    FOR_EACH (const struct step_path, path, side->paths)
        rankset_normalize(path->ranks);
    rankset_normalize(side->ranks);
    g_assert(first); /* A shift has rows on both of its sides. */
    find_line(side, table, step_side_path(side));
    return first;
}

/* How often `next` has followed the call before the shift, or 0 if another call ever has. That call may
 * follow itself, since a library's call may be several collectives. */
static size_t times_always_followed(const struct shift *shift, const struct table_row *row, uint32_t next)
{
    size_t times = 0;
    for (size_t column = 1; column < shift->column; column++) {
        uint32_t before = shift_class(shift, table_cell(row, column - 1)),
                 after = shift_class(shift, table_cell(row, column));
        if (before != shift_class(shift, table_cell(row, shift->column - 1)) || after == before)
            continue;
        if (after != shift_class(shift, next))
            return 0;
        times++;
    }
    return times;
}

static bool has_called(const struct shift *shift, const struct table_row *row, uint32_t wanted)
{
    FOR_EACH (const uint32_t, call, row->cells)
        if (shift_class(shift, *call) == shift_class(shift, wanted))
            return true;
    return false;
}

/* The side that strayed is the one that broke the rule of the calls so far, or else the smaller one. A loop
 * has no such rule, since one pass follows another until it ends. */
static void blame(struct out_of_step *found, const struct shift *shift, const struct table_row *const *rows)
{
    size_t sizes[2], times[2];
    for (int side = 0; side < 2; side++) {
        sizes[side] = rankset_size(found->sides[side].ranks);
        times[side] = found->is_loop_pass
                          ? 0
                          : times_always_followed(shift, rows[side], table_cell(rows[side], shift->column));
    }
    int smaller = sizes[1]<sizes[0], rule_breaker = times[0]> times[1];
    bool has_rule = times[!rule_breaker] >= TIMES_FOR_A_RULE, is_tie = sizes[0] == sizes[1];
    /* A call that is new to the loop may be one that most ranks were right to make. */
    bool majority_skipped = shift->length > 0 && times[SIDE_LONGER] >= TIMES_AGAINST_MAJORITY;
    if (is_tie && !has_rule)
        return;
    int strayed = is_tie || majority_skipped ? rule_breaker : smaller;
    found->strayed = &found->sides[strayed];
    bool made_own_call = strayed == SIDE_LONGER && shift->length > 0 &&
                         !has_called(shift, rows[SIDE_SHORTER], table_cell(rows[SIDE_LONGER], shift->column));
    found->is_blame_certain = found->is_certain && !is_tie && strayed == smaller &&
                              ((has_rule && strayed == rule_breaker) || made_own_call);
}

static void describe_inserted(struct out_of_step *found, const struct call_table *table,
                              const struct shift *shift, const struct table_row *row)
{
    const struct table_call *first = table_call(table, table_cell(row, shift->column));
    for (size_t i = 1; i < shift->length; i++)
        found->is_several_calls |=
            !first->library_call ||
            table_call(table, table_cell(row, shift->column + i))->lines != first->lines;
    found->is_loop_pass = shift->length > 0 && shift->column >= shift->length;
    for (size_t i = 0; found->is_loop_pass && i < shift->length; i++)
        found->is_loop_pass =
            table_cell(row, shift->column + i) == table_cell(row, shift->column + i - shift->length);
}

static void fill(struct out_of_step *found, const struct call_table *table, const struct shift *shift)
{
    const struct table_row *rows[] = { fill_side(&found->sides[0], table, shift, SIDE_LONGER),
                                       fill_side(&found->sides[1], table, shift, SIDE_SHORTER) };
    found->number = table_number(table, shift->column);
    found->calls_since = table_number(table, table->numbers->len - 1) - found->number;
    found->is_repeated = shift->length > 0 && shift->is_repeated;
    found->is_place_unsure = shift->is_place_unsure;
    found->is_certain = shift->is_certain;
    describe_inserted(found, table, shift, rows[SIDE_LONGER]);
    blame(found, shift, rows);
    if (shift->length > 0)
        found->fault = found->strayed == &found->sides[1] ? STEP_SKIPPED_CALL : STEP_EXTRA_CALL;
}

const struct out_of_step *out_of_step_find(struct wait_state *state, int rank,
                                           const struct record_context *context)
{
    struct out_of_step *found = hash3_get(state->out_of_step, context->id, 0, 0);
    if (!found) {
        hash3_set(state->out_of_step, context->id, 0, 0, found = g_new0(struct out_of_step, 1));
        SCOPED(call_table) *table = call_table_new(state, rank, context);
        SCOPED(shift) *shift = table ? shift_search(table) : NULL;
        if (shift) {
            *found = (struct out_of_step){ .rank = rank, .context = context };
            fill(found, table, shift);
        }
    }
    return found->context ? found : NULL;
}
