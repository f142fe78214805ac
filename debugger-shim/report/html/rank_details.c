#include "report/html/rank_details.h"

#include "diagnose/first_error.h"
#include "report/first_error.h"
#include "report/html/columns.h"
#include "report/html/string_table.h"
#include "report/value_groups.h"

enum { MAX_BYTES = 1 << 19, MAX_VARIABLES = 1000000, MAX_TRACEBACKS = 200, LONGEST_MESSAGE = 2000 };

/* The integers that are stored as numbers, so that a counter or a rank's own number takes no room. */
#define LARGEST_NUMBER (INT64_C(1) << 40)

struct rank_details {
    const struct wait_state *state;
    const rankset *priority;
    struct locations *locations;
    json_t *tracebacks;
    GHashTable *traceback_numbers; /* by stack */

    /* These are made anew for each attempt. */
    struct string_table *strings;
    struct columns *errors, *variables;
};

/* The frames beyond the user's outermost one only start the program. */
static size_t depth_without_startup(const struct stack *stack)
{
    size_t depth = stack->depth;
    while (depth > 0 && !location_is_user_code(stack->frames[depth - 1]))
        depth--;
    return depth ?: stack->depth;
}

/* Returns an index into `tracebacks`: 0 for none, and -1 if the page has no room for it. */
static int add_traceback(const struct rank_details *details, const struct stack *stack)
{
    int number = GPOINTER_TO_INT(g_hash_table_lookup(details->traceback_numbers, stack));
    if (number || !stack)
        return number;
    number = (int)json_array_size(details->tracebacks);
    if (number > MAX_TRACEBACKS)
        return -1;
    json_array_append_new(details->tracebacks, locations_add_path(details->locations, stack->frames,
                                                                  depth_without_startup(stack)));
    g_hash_table_insert(details->traceback_numbers, (void *)stack, GINT_TO_POINTER(number));
    return number;
}

static void add_error(const struct rank_details *details, struct formatter *fmt, int rank)
{
    const struct rank_error *error = first_error_of(details->state, rank);
    if (!error)
        return;
    const char *sentence = fmt_error(fmt, error), *rest = NULL;
    if (error->message && !strstr(sentence, error->message))
        rest = fmt_printf(fmt, "%.*s%s", LONGEST_MESSAGE, error->message,
                          strlen(error->message) > LONGEST_MESSAGE ? "..." : "");
    COLUMNS_ADD(details->errors, rank, string_table_add(details->strings, sentence),
                string_table_add(details->strings, rest),
                string_table_add(details->strings, fmt_error_note(fmt, error)),
                add_traceback(details, error->stack));
}

static bool parse_number(const struct variable *variable, gint64 *ret)
{
    char same[24];
    return variable->kind == VARIABLE_INTEGER &&
           g_ascii_string_to_signed(variable->value, 10, -LARGEST_NUMBER, LARGEST_NUMBER, ret, NULL) &&
           g_snprintf(same, sizeof same, "%" G_GINT64_FORMAT, *ret) && g_str_equal(same, variable->value);
}

/* Returns the thread's position among the rank's, or -1. */
static int thread_position(const struct rank *rank, pid_t tid)
{
    FOR_EACH (const struct thread, thread, rank->threads)
        if (thread->tid == tid)
            return (int)(thread - (const struct thread *)rank->threads->data);
    return -1;
}

/* People share the page, so it has no strings or arrays, and nothing that unset memory happened to hold. */
static void add_variables(const struct rank_details *details, int i)
{
    const struct snapshot *snapshot = details->state->snapshot;
    const struct rank *rank = snapshot_rank(snapshot, i);
    FOR_EACH (const struct variable, variable, rank->variables) {
        if (variable->is_requested && !variable_kind_is_scalar(variable->kind))
            continue;
        gint64 number = 0;
        const char *text = variable->may_be_unset            ? "probably not set yet"
                           : parse_number(variable, &number) ? NULL
                                                             : value_text(variable);
        enum { PLAIN, NO_VALUE, NOT_FINITE } style = PLAIN;
        if (variable->may_be_unset || variable->kind >= VARIABLE_OPTIMIZED_OUT)
            style = NO_VALUE;
        else if (value_is_nan(variable) || value_is_infinite(variable))
            style = NOT_FINITE;
        /* One that was asked for may repeat a frame's own, so it is listed apart. */
        COLUMNS_ADD(details->variables, i, variable->is_requested ? -1 : thread_position(rank, variable->tid),
                    locations_add(details->locations, snapshot_location(snapshot, variable->site)),
                    string_table_add(details->strings, variable->site ? NULL : variable->scope),
                    string_table_add(details->strings, variable->name), variable->line,
                    string_table_add(details->strings, text), text ? 0 : number, style);
    }
}

static json_t *details_json(struct rank_details details, int lowest_ranks)
{
    SCOPED(formatter) *fmt = formatter_new(details.state);
    json_t *json = json_pack("{si}", "lowestRanks", lowest_ranks);
    SCOPED(string_table) *strings = details.strings = string_table_new(json);
    SCOPED(columns) *errors = details.errors = columns_new("rank sentence message note traceback");
    SCOPED(columns) *variables = details.variables =
        columns_new("rank thread location scope name line text number style");
    for (int rank = 0; rank < details.state->size; rank++) {
        if (rank >= lowest_ranks && !rankset_has(details.priority, rank))
            continue;
        add_error(&details, fmt, rank);
        add_variables(&details, rank);
    }
    json_object_update_new(
        json, json_pack("{soso}", "errors", columns_json(errors), "variables", columns_json(variables)));
    return json;
}

static int lowest_ranks_within_row_limit(const struct snapshot *snapshot)
{
    size_t rows = 0;
    for (int rank = 0; rank < snapshot_size(snapshot); rank++) {
        const GArray *variables = snapshot_rank(snapshot, rank)->variables;
        rows += variables ? variables->len : 0;
        if (rows > MAX_VARIABLES)
            return rank;
    }
    return snapshot_size(snapshot);
}

void rank_details_put(const struct wait_state *state, const rankset *priority, struct locations *locations,
                      json_t *page)
{
    g_autoptr(GHashTable) traceback_numbers = g_hash_table_new(NULL, NULL);
    const struct rank_details details = { state, priority, locations, json_pack("[[]]"),
                                          .traceback_numbers = traceback_numbers };
    json_object_set_new(page, "tracebacks", details.tracebacks);
    FOR_EACH_RANK (rank, priority) {
        const struct rank_error *error = first_error_of(state, rank);
        add_traceback(&details, error ? error->stack : NULL);
    }
    for (int lowest_ranks = lowest_ranks_within_row_limit(state->snapshot);;) {
        json_auto_t *json = details_json(details, lowest_ranks);
        size_t bytes = json_dumpb(json, NULL, 0, JSON_COMPACT);
        if (bytes <= MAX_BYTES || lowest_ranks == 0) {
            json_object_set(page, "details", json);
            return;
        }
        lowest_ranks = (int)((size_t)lowest_ranks * MAX_BYTES / bytes * 3 / 4);
    }
}
