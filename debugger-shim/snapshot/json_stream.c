#include "snapshot/json_stream.h"

#include "common/error.h"
#include "snapshot/schema.h"

#include <string.h>

struct json_stream {
    GIOChannel *channel;
    GError *failure;
    GString *text; /* of the current part */
    size_t line, bytes; /* up to its end */
    size_t next, size;
    char buffer[BUFSIZ];
};

static void take_bytes(struct json_stream *stream, size_t max)
{
    size_t count = 0;
    if (stream->next == stream->size)
        stream->next = stream->size = 0;
    if (!stream->failure)
        g_io_channel_read_chars(stream->channel, stream->buffer + stream->size,
                                MIN(max, sizeof stream->buffer - stream->size), &count, &stream->failure);
    stream->size += count;
    /* Half a character at the end is a cut like any other. */
    if (g_error_matches(stream->failure, G_CONVERT_ERROR, G_CONVERT_ERROR_PARTIAL_INPUT))
        g_clear_error(&stream->failure);
}

/* Windows puts a byte-order mark first. Its first two bytes name the encoding. */
struct json_stream *json_stream_new(GIOChannel *channel)
{
    struct json_stream *stream = g_new0(struct json_stream, 1);
    stream->channel = channel;
    stream->line = 1;
    stream->text = g_string_new(NULL);
    g_io_channel_set_encoding(channel, NULL, NULL);
    take_bytes(stream, 2);
    bool is_little = g_str_equal(stream->buffer, "\xff\xfe");
    if (is_little || g_str_equal(stream->buffer, "\xfe\xff")) {
        g_io_channel_set_encoding(channel, is_little ? "UTF-16LE" : "UTF-16BE", &stream->failure);
        stream->size = 0;
    } else if (g_str_equal(stream->buffer, "\xef\xbb")) {
        take_bytes(stream, 1);
        stream->size = 0;
    }
    take_bytes(stream, SIZE_MAX);
    return stream;
}

void json_stream_free(struct json_stream *stream)
{
    g_clear_error(&stream->failure);
    g_string_free(stream->text, TRUE);
    g_free(stream);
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
static bool gather_part(struct json_stream *stream)
{
    struct nesting nesting = { 0 };
    bool ended = false;
    g_string_truncate(stream->text, 0);
    while (!ended && !stream->failure && stream->text->len <= SNAPSHOT_MAX_OBJECT_BYTES) {
        if (stream->next == stream->size)
            take_bytes(stream, SIZE_MAX);
        if (stream->size == 0)
            break;
        size_t start = stream->next;
        for (; !ended && stream->next < stream->size; stream->next++) {
            stream->line += stream->buffer[stream->next] == '\n';
            ended = ends_part(&nesting, stream->buffer[stream->next]);
        }
        g_string_append_len(stream->text, stream->buffer + start, (gssize)(stream->next - start));
    }
    stream->bytes += stream->text->len;
    return ended;
}

json_t *json_stream_next(struct json_stream *stream, GError **error)
{
    size_t first_line = stream->line;
    bool ended = gather_part(stream);
    if (stream->failure) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot be read: %s; give a whole snapshot",
                    stream->failure->message);
        return NULL;
    }
    if (stream->text->len > SNAPSHOT_MAX_OBJECT_BYTES) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "has an object of more than %d MB, which is the limit; save less with --data",
                    SNAPSHOT_MAX_OBJECT_BYTES >> 20);
        return NULL;
    }
    json_error_t problem = { 0 };
    json_t *object = json_loadb(stream->text->str, stream->text->len, JSON_REJECT_DUPLICATES, &problem);
    if (object)
        return object;
    if (!ended && (size_t)problem.position == stream->text->len)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "is cut short at line %zu; copy it again, whole",
                    stream->line);
    else
        g_set_error(error, MPIWHY_ERROR, ERROR_NOT_A_JOB,
                    "is damaged at line %zu: %s; copy it again unchanged, and by mail as an attachment",
                    first_line + problem.line - 1, problem.text);
    return NULL;
}

size_t json_stream_bytes(const struct json_stream *stream)
{
    return stream->bytes;
}

size_t json_stream_line(const struct json_stream *stream)
{
    return stream->line;
}

bool json_stream_mentions(const struct json_stream *stream, const char *word)
{
    return memmem(stream->buffer, stream->size, word, strlen(word));
}
