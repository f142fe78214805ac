/* Symbols by name. A library may have 100,000 and be asked for a dozen, so the index is made to be built
 * quickly, which a GHashTable is not. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct symbol_index;

/* `capacity` is the most symbols that will be added. */
struct symbol_index *symbol_index_new(size_t capacity);
void symbol_index_free(struct symbol_index *index);

/* The name must outlive the index. */
void symbol_index_add(struct symbol_index *index, const char *name, uint64_t address, bool is_local);

/* Of several symbols with one name, gives the last global one, or else the first local one. */
bool symbol_index_find(const struct symbol_index *index, const char *name, uint64_t *ret);
