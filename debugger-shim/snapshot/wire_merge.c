/* Reads a node's ranks, in the format that wire.h describes, into the job's snapshot. */
#include "common/error.h"
#include "snapshot/history.h"
#include "snapshot/schema.h"
#include "snapshot/validate.h"
#include "snapshot/wire.h"

#include <string.h>

/* After the first problem every number reads as 0, which ends each list and each row. */
struct wire_reader {
    const uint8_t *next, *end;
    const char *problem;
    struct snapshot *snapshot;
    GPtrArray *texts, *sites, *stacks, *histories; /* by their numbers in the part */
    size_t rows;
};

static void get_row(struct wire_reader *reader, const struct schema *schema, const void *base, void *row);

static void refuse(struct wire_reader *reader, const char *problem)
{
    reader->problem = reader->problem ?: problem;
    reader->next = reader->end;
}

static inline uint64_t get_number(struct wire_reader *reader)
{
    uint64_t number = 0;
    for (int shift = 0; shift < 64 && reader->next < reader->end; shift += 7) {
        uint8_t byte = *reader->next++;
        number |= (uint64_t)(byte & 0x7f) << shift;
        if (byte < 0x80)
            return number;
    }
    refuse(reader, "it is cut short");
    return 0;
}

/* Each item takes at least a byte, so a false count cannot allocate more than the part's size justifies. */
static size_t check_count(struct wire_reader *reader, uint64_t count, size_t max)
{
    if (count <= MIN(max, (size_t)(reader->end - reader->next)))
        return count;
    refuse(reader, "a length is out of range");
    return 0;
}

static const void *get_bytes(struct wire_reader *reader, size_t max, size_t *size_ret)
{
    *size_ret = check_count(reader, get_number(reader), max);
    reader->next += *size_ret;
    return reader->next - *size_ret;
}

static void *get_reference(struct wire_reader *reader, GPtrArray *known,
                           void *(*read_new)(struct wire_reader *))
{
    uint64_t number = get_number(reader);
    if (number == known->len)
        g_ptr_array_add(known, read_new(reader));
    if (number < known->len)
        return known->pdata[number];
    refuse(reader, "it refers to a string, location, stack or history that it does not contain");
    return NULL;
}

static void *read_new_text(struct wire_reader *reader)
{
    size_t length;
    const char *bytes = get_bytes(reader, SIZE_MAX, &length);
    g_autofree char *text = g_strndup(bytes, length);
    return (void *)g_intern_string(text);
}

static void *read_new_site(struct wire_reader *reader)
{
    struct location location = { 0 };
    get_row(reader, &location_schema, NULL, &location);
    return reader->problem ? NULL : GSIZE_TO_POINTER(snapshot_intern_location(reader->snapshot, location));
}

static uint64_t get_site(struct wire_reader *reader)
{
    return GPOINTER_TO_SIZE(get_reference(reader, reader->sites, read_new_site));
}

static void *read_new_stack(struct wire_reader *reader)
{
    bool is_complete = get_number(reader);
    size_t depth = check_count(reader, get_number(reader), SNAPSHOT_MAX_FRAMES);
    g_autoptr(GPtrArray) frames = g_ptr_array_sized_new(depth);
    bool has_frames = depth > 0;
    for (size_t i = 0; i < depth; i++) {
        g_ptr_array_add(frames, (void *)snapshot_location(reader->snapshot, get_site(reader)));
        has_frames &= frames->pdata[i] != NULL;
    }
    if (!has_frames)
        refuse(reader, "a stack lacks a frame");
    return has_frames ? (void *)snapshot_intern_stack(reader->snapshot,
                                                      (const struct location *const *)frames->pdata, depth,
                                                      is_complete)
                      : NULL;
}

static void *read_new_history(struct wire_reader *reader)
{
    SCOPED(history_builder) *builder = history_builder_new();
    for (size_t left = check_count(reader, get_number(reader), SNAPSHOT_MAX_ROWS); left > 0; left--) {
        uint64_t calls = get_number(reader);
        size_t period = check_count(reader, get_number(reader), SNAPSHOT_MAX_ROWS);
        g_autofree const struct stack **pattern = g_new(const struct stack *, period);
        for (size_t i = 0; i < period; i++)
            pattern[i] = get_reference(reader, reader->stacks, read_new_stack);
        if (!history_builder_add(builder, pattern, period, calls))
            refuse(reader, "a number is out of range");
    }
    return (void *)history_builder_finish(builder, reader->snapshot);
}

static void get_list(struct wire_reader *reader, const struct schema_field *field, const void *base_row,
                     void *value)
{
    struct row_list base = field_list(field, base_row);
    uint64_t length = get_number(reader);
    if (length == 0 && field->is_shared && base_row && base.exists) {
        *(struct recorder_table **)value =
            recorder_table_ref(*(struct recorder_table *const *)((const char *)base_row + field->offset));
        return;
    }
    const struct schema *schema = field->schema;
    struct row_list rows =
        field_new_list(field, check_count(reader, length - 1, SNAPSHOT_MAX_ROWS - reader->rows), value);
    reader->rows += rows.len;
    for (size_t i = 0; i < rows.len; i++)
        get_row(reader, schema, schema_row(schema, base, i) ?: schema_row(schema, rows, i - 1),
                schema_row(schema, rows, i));
}

/* Adds a difference in zigzag encoding to the value, which holds that of the base row. */
static void get_change(struct wire_reader *reader, const struct schema_field *field, void *value)
{
    uint64_t change = get_number(reader);
    field_set_number(field, value, field_number(field, value) + (change >> 1 ^ -(change & 1)));
    if (field->size == sizeof(uint64_t))
        return;
    int64_t number = (int64_t)field_number(field, value);
    if (field->kind == FIELD_BOOL)
        *(bool *)value = number != 0;
    else if (!field_allows(field, (int32_t)number, snapshot_size(reader->snapshot)))
        refuse(reader, "a number is out of range");
}

static void get_field(struct wire_reader *reader, const struct schema_field *field, const void *base,
                      void *value)
{
    size_t size;
    const void *bytes;
    switch (field->kind) {
    case FIELD_TEXT:
        *(const char **)value = get_reference(reader, reader->texts, read_new_text);
        break;
    case FIELD_CHARS:
        bytes = get_bytes(reader, field->size - 1, &size);
        memcpy(memset(value, 0, field->size), bytes, size);
        break;
    case FIELD_DATA:
        bytes = get_bytes(reader, SIZE_MAX, &size);
        *(GBytes **)value = g_bytes_new(bytes, size);
        break;
    case FIELD_SITE:
        *(uint64_t *)value = get_site(reader);
        break;
    case FIELD_STACK:
        *(const struct stack **)value = get_reference(reader, reader->stacks, read_new_stack);
        break;
    case FIELD_HISTORY:
        *(const struct history **)value = get_reference(reader, reader->histories, read_new_history);
        break;
    case FIELD_ROWS:
        get_list(reader, field, base, value);
        break;
    default:
        get_change(reader, field, value);
    }
}

/* `row` must be zeroed. */
static void get_row(struct wire_reader *reader, const struct schema *schema, const void *base, void *row)
{
    if (base)
        memcpy(row, base, schema->size);
    if (schema->new_rows)
        for (const struct schema_field *field = schema->fields; field->key; field++)
            if (field_owns_memory(field))
                *(void **)((char *)row + field->offset) = NULL;
    uint64_t mask = get_number(reader);
    if (mask >> schema->field_count)
        refuse(reader, "a row has too many fields");
    for (; mask && !reader->problem; mask &= mask - 1) {
        const struct schema_field *field = &schema->fields[__builtin_ctzll(mask)];
        get_field(reader, field, base, (char *)row + field->offset);
    }
}

static GArray *get_ranks(struct wire_reader *reader, GArray *indexes)
{
    int size = snapshot_size(reader->snapshot), last = -1;
    GArray *ranks = g_array_set_size(ranks_new(), check_count(reader, get_number(reader), size));
    FOR_EACH (struct rank, rank, ranks) {
        uint64_t skipped = get_number(reader);
        if (skipped >= (uint64_t)(size - last - 1))
            refuse(reader, "it has a rank that is outside the job");
        if (reader->problem)
            break;
        get_row(reader, &rank_schema, last < 0 ? NULL : rank - 1, rank);
        last += 1 + (int)skipped;
        g_array_append_val(indexes, last);
        const char *problem = reader->problem ?: validate_rank(rank, size);
        if (!problem && snapshot_rank(reader->snapshot, last)->presence == RANK_PRESENT &&
            snapshot_rank(reader->snapshot, last)->threads)
            problem = "it has a rank that was read already";
        if (problem)
            refuse(reader, problem);
    }
    return ranks;
}

static GPtrArray *references_new(void)
{
    GPtrArray *known = g_ptr_array_new();
    g_ptr_array_add(known, NULL);
    return known;
}

bool wire_merge(struct snapshot *into, GBytes *part, GError **error)
{
    g_autoptr(GPtrArray) texts = references_new(), sites = references_new(), stacks = references_new(),
                         histories = references_new();
    const uint8_t *bytes = g_bytes_get_data(part, NULL) ?: "";
    struct wire_reader reader = {
        bytes, bytes + g_bytes_get_size(part), NULL, into, texts, sites, stacks, histories, 0
    };
    if (get_number(&reader) != schema_fingerprint())
        refuse(&reader, "it comes from another version of mpiwhy");
    if (get_number(&reader) != (uint64_t)snapshot_size(into))
        refuse(&reader, "it is for a job of another size");
    g_autoptr(GArray) indexes = g_array_new(FALSE, FALSE, sizeof(int)), ranks = get_ranks(&reader, indexes);
    if (reader.next != reader.end)
        refuse(&reader, "it has extra bytes at its end");
    if (reader.problem) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "its reply cannot be used: %s", reader.problem);
        return false;
    }
    for (guint i = 0; i < ranks->len; i++) {
        struct rank *target = snapshot_rank(into, g_array_index(indexes, int, i)), replaced = *target;
        *target = g_array_index(ranks, struct rank, i);
        g_array_index(ranks, struct rank, i) = replaced;
    }
    return true;
}
