#include "collect/paths/path_tokens.h"

GArray *path_tokens_read(const struct path_source *source, uint64_t address,
                         const struct recorded_path_log *log)
{
    if (log->updates % 2 != 0 || log->capacity == 0 || log->capacity > PATH_MAX_TOKENS)
        return NULL;
    size_t count = MIN(log->written, log->capacity), oldest = (log->written - count) % log->capacity;
    size_t before_end = MIN(count, log->capacity - oldest), size = sizeof(uint16_t);
    g_autoptr(GArray) tokens = g_array_set_size(g_array_sized_new(FALSE, FALSE, size, count + 1), count);
    struct recorded_path_log again;
    bool ok = path_source_read(source, log->tokens + oldest * size, tokens->data, before_end * size) &&
              (count == before_end || path_source_read(source, log->tokens, tokens->data + before_end * size,
                                                       (count - before_end) * size)) &&
              path_source_read(source, address, &again, sizeof again);
    again.next = log->next;
    return ok && memcmp(&again, log, sizeof again) == 0 ? g_steal_pointer(&tokens) : NULL;
}

/* The tokens are read from their end, since the oldest may be the middle of a repetition. */
struct token_decoder {
    const uint16_t *tokens;
    size_t left;
    GArray *segments; /* the latest first */
};

static size_t count_plain(const struct token_decoder *decoder)
{
    size_t count = 0;
    while (count < decoder->left && decoder->tokens[decoder->left - 1 - count] < PATH_REPEAT)
        count++;
    return count;
}

/* Takes the tokens back to the previous repetition. The last `period` of them were repeated for `more` calls.
 */
static bool take_plain(struct token_decoder *decoder, size_t period, uint64_t more)
{
    size_t count = count_plain(decoder);
    if (period > count)
        return false;
    decoder->left -= count;
    const uint16_t *ids = decoder->tokens + decoder->left;
    size_t once = count - period;
    g_array_append_vals(
        decoder->segments,
        (struct token_segment[]){ { ids + once, period, period + more }, { ids, once, once } }, 2);
    return true;
}

static bool take_repetition(struct token_decoder *decoder)
{
    if (decoder->left <= PATH_COUNT_TOKENS)
        return false;
    size_t period = decoder->tokens[--decoder->left] - PATH_REPEAT;
    uint64_t more = 0;
    for (int i = 0; i < PATH_COUNT_TOKENS; i++)
        more = more << 16 | decoder->tokens[--decoder->left];
    return take_plain(decoder, period, more);
}

/* The rank may have gone on since its `steps` were read, so the log can have more. */
GArray *path_tokens_decode(const GArray *tokens, const struct recorded_path_log *log, uint64_t steps)
{
    g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(struct token_segment));
    struct token_decoder decoder = { (const uint16_t *)tokens->data, tokens->len, found };
    uint64_t more = minus_or_zero(steps, log->calls), forgotten = log->calls + more;
    if (forgotten > INT64_MAX || (more > 0 && log->period == 0) || !take_plain(&decoder, log->period, more))
        return NULL;
    while (take_repetition(&decoder))
        continue;
    FOR_EACH (const struct token_segment, segment, found) {
        if (segment->calls > forgotten)
            return NULL;
        forgotten -= segment->calls;
    }
    g_array_append_vals(found, &(struct token_segment){ .calls = forgotten }, 1);
    GArray *segments = g_array_new(FALSE, FALSE, sizeof(struct token_segment));
    for (guint i = found->len; i-- > 0 && steps > 0;) {
        struct token_segment segment = g_array_index(found, struct token_segment, i);
        segment.calls = MIN(segment.calls, steps);
        steps -= segment.calls;
        g_array_append_val(segments, segment);
    }
    return segments;
}
