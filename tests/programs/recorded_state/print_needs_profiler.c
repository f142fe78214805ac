/* A profiler behind the recorder, which says what blocking calls need while they are in progress. */
#include "own_record.h"

#include <mpi.h>

const char *spy_label;

#define SPY(name, parameters, ...) \
    int MPI_##name parameters \
    { \
        if (spy_label) \
            say_needs(spy_label); \
        spy_label = NULL; \
        return PMPI_##name(__VA_ARGS__); \
    }

SPY(Comm_split, (MPI_Comm comm, int color, int key, MPI_Comm *made), comm, color, key, made)
SPY(Buffer_detach, (void *address, int *size), address, size)
#if MPI_VERSION * 10 + MPI_SUBVERSION >= 41
SPY(Buffer_flush, (void))
SPY(Comm_flush_buffer, (MPI_Comm comm), comm)
SPY(Comm_detach_buffer, (MPI_Comm comm, void *address, int *size), comm, address, size)
#endif
