#include "report/comm_names.h"

#include "report/format.h"

#include <fnmatch.h>

bool comm_name_is_given(const char *name)
{
    return name && name[0] &&
           fnmatch("@(MPI COMM?(UNICATOR) +([0-9])*|comm +([0-9a-f]))", name, FNM_EXTMATCH) != 0;
}

static const char *noun_of(const struct record_context *context)
{
    if (context && context->kind == CONTEXT_WINDOW)
        return "window";
    return context && context->kind == CONTEXT_FILE ? "file" : "communicator";
}

/* Returns "from MPI_Comm_split at grid.c:14", or NULL if the user's code did not make the context. */
static const char *fmt_origin(struct formatter *fmt, const struct record_context *context)
{
    const struct location *location =
        context && context->call ? snapshot_location(fmt->state->snapshot, context->site) : NULL;
    return location_is_user_code(location)
               ? fmt_printf(fmt, "from %s at %s", context->call, fmt_take(fmt, format_line(location)))
               : NULL;
}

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
    if (members->len == 0)
        return fmt_printf(fmt, "an unnamed %s", noun_of(context));
    if (recorded && recorded->sides[1]->len > 0)
        return fmt_printf(fmt, "a %s between %s and %s", noun_of(context), fmt_ranks(fmt, members),
                          fmt_ranks(fmt, recorded->sides[1]));
    return fmt_printf(fmt, "a %s of %s", noun_of(context), fmt_ranks(fmt, members));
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
    const char *origin = fmt_origin(fmt, context);
    if (origin)
        return fmt_printf(fmt, "the %s %s", noun_of(context), origin);
    /* Listing the members again for each of them would take quadratic time. */
    const char *members = g_hash_table_lookup(fmt->members_by_comm, GSIZE_TO_POINTER(id));
    if (!members)
        g_hash_table_insert(fmt->members_by_comm, GSIZE_TO_POINTER(id),
                            (void *)(members = fmt_members(fmt, rank, id, context)));
    return members;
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

struct unnamed_comms {
    const struct snapshot *snapshot;
    struct wait_state *state; /* NULL until a label is needed, as is `fmt` */
    struct formatter *fmt;
    GHashTable *labels; /* by id */
    GHashTable *counts; /* by description */
};

struct unnamed_comms *unnamed_comms_new(const struct snapshot *snapshot)
{
    struct unnamed_comms *comms = g_new(struct unnamed_comms, 1);
    *comms = (struct unnamed_comms){ snapshot, .labels = g_hash_table_new(NULL, NULL),
                                     .counts = g_hash_table_new(g_str_hash, g_str_equal) };
    return comms;
}

void unnamed_comms_free(struct unnamed_comms *comms)
{
    g_clear_pointer(&comms->fmt, formatter_free);
    g_clear_pointer(&comms->state, wait_state_free);
    g_hash_table_unref(comms->labels);
    g_hash_table_unref(comms->counts);
    g_free(comms);
}

const char *unnamed_comms_label(struct unnamed_comms *comms, int rank, uint64_t id)
{
    const char *label = g_hash_table_lookup(comms->labels, GSIZE_TO_POINTER(id));
    if (label)
        return label;
    comms->state = comms->state ?: wait_state_new(comms->snapshot);
    comms->fmt = comms->fmt ?: formatter_new(comms->state);
    const char *description = fmt_comm(comms->fmt, rank, id, NULL);
    guint count = GPOINTER_TO_UINT(g_hash_table_lookup(comms->counts, description)) + 1;
    g_hash_table_insert(comms->counts, (void *)description, GUINT_TO_POINTER(count));
    label = count > 1 ? fmt_printf(comms->fmt, "%s (no. %u)", description, count) : description;
    g_hash_table_insert(comms->labels, GSIZE_TO_POINTER(id), (void *)label);
    return label;
}
