#include "snapshot/schema.h"

static uint64_t hash_shape(const struct shape *shape)
{
    uint64_t hash = RECORD_VERSION;
    for (const struct field *field = shape->fields; field->key; field++) {
        hash = record_hash(hash ^ g_str_hash(field->key)) ^ field->kind ^ field->size << 8;
        for (const struct value_name *name = field->names; name && name->name; name++)
            hash = record_hash(hash ^ g_str_hash(name->name)) ^ (uint32_t)name->value;
        if (field->shape)
            hash = record_hash(hash) ^ hash_shape(field->shape);
    }
    return hash;
}

uint64_t schema_fingerprint(void)
{
    return record_hash(hash_shape(&rank_shape)) ^ hash_shape(&place_shape);
}

struct list field_new_list(const struct field *field, size_t count, void *value)
{
    const struct shape *shape = field->shape;
    if (field->is_packed)
        *(struct rows **)value = rows_new(count, shape->size);
    else
        *(GArray **)value = g_array_set_size(
            shape->new_rows ? shape->new_rows() : g_array_new(FALSE, TRUE, shape->size), count);
    return field_list(field, (char *)value - field->offset);
}

bool shape_allows(const struct shape *shape, const void *row, int job_size)
{
    for (const struct field *field = shape->fields; field->key; field++) {
        struct list rows = field->kind == FIELD_ROWS ? field_list(field, row) : (struct list){ 0 };
        for (size_t i = 0; i < rows.len; i++)
            if (!shape_allows(field->shape, shape_row(field->shape, rows, i), job_size))
                return false;
        if (field->size == sizeof(int32_t) &&
            !field_allows(field, *(const int32_t *)((const char *)row + field->offset), job_size))
            return false;
    }
    return true;
}
