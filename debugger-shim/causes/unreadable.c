/* A rank could not be read, or what its call waits for could not. */
#include "diagnose/cause_search.h"
#include "diagnose/private_comms.h"
#include "report/build_hints.h"
#include "report/format_waits.h"

void find_unreadable(struct cause_search *search)
{
    if (search->state->ranks[rankset_first(search->root)].activity == ACTIVITY_UNREAD) {
        search_blame_awaited(search);
        return;
    }
    const struct dependency *dep = search_first_dep(search, DEP_UNKNOWN);
    if (!dep)
        return;
    struct finding *finding = search_blame_root(search, dep);
    FOR_EACH (const struct envelope, message, unreceived_incoming(search->state->unreceived, dep->rank))
        if (envelope_unmatched(message) > 0 && !private_comms_has_message(search->state, message))
            finding->message = message;
}

static const char *help_for_unread_call(const struct rank *rank)
{
    if (rank_is_recorded(rank))
        return "its partner is in a world that has ended, runs elsewhere or was started without "
               "`mpiwhy run`; `mpiwhy stacks` shows what is here";
    if (build_has_static_mpi(rank))
        return "link the program with the shared MPI library, and start it with `mpiwhy run -- ...`";
    if (rank_process_record(rank) && !rank_has_flag(rank, PROCESS_TORN))
        return "the recorder has seen none of its calls; if MPI is linked statically, link with the shared "
               "library";
    return "start the job with `mpiwhy run -- ...`, which records every call and its arguments";
}

/* A rank that was never seen has no host. */
static bool may_be_on_unreachable_node(const struct snapshot *snapshot, const struct rank *rank)
{
    FOR_EACH (const struct node, node, snapshot->unreachable_nodes)
        if (!rank->id.host || g_strcmp0(rank->id.host, node->name) == 0)
            return true;
    return false;
}

struct explanation explain_unreadable(struct formatter *fmt, const struct finding *finding)
{
    const rankset *ranks = finding->culprits;
    const struct rank *rank = snapshot_rank(fmt->state->snapshot, rankset_first(ranks));
    if (rank->presence != RANK_PRESENT)
        return (struct explanation){
            fmt_printf(fmt, "%s could not be read%s", fmt_ranks(fmt, ranks),
                       finding->dep ? fmt_printf(fmt, ", and %s", fmt_waiters_clause(fmt, finding)) : ""),
            may_be_on_unreachable_node(fmt->state->snapshot, rank)
                ? "a node did not answer, and the notes say why; --node-timeout gives it longer, and --via "
                  "reaches it another way"
                : "a rank must be within reach and yours to trace, or its whole core must be given; the "
                  "notes say what is missing",
        };
    if (fmt->state->ranks[rankset_first(ranks)].activity == ACTIVITY_UNREAD)
        return (struct explanation){
            fmt_printf(fmt, "%s could not be read without being stopped", fmt_ranks(fmt, ranks)),
            "run `mpiwhy` on the job; unlike the watcher, it stops a running thread to read its stack",
        };
    return (struct explanation){
        fmt_printf(fmt, "%s %s in %s, and mpiwhy could not read which message or rank %s for",
                   fmt_ranks(fmt, ranks), fmt_plural(ranks, "waits", "wait"), fmt_calls(fmt, ranks),
                   fmt_plural(ranks, "it waits", "they wait")),
        help_for_unread_call(rank),
    };
}
