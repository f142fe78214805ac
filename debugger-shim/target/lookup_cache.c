#include "target/lookup_cache.h"

#include "common/foreach.h"
#include "target/binary_private.h"
#include "target/symbols.h"

struct lookup_cache {
    GHashTable *symbols; /* name to struct found_symbol */
    GHashTable *types;
};

struct found_symbol {
    int module;
    uint64_t address;
};

struct lookup_cache *lookup_cache_get(struct binary_cache *cache, const GArray *modules)
{
    GByteArray *binaries = g_byte_array_new();
    FOR_EACH (const struct module, module, modules)
        g_byte_array_append(binaries, (const guint8 *)&module->binary, sizeof(void *));
    g_autoptr(GBytes) key = g_byte_array_free_to_bytes(binaries);
    struct lookup_cache *lookups = g_hash_table_lookup(cache->lookups, key);
    if (!lookups) {
        lookups = g_new(struct lookup_cache, 1);
        *lookups = (struct lookup_cache){ g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free),
                                          g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL) };
        g_hash_table_insert(cache->lookups, g_steal_pointer(&key), lookups);
    }
    return lookups;
}

void lookup_cache_free(void *data)
{
    struct lookup_cache *lookups = data;
    g_hash_table_unref(lookups->symbols);
    g_hash_table_unref(lookups->types);
    g_free(lookups);
}

static struct found_symbol search(const GArray *modules, const char *name)
{
    struct found_symbol found = { 0 };
    for (int stripped = 0; stripped < 2; stripped++) {
        for (found.module = 0; found.module < (int)modules->len; found.module++) {
            const struct module *module = &g_array_index(modules, struct module, found.module);
            if (stripped ? module->keeps_queues && symbols_find_stripped(module->binary, name, &found.address)
                         : symbols_find(module->binary, name, &found.address))
                return found;
        }
    }
    return (struct found_symbol){ .module = -1 };
}

int lookup_cache_find_symbol(struct lookup_cache *lookups, const GArray *modules, const char *name,
                             uint64_t *ret)
{
    struct found_symbol *found = g_hash_table_lookup(lookups->symbols, name);
    if (!found) {
        found = g_new(struct found_symbol, 1);
        *found = search(modules, name);
        g_hash_table_insert(lookups->symbols, g_strdup(name), found);
    }
    *ret = found->address;
    return found->module;
}

GHashTable *lookup_cache_types(struct lookup_cache *lookups)
{
    return lookups->types;
}
