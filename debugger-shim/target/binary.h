/* One ELF file, parsed once however many ranks map it. */
#pragma once

#include "common/cleanup.h"

#include <elf.h>
#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

struct binary;
struct binary_cache;

struct binary_cache *binary_cache_new(void);
void binary_cache_free(struct binary_cache *cache);
DEFINE_SCOPED(binary_cache)

/* Whether one of the cached files has been overwritten in place, as `cp` does. */
bool binary_cache_is_stale(const struct binary_cache *cache);

enum code_owner {
    OWNER_PROGRAM, /* the user's code, and any library that is none of the below */
    OWNER_SYSTEM, /* libc, the loader, the vDSO, compilers' run-times, and utilities such as libevent */
    OWNER_MPI, /* the MPI library, its language bindings, its plug-ins and its transports */
    OWNER_RECORDER,
};

/* The path by which the process mapped the file, which may since have been deleted or replaced. Interned. */
const char *binary_path(const struct binary *binary);
enum code_owner binary_owner(const struct binary *binary);

/* When its file was last written, in ns since 1970. 0 for an image that was copied from memory. */
uint64_t binary_mtime_ns(const struct binary *binary);

const Elf64_Phdr *binary_segments(const struct binary *binary, size_t *count_ret);

/* A place for tables that higher layers build from the binary. They are freed with it. */
GData **binary_attachments(struct binary *binary);

/* Opens a file by its path. NULL for anything but an ELF file of this architecture. */
struct binary *binary_open(struct binary_cache *cache, const char *path);

/* An instruction's address in a form that is the same in every process. For a caller's frame it lies inside
 * the call instruction. */
struct code_address {
    struct binary *binary;
    uint64_t offset; /* the address as the ELF file gives it, or the raw address without a binary */
};
