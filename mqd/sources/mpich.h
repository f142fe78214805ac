/* Shared by the sources for MPICH: its objects, communicators and requests. */
#pragma once

#include "mqd/source_table.h"

/* The low bits of a context mark a communicator's collectives, and the inner communicators that MPICH
 * makes. */
enum { MPICH_CONTEXT_COLLECTIVE = 1, MPICH_CONTEXT_INNER = 0xe };

/* A handle encodes where its object is stored, the kind of object, and an index. */
enum mpich_storage { MPICH_BUILTIN = 1, MPICH_DIRECT, MPICH_INDIRECT };
enum mpich_kind { MPICH_KIND_COMM = 1, MPICH_KIND_GROUP, MPICH_KIND_DATATYPE, MPICH_KIND_REQUEST = 11 };
enum { MPICH_STORAGE_SHIFT = 30, MPICH_KIND_SHIFT = 26, MPICH_BLOCK_SHIFT = 12 };

static inline uint32_t mpich_handle(enum mpich_storage storage, enum mpich_kind kind, uint32_t index)
{
    return (uint32_t)storage << MPICH_STORAGE_SHIFT | (uint32_t)kind << MPICH_KIND_SHIFT | index;
}

static inline bool mpich_is_a(struct scan *scan, uint64_t object, enum mpich_kind kind)
{
    return ((uint32_t)scan_int(scan, object, MPICH_OBJECT_HANDLE) >> MPICH_KIND_SHIFT & 0xf) == kind;
}

struct mpich_pool {
    enum mpich_kind kind;
    enum layout_item direct, indirect, size;
};

extern const struct mpich_pool mpich_comms, mpich_datatypes, mpich_requests;

/* The address of the object with a direct or an indirect handle. */
uint64_t mpich_object(struct scan *scan, const struct mpich_pool *pool, uint32_t handle);

/* Returns the addresses of the objects in use, as uint64_t. */
struct vector mpich_live_objects(struct scan *scan, const struct mpich_pool *pool);

bool mpich_can_read_groups(const struct layout *layout);

/* Adds the local or the remote group to a communicator whose address and sizes are set. */
void mpich_read_group(struct scan *scan, struct view_comm *comm, int world_size, bool remote);

/* Adds every communicator, MPI_COMM_WORLD first. False when MPI is not running. */
bool mpich_read_comms(struct scan *scan);

/* The communicator on which messages with this context arrive, or NULL. */
struct view_comm *mpich_find_comm(struct scan *scan, uint32_t context);

/* Like scan_add_entry, but it also marks MPICH's own traffic as internal. */
void mpich_add_entry(struct scan *scan, struct view_comm *comm, uint32_t context, int op_class,
                     struct view_entry *entry);

/* Moves the entries of MPICH's inner communicators to the user's, and drops the inner ones. */
void mpich_merge_inner_comms(struct scan *scan);

/* The layout items by which one device or path stores an operation in a request. */
struct mpich_request_items {
    enum mqsx_source source;
    enum layout_item context, peer, tag, buffer, count, datatype; /* no peer for a communicator of one rank */
    void (*describe_unexpected)(struct scan *scan, uint64_t request, struct view_entry *entry);
};

/* Fills in the peer, the tag, the size and, for a send, the contents. Returns the context. */
uint32_t mpich_describe_request(struct scan *scan, const struct mpich_request_items *fields, uint64_t request,
                                int op_class, struct view_entry *ret);

/* Adds the list of requests to which the global `head` points, and ends the walk. */
void mpich_read_list(struct scan *scan, const struct mpich_request_items *fields, enum layout_item head,
                     int op_class);

/* Returns a receive's `order`. A receive from any source is posted both in ch4's list and in UCX, so counting
 * those receives puts the entries of both in one order. */
uint64_t mpich_receive_order(const struct view_entry *entry, uint64_t *any_source_count);

/* The bits of a ch3 request's state, and of a ch4 request's. */
enum { CH3_PROTOCOL = 3, CH3_EAGER = 1, CH3_RENDEZVOUS = 2, CH3_TO_SELF = 3, CH3_FROM_SSEND = 1 << 3 };
enum { CH3_CALL = 0x3f << 4, CH3_CALL_SSEND = 3 << 4, CH3_KIND_SEND = 1, CH3_KIND_RECEIVE = 2 };
enum { CH4_ARRIVING = 1 << 0, CH4_FROM_SSEND = 1 << 1, CH4_IS_UNEXPECTED = 1 << 2, CH4_RENDEZVOUS = 1 << 7 };
enum { CH4_KIND_PARTITIONED_SEND = 6, CH4_KIND_PARTITIONED_RECEIVE };

bool ch4_can_read(const struct layout *layout);
