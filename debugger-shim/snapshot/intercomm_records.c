#include "snapshot/intercomm_records.h"

#include "common/hash3.h"
#include "snapshot/intercomm_pairing.h"

/* A context that spans worlds. Only an intercommunicator has a second side. */
struct joined_context {
    uint64_t id;
    GArray *sides[2]; /* of int32_t, by position */
    GArray *runs[2];
    bool is_valid;
};

/* One world's view of that context. */
struct local_context {
    struct joined_context *joined;
    int side;
};

struct joiner {
    struct snapshot *snapshot;
    GHashTable *by_local_id; /* of struct local_context */
    GHashTable *by_joined_id; /* of struct joined_context */
    GHashTable *remote_ids; /* the other end's id, by the id of a client or a spawned child */
};

static void free_joined(void *data)
{
    struct joined_context *joined = data;
    for (int side = 0; side < 2; side++) {
        g_array_unref(joined->sides[side]);
        g_clear_pointer(&joined->runs[side], g_array_unref);
    }
    g_free(joined);
}

static GArray *unknown_members(int32_t count)
{
    GArray *members = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(int32_t)), count);
    for (int32_t i = 0; i < count; i++)
        g_array_index(members, int32_t, i) = RECORD_NONE;
    return members;
}

static struct joined_context *find_or_add_joined(struct joiner *joiner, uint64_t id,
                                                 const struct record_context *row, int side)
{
    struct joined_context *joined = hash3_get(joiner->by_joined_id, id, 0, 0);
    if (!joined) {
        joined = g_new0(struct joined_context, 1);
        *joined = (struct joined_context){ id, .is_valid = true };
        joined->sides[side] = unknown_members(row->size);
        joined->sides[!side] = unknown_members(row->remote_size);
        hash3_set(joiner->by_joined_id, id, 0, 0, joined);
    }
    joined->is_valid &=
        joined->sides[side]->len == (guint)row->size && joined->sides[!side]->len == (guint)row->remote_size;
    return joined;
}

/* Each world knows the positions of its own ranks. If two different ranks claim one position, the rows do not
 * describe the same context. */
static void fill_members(struct joined_context *joined, const struct rank *rank,
                         const struct record_context *row, int side)
{
    int64_t position = 0;
    for (uint32_t i = 0; joined->is_valid && i < row->run_count; i++) {
        const struct record_run *run =
            &g_array_index(rank->queues.record[RECORD_RUNS], struct record_run, row->first_run + i);
        for (int32_t n = 0; run->first >= 0 && n < run->count; n++) {
            bool is_remote = position + n >= row->size;
            int32_t *member = &g_array_index(joined->sides[side ^ is_remote], int32_t,
                                             position + n - (is_remote ? row->size : 0));
            joined->is_valid &= *member == RECORD_NONE || *member == run->first + n * run->stride;
            *member = run->first + n * run->stride;
        }
        position += run->count;
    }
}

static const struct record_context *find_row(const struct rank *rank, uint64_t id)
{
    FOR_EACH (const struct record_context, row, rank->queues.record[RECORD_CONTEXTS])
        if (row->id == id)
            return row;
    return NULL;
}

/* A client or a spawned child takes the id of the other end. Any other context's id is derived from its
 * parent's, as it is within one world. Returns false if that id is not known yet. */
static bool assign_id(struct joiner *joiner, const struct rank *rank, const struct record_context *row)
{
    uint64_t id;
    int side = 0;
    if (row->flags & CONTEXT_SEEKS) {
        const uint64_t *other_id = hash3_get(joiner->remote_ids, row->id, 0, 0);
        const struct local_context *other = other_id ? hash3_get(joiner->by_local_id, *other_id, 0, 0) : NULL;
        if (!other)
            return false;
        id = other->joined->id;
        side = 1;
    } else {
        const struct local_context *parent = hash3_get(joiner->by_local_id, row->parent_id, 0, 0);
        const struct record_context *parent_row = find_row(rank, row->parent_id);
        if (!parent && parent_row && (parent_row->flags & CONTEXT_SPANS))
            return false;
        id = record_hash(record_hash(parent ? parent->joined->id : row->parent_id) ^ row->birth);
        side = parent && row->remote_size > 0 ? parent->side : 0;
    }
    struct local_context *local = g_new(struct local_context, 1);
    *local = (struct local_context){ find_or_add_joined(joiner, id, row, side), side };
    hash3_set(joiner->by_local_id, row->id, 0, 0, local);
    fill_members(local->joined, rank, row, side);
    return true;
}

static void assign_ids(struct joiner *joiner)
{
    for (bool made_progress = true; made_progress;) {
        made_progress = false;
        FOR_EACH (const struct rank, rank, joiner->snapshot->ranks)
            FOR_EACH (const struct record_context, row, rank->queues.record[RECORD_CONTEXTS])
                if (context_spans_worlds(row) && !hash3_get(joiner->by_local_id, row->id, 0, 0))
                    made_progress |= assign_id(joiner, rank, row);
    }
}

static void build_member_runs(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *data)
{
    struct joined_context *joined = value;
    for (int side = 0; side < 2; side++) {
        GArray *runs = joined->runs[side] = record_table_new(RECORD_RUNS);
        FOR_EACH (const int32_t, member, joined->sides[side]) {
            joined->is_valid &= *member >= 0;
            if (runs->len == 0 ||
                !record_run_extend(&g_array_index(runs, struct record_run, runs->len - 1), *member))
                g_array_append_vals(runs, &(struct record_run){ *member, 0, 1 }, 1);
        }
    }
}

/* Returns NULL unless the id is that of a context that spans worlds and could be joined. */
static const struct local_context *find_joined(const struct joiner *joiner, uint64_t id)
{
    const struct local_context *local = hash3_get(joiner->by_local_id, id, 0, 0);
    return local && local->joined->is_valid ? local : NULL;
}

static void resolve_peer(const struct local_context *local, int32_t *peer)
{
    if (*peer >= RECORD_NONE)
        return;
    const GArray *peers =
        local ? local->joined->sides[local->side ^ (local->joined->sides[1]->len > 0)] : NULL;
    guint index = record_stranger(*peer);
    *peer = peers && index < peers->len ? g_array_index(peers, int32_t, index) : RECORD_NONE;
}

static void resolve_peer_in(const struct joiner *joiner, const struct rank *rank, int32_t context,
                            int32_t *peer)
{
    const struct record_context *row = *peer < RECORD_NONE ? rank_context(rank, context) : NULL;
    resolve_peer(row ? find_joined(joiner, row->id) : NULL, peer);
}

/* The DLL names an unnamed communicator after its id, so such a name must change with the id. */
static void rename_comm(const struct local_context *local, const struct rank *rank, uint64_t *id,
                        const char **name)
{
    if (!local)
        return;
    const struct record_context *row = find_row(rank, *id);
    *id = local->joined->id;
    if (row && !row->name[0]) {
        char by_id[sizeof "comm 0000"];
        record_name_by_id(by_id, sizeof by_id, "comm", *id);
        *name = g_intern_string(by_id);
    }
}

static void rewrite_queues(const struct joiner *joiner, const struct rank *rank)
{
    FOR_EACH (struct queue_comm, comm, rank->queues.comms)
        rename_comm(find_joined(joiner, comm->id), rank, &comm->id, &comm->name);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        FOR_EACH (struct queue_entry, entry, rank->queues.of[op_class].entries) {
            const struct local_context *local = find_joined(joiner, entry->comm_id);
            if (entry->peer < RECORD_NONE) {
                resolve_peer(local, &entry->peer);
                entry->flags =
                    entry->peer < 0 ? entry->flags | MQSX_PEER_UNREAD : entry->flags & ~MQSX_PEER_UNREAD;
            }
            rename_comm(local, rank, &entry->comm_id, &entry->comm_name);
        }
    }
}

static void rewrite_context(const struct joiner *joiner, struct record_context *row,
                            struct recorder_table **runs)
{
    const struct local_context *local = context_spans_worlds(row) ? find_joined(joiner, row->id) : NULL;
    if (local && (local->joined->sides[local->side]->len != (guint)row->size ||
                  local->joined->sides[!local->side]->len != (guint)row->remote_size))
        local = NULL;
    if (local) {
        const GArray *own = local->joined->runs[local->side], *remote = local->joined->runs[!local->side];
        row->id = local->joined->id;
        row->first_run = (*runs)->len;
        row->run_count = own->len + remote->len;
        recorder_table_append(runs, RECORD_RUNS, own->data, own->len);
        recorder_table_append(runs, RECORD_RUNS, remote->data, remote->len);
    } else if (row->flags & CONTEXT_SPANS) {
        row->flags |= CONTEXT_FOREIGN;
    }
    row->flags &= ~(CONTEXT_SPANS | CONTEXT_SEEKS);
}

static void rewrite_rank(const struct joiner *joiner, struct rank *rank)
{
    struct recorder_table **record = rank->queues.record;
    FOR_EACH (struct record_channel, channel, record[RECORD_CHANNELS])
        resolve_peer_in(joiner, rank, channel->context, &channel->peer);
    FOR_EACH (struct record_send, send, record[RECORD_SENDS])
        resolve_peer_in(joiner, rank, send->context, &send->peer);
    FOR_EACH (struct record_operation, operation, record[RECORD_OPERATIONS])
        resolve_peer_in(joiner, rank, operation->context, &operation->peer);
    FOR_EACH (struct record_past_call, past, record[RECORD_PAST_CALLS]) {
        resolve_peer_in(joiner, rank, past->context, &past->peer);
        resolve_peer_in(joiner, rank, past->context, &past->send_peer);
    }
    rewrite_queues(joiner, rank);
    FOR_EACH (struct record_context, row, record[RECORD_CONTEXTS])
        rewrite_context(joiner, row, &record[RECORD_RUNS]);
}

static void set_parent(const struct snapshot *snapshot, const struct intercomm_end *child)
{
    int world = snapshot_rank(snapshot, child->rank)->id.world;
    FOR_EACH (struct rank, rank, snapshot->ranks)
        if (rank->id.world == world)
            rank->id.parent = child->other->rank;
}

void intercomm_records_join(struct snapshot *snapshot)
{
    g_autoptr(GHashTable) by_local_id = hash3_new(g_free), by_joined_id = hash3_new(free_joined),
                          remote_ids = hash3_new(NULL);
    struct joiner joiner = { snapshot, by_local_id, by_joined_id, remote_ids };
    g_autoptr(GArray) ends = intercomm_pair_ends(snapshot);
    FOR_EACH (const struct intercomm_end, end, ends) {
        if (!end->other || !(end->row->flags & CONTEXT_SEEKS))
            continue;
        hash3_set(remote_ids, end->row->id, 0, 0, (void *)&end->other->row->id);
        if (!end->row->port)
            set_parent(snapshot, end);
    }
    assign_ids(&joiner);
    g_hash_table_foreach(by_joined_id, build_member_runs, NULL);
    FOR_EACH (struct rank, rank, snapshot->ranks)
        rewrite_rank(&joiner, rank);
}
