/* What Open MPI's pml ucx means by UCX's tags and endpoints. */
#include "mqd/sources/ompi.h"
#include "mqd/sources/ucx.h"

/* From the top: the signed tag, the sender's rank, and the communicator's index. */
enum { TAG_SHIFT = 40, SOURCE_SHIFT = 20, FIELD_MASK = (1 << 20) - 1 };
enum { MAX_ENDPOINTS_BYTES = 256 };

bool ompi_ucx_can_read(const struct layout *layout)
{
    return layout->known[OMPI_UCX_WORKER] && ucx_can_read(layout);
}

static uint32_t context_of(const struct ucx_message *message)
{
    return message->tag & FIELD_MASK;
}

static int source_of(const struct ucx_message *message)
{
    return message->mask >> SOURCE_SHIFT & 1 ? (int)(message->tag >> SOURCE_SHIFT & FIELD_MASK) : RECORD_ANY;
}

static void decode_tag(struct ucx_message *message)
{
    bool is_wild = !(message->mask >> TAG_SHIFT & 1);
    ompi_set_tag(&message->entry, is_wild ? OMPI_ANY : (int)((int64_t)message->tag >> TAG_SHIFT));
}

static void read_incoming(struct look *look, uint64_t worker, int op_class)
{
    struct vector messages = ucx_read(look, worker, op_class);
    for (size_t i = 0; i < messages.count && !look->damaged; i++) {
        struct ucx_message *message = VECTOR_AT(messages, struct ucx_message, i);
        decode_tag(message);
        message->entry.local_peer = source_of(message);
        look_add_entry(look, ompi_find_comm(look, context_of(message)), context_of(message), op_class,
                       &message->entry);
    }
    vector_clear(&messages);
    look_end_walk(look, op_class);
}

/* Which of a peer's endpoints is the pml's was settled by a macro, so all are taken. */
static struct vector read_endpoints(struct look *look)
{
    struct vector endpoints = { 0 };
    uint64_t first = look_fact(look, OMPI_PROC_ENDPOINTS), end = look_fact(look, OMPI_PROC_ENDPOINTS_END);
    if (!layout_has(look->layout, OMPI_PROC_ENDPOINTS, OMPI_PROC_ENDPOINTS_END) ||
        end - first > MAX_ENDPOINTS_BYTES)
        return endpoints;
    uint32_t own_job = ompi_own_job(look);
    struct ompi_list procs = ompi_list_at(look, ompi_symbol(look, "ompi_proc_list"));
    while (ompi_list_next(look, &procs)) {
        int world_rank = ompi_world_rank(look, own_job, procs.item);
        for (uint64_t offset = first; offset < end; offset += sizeof offset)
            ucx_add_endpoint(look, &endpoints, look_number(look, procs.item + offset, sizeof offset),
                             world_rank);
    }
    ucx_sort_endpoints(look, &endpoints);
    return endpoints;
}

static void read_sends(struct look *look, uint64_t worker)
{
    struct vector messages = ucx_read(look, worker, mqs_pending_sends);
    struct vector endpoints = messages.count ? read_endpoints(look) : (struct vector){ 0 };
    for (size_t i = 0; i < messages.count && !look->damaged; i++) {
        struct ucx_message *message = VECTOR_AT(messages, struct ucx_message, i);
        struct view_comm *comm = ompi_find_comm(look, context_of(message));
        if (!comm || comm->local_rank != source_of(message)) {
            look_gap(look, mqs_pending_sends,
                     "UCX has a transfer under way whose envelope it no longer keeps");
            continue;
        }
        decode_tag(message);
        message->entry.local_peer = view_local_rank(comm, ucx_receiver_of(message, &endpoints));
        look_add_entry(look, comm, comm->context, mqs_pending_sends, &message->entry);
    }
    vector_clear(&endpoints);
    vector_clear(&messages);
    look_gap(look, mqs_pending_sends,
             "Open MPI over UCX keeps a blocked MPI_Send on no list; start the job with `mpiwhy run`");
    look_end_walk(look, mqs_pending_sends);
}

void ompi_ucx_read(struct look *look)
{
    uint64_t worker = look_word(look, ompi_symbol(look, "ompi_pml_ucx"), OMPI_UCX_WORKER);
    read_incoming(look, worker, mqs_pending_receives);
    read_incoming(look, worker, mqs_unexpected_messages);
    read_sends(look, worker);
}
