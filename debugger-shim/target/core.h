/* A core file, from the kernel or from gcore. Its contents are untrusted. */
#pragma once

#include "target/maps.h"
#include "target/thread_copy.h"

enum { CORE_PAGE_BYTES = 4096, CORE_MAX_VDSO_BYTES = 1 << 20 };

struct core_thread {
    pid_t tid;
    struct registers registers;
    uint64_t pointer; /* %fs, where its thread-local storage is */
    uint64_t blocked_signals; /* gcore leaves it 0 */
};

/* A range of the process's memory, and our copy of its bytes. */
struct core_extent {
    uint64_t start;
    uint64_t size;
    const char *bytes;
};

struct core {
    const char *path; /* interned, as are the next two */
    const char *executable;
    const char *unread_reason; /* what the core lacks, or NULL */
    pid_t pid;
    pid_t parent_pid;
    uid_t uid;
    uid_t file_owner;
    struct timespec written;
    GStrv environment; /* as the process started with it */
    GArray *threads; /* of struct core_thread, the main thread first */
    GArray *maps; /* of struct mapping, by address: files and the vDSO. A path may end in " (deleted)" */

    GMappedFile *file;
    GArray *dumped; /* of struct core_extent, by address */
    GArray *constant; /* the same for read-only segments, which cores leave out and the binaries supply */
};

/* Whether the path is a regular file with the ELF header of a core. */
bool core_is_core_file(const char *path);

/* The error's message names the file. */
struct core *core_open(const char *path, GError **error);
void core_free(struct core *core);

/* Reads up to the first byte that the core lacks, and returns how many bytes were read. */
size_t core_read_some(const struct core *core, uint64_t address, void *buffer, size_t size);

/* The bytes must outlast the core. */
void core_add_extent(GArray *extents, struct core_extent extent);
