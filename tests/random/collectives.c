/* Collective steps, blocking or not, on any communicator. Each member checks what it gets. */
#include "interpreter.h"

#include <stdlib.h>
#include <unistd.h>

enum { MOST_PEERS = 4, SMALL_BYTES = 4, EVERYONE = MOST_PEERS };

/* One block of data for each peer. */
struct blocks {
    unsigned char *data;
    int counts[MOST_PEERS], starts[MOST_PEERS], keys[MOST_PEERS];
    int byte_starts[MOST_PEERS];
    MPI_Aint wide_starts[MOST_PEERS];
    MPI_Datatype types[MOST_PEERS];
};

struct collective {
    const char *line;
    MPI_Comm comm;
    int rank, peers, root; /* as the call takes it */
    bool is_root, is_leaf;
    struct blocks out, in;
    int contributors; /* to the reduction that this member gets */
    MPI_Request *request; /* NULL for a blocking call */
};

#define CALL(self, blocking, nonblocking, ...) \
    ((self)->request ? nonblocking(__VA_ARGS__, (self)->comm, (self)->request) \
                     : blocking(__VA_ARGS__, (self)->comm))

static int key_of(const struct collective *self, int from, int to)
{
    return number(self->line, "key") + 5 * from + to;
}

/* In a `v` or `w` call, the ranks in the mask `large` give much, and the others little or nothing. */
static int bytes_between(const struct collective *self, int from, int to)
{
    if (number(self->line, "large") >> from & 1)
        return number(self->line, "bytes");
    return key_of(self, from, to) % 3 ? SMALL_BYTES : 0;
}

static void plan(struct collective *self, struct blocks *blocks, int block, int from, int to)
{
    blocks->counts[block] = bytes_between(self, from, to);
    blocks->keys[block] = key_of(self, from, to);
}

static void lay_out(struct blocks *blocks, int stride, MPI_Datatype type)
{
    int total = 0;
    for (int i = 0; i < MOST_PEERS; i++) {
        blocks->starts[i] = total;
        blocks->wide_starts[i] = blocks->byte_starts[i] = total * stride;
        blocks->types[i] = type;
        total += blocks->counts[i];
    }
    blocks->data = new_buffer((long)total * stride);
}

static void make_buffers(struct collective *self)
{
    struct blocks *out = &self->out;
    lay_out(&self->in, 1, MPI_BYTE);
    lay_out(out, stride_of(self->line), type_of(self->line));
    for (int i = 0; i < MOST_PEERS; i++)
        fill(out->data + out->byte_starts[i], out->counts[i], stride_of(self->line), out->keys[i]);
}

static void barrier(struct collective *self)
{
    self->request ? MPI_Ibarrier(self->comm, self->request) : MPI_Barrier(self->comm);
}

static void broadcast(struct collective *self)
{
    struct blocks *own = self->is_root ? &self->out : &self->in;
    if (self->is_root || self->is_leaf)
        plan(self, own, 0, number(self->line, "root"), EVERYONE);
    make_buffers(self);
    CALL(self, MPI_Bcast, MPI_Ibcast, own->data, number(self->line, "bytes"), own->types[0], self->root);
}

static void gather(struct collective *self)
{
    struct blocks *out = &self->out, *in = &self->in;
    bool to_all = is_kind(self->line, "allgather") || is_kind(self->line, "allgatherv");
    if (to_all || self->is_leaf)
        plan(self, out, 0, self->rank, EVERYONE);
    for (int i = 0; i < self->peers && (to_all || self->is_root); i++)
        plan(self, in, i, i, EVERYONE);
    make_buffers(self);
    if (is_kind(self->line, "gather"))
        CALL(self, MPI_Gather, MPI_Igather, out->data, out->counts[0], out->types[0], in->data, in->counts[0],
             MPI_BYTE, self->root);
    else if (is_kind(self->line, "gatherv"))
        CALL(self, MPI_Gatherv, MPI_Igatherv, out->data, out->counts[0], out->types[0], in->data, in->counts,
             in->starts, MPI_BYTE, self->root);
    else if (is_kind(self->line, "allgather"))
        CALL(self, MPI_Allgather, MPI_Iallgather, out->data, out->counts[0], out->types[0], in->data,
             in->counts[0], MPI_BYTE);
    else
        CALL(self, MPI_Allgatherv, MPI_Iallgatherv, out->data, out->counts[0], out->types[0], in->data,
             in->counts, in->starts, MPI_BYTE);
}

/* A block's size goes by its receiver. */
static void scatter(struct collective *self)
{
    struct blocks *out = &self->out, *in = &self->in;
    if (self->is_leaf)
        plan(self, in, 0, self->rank, EVERYONE);
    for (int i = 0; i < self->peers && self->is_root; i++)
        plan(self, out, i, i, EVERYONE);
    make_buffers(self);
    if (is_kind(self->line, "scatter"))
        CALL(self, MPI_Scatter, MPI_Iscatter, out->data, out->counts[0], out->types[0], in->data,
             in->counts[0], MPI_BYTE, self->root);
    else
        CALL(self, MPI_Scatterv, MPI_Iscatterv, out->data, out->counts, out->starts, out->types[0], in->data,
             in->counts[0], MPI_BYTE, self->root);
}

static void all_to_all(struct collective *self)
{
    struct blocks *out = &self->out, *in = &self->in;
    for (int i = 0; i < self->peers; i++) {
        plan(self, out, i, self->rank, i);
        plan(self, in, i, i, self->rank);
    }
    make_buffers(self);
    if (is_kind(self->line, "alltoall"))
        CALL(self, MPI_Alltoall, MPI_Ialltoall, out->data, out->counts[0], out->types[0], in->data,
             in->counts[0], MPI_BYTE);
    else if (is_kind(self->line, "alltoallv"))
        CALL(self, MPI_Alltoallv, MPI_Ialltoallv, out->data, out->counts, out->starts, out->types[0],
             in->data, in->counts, in->starts, MPI_BYTE);
    else
        CALL(self, MPI_Alltoallw, MPI_Ialltoallw, out->data, out->counts, out->byte_starts, out->types,
             in->data, in->counts, in->byte_starts, in->types);
}

static void exchange_with_neighbours(struct collective *self)
{
    struct blocks *out = &self->out, *in = &self->in;
    int sources[MOST_PEERS], targets[MOST_PEERS], source_count, target_count, weighted, weights[MOST_PEERS];
    MPI_Dist_graph_neighbors_count(self->comm, &source_count, &target_count, &weighted);
    MPI_Dist_graph_neighbors(self->comm, source_count, sources, weights, target_count, targets, weights);
    bool gathers = is_kind(self->line, "neighbor_allgatherv");
    for (int i = 0; i < (gathers ? 1 : target_count); i++)
        plan(self, out, i, self->rank, gathers ? EVERYONE : targets[i]);
    for (int i = 0; i < source_count; i++)
        plan(self, in, i, sources[i], gathers ? EVERYONE : self->rank);
    make_buffers(self);
    if (gathers)
        CALL(self, MPI_Neighbor_allgatherv, MPI_Ineighbor_allgatherv, out->data, out->counts[0],
             out->types[0], in->data, in->counts, in->starts, MPI_BYTE);
    else if (is_kind(self->line, "neighbor_alltoallv"))
        CALL(self, MPI_Neighbor_alltoallv, MPI_Ineighbor_alltoallv, out->data, out->counts, out->starts,
             out->types[0], in->data, in->counts, in->starts, MPI_BYTE);
    else
        CALL(self, MPI_Neighbor_alltoallw, MPI_Ineighbor_alltoallw, out->data, out->counts, out->wide_starts,
             out->types, in->data, in->counts, in->wide_starts, in->types);
}

static _Atomic int next_sum_pause_ms;

static void sum_slowly(void *in, void *in_out, int *count, MPI_Datatype *type)
{
    for (int i = 0; i < *count; i++)
        ((unsigned char *)in_out)[i] ^= ((unsigned char *)in)[i];
    int ms = next_sum_pause_ms;
    next_sum_pause_ms = 0;
    if (ms)
        usleep(1000 * ms);
}

static MPI_Op operator_of(const char *line)
{
    static MPI_Op slow_sum = MPI_OP_NULL;
    if (!number(line, "ms"))
        return MPI_BXOR;
    if (slow_sum == MPI_OP_NULL)
        MPI_Op_create(sum_slowly, 1, &slow_sum);
    next_sum_pause_ms = number(line, "ms");
    return slow_sum;
}

static void reduce(struct collective *self)
{
    int bytes = number(self->line, "bytes");
    plan(self, &self->out, 0, self->rank, EVERYONE);
    plan(self, &self->in, 0, self->rank, EVERYONE);
    make_buffers(self);
    unsigned char *out = self->out.data, *in = self->in.data;
    MPI_Op sum = operator_of(self->line);
    self->in.counts[0] = 0;
    if (is_kind(self->line, "reduce")) {
        self->contributors = self->is_root ? self->peers : 0;
        CALL(self, MPI_Reduce, MPI_Ireduce, out, in, bytes, MPI_BYTE, sum, self->root);
    } else if (is_kind(self->line, "allreduce")) {
        self->contributors = self->peers;
        CALL(self, MPI_Allreduce, MPI_Iallreduce, out, in, bytes, MPI_BYTE, sum);
    } else if (is_kind(self->line, "scan")) {
        self->contributors = self->rank + 1;
        CALL(self, MPI_Scan, MPI_Iscan, out, in, bytes, MPI_BYTE, sum);
    } else if (is_kind(self->line, "exscan")) {
        self->contributors = self->rank;
        CALL(self, MPI_Exscan, MPI_Iexscan, out, in, bytes, MPI_BYTE, sum);
    } else {
        int root = number(self->line, "root");
        self->out.counts[0] = 0;
        self->out.counts[root] = bytes;
        self->contributors = self->rank == root ? self->peers : 0;
        CALL(self, MPI_Reduce_scatter, MPI_Ireduce_scatter, out, in, self->out.counts, MPI_BYTE, sum);
    }
}

static void check_sum(const struct collective *self)
{
    int bytes = number(self->line, "bytes");
    for (int from = 1; from < self->contributors; from++) {
        int key = key_of(self, from, EVERYONE);
        for (int i = 0; i < bytes; i++)
            self->in.data[i] ^= pattern(key, i);
    }
    check(self->line, self->in.data, bytes, key_of(self, 0, EVERYONE));
}

static void finish(struct operation *operation, const MPI_Status *status)
{
    struct collective *self = operation->data;
    for (int i = 0; i < MOST_PEERS; i++)
        check(self->line, self->in.data + self->in.starts[i], self->in.counts[i], self->in.keys[i]);
    if (self->contributors)
        check_sum(self);
    free(self->in.data);
    free(self->out.data);
    free(self);
}

static void run(const char *line, void (*call)(struct collective *))
{
    struct collective *self = (struct collective *)new_buffer(sizeof *self);
    MPI_Comm comm = comm_of(line);
    *self = (struct collective){ line, comm, rank_in(comm), size_of(comm), number(line, "root") };
    int is_inter;
    MPI_Comm_test_inter(comm, &is_inter);
    self->is_leaf = !number(line, "in_root_group");
    self->is_root = self->rank == self->root && !(is_inter && self->is_leaf);
    if (is_inter)
        MPI_Comm_remote_size(comm, &self->peers);
    if (!self->is_leaf)
        self->root = self->is_root ? MPI_ROOT : MPI_PROC_NULL;
    if (number(line, "request"))
        self->request = &begin_operation(line, finish, self)->request;
    call(self);
    if (!self->request)
        finish(&(struct operation){ .data = self }, NULL);
}

#define STEP(call) \
    static void run_##call(const char *line) \
    { \
        run(line, call); \
    }
STEP(barrier)
STEP(broadcast)
STEP(gather)
STEP(scatter)
STEP(all_to_all)
STEP(exchange_with_neighbours)
STEP(reduce)

const struct step collective_steps[] = {
    { "barrier", run_barrier },       { "broadcast", run_broadcast },
    { "gather", run_gather },         { "scatter", run_scatter },
    { "all_to_all", run_all_to_all }, { "neighbours", run_exchange_with_neighbours },
    { "reduce", run_reduce },         { 0 }
};
