#include "snapshot/json_stream.h"

#include "common/error.h"
#include "snapshot/schema.h"

#include <string.h>

struct json_stream {
    GIOChannel *channel;
    GError *failure;
    GString *buffer;
    size_t next; /* the first byte of the buffer that Jansson has not been given */
    size_t line, bytes; /* the position of that byte in the file */
    size_t object_start; /* the value of `bytes` when the current object began */
    bool has_brace; /* the current object has been opened */
    bool at_end;
};

/* Appends to the buffer, and returns the number of bytes read. */
static size_t read_block(struct json_stream *stream, size_t max)
{
    char block[BUFSIZ];
    size_t count = 0;
    if (!stream->failure)
        g_io_channel_read_chars(stream->channel, block, max, &count, &stream->failure);
    g_string_append_len(stream->buffer, block, (gssize)count);
    /* A file that ends in half a UTF-16 character is just cut short. */
    if (g_error_matches(stream->failure, G_CONVERT_ERROR, G_CONVERT_ERROR_PARTIAL_INPUT))
        g_clear_error(&stream->failure);
    return count;
}

/* Windows programs start a file with a byte-order mark, whose first two bytes identify the encoding. */
struct json_stream *json_stream_new(GIOChannel *channel)
{
    struct json_stream *stream = g_new(struct json_stream, 1);
    *stream = (struct json_stream){ channel, .buffer = g_string_new(NULL), .line = 1 };
    g_io_channel_set_encoding(channel, NULL, NULL);
    read_block(stream, 2);
    bool is_little = g_str_equal(stream->buffer->str, "\xff\xfe");
    if (is_little || g_str_equal(stream->buffer->str, "\xfe\xff")) {
        g_io_channel_set_encoding(channel, is_little ? "UTF-16LE" : "UTF-16BE", &stream->failure);
        stream->next = 2;
    } else if (g_str_equal(stream->buffer->str, "\xef\xbb")) {
        stream->next = 2 + read_block(stream, 1);
    }
    read_block(stream, BUFSIZ);
    return stream;
}

void json_stream_free(struct json_stream *stream)
{
    g_clear_error(&stream->failure);
    g_string_free(stream->buffer, TRUE);
    g_free(stream);
}

static bool is_too_large(const struct json_stream *stream, size_t more_bytes)
{
    return stream->bytes - stream->object_start + more_bytes > SNAPSHOT_MAX_OBJECT_BYTES;
}

/* Reads on to a closing brace. Text that has none within the size limit is refused without being parsed,
 * because Jansson's tree takes many times the memory of the text. */
static void refill(struct json_stream *stream)
{
    GString *buffer = g_string_truncate(stream->buffer, 0);
    stream->next = 0;
    for (size_t count;
         (count = read_block(stream, BUFSIZ)) && !memchr(buffer->str + buffer->len - count, '}', count);) {
        if (is_too_large(stream, buffer->len)) {
            stream->bytes += buffer->len;
            return;
        }
    }
}

/* Jansson's input callback. Jansson discards whatever it was given beyond the end of an object, so each
 * piece stops at a closing brace. */
static size_t feed(void *piece, size_t max, void *data)
{
    struct json_stream *stream = data;
    if (stream->next == stream->buffer->len)
        refill(stream);
    max = is_too_large(stream, 0) ? 0 : MIN(max, stream->buffer->len - stream->next);
    size_t count = 0;
    for (char byte = 0; count < max && byte != '}'; count++) {
        ((char *)piece)[count] = byte = stream->buffer->str[stream->next++];
        stream->line += byte == '\n';
        stream->has_brace |= byte == '{';
    }
    stream->bytes += count;
    stream->at_end = count == 0;
    return count;
}

json_t *json_stream_next(struct json_stream *stream, GError **error)
{
    size_t first_line = stream->line;
    stream->object_start = stream->bytes;
    stream->has_brace = false;
    json_error_t problem;
    json_auto_t *object =
        json_load_callback(feed, stream, JSON_DISABLE_EOF_CHECK | JSON_REJECT_DUPLICATES, &problem);
    if (stream->failure)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot be read: %s; give a complete snapshot",
                    stream->failure->message);
    else if (is_too_large(stream, 0))
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "has an object of more than %d MB, which is the limit; save less with --data",
                    SNAPSHOT_MAX_OBJECT_BYTES >> 20);
    else if (json_is_object(object))
        return g_steal_pointer(&object);
    else if (stream->at_end &&
             (stream->has_brace || json_error_code(&problem) == json_error_premature_end_of_input))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "is cut short at line %zu; copy all of it again",
                    stream->line);
    else
        g_set_error(
            error, MPIWHY_ERROR, ERROR_NOT_A_JOB,
            "is damaged at line %zu: %s; copy it again unchanged, or send it by mail as an attachment",
            first_line + (object ? 0 : problem.line - 1),
            object ? "an object was expected, not a list" : problem.text);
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

bool json_stream_start_contains(const struct json_stream *stream, const char *word)
{
    return memmem(stream->buffer->str, stream->buffer->len, word, strlen(word));
}
