#include "snapshot/decode_fields.h"

#include "snapshot/history.h"

#include <string.h>

bool decode_count_rows(struct field_scope *scope, size_t count)
{
    scope->rows += count;
    return scope->rows <= scope->max_rows;
}

static bool decode_name(const struct value_name *names, const json_t *json, int32_t *ret)
{
    for (; names && names->name; names++) {
        if (g_strcmp0(names->name, json_string_value(json)) == 0) {
            *ret = names->value;
            return true;
        }
    }
    return false;
}

static bool decode_flags(const struct value_name *names, const json_t *json, int32_t *ret)
{
    *ret = 0;
    for (size_t i = 0; i < json_array_size(json); i++) {
        int32_t flag;
        if (!decode_name(names, json_array_get(json, i), &flag))
            return false;
        *ret |= flag;
    }
    return json_is_array(json);
}

/* Some JSON tools write 7 as 7.0, and 7000000000000000 as 7e+15. */
bool decode_integer(const json_t *json, int64_t min, int64_t max, int64_t *ret)
{
    double number = json_number_value(json);
    if (!json_is_number(json) || number < (double)min || number > (double)max)
        return false;
    *ret = (int64_t)number;
    return (double)*ret == number;
}

static bool decode_int32(const struct schema_field *field, const json_t *json, int32_t min, int32_t max,
                         int32_t *ret)
{
    int64_t number;
    if (!decode_integer(json, min, max, &number))
        return decode_name(field->names, json, ret);
    *ret = (int32_t)number;
    return true;
}

static bool decode_digits(const json_t *json, unsigned base, uint64_t *ret)
{
    return json_is_string(json) &&
           g_ascii_string_to_unsigned(json_string_value(json), base, 0, UINT64_MAX, ret, NULL);
}

static GBytes *decode_bytes(const json_t *json)
{
    const char *text = json_string_value(json_object_get(json, "base64"));
    size_t size;
    void *bytes = text ? g_base64_decode(text, &size) : NULL;
    return bytes ? g_bytes_new_take(bytes, size) : text ? g_bytes_new(NULL, 0) : NULL;
}

/* Returns an interned string, or NULL for a value that is not text. */
static const char *decode_text(const json_t *json)
{
    g_autoptr(GBytes) bytes = decode_bytes(json);
    g_autofree char *raw =
        bytes ? g_strndup(g_bytes_get_data(bytes, NULL) ?: "", g_bytes_get_size(bytes)) : NULL;
    return g_intern_string(raw ?: json_string_value(json));
}

static bool decode_chars(const struct schema_field *field, const json_t *json, char *ret)
{
    const char *text = decode_text(json);
    if (!text || strlen(text) > field->size - (field->kind == FIELD_CHARS))
        return false;
    memcpy(ret, text, MIN(strlen(text) + 1, field->size));
    return true;
}

static bool decode_reference(const GPtrArray *known, const json_t *json, void *ret)
{
    int64_t index;
    if (!decode_integer(json, 0, known->len - 1, &index))
        return false;
    *(void **)ret = known->pdata[index];
    return true;
}

static bool decode_value(const struct field_scope *scope, const struct schema_field *field,
                         const json_t *json, void *ret)
{
    switch (field->kind) {
    case FIELD_BOOL:
        *(bool *)ret = json_is_true(json);
        return json_is_boolean(json);
    case FIELD_INT:
        return decode_int32(field, json, 0, INT32_MAX, ret);
    case FIELD_SIGNED:
        return decode_int32(field, json, INT32_MIN, INT32_MAX, ret);
    case FIELD_RANK:
        return decode_int32(field, json, 0, scope->ranks - 1, ret);
    case FIELD_SIZE:
        return json_is_string(json)
                   ? g_ascii_string_to_signed(json_string_value(json), 10, INT64_MIN, INT64_MAX, ret, NULL)
                   : decode_integer(json, -MAX_JSON_INTEGER, MAX_JSON_INTEGER, ret);
    case FIELD_COUNT:
        return decode_integer(json, 0, MAX_JSON_INTEGER, ret) || decode_digits(json, 10, ret);
    case FIELD_HASH:
        return decode_digits(json, 16, ret);
    case FIELD_ENUM:
        return decode_name(field->names, json, ret);
    case FIELD_FLAGS:
        return decode_flags(field->names, json, ret);
    case FIELD_TEXT:
        *(const char **)ret = decode_text(json);
        return *(const char **)ret || json_is_null(json);
    case FIELD_DATA:
        *(GBytes **)ret = decode_bytes(json);
        return *(GBytes **)ret || json_is_null(json);
    case FIELD_SITE:
        return decode_integer(json, 0, scope->snapshot->locations->len - 1, ret);
    case FIELD_STACK:
        return decode_reference(scope->stacks, json, ret);
    case FIELD_HISTORY:
        return decode_reference(scope->histories, json, ret);
    default:
        return decode_chars(field, json, ret);
    }
}

static bool decode_segment(struct field_scope *scope, const json_t *object, struct history_builder *builder)
{
    static const struct schema_field count = { .kind = FIELD_COUNT };
    const json_t *numbers = json_object_get(object, "pattern");
    size_t period = json_array_size(numbers);
    uint64_t calls;
    bool ok = json_is_array(numbers) && decode_count_rows(scope, period + 1) &&
              decode_value(scope, &count, json_object_get(object, "calls"), &calls);
    const struct stack **pattern = g_new(const struct stack *, period);
    for (size_t i = 0; ok && i < period; i++)
        ok = decode_reference(scope->stacks, json_array_get(numbers, i), &pattern[i]);
    ok = ok && history_builder_add(builder, pattern, period, calls);
    g_free(pattern);
    return ok;
}

bool decode_histories(struct field_scope *scope, const json_t *list, struct snapshot *snapshot)
{
    if (!json_is_array(list))
        return !list;
    SCOPED(history_builder) *builder = history_builder_new();
    bool ok = true;
    for (size_t i = 0; ok && i < json_array_size(list); i++) {
        const json_t *segments = json_object_get(json_array_get(list, i), "segments");
        ok = json_is_array(segments);
        for (size_t j = 0; ok && j < json_array_size(segments); j++)
            ok = decode_segment(scope, json_array_get(segments, j), builder);
        g_ptr_array_add(scope->histories, (void *)history_builder_finish(builder, snapshot));
    }
    return ok;
}

/* A row may share a list with its base if nothing modifies that list later, but `mpiwhy queues` adds to the
 * unexpected messages. Nested lists are not shared either, because their rows must be counted. */
static bool may_share(const struct schema_field *field)
{
    for (const struct schema_field *inner = field->schema->fields; inner->key; inner++)
        if (inner->kind == FIELD_ROWS)
            return false;
    return field->offset != offsetof(struct rank, queues.of[mqs_unexpected_messages].entries);
}

static bool decode_rows(struct field_scope *scope, const struct schema_field *field, const json_t *json,
                        const void *base_row, void *ret)
{
    struct row_list base = field_list(field, base_row);
    if (json ? !json_is_array(json) : !base.exists)
        return !json || json_is_null(json);
    size_t count = json ? json_array_size(json) : base.len;
    const struct schema *schema = field->schema;
    if (!decode_count_rows(scope, count))
        return false;
    if (!json && may_share(field)) {
        void *list = *(void *const *)((const char *)base_row + field->offset);
        *(void **)ret = field->is_packed ? (void *)recorder_table_ref(list) : g_array_ref(list);
        return true;
    }
    struct row_list rows = field_new_list(field, count, ret);
    for (size_t i = 0; i < count; i++)
        if (!decode_fields(scope, schema, json_array_get(json, i), schema_row(schema, base, i),
                           schema_row(schema, rows, i)))
            return false;
    return true;
}

static bool decode_field(struct field_scope *scope, const struct schema_field *field, const json_t *json,
                         const void *base, void *ret)
{
    if (field->kind == FIELD_ROWS)
        return decode_rows(scope, field, json, base, ret);
    if (json)
        return decode_value(scope, field, json, ret);
    if (!base)
        return field->kind != FIELD_ENUM || field->is_optional;
    memcpy(ret, (const char *)base + field->offset, field->size);
    if (field->kind == FIELD_DATA && *(GBytes **)ret)
        g_bytes_ref(*(GBytes **)ret);
    return true;
}

bool decode_fields(struct field_scope *scope, const struct schema *schema, const json_t *object,
                   const void *base, void *row)
{
    if (object && !json_is_object(object))
        return false;
    bool has_keys = json_object_size(object) > 0;
    for (const struct schema_field *field = schema->fields; field->key; field++) {
        if (!field->is_wire_only &&
            !decode_field(scope, field, has_keys ? json_object_get(object, field->key) : NULL, base,
                          (char *)row + field->offset)) {
            scope->bad_key = scope->bad_key ?: field->key;
            return false;
        }
    }
    return true;
}
