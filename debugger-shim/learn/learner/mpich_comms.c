/* Learns MPICH's communicators and their groups. */
#include "learn/learner/mpich.h"

#include <string.h>

enum { EXTRA_COMMS = 10, CONTEXT_STEP = 16 };

static void learn_pool(void)
{
    for (int i = 0; i < EXTRA_COMMS; i++) {
        uintptr_t extra = 0;
        CALL_MPI(Comm_dup, mpi.self, &extra);
    }
    if (!learn_mpich_pool(&mpich_comms))
        fail("no offset fits %s", layout_item_name(MPICH_COMMS_DIRECT));
    learn_value(MPICH_OBJECT_HANDLE, 0);
    learn_value(MPICH_OBJECT_REFERENCES, INT);
    uint32_t world = mpich_handle(MPICH_BUILTIN, MPICH_KIND_COMM, 0);
    struct offset_search builtin = search_globals();
    SEARCH_KEEP(&builtin, peek(at, INT) == world && peek(at + value_of(MPICH_COMMS_SIZE), INT) == world + 1);
    learn_unique(MPICH_BUILTIN_COMMS, &builtin);
}

/* Contexts are multiples of a step, starting with MPI_COMM_WORLD and MPI_COMM_SELF. In the struct, the
 * context for sending comes first. */
static void learn_contexts(const struct test_pattern *pattern, uint64_t size)
{
    struct offset_search contexts = search_members(size, SHORT);
    search_value(&contexts, value_of(MPICH_BUILTIN_COMMS), 0);
    search_value(&contexts, value_of(MPICH_BUILTIN_COMMS) + value_of(MPICH_COMMS_SIZE), CONTEXT_STEP);
    FOR_EACH_COMM (pattern, comm) {
        uint64_t object = mpich_comm_of(comm);
        if (comm->handle != mpi.world)
            SEARCH_KEEP(&contexts,
                        peek(object + at, 2) > CONTEXT_STEP && peek(object + at, 2) % CONTEXT_STEP == 0);
    }
    uint64_t offsets[2];
    size_t count = search_end(&contexts, offsets, 2);
    if (count != 2)
        fail("%zu offsets fit the two contexts of a communicator", count);
    learn_value(MPICH_COMM_SEND_CONTEXT, offsets[0]);
    learn_value(MPICH_COMM_CONTEXT, offsets[1]);
}

/* Several members may always be equal, but only one is the source of the accessor's result. */
static bool is_read_by(const char *accessor, const struct test_comm *comm, uint64_t offset)
{
    uint64_t member = mpich_comm_of(comm) + offset, value = peek(member, INT);
    return controls_result(member, INT, value, value + 1, accessor, comm->handle, (int)value + 1);
}

/* These members all come before the name. The device's part, which follows it, has copies of some. */
static void learn_members(const struct test_pattern *pattern)
{
    struct offset_search name = search_members(value_of(MPICH_COMMS_SIZE), 1);
    FOR_EACH_COMM (pattern, comm) {
        const char *object = (const char *)mpich_comm_of(comm);
        SEARCH_KEEP(&name, strncmp(object + at, comm->name, value_of(MPICH_COMMS_SIZE) - at) == 0);
    }
    uint64_t head = learn_unique(MPICH_COMM_NAME, &name);
    struct offset_search rank = search_members(head, INT), size = search_members(head, INT),
                         remote_size = search_members(head, INT), kind = search_members(head, INT);
    FOR_EACH_COMM (pattern, comm) {
        uint64_t object = mpich_comm_of(comm);
        search_value(&rank, object, comm->rank);
        search_value(&size, object, comm->local.size);
        search_value(&remote_size, object, comm->peers.size);
        search_value(&kind, object, comm->inter);
    }
    SEARCH_KEEP(&rank, is_read_by("PMPI_Comm_rank", pattern->comms, at));
    SEARCH_KEEP(&size, is_read_by("PMPI_Comm_size", pattern->comms, at));
    SEARCH_KEEP(&kind, is_read_by("PMPI_Comm_test_inter", pattern->comms, at));
    learn_unique(MPICH_COMM_RANK, &rank);
    learn_unique(MPICH_COMM_SIZE, &size);
    learn_unique(MPICH_COMM_REMOTE_SIZE, &remote_size);
    learn_unique(MPICH_COMM_KIND, &kind);
    learn_contexts(pattern, head);
}

enum group_side { LOCAL_OF_INTRA = 1, LOCAL_OF_INTER = 2, REMOTE_OF_INTER = 4 };

static bool group_fits(const struct test_comm *comm, bool remote)
{
    const struct test_group *group = remote ? &comm->peers : &comm->local;
    struct view_comm found = { .address = mpich_comm_of(comm),
                               .size = comm->local.size,
                               .remote_size = comm->inter ? comm->peers.size : 0 };
    struct scan *scan = scan_self();
    mpich_read_group(scan, &found, TEST_RANKS, remote);
    bool fits = !scan->damaged;
    for (int i = 0; fits && i < group->size; i++)
        fits = record_runs_at(found.runs.items, found.runs.count, i) == group->members[i];
    view_comm_clear(&found);
    return fits;
}

/* Whether the DLL reads the right groups if the item has this value. */
static bool groups_fit(const struct test_pattern *pattern, enum layout_item item, uint64_t value,
                       unsigned sides)
{
    learn_value(item, value);
    bool fit = true;
    FOR_EACH_COMM (pattern, comm) {
        if (fit && (sides & (comm->inter ? LOCAL_OF_INTER : LOCAL_OF_INTRA)))
            fit = group_fits(comm, false);
        if (fit && comm->inter && (sides & REMOTE_OF_INTER))
            fit = group_fits(comm, true);
    }
    return fit;
}

static bool learn_group_offset(const struct test_pattern *pattern, enum layout_item item, unsigned sides)
{
    struct offset_search offset = search_words(value_of(MPICH_COMMS_SIZE));
    SEARCH_KEEP(&offset, groups_fit(pattern, item, at, sides));
    return learn_if_unique(item, &offset);
}

/* MPICH has three ways to store a group. Each is a small struct that never changed while it was in use, so
 * only its offsets in the communicator are searched for. `usual` is the group that every communicator has,
 * and `other` is the second group of an intercommunicator. */
static const struct group_layout {
    bool ch3;
    enum layout_item usual, other, last;
    unsigned other_side;
    uint64_t members[6]; /* the values of the items after `other`, up to `last` */
} group_layouts[] = {
    { false, CH4_COMM_PEER_MAP, CH4_COMM_LOCAL_MAP, CH4_MAP_TABLE, LOCAL_OF_INTER, { 0, 4, 12, 16, 20, 32 } },
    { false,
      MPICH_COMM_GROUP,
      MPICH_COMM_REMOTE_GROUP,
      MPICH_GROUP_STRIDE,
      REMOTE_OF_INTER,
      { 16, 24, 24, 32 } },
    { true,
      CH3_COMM_PEER_CONNECTIONS,
      CH3_COMM_LOCAL_CONNECTIONS,
      CH3_CONNECTION_RANK,
      LOCAL_OF_INTER,
      { 16, 28 } },
};

static bool learn_group_layout(const struct test_pattern *pattern, const struct group_layout *layout)
{
    learn_value(layout->other, 0);
    for (enum layout_item item = layout->other + 1; item <= layout->last; item++)
        learn_value(item, layout->members[item - layout->other - 1]);
    bool fits = learn_group_offset(pattern, layout->usual, ~layout->other_side) &&
                learn_group_offset(pattern, layout->other, layout->other_side);
    if (!fits)
        forget_items(layout->usual, layout->last);
    return fits;
}

void learn_mpich_comms(const struct test_pattern *pattern, bool ch3)
{
    learn_pool();
    learn_members(pattern);
    for (size_t i = 0; i < sizeof group_layouts / sizeof *group_layouts; i++)
        if (group_layouts[i].ch3 == ch3 && learn_group_layout(pattern, &group_layouts[i]))
            return;
    fail("no offset fits the group of a communicator");
}
