/* MPICH's ch3 device. It has one list of posted receives and one of unexpected messages. Its sends are on no
 * list, so they are found in the pool of requests. */
#include "mqd/sources/mpich.h"

static void describe_unexpected(struct scan *scan, uint64_t request, struct view_entry *entry);

static const struct mpich_request_items fields = {
    MQSX_FROM_CH3, CH3_CONTEXT, CH3_PEER, CH3_TAG, CH3_BUFFER, CH3_COUNT, CH3_DATATYPE, describe_unexpected,
};

static bool can_read(const struct layout *layout)
{
    return layout_has(layout, CH3_STATUS_COUNT_LOW, CH3_COMPLETION);
}

static void describe_unexpected(struct scan *scan, uint64_t request, struct view_entry *entry)
{
    unsigned state = scan_int(scan, request, CH3_STATE), protocol = state & CH3_PROTOCOL;
    uint64_t high = (uint32_t)scan_int(scan, request, CH3_STATUS_COUNT_HIGH) >> 1; /* bit 0 means cancelled */
    entry->bytes = (int64_t)(high << 32 | (uint32_t)scan_int(scan, request, CH3_STATUS_COUNT_LOW));
    scan->damaged |= protocol == 0; /* ch3 links a message before it fills in the state */
    if (protocol != CH3_EAGER || (state & CH3_FROM_SSEND))
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    /* An eager message waits for two events, its data and its receive. With one left, the data is there. */
    if (protocol == CH3_EAGER && entry->bytes && scan_int(scan, request, CH3_EVENTS_LEFT) == 1) {
        entry->detail.data = scan_word(scan, request, CH3_PAYLOAD);
        entry->detail.data_bytes = entry->bytes;
    } else if (protocol == CH3_TO_SELF && scan_word(scan, request, CH3_PARTNER)) {
        struct view_entry send;
        mpich_describe_request(scan, &fields, scan_word(scan, request, CH3_PARTNER), mqs_pending_sends,
                               &send);
        entry->detail.data = send.detail.data;
        entry->detail.data_bytes = send.detail.data_bytes;
    }
}

static void read_send(struct scan *scan, uint64_t request)
{
    uint64_t comm = scan_word(scan, request, CH3_COMM);
    if (!comm) {
        scan_mark_partial(scan, mqs_pending_sends,
                          "a send that waits for room in MPICH's buffers has no envelope");
        return;
    }
    struct view_entry entry;
    uint32_t context = mpich_describe_request(scan, &fields, request, mqs_pending_sends, &entry);
    unsigned state = scan_int(scan, request, CH3_STATE);
    if ((state & CH3_PROTOCOL) >= CH3_RENDEZVOUS || (state & CH3_CALL) == CH3_CALL_SSEND)
        entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    mpich_add_entry(scan, mpich_find_comm(scan, scan_short(scan, comm, MPICH_COMM_CONTEXT)), context,
                    mqs_pending_sends, &entry);
}

static void read_sends(struct scan *scan)
{
    struct vector requests = mpich_live_objects(scan, &mpich_requests);
    VECTOR_FOR_EACH (const uint64_t, request, requests)
        if (!scan->damaged && scan_int(scan, *request, CH3_KIND) == CH3_KIND_SEND &&
            scan_number(scan, scan_word(scan, *request, CH3_COMPLETION), sizeof(int)))
            read_send(scan, *request);
    vector_clear(&requests);
    scan_end_walk(scan, mqs_pending_sends);
}

static void read_queues(struct scan *scan)
{
    mpich_read_list(scan, &fields, CH3_POSTED, mqs_pending_receives);
    mpich_read_list(scan, &fields, CH3_UNEXPECTED, mqs_unexpected_messages);
    read_sends(scan);
}

const struct queue_source ch3_source = { .device = { can_read, read_queues } };
