/* MPICH's ch4 device. It has lists for shared memory and for communicators of one rank, and leaves the
 * rest to the network's library. */
#include "mqd/key.h"
#include "mqd/sources/mpich.h"
#include "mqd/sources/ucx.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static void describe_arrival(struct look *look, uint64_t request, struct view_entry *entry)
{
    uint64_t state = look_word(look, look_word(look, request, CH4_EXTENSION), CH4_EXTENSION_STATE);
    entry->bytes = (int64_t)look_word(look, request, CH4_COUNT);
    if (state & (CH4_FROM_SSEND | CH4_RENDEZVOUS))
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    if (entry->bytes && !(state & (CH4_ARRIVING | CH4_RENDEZVOUS))) {
        entry->detail.data = look_word(look, request, CH4_BUFFER);
        entry->detail.data_bytes = entry->bytes;
    }
}

static const struct mpich_request_shape shared_memory = {
    MQSX_FROM_CH4, CH4_CONTEXT, CH4_PEER, CH4_TAG, CH4_BUFFER, CH4_COUNT, CH4_DATATYPE, describe_arrival,
};

static void describe_own_message(struct look *look, uint64_t request, struct view_entry *entry);

static const struct mpich_request_shape to_self = {
    MQSX_FROM_CH4,   CH4_SELF_CONTEXT, NO_FACT,           CH4_SELF_TAG,
    CH4_SELF_BUFFER, CH4_SELF_COUNT,   CH4_SELF_DATATYPE, describe_own_message,
};

/* A send to oneself is never buffered: the one request is both the send and the unexpected message. */
static void describe_own_message(struct look *look, uint64_t request, struct view_entry *entry)
{
    mpich_describe_request(look, &to_self, request, mqs_pending_sends, entry);
}

static bool has_lists(const struct layout *layout)
{
    return layout_has(layout, CH4_POSTED, CH4_EXTENSION_STATE);
}

/* A learned layout lacks the lists or the worker only where the library does not use them. */
bool ch4_can_read(const struct layout *layout)
{
    bool has_ucx = layout->known[CH4_UCX_WORKER];
    return layout_has(layout, CH4_SELF_RECEIVES, CH4_SELF_DATATYPE) && (has_ucx || has_lists(layout)) &&
           (!has_ucx || ucx_can_read(layout)) && (!layout->known[CH4_IS_LOCAL] || has_lists(layout));
}

struct settings {
    long ranks_on_node;
    bool several_channels;
    bool network_for_all;
};

static void note_setting(const char *variable, void *data)
{
    struct settings *settings = data;
    const char *value = strchr(variable, '=');
    long number = value ? strtol(value + 1, NULL, 10) : 0;
    if (fnmatch("MPI_LOCALNRANKS=*", variable, 0) == 0)
        settings->ranks_on_node = number;
    else if (fnmatch("MPI*_CH4_NUM_VCIS=*", variable, 0) == 0)
        settings->several_channels |= number > 1;
    else if (fnmatch("MPI*_CH4_RESERVE_VCIS=*", variable, 0) == 0)
        settings->several_channels |= number > 0;
    else if (fnmatch("MPI*_CLIQUES=*", variable, 0) == 0 || fnmatch("MPI*_NO*LOCAL=*", variable, 0) == 0)
        settings->network_for_all = true;
}

static void note_gaps(struct look *look, bool has_worker)
{
    struct settings settings = { 0 };
    key_visit_environment(look->target, note_setting, &settings);
    int world_size = VECTOR_AT(look->view->comms, struct view_comm, 0)->size;
    if (settings.several_channels)
        look_gap(look, EVERY_CLASS, "MPICH is set to use several VCIs, and only the first can be read");
    if (!has_worker && world_size > 1 && (settings.ranks_on_node != world_size || settings.network_for_all))
        look_gap(look, EVERY_CLASS, "messages between nodes are inside libfabric, which cannot be read");
    if (has_lists(look->layout) && world_size > 1)
        look_gap(look, mqs_pending_sends,
                 "MPICH keeps no envelope for a send through shared memory; "
                 "the receiver lists it as unexpected");
}

static void read_self_lists(struct look *look)
{
    mpich_read_list(look, &to_self, CH4_SELF_RECEIVES, mqs_pending_receives);
    mpich_read_list(look, &to_self, CH4_SELF_SENDS, mqs_pending_sends);
    mpich_read_list(look, &to_self, CH4_SELF_SENDS, mqs_unexpected_messages);
}

void ch4_read(struct look *look)
{
    uint64_t worker = look->layout->known[CH4_UCX_WORKER] ? look_word(look, 0, CH4_UCX_WORKER) : 0;
    note_gaps(look, worker);
    read_self_lists(look);
    if (has_lists(look->layout)) {
        mpich_read_list(look, &shared_memory, CH4_POSTED, mqs_pending_receives);
        mpich_read_list(look, &shared_memory, CH4_UNEXPECTED, mqs_unexpected_messages);
    }
    if (worker)
        ch4_read_ucx(look, worker, has_lists(look->layout));
}
