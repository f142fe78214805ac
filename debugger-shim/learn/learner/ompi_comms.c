/* Learns Open MPI's communicators, groups and processes.
 *
 * With one rank every rank is 0 and every size is 1, and no search by value could tell them from other
 * members. So each candidate is changed for a moment, to see whether MPI's own accessor follows it.
 */
#include "learn/learner/ompi.h"

#include <string.h>

enum { TABLE_BYTES = 192, LIST_BYTES = 64, MARKER = 0x5a5a00 };

#define FOR_EACH_NEW_COMM(pattern, comm) \
    FOR_EACH_COMM (pattern, comm) \
        if ((comm)->handle != mpi.world)

/* Whether `accessor(handle)` gives `answer` while the member, which must now be `was`, holds `trial`. */
static bool controls_result(uint64_t member, size_t size, uint64_t was, uint64_t trial, const char *accessor,
                            uintptr_t handle, int answer)
{
    if (peek(member, size) != was)
        return false;
    int (*function)(uintptr_t, int *) = mpi_function(accessor), given = -1;
    memcpy((void *)member, &trial, size);
    int result = function(handle, &given);
    memcpy((void *)member, &was, size);
    return result == 0 && given == answer;
}

static bool is_text(uint64_t address, const char *text)
{
    char found[sizeof((struct test_comm *)NULL)->name];
    scan_string(scan_self(), address, found, sizeof found);
    return strcmp(found, text) == 0;
}

/* The list of processes has one item, whose two links both lead to the list's sentinel. */
static void learn_lists(uint64_t proc)
{
    uint64_t list = ompi_global("ompi_proc_list"), links[2];
    struct offset_search link = search_members(ompi_size_of(proc), WORD);
    SEARCH_KEEP(&link, peek(proc + at, WORD) - list < LIST_BYTES);
    if (search_end(&link, links, 2) != 2)
        fail("no two places fit the links of a list");
    learn_value(OMPI_ITEM_NEXT, links[0]);
    learn_value(OMPI_ITEM_PREVIOUS, links[1]);
    learn_value(OMPI_LIST_SENTINEL, peek(proc + links[0], WORD) - list);
}

/* Whether the process is found by what this member holds, and is no longer once it has changed. */
static bool holds_name(uint64_t proc, uint32_t *member)
{
    uint64_t (*find)(const uint32_t *name) = mpi_function("ompi_proc_find");
    const uint32_t name[] = { member[0], member[1] };
    if (name[1] != 0 || find(name) != proc)
        return false;
    member[1] = MARKER;
    bool lost = find(name) != proc;
    member[1] = 0;
    return lost;
}

/* A name is the job and then the rank. */
static void learn_proc(uint64_t proc)
{
    struct offset_search name = search_members(ompi_size_of(proc) - INT, INT),
                         class = search_members(LIST_BYTES, WORD);
    SEARCH_KEEP(&name, holds_name(proc, (uint32_t *)(proc + at)));
    learn_value(OMPI_PROC_RANK, learn_unique(OMPI_PROC_JOB, &name) + INT);
    search_value(&class, proc, ompi_global("ompi_proc_t_class"));
    learn_unique(OMPI_OBJECT_CLASS, &class);
}

static void learn_groups(uintptr_t comm, uint64_t proc)
{
    uintptr_t group = 0, empty = ompi_global("ompi_mpi_group_empty");
    CALL_MPI(Comm_group, comm, &group);
    struct offset_search local = search_members(ompi_size_of(comm), WORD),
                         remote = search_members(ompi_size_of(comm), WORD);
    SEARCH_KEEP(&local, controls_result(comm + at, WORD, group, empty, "PMPI_Comm_size", comm, 0));
    learn_unique(OMPI_COMM_LOCAL_GROUP, &local);
    SEARCH_KEEP(&remote, at != value_of(OMPI_COMM_LOCAL_GROUP) && peek(comm + at, WORD) == group);
    learn_unique(OMPI_COMM_REMOTE_GROUP, &remote);

    enum { GROUP_BYTES = 64 }; /* a duplicate shares its parent's group, which need not be on the heap */
    struct offset_search size = search_members(GROUP_BYTES, INT), members = search_members(GROUP_BYTES, WORD);
    SEARCH_KEEP(&size, controls_result(group + at, INT, 1, MARKER, "PMPI_Comm_size", comm, MARKER));
    learn_unique(OMPI_GROUP_SIZE, &size);
    SEARCH_KEEP(&members, peek(peek(group + at, WORD), WORD) == proc);
    learn_unique(OMPI_GROUP_MEMBERS, &members);
    CALL_MPI(Group_free, &group);
}

/* Returns the slots. Their number is what the allocation has room for. */
static uint64_t learn_table(void)
{
    uint64_t table = ompi_global("ompi_mpi_communicators");
    struct offset_search slots = search_members(TABLE_BYTES, WORD);
    SEARCH_KEEP(&slots, peek(peek(table + at, WORD), WORD) == mpi.world &&
                            peek(peek(table + at, WORD) + WORD, WORD) == mpi.self);
    uint64_t array = peek(table + learn_unique(OMPI_TABLE_SLOTS, &slots), WORD);
    struct offset_search size = search_members(value_of(OMPI_TABLE_SLOTS), INT);
    SEARCH_KEEP(&size, ompi_size_of(array) / WORD - peek(table + at, INT) <= 3);
    learn_unique(OMPI_TABLE_SIZE, &size);
    return array;
}

/* Other members equal the index here, such as the Fortran handle. The one before the rank always does.
 * Version 5 has a long id before that, whose base is 0 outside sessions. */
static void learn_numbers(const struct test_pattern *pattern, uintptr_t first, uint64_t slots)
{
    struct offset_search rank = search_members(ompi_size_of(first), INT),
                         index = search_members(ompi_size_of(first), INT);
    SEARCH_KEEP(&rank, controls_result(first + at, INT, 0, MARKER, "PMPI_Comm_rank", first, MARKER));
    uint64_t rank_offset = learn_unique(OMPI_COMM_RANK, &rank);
    struct offset_search id = search_members(rank_offset - INT - WORD, WORD);
    FOR_EACH_NEW_COMM (pattern, comm) {
        SEARCH_KEEP(&index, at == rank_offset - INT &&
                                peek(slots + peek(comm->handle + at, INT) * WORD, WORD) == comm->handle);
        SEARCH_KEEP(&id,
                    peek(comm->handle + at, WORD) == 0 &&
                        peek(comm->handle + at + WORD, WORD) == peek(comm->handle + rank_offset - INT, INT));
    }
    learn_unique(OMPI_COMM_INDEX, &index);
    if (learn_if_unique(OMPI_COMM_ID_BASE, &id))
        learn_value(OMPI_COMM_ID_REST, value_of(OMPI_COMM_ID_BASE) + WORD);
}

void learn_ompi_comms(const struct test_pattern *pattern)
{
    uint64_t proc = peek(ompi_global("ompi_proc_local_proc"), WORD);
    uintptr_t first = pattern->comms[1].handle;
    learn_lists(proc);
    learn_proc(proc);
    learn_groups(first, proc);
    learn_numbers(pattern, first, learn_table());
    struct offset_search name = search_members(ompi_size_of(first), WORD);
    FOR_EACH_NEW_COMM (pattern, comm)
        SEARCH_KEEP(&name, is_text(comm->handle + at, comm->name) ||
                               is_text(peek(comm->handle + at, WORD), comm->name));
    learn_unique(OMPI_COMM_NAME, &name);
}
