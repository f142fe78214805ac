/* Open MPI's communicators and their groups. */
#include "mqd/sources/ompi.h"

#include <string.h>

enum { MAX_COMMS = 1 << 20, MAX_MEMBERS = 1 << 26 };

/* A peer that was never contacted has no object. Its name stands in the pointer, with the low bit set:
 * from the top, 32 bits of rank, the upper half of the job, and 15 bits of the lower half. */
enum { NAME_MARK = 1, NAME_RANK_SHIFT = 32, NAME_UPPER_JOB = 0xffff0000, NAME_LOWER_JOB = 0x7fff };

struct reading {
    struct look *look;
    uint32_t own_job;
    bool names_are_pointers;
    uint64_t members_left;
};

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
static int read_group(struct reading *reading, uint64_t group, struct view_comm *comm)
{
    struct look *look = reading->look;
    uint32_t size = look_int(look, group, OMPI_GROUP_SIZE);
    if (size > MAX_GROUP_SIZE || size > reading->members_left) {
        look->damaged = true;
        return 0;
    }
    reading->members_left -= size;
    uint64_t members = look_word(look, group, OMPI_GROUP_MEMBERS);
    for (uint32_t i = 0; i < size && !look->damaged; i++) {
        uint64_t proc = members ? look_number(look, members + i * sizeof proc, sizeof proc) : 0;
        look_add_members(look, comm, proc ? ompi_world_rank(look, reading->own_job, proc) : RECORD_NONE, 0,
                         1);
    }
    return (int)size;
}

static void read_name(const struct reading *reading, uint64_t comm, char *buffer, size_t size)
{
    uint64_t name = reading->names_are_pointers ? look_word(reading->look, comm, OMPI_COMM_NAME)
                                                : comm + look_fact(reading->look, OMPI_COMM_NAME);
    if (name)
        look_string(reading->look, name, buffer, size);
}

/* Version 4 keeps a name in the object, and version 5 points at it. One name is known beforehand. */
static bool find_names(struct reading *reading, uint64_t null_comm)
{
    static const char known[] = "MPI_COMM_NULL";
    char name[sizeof known] = "";
    read_name(reading, null_comm, name, sizeof name);
    reading->names_are_pointers = strcmp(name, known) != 0;
    read_name(reading, null_comm, name, sizeof name);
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

static void read_comm(struct reading *reading, uint64_t address, uint32_t index)
{
    struct look *look = reading->look;
    uint64_t local = look_word(look, address, OMPI_COMM_LOCAL_GROUP);
    uint64_t remote = look_word(look, address, OMPI_COMM_REMOTE_GROUP);
    int rank = look_int(look, address, OMPI_COMM_RANK);
    /* A rank that a constructor leaves out still holds the new object for a while. */
    if (!local || !remote || rank < 0)
        return;
    struct view_comm *comm = look_push(look, &look->view->comms, sizeof *comm);
    if (!comm)
        return;
    *comm = (struct view_comm){
        .handle = address, .address = address, .context = index, .send_context = index, .local_rank = rank
    };
    read_name(reading, address, comm->name, sizeof comm->name);
    comm->size = read_group(reading, local, comm);
    if (remote != local)
        comm->remote_size = read_group(reading, remote, comm);
    look->damaged |= rank >= comm->size;
    look_identify(comm, agreed_number(look, comm));
}

bool ompi_read_comms(struct look *look)
{
    uint64_t table = ompi_symbol(look, "ompi_mpi_communicators");
    uint64_t slots = look_word(look, table, OMPI_TABLE_SLOTS);
    uint32_t count = look_int(look, table, OMPI_TABLE_SIZE);
    if (!slots || count <= OMPI_NULL_COMM_INDEX)
        return false;
    struct reading reading = { .look = look, .own_job = ompi_own_job(look), .members_left = MAX_MEMBERS };
    uint64_t null_comm = look_number(look, slots + OMPI_NULL_COMM_INDEX * sizeof slots, sizeof slots);
    look->damaged |= count > MAX_COMMS || !find_names(&reading, null_comm);
    for (uint32_t index = 0; index < count && !look->damaged; index++) {
        uint64_t comm = look_number(look, slots + index * sizeof comm, sizeof comm);
        /* While ranks agree on an index, its slot holds a 1 or another communicator. */
        if (comm > 1 && comm != null_comm && (uint32_t)look_int(look, comm, OMPI_COMM_INDEX) == index)
            read_comm(&reading, comm, index);
    }
    return look->view->comms.count > 0;
}

/* Stand-ins, which have no address, come after the sorted communicators. */
struct view_comm *ompi_find_comm(struct look *look, uint32_t context)
{
    for (size_t low = 0, high = look->view->comms.count; low < high;) {
        size_t middle = (low + high) / 2;
        struct view_comm *comm = VECTOR_AT(look->view->comms, struct view_comm, middle);
        if (!comm->address || comm->context > context)
            high = middle;
        else if (comm->context < context)
            low = middle + 1;
        else
            return comm;
    }
    return NULL;
}
