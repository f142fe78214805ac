/* The collectives that the members of one context have entered, side by side. A row holds the calls of ranks
 * with one history, and a column the calls that MPI paired with each other. */
#pragma once

#include "diagnose/wait_state.h"
#include "snapshot/history.h"

/* A call as the user sees it. Paths that differ only in addresses, or inside a library, are one. */
struct table_call {
    const struct stack *path; /* any one of those paths; NULL for UNKNOWN_CALL */
    const char *mpi_call;
    const char *library_call; /* NULL for a direct call of MPI */
    uint32_t lines; /* equal for calls with the same lines in the user's code */
    bool is_common; /* in some column, every member made it */
};

/* The index of the call whose path is unknown. It agrees with every other. */
enum { UNKNOWN_CALL };

struct table_row {
    rankset *ranks;
    const struct history *history;
    GArray *cells; /* of uint32_t: indexes into `calls`, for as many columns as the ranks have reached */
    bool has_moved_on; /* the ranks wait in some other call now, or have finalized */
    uint64_t passed_wait_after; /* they got through that same call once after this collective; or 0 */
};

struct call_table {
    GArray *calls; /* of struct table_call */
    GArray *rows; /* of struct table_row */
    GArray
        *numbers; /* of uint64_t: each column's collective. Most passes of a long, regular loop have none */
    GHashTable *pairs; /* see call_table_take_turns() */
};

/* Returns NULL if all members have one history, or if the table would be too large. `context` is the rank's
 * own row. A member whose history is unknown is left out. */
struct call_table *call_table_new(struct wait_state *state, int rank, const struct record_context *context);
void call_table_free(struct call_table *table);
DEFINE_SCOPED(call_table)

/* Whether ranks were paired in these two calls both ways round before either call was common, as when each
 * rank in turn is the root. */
bool call_table_take_turns(const struct call_table *table, uint32_t a, uint32_t b);

static inline const struct table_row *table_row(const struct call_table *table, size_t row)
{
    return &g_array_index(table->rows, struct table_row, row);
}

static inline const struct table_call *table_call(const struct call_table *table, uint32_t call)
{
    return &g_array_index(table->calls, struct table_call, call);
}

static inline uint32_t table_cell(const struct table_row *row, size_t column)
{
    return column < row->cells->len ? g_array_index(row->cells, uint32_t, column) : UNKNOWN_CALL;
}

static inline uint64_t table_number(const struct call_table *table, size_t column)
{
    return g_array_index(table->numbers, uint64_t, column);
}
