/* Rank 0's callbacks send a message each, by other ways than a plain call of MPI_Send. Built with -O2, so
 * that `return` makes a tail call. */
#include <dlfcn.h>
#include <mpi.h>
#include <stddef.h>

#ifdef OPEN_MPI
#define LIBRARY "libmpi.so.40"
#else
#define LIBRARY "libmpich.so.12"
#endif

enum { MESSAGES = 5 };

static MPI_Request persistent;
static volatile int result;

static int by_profiling_name(MPI_Comm comm, int keyval, void *value, void *state)
{
    result = PMPI_Send(NULL, 0, MPI_INT, 1, 1, MPI_COMM_WORLD);
    return result;
}

static int by_tail_call(MPI_Comm comm, int keyval, void *value, void *state)
{
    return PMPI_Send(NULL, 0, MPI_INT, 1, 2, MPI_COMM_WORLD);
}

static int by_start(MPI_Comm comm, int keyval, void *value, void *state)
{
    return PMPI_Start(&persistent);
}

static int by_lookup(MPI_Comm comm, int keyval, void *value, void *state)
{
    __typeof__(MPI_Send) *send = dlsym(dlopen(LIBRARY, RTLD_LAZY), "MPI_Send");
    result = send(NULL, 0, MPI_INT, 1, 4, MPI_COMM_WORLD);
    return result;
}

static void on_file_error(MPI_File *file, int *error, ...)
{
    result = MPI_Send(NULL, 0, MPI_INT, 1, 5, MPI_COMM_WORLD);
}

static void add_callback(MPI_Comm comm, MPI_Comm_delete_attr_function *callback)
{
    int keyval;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, callback, &keyval, NULL);
    MPI_Comm_set_attr(comm, keyval, NULL);
}

static void send_from_callbacks(void)
{
    MPI_Errhandler handler;
    MPI_File file;
    MPI_File_create_errhandler(on_file_error, &handler);
    MPI_File_set_errhandler(MPI_FILE_NULL, handler);
    MPI_File_open(MPI_COMM_SELF, "missing", MPI_MODE_RDONLY, MPI_INFO_NULL, &file);

    MPI_Comm comm;
    MPI_Comm_dup(MPI_COMM_SELF, &comm);
    MPI_Send_init(NULL, 0, MPI_INT, 1, 3, MPI_COMM_WORLD, &persistent);
    add_callback(comm, by_start);
    add_callback(comm, by_lookup);
    MPI_Comm_free(&comm);
    MPI_Wait(&persistent, MPI_STATUS_IGNORE);
    MPI_Request_free(&persistent);

    add_callback(MPI_COMM_SELF, by_profiling_name);
    add_callback(MPI_COMM_SELF, by_tail_call);
}

int main(int argc, char **argv)
{
    int rank;
    MPI_Init(&argc, &argv);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    if (rank == 0)
        send_from_callbacks();
    for (int i = 0; rank == 1 && i < MESSAGES; i++)
        MPI_Recv(NULL, 0, MPI_INT, 0, MPI_ANY_TAG, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
    return MPI_Finalize();
}
