/* Reads the queues of one UCX worker. The MPI library above it decides what a tag means. */
#pragma once

#include "mqd/source_table.h"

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
    int receiver; /* the world rank behind that endpoint, or RECORD_NONE */
    uint32_t context;
    struct view_entry entry;
};

/* Sets the context, and the entry's tag and local peer, from UCX's tag. The peer is always the sender. */
typedef void ucx_decode_fn(struct ucx_message *message);

/* Whether the layout has the receives and the unexpected messages. Sends are optional. */
bool ucx_can_read(const struct layout *layout);

/* These return a vector of struct ucx_message, which is empty after damage. The caller clears it and ends the
 * walk. Receives and unexpected messages come in matching order. */
struct vector ucx_read_incoming(struct scan *scan, uint64_t worker, int op_class, ucx_decode_fn *decode);

/* Sends come in no order. A "send" may also be an active message, RMA or a transfer in progress, and then its
 * tag is not a real one: the caller reports that with ucx_mark_lost_envelope. Only the MPI library knows the
 * rank behind an endpoint, so `add_endpoints` must call ucx_add_endpoint for each. */
struct vector ucx_read_sends(struct scan *scan, uint64_t worker, ucx_decode_fn *decode,
                             void (*add_endpoints)(struct scan *scan, struct map *endpoints));
void ucx_add_endpoint(struct scan *scan, struct map *endpoints, uint64_t address, int world_rank);
void ucx_mark_lost_envelope(struct scan *scan);

bool ch4_ucx_can_read(const struct layout *layout);
void ch4_ucx_read(struct scan *scan);
bool ompi_ucx_can_read(const struct layout *layout);
void ompi_ucx_read(struct scan *scan);
