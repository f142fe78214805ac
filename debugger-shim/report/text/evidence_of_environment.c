/* The rows that say what the kernel and the launcher show of a job's surroundings. */
#include "diagnose/network.h"
#include "report/environment.h"
#include "report/format.h"
#include "report/text/evidence_list.h"

/* A large job may have a connection or a leftover for each rank, and the JSON lists those elsewhere. */
enum { MAX_ROWS = 3 };

static const struct verb has = { "has", "have" };

static void add_connections(struct evidence_list *list)
{
    g_autoptr(GArray) unanswered = network_unanswered(list->state->snapshot);
    for (guint i = 0; i < unanswered->len; i++) {
        const struct rank_connection *found = &g_array_index(unanswered, struct rank_connection, i);
        struct evidence row = { EVIDENCE_CONNECTION, .verb = has,
                                .what = "other connections that get no answer; `mpiwhy --json` lists them" };
        if (i < MAX_ROWS) {
            row.what = fmt_connection(list->fmt, found->connection);
            row.remark =
                fmt_printf(list->fmt, "the kernel has tried %s, and got no answer",
                           fmt_take(list->fmt, format_count(found->connection->retries + 1L, "time")));
        }
        rankset_append_unsorted(evidence_list_share(list, row), found->rank);
    }
}

static void add_leftovers(struct evidence_list *list)
{
    int count = 0;
    FOR_EACH (const struct leftover, leftover, list->state->snapshot->leftovers) {
        struct evidence row = { EVIDENCE_LEFTOVER, .is_culprit = leftover->rank >= 0, .verb = has,
                                .what = "left other such processes behind; `mpiwhy --json` lists them" };
        if (count++ < MAX_ROWS) {
            row.what = fmt_printf(list->fmt, "left %s behind", fmt_leftover(list->fmt, leftover));
            row.remark = fmt_printf(list->fmt, "it keeps the job's output open, as its %s%s",
                                    leftover->holds ?: "descriptors",
                                    leftover->rank < 0 ? "; which rank started it is unknown" : "");
        }
        rankset *ranks = evidence_list_share(list, row);
        if (leftover->rank >= 0)
            rankset_append_unsorted(ranks, leftover->rank);
        else if (ranks->len == 0)
            rankset_add_range(ranks, (struct rank_range){ 0, list->state->size - 1 });
    }
}

static void add_singletons(struct evidence_list *list)
{
    const struct snapshot *snapshot = list->state->snapshot;
    FOR_EACH_RANK (i, list->finding->culprits) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        const struct evidence row = {
            EVIDENCE_SINGLETON,
            .verb = { "is", "are each" },
            .what = fmt_printf(list->fmt, "alone in an MPI_COMM_WORLD of size 1%s%s",
                               rank->mpi_library ? ", with " : "", rank->mpi_library ?: ""),
            .remark = fmt_printf(list->fmt, "they are numbered here as %s numbers them",
                                 snapshot->launcher.path ?: fmt_launcher(list->fmt)),
        };
        rankset_append_unsorted(evidence_list_share(list, row), i);
    }
}

void evidence_add_environment(struct evidence_list *list)
{
    if (list->finding->cause == CAUSE_UNANSWERED_CONNECTION)
        add_connections(list);
    else if (list->finding->cause == CAUSE_WRONG_LAUNCHER)
        add_singletons(list);
    else
        add_leftovers(list);
}
