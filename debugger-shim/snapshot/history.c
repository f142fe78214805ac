#include "snapshot/history.h"

#include <stdlib.h>
#include <string.h>

struct history_builder {
    GArray *segments; /* of struct history_segment, without their patterns */
    GPtrArray *paths; /* the patterns, one after another */
    uint64_t calls;
};

struct history_builder *history_builder_new(void)
{
    struct history_builder *builder = g_new0(struct history_builder, 1);
    builder->segments = g_array_new(FALSE, FALSE, sizeof(struct history_segment));
    builder->paths = g_ptr_array_new();
    return builder;
}

void history_builder_free(struct history_builder *builder)
{
    g_array_unref(builder->segments);
    g_ptr_array_unref(builder->paths);
    g_free(builder);
}

static bool can_join(const struct history_segment *a, const struct history_segment *b)
{
    return (a->period == 0 && b->period == 0) || (a->period == a->calls && b->period == b->calls);
}

bool history_builder_add(struct history_builder *builder, const struct stack *const *pattern, size_t period,
                         uint64_t calls)
{
    if (calls > INT64_MAX - builder->calls)
        return false;
    struct history_segment segment = { builder->calls + 1, calls, MIN(period, calls), NULL };
    for (size_t i = 0; i < segment.period; i++)
        g_ptr_array_add(builder->paths, (void *)pattern[i]);
    builder->calls += calls;
    GArray *segments = builder->segments;
    struct history_segment *last =
        segments->len ? &g_array_index(segments, struct history_segment, segments->len - 1) : NULL;
    if (last && can_join(last, &segment)) {
        last->calls += segment.calls;
        last->period += segment.period;
    } else if (calls > 0) {
        g_array_append_val(segments, segment);
    }
    return true;
}

static guint hash_history(const void *data)
{
    const struct history *history = data;
    uint64_t hash = 0;
    for (const struct history_segment *segment = history->segments;
         segment < history->segments + history->len; segment++) {
        hash = record_hash(hash ^ segment->calls);
        for (size_t i = 0; i < segment->period; i++)
            hash = record_hash(hash ^ (uintptr_t)segment->pattern[i]);
    }
    return (guint)hash;
}

static gboolean histories_equal(const void *left, const void *right)
{
    const struct history *a = left, *b = right;
    bool equal = a->len == b->len;
    for (size_t i = 0; equal && i < a->len; i++) {
        const struct history_segment *ours = &a->segments[i], *theirs = &b->segments[i];
        equal = ours->calls == theirs->calls && ours->period == theirs->period &&
                memcmp(ours->pattern, theirs->pattern, ours->period * sizeof *ours->pattern) == 0;
    }
    return equal;
}

/* The patterns follow the segments in the same block. */
static struct history *pack(const struct history_builder *builder)
{
    size_t len = builder->segments->len;
    struct history *history =
        g_malloc(sizeof *history + len * sizeof *history->segments + builder->paths->len * sizeof(void *));
    *history = (struct history){ builder->calls, len };
    const struct stack **paths = (const struct stack **)(history->segments + len);
    for (guint i = 0; i < builder->paths->len; i++)
        paths[i] = builder->paths->pdata[i];
    for (size_t i = 0; i < len; paths += history->segments[i++].period) {
        history->segments[i] = g_array_index(builder->segments, struct history_segment, i);
        history->segments[i].pattern = paths;
    }
    return history;
}

const struct history *history_builder_finish(struct history_builder *builder, struct snapshot *snapshot)
{
    struct history *history = pack(builder);
    g_array_set_size(builder->segments, 0);
    g_ptr_array_set_size(builder->paths, 0);
    builder->calls = 0;
    if (!snapshot->histories)
        snapshot->histories = g_hash_table_new_full(hash_history, histories_equal, g_free, NULL);
    const struct history *known = g_hash_table_lookup(snapshot->histories, history);
    if (known) {
        g_free(history);
        return known;
    }
    g_hash_table_add(snapshot->histories, history);
    return history;
}

static int compare_to_segment(const void *key, const void *element)
{
    uint64_t number = *(const uint64_t *)key;
    const struct history_segment *segment = element;
    return number < segment->first ? -1 : number - segment->first >= segment->calls;
}

const struct history_segment *history_find_segment(const struct history *history, uint64_t number)
{
    return history ? bsearch(&number, history->segments, history->len, sizeof *history->segments,
                             compare_to_segment)
                   : NULL;
}

const struct stack *history_path(const struct history *history, uint64_t number)
{
    const struct history_segment *segment = history_find_segment(history, number);
    return segment && segment->period ? segment->pattern[(number - segment->first) % segment->period] : NULL;
}

static int compare_to_context(const void *key, const void *element)
{
    int32_t wanted = *(const int32_t *)key, context = ((const struct context_history *)element)->context;
    return (wanted > context) - (wanted < context);
}

const struct history *rank_history(const struct rank *rank, int32_t context)
{
    const struct recorder_table *rows = rank->queues.histories;
    const struct context_history *row =
        rows ? bsearch(&context, rows->data, rows->len, sizeof *row, compare_to_context) : NULL;
    return row ? row->history : NULL;
}

const struct stack *rank_past_call_path(const struct rank *rank, const struct record_past_call *past)
{
    return history_path(rank_history(rank, past->context), past->step);
}
