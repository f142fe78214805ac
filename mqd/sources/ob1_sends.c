/* The sends of Open MPI's pml ob1. It has no list of them, only the pool from which their requests come. */
#include "mqd/sources/ompi.h"

static void find_contents(struct scan *scan, uint64_t request, struct view_entry *entry)
{
    uint64_t type = scan_word(scan, request, OB1_REQUEST_TYPE);
    if (entry->bytes && (scan_short(scan, type, OMPI_TYPE_FLAGS) & OMPI_TYPE_NO_GAPS)) {
        entry->detail.data = entry->buffer + scan_word(scan, type, OMPI_TYPE_START);
        entry->detail.data_bytes = entry->bytes;
    }
}

static void read_request(struct scan *scan, uint64_t request)
{
    if (scan_int(scan, request, OB1_REQUEST_STATE) == OB1_STATE_FREE ||
        scan_int(scan, request, OB1_REQUEST_DONE))
        return;
    uint64_t address = scan_word(scan, request, OB1_REQUEST_COMM);
    struct view_comm *comm = ompi_find_comm(scan, scan_int(scan, address, OMPI_COMM_INDEX));
    struct view_entry entry = ob1_describe_request(scan, request);
    uint64_t peer = comm && comm->address == address ? ob1_peer(scan, comm, entry.local_peer) : 0;
    if (!peer) {
        scan->damaged = true;
        return;
    }
    /* Sequence numbers wrap, so count back from the peer's newest. */
    entry.order = (uint16_t)(scan_short(scan, request, OB1_REQUEST_SEQUENCE) -
                             scan_short(scan, peer, OB1_PEER_SEND_SEQUENCE) - 1);
    /* A buffered send has returned, so the program may have reused its buffer. */
    int mode = scan_int(scan, request, OB1_SEND_MODE);
    if (mode != OB1_MODE_BUFFERED) {
        find_contents(scan, request, &entry);
        if (mode == OB1_MODE_SYNCHRONOUS || scan_int(scan, request, OB1_SEND_ACKS_PENDING) ||
            scan_word(scan, request, OB1_SEND_RDMA_FRAGMENT))
            entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    }
    scan_add_entry(scan, comm, comm->context, mqs_pending_sends, &entry);
}

void ob1_read_sends(struct scan *scan)
{
    if (!layout_has(scan->layout, OMPI_OBJECT_CLASS, OB1_SEND_RDMA_FRAGMENT)) {
        scan_mark_unknown(scan, mqs_pending_sends,
                          "the place where Open MPI keeps its sends could not be learned");
        return;
    }
    ompi_visit_pool(scan, ompi_symbol(scan, "mca_pml_base_send_requests"), read_request);
    scan_end_walk(scan, mqs_pending_sends);
}
