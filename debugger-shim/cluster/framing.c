#include "cluster/framing.h"

#include "snapshot/schema.h"

#include <stdlib.h>
#include <string.h>

#define MARK "@mpiwhy "

/* srun passes on lines of up to 1 kB without splitting them. */
enum { BYTES_PER_LINE = 384, MAX_LINE = 1024, CHECKSUM_DIGITS = 16 };

enum { LABEL, ROUND, OFFSET, LENGTH, PAYLOAD, FIELDS };

struct partial_message {
    guint64 round, length;
    GByteArray *bytes;
};

struct framing_reader {
    framing_callback *callback;
    void *data;
    GString *line;
    GHashTable *partials; /* by label */
};

static char *checksum_of(const char *text)
{
    return g_compute_checksum_for_string(G_CHECKSUM_MD5, text, -1);
}

void framing_encode(const char *label, unsigned round, GBytes *message, GString *out)
{
    size_t length;
    const guchar *bytes = g_bytes_get_data(message, &length);
    for (size_t offset = 0; offset < length; offset += BYTES_PER_LINE) {
        g_autofree char *payload = g_base64_encode(bytes + offset, MIN(BYTES_PER_LINE, length - offset));
        g_autofree char *body = g_strdup_printf("%s %u %zu %zu %s", label, round, offset, length, payload);
        g_autofree char *checksum = checksum_of(body);
        g_string_append_printf(out, MARK "%.*s %s\n", CHECKSUM_DIGITS, checksum, body);
    }
}

static void free_partial(void *data)
{
    struct partial_message *partial = data;
    g_clear_pointer(&partial->bytes, g_byte_array_unref);
    g_free(partial);
}

struct framing_reader *framing_reader_new(framing_callback *callback, void *data)
{
    struct framing_reader *reader = g_new(struct framing_reader, 1);
    *reader = (struct framing_reader){ callback, data, g_string_new(NULL),
                                       g_hash_table_new_full(NULL, NULL, NULL, free_partial) };
    return reader;
}

void framing_reader_free(struct framing_reader *reader)
{
    g_string_free(reader->line, TRUE);
    g_hash_table_unref(reader->partials);
    g_free(reader);
}

static void add_payload(struct framing_reader *reader, char **fields)
{
    const char *label = g_intern_string(fields[LABEL]);
    guint64 round = strtoull(fields[ROUND], NULL, 10), offset = strtoull(fields[OFFSET], NULL, 10),
            length = strtoull(fields[LENGTH], NULL, 10);
    struct partial_message *partial = g_hash_table_lookup(reader->partials, label);
    if (!partial || offset == 0) {
        partial = g_new(struct partial_message, 1);
        *partial = (struct partial_message){ round, length, g_byte_array_new() };
        g_hash_table_insert(reader->partials, (void *)label, partial);
    }
    if (round != partial->round || length != partial->length || offset != partial->bytes->len ||
        length > SNAPSHOT_MAX_OBJECT_BYTES || strlen(fields[PAYLOAD]) < 2)
        return;
    size_t size;
    const guchar *bytes = g_base64_decode_inplace(fields[PAYLOAD], &size);
    g_byte_array_append(partial->bytes, bytes, MIN(size, length - offset));
    if (partial->bytes->len < length)
        return;
    g_autoptr(GBytes) message = g_byte_array_free_to_bytes(g_steal_pointer(&partial->bytes));
    g_hash_table_remove(reader->partials, label);
    reader->callback(label, round, message, reader->data);
}

/* Text before the mark is an unfinished line of a banner or of another agent. A terminal adds a '\r'. */
static void parse_line(struct framing_reader *reader, GString *line)
{
    char *mark = memrchr(line->str, MARK[0], line->len);
    if (!mark || !g_str_has_prefix(mark, MARK) || strlen(g_strchomp(mark)) <= strlen(MARK) + CHECKSUM_DIGITS)
        return;
    const char *claimed = mark + strlen(MARK), *body = claimed + CHECKSUM_DIGITS + 1;
    g_autofree char *checksum = checksum_of(body);
    g_auto(GStrv) fields = g_strsplit(body, " ", FIELDS);
    if (memcmp(checksum, claimed, CHECKSUM_DIGITS) == 0 && body[-1] == ' ' && g_strv_length(fields) == FIELDS)
        add_payload(reader, fields);
}

void framing_reader_feed(struct framing_reader *reader, const char *bytes, size_t size)
{
    GString *line = reader->line;
    for (const char *end = bytes + size; bytes < end;) {
        const char *newline = memchr(bytes, '\n', end - bytes);
        g_string_append_len(line, bytes, (newline ?: end) - bytes);
        if (line->len > MAX_LINE)
            g_string_erase(line, 0, (gssize)line->len - MAX_LINE);
        if (!newline)
            return;
        parse_line(reader, line);
        g_string_truncate(line, 0);
        bytes = newline + 1;
    }
}

bool framing_reader_has_partial(const struct framing_reader *reader, const char *label)
{
    return label ? g_hash_table_contains(reader->partials, label) : g_hash_table_size(reader->partials) > 0;
}
