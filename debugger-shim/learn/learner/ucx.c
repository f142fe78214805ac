#include "learn/learner/ucx.h"

#include "learn/learner/learner.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/ucx.h"

enum { OBJECT_BYTES = 1024 };

struct ucx_search {
    const struct test_pattern *pattern;
    uint64_t worker;
    uint64_t request_size; /* a handle points just past UCX's request */
};

static bool is_receive(const struct test_operation *operation)
{
    return operation->is_receive && operation->posted.handle;
}

static bool is_send(const struct test_operation *operation)
{
    return operation->is_send && operation->synchronous && operation->posted.handle;
}

static uint64_t request_of(const struct ucx_search *ucx, const struct test_operation *operation)
{
    return operation->posted.handle - ucx->request_size;
}

static struct offset_search request_words(const struct ucx_search *ucx)
{
    return search_words(ucx->request_size);
}

/* The word before each request points at the pool, which is a member of the worker. */
static void learn_request_size(struct ucx_search *ucx, const struct test_operation *first)
{
    struct offset_search size = search_words(OBJECT_BYTES);
    SEARCH_KEEP(&size, peek_word(first->posted.handle - at - WORD) - ucx->worker - 1 < UCX_WORKER_BYTES);
    FOR_EACH_OPERATION (ucx->pattern, operation)
        if (is_receive(operation) || is_send(operation))
            SEARCH_KEEP(&size, peek_word(operation->posted.handle - at - WORD) ==
                                   peek_word(first->posted.handle - at - WORD));
    /* Any further candidates belong to the elements before this one. */
    if (!search_end(&size, &ucx->request_size, 1))
        fail("no offset fits %s", layout_item_name(UCX_REQUEST_POOL));
    learn_value(UCX_ELEMENT_REQUEST, WORD);
    learn_value(UCX_REQUEST_POOL, peek_word(request_of(ucx, first) - WORD) - ucx->worker);
}

static bool queue_contains(uint64_t queue, uint64_t link)
{
    uint64_t tail = peek_word(queue + WORD), node = queue;
    for (int steps = 0; node && node != tail && node != link && steps < TEST_OPERATIONS; steps++)
        node = peek_word(node);
    return node == link;
}

/* Returns the size of a bucket, or 0 if these are not the buckets of receives. Nearly all buckets are empty,
 * and an empty queue's tail points at its head. */
static uint64_t bucket_size(uint64_t buckets)
{
    enum { LARGEST = 64, TRIED = 32 };
    for (uint64_t size = 2 * WORD; size <= LARGEST; size += WORD) {
        int empty = 0, tried = 0;
        for (uint64_t bucket = buckets; tried < TRIED && tried - empty < TRIED / 4; bucket += size, tried++)
            empty += peek_word(bucket + WORD) == bucket;
        if (tried == TRIED)
            return size > 2 * WORD ? size : 0; /* the buckets of unexpected messages are bare links */
    }
    return 0;
}

static void learn_posted_queues(const struct ucx_search *ucx)
{
    struct offset_search link = request_words(ucx);
    const struct test_operation *previous = NULL;
    FOR_EACH_OPERATION (ucx->pattern, operation) {
        if (!is_receive(operation) || operation->peer != RECORD_ANY)
            continue;
        if (previous)
            SEARCH_KEEP(&link,
                        chain_reaches(request_of(ucx, previous) + at, 0, request_of(ucx, operation) + at));
        previous = operation;
    }
    uint64_t offset = learn_unique(UCX_RECEIVE_LINK, &link);
    struct offset_search wildcards = search_words(UCX_WORKER_BYTES), buckets = search_words(UCX_WORKER_BYTES);
    FOR_EACH_OPERATION (ucx->pattern, operation)
        if (is_receive(operation) && operation->peer == RECORD_ANY)
            SEARCH_KEEP(&wildcards, queue_contains(ucx->worker + at, request_of(ucx, operation) + offset));
    learn_unique(UCX_POSTED_WILDCARDS, &wildcards);
    learn_value(UCX_QUEUE_TAIL, WORD);
    SEARCH_KEEP(&buckets, at - value_of(UCX_POSTED_WILDCARDS) < UCX_HEADER_BYTES &&
                              bucket_size(peek_word(ucx->worker + at)));
    learn_value(UCX_BUCKET_SIZE,
                bucket_size(peek_word(ucx->worker + learn_unique(UCX_POSTED_BUCKETS, &buckets))));
}

static void learn_receives(const struct ucx_search *ucx, const struct test_operation *first)
{
    struct offset_search tag = request_words(ucx), mask = request_words(ucx), order = request_words(ucx),
                         buffer = request_words(ucx), bytes = request_words(ucx);
    uint64_t earlier = 0;
    FOR_EACH_OPERATION (ucx->pattern, operation) {
        if (!is_receive(operation))
            continue;
        uint64_t request = request_of(ucx, operation);
        search_value(&tag, request, operation->posted.tag);
        search_value(&mask, request, operation->posted.mask);
        search_value(&bytes, request, operation->bytes);
        if (!operation->strided)
            search_value(&buffer, request, (uint64_t)operation->buffer);
        SEARCH_KEEP(&order, peek_word(request + at) == peek_word(request_of(ucx, first) + at) + earlier);
        earlier++;
    }
    learn_unique(UCX_RECEIVE_TAG, &tag);
    learn_unique(UCX_RECEIVE_MASK, &mask);
    learn_unique(UCX_RECEIVE_ORDER, &order);
    learn_unique(UCX_RECEIVE_BUFFER, &buffer);
    learn_unique(UCX_RECEIVE_BYTES, &bytes);
    learn_posted_queues(ucx);
}

/* A chunk starts with the next chunk, its elements and their number. */
static bool chunks_contain(uint64_t chunk, uint64_t stride, uint64_t element)
{
    for (int steps = 0; chunk && steps < TEST_OPERATIONS; steps++, chunk = peek_word(chunk)) {
        uint64_t offset = element - peek_word(chunk + WORD);
        if (peek_word(chunk + WORD) - chunk < OBJECT_BYTES && offset % stride == 0 &&
            offset / stride < peek(chunk + 2 * WORD, sizeof(int)))
            return true;
    }
    return false;
}

static bool learn_pool(const struct ucx_search *ucx)
{
    uint64_t data = peek_word(ucx->worker + value_of(UCX_REQUEST_POOL) + WORD);
    uint64_t size = peek_word(data), alignment = peek_word(data + WORD);
    if (size <= ucx->request_size || size > 4 * OBJECT_BYTES || alignment - 1 >= OBJECT_BYTES)
        return false;
    uint64_t stride = (size + alignment - 1) / alignment * alignment;
    struct offset_search chunks = search_words(UCX_HEADER_BYTES);
    FOR_EACH_OPERATION (ucx->pattern, operation)
        if (is_send(operation))
            SEARCH_KEEP(&chunks,
                        chunks_contain(peek_word(data + at), stride, request_of(ucx, operation) - WORD));
    learn_value(UCX_POOL_DATA, WORD);
    learn_value(UCX_POOL_ELEMENT_SIZE, 0);
    learn_value(UCX_POOL_ALIGNMENT, WORD);
    learn_value(UCX_CHUNK_NEXT, 0);
    learn_value(UCX_CHUNK_ELEMENTS, WORD);
    learn_value(UCX_CHUNK_COUNT, 2 * WORD);
    return learn_if_unique(UCX_POOL_CHUNKS, &chunks);
}

static bool has_flags_of(uint64_t flags, const struct test_operation *operation)
{
    uint64_t sending = UCX_REQUEST_SEND_TAG | UCX_REQUEST_PROTO_SEND;
    return !(flags & UCX_REQUEST_COMPLETED) && (flags & UCX_REQUEST_CALLBACK) &&
           !(flags & sending) == operation->is_receive &&
           !(flags & UCX_REQUEST_RECEIVE_TAG) != operation->is_receive;
}

/* The flags and the id come before the members that sends and receives do not share. */
static bool learn_send_envelope(const struct ucx_search *ucx)
{
    struct offset_search endpoint = request_words(ucx), tag = request_words(ucx);
    FOR_EACH_OPERATION (ucx->pattern, operation) {
        if (is_send(operation)) {
            search_value(&endpoint, request_of(ucx, operation), operation->posted.endpoint);
            search_value(&tag, request_of(ucx, operation), operation->posted.tag);
        }
    }
    learn_if_unique(UCX_SEND_ENDPOINT, &endpoint);
    learn_if_unique(UCX_SEND_TAG, &tag);
    struct offset_search flags = search_members(value_of(UCX_SEND_ENDPOINT), sizeof(int));
    struct offset_search id = search_words(value_of(UCX_SEND_ENDPOINT));
    FOR_EACH_OPERATION (ucx->pattern, operation) {
        uint64_t request = request_of(ucx, operation);
        if (is_send(operation) || is_receive(operation)) {
            SEARCH_KEEP(&flags, has_flags_of(peek(request + at, sizeof(int)), operation));
            SEARCH_KEEP(&id, !peek_word(request + at) == operation->is_receive);
        }
    }
    learn_if_unique(UCX_REQUEST_FLAGS, &flags);
    learn_if_unique(UCX_REQUEST_ID, &id);
    return layout_has(&learned, UCX_REQUEST_FLAGS, UCX_SEND_TAG);
}

static void learn_send_buffer(const struct ucx_search *ucx, bool proto)
{
    struct offset_search buffer = request_words(ucx), bytes = request_words(ucx),
                         datatype = request_words(ucx);
    FOR_EACH_OPERATION (ucx->pattern, operation) {
        uint64_t request = request_of(ucx, operation);
        if (!is_send(operation) ||
            !(peek(request + value_of(UCX_REQUEST_FLAGS), 1) & UCX_REQUEST_PROTO_SEND) == proto)
            continue;
        search_value(&bytes, request, operation->bytes);
        if (!operation->strided)
            search_value(&buffer, request, (uint64_t)operation->buffer);
        SEARCH_KEEP(&datatype, (peek(request + at, 1) & UCX_DATATYPE_CLASS) ==
                                   (operation->strided ? UCX_DATATYPE_GENERIC : UCX_DATATYPE_CONTIGUOUS));
    }
    learn_if_unique(proto ? UCX_PROTO_SEND_BUFFER : UCX_SEND_BUFFER, &buffer);
    /* The member after the length counts the bytes handled so far, and may equal it in every send. */
    uint64_t lengths[2];
    size_t count = search_end(&bytes, lengths, 2);
    if (count == 1 || (count == 2 && lengths[1] == lengths[0] + WORD))
        learn_value(proto ? UCX_PROTO_SEND_BYTES : UCX_SEND_BYTES, lengths[0]);
    learn_if_unique(proto ? UCX_PROTO_SEND_DATATYPE : UCX_SEND_DATATYPE, &datatype);
}

uint64_t learn_ucx(const struct test_pattern *pattern)
{
    const struct test_operation *first = NULL;
    FOR_EACH_OPERATION (pattern, operation)
        if (!first && is_receive(operation))
            first = operation;
    if (!first)
        return 0;
    struct ucx_search ucx = { .pattern = pattern, .worker = first->posted.worker };
    learn_request_size(&ucx, first);
    learn_receives(&ucx, first);
    learn_ucx_unexpected(pattern, ucx.worker);
    if (learn_pool(&ucx) && learn_send_envelope(&ucx)) {
        learn_send_buffer(&ucx, false);
        learn_send_buffer(&ucx, true);
    }
    return ucx.worker;
}
