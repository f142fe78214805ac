/* Open MPI over UCX: decodes UCX's tags and endpoints into communicators, ranks and MPI tags. */
#include "mqd/sources/ompi.h"
#include "mqd/sources/ucx.h"

/* From the high bits down: the signed tag, the sender's rank, and the communicator's index. */
enum { TAG_SHIFT = 40, SOURCE_SHIFT = 20, FIELD_MASK = (1 << 20) - 1 };
enum { MAX_ENDPOINTS_BYTES = 256 };

bool ompi_ucx_can_read(const struct layout *layout)
{
    return layout->known[OMPI_UCX_WORKER] && ucx_can_read(layout);
}

static void decode(struct ucx_message *message)
{
    message->context = message->tag & FIELD_MASK;
    message->entry.local_peer =
        message->mask >> SOURCE_SHIFT & 1 ? (int)(message->tag >> SOURCE_SHIFT & FIELD_MASK) : RECORD_ANY;
    bool is_wild = !(message->mask >> TAG_SHIFT & 1);
    ompi_set_tag(&message->entry, is_wild ? OMPI_ANY : (int)((int64_t)message->tag >> TAG_SHIFT));
}

static void read_incoming(struct scan *scan, uint64_t worker, int op_class)
{
    struct vector messages = ucx_read_incoming(scan, worker, op_class, decode);
    VECTOR_FOR_EACH (const struct ucx_message, message, messages)
        if (!scan->damaged)
            scan_add_entry(scan, ompi_find_comm(scan, message->context), message->context, op_class,
                           &message->entry);
    vector_clear(&messages);
    scan_end_walk(scan, op_class);
}

/* A macro decides which of a peer's endpoints is the pml's, and debuggers cannot see it. So all are added. */
static void add_endpoints(struct scan *scan, struct map *endpoints)
{
    uint64_t first = scan_item(scan, OMPI_PROC_ENDPOINTS), end = scan_item(scan, OMPI_PROC_ENDPOINTS_END);
    if (!layout_has(scan->layout, OMPI_PROC_ENDPOINTS, OMPI_PROC_ENDPOINTS_END) ||
        end - first > MAX_ENDPOINTS_BYTES)
        return;
    uint32_t own_job = ompi_own_job(scan);
    struct ompi_list procs = ompi_list_at(scan, ompi_symbol(scan, "ompi_proc_list"));
    while (ompi_list_next(scan, &procs)) {
        int world_rank = ompi_world_rank(scan, own_job, procs.item);
        for (uint64_t offset = first; offset < end; offset += sizeof offset)
            ucx_add_endpoint(scan, endpoints, scan_number(scan, procs.item + offset, sizeof offset),
                             world_rank);
    }
}

static void read_sends(struct scan *scan, uint64_t worker)
{
    struct vector messages = ucx_read_sends(scan, worker, decode, add_endpoints);
    for (size_t i = 0; i < messages.count && !scan->damaged; i++) {
        struct ucx_message *message = VECTOR_AT(messages, struct ucx_message, i);
        struct view_comm *comm = ompi_find_comm(scan, message->context);
        if (!comm || comm->local_rank != message->entry.local_peer) {
            ucx_mark_lost_envelope(scan);
            continue;
        }
        message->entry.local_peer = view_local_rank(comm, message->receiver);
        scan_add_entry(scan, comm, comm->context, mqs_pending_sends, &message->entry);
    }
    vector_clear(&messages);
    scan_mark_partial(
        scan, mqs_pending_sends,
        "Open MPI over UCX keeps a blocked MPI_Send on no list; start the job with `mpiwhy run`");
    scan_end_walk(scan, mqs_pending_sends);
}

void ompi_ucx_read(struct scan *scan)
{
    uint64_t worker = scan_word(scan, ompi_symbol(scan, "ompi_pml_ucx"), OMPI_UCX_WORKER);
    read_incoming(scan, worker, mqs_pending_receives);
    read_incoming(scan, worker, mqs_unexpected_messages);
    read_sends(scan, worker);
}
