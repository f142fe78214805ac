/* MPICH's ch3 device: one list of posted receives, one of unexpected messages, and sends only in the pool. */
#include "mqd/sources/mpich.h"

static void describe_arrival(struct look *look, uint64_t request, struct view_entry *entry);

static const struct mpich_request_shape shape = {
    MQSX_FROM_CH3, CH3_CONTEXT, CH3_PEER, CH3_TAG, CH3_BUFFER, CH3_COUNT, CH3_DATATYPE, describe_arrival,
};

bool ch3_can_read(const struct layout *layout)
{
    return layout_has(layout, MPICH_REQUEST_COUNT_LOW, CH3_COMPLETION);
}

static void describe_arrival(struct look *look, uint64_t request, struct view_entry *entry)
{
    unsigned state = look_int(look, request, CH3_STATE), protocol = state & CH3_PROTOCOL;
    entry->bytes = mpich_status_bytes(look, request);
    look->damaged |= protocol == 0; /* ch3 lists a message first, and then describes it */
    if (protocol != CH3_EAGER || (state & CH3_FROM_SSEND))
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    /* Of the two events that an eager message waits for, its arrival and its receive, one is left. */
    if (protocol == CH3_EAGER && entry->bytes && look_int(look, request, CH3_EVENTS_LEFT) == 1) {
        entry->detail.data = look_word(look, request, CH3_PAYLOAD);
        entry->detail.data_bytes = entry->bytes;
    } else if (protocol == CH3_TO_SELF && look_word(look, request, CH3_PARTNER)) {
        struct view_entry send;
        mpich_describe_request(look, &shape, look_word(look, request, CH3_PARTNER), mqs_pending_sends, &send);
        entry->detail.data = send.detail.data;
        entry->detail.data_bytes = send.detail.data_bytes;
    }
}

static void read_send(struct look *look, uint64_t request)
{
    uint64_t comm = look_word(look, request, CH3_COMM);
    if (!comm) {
        look_gap(look, mqs_pending_sends, "a send that waits for room in MPICH's buffers has no envelope");
        return;
    }
    struct view_entry entry;
    uint32_t context = mpich_describe_request(look, &shape, request, mqs_pending_sends, &entry);
    unsigned state = look_int(look, request, CH3_STATE);
    if ((state & CH3_PROTOCOL) >= CH3_RENDEZVOUS || (state & CH3_CALL) == CH3_CALL_SSEND)
        entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    mpich_add_entry(look, mpich_find_comm(look, look_short(look, comm, MPICH_COMM_CONTEXT)), context,
                    mqs_pending_sends, &entry);
}

static void read_sends(struct look *look)
{
    struct vector requests = mpich_live_objects(look, &mpich_requests);
    for (size_t i = 0; i < requests.count && !look->damaged; i++) {
        uint64_t request = *VECTOR_AT(requests, uint64_t, i);
        if (look_int(look, request, CH3_KIND) == CH3_KIND_SEND &&
            look_number(look, look_word(look, request, CH3_COMPLETION), sizeof(int)))
            read_send(look, request);
    }
    vector_clear(&requests);
    look_end_walk(look, mqs_pending_sends);
}

void ch3_read(struct look *look)
{
    mpich_read_list(look, &shape, CH3_POSTED, mqs_pending_receives);
    mpich_read_list(look, &shape, CH3_UNEXPECTED, mqs_unexpected_messages);
    read_sends(look);
}
