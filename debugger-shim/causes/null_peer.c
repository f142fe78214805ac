/* The rank that another waits for has made the matching call, but with MPI_PROC_NULL as its peer. */
#include "diagnose/cause_search.h"
#include "diagnose/null_peers.h"
#include "diagnose/private_comms.h"
#include "report/format_waits.h"

/* Each try reads all of a rank's recent calls. */
enum { MAX_TRIED_PER_RANK = 32 };

struct null_search {
    struct cause_search *search;
    struct null_peers *null_peers;
    struct finding *finding; /* NULL until the first is found */
    struct transfer first;
};

static void add_finding(struct null_search *found, const struct dependency *dep, int partner,
                        const struct transfer *null)
{
    found->first = *null;
    found->finding = search_add_finding(found->search, dep);
    rankset_add_all(found->finding->directly_blocked, found->search->blocked);
    g_autofree char *tag = null->tag >= 0 ? g_strdup_printf("tag %d", null->tag) : g_strdup("any tag");
    finding_cite(found->finding, null->site,
                 g_strdup_printf("%s %s MPI_PROC_NULL, %s", null->call,
                                 null->kind == OPERATION_SEND ? "to" : "from", tag));
    rankset_add(found->finding->culprits, partner);
}

/* One finding covers all the ranks that did the same at the same line. */
static void try_partner(struct null_search *found, const struct dependency *dep, int partner)
{
    struct transfer null;
    if (partner == dep->rank || !rankset_has(found->search->root, partner) ||
        !null_peers_find(found->null_peers, dep, partner, &null))
        return;
    if (!found->finding)
        add_finding(found, dep, partner, &null);
    else if (null.site == found->first.site && null.kind == found->first.kind && null.tag == found->first.tag)
        rankset_append_unsorted(found->finding->culprits, partner);
}

static bool is_candidate(const struct wait_state *state, const struct dependency *dep)
{
    return (dep->kind == DEP_RECEIVE || dep->kind == DEP_SEND) && dep->status >= BLOCKED_UNPROVEN &&
           dep->awaited && dep->context && !private_comms_has(state, dep->comm_id);
}

void find_null_peer(struct cause_search *search)
{
    SCOPED(null_peers) *null_peers = null_peers_new(search->state);
    struct null_search found = { search, .null_peers = null_peers };
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    FOR_EACH_RANK (rank, search->blocked) {
        int tried = 0;
        FOR_EACH_DEP (dep, &search->state->ranks[rank])
            if (is_candidate(search->state, dep) && ++tried <= MAX_TRIED_PER_RANK &&
                (dep->peer >= 0 || g_hash_table_add(seen, (void *)dep->awaited)))
                FOR_EACH_RANK (partner, dep->awaited)
                    try_partner(&found, dep, partner);
    }
    if (found.finding) {
        rankset_normalize(found.finding->culprits);
        rankset_add_all(g_array_index(found.finding->calls, struct cited_call, 0).ranks,
                        found.finding->culprits);
    }
}

struct explanation explain_null_peer(struct formatter *fmt, const struct finding *finding)
{
    const struct dependency *dep = finding->dep;
    int partner = dep->peer >= 0 ? dep->peer : rankset_first(finding->culprits);
    bool sends = dep->kind == DEP_SEND, is_grid = g_str_has_prefix(dep->context->call ?: "", "MPI_Cart_");
    const char *waits = sends ? fmt_printf(fmt, "rank %d waits to send %s to rank %d", dep->rank,
                                           fmt_tag(fmt, dep->tag), partner)
                              : fmt_receive_clause(fmt, dep);
    return (struct explanation){
        fmt_printf(fmt, "%s, but rank %d %s MPI_PROC_NULL%s", waits, partner,
                   sends ? "received from" : "sent it to",
                   rankset_size(finding->culprits) > 1
                       ? fmt_printf(fmt, "; %s all did so", fmt_ranks(fmt, finding->culprits))
                       : ""),
        fmt_printf(
            fmt, "a %s MPI_PROC_NULL does nothing; check how rank %d works out its %s, and rank %d its %s%s",
            sends ? "receive from" : "send to", partner, sends ? "source" : "destination", dep->rank,
            sends ? "destination" : "source",
            is_grid ? ". MPI_Cart_shift gives MPI_PROC_NULL at an edge, unless the grid is periodic" : ""),
    };
}
