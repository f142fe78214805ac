#include "learn/learner/test_pattern.h"

#include "learn/learner/learner.h"
#include "learn/learner/no_spin.h"
#include "learn/learner/pmi_server.h"
#include "learn/learner/self_memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { FIRST_TAG = 0x12345, LARGE_BYTES = 600000, RESERVED_REQUESTS = 12 };

/* The communicators of the two patterns. A group is a string of world ranks, and the first communicator is
 * MPI_COMM_WORLD. One with `receives_only` has no messages, so it can have receives for any tag. */
static const struct comm_plan {
    const char *local, *remote;
    bool receives_only;
} plans[][TEST_COMMS] = {
    { { "0123", NULL, false },
      { "3021", NULL, false },
      { "13", NULL, false },
      { "1", NULL, false },
      { "123", NULL, true },
      { "301", "2", false } },
    { { "0123", NULL, false },
      { "1", NULL, false },
      { "21", "30", false },
      { "3210", NULL, false },
      { "12", NULL, false },
      { "013", NULL, true } },
};

/* With these, the second pattern outgrows the first chunk of UCX's pool of requests. */
static const int extra_receives[] = { 0, 130 };

struct mpi_constants mpi;
uint64_t ignored_status[8];

void *begin_call(const char *name)
{
    void *function = self_required_symbol(name);
    no_spin_begin();
    return function;
}

void end_call(const char *name, int result)
{
    no_spin_end();
    self_invalidate_pages();
    if (result != 0)
        fail("MPI_%s failed", name);
}

static struct test_group parse_group(const char *ranks, int world_size)
{
    struct test_group group = { .size = world_size == 1 ? 1 : (int)strlen(ranks) };
    for (int i = 0; world_size > 1 && i < group.size; i++)
        group.members[i] = ranks[i] - '0';
    return group;
}

static int position_in(const struct test_group *group, int rank)
{
    int position = group->size - 1;
    while (position >= 0 && group->members[position] != rank)
        position--;
    return position;
}

static int observer_of(const struct test_pattern *pattern)
{
    return pattern->world_size == 1 ? 0 : OBSERVER;
}

static void make_comm(const struct test_pattern *pattern, struct test_comm *comm, int rank)
{
    int position = position_in(&comm->local, rank);
    if (comm == pattern->comms) {
        comm->handle = mpi.world;
    } else if (comm->local.size == 1) {
        if (position == 0)
            CALL_MPI(Comm_dup, mpi.self, &comm->handle);
    } else {
        uintptr_t side = 0;
        int key = position >= 0 ? position : position_in(&comm->peers, rank);
        CALL_MPI(Comm_split, mpi.world, position < 0, key, &side);
        int leader = (position < 0 ? comm->local : comm->peers).members[0];
        if (comm->inter)
            CALL_MPI(Intercomm_create, side, 0, mpi.world, leader, 1, &comm->handle);
        if (comm->inter || position < 0)
            CALL_MPI(Comm_free, &side);
        else
            comm->handle = side;
    }
    if (comm->handle && comm->handle != mpi.world)
        CALL_MPI(Comm_set_name, comm->handle, comm->name);
}

static unsigned char signature_byte(const struct test_operation *operation, size_t index)
{
    return (unsigned char)record_hash((uint64_t)operation->tag * SIGNATURE_BYTES + index);
}

bool has_signature(const struct test_operation *operation, uint64_t address)
{
    size_t same = 0;
    while (same < SIGNATURE_BYTES && peek(address + same, 1) == signature_byte(operation, same))
        same++;
    return same == SIGNATURE_BYTES;
}

static void plan_operation(struct test_pattern *pattern, int number, struct test_operation operation)
{
    int serial = number * TEST_OPERATIONS + (int)pattern->count;
    operation.peer =
        operation.local_peer < 0 ? RECORD_ANY : operation.comm->peers.members[operation.local_peer];
    if (operation.peer == observer_of(pattern) && !operation.is_receive)
        operation.is_send = operation.is_unexpected = true;
    if (operation.tag != RECORD_ANY)
        operation.tag = FIRST_TAG + 7 * serial;
    operation.bytes = (operation.large ? LARGE_BYTES : 33) + serial % 61 * 3;
    pattern->operations[pattern->count++] = operation;
}

static void plan_operations(struct test_pattern *pattern, int number, const struct test_comm *comm,
                            bool receives_only)
{
    static const struct test_operation with_each_peer[] = {
        { .is_receive = true },
        { .is_receive = true, .strided = true },
        { .is_unexpected = true },
        { .is_unexpected = true, .large = true },
        { .is_unexpected = true, .synchronous = true },
        { .is_unexpected = true, .synchronous = true, .large = true },
        { .is_send = true, .synchronous = true },
        { .is_send = true, .synchronous = true, .large = true },
        { .is_send = true, .synchronous = true, .strided = true },
    };
    for (int peer = 0; peer < comm->peers.size; peer++) {
        if (comm->peers.members[peer] == observer_of(pattern) && comm->peers.size > 1)
            continue;
        for (size_t i = 0; i < sizeof with_each_peer / sizeof *with_each_peer; i++) {
            struct test_operation operation = with_each_peer[i];
            operation.comm = comm;
            operation.local_peer = peer;
            operation.tag = receives_only && !operation.strided ? RECORD_ANY : 0;
            if (operation.is_receive || !receives_only)
                plan_operation(pattern, number, operation);
        }
        plan_operation(pattern, number,
                       (struct test_operation){ comm, .is_receive = true, .local_peer = RECORD_ANY });
    }
}

static void start(struct test_operation *operation, int peer)
{
    size_t stride = operation->strided ? 2 : 1;
    operation->buffer = calloc(operation->bytes, stride);
    if (!operation->buffer)
        fail("out of memory");
    for (size_t i = 0; i < SIGNATURE_BYTES && !operation->is_receive; i++)
        operation->buffer[i * stride] = signature_byte(operation, i);
    if (operation->strided) {
        CALL_MPI(Type_vector, operation->bytes, 1, 2, mpi.byte, &operation->datatype);
        CALL_MPI(Type_commit, &operation->datatype);
    } else {
        operation->datatype = mpi.byte;
    }
    const char *call = operation->is_receive    ? "PMPI_Irecv"
                       : operation->synchronous ? "PMPI_Issend"
                                                : "PMPI_Isend";
    int (*function)(void *, int, uintptr_t, int, int, uintptr_t, uintptr_t *) = begin_call(call);
    last_ucx_call = (struct ucx_call){ 0 };
    end_call(call + strlen("PMPI_"), function(operation->buffer, operation->strided ? 1 : operation->bytes,
                                              operation->datatype, peer == RECORD_ANY ? mpi.any_source : peer,
                                              operation->tag == RECORD_ANY ? mpi.any_tag : operation->tag,
                                              operation->comm->handle, &operation->request));
    operation->posted = last_ucx_call;
}

static bool probe(int source, int tag, uintptr_t comm)
{
    int found = 0;
    last_ucx_call = (struct ucx_call){ 0 };
    CALL_MPI(Iprobe, source, tag, comm, &found, ignored_status);
    return found;
}

/* Lets MPI make progress without sending anything. */
static void make_progress(void)
{
    probe(mpi.any_source, 0, mpi.world);
}

/* A message has one end on the observer and one on its peer. These return the peer to which `rank` sends it,
 * or from which `rank` receives it, or RECORD_NONE. */
static int destination_from(const struct test_pattern *pattern, const struct test_operation *operation,
                            int rank)
{
    if (rank == observer_of(pattern))
        return operation->is_send ? operation->local_peer : RECORD_NONE;
    return rank == operation->peer && operation->is_unexpected ? operation->comm->rank : RECORD_NONE;
}

static int source_for(const struct test_pattern *pattern, const struct test_operation *operation, int rank)
{
    if (rank == observer_of(pattern))
        return operation->is_unexpected ? operation->local_peer : RECORD_NONE;
    return rank == operation->peer && operation->is_send ? operation->comm->rank : RECORD_NONE;
}

static void make_comms(struct test_pattern *pattern, int number, int rank)
{
    for (const struct comm_plan *plan = plans[number]; plan->local; plan++) {
        if (plan->remote && pattern->world_size == 1)
            continue;
        struct test_comm *comm = &pattern->comms[pattern->comm_count++];
        comm->inter = plan->remote;
        comm->local = parse_group(plan->local, pattern->world_size);
        comm->peers = parse_group(plan->remote ? plan->remote : plan->local, pattern->world_size);
        comm->rank = position_in(&comm->local, observer_of(pattern));
        if (comm == pattern->comms)
            strcpy(comm->name, "MPI_COMM_WORLD");
        else
            snprintf(comm->name, sizeof comm->name, "pattern %d, comm %zu", number, pattern->comm_count);
        make_comm(pattern, comm, rank);
        plan_operations(pattern, number, comm, plan->receives_only);
    }
}

/* A library's allocator points at its first requests, and could be mistaken for the head of a list. So those
 * requests are used up first. */
static void reserve_requests(void)
{
    for (int i = 0; i < RESERVED_REQUESTS; i++) {
        uintptr_t request = 0;
        CALL_MPI(Recv_init, NULL, 0, mpi.byte, 0, 0, mpi.world, &request);
    }
}

void test_pattern_set_up(struct test_pattern *pattern, int number, int rank, int world_size)
{
    pattern->world_size = world_size;
    reserve_requests();
    make_comms(pattern, number, rank);
    for (int i = 0; i < extra_receives[number]; i++)
        plan_operation(
            pattern, number,
            (struct test_operation){ pattern->comms, .is_receive = true, .local_peer = world_size - 1 });
    struct test_operation *end = pattern->operations + pattern->count;
    for (struct test_operation *operation = pattern->operations; operation < end; operation++) {
        if (operation->is_receive && rank == observer_of(pattern))
            start(operation, operation->local_peer);
        else if (destination_from(pattern, operation, rank) != RECORD_NONE)
            start(operation, destination_from(pattern, operation, rank));
    }
    for (struct test_operation *operation = pattern->operations; operation < end; operation++) {
        int source = source_for(pattern, operation, rank);
        if (source == RECORD_NONE)
            continue;
        while (!probe(source, operation->tag, operation->comm->handle))
            no_spin_sleep();
        operation->probed = last_ucx_call;
    }
    ranks_barrier_polling(make_progress);
}

void test_pattern_tear_down(struct test_pattern *pattern, int rank)
{
    static unsigned char sink[2 * LARGE_BYTES];
    struct test_operation *end = pattern->operations + pattern->count;
    for (struct test_operation *operation = pattern->operations; operation < end; operation++) {
        int source = source_for(pattern, operation, rank);
        if (source != RECORD_NONE)
            CALL_MPI(Recv, sink, operation->bytes, mpi.byte, source, operation->tag, operation->comm->handle,
                     ignored_status);
        else if (operation->is_receive && operation->request)
            CALL_MPI(Cancel, &operation->request);
    }
    for (struct test_operation *operation = pattern->operations; operation < end; operation++)
        if (operation->request)
            CALL_MPI(Wait, &operation->request, ignored_status);
    for (size_t i = 1; i < pattern->comm_count; i++)
        if (pattern->comms[i].handle)
            CALL_MPI(Comm_free, &pattern->comms[i].handle);
    ranks_barrier_polling(make_progress);
}
