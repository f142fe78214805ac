/* Describes what differs between MPI's binary interfaces (ABIs). The recorder includes no mpi.h, and finds
 * these values from the library that the rank has loaded. */
#pragma once

#include "mpir/error_protocol.h"
#include "mpir/recorder/compiler.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Holds any argument of an MPI call, as each fits a register or a stack slot. For an int, the upper half is
 * garbage. */
typedef uintptr_t word;

enum {
    PREDEFINED_REDUCTIONS = 12,
    MAX_STATUS_BYTES = 32,
    MAX_OBJECT_NAME = 128,
    MPI_SUCCEEDED = 0,
    MPI_RANK_UNDEFINED = -32766
};

struct abi {
    size_t handle_bytes; /* a file's handle is a pointer in every ABI */
    word handle_mask;
    size_t status_bytes;
    size_t status_source_offset; /* the tag follows the source */
    word status_ignore;
    word in_place;
    int any_source, any_tag, proc_null, root;
    int topology_grid, topology_graph, topology_distributed;
    bool has_topologies; /* the library has all the queries for them */
    int thread_funneled, thread_serialized, thread_multiple;
    int lock_exclusive, mode_nocheck;
    enum error_numbering error_numbering;
    int error_in_status, error_pending;
    bool codes_are_classes;
    word comm_world, comm_self, comm_null, request_null, type_null, group_null;
    word finished_request, finished_request_mask; /* the handles of operations that completed at once */
    word type_kind_mask; /* bits that every datatype's handle shares with type_null */
    word reductions[PREDEFINED_REDUCTIONS];
    bool finalizes_only_self; /* no other communicator's delete callbacks run before MPI_Finalize waits */
};

/* The local queries that the recorder makes for itself. They go straight to the library. */
struct mpi_queries {
    int (*Query_thread)(int *level);
    int (*Comm_rank)(word comm, int *rank);
    int (*Comm_size)(word comm, int *size);
    int (*Comm_test_inter)(word comm, int *inter);
    int (*Comm_get_parent)(word *parent);
    int (*Comm_create_keyval)(void *copy, void *delete, int *keyval, void *state);
    int (*Comm_free_keyval)(int *keyval);
    int (*Comm_set_attr)(word comm, int keyval, void *value);
    int (*Comm_group)(word comm, word *group);
    int (*Comm_remote_group)(word comm, word *group);
    int (*Win_get_group)(word win, word *group);
    int (*Group_size)(word group, int *size);
    int (*Group_rank)(word group, int *rank);
    int (*Group_translate_ranks)(word from, int count, const int *ranks, word to, int *translated);
    int (*Group_free)(word *group);
    int (*Type_size_x)(word type, int64_t *bytes);
    int (*Type_get_extent_x)(word type, int64_t *lower, int64_t *extent);
    int (*Type_get_true_extent_x)(word type, int64_t *lower, int64_t *extent);
    int (*Type_get_name)(word type, char *name, int *length); /* may be NULL */
    int (*Topo_test)(word comm, int *topology);
    int (*Cartdim_get)(word comm, int *dimensions);
    int (*Cart_shift)(word comm, int dimension, int displacement, int *source, int *destination);
    int (*Graph_neighbors_count)(word comm, int rank, int *count);
    int (*Graph_neighbors)(word comm, int rank, int count, int *neighbors);
    int (*Dist_graph_neighbors_count)(word comm, int *sources, int *destinations, int *is_weighted);
    int (*Dist_graph_neighbors)(word comm, int source_count, int *sources, int *source_weights,
                                int destination_count, int *destinations, int *destination_weights);
    int (*Test_cancelled)(const void *status, int *cancelled);
    int (*Group_from_session_pset)(word session, const char *set, word *group); /* NULL before MPI 4 */
};

extern HIDDEN struct abi abi;
extern HIDDEN struct mpi_queries mpi;

/* Returns whether the MPI library that defines `mpi_init` is the one that is recorded. The first call with a
 * library fills in `abi` and `mpi`. Returns false for any other library, for NULL, and for an unknown ABI. */
bool abi_is_known(const void *mpi_init);

static inline word abi_handle(word argument)
{
    return argument & abi.handle_mask;
}

static inline word abi_handle_at(const void *array, size_t index)
{
    return abi.handle_bytes == sizeof(uint32_t) ? ((const uint32_t *)array)[index]
                                                : ((const word *)array)[index];
}

static inline uint32_t abi_hash(word handle)
{
    return handle * 0x9e3779b97f4a7c15U >> 32;
}
