/* A hash table from three numbers to a pointer. */
#pragma once

#include <glib.h>
#include <stdint.h>

GHashTable *hash3_new(GDestroyNotify free_value);
void hash3_set(GHashTable *table, uint64_t first, int64_t second, int64_t third, void *value);
void *hash3_get(GHashTable *table, uint64_t first, int64_t second, int64_t third);
