#include "target/symbol_index.h"

struct indexed_symbol {
    const char *name;
    uint64_t address;
    uint32_t earlier; /* in its chain. Symbols are numbered from 1, so 0 ends a chain */
    bool is_local;
};

struct symbol_index {
    uint32_t *chains; /* the last symbol of each */
    uint32_t count, capacity;
    struct indexed_symbol symbols[];
};

/* The ends and the middle of a name tell it from most others. */
static uint32_t *chain_of(const struct symbol_index *index, const char *name)
{
    size_t length = strlen(name);
    uint64_t head = 0, middle = 0, tail = 0;
    if (length < sizeof head)
        return &index->chains[g_str_hash(name) % (index->capacity + 1)];
    memcpy(&head, name, sizeof head);
    memcpy(&middle, name + (length - sizeof middle) / 2, sizeof middle);
    memcpy(&tail, name + length - sizeof tail, sizeof tail);
    uint32_t hash = (head * 31 + middle * 7 + tail + length) * UINT64_C(0x9e3779b97f4a7c15) >> 32;
    return &index->chains[hash % (index->capacity + 1)];
}

struct symbol_index *symbol_index_new(size_t capacity)
{
    capacity = MIN(capacity, INT32_MAX);
    struct symbol_index *index = g_malloc(sizeof *index + capacity * sizeof index->symbols[0]);
    *index = (struct symbol_index){ g_new0(uint32_t, capacity + 1), 0, capacity };
    return index;
}

void symbol_index_free(struct symbol_index *index)
{
    g_free(index->chains);
    g_free(index);
}

void symbol_index_add(struct symbol_index *index, const char *name, uint64_t address, bool is_local)
{
    if (index->count == index->capacity)
        return;
    uint32_t *chain = chain_of(index, name);
    index->symbols[index->count] = (struct indexed_symbol){ name, address, *chain, is_local };
    *chain = ++index->count;
}

bool symbol_index_find(const struct symbol_index *index, const char *name, uint64_t *ret)
{
    const struct indexed_symbol *found = NULL;
    for (uint32_t number = *chain_of(index, name); number && (!found || found->is_local);) {
        const struct indexed_symbol *symbol = &index->symbols[number - 1];
        found = g_str_equal(symbol->name, name) ? symbol : found;
        number = symbol->earlier;
    }
    if (found)
        *ret = found->address;
    return found;
}
