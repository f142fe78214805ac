#include "collect/rank_cache.h"

#include "common/background.h"
#include "common/error.h"
#include "common/foreach.h"

struct rank_cache {
    struct binary_cache *binaries;
    GHashTable *ranks; /* pid to struct cached_rank */
    struct read_ahead *ahead; /* NULL for none */
};

struct read_ahead {
    struct rank_cache *rank_cache;
    GArray *ranks; /* of struct cached_rank, whose processes have only their mappings */
    guint next; /* the first of those that has not been taken */
    struct background *background;
};

static void close_rank(void *data)
{
    struct cached_rank *rank = data;
    g_clear_pointer(&rank->reader, queue_reader_free);
    g_clear_pointer(&rank->progress_reader, queue_reader_free);
    process_free(rank->process);
    g_free(rank);
}

struct rank_cache *rank_cache_new(void)
{
    struct rank_cache *rank_cache = g_new(struct rank_cache, 1);
    *rank_cache =
        (struct rank_cache){ binary_cache_new(), g_hash_table_new_full(NULL, NULL, NULL, close_rank), NULL };
    return rank_cache;
}

void rank_cache_free(struct rank_cache *rank_cache)
{
    g_hash_table_unref(rank_cache->ranks);
    binary_cache_free(rank_cache->binaries);
    g_free(rank_cache);
}

struct binary_cache *rank_cache_binaries(struct rank_cache *rank_cache)
{
    return rank_cache->binaries;
}

static void read_mappings(size_t index, void *ranks)
{
    struct cached_rank *rank = &g_array_index((GArray *)ranks, struct cached_rank, index);
    rank->status = procfs_status(rank->id.pid);
    rank->process = process_open_mappings(rank->id.pid, NULL);
}

struct read_ahead *read_ahead_new(struct rank_cache *rank_cache, const struct job *job, const rankset *only)
{
    GArray *ranks = g_array_new(FALSE, FALSE, sizeof(struct cached_rank));
    for (guint i = 0; i < job->ranks->len; i++) {
        const struct job_rank *listed = &g_array_index(job->ranks, struct job_rank, i);
        if (listed->presence == RANK_PRESENT && (!only || rankset_has(only, (int)i)) &&
            !g_hash_table_contains(rank_cache->ranks, GINT_TO_POINTER(listed->id.pid)))
            g_array_append_vals(ranks, &(struct cached_rank){ .id = listed->id, .used = true }, 1);
    }
    rank_cache->ahead = g_new(struct read_ahead, 1);
    *rank_cache->ahead =
        (struct read_ahead){ rank_cache, ranks, 0, background_start(ranks->len, read_mappings, ranks) };
    return rank_cache->ahead;
}

void read_ahead_free(struct read_ahead *ahead)
{
    background_free(ahead->background);
    FOR_EACH (struct cached_rank, rank, ahead->ranks)
        g_clear_pointer(&rank->process, process_free);
    g_array_unref(ahead->ranks);
    ahead->rank_cache->ahead = NULL;
    g_free(ahead);
}

/* NULL if the rank is not the next that was read ahead, or could not be opened. */
static struct cached_rank *take_read_ahead(struct rank_cache *rank_cache, pid_t pid)
{
    struct read_ahead *ahead = rank_cache->ahead;
    if (!ahead || ahead->next == ahead->ranks->len)
        return NULL;
    struct cached_rank *next = &g_array_index(ahead->ranks, struct cached_rank, ahead->next);
    if (next->id.pid != pid)
        return NULL;
    background_wait(ahead->background, ahead->next++);
    if (!next->process)
        return NULL;
    struct cached_rank *rank = g_memdup2(next, sizeof *next);
    process_find_modules(g_steal_pointer(&next->process), rank_cache->binaries);
    g_hash_table_insert(rank_cache->ranks, GINT_TO_POINTER(pid), rank);
    return rank;
}

struct cached_rank *rank_cache_open(struct rank_cache *rank_cache, const struct job_rank *listed,
                                    GError **error)
{
    pid_t pid = listed->id.pid;
    struct cached_rank *rank = take_read_ahead(rank_cache, pid);
    if (rank)
        return rank;
    struct cached_rank fresh = { .status = procfs_status(pid), .id = listed->id, .used = true };
    struct cached_rank *cached = g_hash_table_lookup(rank_cache->ranks, GINT_TO_POINTER(pid));
    if (cached && (cached->id.world != listed->id.world || cached->id.world_rank != listed->id.world_rank))
        cached = NULL;
    if (cached) {
        cached->used = true;
        cached->is_stale |= cached->status.library_kb != fresh.status.library_kb;
        cached->status = fresh.status;
        if (!cached->is_stale && process_is_unchanged(cached->process))
            return cached;
    }
    SCOPED(process) *process = process_open(rank_cache->binaries, pid, error);
    if (!process)
        return NULL;
    if (cached && process_is_different(cached->process, process)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "process %d has ended", pid);
        return NULL;
    }
    fresh.process = g_steal_pointer(&process);
    rank = g_memdup2(&fresh, sizeof fresh);
    g_hash_table_insert(rank_cache->ranks, GINT_TO_POINTER(pid), rank);
    return rank;
}

static gboolean is_unused(G_GNUC_UNUSED void *pid, void *data, G_GNUC_UNUSED void *nothing)
{
    struct cached_rank *rank = data;
    bool unused = !rank->used;
    rank->used = false;
    return unused;
}

void rank_cache_close_unused(struct rank_cache *rank_cache)
{
    g_hash_table_foreach_remove(rank_cache->ranks, is_unused, NULL);
}

void rank_cache_refresh(struct rank_cache *rank_cache)
{
    if (binary_cache_is_stale(rank_cache->binaries)) {
        g_hash_table_remove_all(rank_cache->ranks);
        binary_cache_free(rank_cache->binaries);
        rank_cache->binaries = binary_cache_new();
    }
}
