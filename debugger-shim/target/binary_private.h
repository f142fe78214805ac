/* The fields of struct binary, for target/ alone. Each table is built when it is first needed. */
#pragma once

#include "target/binary.h"

#include <elfutils/libdwfl.h>

struct file_id {
    uint64_t device;
    uint64_t inode;
};

struct binary {
    struct file_id id;
    const char *path;
    enum code_owner owner;
    bool keeps_queues; /* its types and private symbols may describe message queues */
    bool searched_for_mpi;
    int fd; /* -1 for an image that was copied from memory */
    struct timespec modified;
    void *image;
    Elf *elf;

    Dwfl *dwfl;
    Dwfl_Module *module;
    Dwarf *dwarf;
    Dwarf_Addr dwarf_bias; /* add it to DWARF's addresses to get the file's */

    struct symbol_index *symbols;
    struct symbol_index *debug_symbols; /* from the separate debug file */
    bool has_found_tables; /* the next four are set */
    bool has_symtab;
    Elf_Data *gnu_hash, *dynamic_symbols; /* NULL for none */
    size_t dynamic_names; /* the section of their strings */
    struct symbol_index *exported_symbols; /* the dynamic symbols, if there is no gnu_hash */
    GArray *functions; /* sorted by address, once many have been looked up */
    GHashTable *function_names; /* the addresses that were looked up before that, to a name or NULL */

    Dwarf_CFI *cfi;
    GHashTable *frame_rules; /* address to Dwarf_Frame */
    Elf_Data *function_index; /* .eh_frame_hdr */
    uint64_t function_index_address;

    GData *attachments;

    GArray *unit_ranges;
    GHashTable *locations; /* address to a GArray of struct source_location */

    GHashTable *type_names; /* typedefs and enumerators, to struct type */
    GHashTable *type_tags;
};

struct binary_cache {
    GHashTable *binaries; /* by struct file_id. An open file keeps its inode from being used again */
    GHashTable *lookups; /* by a list of binaries, as GBytes */
};

struct binary *binary_cache_find(struct binary_cache *cache, struct file_id id);

/* These take over `fd` or `image`, and give NULL for anything but an ELF file of this machine. */
struct binary *binary_cache_add_file(struct binary_cache *cache, struct file_id id, const char *path, int fd);
struct binary *binary_cache_add_image(struct binary_cache *cache, struct file_id id, const char *path,
                                      void *image, size_t size);

/* The file's own bytes at an ELF address, or NULL unless it has them all. */
const char *binary_bytes_at(const struct binary *binary, uint64_t address, size_t size);

/* From the file, a separate debug file or debuginfod. NULL when there is none. */
Dwarf *binary_dwarf(struct binary *binary);

/* Sets `owner` and `keeps_queues` from the file's name. */
void binary_classify(struct binary *binary);
