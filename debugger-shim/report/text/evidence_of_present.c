/* The rows that say what ranks are doing now. */
#include "diagnose/outside_wait.h"
#include "diagnose/threads.h"
#include "report/comm_names.h"
#include "report/environment.h"
#include "report/text/evidence_list.h"
#include "report/text/wait_classes.h"
#include "snapshot/call_kinds.h"

static const struct verb is = { "is", "are" }, has = { "has", "have" };

/* A row for a message names the peer among the call's arguments. */
static const char *fmt_for_whom(struct formatter *fmt, const struct wait_class *wait_class)
{
    const struct dependency *dep = wait_class->shown;
    if (!dep || dep_is_p2p(dep) || dep->kind == DEP_UNKNOWN || !dep_is_blocked(dep) || wait_class->comms > 1)
        return "";
    if (dep->awaited->len > RANKSET_SHOWN_RANGES)
        return fmt_printf(fmt, "for %zu ranks ", rankset_size(dep->awaited));
    return fmt_printf(fmt, "for %s ", fmt_ranks(fmt, dep->awaited));
}

/* `comms` replaces the name of the communicator when the class has many. */
static const char *fmt_operation(struct formatter *fmt, const struct wait_class *wait_class,
                                 const char *comms)
{
    const struct dependency *dep = wait_class->shown;
    const char *call = dep->call ?: wait_class->wait->call ?: "an MPI call";
    enum call_kind kind = call_kind_of(call);
    if (dep_is_p2p(dep) && !dep->call &&
        (kind == CALL_WAIT_ALL || kind == CALL_WAIT_ANY || kind == CALL_POLL))
        call = fmt_printf(fmt, "%s for its %s", call, dep->kind == DEP_RECEIVE ? "receive" : "send");
    if (dep_is_p2p(dep))
        return fmt_p2p(fmt, dep, call, wait_class->names_peer, comms);
    if (comms)
        return fmt_printf(fmt, "%s on %s", call, comms);
    return dep->kind == DEP_COLLECTIVE ? fmt_collective(fmt, dep) : call;
}

/* Such as "MPI_Recv from rank 0, ...", or "MPI_Waitall for its MPI_Irecv from rank 0, ...". */
static const char *fmt_wait(struct formatter *fmt, const struct wait_class *wait_class)
{
    const struct wait *wait = wait_class->wait;
    const struct dependency *dep = wait_class->shown;
    if (!dep || dep->kind == DEP_INIT || dep->kind == DEP_UNKNOWN)
        return wait->library_call && wait->call && !g_str_equal(wait->library_call, wait->call)
                   ? fmt_printf(fmt, "%s (%s)", wait->library_call, wait->call)
                   : fmt_call(wait);
    if (dep->kind == DEP_LOCK || dep->kind == DEP_EPOCH)
        return fmt_printf(fmt, "%s on %s", fmt_call(wait), fmt_comm_of_dep(fmt, dep));
    const char *comms = wait_class->comms > 1 ? fmt_many_comms(fmt, dep, wait_class->comms) : NULL;
    const char *text = fmt_operation(fmt, wait_class, comms);
    bool names_library_call = dep->kind == DEP_COLLECTIVE && !comms;
    bool is_request = dep->call ? g_strcmp0(dep->call, wait->call) != 0 : dep->kind == DEP_COLLECTIVE;
    if (wait->library_call && !names_library_call && g_strcmp0(wait->library_call, dep->call) != 0)
        text = fmt_printf(fmt, "%s (%s)", wait->library_call, text);
    else if (!wait->library_call && is_request && wait->call)
        text = fmt_printf(fmt, "%s for its %s", wait->call, text);
    if (wait_class->blocked > 1)
        text = fmt_printf(fmt, "%s, and for %zu more %s", text, wait_class->blocked - 1,
                          wait_class->blocked > 2 ? "requests" : "request");
    return text;
}

static void add_wait_class(struct evidence_list *list, const struct wait_class *wait_class)
{
    const struct wait *wait = wait_class->wait;
    bool polls = wait->mode == WAITS_BY_POLLING;
    const char *thread = wait_class->is_one_of_many ? "on one thread " : "";
    struct evidence row = {
        wait_class->kind,
        .is_culprit = wait_class->is_culprit,
        .verb = wait->mode == WAITS_IN_FINALIZE ? is
                : polls                         ? (struct verb){ "keeps polling", "keep polling" }
                                                : (struct verb){ "waits", "wait" },
        .link = fmt_printf(list->fmt, "%s%s%s", thread, fmt_for_whom(list->fmt, wait_class),
                           polls ? "with" : "in"),
        .what = fmt_wait(list->fmt, wait_class),
        .location = wait->location,
        .path = wait_class->path,
    };
    rankset_append_all_unsorted(evidence_list_share(list, row), wait_class->ranks);
    if (wait_class->shown)
        evidence_add_creation(list, wait_class->ranks, wait_class->shown->context);
}

static void add_missing_rank(struct evidence_list *list, int i)
{
    const struct rank *rank = snapshot_rank(list->state->snapshot, i);
    struct evidence row = { EVIDENCE_GONE, .is_culprit = rankset_has(list->finding->culprits, i), .verb = has,
                            .what = fmt_ending(list->fmt, rank), .remark = fmt_oom_kills(list->fmt, rank) };
    if (list->state->ranks[i].activity == ACTIVITY_UNREAD)
        row = (struct evidence){ EVIDENCE_UNREAD, .link = "could not be read:",
                                 .what = rank->unread_reason ?: "it was running, and was not stopped" };
    rankset_append_unsorted(evidence_list_share(list, row), i);
}

void evidence_add_present(struct evidence_list *list, const rankset *involved)
{
    g_autoptr(rankset) ranks = evidence_with_holders(list, involved);
    g_autoptr(GArray) wait_classes = wait_classes_find(list->fmt, list->finding, ranks);
    FOR_EACH (const struct wait_class, wait_class, wait_classes)
        add_wait_class(list, wait_class);
    /* The rank that the headline names must not be among those whose rows are left out. */
    if (list->finding->cause == CAUSE_OUTSIDE_MPI || list->finding->cause == CAUSE_MAIN_THREAD_OUTSIDE)
        evidence_add_outside(list, outside_wait_among(list->state, list->finding->culprits).waiter.rank);
    FOR_EACH_RANK (rank, ranks) {
        const struct rank_state *rank_state = &list->state->ranks[rank];
        if (rank_state->activity == ACTIVITY_GONE || rank_state->activity == ACTIVITY_UNREAD)
            add_missing_rank(list, rank);
        else
            evidence_add_outside(list, rank);
    }
}
