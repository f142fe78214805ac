/* Learns MPICH's requests and the lists that link them. */
#include "learn/learner/mpich.h"

#include "learn/learner/family_probe.h"

enum { DIRECT_REQUESTS = 8 };

/* The requests of the operations that one of MPICH's devices or paths handles. */
struct requests {
    size_t count;
    struct request {
        const struct scene_operation *operation;
        uint64_t object;
        int op_class;
    } of[2 * SCENE_OPERATIONS];
};

#define FOR_EACH_REQUEST(requests, request) \
    for (const struct request *(request) = (requests)->of; (request) < (requests)->of + (requests)->count; \
         (request)++)

static struct search members(size_t width)
{
    return search_members(fact_of(MPICH_REQUESTS_SIZE), width);
}

static uint64_t own_request(const struct scene_operation *operation)
{
    return operation->request ? mpich_object_of(&mpich_requests, operation->request) : 0;
}

/* The program has no handle for an unexpected message, but only its request holds its tag. */
static uint64_t find_arrival(const struct vector *objects, const struct scene_operation *operation)
{
    uint64_t own = operation->is_send ? own_request(operation) : 0;
    for (size_t i = 0; i < objects->count; i++) {
        const int *object = *VECTOR_AT(*objects, const int *, i);
        for (size_t j = 0; (uint64_t)object != own && j < fact_of(MPICH_REQUESTS_SIZE) / INT; j++)
            if (object[j] == operation->tag)
                return (uint64_t)object;
    }
    give_up("no request holds an unexpected message");
}

enum path { CH3, SHARED_MEMORY, TO_SELF };

static bool takes_path(const struct scene_operation *operation, enum path path)
{
    bool alone = operation->comm->local.size == 1;
    if (path == SHARED_MEMORY)
        return !alone && (operation->peer == NEIGHBOUR || operation->peer == RECORD_ANY);
    return path == CH3 || alone;
}

static const struct requests *gather(const struct scene *scene, enum path path)
{
    static struct requests requests;
    struct vector objects = mpich_live_objects(look_at_self(), &mpich_requests);
    requests.count = 0;
    FOR_EACH_OPERATION (scene, operation) {
        if (!takes_path(operation, path))
            continue;
        bool send_is_kept = path == TO_SELF || (path == CH3 && operation->synchronous);
        if (operation->is_receive || (operation->is_send && send_is_kept))
            requests.of[requests.count++] =
                (struct request){ operation, own_request(operation),
                                  operation->is_receive ? mqs_pending_receives : mqs_pending_sends };
        if (operation->is_unexpected && path != TO_SELF)
            requests.of[requests.count++] =
                (struct request){ operation, find_arrival(&objects, operation), mqs_unexpected_messages };
    }
    vector_clear(&objects);
    return &requests;
}

static void learn_envelope(const struct requests *requests, enum fact context_fact, enum fact peer_fact,
                           enum fact tag_fact)
{
    struct search context = members(sizeof(uint16_t)), tag = members(INT);
    struct search peer = members(peer_fact == CH3_PEER ? sizeof(uint16_t) : INT);
    FOR_EACH_REQUEST (requests, request) {
        const struct scene_operation *operation = request->operation;
        enum fact which =
            request->op_class == mqs_pending_sends ? MPICH_COMM_SEND_CONTEXT : MPICH_COMM_CONTEXT;
        search_value(&context, request->object,
                     peek(mpich_comm_of(operation->comm) + fact_of(which), sizeof(uint16_t)));
        search_value(&peer, request->object,
                     operation->peer == RECORD_ANY ? mpi.any_source : operation->local_peer);
        search_value(&tag, request->object, operation->tag == RECORD_ANY ? mpi.any_tag : operation->tag);
    }
    learn_unique(context_fact, &context);
    learn_unique(tag_fact, &tag);
    if (peer_fact == NO_FACT)
        search_end(&peer, NULL, 0);
    else
        learn_unique(peer_fact, &peer);
}

/* MPICH may put a type of its own in the place of MPI_BYTE, but a predefined handle holds the size. */
static bool is_datatype_of(uint32_t handle, const struct scene_operation *operation)
{
    if (operation->strided)
        return handle ==
               (operation->datatype > UINT32_MAX ? peek(operation->datatype, INT) : operation->datatype);
    return (handle & 0xff00ff00) == mpich_handle(MPICH_BUILTIN, MPICH_KIND_DATATYPE, 1 << 8);
}

static void learn_buffer(const struct requests *requests, enum fact buffer_fact, enum fact count_fact,
                         enum fact datatype_fact)
{
    struct search buffer = members(WORD), count = members(WORD), datatype = members(INT);
    FOR_EACH_REQUEST (requests, request) {
        const struct scene_operation *operation = request->operation;
        if (request->op_class == mqs_unexpected_messages)
            continue;
        search_value(&buffer, request->object, (uint64_t)operation->buffer);
        search_value(&count, request->object, operation->strided ? 1 : operation->bytes);
        SEARCH_KEEP(&datatype, is_datatype_of(peek(request->object + at, INT), operation));
    }
    learn_unique(buffer_fact, &buffer);
    learn_unique(count_fact, &count);
    learn_unique(datatype_fact, &datatype);
}

/* A list's first request may link back to its last, so the link must also end after the last. */
static void learn_next(const struct requests *requests)
{
    struct search next = members(WORD);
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

static bool is_among(const struct requests *requests, uint64_t address)
{
    FOR_EACH_REQUEST (requests, request)
        if (request->object == address)
            return true;
    return false;
}

/* The first requests are globals themselves, and their links are no heads. */
static void learn_head(const struct requests *requests, int op_class, enum fact fact)
{
    struct search head = search_globals();
    SEARCH_KEEP(&head,
                at - fact_of(MPICH_REQUESTS_DIRECT) >= DIRECT_REQUESTS * fact_of(MPICH_REQUESTS_SIZE) &&
                    peek(at, WORD) && is_among(requests, peek(at, WORD)));
    FOR_EACH_REQUEST (requests, request)
        if (request->op_class == op_class)
            SEARCH_KEEP(&head, chain_reaches(peek(at, WORD), fact_of(MPICH_REQUEST_NEXT), request->object));
    learn_unique(fact, &head);
}

static bool is_ch3_state_of(uint64_t state, const struct request *request)
{
    const struct scene_operation *operation = request->operation;
    if (request->op_class == mqs_pending_sends)
        return (state & CH3_CALL) == CH3_CALL_SSEND;
    if (operation->is_send || operation->large)
        return (state & CH3_PROTOCOL) == (operation->is_send ? CH3_TO_SELF : CH3_RENDEZVOUS);
    return (state & CH3_PROTOCOL) == CH3_EAGER && !(state & CH3_FROM_SSEND) != operation->synchronous;
}

static void learn_ch3_arrivals(const struct requests *requests)
{
    struct search status = members(INT), payload = members(WORD), partner = members(WORD),
                  state = members(INT);
    FOR_EACH_REQUEST (requests, request) {
        const struct scene_operation *operation = request->operation;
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
            SEARCH_KEEP(&payload, scene_has_contents(operation, peek(object + at, WORD)));
    }
    learn_value(MPICH_REQUEST_COUNT_HIGH, learn_unique(MPICH_REQUEST_COUNT_LOW, &status) + INT);
    learn_unique(CH3_PAYLOAD, &payload);
    learn_unique(CH3_PARTNER, &partner);
    learn_value(CH3_EVENTS_LEFT, learn_unique(CH3_STATE, &state) + 2 * INT);
}

static void learn_ch3_sends(const struct requests *requests)
{
    struct search kind = members(INT), comm = members(WORD), completion = members(WORD);
    FOR_EACH_REQUEST (requests, request) {
        uint64_t object = request->object;
        bool is_send = request->op_class == mqs_pending_sends;
        search_value(&kind, object, is_send ? CH3_KIND_SEND : CH3_KIND_RECEIVE);
        if (request->op_class != mqs_unexpected_messages)
            SEARCH_KEEP(&completion, peek(object + at, WORD) - object < fact_of(MPICH_REQUESTS_SIZE) &&
                                         peek(peek(object + at, WORD), INT));
        if (is_send)
            search_value(&comm, object, mpich_comm_of(request->operation->comm));
    }
    learn_unique(CH3_KIND, &kind);
    learn_unique(CH3_COMM, &comm);
    learn_unique(CH3_COMPLETION, &completion);
}

static void learn_ch3(const struct requests *requests)
{
    learn_envelope(requests, CH3_CONTEXT, CH3_PEER, CH3_TAG);
    learn_buffer(requests, CH3_BUFFER, CH3_COUNT, CH3_DATATYPE);
    learn_next(requests);
    learn_head(requests, mqs_pending_receives, CH3_POSTED);
    learn_head(requests, mqs_unexpected_messages, CH3_UNEXPECTED);
    learn_ch3_arrivals(requests);
    learn_ch3_sends(requests);
}

static bool is_ch4_state_of(uint64_t state, const struct scene_operation *operation)
{
    uint64_t bits =
        CH4_ARRIVING | CH4_IS_UNEXPECTED | CH4_RENDEZVOUS | (operation->large ? 0 : CH4_FROM_SSEND);
    uint64_t kind = operation->large ? CH4_RENDEZVOUS : operation->synchronous ? CH4_FROM_SSEND : 0;
    return state <= UINT16_MAX && (state & bits) == (CH4_IS_UNEXPECTED | kind);
}

/* The state lies in a second object, so each candidate stands for a pair of offsets. */
static void learn_ch4_state(const struct requests *requests)
{
    enum { EXTENSION_BYTES = 512 };
    struct search pair = search_members(fact_of(MPICH_REQUESTS_SIZE) / WORD * EXTENSION_BYTES, WORD);
    FOR_EACH_REQUEST (requests, request) {
        const uint64_t *object = (const uint64_t *)request->object;
        if (request->op_class == mqs_unexpected_messages)
            SEARCH_KEEP(&pair,
                        is_ch4_state_of(peek(object[at / EXTENSION_BYTES] + at % EXTENSION_BYTES, WORD),
                                        request->operation));
    }
    uint64_t both = learn_unique(CH4_EXTENSION, &pair);
    learn_value(CH4_EXTENSION, both / EXTENSION_BYTES * WORD);
    learn_value(CH4_EXTENSION_STATE, both % EXTENSION_BYTES);
}

static void learn_ch4_lists(const struct requests *requests)
{
    learn_envelope(requests, CH4_CONTEXT, CH4_PEER, CH4_TAG);
    learn_buffer(requests, CH4_BUFFER, CH4_COUNT, CH4_DATATYPE);
    learn_head(requests, mqs_pending_receives, CH4_POSTED);
    learn_head(requests, mqs_unexpected_messages, CH4_UNEXPECTED);
    learn_ch4_state(requests);
    learn_value(CH4_IS_LOCAL, 0);
}

/* The kinds of ch3's requests are ch4's too. */
static void learn_ch4_kind(const struct requests *requests)
{
    struct search kind = members(INT);
    FOR_EACH_REQUEST (requests, request)
        search_value(&kind, request->object,
                     request->op_class == mqs_pending_sends ? CH3_KIND_SEND : CH3_KIND_RECEIVE);
    learn_unique(CH4_KIND, &kind);
}

static void learn_self_lists(const struct requests *requests)
{
    learn_envelope(requests, CH4_SELF_CONTEXT, NO_FACT, CH4_SELF_TAG);
    learn_buffer(requests, CH4_SELF_BUFFER, CH4_SELF_COUNT, CH4_SELF_DATATYPE);
    learn_next(requests);
    learn_head(requests, mqs_pending_receives, CH4_SELF_RECEIVES);
    learn_head(requests, mqs_pending_sends, CH4_SELF_SENDS);
    learn_ch4_kind(requests);
}

static bool bypasses_ucx(const struct scene *scene, enum path path)
{
    FOR_EACH_OPERATION (scene, operation)
        if (operation->is_receive && takes_path(operation, path) && !operation->posted.handle)
            return true;
    return false;
}

void learn_mpich_requests(const struct scene *scene, bool ch3)
{
    if (!learn_mpich_pool(&mpich_requests))
        give_up("no place fits %s", fact_name(MPICH_REQUESTS_DIRECT));
    if (ch3) {
        learn_ch3(gather(scene, CH3));
        return;
    }
    learn_self_lists(gather(scene, TO_SELF));
    if (bypasses_ucx(scene, SHARED_MEMORY))
        learn_ch4_lists(gather(scene, SHARED_MEMORY));
}
