#include "mqd/view.h"

int view_world_rank(const struct view_comm *comm, int local_peer)
{
    if (local_peer < 0)
        return local_peer;
    int64_t position = (int64_t)local_peer + (comm->remote_size > 0 ? comm->size : 0);
    return record_runs_at(comm->runs.items, comm->runs.count, position);
}

int view_local_rank(const struct view_comm *comm, int world_rank)
{
    int64_t position = comm->remote_size ? -comm->size : 0;
    for (size_t i = 0; i < comm->runs.count && world_rank >= 0; i++) {
        const struct record_run *run = VECTOR_AT(comm->runs, struct record_run, i);
        int64_t index = run->stride ? ((int64_t)world_rank - run->first) / run->stride : 0;
        if (index >= 0 && index < run->count && run->first + index * run->stride == world_rank)
            return position + index >= 0 ? (int)(position + index) : RECORD_NONE;
        position += run->count;
    }
    return world_rank == RECORD_ANY ? RECORD_ANY : RECORD_NONE;
}

void view_find_peers(struct view_comm *comm)
{
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
        FOR_EACH_ENTRY (comm, op_class, entry)
            entry->peer = view_world_rank(comm, entry->local_peer);
}

void view_comm_clear(struct view_comm *comm)
{
    vector_clear(&comm->runs);
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++)
        vector_clear(&comm->entries[op_class]);
}

void view_clear_comms(struct view *view)
{
    FOR_EACH_VIEW_COMM (view, comm)
        view_comm_clear(comm);
    vector_clear(&view->comms);
    map_clear(&view->by_context);
    vector_clear(&view->unread_comms);
}

void view_clear(struct view *view)
{
    view_clear_comms(view);
    *view = (struct view){ 0 };
}
