#include "report/comm_names.h"

#include "report/format.h"

#include <fnmatch.h>

bool comm_name_is_given(const char *name)
{
    static const char made_up[] = "@(MPI COMM?(UNICATOR) +([0-9])*|comm +([0-9a-f]))";
    /* A listing asks for every message, and matching is slow. */
    bool may_be_made_up = name && (g_str_has_prefix(name, "MPI COMM") || g_str_has_prefix(name, "comm "));
    return name && name[0] && !(may_be_made_up && fnmatch(made_up, name, FNM_EXTMATCH) == 0);
}

static const char *noun_of(const struct record_context *context)
{
    if (context && context->kind == CONTEXT_WINDOW)
        return "window";
    return context && context->kind == CONTEXT_FILE ? "file" : "communicator";
}

/* Returns "created at grid.c:14", or NULL if the user's code did not create the context. */
static const char *fmt_origin(struct formatter *fmt, const struct record_context *context)
{
    const struct location *location =
        context && context->call ? snapshot_location(fmt->state->snapshot, context->site) : NULL;
    return location_is_user_code(location)
               ? fmt_printf(fmt, "created at %s", fmt_take(fmt, format_line(location)))
               : NULL;
}

/* Returns "of ranks 0-3", or NULL if the members are unknown. */
static const char *fmt_members(struct formatter *fmt, int rank, uint64_t id,
                               const struct record_context *context)
{
    struct context_index *index = fmt->state->index;
    g_autoptr(rankset) listed = rankset_new();
    const struct queue_comm *comm = context ? NULL : index_comm_with_members(index, rank, id);
    if (comm)
        index_add_comm_members(comm, listed);
    const struct member_list *recorded = context ? index_members(index, rank, context) : NULL;
    const rankset *members = recorded ? recorded->sides[0] : listed;
    if (recorded && recorded->sides[1]->len > 0)
        return fmt_printf(fmt, "between %s and %s", fmt_ranks(fmt, members),
                          fmt_ranks(fmt, recorded->sides[1]));
    return members->len > 0 ? fmt_printf(fmt, "of %s", fmt_ranks(fmt, members)) : NULL;
}

/* Returns how many contexts this description has now been tried for. */
static guint count_use(struct formatter *fmt, const char *description)
{
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(fmt->comm_name_uses, description)) + 1;
    g_hash_table_insert(fmt->comm_name_uses, (void *)description, GUINT_TO_POINTER(count));
    return count;
}

/* One line may create many contexts, and many may have the same members, but no two may read the same. */
static const char *fmt_unnamed(struct formatter *fmt, int rank, uint64_t id,
                               const struct record_context *context)
{
    const char *noun = noun_of(context), *origin = fmt_origin(fmt, context),
               *members = fmt_members(fmt, rank, id, context);
    const char *name = origin ? fmt_printf(fmt, "the %s %s", noun, origin)
                              : fmt_printf(fmt, "a %s %s", noun, members ?: "without a name");
    if (count_use(fmt, name) == 1)
        return name;
    name = fmt_printf(fmt, "another %s %s%s%s", noun, members ?: "without a name", origin ? " " : "",
                      origin ?: "");
    guint count = count_use(fmt, name);
    return count == 1 ? name : fmt_printf(fmt, "%s (no. %u)", name, count + 1);
}

const char *fmt_comm(struct formatter *fmt, int rank, uint64_t id, const char *listed_name)
{
    const struct record_context *context = index_context(fmt->state->index, rank, id);
    if (context && context->kind == CONTEXT_MEETING)
        return "its group";
    const char *name =
        context ? fmt_printf(fmt, "%.*s", (int)sizeof context->name, context->name) : listed_name;
    if (comm_name_is_given(name))
        return context && context->kind == CONTEXT_FILE ? fmt_printf(fmt, "file %s", name) : name;
    name = g_hash_table_lookup(fmt->comm_names, GSIZE_TO_POINTER(id));
    if (!name)
        g_hash_table_insert(fmt->comm_names, GSIZE_TO_POINTER(id),
                            (void *)(name = fmt_unnamed(fmt, rank, id, context)));
    return name;
}

const char *fmt_comm_of_dep(struct formatter *fmt, const struct dependency *dep)
{
    return dep->context || dep->comm_name ? fmt_comm(fmt, dep->rank, dep->comm_id, dep->comm_name)
                                          : "an unknown communicator";
}

const char *fmt_comm_of_message(struct formatter *fmt, const struct envelope *message)
{
    return index_context(fmt->state->index, message->from, message->comm_id)
               ? fmt_comm(fmt, message->from, message->comm_id, NULL)
               : fmt_comm(fmt, message->to, message->comm_id,
                          message->arrived ? message->arrived->comm_name : NULL);
}

const char *fmt_many_comms(struct formatter *fmt, const struct dependency *dep, size_t count)
{
    const char *origin = dep->context && !dep->context->name[0] ? fmt_origin(fmt, dep->context) : NULL;
    return fmt_printf(fmt, "%zu communicators%s%s", count, origin ? " " : "", origin ?: "");
}

static bool runs_are_renumbered(const struct record_run *runs, size_t count)
{
    int64_t position = 0;
    for (size_t i = 0; i < count; position += runs[i++].count)
        if (runs[i].first != position || (runs[i].count > 1 && runs[i].stride != 1))
            return true;
    return false;
}

bool comm_is_renumbered(const struct wait_state *state, const struct dependency *dep)
{
    const struct record_context *context = dep->context;
    if (context && context->kind == CONTEXT_MEETING)
        return false;
    if (context) {
        const struct recorder_table *runs =
            snapshot_rank(state->snapshot, dep->rank)->queues.record[RECORD_RUNS];
        return context->remote_size > 0 || context->local_rank != dep->rank ||
               runs_are_renumbered(&g_array_index(runs, struct record_run, context->first_run),
                                   context->run_count);
    }
    const struct queue_comm *comm =
        dep->comm_name ? index_comm_with_members(state->index, dep->rank, dep->comm_id) : NULL;
    return comm && runs_are_renumbered((const struct record_run *)comm->members->data, comm->members->len);
}
