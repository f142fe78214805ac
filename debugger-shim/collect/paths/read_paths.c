#include "collect/paths/read_paths.h"

#include "collect/paths/path_stacks.h"
#include "collect/paths/path_tokens.h"
#include "common/hash3.h"

/* The first two are well above what the recorder can hold. */
enum { MAX_LOGS = 1 << 17, MAX_TOKENS_OF_RANK = 1 << 24, BUSY_LOG_TRIES = 3 };

struct path_reader {
    struct symbolizer *symbolizer;
    struct snapshot *snapshot;
    GHashTable *known_paths;
    struct history_builder *builder;
};

struct context_log {
    uint64_t address;
    bool is_ambiguous;
    int32_t context;
    struct recorded_path_log log;
    GArray *tokens;
};

struct path_reader *path_reader_new(struct symbolizer *symbolizer, struct snapshot *snapshot)
{
    struct path_reader reader = { symbolizer, snapshot, path_stacks_known_new(), history_builder_new() };
    return g_memdup2(&reader, sizeof reader);
}

void path_reader_free(struct path_reader *reader)
{
    g_hash_table_unref(reader->known_paths);
    history_builder_free(reader->builder);
    g_free(reader);
}

static void clear_context_log(void *log)
{
    g_clear_pointer(&((struct context_log *)log)->tokens, g_array_unref);
}

/* Returns a struct context_log for each context. A foreign context's id comes from its handle, which another
 * may have had before, so it gets no log. */
static GArray *find_logs(const struct path_source *source, uint64_t address, int world,
                         const struct rank *rank)
{
    const struct recorder_table *contexts = rank->queues.record[RECORD_CONTEXTS];
    GArray *logs = g_array_set_size(g_array_new(FALSE, TRUE, sizeof(struct context_log)), contexts->len);
    g_array_set_clear_func(logs, clear_context_log);
    g_autoptr(GHashTable) by_id = hash3_new(NULL);
    for (int32_t i = 0; i < (int32_t)contexts->len; i++) {
        const struct record_context *context = rank_context(rank, i);
        g_array_index(logs, struct context_log, i).context = i;
        if (context->steps > 0 && !(context->flags & CONTEXT_FOREIGN))
            hash3_set(by_id, snapshot_translate_id(world, context->id), 0, 0,
                      &g_array_index(logs, struct context_log, i));
    }
    struct recorded_path_log log;
    for (int count = 0; address && count < MAX_LOGS && path_source_read(source, address, &log, sizeof log);
         count++, address = log.next) {
        struct context_log *found = hash3_get(by_id, log.context_id, 0, 0);
        if (found)
            *found = (struct context_log){ address, found->address != 0, found->context, log, NULL };
    }
    return logs;
}

static void read_tokens(const struct path_source *source, struct context_log *found)
{
    uint64_t id = found->log.context_id;
    for (int try = 1; !(found->tokens = path_tokens_read(source, found->address, &found->log)); try++)
        if (try == BUSY_LOG_TRIES ||
            !path_source_read(source, found->address, &found->log, sizeof found->log) ||
            found->log.context_id != id)
            return;
}

static const struct history *build_history(const struct path_reader *reader, struct path_stacks *stacks,
                                           const GArray *segments)
{
    FOR_EACH (const struct token_segment, segment, segments) {
        g_autofree const struct stack **pattern = g_new(const struct stack *, segment->period);
        for (size_t i = 0; i < segment->period; i++)
            pattern[i] = path_stacks_get(stacks, segment->ids[i]);
        history_builder_add(reader->builder, pattern, segment->period, segment->calls);
    }
    return history_builder_finish(reader->builder, reader->snapshot);
}

static struct recorder_table *build_histories(const struct path_reader *reader, struct path_stacks *stacks,
                                              const GArray *logs, const struct rank *rank)
{
    g_autoptr(GArray) rows = g_array_new(FALSE, TRUE, sizeof(struct context_history));
    FOR_EACH (const struct context_log, found, logs) {
        g_autoptr(GArray) segments =
            found->tokens
                ? path_tokens_decode(found->tokens, &found->log, rank_context(rank, found->context)->steps)
                : NULL;
        if (!segments)
            continue;
        g_array_set_size(rows, rows->len + 1);
        struct context_history *row = &g_array_index(rows, struct context_history, rows->len - 1);
        row->context = found->context;
        row->history = build_history(reader, stacks, segments);
    }
    struct recorder_table *table =
        rows->len ? recorder_table_new(rows->len, sizeof(struct context_history)) : NULL;
    if (table)
        memcpy(table->data, rows->data, rows->len * sizeof(struct context_history));
    return table;
}

static bool read_header(const struct path_source *source, uint64_t *address_ret, struct recorded_paths *ret)
{
    *address_ret = 0;
    return (source->copy || process_find_symbol(source->process, RECORDED_PATHS_SYMBOL, address_ret)) &&
           path_source_read(source, *address_ret, ret, sizeof *ret);
}

void read_paths_of_loop(struct path_reader *reader, struct process *process, struct rank *rank)
{
    struct path_source source = { .process = process, .python = python_new(process) };
    uint64_t address;
    struct recorded_paths paths;
    struct path_stacks *stacks =
        read_header(&source, &address, &paths)
            ? path_stacks_new(&source, &paths, reader->symbolizer, reader->snapshot, reader->known_paths)
            : NULL;
    if (stacks) {
        FOR_EACH (struct record_loop, loop, rank->queues.record[RECORD_LOOPS])
            loop->exit.path = path_stacks_get(stacks, loop->exit.path_id);
        FOR_EACH (struct record_loop_call, call, rank->queues.record[RECORD_LOOP_CALLS])
            call->path = path_stacks_get(stacks, call->path_id);
        path_stacks_free(stacks);
    }
    g_clear_pointer(&source.python, python_free);
}

/* The nodes are read after the tokens, so that they include all that those refer to. */
void read_paths(struct path_reader *reader, const struct path_source *source, int world, struct rank *rank)
{
    uint64_t address;
    struct recorded_paths paths;
    if (!rank_is_recorded(rank) || !read_header(source, &address, &paths) || !paths.logs)
        return;
    g_autoptr(GArray) logs = find_logs(source, paths.logs, world, rank);
    size_t token_count = 0;
    FOR_EACH (struct context_log, found, logs) {
        if (found->address && !found->is_ambiguous && token_count < MAX_TOKENS_OF_RANK)
            read_tokens(source, found);
        token_count += found->tokens ? found->tokens->len : 0;
    }
    SCOPED(path_stacks) *stacks =
        path_source_read(source, address, &paths, sizeof paths)
            ? path_stacks_new(source, &paths, reader->symbolizer, reader->snapshot, reader->known_paths)
            : NULL;
    if (stacks)
        rank->queues.histories = build_histories(reader, stacks, logs, rank);
}
