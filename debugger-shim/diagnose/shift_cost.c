#include "diagnose/shift_cost.h"

enum {
    COST_OF_PAIR = 1, /* of calls from two lines being one collective */
    COST_IF_OTHER_LIBRARY_CALL = 2, /* more if they are, say, VecNorm and VecDot */
    COST_OF_MISMATCH = COST_OF_PAIR + 2 * COST_IF_COMMON, /* of different MPI calls, at a second fault */
    COST_OF_REPEATS = 1,
    COST_IF_UNCONFIRMED = 2, /* after the shift, the sides agree in fewer calls than were inserted */
};

GArray *call_classes_new(const struct call_table *table)
{
    GArray *classes = g_array_sized_new(FALSE, FALSE, sizeof(uint32_t), table->calls->len);
    for (uint32_t call = 0; call < table->calls->len; call++)
        g_array_append_val(classes, call);
    return classes;
}

/* The array is a union-find forest. */
uint32_t call_class_of(GArray *classes, uint32_t call)
{
    uint32_t *parents = (uint32_t *)classes->data;
    while (parents[call] != call)
        call = parents[call] = parents[parents[call]];
    return call;
}

static int cost_of_pair(const struct call_table *table, uint32_t left, uint32_t right)
{
    const struct table_call *a = table_call(table, left), *b = table_call(table, right);
    if (a->mpi_call && b->mpi_call && !g_str_equal(a->mpi_call, b->mpi_call))
        return COST_IMPOSSIBLE;
    bool is_other_call = a->library_call && b->library_call && !g_str_equal(a->library_call, b->library_call);
    if (!is_other_call && call_table_take_turns(table, left, right))
        return 0;
    return COST_OF_PAIR + COST_IF_COMMON * (a->is_common + b->is_common) +
           COST_IF_OTHER_LIBRARY_CALL * is_other_call;
}

/* `columns` has one for each enum shift_side, and `sides` may be NULL. */
static int join_calls(const struct call_table *table, GArray *classes, const GByteArray *sides,
                      const size_t *columns)
{
    uint32_t first = UNKNOWN_CALL;
    int cost = 0;
    for (size_t row = 0; row < table->rows->len && cost < COST_IMPOSSIBLE; row++) {
        uint32_t call = table_cell(table_row(table, row), columns[sides ? sides->data[row] : 0]);
        first = first ?: call;
        if (call == UNKNOWN_CALL || call_class_of(classes, call) == call_class_of(classes, first))
            continue;
        cost += cost_of_pair(table, first, call);
        if (cost < COST_IMPOSSIBLE)
            g_array_index(classes, uint32_t, call_class_of(classes, call)) = call_class_of(classes, first);
    }
    return MIN(cost, COST_IMPOSSIBLE);
}

int cost_of_column(const struct call_table *table, GArray *classes, size_t column)
{
    return join_calls(table, classes, NULL, &column);
}

/* The row that has come the furthest stands for its side. In a tie, one that is still inside its last call.
 */
static const struct table_row *furthest_row(const struct alignment *alignment, enum shift_side side)
{
    const struct table_row *furthest = NULL;
    for (size_t i = 0; i < alignment->table->rows->len; i++) {
        const struct table_row *row = table_row(alignment->table, i);
        if (alignment->shift.sides->data[i] == side &&
            (!furthest ||
             row->cells->len + !row->has_moved_on > furthest->cells->len + !furthest->has_moved_on))
            furthest = row;
    }
    g_assert(furthest); /* A column is tried only if it has calls of two classes. */
    return furthest;
}

static uint32_t lines_at(const struct alignment *alignment, const struct table_row *row, size_t column)
{
    return table_call(alignment->table, table_cell(row, column))->lines;
}

/* Each call that the user wrote counts as a fault, or else a long enough shift would explain anything. But a
 * library's call may make many collectives, and a loop may make any number of passes too many. */
static int cost_of_inserted(const struct alignment *alignment, const struct table_row *row)
{
    size_t first = alignment->shift.column, end = first + alignment->shift.length, period = 1;
    for (size_t i = first + period; i < end; i++)
        if (lines_at(alignment, row, i) != lines_at(alignment, row, i - period) ||
            (end - first) % period != 0)
            i = first + period++;
    int cost = COST_OF_FAULT;
    for (size_t i = first + 1; i < first + period; i++)
        if (!table_call(alignment->table, table_cell(row, i))->library_call ||
            lines_at(alignment, row, i) != lines_at(alignment, row, i - 1))
            cost += COST_OF_FAULT;
    return cost;
}

static bool is_inserted_again(const struct shift *shift, const struct table_row *row, size_t column)
{
    for (size_t i = 0; i < shift->length && column + i < row->cells->len; i++)
        if (table_cell(row, column + i) != table_cell(row, shift->column + i))
            return false;
    return true;
}

/* A shift explains a hang in which the side that is behind waits in a collective for the side that is ahead.
 * It does not explain why ranks wait in a call that they got through while they were shifted already. */
static int cost_of_hang(const struct alignment *alignment, const struct table_row *const *rows,
                        const size_t *columns)
{
    uint64_t number = table_number(alignment->table, alignment->shift.column);
    FOR_EACH (const struct table_row, row, alignment->table->rows)
        if (row->passed_wait_after >= number)
            return COST_OF_SECOND_FAULT;
    for (int side = SIDE_LONGER; side <= SIDE_SHORTER; side++) {
        bool is_outlasted = columns[side] - rows[side]->cells->len > columns[!side] - rows[!side]->cells->len;
        if (rows[side]->has_moved_on && is_outlasted)
            return COST_OF_SECOND_FAULT;
    }
    return 0;
}

static int unshifted_cost_from(const struct alignment *alignment, size_t column)
{
    const GArray *costs = alignment->unshifted_costs;
    return g_array_index(costs, int, costs->len - 1) - g_array_index(costs, int, MIN(column, costs->len - 1));
}

/* Ranks that have got each other's data may soon part for good. So wherever the sides disagree, an alignment
 * may assume a second fault, and leave the rest as it is without a shift. */
int cost_of_shift(struct alignment *alignment, int bound)
{
    struct shift *shift = &alignment->shift;
    const struct table_row *rows[] = { furthest_row(alignment, SIDE_LONGER),
                                       furthest_row(alignment, SIDE_SHORTER) };
    if (shift->column + shift->length > rows[SIDE_LONGER]->cells->len)
        return COST_IMPOSSIBLE;
    size_t columns[] = { shift->column + shift->length, shift->column, SIZE_MAX };
    int cost = cost_of_inserted(alignment, rows[SIDE_LONGER]), unconfirmed = COST_IF_UNCONFIRMED,
        with_second_fault = COST_IMPOSSIBLE, cost_of_repeats = COST_OF_REPEATS;
    size_t agreed = 0;
    while (cost <= bound && (columns[SIDE_LONGER] < rows[SIDE_LONGER]->cells->len ||
                             columns[SIDE_SHORTER] < rows[SIDE_SHORTER]->cells->len)) {
        uint32_t longer = call_class_of(shift->classes, table_cell(rows[SIDE_LONGER], columns[SIDE_LONGER])),
                 shorter =
                     call_class_of(shift->classes, table_cell(rows[SIDE_SHORTER], columns[SIDE_SHORTER]));
        alignment->cells_read += alignment->table->rows->len;
        if (longer != shorter && longer != UNKNOWN_CALL && shorter != UNKNOWN_CALL &&
            is_inserted_again(shift, rows[SIDE_LONGER], columns[SIDE_LONGER])) {
            cost += cost_of_repeats;
            cost_of_repeats = 0;
            /* With nothing in between, it may be the rest of one library call. */
            shift->is_repeated |= columns[SIDE_SHORTER] > shift->column;
            columns[SIDE_LONGER] += shift->length;
            continue;
        }
        int more = join_calls(alignment->table, shift->classes, shift->sides, columns);
        if (more > 0)
            with_second_fault =
                MIN(with_second_fault, cost + (more == COST_IMPOSSIBLE ? COST_OF_MISMATCH : more) +
                                           unconfirmed + COST_OF_SECOND_FAULT +
                                           unshifted_cost_from(alignment, columns[SIDE_SHORTER] + 1));
        if (longer == shorter && longer != UNKNOWN_CALL && ++agreed == shift->length)
            unconfirmed = 0;
        cost += more;
        columns[SIDE_LONGER]++;
        columns[SIDE_SHORTER]++;
    }
    /* If the calls at the shift have turned out to be one collective anyway, nothing points to that column.
     */
    if (call_class_of(shift->classes, table_cell(rows[SIDE_LONGER], shift->column)) ==
        call_class_of(shift->classes, table_cell(rows[SIDE_SHORTER], shift->column)))
        return with_second_fault;
    return MIN(with_second_fault, cost + unconfirmed + cost_of_hang(alignment, rows, columns));
}
