/* The functions of schema.h, which walk the tables in schema.c and schema_record.c. */
#include "snapshot/schema.h"

static uint64_t hash_schema(const struct schema *schema)
{
    uint64_t hash = RECORD_VERSION;
    for (const struct schema_field *field = schema->fields; field->key; field++) {
        hash = record_hash(hash ^ g_str_hash(field->key)) ^ field->kind ^ field->size << 8;
        for (const struct value_name *name = field->names; name && name->name; name++)
            hash = record_hash(hash ^ g_str_hash(name->name)) ^ (uint32_t)name->value;
        if (field->schema)
            hash = record_hash(hash) ^ hash_schema(field->schema);
    }
    return hash;
}

uint64_t schema_fingerprint(void)
{
    return record_hash(hash_schema(&rank_schema)) ^ hash_schema(&location_schema);
}

struct row_list field_new_list(const struct schema_field *field, size_t count, void *value)
{
    const struct schema *schema = field->schema;
    if (field->is_packed)
        *(struct recorder_table **)value = recorder_table_new(count, schema->size);
    else
        *(GArray **)value = g_array_set_size(
            schema->new_rows ? schema->new_rows() : g_array_new(FALSE, TRUE, schema->size), count);
    return field_list(field, (char *)value - field->offset);
}

bool schema_visit(const struct schema *schema, const void *row, field_visitor *visit, void *data)
{
    for (const struct schema_field *field = schema->fields; field->key; field++) {
        struct row_list rows = field->kind == FIELD_ROWS ? field_list(field, row) : (struct row_list){ 0 };
        for (size_t i = 0; i < rows.len; i++)
            if (!schema_visit(field->schema, schema_row(field->schema, rows, i), visit, data))
                return false;
        if (!visit(field, (char *)row + field->offset, data))
            return false;
    }
    return true;
}
