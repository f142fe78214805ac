/* Reads Open MPI's communicators and their groups. */
#include "mqd/sources/ompi.h"

#include <string.h>

enum { MAX_COMMS = 1 << 20, MAX_MEMBERS = 1 << 26, FIRST_COMMS = 256 };

/* A peer that was never contacted has no object. Instead the pointer holds its name, with the low bit set.
 * From the high bits down: 32 bits of rank, the upper half of the job id, and 15 bits of the lower half. */
enum { NAME_MARK = 1, NAME_RANK_SHIFT = 32, NAME_UPPER_JOB = 0xffff0000, NAME_LOWER_JOB = 0x7fff };

uint32_t ompi_own_job(struct scan *scan)
{
    uint64_t self = scan_number(scan, ompi_symbol(scan, "ompi_proc_local_proc"), sizeof self);
    return scan_int(scan, self, OMPI_PROC_JOB);
}

int ompi_world_rank(struct scan *scan, uint32_t own_job, uint64_t proc)
{
    bool is_name = proc & NAME_MARK;
    uint32_t job = is_name ? (proc & NAME_UPPER_JOB) | (proc >> 1 & NAME_LOWER_JOB)
                           : (uint32_t)scan_int(scan, proc, OMPI_PROC_JOB);
    int32_t rank = is_name ? (int32_t)(proc >> NAME_RANK_SHIFT) : scan_int(scan, proc, OMPI_PROC_RANK);
    scan->damaged |= rank < 0;
    return job == own_job && rank >= 0 ? rank : RECORD_NONE;
}

/* Returns the group's size. A build with sparse groups has some without a list of members. */
static int read_group(struct scan *scan, uint64_t group, struct view_comm *comm)
{
    uint32_t size = scan_int(scan, group, OMPI_GROUP_SIZE);
    if (size > MAX_GROUP_SIZE || size > MAX_MEMBERS - scan->members) {
        scan->damaged = true;
        return 0;
    }
    scan->members += size;
    uint64_t members = scan_word(scan, group, OMPI_GROUP_MEMBERS);
    for (uint32_t i = 0; i < size && !scan->damaged; i++) {
        uint64_t proc = members ? scan_number(scan, members + i * sizeof proc, sizeof proc) : 0;
        scan_add_members(scan, comm, proc ? ompi_world_rank(scan, scan->view->own_job, proc) : RECORD_NONE, 0,
                         1);
    }
    return (int)size;
}

static int copy_group(struct scan *scan, const struct view_comm *from, struct view_comm *to)
{
    scan->members += from->runs.count;
    scan->damaged |= scan->members > MAX_MEMBERS;
    for (size_t i = 0; i < from->runs.count && !scan->damaged; i++) {
        const struct record_run *run = VECTOR_AT(from->runs, struct record_run, i);
        scan_add_members(scan, to, run->first, run->stride, run->count);
    }
    return from->size;
}

static void read_name(struct scan *scan, uint64_t comm, char *buffer, size_t size)
{
    uint64_t name = scan->view->names_are_pointers ? scan_word(scan, comm, OMPI_COMM_NAME)
                                                   : comm + scan_item(scan, OMPI_COMM_NAME);
    if (name)
        scan_string(scan, name, buffer, size);
}

/* Version 4 keeps a name in the object, and version 5 points at it. MPI_COMM_NULL's name shows which it
 * is. */
static bool detect_name_storage(struct scan *scan, uint64_t null_comm)
{
    static const char known[] = "MPI_COMM_NULL";
    char name[sizeof known] = "";
    read_name(scan, null_comm, name, sizeof name);
    scan->view->names_are_pointers = strcmp(name, known) != 0;
    read_name(scan, null_comm, name, sizeof name);
    return strcmp(name, known) == 0;
}

/* The members of a session's communicator agree on its long id, but not on its index. */
static uint32_t shared_number(struct scan *scan, const struct view_comm *comm)
{
    if (!layout_has(scan->layout, OMPI_COMM_ID_BASE, OMPI_COMM_ID_REST))
        return comm->context;
    return record_hash(record_hash(scan_word(scan, comm->address, OMPI_COMM_ID_BASE)) +
                       scan_word(scan, comm->address, OMPI_COMM_ID_REST));
}

static void read_groups(struct scan *scan, uint64_t local, uint64_t remote, struct view_comm *comm)
{
    size_t count = scan->view->comms.count;
    const struct view_comm *last = count ? view_comm_at(scan->view, count - 1) : NULL;
    comm->group = remote == local ? local : 0;
    comm->size = last && last->group == local ? copy_group(scan, last, comm) : read_group(scan, local, comm);
    if (remote != local)
        comm->remote_size = read_group(scan, remote, comm);
}

static void add_comm(struct scan *scan, uint64_t address, uint32_t index)
{
    /* While the ranks are negotiating an index, its slot holds a 1 or another communicator. */
    if (address <= 1 || (uint32_t)scan_int(scan, address, OMPI_COMM_INDEX) != index)
        return;
    uint64_t local = scan_word(scan, address, OMPI_COMM_LOCAL_GROUP);
    uint64_t remote = scan_word(scan, address, OMPI_COMM_REMOTE_GROUP);
    int rank = scan_int(scan, address, OMPI_COMM_RANK);
    /* A rank that a constructor leaves out still holds the new object for a while. */
    if (!local || !remote || rank < 0)
        return;
    struct view_comm comm = {
        .handle = address, .address = address, .context = index, .send_context = index, .local_rank = rank
    };
    read_name(scan, address, comm.name, sizeof comm.name);
    read_groups(scan, local, remote, &comm);
    scan->damaged |= rank >= comm.size;
    scan_set_comm_id(&comm, shared_number(scan, &comm));
    if (!scan_add_comm(scan, &comm))
        view_comm_clear(&comm);
}

static void read_comm(struct scan *scan, uint32_t index)
{
    uint64_t *slot = VECTOR_AT(scan->view->unread_comms, uint64_t, index);
    add_comm(scan, *slot, index);
    if (!scan->damaged)
        *slot = 0;
}

/* Copies the addresses in the table of communicators. It is empty before MPI_Init and after MPI_Finalize. */
static void read_table(struct scan *scan, struct vector *ret)
{
    uint64_t table = ompi_symbol(scan, "ompi_mpi_communicators");
    uint64_t slots = scan_word(scan, table, OMPI_TABLE_SLOTS);
    uint32_t count = scan_int(scan, table, OMPI_TABLE_SIZE);
    if (!slots || count <= OMPI_NULL_COMM_INDEX)
        return;
    if (count > MAX_COMMS || !vector_reset(ret, sizeof slots, count) ||
        !debuggee_read(scan->debuggee, slots, ret->items, count * sizeof slots)) {
        vector_clear(ret);
        scan->damaged = true;
    }
}

bool ompi_read_comms(struct scan *scan)
{
    struct view *view = scan->view;
    read_table(scan, &view->unread_comms);
    if (view->unread_comms.count == 0)
        return false;
    uint64_t *null_comm = VECTOR_AT(view->unread_comms, uint64_t, OMPI_NULL_COMM_INDEX);
    view->own_job = ompi_own_job(scan);
    scan->damaged |= !detect_name_storage(scan, *null_comm);
    *null_comm = 0;
    for (uint32_t index = 0; index < view->unread_comms.count && index < FIRST_COMMS && !scan->damaged;
         index++)
        read_comm(scan, index);
    while (view->unread_comms.count &&
           !*VECTOR_AT(view->unread_comms, uint64_t, view->unread_comms.count - 1))
        view->unread_comms.count--;
    return view->comms.count > 0;
}

struct view_comm *ompi_find_comm(struct scan *scan, uint32_t context)
{
    if (context < scan->view->unread_comms.count)
        read_comm(scan, context);
    return scan_find_comm(scan, context);
}

/* A communicator that the rank frees meanwhile may read as garbage. So the table is read again afterwards,
 * and those that have left it are dropped. */
void ompi_read_idle_comms(struct scan *scan)
{
    struct view *view = scan->view;
    size_t kept = view->comms.count;
    for (uint32_t index = 0; index < view->unread_comms.count; index++) {
        read_comm(scan, index);
        scan->damaged = false;
    }
    if (kept == view->comms.count)
        return;
    struct vector table = { 0 };
    read_table(scan, &table);
    scan->damaged = false;
    for (size_t i = kept; i < view->comms.count; i++) {
        struct view_comm *comm = view_comm_at(view, i);
        if (comm->context < table.count && *VECTOR_AT(table, uint64_t, comm->context) == comm->address)
            *view_comm_at(view, kept++) = *comm;
        else
            view_comm_clear(comm);
    }
    view->comms.count = kept;
    map_clear(&view->by_context);
    vector_clear(&table);
}
