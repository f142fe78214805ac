/* Reads MPICH's communicators, and adds entries to the right one. */
#include "mqd/sources/mpich.h"

enum { KIND_INTERCOMM = 1, BUILTIN_COMMS = 3 };
enum { MERGED = -1 }; /* the size of an inner communicator whose entries have been moved */

static void read_comm(struct scan *scan, uint64_t address)
{
    bool inter = scan_int(scan, address, MPICH_COMM_KIND) == KIND_INTERCOMM;
    struct view_comm comm = {
        .handle = (uint32_t)scan_int(scan, address, MPICH_OBJECT_HANDLE),
        .address = address,
        .context = scan_short(scan, address, MPICH_COMM_CONTEXT),
        .send_context = scan_short(scan, address, MPICH_COMM_SEND_CONTEXT),
        .local_rank = scan_int(scan, address, MPICH_COMM_RANK),
        .size = scan_int(scan, address, MPICH_COMM_SIZE),
        .remote_size = inter ? scan_int(scan, address, MPICH_COMM_REMOTE_SIZE) : 0,
    };
    scan->damaged |= comm.size > MAX_GROUP_SIZE || comm.remote_size > MAX_GROUP_SIZE;
    /* A communicator that is still being created has no size yet, or has the context of the slot's last
     * user. */
    if (scan->damaged || comm.local_rank < 0 || comm.local_rank >= comm.size ||
        (inter && comm.remote_size <= 0) || mpich_find_comm(scan, comm.context))
        return;
    int world_size = scan->view->comms.count ? view_comm_at(scan->view, 0)->size : comm.size;
    scan_string(scan, address + scan_item(scan, MPICH_COMM_NAME), comm.name, sizeof comm.name);
    struct view_comm *added = scan_add_comm(scan, &comm);
    if (!added)
        return;
    mpich_read_group(scan, added, world_size, false);
    if (inter)
        mpich_read_group(scan, added, world_size, true);
    /* The two sides of an intercommunicator have its two contexts swapped. */
    uint32_t one_way = comm.context << 16 | comm.send_context,
             other_way = comm.send_context << 16 | comm.context;
    scan_set_comm_id(added, one_way < other_way ? one_way : other_way);
}

bool mpich_read_comms(struct scan *scan)
{
    for (uint32_t i = 0; i < BUILTIN_COMMS; i++) {
        uint64_t address = scan_item(scan, MPICH_BUILTIN_COMMS) + i * scan_item(scan, MPICH_COMMS_SIZE);
        if ((uint32_t)scan_int(scan, address, MPICH_OBJECT_HANDLE) ==
            mpich_handle(MPICH_BUILTIN, MPICH_KIND_COMM, i))
            read_comm(scan, address);
        if (scan->view->comms.count == 0)
            return false;
    }
    struct vector objects = mpich_live_objects(scan, &mpich_comms);
    for (size_t i = 0; i < objects.count && !scan->damaged; i++)
        read_comm(scan, *VECTOR_AT(objects, uint64_t, i));
    vector_clear(&objects);
    return true;
}

struct view_comm *mpich_find_comm(struct scan *scan, uint32_t context)
{
    return scan_find_comm(scan, context & ~MPICH_CONTEXT_COLLECTIVE);
}

/* The last predefined communicator is a copy of MPI_COMM_WORLD that MPICH keeps for itself. */
static bool is_private_world(const struct view_comm *comm)
{
    return comm->handle == mpich_handle(MPICH_BUILTIN, MPICH_KIND_COMM, BUILTIN_COMMS - 1);
}

void mpich_add_entry(struct scan *scan, struct view_comm *comm, uint32_t context, int op_class,
                     struct view_entry *entry)
{
    if ((context & (MPICH_CONTEXT_COLLECTIVE | MPICH_CONTEXT_INNER)) || (comm && is_private_world(comm)))
        entry->detail.flags |= MQSX_INTERNAL;
    scan_add_entry(scan, comm, context & ~MPICH_CONTEXT_COLLECTIVE, op_class, entry);
}

static struct view_comm *parent_of(struct scan *scan, const struct view_comm *comm)
{
    struct view_comm *outer = mpich_find_comm(scan, comm->context & ~MPICH_CONTEXT_INNER);
    if (outer && is_private_world(outer))
        return view_comm_at(scan->view, 0);
    return outer == comm ? NULL : outer;
}

static void move_entries(struct scan *scan, const struct view_comm *inner, struct view_comm *parent)
{
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        FOR_EACH_ENTRY (inner, op_class, entry) {
            entry->local_peer = view_local_rank(parent, entry->peer);
            if (!scan_append(scan, &parent->entries[op_class], entry, sizeof *entry))
                return;
        }
    }
}

void mpich_merge_inner_comms(struct scan *scan)
{
    FOR_EACH_VIEW_COMM (scan->view, comm) {
        struct view_comm *parent = parent_of(scan, comm);
        if (parent && parent != comm) {
            move_entries(scan, comm, parent);
            view_comm_clear(comm);
            comm->size = MERGED;
        }
    }
    size_t kept = 0;
    FOR_EACH_VIEW_COMM (scan->view, comm)
        if (comm->size != MERGED)
            *view_comm_at(scan->view, kept++) = *comm;
    scan->view->comms.count = kept;
    map_clear(&scan->view->by_context);
    scan_end_walk(scan, EVERY_CLASS);
}
