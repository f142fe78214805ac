/* Finds MPICH's objects. It keeps each kind in one static array, and then in blocks on the heap. */
#include "mqd/sources/mpich.h"

enum { BLOCK_SLOTS = 1 << MPICH_BLOCK_SHIFT, MAX_BLOCKS = 8192 };

const struct mpich_pool mpich_comms = { MPICH_KIND_COMM, MPICH_COMMS_DIRECT, MPICH_COMMS_INDIRECT,
                                        MPICH_COMMS_SIZE };
const struct mpich_pool mpich_datatypes = { MPICH_KIND_DATATYPE, MPICH_DATATYPES_DIRECT,
                                            MPICH_DATATYPES_INDIRECT, MPICH_DATATYPES_SIZE };
const struct mpich_pool mpich_requests = { MPICH_KIND_REQUEST, MPICH_REQUESTS_DIRECT, MPICH_REQUESTS_INDIRECT,
                                           MPICH_REQUESTS_SIZE };

static uint64_t block_address(struct scan *scan, const struct mpich_pool *pool, uint32_t block)
{
    uint64_t table = scan_word(scan, 0, pool->indirect);
    return table ? scan_number(scan, table + block * sizeof table, sizeof table) : 0;
}

uint64_t mpich_object(struct scan *scan, const struct mpich_pool *pool, uint32_t handle)
{
    uint32_t index = handle % (1U << MPICH_KIND_SHIFT);
    uint64_t array = handle >> MPICH_STORAGE_SHIFT == MPICH_DIRECT
                         ? scan_item(scan, pool->direct)
                         : block_address(scan, pool, index / BLOCK_SLOTS);
    uint64_t object = array + index % BLOCK_SLOTS * scan_item(scan, pool->size);
    scan->damaged |= (uint32_t)scan_int(scan, object, MPICH_OBJECT_HANDLE) != handle;
    return object;
}

/* Every slot holds its own handle, in use or not, so the array ends where the handles stop counting up. Its
 * length is a power of two and at least 8, so any other length means that it was overwritten. */
static void add_array(struct scan *scan, const struct mpich_pool *pool, uint64_t array, uint32_t first_handle,
                      struct vector *objects)
{
    for (uint32_t slots = 0; slots < BLOCK_SLOTS && !scan->damaged; slots++) {
        uint64_t object = array + slots * scan_item(scan, pool->size);
        if ((uint32_t)scan_int(scan, object, MPICH_OBJECT_HANDLE) != first_handle + slots) {
            bool unused = slots == 0 && first_handle >> MPICH_STORAGE_SHIFT == MPICH_DIRECT;
            scan->damaged = !unused && (slots < 8 || (slots & (slots - 1)));
            return;
        }
        if (scan_int(scan, object, MPICH_OBJECT_REFERENCES) > 0)
            scan_append(scan, objects, &object, sizeof object);
    }
}

struct vector mpich_live_objects(struct scan *scan, const struct mpich_pool *pool)
{
    struct vector objects = { 0 };
    add_array(scan, pool, scan_item(scan, pool->direct), mpich_handle(MPICH_DIRECT, pool->kind, 0), &objects);
    uint64_t array;
    for (uint32_t block = 0;
         block < MAX_BLOCKS && !scan->damaged && (array = block_address(scan, pool, block)); block++)
        add_array(scan, pool, array, mpich_handle(MPICH_INDIRECT, pool->kind, block * BLOCK_SLOTS), &objects);
    return objects;
}
