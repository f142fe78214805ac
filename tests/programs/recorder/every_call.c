/* A healthy job of three ranks that makes every family of recorded call and checks what each one gives.
 * Given a file's name, it waits before MPI_Finalize until that file exists. */
#include <mpi.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum { RANKS = 3, MANY = 40, SUM = 0 + 1 + 2 };

#define CHECK(condition) check(condition, #condition, __LINE__)

static int rank, left, right, checks;
static MPI_Comm world;
static const int ones[RANKS] = { 1, 1, 1 }, places[RANKS] = { 0, 1, 2 };

static void check(int holds, const char *condition, int line)
{
    checks++;
    if (!holds) {
        fprintf(stderr, "rank %d, line %d: not %s\n", rank, line, condition);
        MPI_Abort(MPI_COMM_WORLD, 1);
    }
}

static void finish(MPI_Request *request)
{
    MPI_Wait(request, MPI_STATUS_IGNORE);
}

static void start_and_free(MPI_Request *request, int starts)
{
    for (int round = 0; round < starts; round++) {
        MPI_Start(request);
        finish(request);
    }
    MPI_Request_free(request);
}

static void send_modes(void)
{
    typedef int blocking(const void *, int, MPI_Datatype, int, int, MPI_Comm);
    typedef int deferred(const void *, int, MPI_Datatype, int, int, MPI_Comm, MPI_Request *);
    blocking *sends[] = { MPI_Send, MPI_Ssend, MPI_Bsend, MPI_Rsend };
    deferred *isends[] = { MPI_Isend, MPI_Issend, MPI_Ibsend, MPI_Irsend };
    deferred *inits[] = { MPI_Send_init, MPI_Ssend_init, MPI_Bsend_init, MPI_Rsend_init };
    static char space[8 * (MPI_BSEND_OVERHEAD + sizeof(int))];
    MPI_Buffer_attach(space, sizeof space);
    int got[12], size;
    MPI_Request receives[12], request;
    for (int tag = 0; tag < 12; tag++)
        MPI_Irecv(&got[tag], 1, MPI_INT, left, tag, world, &receives[tag]);
    MPI_Barrier(world);
    for (int mode = 0; mode < 4; mode++) {
        sends[mode](&rank, 1, MPI_INT, right, mode, world);
        isends[mode](&rank, 1, MPI_INT, right, 4 + mode, world, &request);
        finish(&request);
        inits[mode](&rank, 1, MPI_INT, right, 8 + mode, world, &request);
        MPI_Startall(1, &request);
        finish(&request);
        MPI_Request_free(&request);
    }
    MPI_Status statuses[12];
    MPI_Waitall(12, receives, statuses);
    for (int tag = 0; tag < 12; tag++)
        CHECK(got[tag] == left && statuses[tag].MPI_TAG == tag && receives[tag] == MPI_REQUEST_NULL);
    void *detached;
    MPI_Buffer_detach(&detached, &size);
    CHECK(detached == space && size == sizeof space);
}

static void exchanges(void)
{
    int got = -1;
    MPI_Status status;
    MPI_Sendrecv(&rank, 1, MPI_INT, right, 1, &got, 1, MPI_INT, MPI_ANY_SOURCE, 1, world, &status);
    CHECK(got == left && status.MPI_SOURCE == left);
    MPI_Sendrecv_replace(&got, 1, MPI_INT, left, 2, right, MPI_ANY_TAG, world, MPI_STATUS_IGNORE);
    CHECK(got == rank);
    MPI_Sendrecv(&rank, 1, MPI_INT, MPI_PROC_NULL, 3, &got, 1, MPI_INT, MPI_PROC_NULL, MPI_ANY_TAG, world,
                 &status);
    CHECK(status.MPI_SOURCE == MPI_PROC_NULL);
    MPI_Request request;
    MPI_Isend(&rank, 1, MPI_INT, 0, 4, MPI_COMM_SELF, &request);
    MPI_Request_free(&request);
    MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_SELF, MPI_STATUS_IGNORE);
    MPI_Recv_init(&got, 1, MPI_INT, left, MPI_ANY_TAG, world, &request);
    finish(&request); /* inactive */
    MPI_Send(&rank, 1, MPI_INT, right, 5, world);
    MPI_Send(&rank, 1, MPI_INT, right, 6, world);
    start_and_free(&request, 2);
    CHECK(got == left);
#if MPI_VERSION >= 4
    MPI_Isendrecv(&rank, 1, MPI_INT, left, 7, &got, 1, MPI_INT, right, 7, world, &request);
    finish(&request);
    CHECK(got == right);
    MPI_Send_c(&rank, 1, MPI_INT, right, 8, world);
    MPI_Recv_c(&got, 1, MPI_INT, left, 8, world, MPI_STATUS_IGNORE);
    CHECK(got == left);
#endif
}

static void probes(void)
{
    for (int tag = 0; tag < 4; tag++)
        MPI_Send(&tag, 1, MPI_INT, right, tag, world);
    int got, found = 0;
    MPI_Status status;
    MPI_Probe(left, MPI_ANY_TAG, world, &status);
    MPI_Recv(&got, 1, MPI_INT, left, status.MPI_TAG, world, &status);
    CHECK(got == 0);
    while (!found)
        MPI_Iprobe(MPI_ANY_SOURCE, 1, world, &found, MPI_STATUS_IGNORE);
    MPI_Recv(&got, 1, MPI_INT, left, 1, world, &status);
    MPI_Message message;
    MPI_Mprobe(left, MPI_ANY_TAG, world, &message, MPI_STATUS_IGNORE);
    MPI_Mrecv(&got, 1, MPI_INT, &message, &status);
    CHECK(got == 2);
    for (found = 0; !found;)
        MPI_Improbe(left, MPI_ANY_TAG, world, &found, &message, MPI_STATUS_IGNORE);
    MPI_Request request;
    MPI_Imrecv(&got, 1, MPI_INT, &message, &request);
    finish(&request);
    CHECK(got == 3);
    MPI_Improbe(MPI_PROC_NULL, 0, world, &found, &message, &status);
    CHECK(found && message == MPI_MESSAGE_NO_PROC);
}

enum way { WAITALL, WAITANY, WAITSOME, TEST, TESTALL, TESTANY, TESTSOME, PEEK, WAYS };

/* Returns how many more of the requests are complete. */
static int complete_some(enum way way, int done, MPI_Request *requests)
{
    MPI_Status *volatile ignored = MPI_STATUSES_IGNORE; /* GCC takes MPICH's constant for a short array */
    int index, indices[MANY], flag = 0, count = 0;
    switch (way) {
    case WAITALL:
        MPI_Waitall(MANY, requests, ignored);
        return MANY;
    case WAITANY:
        MPI_Waitany(MANY, requests, &index, MPI_STATUS_IGNORE);
        return 1;
    case WAITSOME:
        MPI_Waitsome(MANY, requests, &count, indices, ignored);
        return count;
    case TEST:
        MPI_Test(&requests[done], &flag, MPI_STATUS_IGNORE);
        return flag;
    case TESTALL:
        MPI_Testall(MANY, requests, &flag, ignored);
        return flag * MANY;
    case TESTANY:
        MPI_Testany(MANY, requests, &index, &flag, MPI_STATUS_IGNORE);
        return flag;
    case TESTSOME:
        MPI_Testsome(MANY, requests, &count, indices, ignored);
        return count;
    default:
        MPI_Request_get_status(requests[done], &flag, MPI_STATUS_IGNORE);
        if (flag)
            finish(&requests[done]);
        return flag;
    }
}

/* Only the statuses, which the program ignores, tell the recorder what these wildcards took. */
static void completions(void)
{
    for (enum way way = 0; way < WAYS; way++) {
        int got[MANY / 2];
        MPI_Request requests[MANY];
        for (int i = 0; i < MANY / 2; i++) {
            MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, world, &requests[2 * i]);
            MPI_Isend(&rank, 1, MPI_INT, right, 100 * (int)way + i, world, &requests[2 * i + 1]);
        }
        for (int done = 0; done < MANY;)
            done += complete_some(way, done, requests);
        for (int i = 0; i < MANY / 2; i++)
            CHECK(got[i] == left && requests[2 * i] == MPI_REQUEST_NULL);
    }
}

static void cancellation(void)
{
    int got, cancelled;
    MPI_Request request;
    MPI_Status status;
    MPI_Irecv(&got, 1, MPI_INT, left, 9999, world, &request);
    MPI_Cancel(&request);
    MPI_Wait(&request, &status);
    MPI_Test_cancelled(&status, &cancelled);
    CHECK(cancelled);
    MPI_Irecv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 9999, world, &request);
    MPI_Cancel(&request);
    finish(&request);
}

static void partitions(void)
{
#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
    int sent[4] = { rank, rank, rank, rank }, got[4], last[] = { 3 }, arrived = 0;
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Psend_init(sent, 4, 1, MPI_INT, right, 1, world, MPI_INFO_NULL, &requests[0]);
    MPI_Precv_init(got, 4, 1, MPI_INT, left, 1, world, MPI_INFO_NULL, &requests[1]);
    MPI_Startall(2, requests);
    MPI_Pready(0, requests[0]);
    MPI_Pready_range(1, 2, requests[0]);
    MPI_Pready_list(1, last, requests[0]);
    MPI_Parrived(requests[1], 3, &arrived);
    MPI_Waitall(2, requests, statuses);
    CHECK(got[0] == left && got[3] == left);
    MPI_Request_free(&requests[0]);
    MPI_Request_free(&requests[1]);
#endif
}

#if defined MPICH_NUMVERSION && MPICH_NUMVERSION < 40100000
enum { STARTS = 1 }; /* its persistent scatter fails the second time */
#else
enum { STARTS = 2 };
#endif

#if MPI_VERSION >= 4 || OMPI_MAJOR_VERSION >= 5
#define PERSISTENT(name, ...) \
    (MPI_##name##_init(__VA_ARGS__, MPI_INFO_NULL, &request), start_and_free(&request, STARTS))
#else
#define PERSISTENT(name, ...) MPI_##name(__VA_ARGS__)
#endif
#define RESET() (got[0] = got[1] = got[2] = -1)

/* The blocking, the nonblocking and the persistent form of one collective must each fill `got` so. */
#define COLLECTIVE(name, nonblocking, outcome, ...) \
    (RESET(), MPI_##name(__VA_ARGS__), CHECK(outcome), RESET(), MPI_##nonblocking(__VA_ARGS__, &request), \
     finish(&request), CHECK(outcome), RESET(), PERSISTENT(name, __VA_ARGS__), CHECK(outcome))

static void collectives(void)
{
    int got[RANKS], mine[RANKS] = { rank, rank, rank };
    const int bytes[RANKS] = { 0, sizeof(int), 2 * sizeof(int) };
    const MPI_Datatype types[RANKS] = { MPI_INT, MPI_INT, MPI_INT };
    MPI_Datatype at_root = rank == 1 ? MPI_INT : MPI_DATATYPE_NULL;
    MPI_Request request;
    COLLECTIVE(Barrier, Ibarrier, got[0] == -1, world);
    COLLECTIVE(Bcast, Ibcast, rank == 1 || got[0] == 1, rank == 1 ? mine : got, 1, MPI_INT, 1, world);
    COLLECTIVE(Gather, Igather, rank != 1 || got[2] == 2, mine, 1, MPI_INT, got, 1, at_root, 1, world);
    COLLECTIVE(Gatherv, Igatherv, rank != 1 || got[2] == 2, mine, 1, MPI_INT, got, ones, places, MPI_INT, 1,
               world);
    COLLECTIVE(Scatter, Iscatter, got[0] == rank, places, 1, at_root, got, 1, MPI_INT, 1, world);
    COLLECTIVE(Scatterv, Iscatterv, got[0] == rank, places, ones, places, MPI_INT, got, 1, MPI_INT, 1, world);
    COLLECTIVE(Allgather, Iallgather, got[2] == 2, mine, 1, MPI_INT, got, 1, MPI_INT, world);
    COLLECTIVE(Allgatherv, Iallgatherv, got[2] == 2, mine, 1, MPI_INT, got, ones, places, MPI_INT, world);
    COLLECTIVE(Alltoall, Ialltoall, got[2] == 2, mine, 1, MPI_INT, got, 1, MPI_INT, world);
    COLLECTIVE(Alltoallv, Ialltoallv, got[2] == 2, mine, ones, places, MPI_INT, got, ones, places, MPI_INT,
               world);
    COLLECTIVE(Alltoallw, Ialltoallw, got[2] == 2, mine, ones, bytes, types, got, ones, bytes, types, world);
    COLLECTIVE(Reduce, Ireduce, rank != 1 || got[0] == SUM, mine, got, 1, MPI_INT, MPI_SUM, 1, world);
    COLLECTIVE(Allreduce, Iallreduce, got[0] == 2, mine, got, 1, MPI_INT, MPI_MAX, world);
    COLLECTIVE(Reduce_scatter, Ireduce_scatter, got[0] == SUM, mine, got, ones, MPI_INT, MPI_SUM, world);
    COLLECTIVE(Reduce_scatter_block, Ireduce_scatter_block, got[0] == SUM, mine, got, 1, MPI_INT, MPI_SUM,
               world);
    COLLECTIVE(Scan, Iscan, got[0] == rank, mine, got, 1, MPI_INT, MPI_MAX, world);
    COLLECTIVE(Exscan, Iexscan, rank == 0 || got[0] == left, mine, got, 1, MPI_INT, MPI_MAX, world);
    got[rank] = rank;
    MPI_Allgather(MPI_IN_PLACE, -1, MPI_DATATYPE_NULL, got, 1, MPI_INT, world);
    CHECK(got[left] == left);
#if MPI_VERSION >= 4
    MPI_Allreduce_c(mine, got, 1, MPI_INT, MPI_SUM, world);
    CHECK(got[0] == SUM);
#endif
}

static void neighbourhoods(void)
{
    int got[RANKS];
    const MPI_Aint start[] = { 0 };
    const MPI_Datatype type[] = { MPI_INT };
    MPI_Request request;
    MPI_Comm ring;
    MPI_Dist_graph_create_adjacent(world, 1, &left, ones, 1, &right, ones, MPI_INFO_NULL, 0, &ring);
    COLLECTIVE(Neighbor_allgather, Ineighbor_allgather, *got == left, &rank, 1, MPI_INT, got, 1, MPI_INT,
               ring);
    COLLECTIVE(Neighbor_allgatherv, Ineighbor_allgatherv, *got == left, &rank, 1, MPI_INT, got, ones, places,
               MPI_INT, ring);
    COLLECTIVE(Neighbor_alltoall, Ineighbor_alltoall, *got == left, &rank, 1, MPI_INT, got, 1, MPI_INT, ring);
    COLLECTIVE(Neighbor_alltoallv, Ineighbor_alltoallv, *got == left, &rank, ones, places, MPI_INT, got, ones,
               places, MPI_INT, ring);
    COLLECTIVE(Neighbor_alltoallw, Ineighbor_alltoallw, *got == left, &rank, ones, start, type, got, ones,
               start, type, ring);
}

/* The communicators stay, so that their message counts can be read at the end. */
static void use(MPI_Comm comm, int expected_size)
{
    int size, place, got;
    MPI_Comm_size(comm, &size);
    MPI_Comm_rank(comm, &place);
    MPI_Sendrecv(&place, 1, MPI_INT, (place + 1) % size, place, &got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG,
                 comm, MPI_STATUS_IGNORE);
    CHECK(size == expected_size && (got + 1) % size == place);
}

static void communicators(void)
{
    MPI_Comm comm, grid;
    MPI_Request request;
    MPI_Comm_dup(world, &comm);
    MPI_Comm_set_name(comm, "copy");
    use(comm, RANKS);
    MPI_Comm_dup_with_info(world, MPI_INFO_NULL, &comm);
    MPI_Comm_free(&comm);
    MPI_Comm_idup(world, &comm, &request);
    finish(&request);
    use(comm, RANKS);
    MPI_Comm_split(world, rank == 1 ? MPI_UNDEFINED : 0, -rank, &comm);
    if (rank != 1)
        use(comm, 2);
    MPI_Comm_split_type(world, MPI_COMM_TYPE_SHARED, -rank, MPI_INFO_NULL, &comm);
    use(comm, RANKS);
    MPI_Group everyone, pair;
    MPI_Comm_group(world, &everyone);
    MPI_Group_incl(everyone, 2, (int[]){ 2, 1 }, &pair);
    MPI_Comm_create(world, pair, &comm);
    for (int round = 0; rank > 0 && round < 2; round++) {
        use(comm, 2);
        MPI_Comm_create_group(world, pair, 5, &comm);
    }
    MPI_Cart_create(world, 2, (int[]){ RANKS, 1 }, (int[]){ 1, 0 }, 0, &grid);
    MPI_Cart_sub(grid, (int[]){ 1, 0 }, &comm);
    use(comm, RANKS);
    MPI_Graph_create(world, RANKS, (int[]){ 1, 2, 3 }, (int[]){ 1, 2, 0 }, 0, &comm);
    use(comm, RANKS);
    MPI_Dist_graph_create(world, 1, &rank, ones, &right, ones, MPI_INFO_NULL, 0, &comm);
    use(comm, RANKS);
}

static void intercommunicators(void)
{
    MPI_Comm side, bridge, comm;
    MPI_Comm_split(world, rank == 1, 0, &side);
    MPI_Intercomm_create(side, 0, world, rank == 1 ? 0 : 1, 7, &bridge);
    MPI_Comm_dup(bridge, &comm);
    int got = rank;
    if (rank == 1)
        MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, 1, comm, MPI_STATUS_IGNORE);
    else if (rank == 2)
        MPI_Send(&rank, 1, MPI_INT, 0, 1, comm);
    MPI_Bcast(&got, 1, MPI_INT, rank == 1 ? MPI_ROOT : 0, bridge);
    CHECK(got == 2);
    MPI_Intercomm_merge(bridge, rank != 1, &comm);
    use(comm, RANKS);
}

static MPI_Group group_of(int member)
{
    MPI_Group everyone, one;
    MPI_Comm_group(world, &everyone);
    MPI_Group_incl(everyone, 1, &member, &one);
    return one;
}

static void windows(void)
{
    int *cell, got, one = 1, flag = 0;
    MPI_Win win;
    MPI_Request request;
    MPI_Win_allocate(4 * sizeof *cell, sizeof *cell, MPI_INFO_NULL, world, &cell, &win);
    MPI_Win_set_name(win, "cells");
    MPI_Win_fence(0, win);
    MPI_Put(&rank, 1, MPI_INT, right, 0, 1, MPI_INT, win);
    MPI_Win_fence(MPI_MODE_NOSUCCEED, win);
    CHECK(*cell == left);
    for (int round = 1; round <= 2; round++) {
        MPI_Win_post(group_of(left), 0, win);
        MPI_Win_start(group_of(right), 0, win);
        MPI_Accumulate(&one, 1, MPI_INT, right, 0, 1, MPI_INT, MPI_SUM, win);
        MPI_Win_complete(win);
        if (round == 1)
            MPI_Win_wait(win);
        while (round == 2 && !flag)
            MPI_Win_test(win, &flag);
        CHECK(*cell == left + round);
    }
    MPI_Barrier(world);
    MPI_Win_lock(MPI_LOCK_EXCLUSIVE, right, 0, win);
    MPI_Fetch_and_op(&one, &got, MPI_INT, right, 0, MPI_SUM, win);
    MPI_Win_flush(right, win);
    CHECK(got == rank + 2);
    MPI_Win_unlock(right, win);
    MPI_Win_lock_all(0, win);
    MPI_Rget(&got, 1, MPI_INT, right, 0, 1, MPI_INT, win, &request);
    finish(&request);
    MPI_Win_flush_local_all(win);
    MPI_Win_unlock_all(win);
    CHECK(got == rank + 3);
    MPI_Win_free(&win);
}

static void files(void)
{
    int got = -1, all[RANKS];
    MPI_Offset mine = rank * (MPI_Offset)sizeof rank, next = right * (MPI_Offset)sizeof rank;
    MPI_File file;
    MPI_Request request;
    CHECK(MPI_File_open(world, "absent", MPI_MODE_RDONLY, MPI_INFO_NULL, &file) != MPI_SUCCESS);
    int mode = MPI_MODE_CREATE | MPI_MODE_RDWR | MPI_MODE_DELETE_ON_CLOSE;
    CHECK(MPI_File_open(world, "numbers", mode, MPI_INFO_NULL, &file) == MPI_SUCCESS);
    MPI_File_write_ordered(file, &left, 1, MPI_INT, MPI_STATUS_IGNORE);
    MPI_Barrier(world);
    MPI_File_iwrite_at(file, mine, &rank, 1, MPI_INT, &request);
    finish(&request);
    MPI_Barrier(world);
    MPI_File_read_at_all_begin(file, next, &got, 1, MPI_INT);
    MPI_File_read_at_all_end(file, &got, MPI_STATUS_IGNORE);
    CHECK(got == right);
#ifndef NO_NONBLOCKING_COLLECTIVE_IO
    /* Requests that overlap make the ranks exchange data, from within MPI_Wait. */
    MPI_File_iread_at_all(file, 0, all, RANKS, MPI_INT, &request);
    finish(&request);
    CHECK(all[left] == left);
#endif
    MPI_File_read(file, all, RANKS, MPI_INT, MPI_STATUS_IGNORE);
    CHECK(all[right] == right);
    MPI_File_close(&file);
}

static int query(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_TAG = 77;
    return MPI_Status_set_cancelled(status, 0);
}

static int forget(void *state)
{
    return ++*(int *)state, MPI_SUCCESS;
}

static int cancel(void *state, int complete)
{
    return (void)state, (void)complete, MPI_SUCCESS;
}

static int use_when_deleted(MPI_Comm comm, int key, void *value, void *state)
{
    (void)comm, (void)key, (void)value, (void)state;
    use(world, RANKS);
    return MPI_SUCCESS;
}

static void callbacks(void)
{
    int freed = 0, key, before = checks;
    MPI_Request request;
    MPI_Status status;
    MPI_Grequest_start(query, forget, cancel, &freed, &request);
    MPI_Grequest_complete(request);
    MPI_Comm comm;
    MPI_Comm_dup(world, &comm);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, use_when_deleted, &key, NULL);
    MPI_Comm_set_attr(comm, key, NULL);
    MPI_Comm_free(&comm);
    CHECK(checks == before + 1);
    MPI_Wait(&request, &status);
    CHECK(freed == 1 && status.MPI_TAG == 77);
}

static void *exchange_on_tag(void *tag)
{
    int got[MANY / 2], own = *(int *)tag;
    MPI_Request requests[MANY];
    for (int i = 0; i < MANY / 2; i++) {
        MPI_Irecv(&got[i], 1, MPI_INT, MPI_ANY_SOURCE, own, world, &requests[2 * i]);
        MPI_Isend(&rank, 1, MPI_INT, right, own, world, &requests[2 * i + 1]);
    }
    for (int done = 0; done < MANY;)
        done += complete_some(WAITANY, done, requests);
    *(int *)tag = got[MANY / 2 - 1];
    return NULL;
}

static void threads(void)
{
    pthread_t thread;
    int tags[] = { 10, 11 };
    pthread_create(&thread, NULL, exchange_on_tag, &tags[0]);
    exchange_on_tag(&tags[1]);
    pthread_join(thread, NULL);
    CHECK(tags[0] == left && tags[1] == left);
}

/* The world's handler stays fatal, so a query of the recorder's about a bad argument would end the job. */
static void errors(void)
{
    MPI_Comm comm;
    MPI_Comm_dup(world, &comm);
    MPI_Comm_set_errhandler(comm, MPI_ERRORS_RETURN);
    CHECK(MPI_Send(&rank, 1, MPI_DATATYPE_NULL, MPI_PROC_NULL, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(&rank, 1, MPI_INT, RANKS, 0, comm) != MPI_SUCCESS);
    CHECK(MPI_Send(&rank, -1, MPI_INT, MPI_PROC_NULL, 0, comm) != MPI_SUCCESS);
#if defined MPICH && !defined MPI_ABI_VERSION
    CHECK(MPI_Send(&rank, 1, MPI_SUM, MPI_PROC_NULL, 0, comm) != MPI_SUCCESS);
#endif
}

#define RUN(family) \
    (family(), MPI_Barrier(world), rank == 0 && printf(#family ": %d checks so far\n", checks))

int main(int argc, char **argv)
{
    int provided, size;
    MPI_Init_thread(&argc, &argv, MPI_THREAD_MULTIPLE, &provided);
    world = MPI_COMM_WORLD;
    MPI_Comm_rank(world, &rank);
    MPI_Comm_size(world, &size);
    CHECK(size == RANKS && provided == MPI_THREAD_MULTIPLE);
    left = (rank + RANKS - 1) % RANKS;
    right = (rank + 1) % RANKS;
    RUN(send_modes), RUN(exchanges), RUN(probes), RUN(completions), RUN(cancellation), RUN(partitions);
    RUN(collectives), RUN(neighbourhoods), RUN(communicators), RUN(intercommunicators);
    RUN(windows), RUN(files), RUN(callbacks), RUN(threads), RUN(errors);
    fflush(stdout);
    printf("%d checks, all done\n", checks);
    fflush(stdout);
    while (argc > 1 && access(argv[1], F_OK) != 0)
        usleep(10000);
    return MPI_Finalize();
}
