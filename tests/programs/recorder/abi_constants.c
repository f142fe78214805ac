/* Linked with the recorder's own ABI detection: prints each entry of its table that mpi.h contradicts. */
#include <mpi.h>

#include "mpir/recorder/abi.h"
#include "mpir/recorder/state.h"

#include <dlfcn.h>
#include <stdio.h>

/* Their own files would bring in the whole recorder. */
mpiwhy_journal journal_state;
struct thread_state threads_first;

static int wrong;

static void expect(const char *field, intptr_t ours, intptr_t theirs)
{
    if (ours != theirs)
        wrong += printf("%s is %#tx, and mpi.h says %#tx\n", field, ours, theirs);
}

#define EXPECT(ours, theirs) expect(#ours, (intptr_t)(ours), (intptr_t)(theirs))

int main(void)
{
    if (!abi_is_known(dlsym(RTLD_NEXT, "PMPI_Init")))
        return puts("the ABI is unknown"), 1;
    EXPECT(abi.handle_bytes, sizeof(MPI_Comm));
    EXPECT(abi.handle_bytes, sizeof(MPI_Request));
    EXPECT(sizeof(word), sizeof(MPI_File));
    EXPECT(abi.status_bytes, sizeof(MPI_Status));
    EXPECT(abi.status_bytes <= MAX_STATUS_BYTES, true);
    EXPECT(abi.status_source_offset, offsetof(MPI_Status, MPI_SOURCE));
    EXPECT(abi.status_source_offset + sizeof(int), offsetof(MPI_Status, MPI_TAG));
    EXPECT(abi.status_ignore, MPI_STATUS_IGNORE);
    EXPECT(abi.status_ignore, MPI_STATUSES_IGNORE);
    EXPECT(abi.any_source, MPI_ANY_SOURCE);
    EXPECT(abi.any_tag, MPI_ANY_TAG);
    EXPECT(abi.proc_null, MPI_PROC_NULL);
    EXPECT(abi.root, MPI_ROOT);
    EXPECT(abi.in_place, MPI_IN_PLACE);
    EXPECT(abi.topology_grid, MPI_CART);
    EXPECT(abi.topology_graph, MPI_GRAPH);
    EXPECT(abi.topology_distributed, MPI_DIST_GRAPH);
    EXPECT(MPI_MAX_OBJECT_NAME <= MAX_OBJECT_NAME, true);
    EXPECT(MPI_RANK_UNDEFINED, MPI_UNDEFINED);
    EXPECT(abi.thread_funneled, MPI_THREAD_FUNNELED);
    EXPECT(abi.thread_serialized, MPI_THREAD_SERIALIZED);
    EXPECT(abi.thread_multiple, MPI_THREAD_MULTIPLE);
    EXPECT(abi.lock_exclusive, MPI_LOCK_EXCLUSIVE);
    EXPECT(abi.mode_nocheck, MPI_MODE_NOCHECK);
    EXPECT(abi.comm_world, MPI_COMM_WORLD);
    EXPECT(abi.comm_self, MPI_COMM_SELF);
    EXPECT(abi.comm_null, MPI_COMM_NULL);
    EXPECT(abi.request_null, MPI_REQUEST_NULL);
    EXPECT(abi.type_null, MPI_DATATYPE_NULL);
    EXPECT(abi.type_null & abi.type_kind_mask, (word)MPI_DOUBLE_INT & abi.type_kind_mask);
    EXPECT(abi.group_null, MPI_GROUP_NULL);
    MPI_Op reductions[PREDEFINED_REDUCTIONS] = {
        MPI_MAX, MPI_MIN, MPI_SUM,  MPI_PROD, MPI_LAND,   MPI_BAND,
        MPI_LOR, MPI_BOR, MPI_LXOR, MPI_BXOR, MPI_MINLOC, MPI_MAXLOC
    };
    for (int i = 0; i < PREDEFINED_REDUCTIONS; i++)
        EXPECT(abi.reductions[i], reductions[i]);
    return wrong != 0;
}
