#include "diagnose/shift_search.h"

#include "diagnose/shift_cost.h"

enum {
    MAX_LENGTH = 64,
    MAX_CLASSES_OF_COLUMN = 3,
    MAX_CELLS_READ = 1 << 28, /* about a second */
    CLEAR_MARGIN = 2, /* by how much an alignment must be cheaper than another to rule that one out */
    CERTAIN_MARGIN = 3, /* the same, to rule out that there is no shift at all */
};

/* The cheapest alignment in which the rows of one side, in one column, have inserted calls. */
struct candidate {
    struct shift shift; /* it owns `sides`, and has no `classes` */
    int cost;
};

struct search {
    const struct call_table *table;
    GArray *unshifted_costs;
    size_t last_column; /* the first with different MPI calls, or else the end */
    int in_step_cost; /* of the alignment that has its one fault in `last_column` */
    int least_cost;
    GArray *candidates;
    uint64_t cells_read;
};

static void clear_candidate(void *candidate)
{
    g_byte_array_unref(((struct candidate *)candidate)->shift.sides);
}

void shift_free(struct shift *shift)
{
    g_byte_array_unref(shift->sides);
    g_array_unref(shift->classes);
    g_free(shift);
}

static int cost_before(const struct search *search, size_t column)
{
    return g_array_index(search->unshifted_costs, int, column);
}

static void sum_unshifted_costs(struct search *search)
{
    g_autoptr(GArray) classes = call_classes_new(search->table);
    int total = 0;
    for (size_t column = 0;; column++) {
        g_array_append_val(search->unshifted_costs, total);
        int cost = column < search->table->numbers->len ? cost_of_column(search->table, classes, column)
                                                        : COST_IMPOSSIBLE;
        if (cost == COST_IMPOSSIBLE) {
            search->last_column = column;
            search->least_cost = search->in_step_cost = total + COST_OF_FAULT;
            return;
        }
        total += cost;
    }
}

/* Returns the whole cost. If `classes_ret` is given, it gets the classes at the end of the table. */
static int evaluate(struct search *search, struct shift *shift, const GArray *classes, GArray **classes_ret)
{
    struct alignment alignment = { search->table, search->unshifted_costs, *shift, classes->len };
    alignment.shift.classes = g_array_copy((GArray *)classes);
    alignment.shift.is_repeated = false;
    int before = cost_before(search, shift->column);
    int cost = before + cost_of_shift(&alignment, search->least_cost + CLEAR_MARGIN - before);
    search->cells_read += alignment.cells_read;
    shift->is_repeated = alignment.shift.is_repeated;
    if (classes_ret)
        *classes_ret = alignment.shift.classes;
    else
        g_array_unref(alignment.shift.classes);
    return cost;
}

static void try_sides(struct search *search, GArray *classes, size_t column, uint32_t class,
                      enum shift_side side)
{
    struct candidate best = { { column, .sides = g_byte_array_new() }, INT_MAX };
    FOR_EACH (const struct table_row, row, search->table->rows) {
        uint32_t call = table_cell(row, column);
        guint8 its_side = call == UNKNOWN_CALL                    ? SIDE_NEITHER
                          : call_class_of(classes, call) == class ? side
                                                                  : !side;
        g_byte_array_append(best.shift.sides, &its_side, 1);
    }
    for (size_t length = 1; length <= MAX_LENGTH && search->cells_read < MAX_CELLS_READ; length++) {
        struct shift shift = { column, best.shift.sides, .length = length };
        int cost = evaluate(search, &shift, classes, NULL);
        if (cost < best.cost)
            best = (struct candidate){ shift, cost };
    }
    search->least_cost = MIN(search->least_cost, best.cost);
    g_array_append_val(search->candidates, best);
}

/* A shift shows first in a column whose calls were never paired before. */
static void try_column(struct search *search, GArray *classes, size_t column)
{
    uint32_t found[MAX_CLASSES_OF_COLUMN];
    size_t count = 0;
    FOR_EACH (const struct table_row, row, search->table->rows) {
        uint32_t class = call_class_of(classes, table_cell(row, column));
        size_t i = 0;
        while (i < count && found[i] != class)
            i++;
        if (i == count && count < G_N_ELEMENTS(found) && class != UNKNOWN_CALL)
            found[count++] = class;
    }
    for (size_t i = 0; count > 1 && i < count; i++) {
        try_sides(search, classes, column, found[i], SIDE_LONGER);
        if (count > 2)
            try_sides(search, classes, column, found[i], SIDE_SHORTER);
    }
}

static GArray *classes_before(const struct call_table *table, size_t end)
{
    GArray *classes = call_classes_new(table);
    for (size_t column = 0; column < end; column++)
        cost_of_column(table, classes, column);
    return classes;
}

static void find_candidates(struct search *search)
{
    g_autoptr(GArray) classes = call_classes_new(search->table);
    for (size_t column = 0; column <= search->last_column && column < search->table->numbers->len &&
                            cost_before(search, column) < search->least_cost + CLEAR_MARGIN;
         column++) {
        try_column(search, classes, column);
        cost_of_column(search->table, classes, column);
    }
}

/* Different MPI calls in one column are a fault, whatever follows, so a candidate there may cost more. */
static int cost_of_column_of(const struct search *search, const struct candidate *candidate)
{
    return candidate->shift.column == search->last_column ? MIN(candidate->cost, search->in_step_cost)
                                                          : candidate->cost;
}

/* In a tie the latest wins, since by then the ranks are out of step on every alignment. */
static const struct candidate *cheapest(const struct search *search)
{
    const struct candidate *best = NULL;
    FOR_EACH (const struct candidate, candidate, search->candidates) {
        bool is_in_same_column = best && best->shift.column == candidate->shift.column;
        if (!best ||
            (is_in_same_column ? candidate->cost < best->cost
                               : cost_of_column_of(search, candidate) <= cost_of_column_of(search, best)))
            best = candidate;
    }
    return best && (best->shift.column == search->last_column || best->cost < search->in_step_cost) ? best
                                                                                                    : NULL;
}

/* Whether all ranks go on to make the shorter side's call together. The table itself cannot show
 * that if they were shifted from the start of a loop. */
static bool is_common_once_shifted(const struct call_table *table, const struct shift *shift)
{
    size_t shorter = 0;
    while (shift->sides->data[shorter] != SIDE_SHORTER)
        shorter++;
    uint32_t call = table_cell(table_row(table, shorter), shift->column);
    size_t times = 0;
    for (size_t column = shift->column; column < table->numbers->len; column++) {
        size_t i = 0;
        while (i < table->rows->len &&
               table_cell(table_row(table, i),
                          column + (shift->sides->data[i] == SIDE_LONGER ? shift->length : 0)) == call)
            i++;
        times += i == table->rows->len;
    }
    return times > 1 && !table_call(table, call)->is_common;
}

static void compare_with_others(const struct search *search, const struct candidate *best,
                                struct shift *shift)
{
    bool is_mismatch = shift->column == search->last_column;
    /* An alignment with a later shift, or with none, has to take this column's calls for one collective. */
    int cost_if_later = COST_IF_COMMON * is_common_once_shifted(search->table, &best->shift),
        lead = search->in_step_cost - best->cost + (is_mismatch ? 0 : cost_if_later);
    shift->is_certain = is_mismatch || lead >= CERTAIN_MARGIN;
    int needed = is_mismatch ? 0 : shift->length > 1 ? CERTAIN_MARGIN : CLEAR_MARGIN;
    if (lead < needed)
        shift->length = 0;
    FOR_EACH (const struct candidate, other, search->candidates) {
        if (other == best)
            continue;
        bool is_in_same_column = other->shift.column == shift->column;
        int margin = other->cost - cost_of_column_of(search, best) +
                     (other->shift.column > shift->column ? cost_if_later : 0);
        shift->is_certain &= margin >= CLEAR_MARGIN || (is_mismatch && is_in_same_column);
        shift->is_place_unsure |= margin < CLEAR_MARGIN && !is_in_same_column;
        if (other->cost <= best->cost && is_in_same_column)
            shift->length = 0;
    }
}

static bool is_same_class(GArray *classes, uint32_t a, uint32_t b)
{
    return a == UNKNOWN_CALL || b == UNKNOWN_CALL || call_class_of(classes, a) == call_class_of(classes, b);
}

/* Within a run of calls of one class, any may be the inserted one. That matters only if their lines differ.
 */
static bool may_be_earlier_line(const struct call_table *table, const struct shift *shift)
{
    for (size_t i = 0; i < table->rows->len; i++) {
        const struct table_row *row = table_row(table, i);
        for (size_t column = shift->column; shift->sides->data[i] == SIDE_LONGER && column > 0; column--) {
            uint32_t before = table_cell(row, column - 1), last = table_cell(row, column - 1 + shift->length);
            if (column - 1 + shift->length >= row->cells->len || !is_same_class(shift->classes, before, last))
                break;
            if (table_call(table, before)->lines != table_call(table, last)->lines)
                return true;
        }
    }
    return false;
}

static bool may_be_forgotten(struct search *search, struct shift shift, int cost)
{
    if (table_number(search->table, 0) == 1)
        return false;
    g_autoptr(GArray) classes = call_classes_new(search->table);
    shift.column = 0;
    return evaluate(search, &shift, classes, NULL) <= cost;
}

static struct shift *shift_of(struct search *search, const struct candidate *best)
{
    struct shift *shift = g_memdup2(&best->shift, sizeof *shift);
    g_byte_array_ref(shift->sides);
    g_autoptr(GArray) classes = classes_before(search->table, shift->column);
    evaluate(search, shift, classes, &shift->classes);
    compare_with_others(search, best, shift);
    shift->is_place_unsure |= may_be_forgotten(search, best->shift, best->cost) ||
                              (shift->length > 0 && may_be_earlier_line(search->table, shift));
    for (uint32_t call = 0; call < shift->classes->len; call++)
        g_array_index(shift->classes, uint32_t, call) = call_class_of(shift->classes, call);
    return shift;
}

struct shift *shift_search(const struct call_table *table)
{
    g_autoptr(GArray) costs = g_array_new(FALSE, FALSE, sizeof(int)),
                      candidates = g_array_new(FALSE, FALSE, sizeof(struct candidate));
    g_array_set_clear_func(candidates, clear_candidate);
    struct search search = { table, costs, .candidates = candidates };
    sum_unshifted_costs(&search);
    find_candidates(&search);
    const struct candidate *best = search.cells_read < MAX_CELLS_READ ? cheapest(&search) : NULL;
    return best ? shift_of(&search, best) : NULL;
}
