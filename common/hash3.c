#include "common/hash3.h"

#include "mqd/record.h"

#include <string.h>

enum { KEY_BYTES = 3 * sizeof(uint64_t) };

static guint hash_key(const void *data)
{
    const uint64_t *key = data;
    return (guint)record_hash(record_hash(record_hash(key[0]) + key[1]) + key[2]);
}

static gboolean keys_equal(const void *left, const void *right)
{
    return memcmp(left, right, KEY_BYTES) == 0;
}

GHashTable *hash3_new(GDestroyNotify free_value)
{
    return g_hash_table_new_full(hash_key, keys_equal, g_free, free_value);
}

void hash3_set(GHashTable *table, uint64_t first, int64_t second, int64_t third, void *value)
{
    const uint64_t key[] = { first, second, third };
    g_hash_table_insert(table, g_memdup2(key, KEY_BYTES), value);
}

void *hash3_get(GHashTable *table, uint64_t first, int64_t second, int64_t third)
{
    const uint64_t key[] = { first, second, third };
    return g_hash_table_lookup(table, key);
}
