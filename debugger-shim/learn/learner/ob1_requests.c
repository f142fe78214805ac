/* Learns the requests of Open MPI's pml ob1, the pool of its sends, and datatypes. */
#include "learn/learner/ompi.h"

enum { REQUEST_BYTES = 2048, TYPE_BYTES = 128, POOL_BYTES = 336 };
enum { OWN_TAG = 0x54321, BEYOND_EAGER = 600000 };

static unsigned char contents[BEYOND_EAGER];

/* Receives one's own send, and waits for its request. */
static void complete_send(uintptr_t *request, int bytes)
{
    static unsigned char sink[BEYOND_EAGER];
    CALL_MPI(Recv, sink, bytes, mpi.byte, 0, OWN_TAG, mpi.self, ignored_status);
    CALL_MPI(Wait, request, ignored_status);
}

static void learn_datatypes(void)
{
    enum { ITEMS = 37, START = 1000, EXTENT = 3000, COMMITTED = 0x4, CONTIGUOUS = 0x10 };
    uintptr_t item = ompi_global("ompi_mpi_int"), block = 0, shifted = 0, dense = 0, strided = 0;
    CALL_MPI(Type_create_hindexed, 1, (int[]){ ITEMS }, (intptr_t[]){ START }, item, &block);
    CALL_MPI(Type_create_resized, block, (intptr_t)0, (intptr_t)EXTENT, &shifted);
    struct offset_search size = search_words(TYPE_BYTES), start = search_words(TYPE_BYTES);
    search_value(&size, shifted, ITEMS * INT);
    search_value(&start, shifted, START);
    learn_unique(OMPI_TYPE_START, &start);
    struct offset_search flags = search_members(learn_unique(OMPI_TYPE_SIZE, &size), SHORT);
    CALL_MPI(Type_contiguous, ITEMS, item, &dense);
    CALL_MPI(Type_vector, ITEMS, 1, 2, item, &strided);
    CALL_MPI(Type_commit, &dense);
    CALL_MPI(Type_commit, &strided);
    uint64_t mask = COMMITTED | CONTIGUOUS | OMPI_TYPE_NO_GAPS;
    SEARCH_KEEP(&flags, (peek(dense + at, 1) & mask) == mask && (peek(strided + at, 1) & mask) == COMMITTED &&
                            !(peek(block + at, 1) & COMMITTED));
    learn_unique(OMPI_TYPE_FLAGS, &flags);
}

/* A started request repeats most of its arguments in its convertor, so these are never started. */
static void learn_arguments(void)
{
    enum { COUNT = 4099 };
    uintptr_t wild = 0, specific = 0, other_type = ompi_global("ompi_mpi_short");
    CALL_MPI(Recv_init, contents + 1, COUNT, other_type, mpi.any_source, OWN_TAG, mpi.self, &wild);
    CALL_MPI(Recv_init, contents + 2, COUNT + 1, mpi.byte, 0, OWN_TAG + 1, mpi.world, &specific);
    const struct {
        enum layout_item item;
        size_t width;
        uint64_t in_wild, in_specific;
    } arguments[] = {
        { OB1_REQUEST_TAG, INT, OWN_TAG, OWN_TAG + 1 },
        { OB1_REQUEST_BUFFER, WORD, (uint64_t)contents + 1, (uint64_t)contents + 2 },
        { OB1_REQUEST_COUNT, WORD, COUNT, COUNT + 1 },
        { OB1_REQUEST_TYPE, WORD, other_type, mpi.byte },
        { OB1_REQUEST_PEER, INT, OMPI_ANY, 0 },
        { OB1_REQUEST_COMM, WORD, mpi.self, mpi.world },
    };
    for (size_t i = 0; i < sizeof arguments / sizeof *arguments; i++) {
        struct offset_search search =
            search_members(i ? value_of(OB1_REQUEST_TAG) : REQUEST_BYTES, arguments[i].width);
        search_value(&search, wild, arguments[i].in_wild);
        search_value(&search, specific, arguments[i].in_specific);
        /* The members common to all requests, which include a status and a communicator, come earlier. */
        if (learned.known[OB1_REQUEST_TYPE])
            SEARCH_KEEP(&search, at + WORD >= value_of(OB1_REQUEST_TYPE));
        learn_unique(arguments[i].item, &search);
    }
    CALL_MPI(Request_free, &wild);
    CALL_MPI(Request_free, &specific);
}

static void learn_kind_and_sequence(const struct test_pattern *pattern)
{
    enum { AFTER_TAG = 64 };
    struct offset_search kind = search_members(value_of(OB1_REQUEST_COMM), INT);
    struct offset_search sequence = search_words(value_of(OB1_REQUEST_TAG) + AFTER_TAG);
    const struct test_operation *previous = NULL;
    FOR_EACH_OPERATION (pattern, operation) {
        if (operation->is_receive || operation->synchronous)
            search_value(&kind, operation->request, operation->is_receive ? OB1_KIND_RECEIVE : OB1_KIND_SEND);
        if (!operation->is_receive)
            continue;
        if (previous && previous->comm == operation->comm)
            SEARCH_KEEP(&sequence,
                        peek_word(operation->request + at) == peek_word(previous->request + at) + 1);
        previous = operation;
    }
    learn_unique(OB1_REQUEST_KIND, &kind);
    learn_unique(OB1_REQUEST_SEQUENCE, &sequence);
}

static bool fits_items(uint64_t request, uint64_t size, uint64_t alignment, uint64_t item_class)
{
    if (size <= value_of(OB1_REQUEST_SEQUENCE) || size > REQUEST_BYTES || alignment < WORD ||
        request % alignment)
        return false;
    uint64_t stride = (size + alignment - 1) / alignment * alignment;
    return ompi_is_a(request - stride, item_class) || ompi_is_a(request + stride, item_class);
}

/* Returns the size of a send request. In the pool's struct, the alignment follows the size. */
static uint64_t learn_pool(const struct test_pattern *pattern)
{
    uint64_t pool = ompi_global("mca_pml_base_send_requests");
    uint64_t item_class = ompi_global("mca_pml_ob1_send_request_t_class");
    struct offset_search class = search_words(POOL_BYTES), size = search_words(POOL_BYTES),
                         chunks = search_words(POOL_BYTES);
    search_value(&class, pool, item_class);
    learn_unique(OMPI_POOL_CLASS, &class);
    SEARCH_KEEP(&chunks, ompi_first_item(pool + at));
    learn_unique(OMPI_POOL_CHUNKS, &chunks);
    FOR_EACH_OPERATION (pattern, operation)
        if (operation->synchronous)
            SEARCH_KEEP(&size, fits_items(operation->request, peek_word(pool + at),
                                          peek_word(pool + at + WORD), item_class));
    learn_value(OMPI_POOL_ALIGNMENT, learn_unique(OMPI_POOL_ITEM_SIZE, &size) + WORD);

    /* The count of items is the member that grows with the pool, and does not shrink when they are freed. */
    enum { MORE = 200 };
    uintptr_t requests[MORE];
    struct offset_search items = search_words(value_of(OMPI_POOL_ITEM_SIZE));
    SEARCH_KEEP(&items, peek_word(pool + at) - 1 < MORE);
    for (size_t i = 0; i < MORE; i++)
        CALL_MPI(Send_init, contents, 0, mpi.byte, 0, OWN_TAG, mpi.self, &requests[i]);
    for (size_t i = 0; i < MORE; i++)
        CALL_MPI(Request_free, &requests[i]);
    SEARCH_KEEP(&items, peek_word(pool + at) - MORE < MORE);
    learn_unique(OMPI_POOL_COUNT, &items);
    return peek_word(pool + value_of(OMPI_POOL_ITEM_SIZE));
}

/* Follows sends from start to finish. A buffered send completes for MPI before it does for ob1. */
static void learn_send_states(uint64_t request_size)
{
    static unsigned char attached[2 * BEYOND_EAGER];
    uint64_t head = value_of(OB1_REQUEST_COMM);
    struct offset_search state = search_members(head, INT), done = search_members(head, INT),
                         mode = search_members(request_size, INT), acks = search_members(request_size, INT);
    uintptr_t request = 0;
    CALL_MPI(Ssend_init, contents, 1, mpi.byte, 0, OWN_TAG, mpi.self, &request);
    uint64_t address = request;
    search_value(&state, address, OB1_STATE_INACTIVE);
    search_value(&done, address, true);
    CALL_MPI(Start, &request);
    search_value(&state, address, OB1_STATE_ACTIVE);
    search_value(&done, address, false);
    search_value(&mode, address, OB1_MODE_SYNCHRONOUS);
    SEARCH_KEEP(&acks, at > value_of(OB1_REQUEST_SEQUENCE) && peek(address + at, INT) - 1 < 2);
    complete_send(&request, 1);
    search_value(&acks, address, 0);
    CALL_MPI(Request_free, &request);
    search_value(&state, address, OB1_STATE_FREE);

    CALL_MPI(Buffer_attach, attached, (int)sizeof attached);
    CALL_MPI(Ibsend, contents, BEYOND_EAGER, mpi.byte, 0, OWN_TAG, mpi.self, &request);
    search_value(&done, request, false);
    search_value(&mode, request, OB1_MODE_BUFFERED);
    complete_send(&request, BEYOND_EAGER);

    CALL_MPI(Isend, contents, BEYOND_EAGER, mpi.byte, 0, OWN_TAG, mpi.self, &request);
    search_value(&mode, request, OB1_MODE_STANDARD);
    struct offset_search rdma_fragment = search_words(request_size);
    uint64_t rdma_class = ompi_global("mca_pml_ob1_rdma_frag_t_class");
    SEARCH_KEEP(&rdma_fragment, ompi_is_a(peek_word(request + at), rdma_class));
    complete_send(&request, BEYOND_EAGER);

    learn_unique(OB1_REQUEST_STATE, &state);
    learn_unique(OB1_REQUEST_DONE, &done);
    learn_if_unique(OB1_SEND_MODE, &mode);
    learn_if_unique(OB1_SEND_ACKS_PENDING, &acks);
    learn_if_unique(OB1_SEND_RDMA_FRAGMENT, &rdma_fragment);
}

void learn_ob1_requests(const struct test_pattern *pattern)
{
    learn_datatypes();
    learn_arguments();
    learn_kind_and_sequence(pattern);
    learn_send_states(learn_pool(pattern));
}
