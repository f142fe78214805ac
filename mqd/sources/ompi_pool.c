/* The pools from which Open MPI takes its requests and its fragments. */
#include "mqd/sources/ompi.h"

enum { MAX_ITEM_BYTES = 1 << 16, MAX_CHUNK_HEADER_BYTES = 256 };

struct pool {
    uint64_t item_class;
    uint64_t alignment;
    uint64_t stride;
    uint64_t items_left;
    void (*visit)(struct look *look, uint64_t item);
};

/* The end of a chunk may be the end of its mapping, which is no damage. */
static bool is_item(struct look *look, const struct pool *pool, uint64_t address)
{
    bool damaged = look->damaged;
    uint64_t item_class = look_word(look, address, OMPI_OBJECT_CLASS);
    look->damaged = damaged;
    return item_class == pool->item_class;
}

/* A chunk does not say how many items follow its header, but each starts with its class. */
static void read_chunk(struct look *look, struct pool *pool, uint64_t chunk)
{
    uint64_t item = (chunk / pool->alignment + 1) * pool->alignment;
    while (item - chunk < MAX_CHUNK_HEADER_BYTES && !is_item(look, pool, item))
        item += pool->alignment;
    for (; !look->damaged && is_item(look, pool, item); item += pool->stride) {
        look->damaged |= pool->items_left-- == 0;
        pool->visit(look, item);
    }
}

void ompi_visit_pool(struct look *look, uint64_t address, void (*visit)(struct look *look, uint64_t item))
{
    uint64_t size = look_word(look, address, OMPI_POOL_ITEM_SIZE);
    struct pool pool = { .item_class = look_word(look, address, OMPI_POOL_CLASS),
                         .alignment = look_word(look, address, OMPI_POOL_ALIGNMENT),
                         .items_left = look_word(look, address, OMPI_POOL_ITEMS),
                         .visit = visit };
    if (size - 1 >= MAX_ITEM_BYTES || pool.alignment - 1 >= MAX_ITEM_BYTES ||
        pool.items_left > MAX_LIST_LENGTH) {
        look->damaged = true;
        return;
    }
    pool.stride = (size + pool.alignment - 1) / pool.alignment * pool.alignment;
    struct ompi_list chunks = ompi_list_at(look, address + look_fact(look, OMPI_POOL_CHUNKS));
    while (ompi_list_next(look, &chunks))
        read_chunk(look, &pool, chunks.item);
    look->damaged |= pool.items_left != 0;
}
