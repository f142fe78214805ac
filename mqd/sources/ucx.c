#include "mqd/sources/ucx.h"

enum { MAX_ELEMENT_BYTES = 1 << 16 };

struct ucx_endpoint {
    uint64_t address;
    int world_rank;
};

bool ucx_can_read(const struct layout *layout)
{
    return layout_has(layout, UCX_POSTED_WILDCARDS, UCX_FIRST_FRAGMENT_BYTES);
}

static struct ucx_message *add_message(struct look *look, struct vector *messages, uint64_t tag)
{
    look->damaged |= messages->count == MAX_LIST_LENGTH;
    struct ucx_message *message = look_push(look, messages, sizeof *message);
    if (message)
        *message =
            (struct ucx_message){ .tag = tag, .mask = UINT64_MAX, .entry.detail.sources = MQSX_FROM_UCX };
    return message;
}

/* The last element's link is stale, so only the tail tells where the queue ends. */
static void read_posted_queue(struct look *look, uint64_t queue, struct vector *messages)
{
    uint64_t tail = look_word(look, queue, UCX_QUEUE_TAIL);
    struct walk walk = { 0 };
    for (uint64_t link = queue; link != tail;) {
        link = look_number(look, link, sizeof link);
        if (!look_step(look, &walk, link))
            return;
        uint64_t request = link - look_fact(look, UCX_RECEIVE_LINK);
        struct ucx_message *message = add_message(look, messages, look_word(look, request, UCX_RECEIVE_TAG));
        if (!message)
            return;
        message->order = look_word(look, request, UCX_RECEIVE_ORDER);
        message->mask = look_word(look, request, UCX_RECEIVE_MASK);
        message->entry.buffer = look_word(look, request, UCX_RECEIVE_BUFFER);
        message->entry.bytes = (int64_t)look_word(look, request, UCX_RECEIVE_BYTES);
    }
}

static void read_receives(struct look *look, uint64_t worker, struct vector *messages)
{
    read_posted_queue(look, worker + look_fact(look, UCX_POSTED_WILDCARDS), messages);
    uint64_t buckets = look_word(look, worker, UCX_POSTED_BUCKETS);
    for (size_t i = 0; i < UCX_BUCKETS && !look->damaged; i++)
        read_posted_queue(look, buckets + i * look_fact(look, UCX_BUCKET_SIZE), messages);
    look->damaged |= !vector_sort(messages, sizeof(struct ucx_message));
}

static void describe_arrival(struct look *look, uint64_t arrival, struct view_entry *entry)
{
    uint64_t header = arrival + look_fact(look, UCX_ARRIVAL_HEADER);
    unsigned flags = look_short(look, arrival, UCX_ARRIVAL_FLAGS);
    if (flags & (UCX_ARRIVAL_SYNCHRONOUS | UCX_ARRIVAL_RENDEZVOUS))
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    if (flags & UCX_ARRIVAL_RENDEZVOUS) {
        if (look->layout->known[UCX_RENDEZVOUS_BYTES])
            entry->bytes = (int64_t)look_word(look, header, UCX_RENDEZVOUS_BYTES);
        else
            entry->detail.flags |= MQSX_BYTES_UNREAD;
        return;
    }
    int64_t payload = look_short(look, arrival, UCX_ARRIVAL_PAYLOAD);
    int64_t arrived = look_int(look, arrival, UCX_ARRIVAL_LENGTH) - payload;
    look->damaged |= arrived < 0 || !(flags & UCX_ARRIVAL_EAGER);
    entry->detail.data = arrived ? header + payload : 0;
    entry->detail.data_bytes = arrived;
    if (flags & UCX_ARRIVAL_WHOLE)
        entry->bytes = arrived;
    else if (flags & UCX_ARRIVAL_OFFLOADED)
        entry->detail.flags |= MQSX_BYTES_UNREAD;
    else
        entry->bytes = (int64_t)look_word(look, header, UCX_FIRST_FRAGMENT_BYTES);
}

static void read_unexpected(struct look *look, uint64_t worker, struct vector *messages)
{
    uint64_t head = worker + look_fact(look, UCX_UNEXPECTED_LIST);
    struct walk walk = { 0 };
    for (uint64_t link = head;;) {
        uint64_t previous = link;
        link = look_word(look, previous, UCX_LINK_NEXT);
        look->damaged |= look_word(look, link, UCX_LINK_PREVIOUS) != previous;
        if (link == head || !look_step(look, &walk, link))
            return;
        uint64_t arrival = link - look_fact(look, UCX_ARRIVAL_LINK);
        struct ucx_message *message =
            add_message(look, messages, look_word(look, arrival, UCX_ARRIVAL_HEADER));
        if (message)
            describe_arrival(look, arrival, &message->entry);
    }
}

/* UCX has two generations of send protocols, and each keeps the buffer in members of its own. */
static void describe_send_buffer(struct look *look, uint64_t request, bool proto, struct view_entry *entry)
{
    enum fact buffer = proto ? UCX_PROTO_SEND_BUFFER : UCX_SEND_BUFFER;
    enum fact bytes = proto ? UCX_PROTO_SEND_BYTES : UCX_SEND_BYTES;
    enum fact datatype = proto ? UCX_PROTO_SEND_DATATYPE : UCX_SEND_DATATYPE;
    if (!layout_has(look->layout, buffer, datatype)) {
        entry->detail.flags |= MQSX_BYTES_UNREAD;
        return;
    }
    entry->buffer = look_word(look, request, buffer);
    entry->bytes = (int64_t)look_word(look, request, bytes);
    if (entry->bytes &&
        (look_short(look, request, datatype) & UCX_DATATYPE_CLASS) == UCX_DATATYPE_CONTIGUOUS) {
        entry->detail.data = entry->buffer;
        entry->detail.data_bytes = entry->bytes;
    }
}

static void read_request(struct look *look, uint64_t request, struct vector *messages)
{
    unsigned flags = look_int(look, request, UCX_REQUEST_FLAGS);
    bool tagged = flags & UCX_REQUEST_SEND_TAG, proto = flags & UCX_REQUEST_PROTO_SEND;
    if ((flags & UCX_REQUEST_COMPLETED) || !(tagged || (proto && (flags & UCX_REQUEST_CALLBACK))))
        return;
    struct ucx_message *message = add_message(look, messages, look_word(look, request, UCX_SEND_TAG));
    if (!message)
        return;
    message->endpoint = look_word(look, request, UCX_SEND_ENDPOINT);
    describe_send_buffer(look, request, proto, &message->entry);
    /* A send gets an id so that the receiver can answer it. */
    if (look_word(look, request, UCX_REQUEST_ID))
        message->entry.detail.flags |= MQSX_AWAITS_RECEIVER;
}

/* There is no list of sends, only the pool of all requests. An element in use points at its pool. */
static void read_sends(struct look *look, uint64_t worker, struct vector *messages)
{
    if (!layout_has(look->layout, UCX_REQUEST_POOL, UCX_SEND_TAG)) {
        look_fail(look, mqs_pending_sends, "the place where UCX keeps its sends could not be learned");
        return;
    }
    uint64_t pool = worker + look_fact(look, UCX_REQUEST_POOL);
    uint64_t data = look_word(look, pool, UCX_POOL_DATA);
    uint64_t size = look_word(look, data, UCX_POOL_ELEMENT_SIZE);
    uint64_t alignment = look_word(look, data, UCX_POOL_ALIGNMENT);
    if (size - 1 >= MAX_ELEMENT_BYTES || alignment - 1 >= MAX_ELEMENT_BYTES) {
        look->damaged = true;
        return;
    }
    uint64_t stride = (size + alignment - 1) / alignment * alignment;
    struct walk chunks = { 0 }, elements = { 0 };
    for (uint64_t chunk = look_word(look, data, UCX_POOL_CHUNKS); chunk && look_step(look, &chunks, chunk);
         chunk = look_word(look, chunk, UCX_CHUNK_NEXT)) {
        uint64_t element = look_word(look, chunk, UCX_CHUNK_ELEMENTS);
        uint32_t count = look_int(look, chunk, UCX_CHUNK_COUNT);
        for (; count > 0 && look_step(look, &elements, element); count--, element += stride)
            if (look_number(look, element, sizeof pool) == pool)
                read_request(look, element + look_fact(look, UCX_ELEMENT_REQUEST), messages);
    }
}

struct vector ucx_read(struct look *look, uint64_t worker, int op_class)
{
    struct vector messages = { 0 };
    if (op_class == mqs_pending_receives)
        read_receives(look, worker, &messages);
    else if (op_class == mqs_unexpected_messages)
        read_unexpected(look, worker, &messages);
    else
        read_sends(look, worker, &messages);
    if (look->damaged)
        vector_clear(&messages);
    return messages;
}

void ucx_add_endpoint(struct look *look, struct vector *endpoints, uint64_t address, int world_rank)
{
    struct ucx_endpoint *endpoint = address ? look_push(look, endpoints, sizeof *endpoint) : NULL;
    if (endpoint)
        *endpoint = (struct ucx_endpoint){ address, world_rank };
}

void ucx_sort_endpoints(struct look *look, struct vector *endpoints)
{
    look->damaged |= !vector_sort(endpoints, sizeof(struct ucx_endpoint));
}

int ucx_receiver_of(const struct ucx_message *message, const struct vector *endpoints)
{
    const struct ucx_endpoint *found = vector_find(endpoints, sizeof *found, message->endpoint);
    return found ? found->world_rank : RECORD_NONE;
}
