/* The tree of call paths that mpir/path_protocol.h describes. These functions need the lock, unless a comment
 * says otherwise. */
#pragma once

#include "mpir/path_protocol.h"
#include "mpir/recorder/compiler.h"

#include <link.h>

/* `recorded_paths` is a hidden alias of the exported symbol. */
extern HIDDEN struct recorded_paths recorded_paths;

/* There is always an unused node at the end. */
extern HIDDEN struct path_node path_nodes[PATH_MAX_NODES + 1];

enum { PATH_INDEX_BITS = 15, PATH_INDEX_SLOTS = 1 << PATH_INDEX_BITS };

/* A hash table of the nodes, by parent and key. */
extern HIDDEN uint16_t path_index[PATH_INDEX_SLOTS];

static inline size_t path_tree_slot(size_t parent, uint64_t key)
{
    size_t slot = (key + (parent << 40)) * 0x9e3779b97f4a7c15U >> (64 - PATH_INDEX_BITS);
    for (size_t id;
         id = path_index[slot], UNLIKELY(path_nodes[id].key != key || path_nodes[id].parent != parent) && id;)
        slot = (slot + 1) % PATH_INDEX_SLOTS;
    return slot;
}

/* Returns 0 if there is no such node. The key must not be 0. The nodes of a new path are added in a row, so
 * the child is usually the next one. */
static inline size_t path_tree_find(size_t parent, uint64_t key)
{
    const struct path_node *next = &path_nodes[parent + 1];
    return LIKELY(next->key == key && next->parent == parent) ? parent + 1
                                                              : path_index[path_tree_slot(parent, key)];
}

/* These two return 0 when there is no room. Equal texts are stored once. */
size_t path_tree_add(size_t parent, struct path_node node);
uint16_t path_tree_add_text(const char *text);

/* Call it for each library that is loaded. Paths through one that was there before become unknown. It needs
 * no lock. */
void path_tree_note_library(const struct dl_phdr_info *library);
