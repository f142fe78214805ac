/* Reads a loaded ELF file's dynamic tables from memory. The recorder links only libc, so it cannot use
 * libelf. Nothing here calls the loader, so it is safe within dl_iterate_phdr and before a library's
 * constructors. */
#pragma once

#include <link.h>
#include <stdbool.h>
#include <stdint.h>

struct elf_image {
    const struct dl_phdr_info *info;
    const Elf64_Sym *symbols;
    const char *names;
    const uint32_t *gnu_hash, *sysv_hash;
    struct relocations {
        const Elf64_Rela *rows;
        size_t first, count;
    } data, calls;
};

/* A reference to a symbol that the file does not define. */
struct import {
    const char *name;
    void **slot; /* for a call, lazy binding may not have filled it yet */
    bool is_weak, is_call;
};

/* The result lasts as long as `info`. */
struct elf_image elf_image_read(const struct dl_phdr_info *info);

/* Set `*position` to 0 before the first call. Returns false at the end. */
bool elf_image_next_import(const struct elf_image *image, size_t *position, struct import *ret);

bool elf_image_defines(const struct elf_image *image, const char *name);

/* Returns false if the slot cannot be written. */
bool elf_image_set_slot(const struct elf_image *image, void **slot, void *value);
