/* The receives and unexpected messages of Open MPI's pml ob1, which has lists for each peer of each
 * communicator. Messages from different peers have no order among them. */
#include "mqd/sources/ompi.h"

struct ob1_scan {
    struct scan *scan;
    struct view_comm *comm;
    int op_class;
    uint64_t entries;
};

static bool can_read(const struct layout *layout)
{
    return layout_has(layout, OMPI_TYPE_FLAGS, OB1_RENDEZVOUS_PAYLOAD);
}

uint64_t ob1_peer(struct scan *scan, const struct view_comm *comm, int local_peer)
{
    uint64_t state = scan_word(scan, comm->address, OB1_COMM_STATE);
    if (!state || local_peer < 0 || local_peer >= view_peer_count(comm))
        return 0;
    return scan_number(scan, scan_word(scan, state, OB1_PEERS) + local_peer * sizeof state, sizeof state);
}

struct view_entry ob1_describe_request(struct scan *scan, uint64_t request)
{
    int peer = scan_int(scan, request, OB1_REQUEST_PEER);
    struct view_entry entry = { .local_peer = peer == OMPI_ANY ? RECORD_ANY : peer,
                                .buffer = scan_word(scan, request, OB1_REQUEST_BUFFER),
                                .detail.sources = MQSX_FROM_OB1 };
    ompi_set_tag(&entry, scan_int(scan, request, OB1_REQUEST_TAG));
    /* A request for no elements does not keep its datatype alive. */
    uint64_t count = scan_word(scan, request, OB1_REQUEST_COUNT);
    uint64_t size = count ? scan_word(scan, scan_word(scan, request, OB1_REQUEST_TYPE), OMPI_TYPE_SIZE) : 0;
    scan->damaged |= peer < OMPI_ANY || __builtin_mul_overflow(count, size, &entry.bytes);
    return entry;
}

/* The limit is on the whole queue, since damaged lists may share their items. */
static void add_entry(struct ob1_scan *ob1, const struct view_entry *entry)
{
    ob1->scan->damaged |= ++ob1->entries > MAX_LIST_LENGTH;
    scan_add_entry(ob1->scan, ob1->comm, ob1->comm->context, ob1->op_class, entry);
}

static void read_receives(struct ob1_scan *ob1, uint64_t address, int local_peer)
{
    struct scan *scan = ob1->scan;
    for (struct ompi_list list = ompi_list_at(scan, address); ompi_list_next(scan, &list);) {
        struct view_entry entry = ob1_describe_request(scan, list.item);
        entry.order = scan_word(scan, list.item, OB1_REQUEST_SEQUENCE);
        entry.detail.sequence = entry.order;
        scan->damaged |= entry.local_peer != local_peer;
        /* A blocking probe waits among the receives, for a message of any size. */
        entry.is_probe = scan_int(scan, list.item, OB1_REQUEST_KIND) != OB1_KIND_RECEIVE;
        if (entry.is_probe)
            entry.detail.flags |= MQSX_BYTES_UNREAD;
        add_entry(ob1, &entry);
    }
}

/* A fragment holds the message as it arrived: a header, then all, some or none of the contents. */
static void read_fragment(struct ob1_scan *ob1, uint64_t fragment, int local_peer)
{
    struct scan *scan = ob1->scan;
    uint64_t header = scan_word(scan, fragment, OB1_FRAGMENT_START);
    uint64_t length = scan_word(scan, fragment, OB1_FRAGMENT_LENGTH);
    uint64_t kind = scan_number(scan, header + scan_item(scan, OB1_HEADER_KIND), 1);
    uint64_t payload = kind == OB1_HEADER_EAGER ? scan_item(scan, OB1_HEADER_LAST_SHORT) + sizeof(uint16_t)
                       : kind == OB1_HEADER_RENDEZVOUS ? scan_item(scan, OB1_RENDEZVOUS_PAYLOAD)
                                                       : length;
    struct view_entry entry = {
        .local_peer = local_peer,
        .bytes = (int64_t)(length - payload),
        .detail = { .sources = MQSX_FROM_OB1,
                    .data = length > payload ? header + payload : 0,
                    .data_bytes = length - payload },
    };
    ompi_set_tag(&entry, scan_int(scan, header, OB1_HEADER_TAG));
    if (kind != OB1_HEADER_EAGER) {
        entry.bytes = (int64_t)scan_word(scan, header, OB1_RENDEZVOUS_BYTES);
        entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    }
    scan->damaged |= kind < OB1_HEADER_EAGER || kind > OB1_HEADER_RGET || length < payload ||
                     entry.detail.data_bytes > (uint64_t)entry.bytes || entry.tag == RECORD_ANY;
    add_entry(ob1, &entry);
}

static void read_peer(struct ob1_scan *ob1, uint64_t peer, int local_peer)
{
    struct scan *scan = ob1->scan;
    if (ob1->op_class == mqs_pending_receives) {
        read_receives(ob1, peer + scan_item(scan, OB1_PEER_RECEIVES), local_peer);
        return;
    }
    struct ompi_list list = ompi_list_at(scan, peer + scan_item(scan, OB1_PEER_UNEXPECTED));
    while (ompi_list_next(scan, &list))
        read_fragment(ob1, list.item, local_peer);
    /* Out-of-order fragments have not been compared with the receives yet, so they may not be unexpected. */
    if (scan_word(scan, peer, OB1_PEER_OUT_OF_ORDER))
        scan_mark_partial(
            scan, mqs_unexpected_messages,
            "some messages have overtaken an earlier one, and Open MPI sets them aside until it comes");
}

static void read_incoming(struct scan *scan, int op_class)
{
    struct ob1_scan ob1 = { .scan = scan, .op_class = op_class };
    for (size_t i = 0; i < scan->view->comms.count && !scan->damaged; i++) {
        ob1.comm = view_comm_at(scan->view, i);
        uint64_t state = scan_word(scan, ob1.comm->address, OB1_COMM_STATE);
        if (state && op_class == mqs_pending_receives)
            read_receives(&ob1, state + scan_item(scan, OB1_WILD_RECEIVES), RECORD_ANY);
        for (int local_peer = 0; local_peer < view_peer_count(ob1.comm) && !scan->damaged; local_peer++) {
            uint64_t peer = ob1_peer(scan, ob1.comm, local_peer);
            if (peer)
                read_peer(&ob1, peer, local_peer);
        }
    }
    scan_end_walk(scan, op_class);
}

static void read_queues(struct scan *scan)
{
    ob1_read_active_comms(scan);
    scan_end_walk(scan, EVERY_CLASS);
    read_incoming(scan, mqs_pending_receives);
    struct ompi_list without_comm =
        ompi_list_at(scan, ompi_symbol(scan, "mca_pml_ob1") + scan_item(scan, OB1_NO_COMM_FRAGMENTS));
    if (ompi_list_next(scan, &without_comm))
        scan_mark_partial(
            scan, mqs_unexpected_messages,
            "some messages came for a communicator that the rank has freed, or has not made yet");
    read_incoming(scan, mqs_unexpected_messages);
    ob1_read_sends(scan);
}

const struct queue_source ob1_source = { .pml = { can_read, read_queues }, PML_NAME("ob1") };
