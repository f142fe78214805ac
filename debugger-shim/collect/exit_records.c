#include "collect/exit_records.h"

#include "collect/mpi_rank.h"
#include "collect/paths/read_paths.h"
#include "collect/read_rank.h"
#include "mpir/exit_protocol.h"
#include "mpir/launchers/job_root.h"
#include "snapshot/validate.h"

#include <fcntl.h>

/* A rank that still runs. The exit records of its world must match it, and its binaries locate their
 * sites. */
struct sibling {
    struct process *process;
    uint64_t world;
    struct exit_ancestor daemon;
    char path[EXIT_PATH_BYTES];
};

struct string_area {
    const char *bytes; /* the last is a 0 */
    size_t size;
};

/* Returns the daemon that started the rank, or NULL. It also returns NULL if that daemon may have started
 * several worlds that cannot be distinguished. */
static struct proc *daemon_of(struct proc *rank)
{
    struct job_root root = job_root_above(rank);
    for (struct proc *above = proc_parent(rank); root.launcher && above; above = proc_parent(above)) {
        struct rank_env env;
        if (above == root.proc || launcher_of(above, NULL))
            return root.launcher->read_rank_env(above, rank, &env) &&
                           (!env.world.spawned || env.local_size > 0)
                       ? above
                       : NULL;
    }
    return NULL;
}

static bool read_sibling(const struct job_rank *listed, struct rank_cache *rank_cache, struct sibling *ret)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc =
        listed->presence == RANK_PRESENT && listed->id.has_mpi ? proc_get(table, listed->id.pid) : NULL;
    const char *name = proc ? proc_getenv(proc, EXIT_RECORDS_VARIABLE) : NULL;
    struct proc *daemon = name && exit_find_file(name, ret->path) ? daemon_of(proc) : NULL;
    g_autofree char *daemon_name = daemon ? proc_read(daemon, "comm") : NULL;
    struct cached_rank *cached = daemon_name ? rank_cache_open(rank_cache, listed, NULL) : NULL;
    if (!cached)
        return false;
    ret->process = cached->process;
    ret->world = exit_hash_world(proc_environment(proc));
    ret->daemon = (struct exit_ancestor){ .pid = daemon->pid, .start_ticks = daemon->start_ticks };
    g_strlcpy(ret->daemon.name, g_strchomp(daemon_name), sizeof ret->daemon.name);
    return true;
}

/* Only the nearest ancestor with the daemon's name counts, since a rank may have launched a job of its
 * own. */
static bool is_of_world(const struct exit_header *header, const struct sibling *sibling)
{
    for (const struct exit_ancestor *above = header->ancestors; above < header->ancestors + EXIT_ANCESTORS;
         above++)
        if (strncmp(above->name, sibling->daemon.name, sizeof above->name) == 0)
            return above->pid == sibling->daemon.pid && above->start_ticks == sibling->daemon.start_ticks &&
                   header->world == sibling->world && header->version == RECORD_VERSION;
    return false;
}

static const char *string_at(struct string_area strings, uint64_t offset)
{
    return offset > 0 && offset < strings.size ? g_intern_string(strings.bytes + offset) : NULL;
}

/* Returns the address of the same code in the sibling, or 0 if the sibling has not loaded that binary. */
static uint64_t decode_site(struct string_area strings, struct process *sibling, uint64_t site)
{
    const char *path = string_at(strings, site >> EXIT_SITE_BITS);
    size_t count;
    const struct module *modules = process_modules(sibling, &count);
    for (size_t i = 0; path && i < count; i++)
        if (binary_path(modules[i].binary) == path)
            return modules[i].bias + (site & (((uint64_t)1 << EXIT_SITE_BITS) - 1));
    return 0;
}

static uint64_t locate_path_site(const struct path_source *source, uint64_t site)
{
    return decode_site(*(const struct string_area *)source->data, source->process, site);
}

/* Converts a rank in the context to a world rank, as recorder_world_rank() does in the DLL. That one works on
 * the DLL's own tables, and searches a cached index of the runs. */
static int32_t decode_peer(struct recorder_table *const *record, const struct record_context *context,
                           int32_t peer)
{
    int64_t position = (int64_t)peer + (context->remote_size > 0 ? context->size : 0);
    if (peer < 0 || position >= (int64_t)context->size + context->remote_size)
        return peer == RECORD_ANY ? RECORD_ANY : RECORD_NONE;
    int32_t rank = record_runs_at(&g_array_index(record[RECORD_RUNS], struct record_run, context->first_run),
                                  context->run_count, position);
    return rank == RECORD_NONE ? record_stranger(peer) : rank;
}

static bool decode_rows(struct rank *rank, struct string_area strings, struct process *sibling)
{
    struct recorder_table *const *record = rank->queues.record;
    uint64_t runs = 0;
    FOR_EACH (struct record_context, context, record[RECORD_CONTEXTS]) {
        context->first_run = runs;
        runs += context->run_count;
        context->name[sizeof context->name - 1] = '\0';
        context->call = string_at(strings, (uintptr_t)context->call);
        context->site = decode_site(strings, sibling, context->site);
    }
    FOR_EACH (struct record_step, step, record[RECORD_STEPS]) {
        step->type = string_at(strings, (uintptr_t)step->type);
        step->call = string_at(strings, (uintptr_t)step->call);
        step->site = decode_site(strings, sibling, step->site);
    }
    if (runs != record[RECORD_RUNS]->len)
        return false;
    FOR_EACH (struct record_channel, channel, record[RECORD_CHANNELS]) {
        const struct record_context *context = rank_context(rank, channel->context);
        if (!context)
            return false;
        channel->peer = decode_peer(record, context, channel->peer);
    }
    return true;
}

/* Decodes a record into the same tables that the DLL gives for a live rank. */
static bool decode(const struct exit_header *header, struct process *sibling, struct rank *rank,
                   struct string_area *strings_ret)
{
    const char *next = (const char *)(header + 1), *end = (const char *)header + header->size;
    for (int table = 0; table < RECORD_TIMING_TABLES; table++) {
        size_t count = table < EXIT_TABLES ? header->tables[table].count : 0;
        size_t size = exit_padded(count * record_row_size(table));
        if (size > (size_t)(end - next) ||
            (count > 0 && header->tables[table].row_size != record_row_size(table)))
            return false;
        recorder_table_append(&rank->queues.record[table], table, next, count);
        next += size;
    }
    if (header->path_bytes >= (size_t)(end - next) || end[-1] != '\0')
        return false;
    next += header->path_bytes;
    *strings_ret = (struct string_area){ next, end - next };
    return decode_rows(rank, *strings_ret, sibling);
}

/* An unread rank that has a pid is still running. */
static bool may_have_exited(const struct rank *rank)
{
    return rank->presence != RANK_PRESENT && (rank->presence != RANK_UNREAD || !rank->id.pid);
}

/* Returns the index of the rank that the record belongs to, or -1. */
static int read_record(const struct exit_header *header, const struct sibling *sibling,
                       struct world_span world, struct snapshot *snapshot, struct symbolizer *symbolizer,
                       struct path_reader *path_reader, struct rank *ret)
{
    struct string_area strings;
    rank_mark_gone(ret);
    if (exit_checksum(header) != header->checksum || !decode(header, sibling->process, ret, &strings))
        return -1;
    struct mpi_rank own = mpi_rank_of(&ret->queues, 0);
    if (own.rank < 0 || own.rank >= world.size ||
        (own.size && own.size != world.size && snapshot->size_known))
        return -1;
    translate_queues(ret, world, symbolizer, sibling->process);
    struct path_source paths = { sibling->process,
                                 python_new(sibling->process),
                                 strings.bytes - header->path_bytes,
                                 header->path_bytes,
                                 locate_path_site,
                                 &strings };
    read_paths(path_reader, &paths, world.index, ret);
    g_clear_pointer(&paths.python, python_free);
    return validate_live_rank(ret, snapshot_size(snapshot)) ? world.first + own.rank : -1;
}

/* Returns NULL at the end of the file, and at a record that is still being written. */
static struct exit_header *read_next(int file, const struct sibling *sibling, off_t *offset)
{
    struct exit_header header;
    while (*offset < (off_t)2 * EXIT_FILE_MAX_BYTES &&
           pread(file, &header, sizeof header, *offset) == sizeof header && header.size > sizeof header &&
           header.size <= EXIT_RECORD_MAX_BYTES && header.size == exit_padded(header.size)) {
        *offset += (off_t)header.size;
        if (!is_of_world(&header, sibling))
            continue;
        g_autofree struct exit_header *record = g_malloc(header.size);
        if (pread(file, record, header.size, *offset - (off_t)header.size) == (ssize_t)header.size &&
            memcmp(record, &header, sizeof header) == 0)
            return g_steal_pointer(&record);
    }
    return NULL;
}

/* If two records claim one rank, neither is used. */
static void attach_world(struct snapshot *snapshot, struct world_span world, const struct sibling *sibling)
{
    int file = open(sibling->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (file < 0)
        return;
    SCOPED(symbolizer) *symbolizer = symbolizer_new(snapshot);
    SCOPED(path_reader) *path_reader = path_reader_new(symbolizer, snapshot);
    g_autoptr(GHashTable) claimed = g_hash_table_new(NULL, NULL);
    off_t offset = 0;
    for (struct exit_header *header; (header = read_next(file, sibling, &offset)); g_free(header)) {
        struct rank exited = { 0 };
        int index = read_record(header, sibling, world, snapshot, symbolizer, path_reader, &exited);
        struct rank *rank = index >= 0 ? snapshot_rank(snapshot, index) : NULL;
        if (rank && may_have_exited(rank)) {
            rank_mark_gone(rank);
            rank->id.host = g_intern_string(g_get_host_name());
            if (g_hash_table_add(claimed, rank)) {
                rank->queues = exited.queues;
                exited.queues = (struct rank_queues){ 0 };
            }
        }
        rank_queues_clear(&exited.queues);
    }
    close(file);
    /* A rank of another node cannot write to the file. */
    for (int i = world.first; i < world.first + world.size; i++) {
        struct rank *rank = snapshot_rank(snapshot, i);
        if (may_have_exited(rank) && rank->ending == ENDING_UNKNOWN &&
            !g_hash_table_contains(claimed, rank) && g_strcmp0(rank->id.host, g_get_host_name()) == 0)
            rank->ending = ENDING_NO_RECORD;
    }
}

void exit_records_attach(struct snapshot *snapshot, const struct job *job, struct rank_cache *rank_cache)
{
    g_autoptr(GArray) worlds = world_spans_of(snapshot);
    FOR_EACH (const struct world_span, world, worlds) {
        bool has_missing_rank = false, has_sibling = false;
        struct sibling sibling;
        for (int i = world->first; i < world->first + world->size; i++)
            has_missing_rank |= may_have_exited(snapshot_rank(snapshot, i));
        for (int i = world->first; has_missing_rank && !has_sibling && i < world->first + world->size; i++)
            has_sibling = read_sibling(&g_array_index(job->ranks, struct job_rank, i), rank_cache, &sibling);
        if (has_sibling)
            attach_world(snapshot, *world, &sibling);
    }
}
