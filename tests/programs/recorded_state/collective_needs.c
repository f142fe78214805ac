/* Three ranks say what their collectives and buffer flushes need. Ranks 0 and 1 face rank 2 in an
 * intercommunicator.
 */
#include "own_record.h"

#include <mpi.h>

extern const char *spy_label;

static int rank, in[8], out[8];
static MPI_Request request;

static const char *label(const char *name)
{
    static char text[64];
    snprintf(text, sizeof text, "%s on %d", name, rank);
    return text;
}

#define SHOW(name, call, ...) \
    (MPI_##call(__VA_ARGS__, &request), say_needs(label(name)), MPI_Wait(&request, MPI_STATUS_IGNORE))

static void within(MPI_Comm comm)
{
    MPI_Datatype empty;
    MPI_Type_contiguous(0, MPI_INT, &empty);
    MPI_Type_commit(&empty);
    SHOW("barrier", Ibarrier, comm);
    SHOW("lone barrier", Ibarrier, MPI_COMM_SELF);
    SHOW("allreduce", Iallreduce, MPI_IN_PLACE, out, 1, MPI_INT, MPI_SUM, comm);
    SHOW("empty allreduce", Iallreduce, in, out, 0, MPI_INT, MPI_SUM, comm);
    SHOW("allgather", Iallgather, MPI_IN_PLACE, 0, MPI_DATATYPE_NULL, out, 1, MPI_INT, comm);
    SHOW("bcast", Ibcast, out, 1, MPI_INT, 1, comm);
    SHOW("empty bcast", Ibcast, out, 1, empty, 1, comm);
    SHOW("gather", Igather, rank == 1 ? MPI_IN_PLACE : in, rank != 1, MPI_INT, out, 1, MPI_INT, 1, comm);
    SHOW("scan", Iscan, in, out, 1, MPI_INT, MPI_SUM, comm);
}

static void across(MPI_Comm inter)
{
    int root = rank == 2 ? 1 : rank == 1 ? MPI_ROOT : MPI_PROC_NULL;
    SHOW("inter barrier", Ibarrier, inter);
    SHOW("one-way allgather", Iallgather, in, rank == 2, MPI_INT, out, rank != 2, MPI_INT, inter);
    SHOW("inter bcast", Ibcast, out, 1, MPI_INT, root, inter);
    SHOW("inter empty bcast", Ibcast, out, 0, MPI_INT, root, inter);
    SHOW("inter scatter", Iscatter, in, 1, MPI_INT, out, 1, MPI_INT, root, inter);
    SHOW("inter reduce", Ireduce, in, out, 1, MPI_INT, MPI_SUM, root, inter);
}

static void detach(const char *name)
{
    void *address;
    int size;
    spy_label = name;
    MPI_Buffer_detach(&address, &size);
}

static void buffer_flushes(void)
{
    static char buffers[2][1024];
    MPI_Buffer_attach(buffers[0], sizeof *buffers);
    detach(label("detach"));
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
    MPI_Buffer_attach(rank == 1 ? MPI_BUFFER_AUTOMATIC : buffers[0], sizeof *buffers);
    if (rank == 2)
        MPI_Comm_attach_buffer(MPI_COMM_WORLD, buffers[1], sizeof *buffers);
    spy_label = label("flush");
    MPI_Buffer_flush();
    MPI_Buffer_iflush(&request);
    say_needs(label("iflush"));
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    detach(label("later detach"));
    void *address;
    int size;
    spy_label = "communicator's detach";
    if (rank == 2)
        MPI_Comm_detach_buffer(MPI_COMM_WORLD, &address, &size);
#endif
}

int main(int argc, char **argv)
{
    MPI_Comm side, inter, part;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    within(MPI_COMM_WORLD);
    spy_label = label("split");
    MPI_Comm_split(MPI_COMM_WORLD, rank == 2 ? MPI_UNDEFINED : 0, 0, &side);
    MPI_Intercomm_create(rank == 2 ? MPI_COMM_SELF : side, 0, MPI_COMM_WORLD, rank == 2 ? 0 : 2, 0, &inter);
    across(inter);
    spy_label = label("inter split");
    MPI_Comm_split(inter, 0, 0, &part);
    buffer_flushes();
    return MPI_Finalize();
}
