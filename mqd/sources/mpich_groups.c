/* Reads the members of an MPICH communicator. ch3, ch4 before MPICH 5, and MPICH 5 store them differently. */
#include "mqd/sources/mpich.h"

/* The modes of ch4's maps from ranks to processes. The odd numbers are the same for intracommunicators. */
enum { CH4_OFFSET = 2, CH4_STRIDE = 4, CH4_BLOCKS = 6, CH4_TABLE = 8, CH4_WORLDS = 10 };

struct group_scan {
    struct scan *scan;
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

bool mpich_can_read_groups(const struct layout *layout)
{
    return has_groups(layout) || has_maps(layout) ||
           layout_has(layout, CH3_COMM_PEER_CONNECTIONS, CH3_CONNECTION_RANK);
}

/* The processes of other worlds have numbers beyond those of our own. */
static void add_run(const struct group_scan *group, uint64_t first, int64_t stride, int count)
{
    uint64_t last = first + (uint64_t)stride * (count - 1), limit = group->world_size;
    bool ours = first < limit && last < limit &&
                (count == 1 || (stride < group->world_size && stride > -group->world_size));
    scan_add_members(group->scan, group->comm, ours ? (int)first : RECORD_NONE, (int)stride, count);
}

static void add_table(const struct group_scan *group, uint64_t table, size_t width)
{
    for (int i = 0; i < group->size && !group->scan->damaged; i++)
        add_run(group, scan_number(group->scan, table + i * width, width), 0, 1);
}

static void read_group(const struct group_scan *group, uint64_t object)
{
    struct scan *scan = group->scan;
    scan->damaged |= !mpich_is_a(scan, object, MPICH_KIND_GROUP);
    if ((uint8_t)scan_short(scan, object, MPICH_GROUP_HAS_TABLE))
        add_table(group, scan_word(scan, object, MPICH_GROUP_TABLE), sizeof(uint64_t));
    else
        add_run(group, scan_word(scan, object, MPICH_GROUP_FIRST),
                (int64_t)scan_word(scan, object, MPICH_GROUP_STRIDE), group->size);
}

/* A table that spans worlds holds pairs of a world and a rank in it. */
static void add_table_of_worlds(const struct group_scan *group, uint64_t table)
{
    for (int i = 0; i < group->size && !group->scan->damaged; i++) {
        uint64_t pair = scan_number(group->scan, table + i * sizeof pair, sizeof pair);
        add_run(group, (uint32_t)pair ? UINT64_MAX : pair >> 32, 0, 1);
    }
}

static void read_map(const struct group_scan *group, uint64_t map)
{
    struct scan *scan = group->scan;
    int mode = scan_int(scan, map, CH4_MAP_MODE);
    int64_t first = scan_int(scan, map, CH4_MAP_FIRST), stride = scan_int(scan, map, CH4_MAP_STRIDE);
    int block = scan_int(scan, map, CH4_MAP_BLOCK);
    if (mode == CH4_WORLDS)
        add_table_of_worlds(group, scan_word(scan, map, CH4_MAP_TABLE));
    else if (mode < 0 || mode > CH4_WORLDS || scan_int(scan, map, CH4_MAP_WORLD) != 0)
        add_run(group, UINT64_MAX, 0, group->size);
    else if (mode >= CH4_TABLE)
        add_table(group, scan_word(scan, map, CH4_MAP_TABLE), sizeof(int32_t));
    else if (mode < CH4_BLOCKS)
        add_run(group, mode < CH4_OFFSET ? 0 : first, mode < CH4_STRIDE ? 1 : stride, group->size);
    else if (block <= 0)
        scan->damaged = true;
    else
        for (int64_t done = 0; done < group->size; done += block, first += stride)
            add_run(group, first, 1, group->size - done < block ? group->size - done : block);
}

static void read_connections(const struct group_scan *group, uint64_t connections)
{
    struct scan *scan = group->scan;
    for (int i = 0; i < group->size && !scan->damaged; i++) {
        uint64_t connection = scan_word(scan, connections + i * sizeof connection, CH3_CONNECTIONS_TABLE);
        add_run(group, scan_int(scan, connection, CH3_CONNECTION_RANK), 0, 1);
    }
}

void mpich_read_group(struct scan *scan, struct view_comm *comm, int world_size, bool remote)
{
    struct group_scan group = { scan, comm, remote ? comm->remote_size : comm->size, world_size };
    bool peers = remote || comm->remote_size == 0;
    enum layout_item member = has_groups(scan->layout) ? (remote ? MPICH_COMM_REMOTE_GROUP : MPICH_COMM_GROUP)
                              : peers                  ? CH3_COMM_PEER_CONNECTIONS
                                                       : CH3_COMM_LOCAL_CONNECTIONS;
    if (!has_groups(scan->layout) && has_maps(scan->layout)) {
        read_map(&group, comm->address + scan_item(scan, peers ? CH4_COMM_PEER_MAP : CH4_COMM_LOCAL_MAP));
        return;
    }
    uint64_t object = scan_word(scan, comm->address, member);
    if (!object) /* the communicator is still being created */
        add_run(&group, UINT64_MAX, 0, group.size);
    else if (has_groups(scan->layout))
        read_group(&group, object);
    else
        read_connections(&group, object);
}
