#include "mpir/recorder/paths/path_tree.h"

#include <string.h>

_Static_assert(PATH_MAX_NODES < (int)PATH_INDEX_SLOTS && PATH_MAX_NODES <= (int)PATH_REPEAT,
               "every id must fit");

/* Only the pages that are used take memory. */
struct path_node path_nodes[PATH_MAX_NODES + 1];
uint16_t path_index[PATH_INDEX_SLOTS];
static char texts[PATH_TEXT_BYTES];

struct recorded_paths recorded_paths = {
    .nodes = (uintptr_t)path_nodes, .texts = (uintptr_t)texts, .node_count = 1, .text_bytes = 1
};

extern EXPORTED struct recorded_paths mpiwhy_paths_1 __attribute__((alias("recorded_paths")));

size_t path_tree_add(size_t parent, struct path_node node)
{
    size_t id = recorded_paths.node_count;
    if (id == PATH_MAX_NODES)
        return 0;
    node.parent = parent;
    path_index[path_tree_slot(parent, node.key)] = id;
    path_nodes[id] = node;
    fence_for_readers();
    recorded_paths.node_count++;
    return id;
}

uint16_t path_tree_add_text(const char *text)
{
    size_t size = strlen(text) + 1, used = recorded_paths.text_bytes;
    const char *known = memmem(texts + 1, used - 1, text, size);
    if (known)
        return known - texts;
    if (size > sizeof texts - used)
        return 0;
    memcpy(texts + used, text, size);
    fence_for_readers();
    recorded_paths.text_bytes += size;
    return used;
}

void path_tree_note_library(const struct dl_phdr_info *library)
{
    size_t count = __atomic_load_n(&recorded_paths.node_count, __ATOMIC_ACQUIRE);
    for (const Elf64_Phdr *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        uintptr_t start = library->dlpi_addr + part->p_vaddr;
        for (size_t id = 1; part->p_type == PT_LOAD && id < count; id++)
            if (path_nodes[id].kind < PATH_CALL && path_nodes[id].key - 1 - start < part->p_memsz)
                __atomic_store_n(&path_nodes[id].key, 0, __ATOMIC_RELAXED);
    }
}
