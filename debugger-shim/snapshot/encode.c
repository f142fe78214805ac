#include "snapshot/encode.h"

#include "snapshot/history.h"
#include "snapshot/schema.h"

#include <inttypes.h>
#include <jansson.h>
#include <string.h>

struct encoder {
    FILE *out;
    GHashTable *numbers; /* of locations, stacks and histories, by their addresses */
    size_t stack_count, history_count;
    size_t rows; /* of the current rank */
    bool repeats_lists;
};

static json_t *encode_row(struct encoder *encoder, const struct schema *schema, const void *row,
                          const void *base);

static json_t *encode_number_of(const struct encoder *encoder, const void *item)
{
    return json_integer((json_int_t)GPOINTER_TO_SIZE(g_hash_table_lookup(encoder->numbers, item)));
}

static json_t *encode_bytes(const void *bytes, size_t size)
{
    g_autofree char *text = g_base64_encode(bytes, size);
    return json_pack("{ss}", "base64", text);
}

/* Text from a job need not be UTF-8. */
static json_t *encode_text(const char *text, size_t length)
{
    return json_stringn(text, length) ?: encode_bytes(text, length);
}

static json_t *encode_flags(const struct value_name *names, int32_t flags)
{
    json_t *array = json_array();
    for (; names->name; names++)
        if (flags & names->value)
            json_array_append_new(array, json_string(names->name));
    return array;
}

static json_t *encode_value(const struct encoder *encoder, const struct schema_field *field,
                            const void *value)
{
    switch (field->kind) {
    case FIELD_BOOL:
        return json_boolean(*(const bool *)value);
    case FIELD_SIZE: {
        int64_t size = *(const int64_t *)value;
        bool is_plain = size >= -MAX_JSON_INTEGER && size <= MAX_JSON_INTEGER;
        return is_plain ? json_integer(size) : json_sprintf("%" PRId64, size);
    }
    case FIELD_COUNT:
    case FIELD_SITE: {
        uint64_t count = *(const uint64_t *)value;
        return count <= MAX_JSON_INTEGER ? json_integer((json_int_t)count) : json_sprintf("%" PRIu64, count);
    }
    case FIELD_HASH:
        return json_sprintf("%" PRIx64, *(const uint64_t *)value);
    case FIELD_ENUM:
        return json_string(field_name_of(field, *(const int32_t *)value));
    case FIELD_FLAGS:
        return encode_flags(field->names, *(const int32_t *)value);
    case FIELD_LETTER:
    case FIELD_CHARS:
        return encode_text(value, strnlen(value, field->size));
    case FIELD_TEXT: {
        const char *text = *(const char *const *)value;
        return text ? encode_text(text, strlen(text)) : json_null();
    }
    case FIELD_DATA: {
        GBytes *data = *(GBytes *const *)value;
        return data ? encode_bytes(g_bytes_get_data(data, NULL), g_bytes_get_size(data)) : json_null();
    }
    case FIELD_STACK:
    case FIELD_HISTORY:
        return encode_number_of(encoder, *(const void *const *)value);
    default:
        return json_string(field_name_of(field, *(const int32_t *)value))
                   ?: json_integer(*(const int32_t *)value);
    }
}

/* Returns NULL when the list equals its base, and so can be left out. */
static json_t *encode_rows(struct encoder *encoder, const struct schema *schema, struct row_list rows,
                           struct row_list base)
{
    if (!rows.exists)
        return base.exists ? json_null() : NULL;
    json_auto_t *array = json_array();
    encoder->rows += rows.len;
    bool differs = encoder->repeats_lists || !base.exists || base.len != rows.len;
    for (size_t i = 0; i < rows.len; i++) {
        json_t *row = encode_row(encoder, schema, schema_row(schema, rows, i), schema_row(schema, base, i));
        differs |= json_object_size(row) > 0;
        json_array_append_new(array, row);
    }
    return differs ? json_incref(array) : NULL;
}

/* The format does not say which name of an enum is zero, so a row without a base always has the name. */
static bool can_omit(const struct schema_field *field, const void *value, const void *base)
{
    static const struct record_context zeros; /* it has the largest field */
    return (base || field->kind != FIELD_ENUM || field->is_optional) &&
           memcmp(value, base ?: &zeros, field->size) == 0;
}

static json_t *encode_row(struct encoder *encoder, const struct schema *schema, const void *row,
                          const void *base)
{
    json_t *object = json_object();
    for (const struct schema_field *field = schema->fields; field->key; field++) {
        const void *value = (const char *)row + field->offset;
        const void *base_value = base ? (const char *)base + field->offset : NULL;
        json_t *json = NULL;
        if (field->kind == FIELD_ROWS)
            json = encode_rows(encoder, field->schema, field_list(field, row), field_list(field, base));
        else if (!field->is_wire_only && !can_omit(field, value, base_value))
            json = encode_value(encoder, field, value);
        if (json)
            json_object_set_new_nocheck(object, field->key, json);
    }
    return object;
}

/* Takes over the reference to `body`. */
static void write_object(const struct encoder *encoder, const char *kind, size_t number, json_t *body)
{
    json_auto_t *object = json_pack("{sI}", kind, (json_int_t)number);
    json_object_update_new(object, body);
    json_dumpf(object, encoder->out, JSON_COMPACT | JSON_ENSURE_ASCII);
    fputc('\n', encoder->out);
}

static void write_header(struct encoder *encoder, const struct snapshot *snapshot)
{
    g_autoptr(GDateTime) when = snapshot->date ? g_date_time_new_from_unix_utc(snapshot->date) : NULL;
    g_autofree char *date = when ? g_date_time_format(when, "%FT%TZ") : NULL;
    json_t *header =
        json_pack("{ssss*si}", "writer", PACKAGE_STRING, "saved", date, "ranks", snapshot_size(snapshot));
    json_object_update_new(header, encode_row(encoder, &snapshot_schema, snapshot, NULL));
    write_object(encoder, SNAPSHOT_VERSION_KEY, SNAPSHOT_VERSION, header);
}

static void write_stack_once(struct encoder *encoder, const struct stack *stack)
{
    if (!stack || g_hash_table_contains(encoder->numbers, stack))
        return;
    g_hash_table_insert(encoder->numbers, (void *)stack, GSIZE_TO_POINTER(++encoder->stack_count));
    json_t *frames = json_array();
    for (size_t i = 0; i < stack->depth; i++)
        json_array_append_new(frames, encode_number_of(encoder, stack->frames[i]));
    write_object(encoder, "stack", encoder->stack_count,
                 json_pack("{sbso}", "whole", stack->is_complete, "frames", frames));
}

/* Also writes the stacks that it refers to. */
static json_t *encode_history(struct encoder *encoder, const struct history *history)
{
    static const struct schema_field count = { .kind = FIELD_COUNT };
    json_t *segments = json_array();
    for (const struct history_segment *segment = history->segments;
         segment < history->segments + history->len; segment++) {
        json_t *pattern = json_array();
        for (size_t i = 0; i < segment->period; i++) {
            write_stack_once(encoder, segment->pattern[i]);
            json_array_append_new(pattern, encode_number_of(encoder, segment->pattern[i]));
        }
        json_array_append_new(
            segments,
            json_pack("{soso}", "calls", encode_value(encoder, &count, &segment->calls), "pattern", pattern));
    }
    return json_pack("{so}", "segments", segments);
}

/* Numbers and encodes the histories that no earlier rank has. Returns NULL if there are none. They are a key
 * of the rank, because an older reader would refuse a new kind of object. */
static json_t *encode_new_histories(struct encoder *encoder, const struct rank *rank)
{
    json_t *histories = NULL;
    FOR_EACH (const struct context_history, row, rank->queues.histories) {
        if (g_hash_table_contains(encoder->numbers, row->history))
            continue;
        g_hash_table_insert(encoder->numbers, (void *)row->history,
                            GSIZE_TO_POINTER(++encoder->history_count));
        histories = histories ?: json_array();
        json_array_append_new(histories, encode_history(encoder, row->history));
    }
    return histories;
}

/* The reader limits the rows for each byte of the file. If leaving out unchanged lists would give a rank less
 * than one byte for each row, they are written out. */
static json_t *encode_rank(struct encoder *encoder, const struct rank *rank, const struct rank *base)
{
    encoder->rows = 0;
    encoder->repeats_lists = false;
    json_t *object = encode_row(encoder, &rank_schema, rank, base);
    if (json_dumpb(object, NULL, 0, JSON_COMPACT) >= encoder->rows)
        return object;
    json_decref(object);
    encoder->repeats_lists = true;
    return encode_row(encoder, &rank_schema, rank, base);
}

void snapshot_encode(const struct snapshot *snapshot, FILE *out)
{
    g_autoptr(GHashTable) numbers = g_hash_table_new(NULL, NULL);
    struct encoder encoder = { .out = out, .numbers = numbers };
    write_header(&encoder, snapshot);
    for (size_t i = 1; i < snapshot->locations->len; i++) {
        const struct location *location = snapshot_location(snapshot, i);
        g_hash_table_insert(numbers, (void *)location, GSIZE_TO_POINTER(i));
        write_object(&encoder, "place", i,
                     encode_row(&encoder, &location_schema, location, snapshot_location(snapshot, i - 1)));
    }
    FOR_EACH (const struct rank, rank, snapshot->ranks) {
        FOR_EACH (const struct thread, thread, rank->threads)
            write_stack_once(&encoder, thread->stack);
        FOR_EACH (const struct rank_error, error, rank->errors)
            write_stack_once(&encoder, error->stack);
    }
    for (int i = 0; i < snapshot_size(snapshot); i++) {
        const struct rank *rank = snapshot_rank(snapshot, i);
        json_t *histories = encode_new_histories(&encoder, rank);
        json_t *object = encode_rank(&encoder, rank, i > 0 ? rank - 1 : NULL);
        if (histories)
            json_object_set_new(object, "new_histories", histories);
        write_object(&encoder, "rank", i, object);
    }
    write_object(&encoder, "end", snapshot_size(snapshot), json_object());
}
