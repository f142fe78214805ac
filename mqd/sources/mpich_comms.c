/* MPICH's communicators, and the filing of entries under them. */
#include "mqd/sources/mpich.h"

enum { KIND_INTERCOMM = 1, BUILTIN_COMMS = 3 };
enum { MERGED = -1 }; /* as a size */

static struct view_comm *comm_at(struct scan *scan, size_t index)
{
    return VECTOR_AT(scan->view->comms, struct view_comm, index);
}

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
    /* One that is still being made has no size yet, or the context of the slot's last user. */
    if (scan->damaged || comm.local_rank < 0 || comm.local_rank >= comm.size ||
        (inter && comm.remote_size <= 0) || mpich_find_comm(scan, comm.context))
        return;
    int world_size = scan->view->comms.count ? comm_at(scan, 0)->size : comm.size;
    scan_string(scan, address + scan_item(scan, MPICH_COMM_NAME), comm.name, sizeof comm.name);
    struct view_comm *added = scan_add_comm(scan, &comm);
    if (!added)
        return;
    mpich_read_group(scan, added, world_size, false);
    if (inter)
        mpich_read_group(scan, added, world_size, true);
    /* The two sides of an intercommunicator have its contexts the opposite ways round. */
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
        return comm_at(scan, 0);
    return outer == comm ? NULL : outer;
}

static void move_entries(struct scan *scan, const struct view_comm *inner, struct view_comm *parent)
{
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        for (size_t i = 0; i < inner->entries[op_class].count; i++) {
            struct view_entry *moved = scan_push(scan, &parent->entries[op_class], sizeof *moved);
            if (!moved)
                return;
            *moved = *VECTOR_AT(inner->entries[op_class], struct view_entry, i);
            moved->local_peer = view_local_rank(parent, moved->peer);
        }
    }
}

void mpich_merge_inner_comms(struct scan *scan)
{
    struct vector *comms = &scan->view->comms;
    for (size_t i = 0; i < comms->count; i++) {
        struct view_comm *parent = parent_of(scan, comm_at(scan, i));
        if (parent && parent != comm_at(scan, i)) {
            move_entries(scan, comm_at(scan, i), parent);
            view_comm_clear(comm_at(scan, i));
            comm_at(scan, i)->size = MERGED;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < comms->count; i++)
        if (comm_at(scan, i)->size != MERGED)
            *comm_at(scan, kept++) = *comm_at(scan, i);
    comms->count = kept;
    map_clear(&scan->view->by_context);
    scan_end_walk(scan, EVERY_CLASS);
}
