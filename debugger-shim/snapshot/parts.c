#include "snapshot/parts.h"

#include "common/error.h"
#include "snapshot/schema.h"

#include <string.h>

struct parts {
    GIOChannel *channel;
    GError *failure;
    bool ended;
    size_t line;
    size_t part_bytes, newlines; /* fed for the current part */
    size_t next, size;
    char buffer[BUFSIZ];
};

static void take_bytes(struct parts *parts, size_t count)
{
    parts->next = parts->size = 0;
    g_io_channel_read_chars(parts->channel, parts->buffer, count, &parts->size, &parts->failure);
}

/* Windows puts a byte-order mark first. Its first two bytes name the encoding. */
struct parts *parts_new(GIOChannel *channel)
{
    struct parts *parts = g_new0(struct parts, 1);
    parts->channel = channel;
    parts->line = 1;
    g_io_channel_set_encoding(channel, NULL, NULL);
    take_bytes(parts, 2);
    bool is_little = g_str_equal(parts->buffer, "\xff\xfe");
    if (is_little || g_str_equal(parts->buffer, "\xfe\xff"))
        g_io_channel_set_encoding(channel, is_little ? "UTF-16LE" : "UTF-16BE", &parts->failure);
    else if (g_str_equal(parts->buffer, "\xef\xbb"))
        take_bytes(parts, 1);
    else
        return parts;
    parts->size = 0;
    return parts;
}

void parts_free(struct parts *parts)
{
    g_clear_error(&parts->failure);
    g_free(parts);
}

/* Jansson drops what it was given past an object's end, so it gets no more than up to the next brace. */
static size_t feed(void *buffer, size_t room, void *context)
{
    struct parts *parts = context;
    if (parts->next == parts->size && !parts->failure)
        take_bytes(parts, sizeof parts->buffer);
    const char *start = parts->buffer + parts->next;
    size_t count = MIN(room, parts->size - parts->next);
    const char *brace = memchr(start, '}', count);
    count = brace ? (size_t)(brace + 1 - start) : count;
    parts->ended = count == 0;
    parts->part_bytes += count;
    parts->next += count;
    for (size_t i = 0; i < count; i++)
        parts->newlines += start[i] == '\n';
    memcpy(buffer, start, count);
    return parts->part_bytes > SNAPSHOT_MAX_PART_BYTES ? 0 : count;
}

json_t *parts_next(struct parts *parts, GError **error)
{
    json_error_t problem;
    parts->part_bytes = parts->newlines = 0;
    json_auto_t *part =
        json_load_callback(feed, parts, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &problem);
    parts->line += part ? parts->newlines : (size_t)MAX(problem.line - 1, 0);
    if (parts->failure)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot be read: %s; copy it again",
                    parts->failure->message);
    else if (parts->part_bytes > SNAPSHOT_MAX_PART_BYTES)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "has a part of more than %d MB, which is the limit; copy it again",
                    SNAPSHOT_MAX_PART_BYTES >> 20);
    else if (!part && parts->ended)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "is cut short at line %zu; copy it again, whole",
                    parts->line);
    else if (!part)
        g_set_error(error, MPIWHY_ERROR, ERROR_NOT_A_JOB,
                    "is damaged at line %zu: %s; copy it again, unchanged", parts->line, problem.text);
    else
        return g_steal_pointer(&part);
    return NULL;
}

size_t parts_line(const struct parts *parts)
{
    return parts->line;
}

bool parts_mention(const struct parts *parts, const char *word)
{
    return memmem(parts->buffer, parts->size, word, strlen(word));
}
