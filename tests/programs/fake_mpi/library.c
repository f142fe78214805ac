/*
 * A fake MPI library that mpiwhy does not know, with a DLL of its own. It is preloaded into
 * any program. Each value of a queued request lies behind another feature of DWARF.
 */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum fake_mpi_kind { FAKE_MPI_UNEXPECTED = 3, FAKE_MPI_RECEIVE = 17, FAKE_MPI_SEND = 200 };

typedef struct {
    char unused[5];
    struct {
        unsigned context : 11;
        unsigned tag : 14;
    } match[2];
} device_base;
typedef volatile device_base device_alias;
typedef device_alias device;

struct fake_mpi_request {
    enum fake_mpi_kind kind;
    union {
        double alignment;
        struct {
            short unused;
            int peer;
        };
    };
    device device;
    struct {
        char *start;
        long bytes;
    } buffer;
    struct fake_mpi_request *next;
};

char MPIR_dll_name[4096];

/* Stripping takes this symbol away. */
static struct fake_mpi_request *volatile fake_mpi_queue;

static void post(enum fake_mpi_kind kind, int peer, unsigned tag, char *start, long bytes)
{
    struct fake_mpi_request *request = malloc(sizeof *request);
    *request = (struct fake_mpi_request){
        .kind = kind, .peer = peer, .buffer = { start, bytes }, .next = fake_mpi_queue
    };
    request->device.match[0].context = 0x7ff;
    request->device.match[0].tag = tag;
    fake_mpi_queue = request;
}

__attribute__((constructor)) static void begin(void)
{
    int rank = (int)strtol(getenv("PMI_RANK") ?: "0", NULL, 10);
    snprintf(MPIR_dll_name, sizeof MPIR_dll_name, "%s", getenv("FAKE_MPI_DLL") ?: "");
    post(FAKE_MPI_SEND, 0, 9000 + rank, "hello", 5);
    post(FAKE_MPI_RECEIVE, -1, 77, NULL, 64);
    post(FAKE_MPI_UNEXPECTED, 1, 5, (char *)16, 8);
    dprintf(STDOUT_FILENO, "rank %d is %d\n", rank, getpid());
}
