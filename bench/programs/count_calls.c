/* A preload: counts a rank's calls of each family, and prints the counts as it finalizes. */
#include <stdint.h>
#include <stdio.h>

static long polls, messages, collectives;

/* Every argument travels as a word, and a function ignores those beyond its own. */
typedef uintptr_t word;
#define WORDS word a, word b, word c, word d, word e, word f, word g, word h, word i, word j, word k, word l
#define COUNTED(family, name) \
    int PMPI_##name(WORDS); \
    int MPI_##name(WORDS) \
    { \
        (family)++; \
        return PMPI_##name(a, b, c, d, e, f, g, h, i, j, k, l); \
    }

COUNTED(polls, Test)
COUNTED(polls, Testany)
COUNTED(polls, Iprobe)
COUNTED(messages, Send)
COUNTED(messages, Ssend)
COUNTED(messages, Isend)
COUNTED(messages, Issend)
COUNTED(messages, Recv)
COUNTED(messages, Irecv)
COUNTED(messages, Sendrecv)
COUNTED(messages, Wait)
COUNTED(messages, Waitany)
COUNTED(messages, Waitall)
COUNTED(collectives, Barrier)
COUNTED(collectives, Bcast)
COUNTED(collectives, Reduce)
COUNTED(collectives, Allreduce)
COUNTED(collectives, Gather)
COUNTED(collectives, Alltoall)

int PMPI_Finalize(void);

int MPI_Finalize(void)
{
    printf("calls: %ld polls, %ld messages, %ld collectives\n", polls, messages, collectives);
    fflush(stdout);
    return PMPI_Finalize();
}
