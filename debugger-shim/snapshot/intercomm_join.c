#include "snapshot/intercomm_join.h"

#include "common/hash3.h"
#include "snapshot/intercomm_pairing.h"

/* One context, as all worlds have it. Only an intercommunicator has a second side. */
struct whole {
    uint64_t id;
    GArray *sides[2]; /* of int32_t, by position */
    GArray *runs[2];
    bool is_sound;
};

/* One world's row for it. */
struct half {
    struct whole *whole;
    int side;
};

struct joining {
    struct snapshot *snapshot;
    GHashTable *halves; /* by the world's own id */
    GHashTable *wholes; /* by the common id */
    GHashTable *sought; /* the id of the other end, by the id of an end that seeks */
};

static void free_whole(void *data)
{
    struct whole *whole = data;
    for (int side = 0; side < 2; side++) {
        g_array_unref(whole->sides[side]);
        g_clear_pointer(&whole->runs[side], g_array_unref);
    }
    g_free(whole);
}

static GArray *vacant_places(int32_t count)
{
    GArray *places = g_array_set_size(g_array_new(FALSE, FALSE, sizeof(int32_t)), count);
    for (int32_t i = 0; i < count; i++)
        g_array_index(places, int32_t, i) = RECORD_NONE;
    return places;
}

static struct whole *whole_of(struct joining *joining, uint64_t id, const struct record_context *row,
                              int side)
{
    struct whole *whole = hash3_get(joining->wholes, id, 0, 0);
    if (!whole) {
        whole = g_new0(struct whole, 1);
        *whole = (struct whole){ id, .is_sound = true };
        whole->sides[side] = vacant_places(row->size);
        whole->sides[!side] = vacant_places(row->remote_size);
        hash3_set(joining->wholes, id, 0, 0, whole);
    }
    whole->is_sound &=
        whole->sides[side]->len == (guint)row->size && whole->sides[!side]->len == (guint)row->remote_size;
    return whole;
}

/* Each world knows where its own ranks stand. Two claims to one place mean that the rows are not of one
 * context. */
static void fill_places(struct whole *whole, const struct rank *rank, const struct record_context *row,
                        int side)
{
    int64_t position = 0;
    for (uint32_t i = 0; whole->is_sound && i < row->run_count; i++) {
        const struct record_run *run =
            &g_array_index(rank->queues.record[RECORD_RUNS], struct record_run, row->first_run + i);
        for (int32_t n = 0; run->first >= 0 && n < run->count; n++) {
            bool is_remote = position + n >= row->size;
            int32_t *place = &g_array_index(whole->sides[side ^ is_remote], int32_t,
                                            position + n - (is_remote ? row->size : 0));
            whole->is_sound &= *place == RECORD_NONE || *place == run->first + n * run->stride;
            *place = run->first + n * run->stride;
        }
        position += run->count;
    }
}

static bool spans(const struct record_context *row)
{
    return row && (row->flags & (CONTEXT_SPANS | CONTEXT_FOREIGN)) == CONTEXT_SPANS;
}

static const struct record_context *find_row(const struct rank *rank, uint64_t id)
{
    FOR_EACH (const struct record_context, row, rank->queues.record[RECORD_CONTEXTS])
        if (row->id == id)
            return row;
    return NULL;
}

/* The end that seeks takes the other end's id. Any other id comes from the parent's, as within one world. */
static bool name_half(struct joining *joining, const struct rank *rank, const struct record_context *row)
{
    uint64_t id;
    int side = 0;
    if (row->flags & CONTEXT_SEEKS) {
        const uint64_t *sought = hash3_get(joining->sought, row->id, 0, 0);
        const struct half *other = sought ? hash3_get(joining->halves, *sought, 0, 0) : NULL;
        if (!other)
            return false;
        id = other->whole->id;
        side = 1;
    } else {
        const struct half *parent = hash3_get(joining->halves, row->parent_id, 0, 0);
        const struct record_context *parent_row = find_row(rank, row->parent_id);
        if (!parent && parent_row && (parent_row->flags & CONTEXT_SPANS))
            return false;
        id = record_hash(record_hash(parent ? parent->whole->id : row->parent_id) ^ row->birth);
        side = parent && row->remote_size > 0 ? parent->side : 0;
    }
    struct half *half = g_new(struct half, 1);
    *half = (struct half){ whole_of(joining, id, row, side), side };
    hash3_set(joining->halves, row->id, 0, 0, half);
    fill_places(half->whole, rank, row, side);
    return true;
}

static void name_halves(struct joining *joining)
{
    for (bool named_some = true; named_some;) {
        named_some = false;
        FOR_EACH (const struct rank, rank, joining->snapshot->ranks)
            FOR_EACH (const struct record_context, row, rank->queues.record[RECORD_CONTEXTS])
                if (spans(row) && !hash3_get(joining->halves, row->id, 0, 0))
                    named_some |= name_half(joining, rank, row);
    }
}

static void close_whole(G_GNUC_UNUSED void *key, void *value, G_GNUC_UNUSED void *data)
{
    struct whole *whole = value;
    for (int side = 0; side < 2; side++) {
        GArray *runs = whole->runs[side] = record_table_new(RECORD_RUNS);
        FOR_EACH (const int32_t, member, whole->sides[side]) {
            whole->is_sound &= *member >= 0;
            if (runs->len == 0 ||
                !record_run_extend(&g_array_index(runs, struct record_run, runs->len - 1), *member))
                g_array_append_vals(runs, &(struct record_run){ *member, 0, 1 }, 1);
        }
    }
}

/* NULL for an id that is no spanning context's, or that of one which could not be joined. */
static const struct half *joined_half(const struct joining *joining, uint64_t id)
{
    const struct half *half = hash3_get(joining->halves, id, 0, 0);
    return half && half->whole->is_sound ? half : NULL;
}

static void introduce(const struct half *half, int32_t *peer)
{
    if (*peer >= RECORD_NONE)
        return;
    const GArray *peers = half ? half->whole->sides[half->side ^ (half->whole->sides[1]->len > 0)] : NULL;
    guint local = record_stranger(*peer);
    *peer = peers && local < peers->len ? g_array_index(peers, int32_t, local) : RECORD_NONE;
}

static void introduce_in(const struct joining *joining, const struct rank *rank, int32_t context,
                         int32_t *peer)
{
    const struct record_context *row = *peer < RECORD_NONE ? rank_context(rank, context) : NULL;
    introduce(row ? joined_half(joining, row->id) : NULL, peer);
}

static const char *name_by_id(uint64_t id)
{
    char name[sizeof "comm 0000"];
    record_name_by_id(name, sizeof name, "comm", id);
    return g_intern_string(name);
}

/* The DLL names a communicator by its id when the program has not. */
static void rename_comm(const struct half *half, int world, uint64_t *id, const char **name)
{
    if (!half)
        return;
    if (*name == name_by_id(snapshot_translate_id(world, *id)))
        *name = name_by_id(half->whole->id);
    *id = half->whole->id;
}

static void rewrite_queues(const struct joining *joining, int world, const struct rank_queues *queues)
{
    FOR_EACH (struct queue_comm, comm, queues->comms)
        rename_comm(joined_half(joining, comm->id), world, &comm->id, &comm->name);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++) {
        FOR_EACH (struct queue_entry, entry, queues->of[op_class].entries) {
            const struct half *half = joined_half(joining, entry->comm_id);
            if (entry->peer < RECORD_NONE) {
                introduce(half, &entry->peer);
                entry->flags =
                    entry->peer < 0 ? entry->flags | MQSX_PEER_UNREAD : entry->flags & ~MQSX_PEER_UNREAD;
            }
            rename_comm(half, world, &entry->comm_id, &entry->comm_name);
        }
    }
}

static void rewrite_context(const struct joining *joining, struct record_context *row,
                            struct record_rows **runs)
{
    const struct half *half = spans(row) ? joined_half(joining, row->id) : NULL;
    if (half && (half->whole->sides[half->side]->len != (guint)row->size ||
                 half->whole->sides[!half->side]->len != (guint)row->remote_size))
        half = NULL;
    if (half) {
        const GArray *own = half->whole->runs[half->side], *remote = half->whole->runs[!half->side];
        row->id = half->whole->id;
        row->first_run = (*runs)->len;
        row->run_count = own->len + remote->len;
        record_rows_append(runs, RECORD_RUNS, own->data, own->len);
        record_rows_append(runs, RECORD_RUNS, remote->data, remote->len);
    } else if (row->flags & CONTEXT_SPANS) {
        row->flags |= CONTEXT_FOREIGN;
    }
    row->flags &= ~(CONTEXT_SPANS | CONTEXT_SEEKS);
}

static void rewrite_rank(const struct joining *joining, struct rank *rank)
{
    struct record_rows **record = rank->queues.record;
    FOR_EACH (struct record_channel, channel, record[RECORD_CHANNELS])
        introduce_in(joining, rank, channel->context, &channel->peer);
    FOR_EACH (struct record_send, send, record[RECORD_SENDS])
        introduce_in(joining, rank, send->context, &send->peer);
    FOR_EACH (struct record_operation, operation, record[RECORD_OPERATIONS])
        introduce_in(joining, rank, operation->context, &operation->peer);
    FOR_EACH (struct record_past_call, past, record[RECORD_PAST_CALLS])
        introduce_in(joining, rank, past->context, &past->peer);
    rewrite_queues(joining, rank->id.world, &rank->queues);
    FOR_EACH (struct record_context, row, record[RECORD_CONTEXTS])
        rewrite_context(joining, row, &record[RECORD_RUNS]);
}

static void note_parent(const struct snapshot *snapshot, const struct bridge_end *child)
{
    int world = snapshot_rank(snapshot, child->rank)->id.world;
    FOR_EACH (struct rank, rank, snapshot->ranks)
        if (rank->id.world == world)
            rank->id.parent = child->other->rank;
}

void intercomm_join(struct snapshot *snapshot)
{
    g_autoptr(GHashTable) halves = hash3_new(g_free), wholes = hash3_new(free_whole),
                          sought = hash3_new(NULL);
    struct joining joining = { snapshot, halves, wholes, sought };
    g_autoptr(GArray) ends = bridge_ends_pair(snapshot);
    FOR_EACH (const struct bridge_end, end, ends) {
        if (!end->other || !(end->row->flags & CONTEXT_SEEKS))
            continue;
        hash3_set(sought, end->row->id, 0, 0, (void *)&end->other->row->id);
        if (!end->row->port)
            note_parent(snapshot, end);
    }
    name_halves(&joining);
    g_hash_table_foreach(wholes, close_whole, NULL);
    FOR_EACH (struct rank, rank, snapshot->ranks)
        rewrite_rank(&joining, rank);
}
