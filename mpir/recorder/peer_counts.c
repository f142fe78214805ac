#include "mpir/recorder/peer_counts.h"

#include "mpir/recorder/contexts.h"
#include "mpir/recorder/datatypes.h"
#include "mpir/recorder/neighbors.h"
#include "mpir/recorder/private_heap.h"
#include "mqd/count_sums.h"

#include <string.h>

/* A snapshot holds every member's runs, so the more members there are, the fewer each keeps. */
enum { RUNS_OF_ALL_MEMBERS = 4096, FEWEST_RUNS = 4, RUNS_OF_ROOT = 255, RUNS_OF_NEIGHBORS = 32 };
enum { MANY_MEMBERS = 1024, KEPT_AMONG_MANY = 4 };
enum { EVERY_PEER = -1, NO_PEER = -2 };

/* The arguments for one direction. An array, unless it is NULL, replaces the single value. */
struct direction {
    int peer;
    int64_t count;
    word type;
    const void *counts, *types;
    const struct neighbors *neighbors; /* if set, the arrays are by neighbour */
};

struct counts_reader {
    const struct call *call;
    int32_t rank, peers, period;
    bool is_inter;
    int32_t most_runs; /* for each direction */
    mpiwhy_counts *counts;
    mpiwhy_count_run_row *runs; /* these three are the current direction's */
    int32_t *run_count, *listed;
    bool receives;
    bool failed;
};

static int64_t count_at(const struct call *call, const void *counts, int index)
{
    return call_is(call, LARGE_COUNT) ? ((const int64_t *)counts)[index] : ((const int *)counts)[index];
}

/* MPI ignores the datatype of an empty message, so that may be garbage. */
static mpiwhy_count_run_row amount_at(struct counts_reader *reader, const struct direction *direction,
                                      int index)
{
    int64_t count = direction->counts ? count_at(reader->call, direction->counts, index) : direction->count;
    if (count == 0)
        return (mpiwhy_count_run_row){ 0 };
    word type = direction->types ? abi_handle_at(direction->types, index) : direction->type;
    int64_t bytes = datatypes_measure(reader->call, count, type).bytes;
    reader->failed |= bytes < 0;
    return (mpiwhy_count_run_row){ 0, 1, count, bytes,
                                   bytes > 0 ? datatypes_name(reader->call, type) : NULL };
}

/* Distances must rise. */
static void add_peer(struct counts_reader *reader, int peer, int32_t distance, mpiwhy_count_run_row amount)
{
    if (amount.bytes <= 0 || (!reader->is_inter && distance == 0))
        return;
    if (reader->counts->row.sums_count > 0)
        count_sums_add(reader->counts->sums, reader->receives ? peer : reader->rank,
                       reader->receives ? reader->rank : peer, amount.bytes, reader->receives ? -1 : 1);
    if (distance >= *reader->listed)
        return;
    mpiwhy_count_run_row *last = *reader->run_count > 0 ? &reader->runs[*reader->run_count - 1] : NULL;
    amount.distance = distance;
    if (last && last->distance + last->length == distance && last->count == amount.count &&
        last->bytes == amount.bytes && last->type == amount.type)
        last->length++;
    else if (*reader->run_count < reader->most_runs)
        reader->runs[(*reader->run_count)++] = amount;
    else
        *reader->listed = distance;
}

static int32_t distance_of(const struct counts_reader *reader, int peer)
{
    int32_t distance = reader->receives ? reader->rank - peer : peer - reader->rank;
    return distance < 0 ? distance + reader->period : distance;
}

static void add_every_peer(struct counts_reader *reader, const struct direction *direction)
{
    int peer = reader->rank;
    for (int32_t distance = 0; distance < reader->period; distance++) {
        if (peer < reader->peers && (reader->is_inter || distance > 0))
            add_peer(reader, peer, distance, amount_at(reader, direction, peer));
        if (reader->receives)
            peer = (peer ?: reader->period) - 1;
        else
            peer = peer + 1 < reader->period ? peer + 1 : 0;
    }
}

/* Returns the least distance of a neighbour above `previous`, or the period. */
static int32_t next_distance(const struct counts_reader *reader, const struct neighbors *neighbors,
                             int32_t previous)
{
    int32_t least = reader->period;
    for (int i = 0; i < neighbors->count; i++) {
        int32_t distance = neighbors->ranks[i] >= 0 ? distance_of(reader, neighbors->ranks[i]) : 0;
        least = distance > previous && distance < least ? distance : least;
    }
    return least;
}

/* A rank may be a neighbour more than once, as in a periodic dimension of two. Then its sizes are added. */
static void add_neighbors(struct counts_reader *reader, const struct direction *direction)
{
    const struct neighbors *neighbors = direction->neighbors;
    for (int32_t distance = 0; (distance = next_distance(reader, neighbors, distance)) < reader->period;) {
        mpiwhy_count_run_row total = { 0 };
        int peer = 0;
        for (int i = 0; i < neighbors->count; i++) {
            if (neighbors->ranks[i] < 0 || distance_of(reader, neighbors->ranks[i]) != distance)
                continue;
            peer = neighbors->ranks[i];
            mpiwhy_count_run_row amount = amount_at(reader, direction, i);
            if (total.bytes == 0)
                total = amount;
            else if (amount.bytes > 0)
                total = (mpiwhy_count_run_row){ .length = 1, .bytes = total.bytes + amount.bytes };
        }
        add_peer(reader, peer, distance, total);
    }
}

static void add_direction(struct counts_reader *reader, const struct direction *direction, bool receives)
{
    mpiwhy_counts_row *row = &reader->counts->row;
    reader->receives = receives;
    reader->runs = reader->counts->runs + row->send_runs;
    reader->run_count = receives ? &row->receive_runs : &row->send_runs;
    reader->listed = receives ? &row->receives_listed : &row->sends_listed;
    *reader->listed = reader->period;
    if (direction->neighbors)
        add_neighbors(reader, direction);
    else if (direction->peer == EVERY_PEER)
        add_every_peer(reader, direction);
    else if (direction->peer != NO_PEER)
        add_peer(reader, direction->peer, distance_of(reader, direction->peer),
                 amount_at(reader, direction, 0));
}

/* Only the root's array is significant, and only the others' single count. */
static bool apply_root(const struct counts_reader *reader, struct direction *of_root,
                       struct direction *of_others)
{
    int root = INT(reader->call, root);
    bool is_root = root == (reader->is_inter ? abi.root : reader->rank);
    of_root->peer = is_root ? EVERY_PEER : NO_PEER;
    of_others->peer = is_root || root < 0 ? NO_PEER : root;
    return is_root ? of_root->counts != NULL
                   : (root >= 0 && root < reader->peers) || (reader->is_inter && root == abi.proc_null);
}

/* A rank expects its own block from every member. On an intercommunicator, each side has its own blocks, and
 * only their totals must agree. */
static void apply_reduce_scatter(const struct counts_reader *reader, int32_t size, struct direction *sends,
                                 struct direction *receives)
{
    *receives = (struct direction){ EVERY_PEER, .type = sends->type };
    for (int i = 0; i < size; i++)
        if (reader->is_inter || i == reader->rank)
            receives->count += count_at(reader->call, sends->counts, i);
    if (reader->is_inter)
        *sends = *receives;
}

static void apply_in_place(const struct counts_reader *reader, struct direction *sends,
                           const struct direction *receives)
{
    *sends = *receives;
    if (!HAS(reader->call, send_counts)) {
        sends->count = count_at(reader->call, receives->counts, reader->rank);
        sends->counts = NULL;
    }
}

/* Works out which arguments are significant on this rank, without reading any others. Fails if MPI will
 * refuse them. */
static bool find_directions(const struct counts_reader *reader, int32_t size, struct direction *sends,
                            struct direction *receives)
{
    const struct call *call = reader->call;
    *sends = (struct direction){ EVERY_PEER, COUNT(call, send_count), HANDLE(call, send_type),
                                 POINTER(call, send_counts), .types = POINTER(call, send_types) };
    *receives = (struct direction){ EVERY_PEER, COUNT(call, recv_count), HANDLE(call, recv_type),
                                    POINTER(call, recv_counts), .types = POINTER(call, recv_types) };
    if (HAS(call, root))
        return HAS(call, send_counts) ? apply_root(reader, sends, receives)
                                      : apply_root(reader, receives, sends);
    if ((HAS(call, recv_counts) && !receives->counts) || (HAS(call, recv_types) && !receives->types))
        return false;
    if (HAS(call, buffer) && WORD(call, buffer) == abi.in_place) {
        if (!reader->is_inter)
            apply_in_place(reader, sends, receives);
        return !reader->is_inter;
    }
    if ((HAS(call, send_counts) && !sends->counts) || (HAS(call, send_types) && !sends->types))
        return false;
    if (HAS(call, reduction))
        apply_reduce_scatter(reader, size, sends, receives);
    return true;
}

static int32_t most_runs_of(const struct call *call, int32_t period)
{
    int32_t most = HAS(call, root)            ? RUNS_OF_ROOT
                   : call_is(call, NEIGHBORS) ? RUNS_OF_NEIGHBORS
                                              : RUNS_OF_ALL_MEMBERS / period;
    most = most < FEWEST_RUNS ? FEWEST_RUNS : most;
    return most < period ? most : period;
}

/* The heap reuses a block only for the same size, so there are few sizes. */
static mpiwhy_count_run_row *runs_new(int32_t needed)
{
    size_t room = 2 * FEWEST_RUNS;
    while (room < (size_t)needed)
        room *= 2;
    return private_heap_alloc(room * sizeof(mpiwhy_count_run_row));
}

/* The communicator's size says how long the program's arrays are, so it must be beyond doubt. */
static bool find_group(const struct call *call, struct counts_reader *reader, int32_t *size_ret)
{
    state_begin_update();
    const struct context *comm = context_of_call(call);
    bool is_known = comm && comm->row.size > 0 && !(comm->row.flags & CONTEXT_FOREIGN) &&
                    !(recorder_state.row.flags & PROCESS_LOST_TRACK);
    if (is_known) {
        *size_ret = comm->row.size;
        reader->rank = comm->row.local_rank;
        reader->is_inter = comm->row.remote_size > 0;
        reader->peers = comm->row.remote_size ?: comm->row.size;
        reader->period = record_counts_period(comm->row.size, comm->row.remote_size);
    }
    state_end_update();
    return is_known;
}

mpiwhy_counts peer_counts_read(const struct call *call)
{
    mpiwhy_counts counts = { .row = { .flags = HAS(call, send_types) ? COUNTS_TYPES_VARY : 0,
                                      .call = call->spec->family,
                                      .site = call->site } };
    struct counts_reader reader = { call, .counts = &counts };
    struct direction sends, receives;
    struct neighbors sources, destinations;
    int32_t size;
    if (!find_group(call, &reader, &size) || !find_directions(&reader, size, &sends, &receives))
        return counts;
    if (call_is(call, NEIGHBORS)) {
        if (reader.is_inter || !neighbors_find(HANDLE(call, comm), reader.rank, &sources, &destinations))
            return counts;
        sends.neighbors = &destinations;
        receives.neighbors = &sources;
    }
    reader.most_runs = most_runs_of(call, reader.period);
    /* The sums do not say on which side of an intercommunicator the sender is. */
    counts.row.sums_count = reader.most_runs < reader.period && !reader.is_inter ? RECORD_COUNT_GROUPS : 0;
    counts.runs = runs_new(HAS(call, root) ? reader.most_runs : 2 * reader.most_runs);
    if (!counts.runs)
        return counts;
    add_direction(&reader, &sends, false);
    add_direction(&reader, &receives, true);
    if (reader.failed) {
        private_heap_free(counts.runs);
        counts.runs = NULL;
    }
    return counts;
}

/* A loop that repeats a call with the same counts takes one slot, however long it runs. */
static bool continues(const mpiwhy_counts *kept, const mpiwhy_counts *counts)
{
    const mpiwhy_counts_row *a = &kept->row, *b = &counts->row;
    return a->context == b->context && a->site == b->site && a->call == b->call &&
           (a->first == a->last || b->first - a->last == a->stride) && a->send_runs == b->send_runs &&
           a->receive_runs == b->receive_runs && a->sends_listed == b->sends_listed &&
           a->receives_listed == b->receives_listed &&
           memcmp(kept->sums, counts->sums, a->sums_count * sizeof *kept->sums) == 0 &&
           memcmp(kept->runs, counts->runs, (a->send_runs + a->receive_runs) * sizeof *kept->runs) == 0;
}

void peer_counts_keep(mpiwhy_counts *counts, const struct context *context)
{
    static mpiwhy_counts kept[RECENT_COUNTS];
    static uint64_t uses;
    if (!counts->runs || !context) {
        private_heap_free(counts->runs);
        return;
    }
    recorder_state.counts = kept;
    recorder_state.count_slots = RECENT_COUNTS;
    counts->row.context = context->serial;
    counts->row.first = context->row.steps + 1;
    counts->row.last = context->row.kind == CONTEXT_PERSISTENT ? INT64_MAX : counts->row.first;
    counts->row.stride = 1;
    counts->last_use = ++uses;
    mpiwhy_counts *oldest = kept;
    size_t slots = context->row.size > MANY_MEMBERS ? KEPT_AMONG_MANY : RECENT_COUNTS;
    for (mpiwhy_counts *slot = kept; slot < kept + slots; slot++) {
        if (continues(slot, counts)) {
            slot->row.stride = counts->row.first - slot->row.last;
            slot->row.last = counts->row.first;
            slot->last_use = uses;
            private_heap_free(counts->runs);
            return;
        }
        oldest = slot->last_use < oldest->last_use ? slot : oldest;
    }
    private_heap_free(oldest->runs);
    *oldest = *counts;
}
