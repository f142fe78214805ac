/* For one rank. Counts the blocks that the recorder asks malloc for. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

enum { MANY = 2000 };

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
void *__libc_malloc(size_t), *__libc_calloc(size_t, size_t), *__libc_realloc(void *, size_t);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

static struct dl_find_object recorder;
static long recorders, all;

static void *count(void *caller, void *block)
{
    recorders += caller >= recorder.dlfo_map_start && caller < recorder.dlfo_map_end;
    all++;
    return block;
}

void *malloc(size_t bytes)
{
    return count(__builtin_return_address(0), __libc_malloc(bytes));
}

void *calloc(size_t items, size_t bytes)
{
    return count(__builtin_return_address(0), __libc_calloc(items, bytes));
}

void *realloc(void *block, size_t bytes)
{
    return count(__builtin_return_address(0), __libc_realloc(block, bytes));
}

int main(void)
{
    static MPI_Request requests[MANY];
    static MPI_Status statuses[MANY];
    if (_dl_find_object(dlsym(RTLD_DEFAULT, "mpiwhy_state"), &recorder) != 0)
        return 1;
    MPI_Init(NULL, NULL);
    MPI_Comm part, copy;
    MPI_Comm_split(MPI_COMM_WORLD, 0, 0, &part);
    MPI_Comm_dup(part, &copy);
    for (int i = 0; i < MANY; i++)
        MPI_Irecv(NULL, 0, MPI_INT, 0, 0, copy, &requests[i]);
    for (int i = 0; i < MANY; i++)
        MPI_Send(NULL, 0, MPI_INT, 0, 0, copy);
    MPI_Waitall(MANY, requests, statuses);
    MPI_Comm_free(&copy);
    printf("%ld of %ld blocks\n", recorders, all);
    return MPI_Finalize();
}
