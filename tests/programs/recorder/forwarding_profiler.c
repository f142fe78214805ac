/* A profiler that only forwards the calls of random_traffic.c. When it is preloaded ahead of the recorder,
 * those calls take the recorder's general route. */
#include <stdint.h>
#include <stdio.h>

/* Every argument travels as a word, and a function ignores those beyond its own. */
#define PARAMETERS uintptr_t a, uintptr_t b, uintptr_t c, uintptr_t d, uintptr_t e, uintptr_t f, uintptr_t g
#define FORWARD(call) \
    int PMPI_##call(PARAMETERS); \
    int MPI_##call(PARAMETERS) \
    { \
        static int calls; \
        if (calls++ == 0) \
            puts("forwarding MPI_" #call); \
        return PMPI_##call(a, b, c, d, e, f, g); \
    }

FORWARD(Send)
FORWARD(Recv)
FORWARD(Isend)
FORWARD(Irecv)
FORWARD(Wait)
FORWARD(Waitall)
FORWARD(Test)
FORWARD(Testany)
FORWARD(Testall)
FORWARD(Iprobe)
FORWARD(Barrier)
