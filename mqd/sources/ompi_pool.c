/* Walks the pools from which Open MPI allocates its requests and its fragments. */
#include "mqd/sources/ompi.h"

enum { MAX_ITEM_BYTES = 1 << 16, MAX_CHUNK_HEADER_BYTES = 256 };

struct pool_scan {
    uint64_t item_class;
    uint64_t alignment;
    uint64_t stride;
    uint64_t items_left;
    void (*visit)(struct scan *scan, uint64_t item);
};

/* A chunk may end where its mapping does, so a failed read here is not damage. */
static bool is_item(struct scan *scan, const struct pool_scan *pool, uint64_t address)
{
    bool damaged = scan->damaged;
    uint64_t item_class = scan_word(scan, address, OMPI_OBJECT_CLASS);
    scan->damaged = damaged;
    return item_class == pool->item_class;
}

/* A chunk does not say how many items follow its header, but each starts with its class. */
static void read_chunk(struct scan *scan, struct pool_scan *pool, uint64_t chunk)
{
    uint64_t item = (chunk / pool->alignment + 1) * pool->alignment;
    while (item - chunk < MAX_CHUNK_HEADER_BYTES && !is_item(scan, pool, item))
        item += pool->alignment;
    for (; !scan->damaged && is_item(scan, pool, item); item += pool->stride) {
        scan->damaged |= pool->items_left-- == 0;
        pool->visit(scan, item);
    }
}

void ompi_visit_pool(struct scan *scan, uint64_t address, void (*visit)(struct scan *scan, uint64_t item))
{
    uint64_t size = scan_word(scan, address, OMPI_POOL_ITEM_SIZE);
    struct pool_scan pool = { .item_class = scan_word(scan, address, OMPI_POOL_CLASS),
                              .alignment = scan_word(scan, address, OMPI_POOL_ALIGNMENT),
                              .items_left = scan_word(scan, address, OMPI_POOL_COUNT),
                              .visit = visit };
    if (size - 1 >= MAX_ITEM_BYTES || pool.alignment - 1 >= MAX_ITEM_BYTES ||
        pool.items_left > MAX_LIST_LENGTH) {
        scan->damaged = true;
        return;
    }
    pool.stride = (size + pool.alignment - 1) / pool.alignment * pool.alignment;
    struct ompi_list chunks = ompi_list_at(scan, address + scan_item(scan, OMPI_POOL_CHUNKS));
    while (ompi_list_next(scan, &chunks))
        read_chunk(scan, &pool, chunks.item);
    scan->damaged |= pool.items_left != 0;
}
