#include "report/format_waits.h"

#include "report/comm_names.h"
#include "report/format.h"

#include <inttypes.h>

struct formatter *formatter_new(const struct wait_state *state)
{
    struct formatter *fmt = g_new(struct formatter, 1);
    *fmt = (struct formatter){ state, g_ptr_array_new_with_free_func(g_free), call_paths_new(),
                               g_hash_table_new(NULL, NULL), g_hash_table_new(g_str_hash, g_str_equal) };
    return fmt;
}

void formatter_free(struct formatter *fmt)
{
    g_ptr_array_unref(fmt->strings);
    call_paths_free(fmt->paths);
    g_hash_table_unref(fmt->comm_names);
    g_hash_table_unref(fmt->comm_name_uses);
    g_free(fmt);
}

const char *fmt_take(struct formatter *fmt, char *text)
{
    g_ptr_array_add(fmt->strings, text);
    return text ?: "";
}

const char *fmt_ranks(struct formatter *fmt, const rankset *ranks)
{
    return fmt_take(fmt, rankset_format_with_noun(ranks));
}

const char *fmt_plural(const rankset *ranks, const char *one, const char *many)
{
    return rankset_size(ranks) == 1 ? one : many;
}

const char *fmt_tag(struct formatter *fmt, int tag)
{
    return tag == RECORD_ANY ? "any tag" : tag < 0 ? "an unknown tag" : fmt_printf(fmt, "tag %d", tag);
}

const char *fmt_peer(struct formatter *fmt, int peer)
{
    return peer == RECORD_ANY ? "any rank" : peer < 0 ? "an unknown rank" : fmt_printf(fmt, "rank %d", peer);
}

const char *fmt_call(const struct wait *wait)
{
    return wait->library_call ?: wait->call ?: "an MPI call";
}

const char *fmt_path_call(const struct stack *path)
{
    return stack_library_call(path).name ?: stack_mpi_call(path) ?: "a collective";
}

const char *fmt_calls(struct formatter *fmt, const rankset *ranks)
{
    const char *first = NULL, *second = NULL;
    FOR_EACH_RANK (rank, ranks) {
        FOR_EACH (const struct wait, wait, fmt->state->ranks[rank].waits) {
            const char *call = fmt_call(wait);
            first = first ?: call;
            if (g_str_equal(call, first) || g_strcmp0(call, second) == 0)
                continue;
            if (second)
                return fmt_printf(fmt, "%s, %s and other calls", first, second);
            second = call;
        }
    }
    return second ? fmt_printf(fmt, "%s and %s", first, second) : first ?: "MPI";
}

const char *fmt_p2p(struct formatter *fmt, const struct dependency *dep, const char *call, bool names_peer,
                    const char *comm)
{
    const char *peer = names_peer ? fmt_peer(fmt, dep->peer) : "another rank";
    bool sends = dep->kind != DEP_RECEIVE;
    const char *size = sends && dep->bytes >= 0
                           ? fmt_printf(fmt, ", %s", fmt_take(fmt, format_count(dep->bytes, "byte")))
                           : "";
    return fmt_printf(fmt, "%s %s %s%s%s, on %s", call, sends ? "to" : "from", peer,
                      names_peer ? fmt_printf(fmt, ", %s", fmt_tag(fmt, dep->tag)) : "", size,
                      comm ?: fmt_comm_of_dep(fmt, dep));
}

const struct wait *fmt_wait_of(const struct formatter *fmt, const struct dependency *dep)
{
    FOR_EACH (const struct wait, wait, fmt->state->ranks[dep->rank].waits) {
        const struct dependency *first = (const struct dependency *)wait->deps->data;
        if (wait->deps->len > 0 && dep >= first && dep < first + wait->deps->len)
            return wait;
    }
    return NULL;
}

const char *fmt_collective(struct formatter *fmt, const struct dependency *dep)
{
    const struct wait *wait = fmt_wait_of(fmt, dep);
    const char *call = dep->call ?: "a nonblocking collective", *written = wait ? wait->library_call : NULL;
    bool has_comm = dep->context ? dep->context->kind != CONTEXT_MEETING : dep->comm_name != NULL;
    /* Such a library works on communicators of its own, of which the user knows nothing. */
    has_comm &= !(written && wait->library && wait->library->is_collective);
    const char *on = has_comm ? fmt_printf(fmt, " on %s", fmt_comm_of_dep(fmt, dep)) : "";
    const char *number = has_comm && collective_number(fmt->state, dep->collective) > 0
                             ? fmt_printf(fmt, "collective #%" PRIu64, dep->collective->seq)
                             : NULL;
    if (written && g_strcmp0(written, dep->call) != 0)
        return fmt_printf(fmt, "%s (%s%s%s%s)", written, call, number ? ", " : "", number ?: "", on);
    return number ? fmt_printf(fmt, "%s (%s%s)", call, number, on) : fmt_printf(fmt, "%s%s", call, on);
}

static const char *reduction_name(int32_t reduction)
{
    static const char *const names[RECORD_USER_REDUCTION] = {
        "no operation", "MPI_MAX", "MPI_MIN",  "MPI_SUM",  "MPI_PROD",   "MPI_LAND",  "MPI_BAND",
        "MPI_LOR",      "MPI_BOR", "MPI_LXOR", "MPI_BXOR", "MPI_MINLOC", "MPI_MAXLOC"
    };
    return reduction >= 0 && reduction < RECORD_USER_REDUCTION ? names[reduction]
                                                               : "an operation from MPI_Op_create";
}

/* The library call in which all ranks of the group still wait for this collective, or NULL. */
static const char *library_call_of(const struct formatter *fmt, const struct collective *collective,
                                   const struct call_group *call_group)
{
    const char *shared = NULL;
    FOR_EACH_RANK (rank, call_group->ranks) {
        const char *own = NULL;
        FOR_EACH_DEP (dep, &fmt->state->ranks[rank])
            own = dep->collective == collective ? dep_wait->library_call : own;
        if (!own || (shared && !g_str_equal(own, shared)))
            return NULL;
        shared = own;
    }
    return shared;
}

static const char *fmt_mpi_call_of_group(struct formatter *fmt, const struct collective *collective,
                                         const struct call_group *call_group)
{
    const struct record_step *step = &call_group->step;
    const char *call = step->call ?: "a nonblocking collective";
    FOR_EACH (const struct call_group, other, collective->call_groups) {
        if (other == call_group || other->is_overflow || g_strcmp0(other->step.call, step->call) != 0)
            continue;
        if (other->step.root != step->root)
            return fmt_printf(fmt, "%s with root %d", call, step->root);
        const char *amount =
            step->bytes == 0 ? "no data" : fmt_take(fmt, format_amount(step->count, step->type, step->bytes));
        if (other->step.reduction == step->reduction)
            return fmt_printf(fmt, "%s with %s", call, amount);
        return fmt_printf(fmt, "%s with %s%s%s", call, reduction_name(step->reduction),
                          step->bytes >= 0 ? " on " : "", step->bytes >= 0 ? amount : "");
    }
    return call;
}

const char *fmt_call_group(struct formatter *fmt, const struct collective *collective,
                           const struct call_group *call_group)
{
    if (call_group->is_overflow)
        return "yet other variants";
    const char *call = fmt_mpi_call_of_group(fmt, collective, call_group),
               *written = library_call_of(fmt, collective, call_group);
    return written && g_strcmp0(written, call_group->step.call) != 0
               ? fmt_printf(fmt, "%s (%s)", written, call)
               : call;
}

const char *fmt_receive_clause(struct formatter *fmt, const struct dependency *receive)
{
    const struct wait *wait = fmt_wait_of(fmt, receive);
    const char *verb = !wait                            ? "has posted a receive for"
                       : wait->mode == WAITS_BY_POLLING ? "polls for"
                                                        : "waits for";
    return fmt_printf(fmt, "rank %d %s %s from %s", receive->rank, verb, fmt_tag(fmt, receive->tag),
                      fmt_peer(fmt, receive->peer));
}

const char *fmt_waiters_clause(struct formatter *fmt, const struct finding *finding)
{
    return fmt_printf(fmt, "%s %s for %s in %s", fmt_ranks(fmt, finding->directly_blocked),
                      fmt_plural(finding->directly_blocked, "waits", "wait"),
                      fmt_plural(finding->culprits, "it", "them"), fmt_calls(fmt, finding->directly_blocked));
}

const char *fmt_help_if_stopped(const struct formatter *fmt, const rankset *ranks)
{
    const struct rank *rank = snapshot_rank(fmt->state->snapshot, rankset_first(ranks));
    return rank_is_stopped(rank) && !rank_is_core(rank)
               ? "a signal or a debugger holds it; let it go on, as with `kill -CONT`"
               : NULL;
}
