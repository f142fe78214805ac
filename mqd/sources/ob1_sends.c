/* The sends of Open MPI's pml ob1. It has no list of them, only the pool from which their requests come. */
#include "mqd/sources/ompi.h"

enum { MAX_ITEM_BYTES = 1 << 16, MAX_CHUNK_HEADER_BYTES = 256 };

struct pool {
    uint64_t item_class;
    uint64_t alignment;
    uint64_t stride;
    uint64_t items_left;
};

static void find_contents(struct look *look, uint64_t request, struct view_entry *entry)
{
    uint64_t type = look_word(look, request, OB1_REQUEST_TYPE);
    if (entry->bytes && (look_short(look, type, OMPI_TYPE_FLAGS) & OMPI_TYPE_NO_GAPS)) {
        entry->detail.data = entry->buffer + look_word(look, type, OMPI_TYPE_START);
        entry->detail.data_bytes = entry->bytes;
    }
}

static void read_request(struct look *look, uint64_t request)
{
    if (look_int(look, request, OB1_REQUEST_STATE) == OB1_STATE_FREE ||
        look_int(look, request, OB1_REQUEST_DONE))
        return;
    uint64_t address = look_word(look, request, OB1_REQUEST_COMM);
    struct view_comm *comm = ompi_find_comm(look, look_int(look, address, OMPI_COMM_INDEX));
    struct view_entry entry = ob1_describe_request(look, request);
    uint64_t peer = comm && comm->address == address ? ob1_peer(look, comm, entry.local_peer) : 0;
    if (!peer) {
        look->damaged = true;
        return;
    }
    /* Sequence numbers wrap, so count back from the peer's newest. */
    entry.order = (uint16_t)(look_short(look, request, OB1_REQUEST_SEQUENCE) -
                             look_short(look, peer, OB1_PEER_SENT) - 1);
    /* A buffered send has returned, and the program may have filled its buffer anew. */
    int mode = look_int(look, request, OB1_SEND_MODE);
    if (mode != OB1_MODE_BUFFERED) {
        find_contents(look, request, &entry);
        if (mode == OB1_MODE_SYNCHRONOUS || look_int(look, request, OB1_SEND_ANSWERS_DUE) ||
            look_word(look, request, OB1_SEND_OFFER))
            entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    }
    look_add_entry(look, comm, comm->context, mqs_pending_sends, &entry);
}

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
        read_request(look, item);
    }
}

void ob1_read_sends(struct look *look)
{
    if (!layout_has(look->layout, OMPI_OBJECT_CLASS, OB1_SEND_OFFER)) {
        look_fail(look, mqs_pending_sends, "the place where Open MPI keeps its sends could not be learned");
        return;
    }
    uint64_t address = ompi_symbol(look, "mca_pml_base_send_requests");
    uint64_t size = look_word(look, address, OMPI_POOL_ITEM_SIZE);
    struct pool pool = { .item_class = look_word(look, address, OMPI_POOL_CLASS),
                         .alignment = look_word(look, address, OMPI_POOL_ALIGNMENT),
                         .items_left = look_word(look, address, OMPI_POOL_ITEMS) };
    if (size - 1 >= MAX_ITEM_BYTES || pool.alignment - 1 >= MAX_ITEM_BYTES ||
        pool.items_left > MAX_LIST_LENGTH) {
        look->damaged = true;
    } else {
        pool.stride = (size + pool.alignment - 1) / pool.alignment * pool.alignment;
        struct ompi_list chunks = ompi_list_at(look, address + look_fact(look, OMPI_POOL_CHUNKS));
        while (ompi_list_next(look, &chunks))
            read_chunk(look, &pool, chunks.item);
        look->damaged |= pool.items_left != 0;
    }
    look_end_walk(look, mqs_pending_sends);
}
