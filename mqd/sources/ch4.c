/* MPICH's ch4 device. It has lists for shared memory and for communicators of one rank, and leaves the
 * rest to the network's library. */
#include "mqd/layout_key.h"
#include "mqd/sources/mpich.h"
#include "mqd/sources/ucx.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

static void describe_unexpected(struct scan *scan, uint64_t request, struct view_entry *entry)
{
    uint64_t state = scan_word(scan, scan_word(scan, request, CH4_EXTENSION), CH4_EXTENSION_STATE);
    entry->bytes = (int64_t)scan_word(scan, request, CH4_COUNT);
    if (state & (CH4_FROM_SSEND | CH4_RENDEZVOUS))
        entry->detail.flags |= MQSX_AWAITS_RECEIVER;
    if (entry->bytes && !(state & (CH4_ARRIVING | CH4_RENDEZVOUS))) {
        entry->detail.data = scan_word(scan, request, CH4_BUFFER);
        entry->detail.data_bytes = entry->bytes;
    }
}

static const struct mpich_request_items shared_memory = {
    MQSX_FROM_CH4, CH4_CONTEXT, CH4_PEER, CH4_TAG, CH4_BUFFER, CH4_COUNT, CH4_DATATYPE, describe_unexpected,
};

static void describe_own_message(struct scan *scan, uint64_t request, struct view_entry *entry);

static const struct mpich_request_items to_self = {
    MQSX_FROM_CH4,   CH4_SELF_CONTEXT, NO_ITEM,           CH4_SELF_TAG,
    CH4_SELF_BUFFER, CH4_SELF_COUNT,   CH4_SELF_DATATYPE, describe_own_message,
};

/* A send to oneself is never buffered: the one request is both the send and the unexpected message. */
static void describe_own_message(struct scan *scan, uint64_t request, struct view_entry *entry)
{
    mpich_describe_request(scan, &to_self, request, mqs_pending_sends, entry);
}

static bool has_lists(const struct layout *layout)
{
    return layout_has(layout, CH4_POSTED, CH4_EXTENSION_STATE);
}

/* A learned layout lacks the lists or the worker only where the library does not use them. */
bool ch4_can_read(const struct layout *layout)
{
    bool has_ucx = layout->known[CH4_UCX_WORKER];
    return layout_has(layout, CH4_SELF_RECEIVES, CH4_KIND) && (has_ucx || has_lists(layout)) &&
           (!has_ucx || ucx_can_read(layout)) && (!layout->known[CH4_IS_LOCAL] || has_lists(layout));
}

struct ch4_settings {
    long ranks_on_node;
    bool multiple_vcis;
    bool network_for_all;
};

static void parse_setting(const char *variable, void *data)
{
    struct ch4_settings *settings = data;
    const char *value = strchr(variable, '=');
    long number = value ? strtol(value + 1, NULL, 10) : 0;
    if (fnmatch("MPI_LOCALNRANKS=*", variable, 0) == 0)
        settings->ranks_on_node = number;
    else if (fnmatch("MPI*_CH4_NUM_VCIS=*", variable, 0) == 0)
        settings->multiple_vcis |= number > 1;
    else if (fnmatch("MPI*_CH4_RESERVE_VCIS=*", variable, 0) == 0)
        settings->multiple_vcis |= number > 0;
    else if (fnmatch("MPI*_CLIQUES=*", variable, 0) == 0 || fnmatch("MPI*_NO*LOCAL=*", variable, 0) == 0)
        settings->network_for_all = true;
}

/* The ranks of another world are reached through the network, even on this node. */
static bool has_peer_in_other_world(const struct view *view)
{
    FOR_EACH_VIEW_COMM (view, comm)
        VECTOR_FOR_EACH (const struct record_run, run, comm->runs)
            if (run->first < 0)
                return true;
    return false;
}

/* Marks the queues as partial for each path that cannot be read. Returns whether libfabric is among them. */
static bool mark_unreadable_paths(struct scan *scan, bool has_worker)
{
    struct ch4_settings settings = { 0 };
    bool has_settings = layout_key_visit_environment(scan->debuggee, parse_setting, &settings);
    int world_size = view_comm_at(scan->view, 0)->size;
    bool has_shared_memory = scan->layout->known[CH4_IS_LOCAL];
    bool spans_nodes = world_size > 1 && (settings.ranks_on_node != world_size || settings.network_for_all ||
                                          !has_shared_memory);
    bool spans_worlds = has_peer_in_other_world(scan->view);
    if (!has_settings)
        scan_mark_partial(scan, EVERY_CLASS,
                          "the rank's environment, which has MPICH's settings, cannot be read");
    if (settings.multiple_vcis)
        scan_mark_partial(scan, EVERY_CLASS,
                          "MPICH is set to use several VCIs, and only the first can be read");
    if (!has_worker && spans_nodes)
        scan_mark_partial(scan, EVERY_CLASS,
                          "messages between nodes are inside libfabric, which cannot be read");
    if (!has_worker && spans_worlds)
        scan_mark_partial(
            scan, EVERY_CLASS,
            "messages with spawned or connected processes are inside libfabric, which cannot be read");
    if (has_shared_memory && world_size > 1)
        scan_mark_partial(scan, mqs_pending_sends,
                          "MPICH keeps no envelope for a send through shared memory; "
                          "the receiver lists it as unexpected");
    return !has_worker && (spans_nodes || spans_worlds);
}

/* Partitioned operations are matched once, in lists of their own, and are on no list afterwards. */
static void check_partitioned(struct scan *scan)
{
    static const char why[] = "MPICH keeps partitioned operations apart, where they cannot be read";
    struct vector requests = mpich_live_objects(scan, &mpich_requests);
    VECTOR_FOR_EACH (const uint64_t, request, requests) {
        int kind = scan_int(scan, *request, CH4_KIND);
        if (kind == CH4_KIND_PARTITIONED_SEND)
            scan_mark_partial(scan, mqs_pending_sends, why);
        else if (kind == CH4_KIND_PARTITIONED_RECEIVE)
            scan_mark_partial(scan, mqs_pending_receives, why);
    }
    vector_clear(&requests);
    if (scan->damaged)
        scan_mark_partial(scan, EVERY_CLASS,
                          "MPICH's pool of requests is damaged or was caught in an update; try again");
    scan->damaged = false;
}

static void read_queues(struct scan *scan)
{
    bool has_worker = scan->layout->known[CH4_UCX_WORKER] && scan_word(scan, 0, CH4_UCX_WORKER);
    bool uses_libfabric = mark_unreadable_paths(scan, has_worker);
    check_partitioned(scan);
    mpich_read_list(scan, &to_self, CH4_SELF_RECEIVES, mqs_pending_receives);
    mpich_read_list(scan, &to_self, CH4_SELF_SENDS, mqs_pending_sends);
    mpich_read_list(scan, &to_self, CH4_SELF_SENDS, mqs_unexpected_messages);
    if (has_lists(scan->layout)) {
        mpich_read_list(scan, &shared_memory, CH4_POSTED, mqs_pending_receives);
        mpich_read_list(scan, &shared_memory, CH4_UNEXPECTED, mqs_unexpected_messages);
    }
    /* A receive from any source is also posted in libfabric, and stays on ch4's list until it has its
     * data. */
    if (uses_libfabric)
        FOR_EACH_VIEW_COMM (scan->view, comm)
            FOR_EACH_ENTRY (comm, mqs_pending_receives, receive)
                receive->may_be_matched = receive->local_peer == RECORD_ANY;
}

const struct queue_source ch4_source = { .device = { ch4_can_read, read_queues } };
