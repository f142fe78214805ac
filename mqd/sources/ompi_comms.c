/* Open MPI's communicators and their groups. */
#include "mqd/sources/ompi.h"

#include <string.h>

enum { MAX_COMMS = 1 << 20, MAX_MEMBERS = 1 << 26, FIRST_COMMS = 256 };

/* A peer that was never contacted has no object. Its name stands in the pointer, with the low bit set:
 * from the top, 32 bits of rank, the upper half of the job, and 15 bits of the lower half. */
enum { NAME_MARK = 1, NAME_RANK_SHIFT = 32, NAME_UPPER_JOB = 0xffff0000, NAME_LOWER_JOB = 0x7fff };

uint32_t ompi_own_job(struct look *look)
{
    uint64_t self = look_number(look, ompi_symbol(look, "ompi_proc_local_proc"), sizeof self);
    return look_int(look, self, OMPI_PROC_JOB);
}

int ompi_world_rank(struct look *look, uint32_t own_job, uint64_t proc)
{
    bool is_name = proc & NAME_MARK;
    uint32_t job = is_name ? (proc & NAME_UPPER_JOB) | (proc >> 1 & NAME_LOWER_JOB)
                           : (uint32_t)look_int(look, proc, OMPI_PROC_JOB);
    int32_t rank = is_name ? (int32_t)(proc >> NAME_RANK_SHIFT) : look_int(look, proc, OMPI_PROC_RANK);
    look->damaged |= rank < 0;
    return job == own_job && rank >= 0 ? rank : RECORD_NONE;
}

/* Returns the group's size. A build with sparse groups has some without a list of members. */
static int read_group(struct look *look, uint64_t group, struct view_comm *comm)
{
    uint32_t size = look_int(look, group, OMPI_GROUP_SIZE);
    if (size > MAX_GROUP_SIZE || size > MAX_MEMBERS - look->members) {
        look->damaged = true;
        return 0;
    }
    look->members += size;
    uint64_t members = look_word(look, group, OMPI_GROUP_MEMBERS);
    for (uint32_t i = 0; i < size && !look->damaged; i++) {
        uint64_t proc = members ? look_number(look, members + i * sizeof proc, sizeof proc) : 0;
        look_add_members(look, comm, proc ? ompi_world_rank(look, look->view->own_job, proc) : RECORD_NONE, 0,
                         1);
    }
    return (int)size;
}

static int copy_group(struct look *look, const struct view_comm *from, struct view_comm *to)
{
    look->members += from->runs.count;
    look->damaged |= look->members > MAX_MEMBERS;
    for (size_t i = 0; i < from->runs.count && !look->damaged; i++) {
        const struct record_run *run = VECTOR_AT(from->runs, struct record_run, i);
        look_add_members(look, to, run->first, run->stride, run->count);
    }
    return from->size;
}

static void read_name(struct look *look, uint64_t comm, char *buffer, size_t size)
{
    uint64_t name = look->view->names_are_pointers ? look_word(look, comm, OMPI_COMM_NAME)
                                                   : comm + look_fact(look, OMPI_COMM_NAME);
    if (name)
        look_string(look, name, buffer, size);
}

/* Version 4 keeps a name in the object, and version 5 points at it. One name is known beforehand. */
static bool find_names(struct look *look, uint64_t null_comm)
{
    static const char known[] = "MPI_COMM_NULL";
    char name[sizeof known] = "";
    read_name(look, null_comm, name, sizeof name);
    look->view->names_are_pointers = strcmp(name, known) != 0;
    read_name(look, null_comm, name, sizeof name);
    return strcmp(name, known) == 0;
}

/* The members of a session's communicator agree on its long id, but not on its index. */
static uint32_t agreed_number(struct look *look, const struct view_comm *comm)
{
    if (!layout_has(look->layout, OMPI_COMM_ID_BASE, OMPI_COMM_ID_REST))
        return comm->context;
    return record_hash(record_hash(look_word(look, comm->address, OMPI_COMM_ID_BASE)) +
                       look_word(look, comm->address, OMPI_COMM_ID_REST));
}

static void read_groups(struct look *look, uint64_t local, uint64_t remote, struct view_comm *comm)
{
    const struct vector *comms = &look->view->comms;
    const struct view_comm *last =
        comms->count ? VECTOR_AT(*comms, struct view_comm, comms->count - 1) : NULL;
    comm->group = remote == local ? local : 0;
    comm->size = last && last->group == local ? copy_group(look, last, comm) : read_group(look, local, comm);
    if (remote != local)
        comm->remote_size = read_group(look, remote, comm);
}

static void add_comm(struct look *look, uint64_t address, uint32_t index)
{
    /* While ranks agree on an index, its slot holds a 1 or another communicator. */
    if (address <= 1 || (uint32_t)look_int(look, address, OMPI_COMM_INDEX) != index)
        return;
    uint64_t local = look_word(look, address, OMPI_COMM_LOCAL_GROUP);
    uint64_t remote = look_word(look, address, OMPI_COMM_REMOTE_GROUP);
    int rank = look_int(look, address, OMPI_COMM_RANK);
    /* A rank that a constructor leaves out still holds the new object for a while. */
    if (!local || !remote || rank < 0)
        return;
    struct view_comm comm = {
        .handle = address, .address = address, .context = index, .send_context = index, .local_rank = rank
    };
    read_name(look, address, comm.name, sizeof comm.name);
    read_groups(look, local, remote, &comm);
    look->damaged |= rank >= comm.size;
    look_identify(&comm, agreed_number(look, &comm));
    if (!look_add_comm(look, &comm))
        view_comm_clear(&comm);
}

static void read_comm(struct look *look, uint32_t index)
{
    uint64_t *slot = VECTOR_AT(look->view->unread_comms, uint64_t, index);
    add_comm(look, *slot, index);
    if (!look->damaged)
        *slot = 0;
}

/* Copies the addresses in the table of communicators, of which there are none outside MPI's lifetime. */
static void read_table(struct look *look, struct vector *ret)
{
    uint64_t table = ompi_symbol(look, "ompi_mpi_communicators");
    uint64_t slots = look_word(look, table, OMPI_TABLE_SLOTS);
    uint32_t count = look_int(look, table, OMPI_TABLE_SIZE);
    if (!slots || count <= OMPI_NULL_COMM_INDEX)
        return;
    if (count > MAX_COMMS || !vector_reset(ret, sizeof slots, count) ||
        !target_read(look->target, slots, ret->items, count * sizeof slots)) {
        vector_clear(ret);
        look->damaged = true;
    }
}

bool ompi_read_comms(struct look *look)
{
    struct view *view = look->view;
    read_table(look, &view->unread_comms);
    if (view->unread_comms.count == 0)
        return false;
    uint64_t *null_comm = VECTOR_AT(view->unread_comms, uint64_t, OMPI_NULL_COMM_INDEX);
    view->own_job = ompi_own_job(look);
    look->damaged |= !find_names(look, *null_comm);
    *null_comm = 0;
    for (uint32_t index = 0; index < view->unread_comms.count && index < FIRST_COMMS && !look->damaged;
         index++)
        read_comm(look, index);
    while (view->unread_comms.count &&
           !*VECTOR_AT(view->unread_comms, uint64_t, view->unread_comms.count - 1))
        view->unread_comms.count--;
    return view->comms.count > 0;
}

struct view_comm *ompi_find_comm(struct look *look, uint32_t context)
{
    if (context < look->view->unread_comms.count)
        read_comm(look, context);
    return look_find_comm(look, context);
}

/* What is read of a communicator that the rank frees meanwhile may be anything, so it is left out. */
void ompi_read_idle_comms(struct look *look)
{
    struct view *view = look->view;
    size_t kept = view->comms.count;
    for (uint32_t index = 0; index < view->unread_comms.count; index++) {
        read_comm(look, index);
        look->damaged = false;
    }
    if (kept == view->comms.count)
        return;
    struct vector table = { 0 };
    read_table(look, &table);
    look->damaged = false;
    for (size_t i = kept; i < view->comms.count; i++) {
        struct view_comm *comm = VECTOR_AT(view->comms, struct view_comm, i);
        if (comm->context < table.count && *VECTOR_AT(table, uint64_t, comm->context) == comm->address)
            *VECTOR_AT(view->comms, struct view_comm, kept++) = *comm;
        else
            view_comm_clear(comm);
    }
    view->comms.count = kept;
    map_clear(&view->by_context);
    vector_clear(&table);
}
