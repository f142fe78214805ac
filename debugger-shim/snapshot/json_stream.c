#include "snapshot/json_stream.h"

#include "common/error.h"
#include "snapshot/schema.h"

#include <string.h>

struct parts {
    GIOChannel *channel;
    GError *failure;
    GString *text; /* of the current part */
    size_t line, bytes; /* up to its end */
    size_t next, size;
    char buffer[BUFSIZ];
};

static void take_bytes(struct parts *parts, size_t most)
{
    size_t count = 0;
    if (parts->next == parts->size)
        parts->next = parts->size = 0;
    if (!parts->failure)
        g_io_channel_read_chars(parts->channel, parts->buffer + parts->size,
                                MIN(most, sizeof parts->buffer - parts->size), &count, &parts->failure);
    parts->size += count;
    /* Half a character at the end is a cut like any other. */
    if (g_error_matches(parts->failure, G_CONVERT_ERROR, G_CONVERT_ERROR_PARTIAL_INPUT))
        g_clear_error(&parts->failure);
}

/* Windows puts a byte-order mark first. Its first two bytes name the encoding. */
struct parts *parts_new(GIOChannel *channel)
{
    struct parts *parts = g_new0(struct parts, 1);
    parts->channel = channel;
    parts->line = 1;
    parts->text = g_string_new(NULL);
    g_io_channel_set_encoding(channel, NULL, NULL);
    take_bytes(parts, 2);
    bool is_little = g_str_equal(parts->buffer, "\xff\xfe");
    if (is_little || g_str_equal(parts->buffer, "\xfe\xff")) {
        g_io_channel_set_encoding(channel, is_little ? "UTF-16LE" : "UTF-16BE", &parts->failure);
        parts->size = 0;
    } else if (g_str_equal(parts->buffer, "\xef\xbb")) {
        take_bytes(parts, 1);
        parts->size = 0;
    }
    take_bytes(parts, SIZE_MAX);
    return parts;
}

void parts_free(struct parts *parts)
{
    g_clear_error(&parts->failure);
    g_string_free(parts->text, TRUE);
    g_free(parts);
}

struct nesting {
    size_t depth;
    bool in_string, escaped;
};

/* Outside every object, anything but space ends the part too, and Jansson says what is wrong with it. */
static bool ends_part(struct nesting *nesting, char next)
{
    if (nesting->depth == 0 && next != '{')
        return !g_ascii_isspace(next);
    if (nesting->in_string) {
        nesting->in_string = nesting->escaped || next != '"';
        nesting->escaped = !nesting->escaped && next == '\\';
        return false;
    }
    nesting->in_string = next == '"';
    nesting->depth += (next == '{') - (next == '}');
    return nesting->depth == 0;
}

/* Finding its end first refuses an oversized part before any of it is parsed. Returns whether it has one. */
static bool gather_part(struct parts *parts)
{
    struct nesting nesting = { 0 };
    bool ended = false;
    g_string_truncate(parts->text, 0);
    while (!ended && !parts->failure && parts->text->len <= SNAPSHOT_MAX_PART_BYTES) {
        if (parts->next == parts->size)
            take_bytes(parts, SIZE_MAX);
        if (parts->size == 0)
            break;
        size_t start = parts->next;
        for (; !ended && parts->next < parts->size; parts->next++) {
            parts->line += parts->buffer[parts->next] == '\n';
            ended = ends_part(&nesting, parts->buffer[parts->next]);
        }
        g_string_append_len(parts->text, parts->buffer + start, (gssize)(parts->next - start));
    }
    parts->bytes += parts->text->len;
    return ended;
}

json_t *parts_next(struct parts *parts, GError **error)
{
    size_t first_line = parts->line;
    bool ended = gather_part(parts);
    if (parts->failure) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot be read: %s; give a whole snapshot",
                    parts->failure->message);
        return NULL;
    }
    if (parts->text->len > SNAPSHOT_MAX_PART_BYTES) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "has an object of more than %d MB, which is the limit; save less with --data",
                    SNAPSHOT_MAX_PART_BYTES >> 20);
        return NULL;
    }
    json_error_t problem = { 0 };
    json_t *part = json_loadb(parts->text->str, parts->text->len, JSON_REJECT_DUPLICATES, &problem);
    if (part)
        return part;
    if (!ended && (size_t)problem.position == parts->text->len)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "is cut short at line %zu; copy it again, whole",
                    parts->line);
    else
        g_set_error(error, MPIWHY_ERROR, ERROR_NOT_A_JOB,
                    "is damaged at line %zu: %s; copy it again unchanged, and by mail as an attachment",
                    first_line + problem.line - 1, problem.text);
    return NULL;
}

size_t parts_bytes(const struct parts *parts)
{
    return parts->bytes;
}

size_t parts_line(const struct parts *parts)
{
    return parts->line;
}

bool parts_mention(const struct parts *parts, const char *word)
{
    return memmem(parts->buffer, parts->size, word, strlen(word));
}
