/* A broadcast fails on both ranks and a constructor on one. Each says how it knows its communicators. */
#include "own_record.h"

#include <inttypes.h>
#include <mpi.h>
#include <string.h>

static int rank;

static void describe(MPI_Comm comm, const char *name)
{
    MPI_Comm_set_name(comm, name);
    const mpiwhy_context *context = mpiwhy_state.contexts;
    while (strcmp(context->row.name, name) != 0)
        context = context->next;
    say("%d %s %" PRIx64 "%s%s%s", rank, name, context->row.id,
        context->row.flags & CONTEXT_FOREIGN ? " foreign" : "",
        context->row.flags & CONTEXT_STEP_FAILED ? " failed" : "",
        has_flag(PROCESS_FORGOT_CONTEXTS) ? " incomplete" : "");
}

int main(int argc, char **argv)
{
    MPI_Comm parent, child;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Comm_dup(MPI_COMM_WORLD, &parent);
    MPI_Comm_set_errhandler(parent, MPI_ERRORS_RETURN);
    MPI_Bcast(&rank, 1, MPI_INT, 99, parent);
    describe(parent, "parent");
    MPI_Comm_dup(parent, &child);
    describe(child, "first");
    if (rank == 0)
        MPI_Comm_dup(parent, NULL);
    MPI_Comm_dup(parent, &child);
    describe(child, "second");
    MPI_Comm_dup(parent, &child);
    describe(child, "third");
    return MPI_Finalize();
}
