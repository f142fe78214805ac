/* Writes a node's ranks in the format that wire.h describes. */
#include "snapshot/history.h"
#include "snapshot/schema.h"
#include "snapshot/wire.h"

#include <string.h>

/* Each table numbers, from 1, the items that have already been written out. */
struct wire_writer {
    const struct snapshot *snapshot;
    GString *out;
    GHashTable *texts, *locations, *stacks, *histories;
};

static void put_row(struct wire_writer *writer, const struct schema *schema, const void *row,
                    const void *base);

static void put_number(struct wire_writer *writer, uint64_t number)
{
    for (; number >= 0x80; number >>= 7)
        g_string_append_c(writer->out, (char)(number | 0x80));
    g_string_append_c(writer->out, (char)number);
}

static void put_bytes(struct wire_writer *writer, const void *bytes, size_t size)
{
    put_number(writer, size);
    g_string_append_len(writer->out, bytes, (gssize)size);
}

/* Returns whether the item is new, in which case the caller writes it out. */
static bool put_reference(struct wire_writer *writer, GHashTable *numbers, const void *item)
{
    guint number = GPOINTER_TO_UINT(g_hash_table_lookup(numbers, item));
    bool is_new = item && !number;
    if (is_new) {
        number = g_hash_table_size(numbers) + 1;
        g_hash_table_insert(numbers, (void *)item, GUINT_TO_POINTER(number));
    }
    put_number(writer, number);
    return is_new;
}

static void put_text(struct wire_writer *writer, const char *text)
{
    if (put_reference(writer, writer->texts, text))
        put_bytes(writer, text, strlen(text));
}

static void put_location(struct wire_writer *writer, const struct location *location)
{
    if (put_reference(writer, writer->locations, location))
        put_row(writer, &location_schema, location, NULL);
}

static void put_stack(struct wire_writer *writer, const struct stack *stack)
{
    if (!put_reference(writer, writer->stacks, stack))
        return;
    put_number(writer, stack->is_complete);
    put_number(writer, stack->depth);
    for (size_t i = 0; i < stack->depth; i++)
        put_location(writer, stack->frames[i]);
}

static void put_history(struct wire_writer *writer, const struct history *history)
{
    if (!put_reference(writer, writer->histories, history))
        return;
    put_number(writer, history->len);
    for (const struct history_segment *segment = history->segments;
         segment < history->segments + history->len; segment++) {
        put_number(writer, segment->calls);
        put_number(writer, segment->period);
        for (size_t i = 0; i < segment->period; i++)
            put_stack(writer, segment->pattern[i]);
    }
}

static bool lists_equal(const struct schema *schema, struct row_list a, struct row_list b)
{
    return b.exists && a.len == b.len && (a.len == 0 || memcmp(a.data, b.data, a.len * schema->size) == 0);
}

/* The length is written plus one, because 0 means that the list equals the base's. */
static void put_list(struct wire_writer *writer, const struct schema_field *field, struct row_list rows,
                     struct row_list base)
{
    bool shares = field->is_shared && lists_equal(field->schema, rows, base);
    put_number(writer, shares ? 0 : rows.len + 1);
    for (size_t i = 0; !shares && i < rows.len; i++)
        put_row(writer, field->schema, schema_row(field->schema, rows, i),
                schema_row(field->schema, base, i) ?: schema_row(field->schema, rows, i - 1));
}

static void put_field(struct wire_writer *writer, const struct schema_field *field, const void *row,
                      const void *base)
{
    const void *value = (const char *)row + field->offset;
    switch (field->kind) {
    case FIELD_TEXT:
        put_text(writer, *(const char *const *)value);
        break;
    case FIELD_CHARS:
        put_bytes(writer, value, strnlen(value, field->size - 1));
        break;
    case FIELD_DATA: {
        GBytes *data = *(GBytes *const *)value;
        put_bytes(writer, g_bytes_get_data(data, NULL), g_bytes_get_size(data));
        break;
    }
    case FIELD_SITE:
        put_location(writer, snapshot_location(writer->snapshot, *(const uint64_t *)value));
        break;
    case FIELD_STACK:
        put_stack(writer, *(const struct stack *const *)value);
        break;
    case FIELD_HISTORY:
        put_history(writer, *(const struct history *const *)value);
        break;
    case FIELD_ROWS:
        put_list(writer, field, field_list(field, row), field_list(field, base));
        break;
    default: {
        uint64_t change =
            field_number(field, value) - field_number(field, (const char *)base + field->offset);
        put_number(writer, change << 1 ^ -(change >> 63)); /* zigzag, so that a small decrease is short */
    }
    }
}

static void put_row(struct wire_writer *writer, const struct schema *schema, const void *row,
                    const void *base)
{
    static const char zeros[SCHEMA_MAX_ROW_BYTES] __attribute__((aligned(8)));
    uint64_t mask = 0;
    for (const struct schema_field *field = schema->fields; field->key; field++) {
        const char *usual = base && !field_owns_memory(field) ? base : zeros;
        if (memcmp((const char *)row + field->offset, usual + field->offset, field->size) != 0)
            mask |= (uint64_t)1 << (field - schema->fields);
    }
    put_number(writer, mask);
    for (; mask; mask &= mask - 1)
        put_field(writer, &schema->fields[__builtin_ctzll(mask)], row, base ?: zeros);
}

GBytes *wire_encode(const struct snapshot *snapshot, const rankset *ranks, int size)
{
    g_autoptr(GHashTable) texts = g_hash_table_new(NULL, NULL), locations = g_hash_table_new(NULL, NULL),
                          stacks = g_hash_table_new(NULL, NULL), histories = g_hash_table_new(NULL, NULL);
    struct wire_writer writer = { snapshot, g_string_new(NULL), texts, locations, stacks, histories };
    put_number(&writer, schema_fingerprint());
    put_number(&writer, size);
    put_number(&writer, rankset_size(ranks));
    bool is_subset = snapshot_size(snapshot) < size;
    int last = -1, count = 0;
    const struct rank *base = NULL;
    FOR_EACH_RANK (index, ranks) {
        const struct rank *rank = snapshot_rank(snapshot, is_subset ? count++ : index);
        put_number(&writer, index - last - 1);
        put_row(&writer, &rank_schema, rank, base);
        last = index;
        base = rank;
    }
    return g_string_free_to_bytes(writer.out);
}
