/* Learns the lists of Open MPI's pml ob1, and the fragments in which it keeps unexpected messages. */
#include "learn/learner/ompi.h"

enum { FRAGMENT_BYTES = 320, HEADER_BYTES = 64, MODULE_BYTES = 4096 };

static uint64_t state_of(uintptr_t comm)
{
    return peek_word(comm + value_of(OB1_COMM_STATE));
}

static uint64_t peer_of(uintptr_t comm)
{
    return peek_word(peek_word(state_of(comm) + value_of(OB1_PEERS)));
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
    struct offset_search state = search_words(ompi_size_of(comm));
    SEARCH_KEEP(&state, ompi_is_a(peek_word(comm + at), state_class));
    learn_unique(OB1_COMM_STATE, &state);
    struct offset_search peers = search_words(ompi_size_of(state_of(comm)));
    SEARCH_KEEP(&peers, ompi_is_a(peek_word(peek_word(state_of(comm) + at)), peer_class));
    learn_unique(OB1_PEERS, &peers);
}

static void learn_lists(const struct test_pattern *pattern)
{
    uint64_t peer_size = ompi_size_of(peer_of(mpi.world));
    struct offset_search wild = search_words(ompi_size_of(state_of(mpi.world))),
                         specific = search_words(peer_size), unexpected = search_words(peer_size);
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
            fragment = peek_word(fragment + value_of(OMPI_ITEM_NEXT));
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
    struct offset_search start = search_words(FRAGMENT_BYTES);
    FOR_EACH_UNEXPECTED (pattern, message) {
        uint64_t fragment = fragment_of(pattern, message);
        SEARCH_KEEP(&start, has_tag(peek_word(fragment + at), message->tag));
    }
    learn_unique(OB1_FRAGMENT_START, &start);
    struct offset_search kind = search_members(HEADER_BYTES, 1), tag = search_members(HEADER_BYTES, INT),
                         last = search_members(HEADER_BYTES, SHORT), bytes = search_words(HEADER_BYTES),
                         payload = search_words(HEADER_BYTES), length = search_words(FRAGMENT_BYTES);
    FOR_EACH_UNEXPECTED (pattern, message) {
        uint64_t header = peek_word(fragment_of(pattern, message) + value_of(OB1_FRAGMENT_START));
        SEARCH_KEEP(&kind, is_kind_of(peek(header + at, 1), message));
        search_value(&tag, header, message->tag);
        if (is_eager(message))
            SEARCH_KEEP(&last, has_signature(message, header + at + SHORT));
        else
            search_value(&bytes, header, message->bytes);
        if (message->synchronous && !message->large)
            SEARCH_KEEP(&payload, has_signature(message, header + at));
    }
    learn_unique(OB1_HEADER_KIND, &kind);
    learn_unique(OB1_HEADER_TAG, &tag);
    learn_unique(OB1_RENDEZVOUS_BYTES, &bytes);
    learn_unique(OB1_RENDEZVOUS_PAYLOAD, &payload);
    uint64_t eager_payload = learn_unique(OB1_HEADER_LAST_SHORT, &last) + SHORT;
    FOR_EACH_UNEXPECTED (pattern, message)
        if (is_eager(message))
            search_value(&length, fragment_of(pattern, message), eager_payload + message->bytes);
    learn_unique(OB1_FRAGMENT_LENGTH, &length);
}

/* Sends a message to oneself with a chosen sequence number, which is also its tag. That is the only way to
 * make such a message overtake another. */
static void send_numbered(uintptr_t comm, int number)
{
    *(int32_t *)(peer_of(comm) + value_of(OB1_PEER_SEND_SEQUENCE)) = number - 1;
    CALL_MPI(Send, NULL, 0, mpi.byte, 0, number, comm);
}

static void pass_message(uintptr_t comm)
{
    CALL_MPI(Send, NULL, 0, mpi.byte, 0, 0, comm);
    CALL_MPI(Recv, NULL, 0, mpi.byte, 0, 0, comm, ignored_status);
}

/* Returns a new communicator on which the message with sequence number 1 has been received. */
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
           peek(peek_word(fragment + value_of(OB1_FRAGMENT_START)) + value_of(OB1_HEADER_TAG), INT) ==
               (uint64_t)number;
}

static void learn_out_of_order_fragments(void)
{
    enum { EARLY = 3 };
    uintptr_t comm = start_numbering();
    send_numbered(comm, EARLY);
    struct offset_search early = search_words(ompi_size_of(peer_of(comm)));
    SEARCH_KEEP(&early, is_numbered(peek_word(peer_of(comm) + at), EARLY));
    learn_unique(OB1_PEER_OUT_OF_ORDER, &early);
    send_numbered(comm, EARLY - 1);
    for (int number = EARLY - 1; number <= EARLY; number++)
        CALL_MPI(Recv, NULL, 0, mpi.byte, 0, number, comm, ignored_status);
    CALL_MPI(Comm_free, &comm);
}

/* Hides a communicator while a message arrives for it. Afterwards the fragment is taken off its list. */
static void learn_no_comm_fragments(void)
{
    uintptr_t comm = start_numbering();
    uint64_t module = ompi_global("mca_pml_ob1");
    uintptr_t *slots = (void *)peek_word(ompi_global("ompi_mpi_communicators") + value_of(OMPI_TABLE_SLOTS));
    uintptr_t *slot = &slots[peek(comm + value_of(OMPI_COMM_INDEX), INT)];
    *slot = 0;
    send_numbered(comm, 2);
    *slot = comm;
    struct offset_search list = search_words(MODULE_BYTES);
    SEARCH_KEEP(&list, is_numbered(ompi_first_item(module + at), 2));
    uint64_t sentinel = module + learn_unique(OB1_NO_COMM_FRAGMENTS, &list) + value_of(OMPI_LIST_SENTINEL);
    *(uint64_t *)(sentinel + value_of(OMPI_ITEM_NEXT)) = sentinel;
    *(uint64_t *)(sentinel + value_of(OMPI_ITEM_PREVIOUS)) = sentinel;
    CALL_MPI(Comm_free, &comm);
}

/* A fragment has a copy of its header, which lies before the pointer to the received header. */
static void learn_fragment_pool(const struct test_pattern *pattern)
{
    struct offset_search pool = search_words(MODULE_BYTES),
                         context = search_members(value_of(OB1_HEADER_TAG), SHORT),
                         copy = search_words(value_of(OB1_FRAGMENT_START));
    search_value(&pool, ompi_global("mca_pml_ob1") + value_of(OMPI_POOL_CLASS),
                 ompi_global("mca_pml_ob1_recv_frag_t_class"));
    FOR_EACH_UNEXPECTED (pattern, message) {
        uint64_t fragment = fragment_of(pattern, message);
        uint64_t header = peek_word(fragment + value_of(OB1_FRAGMENT_START));
        search_value(&context, header, peek(message->comm->handle + value_of(OMPI_COMM_INDEX), INT));
        search_value(&copy, fragment, peek_word(header));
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
