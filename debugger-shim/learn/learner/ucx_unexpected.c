/* Learns the descriptors in which UCX keeps unexpected messages. A probe returns their addresses. */
#include "learn/learner/learner.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/ucx.h"

#define FOR_EACH_DESCRIPTOR(pattern, operation) \
    FOR_EACH_OPERATION (pattern, operation) \
        if ((operation)->probed.handle)

static bool has_flags_of(uint64_t flags, const struct test_operation *operation)
{
    if (flags & UCX_DESC_RENDEZVOUS)
        return !(flags & UCX_DESC_EAGER) && !is_eager(operation);
    return (flags & UCX_DESC_EAGER) && !(flags & UCX_DESC_SYNCHRONOUS) != operation->synchronous &&
           (!is_eager(operation) || (flags & UCX_DESC_UNFRAGMENTED));
}

static bool is_rendezvous(const struct test_operation *operation)
{
    return peek(operation->probed.handle + value_of(UCX_DESC_FLAGS), 1) & UCX_DESC_RENDEZVOUS;
}

static void learn_contents(const struct test_pattern *pattern, uint64_t header)
{
    struct offset_search payload = search_members(header, SHORT),
                         length = search_members(header, sizeof(int));
    struct offset_search rendezvous = search_words(UCX_HEADER_BYTES / 2);
    FOR_EACH_DESCRIPTOR (pattern, operation) {
        uint64_t descriptor = operation->probed.handle;
        if (is_rendezvous(operation))
            search_value(&rendezvous, descriptor + header, operation->bytes);
        else if (!operation->large)
            SEARCH_KEEP(&payload,
                        has_signature(operation, descriptor + header + peek(descriptor + at, SHORT)));
    }
    learn_if_unique(UCX_RENDEZVOUS_BYTES, &rendezvous);
    uint64_t offset = learn_unique(UCX_DESC_PAYLOAD, &payload);
    FOR_EACH_DESCRIPTOR (pattern, operation) {
        uint64_t descriptor = operation->probed.handle;
        if (!is_rendezvous(operation) && !operation->large)
            search_value(&length, descriptor, peek(descriptor + offset, SHORT) + operation->bytes);
    }
    learn_unique(UCX_DESC_LENGTH, &length);
    learn_value(UCX_FIRST_FRAGMENT_BYTES, WORD); /* it follows the tag */
}

/* A link points at the previous node and then at the next. The list of all messages is the ring that passes
 * through every descriptor, and its head is the one node that lies in the worker. */
static void learn_list(const struct test_pattern *pattern, uint64_t worker, uint64_t header)
{
    struct offset_search link = search_words(header), list = search_words(UCX_WORKER_BYTES);
    uint64_t first = 0;
    FOR_EACH_DESCRIPTOR (pattern, operation) {
        uint64_t descriptor = operation->probed.handle;
        first = first ? first : descriptor;
        SEARCH_KEEP(&link, chain_reaches(first + at, WORD, descriptor + at));
    }
    uint64_t offset = learn_unique(UCX_DESC_LINK, &link);
    SEARCH_KEEP(&list, peek_word(peek_word(worker + at) + WORD) == worker + at &&
                           chain_reaches(first + offset, WORD, worker + at));
    learn_unique(UCX_UNEXPECTED_LIST, &list);
    learn_value(UCX_LINK_PREVIOUS, 0);
    learn_value(UCX_LINK_NEXT, WORD);
}

void learn_ucx_unexpected(const struct test_pattern *pattern, uint64_t worker)
{
    struct offset_search tag = search_words(UCX_HEADER_BYTES);
    FOR_EACH_DESCRIPTOR (pattern, operation)
        SEARCH_KEEP(&tag, ((peek_word(operation->probed.handle + at) ^ operation->probed.tag) &
                           operation->probed.mask) == 0);
    uint64_t header = learn_unique(UCX_DESC_HEADER, &tag);
    struct offset_search flags = search_members(header, SHORT);
    FOR_EACH_DESCRIPTOR (pattern, operation)
        SEARCH_KEEP(&flags, has_flags_of(peek(operation->probed.handle + at, SHORT), operation));
    learn_unique(UCX_DESC_FLAGS, &flags);
    learn_contents(pattern, header);
    learn_list(pattern, worker, header);
}
