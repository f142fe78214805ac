/* Learns the lists of Open MPI's pml ob1, and the fragments in which it keeps unexpected messages. */
#include "learn/learner/ompi.h"

enum { FRAGMENT_BYTES = 320, HEADER_BYTES = 64, MODULE_BYTES = 4096 };

static uint64_t state_of(uintptr_t comm)
{
    return peek(comm + value_of(OB1_COMM_STATE), WORD);
}

static uint64_t peer_of(uintptr_t comm)
{
    return peek(peek(state_of(comm) + value_of(OB1_PEERS), WORD), WORD);
}

static bool is_fragment(uint64_t object)
{
    static uint64_t class;
    if (!class)
        class = ompi_global("mca_pml_ob1_recv_frag_t_class");
    return ompi_is_a(object, class);
}

static bool list_contains(uint64_t list, uint64_t item)
{
    uint64_t first = ompi_first_item(list);
    return first && chain_reaches(first, value_of(OMPI_ITEM_NEXT), item);
}

static void learn_state(uintptr_t comm)
{
    uint64_t state_class = ompi_global("mca_pml_ob1_comm_t_class");
    uint64_t peer_class = ompi_global("mca_pml_ob1_comm_proc_t_class");
    struct offset_search state = search_members(ompi_size_of(comm), WORD);
    SEARCH_KEEP(&state, ompi_is_a(peek(comm + at, WORD), state_class));
    learn_unique(OB1_COMM_STATE, &state);
    struct offset_search peers = search_members(ompi_size_of(state_of(comm)), WORD);
    SEARCH_KEEP(&peers, ompi_is_a(peek(peek(state_of(comm) + at, WORD), WORD), peer_class));
    learn_unique(OB1_PEERS, &peers);
}

static void learn_lists(const struct test_pattern *pattern)
{
    uint64_t peer_size = ompi_size_of(peer_of(mpi.world));
    struct offset_search wild = search_members(ompi_size_of(state_of(mpi.world)), WORD),
                         specific = search_members(peer_size, WORD),
                         unexpected = search_members(peer_size, WORD);
    FOR_EACH_OPERATION (pattern, operation) {
        uintptr_t comm = operation->comm->handle;
        if (operation->is_unexpected)
            SEARCH_KEEP(&unexpected, is_fragment(ompi_first_item(peer_of(comm) + at)));
        else if (operation->peer == RECORD_ANY)
            SEARCH_KEEP(&wild, list_contains(state_of(comm) + at, operation->request));
        else
            SEARCH_KEEP(&specific, list_contains(peer_of(comm) + at, operation->request));
    }
    learn_unique(OB1_WILD_RECEIVES, &wild);
    learn_unique(OB1_PEER_RECEIVES, &specific);
    learn_unique(OB1_PEER_UNEXPECTED, &unexpected);
}

/* Fragments are listed in the order of their messages. */
static uint64_t fragment_of(const struct test_pattern *pattern, const struct test_operation *message)
{
    uint64_t fragment = ompi_first_item(peer_of(message->comm->handle) + value_of(OB1_PEER_UNEXPECTED));
    for (const struct test_operation *earlier = pattern->operations; earlier < message; earlier++)
        if (earlier->is_unexpected && earlier->comm == message->comm)
            fragment = peek(fragment + value_of(OMPI_ITEM_NEXT), WORD);
    return fragment;
}

static bool has_tag(uint64_t header, int tag)
{
    uint64_t offset = 0;
    while (offset < HEADER_BYTES / 2 && peek(header + offset, INT) != (uint64_t)tag)
        offset += INT;
    return offset < HEADER_BYTES / 2;
}

static bool is_kind_of(uint64_t kind, const struct test_operation *message)
{
    return kind == (is_eager(message) ? OB1_HEADER_EAGER : OB1_HEADER_RENDEZVOUS) ||
           (message->large && kind == OB1_HEADER_RGET);
}

#define FOR_EACH_UNEXPECTED(pattern, message) \
    FOR_EACH_OPERATION (pattern, message) \
        if ((message)->is_unexpected)

static void learn_fragments(const struct test_pattern *pattern)
{
    struct offset_search start = search_members(FRAGMENT_BYTES, WORD);
    FOR_EACH_UNEXPECTED(pattern, message)
    {
        uint64_t fragment = fragment_of(pattern, message);
        SEARCH_KEEP(&start, has_tag(peek(fragment + at, WORD), message->tag));
    }
    learn_unique(OB1_FRAGMENT_START, &start);
    struct offset_search kind = search_members(HEADER_BYTES, 1), tag = search_members(HEADER_BYTES, INT),
                         last = search_members(HEADER_BYTES, sizeof(uint16_t)),
                         bytes = search_members(HEADER_BYTES, WORD),
                         payload = search_members(HEADER_BYTES, WORD),
                         length = search_members(FRAGMENT_BYTES, WORD);
    FOR_EACH_UNEXPECTED(pattern, message)
    {
        uint64_t header = peek(fragment_of(pattern, message) + value_of(OB1_FRAGMENT_START), WORD);
        SEARCH_KEEP(&kind, is_kind_of(peek(header + at, 1), message));
        search_value(&tag, header, message->tag);
        if (is_eager(message))
            SEARCH_KEEP(&last, has_signature(message, header + at + sizeof(uint16_t)));
        else
            search_value(&bytes, header, message->bytes);
        if (message->synchronous && !message->large)
            SEARCH_KEEP(&payload, has_signature(message, header + at));
    }
    learn_unique(OB1_HEADER_KIND, &kind);
    learn_unique(OB1_HEADER_TAG, &tag);
    learn_unique(OB1_RENDEZVOUS_BYTES, &bytes);
    learn_unique(OB1_RENDEZVOUS_PAYLOAD, &payload);
    uint64_t eager_payload = learn_unique(OB1_HEADER_LAST_SHORT, &last) + sizeof(uint16_t);
    FOR_EACH_UNEXPECTED(pattern, message)
    if (is_eager(message))
        search_value(&length, fragment_of(pattern, message), eager_payload + message->bytes);
    learn_unique(OB1_FRAGMENT_LENGTH, &length);
}

/* A message to oneself never overtakes another, unless it is given a later number. This is its tag too. */
static void send_numbered(uintptr_t comm, int number)
{
    *(int32_t *)(peer_of(comm) + value_of(OB1_PEER_SEND_SEQUENCE)) = number - 1;
    CALL_MPI(Send, NULL, 0, mpi.byte, 0, number, comm);
}

static void pass_message(uintptr_t comm)
{
    uint64_t status[STATUS_WORDS];
    CALL_MPI(Send, NULL, 0, mpi.byte, 0, 0, comm);
    CALL_MPI(Recv, NULL, 0, mpi.byte, 0, 0, comm, status);
}

/* Returns a new communicator that has had the message with number 1. */
static uintptr_t start_numbering(void)
{
    uintptr_t comm = 0;
    CALL_MPI(Comm_dup, mpi.self, &comm);
    pass_message(comm);
    return comm;
}

static void learn_numbering(void)
{
    uintptr_t comm = start_numbering();
    struct offset_search sent = search_members(ompi_size_of(peer_of(comm)), INT);
    search_value(&sent, peer_of(comm), 1);
    pass_message(comm);
    search_value(&sent, peer_of(comm), 2);
    learn_unique(OB1_PEER_SEND_SEQUENCE, &sent);
    CALL_MPI(Comm_free, &comm);
}

static bool is_numbered(uint64_t fragment, int number)
{
    return is_fragment(fragment) &&
           peek(peek(fragment + value_of(OB1_FRAGMENT_START), WORD) + value_of(OB1_HEADER_TAG), INT) ==
               (uint64_t)number;
}

static void learn_out_of_order_fragments(void)
{
    enum { EARLY = 3 };
    uint64_t status[STATUS_WORDS];
    uintptr_t comm = start_numbering();
    send_numbered(comm, EARLY);
    struct offset_search early = search_members(ompi_size_of(peer_of(comm)), WORD);
    SEARCH_KEEP(&early, is_numbered(peek(peer_of(comm) + at, WORD), EARLY));
    learn_unique(OB1_PEER_OUT_OF_ORDER, &early);
    send_numbered(comm, EARLY - 1);
    for (int number = EARLY - 1; number <= EARLY; number++)
        CALL_MPI(Recv, NULL, 0, mpi.byte, 0, number, comm, status);
    CALL_MPI(Comm_free, &comm);
}

/* Hides a communicator while a message comes for it, and then takes the fragment off its list. */
static void learn_no_comm_fragments(void)
{
    uintptr_t comm = start_numbering();
    uint64_t module = ompi_global("mca_pml_ob1");
    uintptr_t *slots = (void *)peek(ompi_global("ompi_mpi_communicators") + value_of(OMPI_TABLE_SLOTS), WORD);
    uintptr_t *slot = &slots[peek(comm + value_of(OMPI_COMM_INDEX), INT)];
    *slot = 0;
    send_numbered(comm, 2);
    *slot = comm;
    struct offset_search list = search_members(MODULE_BYTES, WORD);
    SEARCH_KEEP(&list, is_numbered(ompi_first_item(module + at), 2));
    uint64_t sentinel = module + learn_unique(OB1_NO_COMM_FRAGMENTS, &list) + value_of(OMPI_LIST_SENTINEL);
    *(uint64_t *)(sentinel + value_of(OMPI_ITEM_NEXT)) = sentinel;
    *(uint64_t *)(sentinel + value_of(OMPI_ITEM_PREVIOUS)) = sentinel;
    CALL_MPI(Comm_free, &comm);
}

/* A fragment holds a copy of its header, before the pointer to the header that came. */
static void learn_fragment_pool(const struct test_pattern *pattern)
{
    struct offset_search pool = search_members(MODULE_BYTES, WORD),
                         context = search_members(value_of(OB1_HEADER_TAG), sizeof(uint16_t)),
                         copy = search_members(value_of(OB1_FRAGMENT_START), WORD);
    search_value(&pool, ompi_global("mca_pml_ob1") + value_of(OMPI_POOL_CLASS),
                 ompi_global("mca_pml_ob1_recv_frag_t_class"));
    FOR_EACH_UNEXPECTED(pattern, message)
    {
        uint64_t fragment = fragment_of(pattern, message);
        uint64_t header = peek(fragment + value_of(OB1_FRAGMENT_START), WORD);
        search_value(&context, header, peek(message->comm->handle + value_of(OMPI_COMM_INDEX), INT));
        search_value(&copy, fragment, peek(header, WORD));
    }
    learn_if_unique(OB1_FRAGMENT_POOL, &pool);
    learn_if_unique(OB1_FRAGMENT_HEADER, &copy);
    learn_if_unique(OB1_HEADER_CONTEXT, &context);
}

void learn_ob1_queues(const struct test_pattern *pattern)
{
    learn_state(pattern->comms[1].handle);
    learn_lists(pattern);
    learn_fragments(pattern);
    learn_fragment_pool(pattern);
    learn_numbering();
    learn_out_of_order_fragments();
    learn_no_comm_fragments();
}
