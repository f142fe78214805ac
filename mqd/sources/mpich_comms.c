/* MPICH's communicators, and the filing of entries under them. */
#include "mqd/sources/mpich.h"

enum { KIND_INTERCOMM = 1, BUILTIN_COMMS = 3 };
enum { FOLDED = -1 }; /* as a size */

static struct view_comm *comm_at(struct look *look, size_t index)
{
    return VECTOR_AT(look->view->comms, struct view_comm, index);
}

static void read_comm(struct look *look, uint64_t address)
{
    bool inter = look_int(look, address, MPICH_COMM_KIND) == KIND_INTERCOMM;
    struct view_comm comm = {
        .handle = (uint32_t)look_int(look, address, MPICH_OBJECT_HANDLE),
        .address = address,
        .context = look_short(look, address, MPICH_COMM_CONTEXT),
        .send_context = look_short(look, address, MPICH_COMM_SEND_CONTEXT),
        .local_rank = look_int(look, address, MPICH_COMM_RANK),
        .size = look_int(look, address, MPICH_COMM_SIZE),
        .remote_size = inter ? look_int(look, address, MPICH_COMM_REMOTE_SIZE) : 0,
    };
    look->damaged |= comm.size > MAX_GROUP_SIZE || comm.remote_size > MAX_GROUP_SIZE;
    /* One that is still being made has no size yet, or the context of the slot's last user. */
    if (look->damaged || comm.local_rank < 0 || comm.local_rank >= comm.size ||
        (inter && comm.remote_size <= 0) || mpich_find_comm(look, comm.context))
        return;
    int world_size = look->view->comms.count ? comm_at(look, 0)->size : comm.size;
    look_string(look, address + look_fact(look, MPICH_COMM_NAME), comm.name, sizeof comm.name);
    struct view_comm *added = look_add_comm(look, &comm);
    if (!added)
        return;
    mpich_read_group(look, added, world_size, false);
    if (inter)
        mpich_read_group(look, added, world_size, true);
    /* The two sides of an intercommunicator have its contexts the opposite ways round. */
    uint32_t one_way = comm.context << 16 | comm.send_context,
             other_way = comm.send_context << 16 | comm.context;
    look_identify(added, one_way < other_way ? one_way : other_way);
}

bool mpich_read_comms(struct look *look)
{
    for (uint32_t i = 0; i < BUILTIN_COMMS; i++) {
        uint64_t address = look_fact(look, MPICH_BUILTIN_COMMS) + i * look_fact(look, MPICH_COMMS_SIZE);
        if ((uint32_t)look_int(look, address, MPICH_OBJECT_HANDLE) ==
            mpich_handle(MPICH_BUILTIN, MPICH_KIND_COMM, i))
            read_comm(look, address);
        if (look->view->comms.count == 0)
            return false;
    }
    struct vector objects = mpich_live_objects(look, &mpich_comms);
    for (size_t i = 0; i < objects.count && !look->damaged; i++)
        read_comm(look, *VECTOR_AT(objects, uint64_t, i));
    vector_clear(&objects);
    return true;
}

struct view_comm *mpich_find_comm(struct look *look, uint32_t context)
{
    return look_find_comm(look, context & ~MPICH_CONTEXT_COLLECTIVE);
}

/* The last predefined communicator is a copy of MPI_COMM_WORLD that MPICH keeps for itself. */
static bool is_private_world(const struct view_comm *comm)
{
    return comm->handle == mpich_handle(MPICH_BUILTIN, MPICH_KIND_COMM, BUILTIN_COMMS - 1);
}

void mpich_add_entry(struct look *look, struct view_comm *comm, uint32_t context, int op_class,
                     struct view_entry *entry)
{
    if ((context & (MPICH_CONTEXT_COLLECTIVE | MPICH_CONTEXT_INNER)) || (comm && is_private_world(comm)))
        entry->detail.flags |= MQSX_INTERNAL;
    look_add_entry(look, comm, context & ~MPICH_CONTEXT_COLLECTIVE, op_class, entry);
}

static struct view_comm *parent_of(struct look *look, const struct view_comm *comm)
{
    struct view_comm *outer = mpich_find_comm(look, comm->context & ~MPICH_CONTEXT_INNER);
    if (outer && is_private_world(outer))
        return comm_at(look, 0);
    return outer == comm ? NULL : outer;
}

static void move_entries(struct look *look, const struct view_comm *inner, struct view_comm *parent)
{
    for (int op_class = 0; op_class < VIEW_CLASSES; op_class++) {
        for (size_t i = 0; i < inner->entries[op_class].count; i++) {
            struct view_entry *moved = look_push(look, &parent->entries[op_class], sizeof *moved);
            if (!moved)
                return;
            *moved = *VECTOR_AT(inner->entries[op_class], struct view_entry, i);
            moved->local_peer = view_local_rank(parent, moved->peer);
        }
    }
}

void mpich_fold_inner_comms(struct look *look)
{
    struct vector *comms = &look->view->comms;
    for (size_t i = 0; i < comms->count; i++) {
        struct view_comm *parent = parent_of(look, comm_at(look, i));
        if (parent && parent != comm_at(look, i)) {
            move_entries(look, comm_at(look, i), parent);
            view_comm_clear(comm_at(look, i));
            comm_at(look, i)->size = FOLDED;
        }
    }
    size_t kept = 0;
    for (size_t i = 0; i < comms->count; i++)
        if (comm_at(look, i)->size != FOLDED)
            *comm_at(look, kept++) = *comm_at(look, i);
    comms->count = kept;
    map_clear(&look->view->by_context);
    look_end_walk(look, EVERY_CLASS);
}
