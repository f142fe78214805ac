/* The members of an MPICH communicator. ch3, ch4 before MPICH 5, and MPICH 5 each keep them their own way. */
#include "mqd/sources/mpich.h"

struct group {
    struct look *look;
    struct view_comm *comm;
    int size;
    int world_size;
};

static bool has_groups(const struct layout *layout)
{
    return layout_has(layout, MPICH_COMM_GROUP, MPICH_GROUP_STRIDE);
}

static bool has_maps(const struct layout *layout)
{
    return layout_has(layout, CH4_COMM_PEER_MAP, CH4_MAP_TABLE);
}

static bool has_connections(const struct layout *layout)
{
    return layout_has(layout, CH3_COMM_PEER_CONNECTIONS, CH3_CONNECTION_RANK);
}

bool mpich_can_read_groups(const struct layout *layout)
{
    return has_groups(layout) || has_maps(layout) || has_connections(layout);
}

/* The processes of other worlds have numbers beyond those of our own. */
static void add_run(const struct group *group, uint64_t first, int64_t stride, int count)
{
    uint64_t last = first + (uint64_t)stride * (count - 1), limit = group->world_size;
    bool ours = first < limit && last < limit &&
                (count == 1 || (stride < group->world_size && stride > -group->world_size));
    look_add_members(group->look, group->comm, ours ? (int)first : RECORD_NONE, (int)stride, count);
}

static void add_table(const struct group *group, uint64_t table, size_t width)
{
    for (int i = 0; i < group->size && !group->look->damaged; i++)
        add_run(group, look_number(group->look, table + i * width, width), 0, 1);
}

static void read_group(const struct group *group, uint64_t object)
{
    struct look *look = group->look;
    look->damaged |= !mpich_is_a(look, object, MPICH_KIND_GROUP);
    if ((uint8_t)look_short(look, object, MPICH_GROUP_HAS_TABLE))
        add_table(group, look_word(look, object, MPICH_GROUP_TABLE), sizeof(uint64_t));
    else
        add_run(group, look_word(look, object, MPICH_GROUP_FIRST),
                (int64_t)look_word(look, object, MPICH_GROUP_STRIDE), group->size);
}

/* A table that spans worlds holds pairs of a world and a rank in it. */
static void add_table_of_worlds(const struct group *group, uint64_t table)
{
    for (int i = 0; i < group->size && !group->look->damaged; i++) {
        uint64_t pair = look_number(group->look, table + i * sizeof pair, sizeof pair);
        add_run(group, (uint32_t)pair ? UINT64_MAX : pair >> 32, 0, 1);
    }
}

static void read_map(const struct group *group, uint64_t map)
{
    struct look *look = group->look;
    int mode = look_int(look, map, CH4_MAP_MODE);
    int64_t first = look_int(look, map, CH4_MAP_FIRST), stride = look_int(look, map, CH4_MAP_STRIDE);
    int block = look_int(look, map, CH4_MAP_BLOCK);
    if (mode == CH4_WORLDS)
        add_table_of_worlds(group, look_word(look, map, CH4_MAP_TABLE));
    else if (mode < 0 || mode > CH4_WORLDS || look_int(look, map, CH4_MAP_WORLD) != 0)
        add_run(group, UINT64_MAX, 0, group->size);
    else if (mode >= CH4_TABLE)
        add_table(group, look_word(look, map, CH4_MAP_TABLE), sizeof(int32_t));
    else if (mode < CH4_BLOCKS)
        add_run(group, mode < CH4_OFFSET ? 0 : first, mode < CH4_STRIDE ? 1 : stride, group->size);
    else if (block <= 0)
        look->damaged = true;
    else
        for (int64_t done = 0; done < group->size; done += block, first += stride)
            add_run(group, first, 1, group->size - done < block ? group->size - done : block);
}

static void read_connections(const struct group *group, uint64_t connections)
{
    struct look *look = group->look;
    for (int i = 0; i < group->size && !look->damaged; i++) {
        uint64_t connection = look_word(look, connections + i * sizeof connection, CH3_CONNECTIONS_TABLE);
        add_run(group, look_int(look, connection, CH3_CONNECTION_RANK), 0, 1);
    }
}

void mpich_read_group(struct look *look, struct view_comm *comm, int world_size, bool remote)
{
    struct group group = { look, comm, remote ? comm->remote_size : comm->size, world_size };
    bool peers = remote || comm->remote_size == 0;
    enum fact member = has_groups(look->layout) ? (remote ? MPICH_COMM_REMOTE_GROUP : MPICH_COMM_GROUP)
                       : peers                  ? CH3_COMM_PEER_CONNECTIONS
                                                : CH3_COMM_LOCAL_CONNECTIONS;
    if (!has_groups(look->layout) && has_maps(look->layout)) {
        read_map(&group, comm->address + look_fact(look, peers ? CH4_COMM_PEER_MAP : CH4_COMM_LOCAL_MAP));
        return;
    }
    uint64_t object = look_word(look, comm->address, member);
    if (!object) /* it is still being made */
        add_run(&group, UINT64_MAX, 0, group.size);
    else if (has_groups(look->layout))
        read_group(&group, object);
    else
        read_connections(&group, object);
}
