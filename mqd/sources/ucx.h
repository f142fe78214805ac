/* The queues of one UCX worker. What a tag means is up to the MPI library above it. */
#pragma once

#include "mqd/scan.h"

/* These have kept their values since UCX 1.11. A debugger cannot be asked for an enumerator. */
enum {
    UCX_REQUEST_COMPLETED = 1 << 0,
    UCX_REQUEST_PROTO_SEND = 1 << 2,
    UCX_REQUEST_CALLBACK = 1 << 6,
    UCX_REQUEST_SEND_TAG = 1 << 14,
    UCX_REQUEST_RECEIVE_TAG = 1 << 17,
};
enum {
    UCX_DESC_EAGER = 1 << 1,
    UCX_DESC_UNFRAGMENTED = 1 << 2,
    UCX_DESC_SYNCHRONOUS = 1 << 3,
    UCX_DESC_OFFLOADED = 1 << 4,
    UCX_DESC_RENDEZVOUS = 1 << 6,
};
enum { UCX_BUCKETS = 1024 }; /* the hash is the XOR of two numbers below 1021 */
enum { UCX_DATATYPE_CLASS = 7, UCX_DATATYPE_CONTIGUOUS = 0, UCX_DATATYPE_GENERIC = 7 };

struct ucx_message {
    uint64_t order;
    uint64_t tag;
    uint64_t mask; /* the bits of the tag that count */
    uint64_t endpoint; /* of a send */
    struct view_entry entry; /* all but the peer and the tag */
};

/* Only the MPI library knows the peer behind an endpoint, and tells it through these. It sorts the vector
 * after the last addition. An address of 0 is left out. */
void ucx_add_endpoint(struct scan *scan, struct vector *endpoints, uint64_t address, int world_rank);
void ucx_sort_endpoints(struct scan *scan, struct vector *endpoints);

/* A send's receiver as a world rank, or RECORD_NONE. */
int ucx_receiver_of(const struct ucx_message *message, const struct vector *endpoints);

/* Whether the layout has the receives and the unexpected messages. Sends are optional. */
bool ucx_can_read(const struct layout *layout);

/* Returns struct ucx_message, in matching order but for sends, of which UCX keeps no order.
 * A "send" may be an active message or RMA, or be under way, and then has something else for a tag.
 * The caller clears the result, and ends the walk. */
struct vector ucx_read(struct scan *scan, uint64_t worker, int op_class);
