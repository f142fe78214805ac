/* MPICH over UCX: decodes UCX's tags and endpoints into communicators, ranks and MPI tags. */
#include "mqd/sources/mpich.h"
#include "mqd/sources/ucx.h"

/* From the high bits down: the context, the sender's rank, two bits for MPICH's own messages, and the tag. */
enum { CONTEXT_SHIFT = 48, SOURCE_SHIFT = 32, PRIVATE_SHIFT = 30 };

static void decode(struct ucx_message *message)
{
    uint32_t tag = message->tag;
    message->context = message->tag >> CONTEXT_SHIFT;
    message->entry.local_peer =
        message->mask >> SOURCE_SHIFT & 1 ? (uint16_t)(message->tag >> SOURCE_SHIFT) : RECORD_ANY;
    message->entry.tag = message->mask & 1 ? (int)(tag % (1U << PRIVATE_SHIFT)) : RECORD_ANY;
    if (tag >> PRIVATE_SHIFT)
        message->entry.detail.flags |= MQSX_INTERNAL;
}

static uint64_t envelope_of(uint32_t context, const struct view_entry *entry)
{
    bool internal =
        entry->detail.flags & MQSX_INTERNAL || context & (MPICH_CONTEXT_COLLECTIVE | MPICH_CONTEXT_INNER);
    return (uint64_t)(context & ~MPICH_CONTEXT_COLLECTIVE) << 32 |
           (internal ? INT32_MAX : (uint32_t)entry->tag);
}

/* With shared memory, a receive from any source is posted both in ch4's list and in UCX. Once UCX has matched
 * it, it stays on ch4's list until its data arrives. So if UCX has fewer receives with some envelope than ch4
 * does, the oldest of them have been matched. */
static void mark_matched(struct scan *scan, const struct vector *messages)
{
    struct map counts = { 0 };
    VECTOR_FOR_EACH (const struct ucx_message, message, *messages) {
        uint64_t envelope = envelope_of(message->context, &message->entry);
        size_t count = 0;
        map_get(&counts, envelope, &count);
        scan->damaged |= message->entry.local_peer == RECORD_ANY && !map_put(&counts, envelope, count + 1);
    }
    FOR_EACH_VIEW_COMM (scan->view, comm) {
        for (size_t j = comm->entries[mqs_pending_receives].count; j-- > 0;) {
            struct view_entry *entry = VECTOR_AT(comm->entries[mqs_pending_receives], struct view_entry, j);
            size_t count = 0;
            if (entry->local_peer != RECORD_ANY)
                continue;
            if (map_get(&counts, envelope_of(comm->context, entry), &count) && count > 0)
                scan->damaged |= !map_put(&counts, envelope_of(comm->context, entry), count - 1);
            else
                entry->status = mqs_st_matched;
        }
    }
    map_clear(&counts);
}

static void read_incoming(struct scan *scan, uint64_t worker, int op_class, bool skip_any_source)
{
    struct vector messages = ucx_read_incoming(scan, worker, op_class, decode);
    uint64_t any_source_count = 0;
    VECTOR_FOR_EACH (struct ucx_message, message, messages) {
        struct view_entry *entry = &message->entry;
        entry->order = mpich_receive_order(entry, &any_source_count);
        if (!scan->damaged && (!skip_any_source || entry->local_peer != RECORD_ANY))
            mpich_add_entry(scan, mpich_find_comm(scan, message->context), message->context, op_class, entry);
    }
    if (skip_any_source)
        mark_matched(scan, &messages);
    vector_clear(&messages);
    scan_end_walk(scan, op_class);
}

static void add_endpoints(struct scan *scan, struct map *endpoints)
{
    if (!layout_has(scan->layout, CH4_ADDRESSES, CH4_ADDRESS_SIZE))
        return;
    uint64_t table = scan_word(scan, 0, CH4_ADDRESSES), size = scan_item(scan, CH4_ADDRESS_SIZE);
    for (int rank = 0; rank < view_comm_at(scan->view, 0)->size && !scan->damaged; rank++)
        ucx_add_endpoint(scan, endpoints, scan_word(scan, table + rank * size, CH4_FIRST_ENDPOINT), rank);
}

struct send_comm {
    uint64_t send_context;
    struct view_comm *comm;
};

static struct vector list_send_comms(struct scan *scan)
{
    struct vector senders = { 0 };
    FOR_EACH_VIEW_COMM (scan->view, comm)
        if (comm->address)
            scan_append(scan, &senders, &(struct send_comm){ comm->send_context, comm },
                        sizeof(struct send_comm));
    scan->damaged |= !vector_sort(&senders, sizeof(struct send_comm));
    return senders;
}

/* The context of a send on an intercommunicator was chosen by the other side, so it may equal another's.
 * Returns how many communicators fit. */
static int find_send_comm(const struct vector *senders, struct ucx_message *message, struct view_comm **ret)
{
    int fitting = 0, own_rank = message->entry.local_peer;
    uint64_t context = message->context & ~MPICH_CONTEXT_COLLECTIVE;
    for (const struct send_comm *sender = vector_find(senders, sizeof *sender, context);
         sender && sender < VECTOR_AT(*senders, struct send_comm, senders->count) &&
         sender->send_context == context;
         sender++) {
        struct view_comm *comm = sender->comm;
        if (comm->local_rank != own_rank)
            continue;
        int local_peer = view_local_rank(comm, message->receiver);
        if (message->receiver == RECORD_NONE || local_peer != RECORD_NONE) {
            message->entry.local_peer = local_peer;
            *ret = comm;
            fitting++;
        }
    }
    return fitting;
}

static void read_sends(struct scan *scan, uint64_t worker)
{
    struct vector messages = ucx_read_sends(scan, worker, decode, add_endpoints);
    struct vector senders = messages.count ? list_send_comms(scan) : (struct vector){ 0 };
    for (size_t i = 0; i < messages.count && !scan->damaged; i++) {
        struct ucx_message *message = VECTOR_AT(messages, struct ucx_message, i);
        struct view_comm *comm = NULL;
        if (find_send_comm(&senders, message, &comm) == 1)
            mpich_add_entry(scan, comm, message->context, mqs_pending_sends, &message->entry);
        else
            ucx_mark_lost_envelope(scan);
    }
    vector_clear(&senders);
    vector_clear(&messages);
    scan_end_walk(scan, mqs_pending_sends);
}

bool ch4_ucx_can_read(const struct layout *layout)
{
    return layout->known[CH4_UCX_WORKER] && ch4_can_read(layout);
}

void ch4_ucx_read(struct scan *scan)
{
    uint64_t worker = scan_word(scan, 0, CH4_UCX_WORKER);
    if (!worker) /* MPICH has chosen another network module */
        return;
    /* With shared memory, the receives from any source have already been read from ch4's own list. */
    read_incoming(scan, worker, mqs_pending_receives, scan->layout->known[CH4_IS_LOCAL]);
    read_incoming(scan, worker, mqs_unexpected_messages, false);
    read_sends(scan, worker);
}
