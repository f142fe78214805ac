#include "diagnose/call_table.h"

#include "common/hash3.h"
#include "diagnose/collectives.h"

enum {
    MAX_CELLS = 1 << 24,
    KEPT_AT_EACH_END = 256, /* of a stretch in which all rows repeat; more than ranks can be shifted by */
};

struct table_builder {
    struct call_table *table;
    GHashTable *by_path, *by_call, *lines; /* their values are indexes */
};

static void clear_row(void *data)
{
    struct table_row *row = data;
    g_array_unref(row->ranks);
    g_array_unref(row->cells);
}

void call_table_free(struct call_table *table)
{
    g_array_unref(table->calls);
    g_array_unref(table->rows);
    g_array_unref(table->numbers);
    g_hash_table_unref(table->pairs);
    g_free(table);
}

/* Numbers the distinct keys from 1. */
static uint32_t number_of(GHashTable *numbers, uint64_t first, const void *second, int64_t third)
{
    guint number = GPOINTER_TO_UINT(hash3_get(numbers, first, (intptr_t)second, third));
    if (!number) {
        number = g_hash_table_size(numbers) + 1;
        hash3_set(numbers, first, (intptr_t)second, third, GUINT_TO_POINTER(number));
    }
    return number;
}

/* A compiler may copy a call, so lines count and not addresses. Returns 0 if no frame is the user's. */
static uint32_t number_user_lines(GHashTable *lines, const struct stack *path)
{
    uint32_t number = 0;
    for (size_t i = 0; i < path->depth; i++) {
        const struct location *frame = path->frames[i];
        if (location_is_user_code(frame))
            number = frame->file ? number_of(lines, number, frame->file, frame->line)
                                 : number_of(lines, number, frame->module, (int64_t)frame->offset);
    }
    return number;
}

static uint32_t call_of_path(struct table_builder *builder, const struct stack *path)
{
    void *known;
    if (!path)
        return UNKNOWN_CALL;
    if (g_hash_table_lookup_extended(builder->by_path, path, NULL, &known))
        return GPOINTER_TO_UINT(known);
    struct table_call call = { path, stack_mpi_call(path), stack_library_call(path).name,
                               .lines = number_user_lines(builder->lines, path) };
    uint32_t index = call.lines ? number_of(builder->by_call, call.lines, g_intern_string(call.mpi_call),
                                            (intptr_t)g_intern_string(call.library_call))
                                : UNKNOWN_CALL;
    if (index == builder->table->calls->len)
        g_array_append_val(builder->table->calls, call);
    g_hash_table_insert(builder->by_path, (void *)path, GUINT_TO_POINTER(index));
    return index;
}

static bool has_moved_on(const struct rank_state *rank_state, const struct record_context *context)
{
    FOR_EACH_DEP (dep, rank_state)
        if (dep->collective && dep->collective->comm_id == context->id)
            return false;
    return rank_state->activity != ACTIVITY_OUTSIDE_MPI;
}

static uint64_t find_passed_wait(const struct wait_state *state, int i, const struct record_context *context)
{
    const struct rank *rank = snapshot_rank(state->snapshot, i);
    const GArray *waits = state->ranks[i].waits;
    const struct recorder_table *calls = rank->queues.record[RECORD_PAST_CALLS];
    const struct record_thread *thread =
        waits->len > 0 ? rank_thread_record(rank, g_array_index(waits, struct wait, 0).thread->tid) : NULL;
    uint64_t next_collective = 0;
    for (guint n = thread && calls ? calls->len : 0; n > 0; n--) {
        const struct record_past_call *past = &g_array_index(calls, struct record_past_call, n - 1);
        if (past->step > 0 && rank_context(rank, past->context) == context)
            next_collective = past->step;
        else if (next_collective > 0 && past->site == thread->site)
            return next_collective - 1;
    }
    return 0;
}

static void add_rows(struct call_table *table, struct wait_state *state, const rankset *members, uint64_t id,
                     GHashTable *row_numbers)
{
    FOR_EACH_RANK (member, members) {
        const struct record_context *context = index_context(state->index, member, id);
        const struct history *history = index_history(state->index, member, id);
        if (!history)
            continue;
        bool moved_on = has_moved_on(&state->ranks[member], context);
        uint32_t number = number_of(row_numbers, moved_on, history, 0);
        if (number > table->rows->len) {
            struct table_row row = { rankset_new(), history, g_array_new(FALSE, FALSE, sizeof(uint32_t)),
                                     moved_on, moved_on ? find_passed_wait(state, member, context) : 0 };
            g_array_append_val(table->rows, row);
        }
        rankset_append_unsorted(table_row(table, number - 1)->ranks, member);
    }
}

/* The first collective from which on every row remembers its calls. */
static uint64_t first_remembered(const struct call_table *table)
{
    uint64_t first = 1;
    FOR_EACH (const struct table_row, row, table->rows)
        for (const struct history_segment *segment = row->history->segments;
             segment < row->history->segments + row->history->len; segment++)
            if (segment->period == 0)
                first = MAX(first, segment->first + segment->calls);
    return first;
}

static uint64_t least_common_multiple(uint64_t a, uint64_t b)
{
    g_assert(a > 0 && b > 0); /* The table begins after the calls that are forgotten. */
    uint64_t divisor = a;
    for (uint64_t rest = b; rest > 0;) {
        uint64_t next = divisor % rest;
        divisor = rest;
        rest = next;
    }
    return CLAMP(a / divisor * b, 1, MAX_CELLS);
}

/* Collectives in which no row's segment ends. Together, the rows repeat after `period`. */
struct stretch {
    uint64_t calls; /* 0 if all rows have ended */
    uint64_t period;
};

static struct stretch find_stretch(const struct call_table *table, uint64_t first)
{
    struct stretch stretch = { 0, 1 };
    FOR_EACH (const struct table_row, row, table->rows) {
        const struct history_segment *segment = history_find_segment(row->history, first);
        if (!segment)
            continue;
        uint64_t left = segment->calls - (first - segment->first);
        stretch.calls = stretch.calls ? MIN(stretch.calls, left) : left;
        stretch.period = least_common_multiple(stretch.period, segment->period);
    }
    return stretch;
}

static bool add_columns(struct table_builder *builder, uint64_t first, uint64_t count)
{
    struct call_table *table = builder->table;
    if (count > MAX_CELLS / table->rows->len - table->numbers->len)
        return false;
    FOR_EACH (const struct table_row, row, table->rows) {
        const struct history_segment *segment = history_find_segment(row->history, first);
        for (uint64_t i = 0; segment && i < count; i++) {
            uint32_t call =
                call_of_path(builder, segment->pattern[(first + i - segment->first) % segment->period]);
            g_array_append_val(row->cells, call);
        }
    }
    for (uint64_t i = 0; i < count; i++)
        g_array_append_vals(table->numbers, &(uint64_t){ first + i }, 1);
    return true;
}

/* Whole periods are left out of the middle of a stretch, since they show nothing that its ends do not. */
static bool fill_cells(struct call_table *table)
{
    g_autoptr(GHashTable) by_path = g_hash_table_new(NULL, NULL), by_call = hash3_new(NULL),
                          lines = hash3_new(NULL);
    struct table_builder builder = { table, by_path, by_call, lines };
    struct stretch stretch;
    for (uint64_t first = first_remembered(table);
         first > 0 && (stretch = find_stretch(table, first)).calls > 0; first += stretch.calls) {
        uint64_t head = MIN(stretch.calls, stretch.period + KEPT_AT_EACH_END),
                 left_out = minus_or_zero(stretch.calls, 2 * head) / stretch.period * stretch.period;
        if (!add_columns(&builder, first, head) ||
            !add_columns(&builder, first + head + left_out, stretch.calls - head - left_out))
            return false;
    }
    return true;
}

static void compare_rows(struct call_table *table)
{
    for (size_t column = 0; column < table->numbers->len; column++) {
        uint32_t first = table_cell(table_row(table, 0), column);
        bool is_common = true;
        FOR_EACH (const struct table_row, row, table->rows) {
            uint32_t call = table_cell(row, column);
            is_common &= call == first;
            if (call != first && !table_call(table, first)->is_common &&
                !table_call(table, call)->is_common && !hash3_get(table->pairs, first, call, 0))
                hash3_set(table->pairs, first, call, 0, table);
        }
        g_array_index(table->calls, struct table_call, first).is_common |= is_common;
    }
}

bool call_table_take_turns(const struct call_table *table, uint32_t a, uint32_t b)
{
    return hash3_get(table->pairs, a, b, 0) && hash3_get(table->pairs, b, a, 0);
}

static bool has_one_history(const struct call_table *table)
{
    FOR_EACH (const struct table_row, row, table->rows)
        if (row->history != table_row(table, 0)->history)
            return false;
    return true;
}

struct call_table *call_table_new(struct wait_state *state, int rank, const struct record_context *context)
{
    struct call_table *table = g_new(struct call_table, 1);
    *table = (struct call_table){ g_array_new(FALSE, TRUE, sizeof(struct table_call)),
                                  g_array_new(FALSE, FALSE, sizeof(struct table_row)),
                                  g_array_new(FALSE, FALSE, sizeof(uint64_t)), hash3_new(NULL) };
    g_array_set_size(table->calls, UNKNOWN_CALL + 1);
    g_array_set_clear_func(table->rows, clear_row);
    const struct member_list *members = index_members(state->index, rank, context);
    g_autoptr(GHashTable) row_numbers = hash3_new(NULL);
    for (size_t side = 0; side < G_N_ELEMENTS(members->sides); side++)
        add_rows(table, state, members->sides[side], context->id, row_numbers);
    FOR_EACH (const struct table_row, row, table->rows)
        rankset_normalize(row->ranks);
    if (has_one_history(table) || !fill_cells(table)) {
        call_table_free(table);
        return NULL;
    }
    compare_rows(table);
    return table;
}
