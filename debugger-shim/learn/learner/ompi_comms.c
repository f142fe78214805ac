/* Learns Open MPI's communicators, groups and processes.
 *
 * With one rank, every rank is 0 and every size is 1, so a search by value cannot tell them from other
 * members. Instead each candidate is changed for a moment, to see whether MPI's own accessor returns it. */
#include "learn/learner/ompi.h"

#include <string.h>

enum { TABLE_BYTES = 192, LIST_BYTES = 64, MARKER = 0x5a5a00 };

#define FOR_EACH_NEW_COMM(pattern, comm) \
    FOR_EACH_COMM (pattern, comm) \
        if ((comm)->handle != mpi.world)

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
    struct offset_search link = search_words(ompi_size_of(proc));
    SEARCH_KEEP(&link, peek_word(proc + at) - list < LIST_BYTES);
    if (search_end(&link, links, 2) != 2)
        fail("no two offsets fit the links of a list");
    learn_value(OMPI_ITEM_NEXT, links[0]);
    learn_value(OMPI_ITEM_PREVIOUS, links[1]);
    learn_value(OMPI_LIST_SENTINEL, peek_word(proc + links[0]) - list);
}

/* Whether ompi_proc_find finds the process by this member's value, and stops doing so once it has changed. */
static bool is_proc_name(uint64_t proc, uint32_t *member)
{
    uint64_t (*find)(const uint32_t *name) = self_required_symbol("ompi_proc_find");
    const uint32_t name[] = { member[0], member[1] };
    if (name[1] != 0 || find(name) != proc)
        return false;
    member[1] = MARKER;
    bool lost = find(name) != proc;
    member[1] = 0;
    return lost;
}

/* A process's name consists of the job id and then the rank. */
static void learn_proc(uint64_t proc)
{
    struct offset_search name = search_members(ompi_size_of(proc) - INT, INT),
                         class = search_words(LIST_BYTES);
    SEARCH_KEEP(&name, is_proc_name(proc, (uint32_t *)(proc + at)));
    learn_value(OMPI_PROC_RANK, learn_unique(OMPI_PROC_JOB, &name) + INT);
    search_value(&class, proc, ompi_global("ompi_proc_t_class"));
    learn_unique(OMPI_OBJECT_CLASS, &class);
}

static void learn_groups(uintptr_t comm, uint64_t proc)
{
    uintptr_t group = 0, empty = ompi_global("ompi_mpi_group_empty");
    CALL_MPI(Comm_group, comm, &group);
    struct offset_search local = search_words(ompi_size_of(comm)), remote = search_words(ompi_size_of(comm));
    SEARCH_KEEP(&local, controls_result(comm + at, WORD, group, empty, "PMPI_Comm_size", comm, 0));
    learn_unique(OMPI_COMM_LOCAL_GROUP, &local);
    SEARCH_KEEP(&remote, at != value_of(OMPI_COMM_LOCAL_GROUP) && peek_word(comm + at) == group);
    learn_unique(OMPI_COMM_REMOTE_GROUP, &remote);

    enum { GROUP_BYTES = 64 }; /* a duplicate shares its parent's group, which need not be on the heap */
    struct offset_search size = search_members(GROUP_BYTES, INT), members = search_words(GROUP_BYTES);
    SEARCH_KEEP(&size, controls_result(group + at, INT, 1, MARKER, "PMPI_Comm_size", comm, MARKER));
    learn_unique(OMPI_GROUP_SIZE, &size);
    SEARCH_KEEP(&members, peek_word(peek_word(group + at)) == proc);
    learn_unique(OMPI_GROUP_MEMBERS, &members);
    CALL_MPI(Group_free, &group);
}

/* Returns the array of slots. The table's size is the member that matches the size of that allocation. */
static uint64_t learn_table(void)
{
    uint64_t table = ompi_global("ompi_mpi_communicators");
    struct offset_search slots = search_words(TABLE_BYTES);
    SEARCH_KEEP(&slots, peek_word(peek_word(table + at)) == mpi.world &&
                            peek_word(peek_word(table + at) + WORD) == mpi.self);
    uint64_t array = peek_word(table + learn_unique(OMPI_TABLE_SLOTS, &slots));
    struct offset_search size = search_members(value_of(OMPI_TABLE_SLOTS), INT);
    SEARCH_KEEP(&size, ompi_size_of(array) / WORD - peek(table + at, INT) <= 3);
    learn_unique(OMPI_TABLE_SIZE, &size);
    return array;
}

/* Several members equal the index here, such as the Fortran handle, but the one before the rank always does.
 * Version 5 has a long id before that, whose base is 0 outside sessions. */
static void learn_numbers(const struct test_pattern *pattern, uintptr_t first, uint64_t slots)
{
    struct offset_search rank = search_members(ompi_size_of(first), INT),
                         index = search_members(ompi_size_of(first), INT);
    SEARCH_KEEP(&rank, controls_result(first + at, INT, 0, MARKER, "PMPI_Comm_rank", first, MARKER));
    uint64_t rank_offset = learn_unique(OMPI_COMM_RANK, &rank);
    struct offset_search id = search_words(rank_offset - INT - WORD);
    FOR_EACH_NEW_COMM (pattern, comm) {
        SEARCH_KEEP(&index, at == rank_offset - INT &&
                                peek_word(slots + peek(comm->handle + at, INT) * WORD) == comm->handle);
        SEARCH_KEEP(&id,
                    peek_word(comm->handle + at) == 0 &&
                        peek_word(comm->handle + at + WORD) == peek(comm->handle + rank_offset - INT, INT));
    }
    learn_unique(OMPI_COMM_INDEX, &index);
    if (learn_if_unique(OMPI_COMM_ID_BASE, &id))
        learn_value(OMPI_COMM_ID_REST, value_of(OMPI_COMM_ID_BASE) + WORD);
}

void learn_ompi_comms(const struct test_pattern *pattern)
{
    uint64_t proc = peek_word(ompi_global("ompi_proc_local_proc"));
    uintptr_t first = pattern->comms[1].handle;
    learn_lists(proc);
    learn_proc(proc);
    learn_groups(first, proc);
    learn_numbers(pattern, first, learn_table());
    struct offset_search name = search_words(ompi_size_of(first));
    FOR_EACH_NEW_COMM (pattern, comm)
        SEARCH_KEEP(&name, is_text(comm->handle + at, comm->name) ||
                               is_text(peek_word(comm->handle + at), comm->name));
    learn_unique(OMPI_COMM_NAME, &name);
}
