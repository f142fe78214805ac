#include "report/text/variables.h"

#include "common/error.h"
#include "common/hash3.h"
#include "report/json.h"
#include "report/table.h"
#include "report/unreachable_nodes.h"
#include "report/value_groups.h"
#include "snapshot/variable_path.h"

enum { SHOWN_GROUPS = 16 };

static const struct variable not_saved = { .kind = VARIABLE_NOT_FOUND, .value = "not in the snapshot" };

/* A saved member's name is a path too, which the user may spell in another way. */
static bool is_saved_as(const struct snapshot *snapshot, const struct variable *variable,
                        const struct variable_path *path)
{
    const char *scope = value_scope(snapshot, variable);
    if (path->steps->len == 0)
        return variable_path_matches(path, scope, variable->name, variable->ignores_case);
    if (!variable->name || g_ascii_strncasecmp(variable->name, path->name, strlen(path->name)) != 0)
        return false;
    SCOPED(variable_path) *saved = variable_path_parse(variable->name, NULL);
    if (!saved || saved->steps->len != path->steps->len ||
        !variable_path_matches(path, scope, saved->name, variable->ignores_case))
        return false;
    for (guint i = 0; i < path->steps->len; i++) {
        const char *ours = g_array_index(saved->steps, struct path_step, i).member;
        const char *wanted = g_array_index(path->steps, struct path_step, i).member;
        if (!ours || !wanted || (variable->ignores_case ? g_ascii_strcasecmp : strcmp)(ours, wanted) != 0)
            return false;
    }
    return true;
}

/* A name that was not asked for when the snapshot was taken may be among the scalars that every one has. */
static const struct variable *find_variable(const struct snapshot *snapshot, const struct rank *rank,
                                            const struct variable_path *path)
{
    const struct variable *saved = NULL;
    bool wants_global = path->scope && !*path->scope;
    FOR_EACH (const struct variable, variable, rank->variables) {
        if (variable->is_requested && variable->name == path->text)
            return variable;
        if (!saved && !variable->is_requested && !(wants_global && variable->site) &&
            (variable->name == path->text || is_saved_as(snapshot, variable, path)))
            saved = variable;
    }
    return saved ?: &not_saved;
}

struct listing {
    GArray *groups; /* of struct value_group */
    GHashTable *unread; /* from a reason to the struct variable that stands in for a rank that was not read */
};

static void listing_clear(struct listing *listing)
{
    g_array_unref(listing->groups);
    g_hash_table_unref(listing->unread);
}
#define SCOPED_LISTING __attribute__((cleanup(listing_clear))) struct listing

/* A name may be missing only because the thread that has it could not be read. */
static const struct variable *explain_missing(struct listing *listing, const struct rank *rank,
                                              const struct variable *variable)
{
    const char *reason = rank->unread_reason ?: rank->python_unread_reason;
    if (!reason && rank_has_thread_in_io(rank))
        reason = "a thread is busy in I/O, and was not stopped";
    if (variable->kind != VARIABLE_NOT_FOUND || !reason)
        return variable;
    if (!g_hash_table_contains(listing->unread, reason)) {
        struct variable unread = { .kind = VARIABLE_UNREADABLE, .value = reason };
        g_hash_table_insert(listing->unread, (void *)reason, g_memdup2(&unread, sizeof unread));
    }
    return g_hash_table_lookup(listing->unread, reason);
}

static struct listing listing_of(const struct snapshot *snapshot, const char *name,
                                 const struct report_options *options)
{
    SCOPED(variable_path) *path = variable_path_parse(name, NULL);
    struct listing listing = { value_groups_new(), g_hash_table_new_full(NULL, NULL, NULL, g_free) };
    g_autoptr(GHashTable) numbers = hash3_new(NULL); /* of the groups, from 1 */
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        if (!report_includes_rank(options, i))
            continue;
        const struct rank *rank = snapshot_rank(snapshot, i);
        const struct variable *variable =
            explain_missing(&listing, rank, find_variable(snapshot, rank, path));
        uintptr_t value = (uintptr_t)variable->value;
        intptr_t scope = (intptr_t)value_scope(snapshot, variable);
        int kind = 2 * (int)variable->kind + variable->may_be_unset;
        guint number = GPOINTER_TO_UINT(hash3_get(numbers, value, scope, kind));
        if (number)
            rankset_add(g_array_index(listing.groups, struct value_group, number - 1).ranks, i);
        else
            hash3_set(numbers, value, scope, kind,
                      GUINT_TO_POINTER(1 + value_groups_begin(listing.groups, snapshot, variable, i)));
    }
    return listing;
}

static char *format_value(const struct variable *variable)
{
    if (variable->kind == VARIABLE_UNREADABLE)
        return g_strdup_printf("<unknown: %s>", value_text(variable));
    if (variable->kind == VARIABLE_OPTIMIZED_OUT || variable->kind == VARIABLE_NOT_FOUND)
        return g_strdup_printf("<%s>", value_text(variable));
    return g_strconcat(value_text(variable), variable->may_be_unset ? " (perhaps not set yet)" : "", NULL);
}

static void print_text(const struct snapshot *snapshot, const char *const *names,
                       const struct report_options *options)
{
    SCOPED(table) *table = table_new("");
    GPtrArray *notes = unreachable_nodes_notes(snapshot);
    table_head(table, "NAME", "RANKS", "IN", "VALUE", NULL);
    for (; *names; names++) {
        SCOPED_LISTING listing = listing_of(snapshot, *names, options);
        guint count = listing.groups->len, shown = options->ranks ? count : MIN(count, SHOWN_GROUPS);
        for (guint i = 0; i < shown; i++) {
            const struct value_group *group = &g_array_index(listing.groups, struct value_group, i);
            table_row(table);
            table_cell(table, "%s", i == 0 ? *names : "");
            table_take(table, rankset_format(group->ranks));
            table_cell(table, "%s", value_scope(snapshot, group->variable) ?: "-");
            table_style(table, STYLE_LOCATION);
            table_take(table, format_value(group->variable));
        }
        if (shown < count)
            g_ptr_array_add(notes,
                            g_strdup_printf("%s has %u values in all; --ranks or --json lists the others",
                                            *names, count));
    }
    table_print(table, options);
    print_notes(options, notes);
}

static void print_json(const struct snapshot *snapshot, const char *const *names,
                       const struct report_options *options)
{
    json_t *variables = json_array();
    for (; *names; names++) {
        SCOPED_LISTING listing = listing_of(snapshot, *names, options);
        json_array_append_new(variables, value_groups_json(*names, listing.groups));
    }
    json_print_document(unreachable_nodes_put_json(snapshot, json_pack("{so}", "variables", variables)),
                        options->out);
}

void report_variables(const struct snapshot *snapshot, const char *const *names,
                      const struct report_options *options)
{
    (options->json ? print_json : print_text)(snapshot, names, options);
}

static bool has_user_line(const struct snapshot *snapshot)
{
    FOR_EACH_PTR (const struct location, location, snapshot->locations)
        if (location_is_user_line(location))
            return true;
    return false;
}

static bool check_found(const struct snapshot *snapshot, const char *name,
                        const struct report_options *options, GError **error)
{
    SCOPED_LISTING listing = listing_of(snapshot, name, options);
    bool was_searched = false, was_read = false;
    FOR_EACH (const struct value_group, group, listing.groups) {
        const struct variable *variable = group->variable;
        if (variable->name && variable->kind != VARIABLE_NOT_FOUND)
            return true;
        was_searched |= variable->is_requested;
        was_read |= variable->kind == VARIABLE_NOT_FOUND;
    }
    if (!was_read)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "'%s' could not be looked up on any rank", name);
    else if (!was_searched)
        g_set_error(
            error, MPIWHY_ERROR, ERROR_FAILED,
            "'%s' is not in the snapshot; to save it, give `mpiwhy snapshot` the option --variable '%s'",
            name, name);
    else
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "no rank has a variable '%s'; %s", name,
                    has_user_line(snapshot) ? "a local one must be in a function that `mpiwhy stacks` shows"
                                            : "build the program with -g");
    return false;
}

bool variables_check_found(const struct snapshot *snapshot, const char *const *names,
                           const struct report_options *options, GError **error)
{
    for (; *names; names++)
        if (!check_found(snapshot, *names, options, error))
            return false;
    return true;
}
