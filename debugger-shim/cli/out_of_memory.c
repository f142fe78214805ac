#include "cli/out_of_memory.h"

#include "common/procfs.h"
#include "inspect/exit_status.h"
#include "snapshot/file.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/sysinfo.h>
#include <unistd.h>

#define EXPORTED __attribute__((visibility("default"), used))

enum { STACK_BYTES = 1 << 20 };

static bool allows_failures;

void out_of_memory_allow(void)
{
    allows_failures = true;
}

/* ASan brings its own malloc, and reserves terabytes that any limit on our data would count. */
#ifdef __SANITIZE_ADDRESS__
#define HAS_ASAN true
#else
#define HAS_ASAN false

static void *exit_if_failed(void *block, size_t size)
{
    static const char message[] = "mpiwhy: this needs more memory than there is; raise the limit, or use a "
                                  "larger machine\n";
    if (block || size == 0 || allows_failures)
        return block;
    snapshot_remove_temp_file();
    (void)!write(STDERR_FILENO, message, sizeof message - 1);
    _exit(EXIT_ERROR);
}

/* The user may have preloaded another allocator. Returns NULL while dlsym() itself allocates, which it can
 * cope with. */
static void *next_function(void **cached, const char *name)
{
    static __thread volatile bool is_finding;
    if (!*cached && !is_finding) {
        is_finding = true;
        *cached = dlsym(RTLD_NEXT, name);
        is_finding = false;
    }
    return *cached;
}

#define NEXT(function) \
    ({ \
        static void *cached; \
        (typeof(&(function)))next_function(&cached, #function); \
    })

// NOLINTBEGIN(readability-inconsistent-declaration-parameter-name)
EXPORTED void *malloc(size_t size)
{
    typeof(&malloc) next = NEXT(malloc);
    return next ? exit_if_failed(next(size), size) : NULL;
}

EXPORTED void *calloc(size_t count, size_t size)
{
    typeof(&calloc) next = NEXT(calloc);
    return next ? exit_if_failed(next(count, size), count && size) : NULL;
}

EXPORTED void *realloc(void *block, size_t size)
{
    typeof(&realloc) next = NEXT(realloc);
    return next ? exit_if_failed(next(block, size), size) : NULL;
}

/* GLib before 2.76 takes its small blocks from this. */
EXPORTED int posix_memalign(void **ret, size_t alignment, size_t size)
{
    typeof(&posix_memalign) next = NEXT(posix_memalign);
    int failure = next ? next(ret, alignment, size) : ENOMEM;
    if (failure == ENOMEM)
        exit_if_failed(NULL, size);
    return failure;
}
// NOLINTEND(readability-inconsistent-declaration-parameter-name)
#endif

static G_GNUC_NO_INLINE void touch_stack(void)
{
    volatile char stack[STACK_BYTES];
    stack[0] = 0;
    (void)stack[0];
}

void out_of_memory_reserve_stack(void)
{
    struct rlimit limit;
    if (getrlimit(RLIMIT_STACK, &limit) != 0 || limit.rlim_cur < (rlim_t)2 * STACK_BYTES)
        return;
    g_free(g_malloc((size_t)2 * STACK_BYTES));
    touch_stack();
}

/* Returns the number after `label` in a file of the directory, or else `otherwise`. */
static guint64 read_number(const char *directory, const char *name, const char *label, guint64 otherwise)
{
    g_autofree char *path = g_build_filename(directory, name, NULL), *text = NULL;
    const char *found = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    return found && g_ascii_isdigit(found[strlen(label)]) ? g_ascii_strtoull(found + strlen(label), NULL, 10)
                                                          : otherwise;
}

/* Returns the least free memory in a cgroup and its ancestors. Cached files can be dropped, so they do not
 * count as used. */
static guint64 cgroup_free_bytes(const char *root, const char *group, const char *limit_name,
                                 const char *used_label)
{
    guint64 least = G_MAXINT64;
    g_autofree char *directory = g_strconcat(root, group, NULL);
    for (; strlen(directory) >= strlen(root); *strrchr(directory, '/') = '\0') {
        guint64 limit = read_number(directory, limit_name, "", G_MAXINT64);
        guint64 used = read_number(directory, "memory.stat", used_label, 0);
        least = MIN(least, limit - MIN(limit, used));
    }
    return least;
}

void out_of_memory_apply_cgroup_limit(void)
{
    enum { SHARE_FOR_THE_KERNEL = 16 };
    g_autofree char *text = procfs_read(getpid(), "cgroup");
    struct rlimit limit;
    struct sysinfo machine;
    if (HAS_ASAN || !text || getrlimit(RLIMIT_DATA, &limit) != 0 || sysinfo(&machine) != 0)
        return;
    guint64 free_bytes = (guint64)machine.totalram * machine.mem_unit;
    g_auto(GStrv) lines = g_strsplit(text, "\n", -1);
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        guint64 in_group = free_bytes;
        if (g_strv_length(parts) == 3 && !*parts[1])
            in_group = cgroup_free_bytes("/sys/fs/cgroup", parts[2], "memory.max", "anon ");
        else if (g_strv_length(parts) == 3 && g_str_equal(parts[1], "memory"))
            in_group =
                cgroup_free_bytes("/sys/fs/cgroup/memory", parts[2], "memory.limit_in_bytes", "total_rss ");
        free_bytes = MIN(free_bytes, in_group);
    }
    /* Add 1, since Linux takes a limit of 0 to mean no limit. */
    limit.rlim_cur = MIN(limit.rlim_cur, free_bytes - free_bytes / SHARE_FOR_THE_KERNEL + 1);
    setrlimit(RLIMIT_DATA, &limit);
}
