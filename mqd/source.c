#include "mqd/source.h"

int view_world_rank(const struct view_comm *comm, int local_peer)
{
    if (local_peer < 0)
        return local_peer;
    int64_t position = (int64_t)local_peer + (comm->remote_size > 0 ? comm->size : 0);
    return record_runs_at(comm->runs.items, comm->runs.count, position);
}

void view_clear(struct view *view)
{
    for (size_t i = 0; i < view->comms.count; i++) {
        struct view_comm *comm = VECTOR_AT(view->comms, struct view_comm, i);
        vector_clear(&comm->runs);
        for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
            vector_clear(&comm->entries[op_class]);
    }
    vector_clear(&view->comms);
    *view = (struct view){ 0 };
}
