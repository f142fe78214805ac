/* The sends of Open MPI's pml ob1. It has no list of them, only the pool from which their requests come. */
#include "mqd/sources/ompi.h"

static void find_contents(struct look *look, uint64_t request, struct view_entry *entry)
{
    uint64_t type = look_word(look, request, OB1_REQUEST_TYPE);
    if (entry->bytes && (look_short(look, type, OMPI_TYPE_FLAGS) & OMPI_TYPE_NO_GAPS)) {
        entry->detail.data = entry->buffer + look_word(look, type, OMPI_TYPE_START);
        entry->detail.data_bytes = entry->bytes;
    }
}

static void read_request(struct look *look, uint64_t request)
{
    if (look_int(look, request, OB1_REQUEST_STATE) == OB1_STATE_FREE ||
        look_int(look, request, OB1_REQUEST_DONE))
        return;
    uint64_t address = look_word(look, request, OB1_REQUEST_COMM);
    struct view_comm *comm = ompi_find_comm(look, look_int(look, address, OMPI_COMM_INDEX));
    struct view_entry entry = ob1_describe_request(look, request);
    uint64_t peer = comm && comm->address == address ? ob1_peer(look, comm, entry.local_peer) : 0;
    if (!peer) {
        look->damaged = true;
        return;
    }
    /* Sequence numbers wrap, so count back from the peer's newest. */
    entry.order = (uint16_t)(look_short(look, request, OB1_REQUEST_SEQUENCE) -
                             look_short(look, peer, OB1_PEER_SENT) - 1);
    /* A buffered send has returned, and the program may have filled its buffer anew. */
    int mode = look_int(look, request, OB1_SEND_MODE);
    if (mode != OB1_MODE_BUFFERED) {
        find_contents(look, request, &entry);
        if (mode == OB1_MODE_SYNCHRONOUS || look_int(look, request, OB1_SEND_ANSWERS_DUE) ||
            look_word(look, request, OB1_SEND_OFFER))
            entry.detail.flags |= MQSX_AWAITS_RECEIVER;
    }
    look_add_entry(look, comm, comm->context, mqs_pending_sends, &entry);
}

void ob1_read_sends(struct look *look)
{
    if (!layout_has(look->layout, OMPI_OBJECT_CLASS, OB1_SEND_OFFER)) {
        look_fail(look, mqs_pending_sends, "the place where Open MPI keeps its sends could not be learned");
        return;
    }
    ompi_visit_pool(look, ompi_symbol(look, "mca_pml_base_send_requests"), read_request);
    look_end_walk(look, mqs_pending_sends);
}
