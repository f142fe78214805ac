#include "collect/rank_cache.h"

#include "common/error.h"

struct collector {
    struct binary_cache *cache;
    GHashTable *ranks; /* pid to struct open_rank */
};

static void close_rank(void *data)
{
    struct open_rank *rank = data;
    g_clear_pointer(&rank->reader, queue_reader_free);
    g_clear_pointer(&rank->pulse_reader, queue_reader_free);
    process_free(rank->process);
    g_free(rank);
}

struct collector *collector_new(void)
{
    struct collector *collector = g_new(struct collector, 1);
    *collector =
        (struct collector){ binary_cache_new(), g_hash_table_new_full(NULL, NULL, NULL, close_rank) };
    return collector;
}

void collector_free(struct collector *collector)
{
    g_hash_table_unref(collector->ranks);
    binary_cache_free(collector->cache);
    g_free(collector);
}

struct binary_cache *collector_cache(struct collector *collector)
{
    return collector->cache;
}

struct open_rank *collector_open(struct collector *collector, const struct job_rank *listed, GError **error)
{
    pid_t pid = listed->id.pid;
    struct open_rank fresh = { .status = procfs_process_status(pid), .id = listed->id, .used = true };
    struct open_rank *kept = g_hash_table_lookup(collector->ranks, GINT_TO_POINTER(pid));
    if (kept && (kept->id.world != listed->id.world || kept->id.world_rank != listed->id.world_rank))
        kept = NULL;
    if (kept) {
        kept->used = true;
        kept->in_doubt |= kept->status.library_kb != fresh.status.library_kb;
        kept->status = fresh.status;
        if (!kept->in_doubt && process_is_unchanged(kept->process))
            return kept;
    }
    SCOPED(process) *process = process_open(collector->cache, pid, error);
    if (!process)
        return NULL;
    if (kept && process_is_different(kept->process, process)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "process %d has ended", pid);
        return NULL;
    }
    fresh.process = g_steal_pointer(&process);
    struct open_rank *rank = g_memdup2(&fresh, sizeof fresh);
    g_hash_table_insert(collector->ranks, GINT_TO_POINTER(pid), rank);
    return rank;
}

static gboolean is_unused(G_GNUC_UNUSED void *pid, void *data, G_GNUC_UNUSED void *nothing)
{
    struct open_rank *rank = data;
    bool unused = !rank->used;
    rank->used = false;
    return unused;
}

void collector_sweep(struct collector *collector)
{
    g_hash_table_foreach_remove(collector->ranks, is_unused, NULL);
}

void collector_refresh(struct collector *collector)
{
    if (binary_cache_is_stale(collector->cache)) {
        g_hash_table_remove_all(collector->ranks);
        binary_cache_free(collector->cache);
        collector->cache = binary_cache_new();
    }
}
