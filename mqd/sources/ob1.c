/* The receives and unexpected messages of Open MPI's pml ob1, which has lists for each peer of each
 * communicator. Messages from different peers have no order among them. */
#include "mqd/sources/ompi.h"

struct reading {
    struct look *look;
    struct view_comm *comm;
    int op_class;
    uint64_t entries;
};

bool ob1_can_read(const struct layout *layout)
{
    return layout_has(layout, OMPI_TYPE_FLAGS, OB1_RENDEZVOUS_PAYLOAD);
}

static int peer_count(const struct view_comm *comm)
{
    return comm->remote_size ? comm->remote_size : comm->size;
}

uint64_t ob1_peer(struct look *look, const struct view_comm *comm, int local_peer)
{
    uint64_t state = look_word(look, comm->address, OB1_COMM_STATE);
    if (!state || local_peer < 0 || local_peer >= peer_count(comm))
        return 0;
    return look_number(look, look_word(look, state, OB1_PEERS) + local_peer * sizeof state, sizeof state);
}

struct view_entry ob1_describe_request(struct look *look, uint64_t request)
{
    int peer = look_int(look, request, OB1_REQUEST_PEER);
    struct view_entry entry = { .local_peer = peer == OMPI_ANY ? RECORD_ANY : peer,
                                .buffer = look_word(look, request, OB1_REQUEST_BUFFER),
                                .detail.sources = MQSX_FROM_OB1 };
    ompi_set_tag(&entry, look_int(look, request, OB1_REQUEST_TAG));
    /* A request for no elements does not keep its datatype alive. */
    uint64_t count = look_word(look, request, OB1_REQUEST_COUNT);
    uint64_t size = count ? look_word(look, look_word(look, request, OB1_REQUEST_TYPE), OMPI_TYPE_SIZE) : 0;
    look->damaged |= peer < OMPI_ANY || __builtin_mul_overflow(count, size, &entry.bytes);
    return entry;
}

/* The bound is on the whole queue, since damaged lists may share their items. */
static void add_entry(struct reading *reading, const struct view_entry *entry)
{
    reading->look->damaged |= ++reading->entries > MAX_LIST_LENGTH;
    look_add_entry(reading->look, reading->comm, reading->comm->context, reading->op_class, entry);
}

static void read_receives(struct reading *reading, uint64_t address, int local_peer)
{
    struct look *look = reading->look;
    for (struct ompi_list list = ompi_list_at(look, address); ompi_list_next(look, &list);) {
        struct view_entry entry = ob1_describe_request(look, list.item);
        entry.order = look_word(look, list.item, OB1_REQUEST_SEQUENCE);
        look->damaged |= entry.local_peer != local_peer;
        /* A blocking probe waits among the receives, for a message of any size. */
        entry.is_probe = look_int(look, list.item, OB1_REQUEST_KIND) != OB1_KIND_RECEIVE;
        if (entry.is_probe)
            entry.detail.flags |= MQSX_BYTES_UNREAD;
        add_entry(reading, &entry);
    }
}

/* A fragment holds the message as it came: a header, then all, some or none of the contents. */
static void read_fragment(struct reading *reading, uint64_t fragment, int local_peer)
{
    struct look *look = reading->look;
    uint64_t header = look_word(look, fragment, OB1_FRAGMENT_START);
    uint64_t length = look_word(look, fragment, OB1_FRAGMENT_LENGTH);
    uint64_t kind = look_number(look, header + look_fact(look, OB1_HEADER_KIND), 1);
    uint64_t payload = kind == OB1_HEADER_EAGER ? look_fact(look, OB1_HEADER_LAST_SHORT) + sizeof(uint16_t)
                       : kind == OB1_HEADER_RENDEZVOUS ? look_fact(look, OB1_RENDEZVOUS_PAYLOAD)
                                                       : length;
    struct view_entry entry = {
        .local_peer = local_peer,
        .bytes = (int64_t)(length - payload),
        .detail = { .sources = MQSX_FROM_OB1,
                    .data = length > payload ? header + payload : 0,
                    .data_bytes = length - payload },
    };
    ompi_set_tag(&entry, look_int(look, header, OB1_HEADER_TAG));
    if (kind != OB1_HEADER_EAGER) {
        entry.bytes = (int64_t)look_word(look, header, OB1_RENDEZVOUS_BYTES);
        entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    }
    look->damaged |= kind < OB1_HEADER_EAGER || kind > OB1_HEADER_OFFER || length < payload ||
                     entry.detail.data_bytes > (uint64_t)entry.bytes || entry.tag == RECORD_ANY;
    add_entry(reading, &entry);
}

static void read_peer(struct reading *reading, uint64_t peer, int local_peer)
{
    struct look *look = reading->look;
    if (reading->op_class == mqs_pending_receives) {
        read_receives(reading, peer + look_fact(look, OB1_PEER_RECEIVES), local_peer);
        return;
    }
    struct ompi_list list = ompi_list_at(look, peer + look_fact(look, OB1_PEER_UNEXPECTED));
    while (ompi_list_next(look, &list))
        read_fragment(reading, list.item, local_peer);
    /* These have not been compared with the posted receives yet, so they may not be unexpected at all. */
    if (look_word(look, peer, OB1_PEER_EARLY))
        look_gap(look, mqs_unexpected_messages,
                 "some messages have overtaken an earlier one, and Open MPI sets them aside until it comes");
}

static void read_incoming(struct look *look, int op_class)
{
    struct reading reading = { .look = look, .op_class = op_class };
    for (size_t i = 0; i < look->view->comms.count && !look->damaged; i++) {
        reading.comm = VECTOR_AT(look->view->comms, struct view_comm, i);
        uint64_t state = look_word(look, reading.comm->address, OB1_COMM_STATE);
        if (state && op_class == mqs_pending_receives)
            read_receives(&reading, state + look_fact(look, OB1_WILD_RECEIVES), RECORD_ANY);
        for (int local_peer = 0; local_peer < peer_count(reading.comm) && !look->damaged; local_peer++) {
            uint64_t peer = ob1_peer(look, reading.comm, local_peer);
            if (peer)
                read_peer(&reading, peer, local_peer);
        }
    }
    look_end_walk(look, op_class);
}

void ob1_read(struct look *look)
{
    ob1_read_busy_comms(look);
    look_end_walk(look, EVERY_CLASS);
    read_incoming(look, mqs_pending_receives);
    struct ompi_list homeless =
        ompi_list_at(look, ompi_symbol(look, "mca_pml_ob1") + look_fact(look, OB1_HOMELESS));
    if (ompi_list_next(look, &homeless))
        look_gap(look, mqs_unexpected_messages,
                 "some messages came for a communicator that the rank has freed, or has not made yet");
    read_incoming(look, mqs_unexpected_messages);
    ob1_read_sends(look);
}
