/* In a collective such as MPI_Alltoallv, one rank sends another more or less than that one expects. */
#include "diagnose/cause_search.h"
#include "diagnose/counts.h"
#include "report/format.h"
#include "report/format_waits.h"

static char *format_end(const struct pair_end *end)
{
    return format_amount(end->count, end->type, end->bytes);
}

static void cite_pair(const struct wait_state *state, struct finding *finding,
                      const struct count_mismatch *mismatch)
{
    const struct pair_end *ends[] = { &mismatch->sender, &mismatch->receiver };
    for (int receives = 0; receives <= 1; receives++) {
        g_autofree char *amount = format_end(ends[receives]);
        struct cited_call *cited = finding_cite(
            finding, ends[receives]->site,
            g_strdup_printf(receives ? "%s to receive %s from rank %d" : "%s to send %s to rank %d",
                            mismatch->call, amount, ends[!receives]->rank));
        rankset_add(cited->ranks, ends[receives]->rank);
        cited->path = collective_path(state, ends[receives]->rank, finding->dep->comm_id, mismatch->seq);
    }
}

static void add_finding(struct cause_search *search, const struct dependency *dep)
{
    const struct count_mismatch *mismatch = dep->collective->count_mismatch;
    struct finding *finding = search_add_finding(search, dep);
    finding->collective = dep->collective;
    if (mismatch->common_rank >= 0)
        rankset_add(finding->culprits, mismatch->common_rank);
    else
        rankset_add_all(finding->culprits,
                        mismatch->ranks->len > 0 ? mismatch->ranks : dep->collective->inside);
    rankset_add_all(finding->directly_blocked, search->blocked);
    if (mismatch->ranks->len > 0)
        cite_pair(search->state, finding, mismatch);
}

void find_count_mismatch(struct cause_search *search)
{
    const struct dependency *earliest = NULL;
    FOR_EACH_RANK (rank, search->blocked)
        FOR_EACH_DEP (dep, &search->state->ranks[rank])
            if (dep->collective && dep->collective->count_mismatch && dep_is_blocked(dep) &&
                (!earliest ||
                 (dep->comm_id == earliest->comm_id && dep->collective->seq < earliest->collective->seq)))
                earliest = dep;
    if (earliest)
        add_finding(search, earliest);
}

static const char *fmt_other_pairs(struct formatter *fmt, const struct count_mismatch *mismatch)
{
    if (mismatch->common_rank >= 0)
        return fmt_printf(fmt, "; rank %d disagrees with other ranks too", mismatch->common_rank);
    return rankset_size(mismatch->ranks) > 2 ? "; other pairs disagree too" : "";
}

/* The nonblocking and persistent forms have the plain call's name in theirs. */
static const char *help_for(const char *call)
{
    static const struct {
        const char *name, *help;
    } helps[] = {
        { "neighbor",
          "both ranks must have each other as neighbours, and give the same amount for that pair" },
        { "allgatherv",
          "every rank must give the same receive counts, and send as much as its own entry says" },
        { "reduce_scatter", "every rank must give the same counts" },
        { "gatherv",
          "the root's count for a rank must be what that rank sends; MPI_Gather can collect them first" },
        { "scatterv",
          "a rank must expect what the root sends it; MPI_Scatter can hand out the counts first" },
    };
    g_autofree char *name = g_ascii_strdown(call, -1);
    for (size_t i = 0; i < G_N_ELEMENTS(helps); i++)
        if (strstr(name, helps[i].name))
            return helps[i].help;
    return "a receive count must be what that peer sends; MPI_Alltoall can exchange the counts first";
}

struct explanation explain_count_mismatch(struct formatter *fmt, const struct finding *finding)
{
    const struct count_mismatch *mismatch = finding->collective->count_mismatch;
    const char *help = help_for(mismatch->call);
    if (mismatch->ranks->len == 0)
        return (struct explanation){
            fmt_printf(fmt, "the counts of %s disagree between too many pairs of ranks to name one",
                       fmt_collective(fmt, finding->dep)),
            help,
        };
    uint64_t since = finding->collective->seq - mismatch->seq;
    const char *when = since > 0 ? fmt_printf(fmt, ", %s before the hang",
                                              fmt_take(fmt, format_count((int64_t)since, "collective")))
                                 : "";
    return (struct explanation){
        fmt_printf(fmt, "in %s%s, rank %d %s %s from rank %d, but rank %d %s it %s%s", mismatch->call, when,
                   mismatch->receiver.rank, since > 0 ? "expected" : "expects",
                   fmt_take(fmt, format_end(&mismatch->receiver)), mismatch->sender.rank,
                   mismatch->sender.rank, since > 0 ? "sent" : "sends",
                   fmt_take(fmt, format_end(&mismatch->sender)), fmt_other_pairs(fmt, mismatch)),
        help,
    };
}
