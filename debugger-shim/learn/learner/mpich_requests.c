/* Learns MPICH's requests and the lists that link them. */
#include "learn/learner/mpich.h"

enum { DIRECT_REQUESTS = 8 };

/* The requests of the operations that one of MPICH's devices or paths handles. */
struct request_set {
    size_t count;
    struct test_request {
        const struct test_operation *operation;
        uint64_t object;
        int op_class;
    } of[2 * TEST_OPERATIONS];
};

#define FOR_EACH_REQUEST(requests, request) \
    for (const struct test_request *(request) = (requests)->of; \
         (request) < (requests)->of + (requests)->count; (request)++)

static struct offset_search members(size_t width)
{
    return search_members(value_of(MPICH_REQUESTS_SIZE), width);
}

static uint64_t own_request(const struct test_operation *operation)
{
    return operation->request ? mpich_object_of(&mpich_requests, operation->request) : 0;
}

/* The program has no handle for an unexpected message, so its request is found by the unique tag. */
static uint64_t find_unexpected_request(const struct vector *objects, const struct test_operation *operation)
{
    uint64_t own = operation->is_send ? own_request(operation) : 0;
    VECTOR_FOR_EACH (const uint64_t, object, *objects)
        for (uint64_t offset = 0; *object != own && offset < value_of(MPICH_REQUESTS_SIZE); offset += INT)
            if (*(const int *)(*object + offset) == operation->tag)
                return *object;
    fail("no request holds an unexpected message");
}

enum message_path { CH3, SHARED_MEMORY, TO_SELF };

static bool takes_path(const struct test_operation *operation, enum message_path path)
{
    bool alone = operation->comm->local.size == 1;
    if (path == SHARED_MEMORY)
        return !alone && (operation->peer == NEIGHBOUR || operation->peer == RECORD_ANY);
    return path == CH3 || alone;
}

static const struct request_set *collect_requests(const struct test_pattern *pattern, enum message_path path)
{
    static struct request_set requests;
    struct vector objects = mpich_live_objects(scan_self(), &mpich_requests);
    requests.count = 0;
    FOR_EACH_OPERATION (pattern, operation) {
        if (!takes_path(operation, path))
            continue;
        bool send_is_kept = path == TO_SELF || (path == CH3 && operation->synchronous);
        if (operation->is_receive || (operation->is_send && send_is_kept))
            requests.of[requests.count++] =
                (struct test_request){ operation, own_request(operation),
                                       operation->is_receive ? mqs_pending_receives : mqs_pending_sends };
        if (operation->is_unexpected && path != TO_SELF)
            requests.of[requests.count++] =
                (struct test_request){ operation, find_unexpected_request(&objects, operation),
                                       mqs_unexpected_messages };
    }
    vector_clear(&objects);
    return &requests;
}

static void learn_envelope(const struct request_set *requests, enum layout_item context_item,
                           enum layout_item peer_item, enum layout_item tag_item)
{
    struct offset_search context = members(SHORT), tag = members(INT);
    struct offset_search peer = members(peer_item == CH3_PEER ? SHORT : INT);
    FOR_EACH_REQUEST (requests, request) {
        const struct test_operation *operation = request->operation;
        enum layout_item which =
            request->op_class == mqs_pending_sends ? MPICH_COMM_SEND_CONTEXT : MPICH_COMM_CONTEXT;
        search_value(&context, request->object,
                     peek(mpich_comm_of(operation->comm) + value_of(which), SHORT));
        search_value(&peer, request->object,
                     operation->peer == RECORD_ANY ? mpi.any_source : operation->local_peer);
        search_value(&tag, request->object, operation->tag == RECORD_ANY ? mpi.any_tag : operation->tag);
    }
    learn_unique(context_item, &context);
    learn_unique(tag_item, &tag);
    if (peer_item == NO_ITEM)
        search_end(&peer, NULL, 0);
    else
        learn_unique(peer_item, &peer);
}

/* MPICH may replace MPI_BYTE with a type of its own, but every predefined handle contains the size. */
static bool is_datatype_of(uint32_t handle, const struct test_operation *operation)
{
    if (operation->strided)
        return handle ==
               (operation->datatype > UINT32_MAX ? peek(operation->datatype, INT) : operation->datatype);
    return (handle & 0xff00ff00) == mpich_handle(MPICH_BUILTIN, MPICH_KIND_DATATYPE, 1 << 8);
}

static void learn_buffer(const struct request_set *requests, enum layout_item buffer_item,
                         enum layout_item count_item, enum layout_item datatype_item)
{
    struct offset_search buffer = members(WORD), count = members(WORD), datatype = members(INT);
    FOR_EACH_REQUEST (requests, request) {
        const struct test_operation *operation = request->operation;
        if (request->op_class == mqs_unexpected_messages)
            continue;
        search_value(&buffer, request->object, (uint64_t)operation->buffer);
        search_value(&count, request->object, operation->strided ? 1 : operation->bytes);
        SEARCH_KEEP(&datatype, is_datatype_of(peek(request->object + at, INT), operation));
    }
    learn_unique(buffer_item, &buffer);
    learn_unique(count_item, &count);
    learn_unique(datatype_item, &datatype);
}

/* A list's first request may link back to its last, so `next` is the link that does not form a cycle. */
static void learn_next(const struct request_set *requests)
{
    struct offset_search next = members(WORD);
    uint64_t previous = 0;
    FOR_EACH_REQUEST (requests, request) {
        if (request->op_class != mqs_pending_receives)
            continue;
        if (previous)
            SEARCH_KEEP(&next, chain_reaches(previous, at, request->object) &&
                                   !chain_reaches(request->object, at, previous));
        previous = request->object;
    }
    learn_unique(MPICH_REQUEST_NEXT, &next);
}

static bool is_among(const struct request_set *requests, uint64_t address)
{
    FOR_EACH_REQUEST (requests, request)
        if (request->object == address)
            return true;
    return false;
}

/* The first requests are themselves globals, and their links must not be mistaken for list heads. */
static void learn_head(const struct request_set *requests, int op_class, enum layout_item item)
{
    struct offset_search head = search_globals();
    SEARCH_KEEP(&head,
                at - value_of(MPICH_REQUESTS_DIRECT) >= DIRECT_REQUESTS * value_of(MPICH_REQUESTS_SIZE) &&
                    peek_word(at) && is_among(requests, peek_word(at)));
    FOR_EACH_REQUEST (requests, request)
        if (request->op_class == op_class)
            SEARCH_KEEP(&head, chain_reaches(peek_word(at), value_of(MPICH_REQUEST_NEXT), request->object));
    learn_unique(item, &head);
}

static bool is_ch3_state_of(uint64_t state, const struct test_request *request)
{
    const struct test_operation *operation = request->operation;
    if (request->op_class == mqs_pending_sends)
        return (state & CH3_CALL) == CH3_CALL_SSEND;
    if (operation->is_send || operation->large)
        return (state & CH3_PROTOCOL) == (operation->is_send ? CH3_TO_SELF : CH3_RENDEZVOUS);
    return (state & CH3_PROTOCOL) == CH3_EAGER && !(state & CH3_FROM_SSEND) != operation->synchronous;
}

static void learn_ch3_unexpected(const struct request_set *requests)
{
    struct offset_search status = members(INT), payload = members(WORD), partner = members(WORD),
                         state = members(INT);
    FOR_EACH_REQUEST (requests, request) {
        const struct test_operation *operation = request->operation;
        uint64_t object = request->object;
        if (request->op_class != mqs_pending_receives)
            SEARCH_KEEP(&state, is_ch3_state_of(peek(object + at, INT), request));
        if (request->op_class != mqs_unexpected_messages)
            continue;
        search_value(&status, object, operation->bytes);
        if (operation->is_send)
            search_value(&partner, object, own_request(operation));
        else /* a status has the tag three ints after the count */
            search_value(&status, object + 3 * INT, operation->tag);
        if (!operation->is_send && !operation->large)
            SEARCH_KEEP(&payload, has_signature(operation, peek_word(object + at)));
    }
    learn_value(CH3_STATUS_COUNT_HIGH, learn_unique(CH3_STATUS_COUNT_LOW, &status) + INT);
    learn_unique(CH3_PAYLOAD, &payload);
    learn_unique(CH3_PARTNER, &partner);
    learn_value(CH3_EVENTS_LEFT, learn_unique(CH3_STATE, &state) + 2 * INT);
}

/* ch4 numbers the kinds of request as ch3 does. */
static void learn_kind(const struct request_set *requests, enum layout_item item)
{
    struct offset_search kind = members(INT);
    FOR_EACH_REQUEST (requests, request)
        search_value(&kind, request->object,
                     request->op_class == mqs_pending_sends ? CH3_KIND_SEND : CH3_KIND_RECEIVE);
    learn_unique(item, &kind);
}

static void learn_ch3_sends(const struct request_set *requests)
{
    struct offset_search comm = members(WORD), completion = members(WORD);
    FOR_EACH_REQUEST (requests, request) {
        uint64_t object = request->object;
        if (request->op_class != mqs_unexpected_messages)
            SEARCH_KEEP(&completion, peek_word(object + at) - object < value_of(MPICH_REQUESTS_SIZE) &&
                                         peek(peek_word(object + at), INT));
        if (request->op_class == mqs_pending_sends)
            search_value(&comm, object, mpich_comm_of(request->operation->comm));
    }
    learn_kind(requests, CH3_KIND);
    learn_unique(CH3_COMM, &comm);
    learn_unique(CH3_COMPLETION, &completion);
}

static void learn_ch3(const struct request_set *requests)
{
    learn_envelope(requests, CH3_CONTEXT, CH3_PEER, CH3_TAG);
    learn_buffer(requests, CH3_BUFFER, CH3_COUNT, CH3_DATATYPE);
    learn_next(requests);
    learn_head(requests, mqs_pending_receives, CH3_POSTED);
    learn_head(requests, mqs_unexpected_messages, CH3_UNEXPECTED);
    learn_ch3_unexpected(requests);
    learn_ch3_sends(requests);
}

static bool is_ch4_state_of(uint64_t state, const struct test_operation *operation)
{
    uint64_t bits =
        CH4_ARRIVING | CH4_IS_UNEXPECTED | CH4_RENDEZVOUS | (operation->large ? 0 : CH4_FROM_SSEND);
    uint64_t kind = operation->large ? CH4_RENDEZVOUS : operation->synchronous ? CH4_FROM_SSEND : 0;
    return state <= UINT16_MAX && (state & bits) == (CH4_IS_UNEXPECTED | kind);
}

/* The state is in a second object, so each candidate encodes two offsets: the pointer's and the state's. */
static void learn_ch4_state(const struct request_set *requests)
{
    enum { EXTENSION_BYTES = 512 };
    struct offset_search pair = search_words(value_of(MPICH_REQUESTS_SIZE) / WORD * EXTENSION_BYTES);
    FOR_EACH_REQUEST (requests, request) {
        const uint64_t *object = (const uint64_t *)request->object;
        if (request->op_class == mqs_unexpected_messages)
            SEARCH_KEEP(&pair, is_ch4_state_of(peek_word(object[at / EXTENSION_BYTES] + at % EXTENSION_BYTES),
                                               request->operation));
    }
    uint64_t both = learn_unique(CH4_EXTENSION, &pair);
    learn_value(CH4_EXTENSION, both / EXTENSION_BYTES * WORD);
    learn_value(CH4_EXTENSION_STATE, both % EXTENSION_BYTES);
}

static void learn_ch4_lists(const struct request_set *requests)
{
    learn_envelope(requests, CH4_CONTEXT, CH4_PEER, CH4_TAG);
    learn_buffer(requests, CH4_BUFFER, CH4_COUNT, CH4_DATATYPE);
    learn_head(requests, mqs_pending_receives, CH4_POSTED);
    learn_head(requests, mqs_unexpected_messages, CH4_UNEXPECTED);
    learn_ch4_state(requests);
    learn_value(CH4_IS_LOCAL, 0);
}

static void learn_self_lists(const struct request_set *requests)
{
    learn_envelope(requests, CH4_SELF_CONTEXT, NO_ITEM, CH4_SELF_TAG);
    learn_buffer(requests, CH4_SELF_BUFFER, CH4_SELF_COUNT, CH4_SELF_DATATYPE);
    learn_next(requests);
    learn_head(requests, mqs_pending_receives, CH4_SELF_RECEIVES);
    learn_head(requests, mqs_pending_sends, CH4_SELF_SENDS);
    learn_kind(requests, CH4_KIND);
}

static bool uses_shared_memory(const struct test_pattern *pattern)
{
    FOR_EACH_OPERATION (pattern, operation)
        if (operation->is_receive && takes_path(operation, SHARED_MEMORY) && !operation->posted.handle)
            return true;
    return false;
}

void learn_mpich_requests(const struct test_pattern *pattern, bool ch3)
{
    if (!learn_mpich_pool(&mpich_requests))
        fail("no offset fits %s", layout_item_name(MPICH_REQUESTS_DIRECT));
    if (ch3) {
        learn_ch3(collect_requests(pattern, CH3));
        return;
    }
    learn_self_lists(collect_requests(pattern, TO_SELF));
    if (uses_shared_memory(pattern))
        learn_ch4_lists(collect_requests(pattern, SHARED_MEMORY));
}
