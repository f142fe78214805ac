#include "report/format_waits.h"

#include "report/format.h"

#include <inttypes.h>

struct formatter *formatter_new(const struct wait_state *state)
{
    struct formatter *fmt = g_new(struct formatter, 1);
    *fmt = (struct formatter){ state, g_ptr_array_new_with_free_func(g_free) };
    return fmt;
}

void formatter_free(struct formatter *fmt)
{
    g_ptr_array_unref(fmt->strings);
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
    return tag == RECORD_ANY ? "any tag" : tag < 0 ? "an unread tag" : fmt_printf(fmt, "tag %d", tag);
}

const char *fmt_peer(struct formatter *fmt, int peer)
{
    return peer == RECORD_ANY ? "any rank" : peer < 0 ? "an unknown rank" : fmt_printf(fmt, "rank %d", peer);
}

const char *fmt_peer_briefly(struct formatter *fmt, int peer)
{
    return peer >= 0 ? fmt_printf(fmt, "%d", peer) : fmt_peer(fmt, peer);
}

const char *fmt_context(struct formatter *fmt, const struct record_context *context)
{
    if (context->name[0])
        return fmt_printf(fmt, "%s%.*s", context->kind == CONTEXT_FILE ? "file " : "",
                          (int)sizeof context->name, context->name);
    if (context->kind == CONTEXT_MEETING)
        return "its group";
    char name[sizeof context->name];
    record_name_by_id(name, sizeof name, context->kind == CONTEXT_WINDOW ? "window" : "comm", context->id);
    return fmt_printf(fmt, "%s", name);
}

const char *fmt_comm_of_dep(struct formatter *fmt, const struct dependency *dep)
{
    return dep->context ? fmt_context(fmt, dep->context) : dep->comm_name ?: "an unknown communicator";
}

const char *fmt_comm_of_message(struct formatter *fmt, const struct envelope *message)
{
    const struct record_context *context = index_context(fmt->state->index, message->from, message->comm_id);
    return context            ? fmt_context(fmt, context)
           : message->arrived ? message->arrived->comm_name
                              : "an unknown communicator";
}

const char *fmt_call(const struct wait *wait)
{
    return wait->call ?: "an MPI call";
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
    const char *peer = names_peer ? fmt_peer_briefly(fmt, dep->peer) : "its peer";
    bool sends = dep->kind != DEP_RECEIVE;
    const char *size = sends && dep->bytes >= 0
                           ? fmt_printf(fmt, ", %s", fmt_take(fmt, format_count(dep->bytes, "byte")))
                           : "";
    return fmt_printf(fmt, "%s %s %s%s%s, %s", call, sends ? "to" : "from", peer,
                      names_peer ? fmt_printf(fmt, ", %s", fmt_tag(fmt, dep->tag)) : "", size,
                      comm ?: fmt_comm_of_dep(fmt, dep));
}

const char *fmt_collective(struct formatter *fmt, const struct dependency *dep)
{
    const char *call = dep->call ?: "a nonblocking collective";
    if (dep->context && dep->context->kind == CONTEXT_MEETING)
        return call;
    if (dep->collective->seq > 0)
        call = fmt_printf(fmt, "%s #%" PRIu64, call, dep->collective->seq);
    return dep->context || dep->comm_name ? fmt_printf(fmt, "%s on %s", call, fmt_comm_of_dep(fmt, dep))
                                          : call;
}

const char *fmt_call_group(struct formatter *fmt, const struct collective *collective,
                           const struct call_group *call_group)
{
    const struct record_step *step = &call_group->step;
    if (call_group->is_overflow)
        return "yet other variants";
    const char *call = step->call ?: "a nonblocking collective";
    FOR_EACH (const struct call_group, other, collective->call_groups) {
        if (other == call_group || g_strcmp0(other->step.call, step->call) != 0)
            continue;
        if (other->step.root != step->root)
            return fmt_printf(fmt, "%s with root %d", call, step->root);
        if (other->step.reduction != step->reduction)
            return fmt_printf(fmt, "%s with %s operation", call, other > call_group ? "one" : "another");
        return fmt_printf(fmt, "%s with %s", call, fmt_take(fmt, format_count(step->bytes, "byte")));
    }
    return call;
}

const char *fmt_receive_clause(struct formatter *fmt, const struct dependency *receive)
{
    const char *verb =
        wait_state_is_only_posted(fmt->state, receive) ? "has posted a receive for" : "waits for";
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
