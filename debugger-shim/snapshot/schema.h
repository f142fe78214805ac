/* Describes each struct of a snapshot field by field. The file format, the wire format and validation are all
 * driven by these tables. docs/reference/snapshot-format.md documents the file format.
 *
 * Every later release must open today's files, so no key or name may be changed or removed. Leaving out a new
 * key must mean what older files meant. A change that an older reader must not overlook raises the
 * version. */
#pragma once

#include "snapshot/snapshot.h"

#define SNAPSHOT_VERSION_KEY "mpiwhy_snapshot"

enum {
    SNAPSHOT_VERSION = 2,
    SNAPSHOT_MAX_RANKS = 1 << 22,
    SNAPSHOT_MAX_ROWS = 1 << 26, /* locations, frames and the rows of all lists */
    SNAPSHOT_MAX_ROWS_PER_BYTE = 2, /* or a small file could fill memory by leaving its lists out */
    SNAPSHOT_MAX_AWAITED = 1 << 23, /* members of groups that ranks wait in, beyond one per row */
    SNAPSHOT_MAX_FRAMES = 1 << 13, /* of one stack */
    SNAPSHOT_MAX_OBJECT_BYTES = 1 << 28,
};

/* Readers that hold numbers as doubles would round a larger number, so it is saved as a string. */
#define MAX_JSON_INTEGER ((int64_t)1 << 53)

enum field_kind {
    FIELD_BOOL,
    FIELD_INT, /* int32_t, and not negative */
    FIELD_SIGNED, /* int32_t */
    FIELD_RANK, /* int32_t: an index into the process table, or one of `names` */
    FIELD_SIZE, /* int64_t */
    FIELD_COUNT, /* uint64_t */
    FIELD_HASH, /* uint64_t, in hex */
    FIELD_ENUM, /* saved as one of `names` */
    FIELD_FLAGS, /* uint32_t */
    FIELD_LETTER, /* one char */
    FIELD_TEXT, /* an interned string, or NULL */
    FIELD_CHARS, /* an array of char */
    FIELD_DATA, /* GBytes, or NULL */
    FIELD_SITE, /* uint64_t: an index into the snapshot's locations */
    FIELD_STACK, /* a pointer to an interned struct stack, or NULL */
    FIELD_HISTORY, /* a pointer to an interned struct history, or NULL */
    FIELD_ROWS, /* a list of `schema`, or NULL */
};

enum { SCHEMA_MAX_ROW_BYTES = 1024, SCHEMA_MAX_FIELDS = 63 };

/* Arrays of names and of fields end with a zeroed element. */
struct value_name {
    const char *name;
    int32_t value;
};

struct schema_field {
    const char *key;
    enum field_kind kind;
    size_t offset, size;
    const struct value_name *names;
    const struct schema *schema;
    bool is_peer; /* it may be an unresolved peer, below RECORD_NONE, until intercomm_records_join() */
    bool is_optional; /* an enum that older files lack, so it may be left out and is then 0 */
    bool is_packed; /* the list is a struct recorder_table, and not a GArray */
    bool
        is_wire_only; /* only intercomm_records_join() and the watcher need it, so it is not saved in files */
    bool is_shared; /* a packed list that is never modified, so ranks may share it */
};

struct schema {
    size_t size;
    const struct schema_field *fields;
    unsigned field_count;
    GArray *(*new_rows)(void); /* for rows that own something; else NULL */
};

extern const struct schema snapshot_schema, location_schema, rank_schema;

/* Returns a hash that differs between builds whose schemas differ. */
uint64_t schema_fingerprint(void);

/* Calls `visit` on every field of the row and of the rows in its lists. Stops if that returns false. */
typedef bool field_visitor(const struct schema_field *field, void *value, void *data);
bool schema_visit(const struct schema *schema, const void *row, field_visitor *visit, void *data);

/* A view of a GArray or of a struct recorder_table. */
struct row_list {
    bool exists;
    size_t len;
    char *data;
};

/* Stores a new list of `count` zeroed rows in `value`. */
struct row_list field_new_list(const struct schema_field *field, size_t count, void *value);

static inline bool field_owns_memory(const struct schema_field *field)
{
    return field->kind == FIELD_ROWS || field->kind == FIELD_DATA;
}

/* The field must be a number of 1, 4 or 8 bytes. */
static inline uint64_t field_number(const struct schema_field *field, const void *value)
{
    if (field->size == sizeof(uint64_t))
        return *(const uint64_t *)value;
    return field->size == 1 ? *(const uint8_t *)value : *(const int32_t *)value;
}

/* Returns NULL if the field has no name for that number. */
static inline const char *field_name_of(const struct schema_field *field, int32_t number)
{
    for (const struct value_name *name = field->names; name && name->name; name++)
        if (name->value == number)
            return name->name;
    return NULL;
}

/* Returns whether the number is valid for the field, which must have 4 bytes. */
static inline bool field_allows(const struct schema_field *field, int32_t number, int job_size)
{
    if (field->kind == FIELD_ENUM)
        return field_name_of(field, number);
    if (field->kind != FIELD_RANK && field->kind != FIELD_INT)
        return true;
    if (number < 0)
        return field->is_peer || field_name_of(field, number);
    return field->kind == FIELD_INT || number < job_size;
}

static inline void field_set_number(const struct schema_field *field, void *value, uint64_t number)
{
    if (field->size == sizeof(uint64_t))
        *(uint64_t *)value = number;
    else if (field->size == 1)
        *(uint8_t *)value = (uint8_t)number;
    else
        *(uint32_t *)value = (uint32_t)number;
}

/* `row` is the struct that contains the field, or NULL. */
static inline struct row_list field_list(const struct schema_field *field, const void *row)
{
    void *list = row ? *(void *const *)((const char *)row + field->offset) : NULL;
    if (!list)
        return (struct row_list){ 0 };
    return field->is_packed ? (struct row_list){ true, ((struct recorder_table *)list)->len,
                                                 ((struct recorder_table *)list)->data }
                            : (struct row_list){ true, ((GArray *)list)->len, ((GArray *)list)->data };
}

static inline void *schema_row(const struct schema *schema, struct row_list rows, size_t index)
{
    return index < rows.len ? rows.data + index * schema->size : NULL;
}
