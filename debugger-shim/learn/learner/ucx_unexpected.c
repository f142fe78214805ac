/* Learns the descriptors in which UCX keeps unexpected messages. A probe returns their addresses. */
#include "learn/learner/family_probe.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/ucx.h"

#define FOR_EACH_ARRIVAL(scene, operation) \
    FOR_EACH_OPERATION (scene, operation) \
        if ((operation)->probed.handle)

static bool has_flags_of(uint64_t flags, const struct scene_operation *operation)
{
    if (flags & UCX_ARRIVAL_RENDEZVOUS)
        return !(flags & UCX_ARRIVAL_EAGER) && !scene_ends_alone(operation);
    return (flags & UCX_ARRIVAL_EAGER) && !(flags & UCX_ARRIVAL_SYNCHRONOUS) != operation->synchronous &&
           (!scene_ends_alone(operation) || (flags & UCX_ARRIVAL_WHOLE));
}

static bool is_rendezvous(const struct scene_operation *operation)
{
    return peek(operation->probed.handle + fact_of(UCX_ARRIVAL_FLAGS), 1) & UCX_ARRIVAL_RENDEZVOUS;
}

static void learn_contents(const struct scene *scene, uint64_t header)
{
    struct search payload = search_members(header, sizeof(uint16_t)),
                  length = search_members(header, sizeof(int));
    struct search rendezvous = search_members(UCX_HEADER_BYTES / 2, WORD);
    FOR_EACH_ARRIVAL (scene, operation) {
        uint64_t arrival = operation->probed.handle;
        if (is_rendezvous(operation))
            search_value(&rendezvous, arrival + header, operation->bytes);
        else if (!operation->large)
            SEARCH_KEEP(&payload, scene_has_contents(operation, arrival + header +
                                                                    peek(arrival + at, sizeof(uint16_t))));
    }
    learn_if_unique(UCX_RENDEZVOUS_BYTES, &rendezvous);
    uint64_t offset = learn_unique(UCX_ARRIVAL_PAYLOAD, &payload);
    FOR_EACH_ARRIVAL (scene, operation) {
        uint64_t arrival = operation->probed.handle;
        if (!is_rendezvous(operation) && !operation->large)
            search_value(&length, arrival, peek(arrival + offset, sizeof(uint16_t)) + operation->bytes);
    }
    learn_unique(UCX_ARRIVAL_LENGTH, &length);
    learn_value(UCX_FIRST_FRAGMENT_BYTES, WORD); /* it follows the tag */
}

/* A link is the previous node and then the next. The list of all messages is the ring that passes through
 * every descriptor, and its head is the one node that lies in the worker. */
static void learn_list(const struct scene *scene, uint64_t worker, uint64_t header)
{
    struct search link = search_members(header, WORD), list = search_members(UCX_WORKER_BYTES, WORD);
    uint64_t first = 0;
    FOR_EACH_ARRIVAL (scene, operation) {
        uint64_t arrival = operation->probed.handle;
        first = first ? first : arrival;
        SEARCH_KEEP(&link, chain_reaches(first + at, WORD, arrival + at));
    }
    uint64_t offset = learn_unique(UCX_ARRIVAL_LINK, &link);
    SEARCH_KEEP(&list, peek(peek(worker + at, WORD) + WORD, WORD) == worker + at &&
                           chain_reaches(first + offset, WORD, worker + at));
    learn_unique(UCX_UNEXPECTED_LIST, &list);
    learn_value(UCX_LINK_PREVIOUS, 0);
    learn_value(UCX_LINK_NEXT, WORD);
}

void learn_ucx_arrivals(const struct scene *scene, uint64_t worker)
{
    struct search tag = search_members(UCX_HEADER_BYTES, WORD);
    FOR_EACH_ARRIVAL (scene, operation)
        SEARCH_KEEP(&tag, ((peek(operation->probed.handle + at, WORD) ^ operation->probed.tag) &
                           operation->probed.mask) == 0);
    uint64_t header = learn_unique(UCX_ARRIVAL_HEADER, &tag);
    struct search flags = search_members(header, sizeof(uint16_t));
    FOR_EACH_ARRIVAL (scene, operation)
        SEARCH_KEEP(&flags, has_flags_of(peek(operation->probed.handle + at, sizeof(uint16_t)), operation));
    learn_unique(UCX_ARRIVAL_FLAGS, &flags);
    learn_contents(scene, header);
    learn_list(scene, worker, header);
}
