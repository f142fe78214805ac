/* Three ranks follow a script, print "ready" and sleep outside MPI.
 *
 * A line of the script is: RANK VERB COMMUNICATOR PEER TAG BYTES. The peer is a world rank, and -1 is a
 * wildcard. Byte i of a message is (tag + 7 * i) mod 256.
 */
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { RANKS = 3, MAX_COMMS = 64, MAX_STEPS = 1 << 18 };

struct step {
    char verb[16];
    MPI_Comm comm;
    int peer, tag, ints;
    unsigned char *buffer;
    MPI_Request request;
};

static int rank;
static MPI_Comm comms[MAX_COMMS];
static int comm_count;
static struct step steps[MAX_STEPS];
static FILE *doomed_file;
static char attached[1 << 21];

static _Noreturn void fail(const char *what, const char *name)
{
    fprintf(stderr, "%s: %s\n", what, name);
    exit(1);
}

static void keep_comm(MPI_Comm comm, const char *name)
{
    if (comm == MPI_COMM_NULL)
        return;
    if (name)
        MPI_Comm_set_name(comm, name);
    comms[comm_count++] = comm;
}

static void make_comms(void)
{
    MPI_Comm comm, freed, side;
    keep_comm(MPI_COMM_WORLD, NULL);
    keep_comm(MPI_COMM_SELF, NULL);
    MPI_Comm_dup(MPI_COMM_WORLD, &freed);
    MPI_Comm_dup(MPI_COMM_WORLD, &comm);
    keep_comm(comm, "copy");
    MPI_Comm_free(&freed);
    MPI_Comm_split(MPI_COMM_WORLD, 0, (rank + 1) % RANKS, &comm);
    keep_comm(comm, "rotated");
    /* Ranks 2 and 0, in that order, face rank 1. */
    MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &side);
    keep_comm(side, "side");
    MPI_Intercomm_create(side, 0, MPI_COMM_WORLD, rank % 2 ? 2 : 1, 0, &comm);
    keep_comm(comm, "bridge");
}

static MPI_Comm comm_named(const char *wanted)
{
    for (int i = 0; i < comm_count; i++) {
        char name[MPI_MAX_OBJECT_NAME];
        int length;
        MPI_Comm_get_name(comms[i], name, &length);
        if (strcmp(name, wanted) == 0)
            return comms[i];
    }
    fail("no such communicator", wanted);
}

static void free_comm(MPI_Comm comm)
{
    for (int i = 0; i < comm_count; i++)
        if (comms[i] == comm)
            comms[i] = comms[--comm_count];
    MPI_Comm_free(&comm);
}

static int local_peer(MPI_Comm comm, int world_peer)
{
    if (world_peer < 0)
        return MPI_ANY_SOURCE;
    MPI_Group world, peers;
    int is_inter, peer;
    MPI_Comm_test_inter(comm, &is_inter);
    (is_inter ? MPI_Comm_remote_group : MPI_Comm_group)(comm, &peers);
    MPI_Comm_group(MPI_COMM_WORLD, &world);
    MPI_Group_translate_ranks(world, 1, &world_peer, peers, &peer);
    MPI_Group_free(&world);
    MPI_Group_free(&peers);
    return peer;
}

/* The message's ints lie `stride` ints apart. */
static unsigned char *make_buffer(const struct step *step, int stride)
{
    unsigned char *buffer = calloc(1, step->ints * sizeof(int) * stride + 1);
    for (size_t i = 0; i < step->ints * sizeof(int); i++)
        buffer[i / sizeof(int) * sizeof(int) * stride + i % sizeof(int)] = step->tag + 7 * i;
    return buffer;
}

static MPI_Datatype every_other_int(int ints)
{
    MPI_Datatype type;
    MPI_Type_vector(ints, 1, 2, MPI_INT, &type);
    MPI_Type_commit(&type);
    return type;
}

/* The file is emptied at the end. Its pages then have addresses but cannot be read, like a GPU's. */
static void send_from_file(struct step *step)
{
    size_t bytes = step->ints * sizeof(int);
    doomed_file = tmpfile();
    if (!doomed_file || write(fileno(doomed_file), step->buffer, bytes) != (ssize_t)bytes)
        fail("cannot write", "a temporary file");
    void *buffer = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fileno(doomed_file), 0);
    MPI_Issend(buffer, step->ints, MPI_INT, step->peer, step->tag, step->comm, &step->request);
}

static void copy_comm(MPI_Comm comm, int number)
{
    char name[32];
    snprintf(name, sizeof name, "copy%d", number);
    MPI_Comm_dup(comm, &comm);
    keep_comm(comm, name);
}

static void start_partitioned(struct step *step, int is_send)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    if (is_send)
        MPI_Psend_init(step->buffer, 1, step->ints, MPI_INT, step->peer, step->tag, step->comm, MPI_INFO_NULL,
                       &step->request);
    else
        MPI_Precv_init(step->buffer, 1, step->ints, MPI_INT, step->peer, step->tag, step->comm, MPI_INFO_NULL,
                       &step->request);
    MPI_Start(&step->request);
#else
    (void)is_send;
    fail("this MPI lacks", step->verb);
#endif
}

static void say_ready(void)
{
    printf("ready\n");
    fflush(stdout);
}

#define MESSAGE step->buffer, step->ints, MPI_INT, step->peer, step->tag, step->comm

static void take(struct step *step)
{
    const char *verb = step->verb;
    MPI_Request *request = &step->request;
    step->buffer = make_buffer(step, strstr(verb, "strided") ? 2 : 1);
    if (!strcmp(verb, "send"))
        MPI_Send(MESSAGE);
    else if (!strcmp(verb, "ssend"))
        MPI_Ssend(MESSAGE);
    else if (!strcmp(verb, "bsend"))
        MPI_Bsend(MESSAGE);
    else if (!strcmp(verb, "isend"))
        MPI_Isend(MESSAGE, request);
    else if (!strcmp(verb, "issend"))
        MPI_Issend(MESSAGE, request);
    else if (!strcmp(verb, "strided"))
        MPI_Issend(step->buffer, 1, every_other_int(step->ints), step->peer, step->tag, step->comm, request);
    else if (!strcmp(verb, "unreadable"))
        send_from_file(step);
    else if (!strcmp(verb, "send_init"))
        MPI_Ssend_init(MESSAGE, request);
    else if (!strcmp(verb, "recv"))
        MPI_Recv(MESSAGE, MPI_STATUS_IGNORE);
    else if (!strcmp(verb, "irecv"))
        MPI_Irecv(MESSAGE, request);
    else if (!strcmp(verb, "strided_recv"))
        MPI_Irecv(step->buffer, 1, every_other_int(step->ints), step->peer, step->tag, step->comm, request);
    else if (!strcmp(verb, "recv_init"))
        MPI_Recv_init(MESSAGE, request);
    else if (!strcmp(verb, "psend") || !strcmp(verb, "precv"))
        start_partitioned(step, verb[1] == 's');
    else if (!strcmp(verb, "probe"))
        MPI_Probe(step->peer, step->tag, step->comm, MPI_STATUS_IGNORE);
    else if (!strcmp(verb, "mprobe"))
        MPI_Mprobe(step->peer, step->tag, step->comm, &(MPI_Message){ 0 }, MPI_STATUS_IGNORE);
    else if (!strcmp(verb, "dup"))
        copy_comm(step->comm, step->tag);
    else if (!strcmp(verb, "barrier"))
        MPI_Barrier(step->comm);
    else if (!strcmp(verb, "ibarrier"))
        MPI_Ibarrier(step->comm, request);
    else if (!strcmp(verb, "free"))
        free_comm(step->comm);
    else if (!strcmp(verb, "ready"))
        say_ready();
    /* The rest act on the request of the rank's previous step, and hand it on. */
    else if (*request = step[-1].request, !strcmp(verb, "start"))
        MPI_Start(request);
    else if (!strcmp(verb, "cancel"))
        MPI_Cancel(request);
    else if (!strcmp(verb, "wait"))
        MPI_Wait(request, MPI_STATUS_IGNORE);
    else
        fail("no such verb", verb);
}

int main(int argc, char **argv)
{
    int provided;
    MPI_Init_thread(&argc, &argv, getenv("THREAD_MULTIPLE") ? MPI_THREAD_MULTIPLE : MPI_THREAD_SINGLE,
                    &provided);
    MPI_Comm_rank(MPI_COMM_WORLD, &rank);
    MPI_Buffer_attach(attached, sizeof attached);
    make_comms();
    FILE *script = fopen(argv[1], "r");
    if (!script)
        fail("cannot open", argv[1]);
    char comm[32];
    int actor, peer, tag, bytes;
    for (struct step *step = steps + 1;
         step < steps + MAX_STEPS &&
         fscanf(script, "%d %15s %31s %d %d %d", &actor, step->verb, comm, &peer, &tag, &bytes) == 6;) {
        if (actor != rank)
            continue;
        step->comm = comm_named(comm);
        step->peer = local_peer(step->comm, peer);
        step->tag = tag < 0 ? MPI_ANY_TAG : tag;
        step->ints = bytes / sizeof(int);
        take(step++);
    }
    if (doomed_file && ftruncate(fileno(doomed_file), 0) != 0)
        fail("cannot empty", "a temporary file");
    say_ready();
    for (;;)
        pause();
}
