#include "report/format_waits.h"

#include "report/format.h"

#include <inttypes.h>

struct teller *teller_new(const struct scene *scene)
{
    struct teller *teller = g_new(struct teller, 1);
    *teller = (struct teller){ scene, g_ptr_array_new_with_free_func(g_free) };
    return teller;
}

void teller_free(struct teller *teller)
{
    g_ptr_array_unref(teller->phrases);
    g_free(teller);
}

const char *say_taken(struct teller *teller, char *text)
{
    g_ptr_array_add(teller->phrases, text);
    return text ?: "";
}

const char *say(struct teller *teller, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    char *text = g_strdup_vprintf(format, arguments);
    va_end(arguments);
    return say_taken(teller, text);
}

const char *say_ranks(struct teller *teller, const rankset *ranks)
{
    return say_taken(teller, rankset_format_with_noun(ranks));
}

const char *agree(const rankset *ranks, const char *one, const char *many)
{
    return rankset_size(ranks) == 1 ? one : many;
}

const char *say_tag(struct teller *teller, int tag)
{
    return tag == RECORD_ANY ? "any tag" : tag < 0 ? "an unread tag" : say(teller, "tag %d", tag);
}

const char *say_peer(struct teller *teller, int peer)
{
    return peer == RECORD_ANY ? "any rank" : peer < 0 ? "an unknown rank" : say(teller, "rank %d", peer);
}

const char *say_peer_briefly(struct teller *teller, int peer)
{
    return peer >= 0 ? say(teller, "%d", peer) : say_peer(teller, peer);
}

const char *say_context(struct teller *teller, const struct record_context *context)
{
    if (context->name[0])
        return say(teller, "%s%.*s", context->kind == CONTEXT_FILE ? "file " : "", (int)sizeof context->name,
                   context->name);
    if (context->kind == CONTEXT_MEETING)
        return "its group";
    char name[sizeof context->name];
    record_name_by_id(name, sizeof name, context->kind == CONTEXT_WINDOW ? "window" : "comm", context->id);
    return say(teller, "%s", name);
}

const char *say_comm_of_need(struct teller *teller, const struct need *need)
{
    return need->context ? say_context(teller, need->context) : need->comm_name ?: "an unknown communicator";
}

const char *say_comm_of_message(struct teller *teller, const struct envelope *message)
{
    const struct record_context *context =
        index_context(teller->scene->index, message->from, message->comm_id);
    return context            ? say_context(teller, context)
           : message->arrived ? message->arrived->comm_name
                              : "an unknown communicator";
}

const char *say_call(const struct wait *wait)
{
    return wait->call ?: "an MPI call";
}

const char *say_calls(struct teller *teller, const rankset *ranks)
{
    const char *first = NULL, *second = NULL;
    FOR_EACH_RANK (rank, ranks) {
        FOR_EACH (const struct wait, wait, teller->scene->actors[rank].waits) {
            const char *call = say_call(wait);
            first = first ?: call;
            if (g_str_equal(call, first) || g_strcmp0(call, second) == 0)
                continue;
            if (second)
                return say(teller, "%s, %s and other calls", first, second);
            second = call;
        }
    }
    return second ? say(teller, "%s and %s", first, second) : first ?: "MPI";
}

const char *say_transfer(struct teller *teller, const struct need *need, const char *call, bool names_peer,
                         const char *comm)
{
    const char *peer = names_peer ? say_peer_briefly(teller, need->peer) : "its peer";
    bool sends = need->kind != NEED_MESSAGE;
    const char *size = sends && need->bytes >= 0
                           ? say(teller, ", %s", say_taken(teller, words_count(need->bytes, "byte")))
                           : "";
    return say(teller, "%s %s %s%s%s, %s", call, sends ? "to" : "from", peer,
               names_peer ? say(teller, ", %s", say_tag(teller, need->tag)) : "", size,
               comm ?: say_comm_of_need(teller, need));
}

const char *say_collective(struct teller *teller, const struct need *need)
{
    const char *call = need->call ?: "a nonblocking collective";
    if (need->context && need->context->kind == CONTEXT_MEETING)
        return call;
    if (need->gathering->number > 0)
        call = say(teller, "%s #%" PRIu64, call, need->gathering->number);
    return need->context || need->comm_name ? say(teller, "%s on %s", call, say_comm_of_need(teller, need))
                                            : call;
}

const char *say_party(struct teller *teller, const struct gathering *gathering, const struct party *party)
{
    const struct record_step *step = &party->step;
    if (party->is_rest)
        return "yet other variants";
    const char *call = step->call ?: "a nonblocking collective";
    FOR_EACH (const struct party, other, gathering->parties) {
        if (other == party || g_strcmp0(other->step.call, step->call) != 0)
            continue;
        if (other->step.root != step->root)
            return say(teller, "%s with root %d", call, step->root);
        if (other->step.reduction != step->reduction)
            return say(teller, "%s with %s operation", call, other > party ? "one" : "another");
        return say(teller, "%s with %s", call, say_taken(teller, words_count(step->bytes, "byte")));
    }
    return call;
}
