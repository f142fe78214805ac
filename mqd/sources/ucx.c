#include "mqd/sources/ucx.h"

enum { MAX_ELEMENT_BYTES = 1 << 16 };

const struct queue_source ucx_source = {
    .netmod = { ch4_ucx_can_read, ch4_ucx_read },
    .pml = { ompi_ucx_can_read, ompi_ucx_read },
    PML_NAME("ucx"),
    .library = "libucp",
    .helper_libraries = "libuc[st]",
    .settings = "UCX_*",
    .anchor = "ucp_tag_recv_nb",
};

bool ucx_can_read(const struct layout *layout)
{
    return layout_has(layout, UCX_POSTED_WILDCARDS, UCX_FIRST_FRAGMENT_BYTES);
}

static struct ucx_message *add_message(struct scan *scan, struct vector *messages, uint64_t tag)
{
    scan->damaged |= messages->count == MAX_LIST_LENGTH;
    struct ucx_message message = { .tag = tag, .mask = UINT64_MAX, .entry.detail.sources = MQSX_FROM_UCX };
    return scan_append(scan, messages, &message, sizeof message);
}

/* The last element's link is stale, so only the tail tells where the queue ends. */
static void read_posted_queue(struct scan *scan, uint64_t queue, struct vector *messages)
{
    uint64_t tail = scan_word(scan, queue, UCX_QUEUE_TAIL);
    struct list_guard guard = { 0 };
    for (uint64_t link = queue; link != tail;) {
        link = scan_number(scan, link, sizeof link);
        if (!scan_step(scan, &guard, link))
            return;
        uint64_t request = link - scan_item(scan, UCX_RECEIVE_LINK);
        struct ucx_message *message = add_message(scan, messages, scan_word(scan, request, UCX_RECEIVE_TAG));
        if (!message)
            return;
        message->order = scan_word(scan, request, UCX_RECEIVE_ORDER);
        message->entry.detail.sequence = message->order;
        message->mask = scan_word(scan, request, UCX_RECEIVE_MASK);
        message->entry.buffer = scan_word(scan, request, UCX_RECEIVE_BUFFER);
        message->entry.bytes = (int64_t)scan_word(scan, request, UCX_RECEIVE_BYTES);
    }
}

static void read_receives(struct scan *scan, uint64_t worker, struct vector *messages)
{
    read_posted_queue(scan, worker + scan_item(scan, UCX_POSTED_WILDCARDS), messages);
    uint64_t buckets = scan_word(scan, worker, UCX_POSTED_BUCKETS);
    for (size_t i = 0; i < UCX_BUCKETS && !scan->damaged; i++)
        read_posted_queue(scan, buckets + i * scan_item(scan, UCX_BUCKET_SIZE), messages);
    scan->damaged |= !vector_sort(messages, sizeof(struct ucx_message));
}

static void describe_unexpected(struct scan *scan, uint64_t descriptor, struct view_entry *entry)
{
    uint64_t header = descriptor + scan_item(scan, UCX_DESC_HEADER);
    unsigned flags = scan_short(scan, descriptor, UCX_DESC_FLAGS);
    if (flags & (UCX_DESC_SYNCHRONOUS | UCX_DESC_RENDEZVOUS))
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    if (flags & UCX_DESC_RENDEZVOUS) {
        if (scan->layout->known[UCX_RENDEZVOUS_BYTES])
            entry->bytes = (int64_t)scan_word(scan, header, UCX_RENDEZVOUS_BYTES);
        else
            entry->detail.flags |= MQSX_BYTES_UNREAD;
        return;
    }
    int64_t payload = scan_short(scan, descriptor, UCX_DESC_PAYLOAD);
    int64_t arrived = scan_int(scan, descriptor, UCX_DESC_LENGTH) - payload;
    scan->damaged |= arrived < 0 || !(flags & UCX_DESC_EAGER);
    entry->detail.data = arrived ? header + payload : 0;
    entry->detail.data_bytes = arrived;
    if (flags & UCX_DESC_UNFRAGMENTED)
        entry->bytes = arrived;
    else if (flags & UCX_DESC_OFFLOADED)
        entry->detail.flags |= MQSX_BYTES_UNREAD;
    else
        entry->bytes = (int64_t)scan_word(scan, header, UCX_FIRST_FRAGMENT_BYTES);
}

static void read_unexpected(struct scan *scan, uint64_t worker, struct vector *messages)
{
    uint64_t head = worker + scan_item(scan, UCX_UNEXPECTED_LIST);
    struct list_guard guard = { 0 };
    for (uint64_t link = head;;) {
        uint64_t previous = link;
        link = scan_word(scan, previous, UCX_LINK_NEXT);
        scan->damaged |= scan_word(scan, link, UCX_LINK_PREVIOUS) != previous;
        if (link == head || !scan_step(scan, &guard, link))
            return;
        uint64_t descriptor = link - scan_item(scan, UCX_DESC_LINK);
        struct ucx_message *message =
            add_message(scan, messages, scan_word(scan, descriptor, UCX_DESC_HEADER));
        if (message)
            describe_unexpected(scan, descriptor, &message->entry);
    }
}

/* UCX has two generations of send protocols, and each keeps the buffer in members of its own. */
static void describe_send_buffer(struct scan *scan, uint64_t request, bool proto, struct view_entry *entry)
{
    enum layout_item buffer = proto ? UCX_PROTO_SEND_BUFFER : UCX_SEND_BUFFER;
    enum layout_item bytes = proto ? UCX_PROTO_SEND_BYTES : UCX_SEND_BYTES;
    enum layout_item datatype = proto ? UCX_PROTO_SEND_DATATYPE : UCX_SEND_DATATYPE;
    if (!layout_has(scan->layout, buffer, datatype)) {
        entry->detail.flags |= MQSX_BYTES_UNREAD;
        return;
    }
    entry->buffer = scan_word(scan, request, buffer);
    entry->bytes = (int64_t)scan_word(scan, request, bytes);
    if (entry->bytes &&
        (scan_short(scan, request, datatype) & UCX_DATATYPE_CLASS) == UCX_DATATYPE_CONTIGUOUS) {
        entry->detail.data = entry->buffer;
        entry->detail.data_bytes = entry->bytes;
    }
}

static void read_request(struct scan *scan, uint64_t request, struct vector *messages)
{
    unsigned flags = scan_int(scan, request, UCX_REQUEST_FLAGS);
    bool tagged = flags & UCX_REQUEST_SEND_TAG, proto = flags & UCX_REQUEST_PROTO_SEND;
    if ((flags & UCX_REQUEST_COMPLETED) || !(tagged || (proto && (flags & UCX_REQUEST_CALLBACK))))
        return;
    struct ucx_message *message = add_message(scan, messages, scan_word(scan, request, UCX_SEND_TAG));
    if (!message)
        return;
    message->endpoint = scan_word(scan, request, UCX_SEND_ENDPOINT);
    describe_send_buffer(scan, request, proto, &message->entry);
    /* A send gets an id so that the receiver can answer it. */
    if (scan_word(scan, request, UCX_REQUEST_ID))
        message->entry.detail.flags |= MQSX_AWAITS_RECEIVER;
}

/* There is no list of sends, only the pool of all requests. An element in use points at its pool. */
static void read_sends(struct scan *scan, uint64_t worker, struct vector *messages)
{
    if (!layout_has(scan->layout, UCX_REQUEST_POOL, UCX_SEND_TAG)) {
        scan_mark_unknown(scan, mqs_pending_sends,
                          "the place where UCX keeps its sends could not be learned");
        return;
    }
    uint64_t pool = worker + scan_item(scan, UCX_REQUEST_POOL);
    uint64_t data = scan_word(scan, pool, UCX_POOL_DATA);
    uint64_t size = scan_word(scan, data, UCX_POOL_ELEMENT_SIZE);
    uint64_t alignment = scan_word(scan, data, UCX_POOL_ALIGNMENT);
    if (size - 1 >= MAX_ELEMENT_BYTES || alignment - 1 >= MAX_ELEMENT_BYTES) {
        scan->damaged = true;
        return;
    }
    uint64_t stride = (size + alignment - 1) / alignment * alignment;
    struct list_guard chunks = { 0 }, elements = { 0 };
    for (uint64_t chunk = scan_word(scan, data, UCX_POOL_CHUNKS); chunk && scan_step(scan, &chunks, chunk);
         chunk = scan_word(scan, chunk, UCX_CHUNK_NEXT)) {
        uint64_t element = scan_word(scan, chunk, UCX_CHUNK_ELEMENTS);
        uint32_t count = scan_int(scan, chunk, UCX_CHUNK_COUNT);
        for (; count > 0 && scan_step(scan, &elements, element); count--, element += stride)
            if (scan_number(scan, element, sizeof pool) == pool)
                read_request(scan, element + scan_item(scan, UCX_ELEMENT_REQUEST), messages);
    }
}

struct vector ucx_read_incoming(struct scan *scan, uint64_t worker, int op_class, ucx_decode_fn *decode)
{
    struct vector messages = { 0 };
    (op_class == mqs_pending_receives ? read_receives : read_unexpected)(scan, worker, &messages);
    if (scan->damaged)
        vector_clear(&messages);
    VECTOR_FOR_EACH (struct ucx_message, message, messages)
        decode(message);
    return messages;
}

struct vector ucx_read_sends(struct scan *scan, uint64_t worker, ucx_decode_fn *decode,
                             void (*add_endpoints)(struct scan *scan, struct map *endpoints))
{
    struct vector sends = { 0 };
    struct map endpoints = { 0 };
    read_sends(scan, worker, &sends);
    if (sends.count && !scan->damaged)
        add_endpoints(scan, &endpoints);
    if (scan->damaged)
        vector_clear(&sends);
    size_t rank;
    VECTOR_FOR_EACH (struct ucx_message, send, sends) {
        decode(send);
        send->receiver = map_get(&endpoints, send->endpoint, &rank) ? (int)rank : RECORD_NONE;
    }
    map_clear(&endpoints);
    return sends;
}

void ucx_add_endpoint(struct scan *scan, struct map *endpoints, uint64_t address, int world_rank)
{
    scan->damaged |= address && world_rank >= 0 && !map_put(endpoints, address, world_rank);
}

void ucx_mark_lost_envelope(struct scan *scan)
{
    scan_mark_partial(scan, mqs_pending_sends,
                      "UCX has a transfer in progress whose envelope it no longer keeps");
}
