/* A rank waits for its own partitioned send before it has marked every partition ready. */
#include "diagnose/cause_search.h"
#include "report/format_waits.h"

void find_partition_not_ready(struct cause_search *search)
{
    search_blame_partners(search, DEP_PARTITIONS);
}

struct explanation explain_partition_not_ready(struct formatter *fmt, const struct finding *finding)
{
    return (struct explanation){
        fmt_printf(fmt,
                   "rank %d waits for its partitioned send to %s, but has not marked every partition ready",
                   finding->dep->rank, fmt_peer(fmt, finding->dep->peer)),
        "call MPI_Pready for every partition before waiting for the send",
    };
}
