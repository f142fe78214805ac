#include "mpir/recorder/abi.h"

#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>

struct abi abi;
struct mpi_queries mpi;

/* MPICH's ABI, which Intel MPI, MVAPICH and Cray MPICH share. */
static const struct abi mpich = {
    .handle_bytes = 4,
    .status_bytes = 20,
    .status_source_offset = 8,
    .status_ignore = 1,
    .any_source = -2,
    .any_tag = -1,
    .proc_null = -1,
    .root = -3,
    .in_place = UINTPTR_MAX,
    .topology_grid = 2,
    .topology_graph = 1,
    .topology_distributed = 3,
    .thread_funneled = 1,
    .thread_serialized = 2,
    .thread_multiple = 3,
    .lock_exclusive = 234,
    .mode_nocheck = 1024,
    .error_numbering = NUMBERING_MPICH,
    .error_in_status = 17,
    .error_pending = 18,
    .comm_world = 0x44000000,
    .comm_self = 0x44000001,
    .comm_null = 0x04000000,
    .request_null = 0x2c000000,
    .type_null = 0x0c000000,
    .type_kind_mask = 0x3c000000,
    .group_null = 0x08000000,
    .finished_request = 0x6c000000,
    .finished_request_mask = 0xfc000000,
    .reductions = { 0x58000001, 0x58000002, 0x58000003, 0x58000004, 0x58000005, 0x58000006, 0x58000007,
                    0x58000008, 0x58000009, 0x5800000a, 0x5800000b, 0x5800000c },
};

/* The standard ABI of MPI 5. It has no handle for a finished request. */
static const struct abi standard = {
    .handle_bytes = 8,
    .status_bytes = 32,
    .any_source = -1,
    .any_tag = -2,
    .proc_null = -3,
    .root = -4,
    .in_place = 1,
    .topology_grid = 211,
    .topology_graph = 212,
    .topology_distributed = 213,
    .thread_funneled = 1024,
    .thread_serialized = 2048,
    .thread_multiple = 4096,
    .lock_exclusive = 301,
    .mode_nocheck = 1024,
    .error_numbering = NUMBERING_STANDARD,
    .error_in_status = 19,
    .error_pending = 18,
    .comm_world = 0x101,
    .comm_self = 0x102,
    .comm_null = 0x100,
    .request_null = 0x180,
    .type_null = 0x200,
    .group_null = 0x108,
    .finished_request_mask = ~(word)0,
    .reductions = { 0x23, 0x22, 0x21, 0x24, 0x30, 0x28, 0x31, 0x29, 0x32, 0x2a, 0x38, 0x39 },
};

/* Open MPI's handles are the addresses of its globals, which find_open_mpi_handles adds. */
static const struct abi open_mpi = {
    .handle_bytes = 8,
    .status_bytes = 24,
    .any_source = -1,
    .any_tag = -1,
    .proc_null = -2,
    .root = -4,
    .in_place = 1,
    .topology_grid = 1,
    .topology_graph = 2,
    .topology_distributed = 3,
    .thread_funneled = 1,
    .thread_serialized = 2,
    .thread_multiple = 3,
    .lock_exclusive = 1,
    .mode_nocheck = 1,
    .error_numbering = NUMBERING_OPEN_MPI,
    .error_in_status = 18,
    .error_pending = 19,
    .finished_request_mask = ~(word)0,
};

/* An executable may hold a relocated copy of the global, and then the library uses that copy too. */
static word open_mpi_global(void *library, const char *prefix, const char *name)
{
    char symbol[64];
    snprintf(symbol, sizeof symbol, "%s%s", prefix, name);
    void *address = lookup_global(symbol);
    return (word)(address ? address : lookup_in(library, symbol));
}

static void find_open_mpi_handles(void *library)
{
    static const char *const reductions[PREDEFINED_REDUCTIONS] = { "max",  "min",  "sum",    "prod",
                                                                   "land", "band", "lor",    "bor",
                                                                   "lxor", "bxor", "minloc", "maxloc" };
    abi.comm_world = open_mpi_global(library, "ompi_mpi_", "comm_world");
    abi.comm_self = open_mpi_global(library, "ompi_mpi_", "comm_self");
    abi.comm_null = open_mpi_global(library, "ompi_mpi_", "comm_null");
    abi.type_null = open_mpi_global(library, "ompi_mpi_", "datatype_null");
    abi.group_null = open_mpi_global(library, "ompi_mpi_", "group_null");
    abi.request_null = open_mpi_global(library, "ompi_request_", "null");
    abi.finished_request = open_mpi_global(library, "ompi_request_", "empty");
    for (size_t i = 0; i < PREDEFINED_REDUCTIONS; i++)
        abi.reductions[i] = open_mpi_global(library, "ompi_mpi_op_", reductions[i]);
}

/* Ignores the library's dependencies, because one that translates between ABIs depends on an MPI with the
 * other ABI's symbols. */
static void *own_symbol(void *library, const char *name)
{
    void *address = lookup_in(library, name);
    return lookup_base_of(address) == lookup_base_of(lookup_in(library, "PMPI_Init")) ? address : NULL;
}

static bool has_standard_abi(void *library)
{
    int (*get_version)(int *, int *) = own_symbol(library, "PMPI_Abi_get_version");
    int major = 0, minor = 0;
    return get_version && get_version(&major, &minor) == MPI_SUCCEEDED && major == 1;
}

static bool choose_abi(void *library)
{
    /* MPICH's mpi.h defines MPI_DUP_FN as this symbol, so its whole family exports it. */
    if (own_symbol(library, "MPIR_Dup_fn")) {
        abi = mpich;
    } else if (has_standard_abi(library)) {
        abi = standard;
    } else if (own_symbol(library, "ompi_mpi_comm_world")) {
        abi = open_mpi;
        find_open_mpi_handles(library);
    }
    bool is_open_mpi = lookup_in(library, "ompi_mpi_comm_world") != NULL; /* under either ABI */
    abi.finalizes_only_self = abi.codes_are_classes = is_open_mpi;
    abi.handle_mask = abi.handle_bytes == sizeof(uint32_t) ? UINT32_MAX : UINTPTR_MAX;
    return abi.handle_bytes != 0;
}

static bool find_queries(void *library)
{
#define FIND(name) ((mpi.name = lookup_in(library, "PMPI_" #name)) != NULL)
    (void)FIND(Group_from_session_pset);
    (void)FIND(Type_get_name);
    abi.has_topologies = FIND(Topo_test) && FIND(Cartdim_get) && FIND(Cart_shift) &&
                         FIND(Graph_neighbors_count) && FIND(Graph_neighbors) &&
                         FIND(Dist_graph_neighbors_count) && FIND(Dist_graph_neighbors);
    return FIND(Query_thread) && FIND(Comm_rank) && FIND(Comm_size) && FIND(Comm_test_inter) &&
           FIND(Comm_get_parent) && FIND(Comm_group) && FIND(Comm_remote_group) && FIND(Win_get_group) &&
           FIND(Group_size) && FIND(Group_rank) && FIND(Group_translate_ranks) && FIND(Group_free) &&
           FIND(Type_size_x) && FIND(Type_get_extent_x) && FIND(Type_get_true_extent_x) &&
           FIND(Test_cancelled) && FIND(Comm_create_keyval) && FIND(Comm_free_keyval) && FIND(Comm_set_attr);
#undef FIND
}

static const void *_Atomic first_init;
static const void *_Atomic known_init;

static void detect(void)
{
    void *library = lookup_library_of(first_init);
    if (library && choose_abi(library) && find_queries(library))
        known_init = first_init;
    else
        state_set_flag(PROCESS_UNKNOWN_ABI);
    journal_state.finished_request = abi.finished_request;
    journal_state.finished_request_mask = abi.finished_request_mask;
}

bool abi_is_known(const void *mpi_init)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    if (mpi_init && !known_init) {
        const void *none = NULL;
        atomic_compare_exchange_strong(&first_init, &none, mpi_init);
        pthread_once(&once, detect);
    }
    return mpi_init && mpi_init == known_init;
}
