/* A core file, from the kernel or from gcore. Its contents are untrusted. */
#pragma once

#include "target/maps.h"
#include "target/thread_copy.h"

enum { CORE_PAGE_BYTES = 4096, CORE_MAX_VDSO_BYTES = 1 << 20 };

struct core_thread {
    pid_t tid;
    struct registers registers;
};

/* Memory of the process, and where we have it. */
struct core_extent {
    uint64_t start;
    uint64_t size;
    const char *bytes;
};

struct core {
    const char *path; /* interned, as are the next two */
    const char *executable;
    const char *gap; /* what it lacks, or NULL */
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
    GArray *constant; /* likewise: what cores leave out, because the binaries have it */
};

/* Whether a file begins as a core does. It reads only plain files. */
bool core_is_core_file(const char *path);

/* The error's message names the file. */
struct core *core_open(const char *path, GError **error);
void core_free(struct core *core);

/* Reads up to the first byte that is lacking. Returns how many bytes that gave. */
size_t core_read_some(const struct core *core, uint64_t address, void *buffer, size_t size);

/* The bytes must outlast the core. */
void core_add_extent(GArray *extents, struct core_extent extent);
