#include "mpir/launchers/uses_mpi.h"

#include <sys/stat.h>

/* These are never ranks, although a preloaded profiler loads MPI into them. */
static bool is_wrapper(const struct proc *proc)
{
    static const char *const wrappers[] = { "bash", "busybox", "csh",     "dash",  "env",    "ksh",
                                            "nice", "numactl", "sh",      "sleep", "stdbuf", "taskset",
                                            "tcsh", "time",    "timeout", "zsh",   NULL };
    return g_strv_contains(wrappers, proc->name);
}

static bool has_same_libraries(const struct proc *a, const struct proc *b)
{
    return a->parent_pid == b->parent_pid && a->library_kb > 0 && a->library_kb == b->library_kb &&
           g_strcmp0(a->executable, b->executable) == 0;
}

bool proc_maps_mpi(struct proc *proc)
{
    static GRegex *library;
    /* Only an executable mapping counts, because a debugger or our watcher maps the file just to read it. */
    if (!library)
        library = g_regex_new("^\\S+ ..x.*/libmpi(ch)?([-_][^/\n]*)?\\.so[^/\n]*$",
                              G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    if (is_wrapper(proc))
        return false;
    /* Mappings are slow to read, and a rank has the same libraries as the one before it. */
    const struct proc *last = proc->table->last_mpi_process;
    if (last && has_same_libraries(last, proc))
        return true;
    g_autofree char *maps = proc_read(proc, "maps");
    const char *candidate = maps ? strstr(maps, "/libmpi") : NULL;
    bool found = candidate && g_regex_match(library, candidate, 0, NULL);
    if (found)
        proc->table->last_mpi_process = proc;
    return found;
}

/* MPICH and Open MPI keep these strings even when stripped. Each is split so that our programs lack it. */
static bool contains_mpi(const char *path)
{
    static const char *const signatures[][2] = { { "MPIR_CVAR_", "ASYNC_PROGRESS" },
                                                 { "ompi_mpi_", "init: " } };
    g_autoptr(GMappedFile) file = g_mapped_file_new(path, FALSE, NULL);
    const char *contents = file ? g_mapped_file_get_contents(file) : NULL;
    for (size_t i = 0; contents && i < G_N_ELEMENTS(signatures); i++) {
        g_autofree char *signature = g_strconcat(signatures[i][0], signatures[i][1], NULL);
        if (memmem(contents, g_mapped_file_get_length(file), signature, strlen(signature)))
            return true;
    }
    return false;
}

bool proc_embeds_mpi(struct proc *proc)
{
    static GHashTable *cache;
    if (!cache)
        cache = g_hash_table_new(g_str_hash, g_str_equal);
    g_autofree char *path = g_strdup_printf("/proc/%d/exe", proc->live_tid);
    struct stat file;
    if (is_wrapper(proc) || stat(path, &file) != 0)
        return false;
    g_autofree char *key = g_strdup_printf("%lu %lu %ld.%ld", file.st_dev, file.st_ino, file.st_ctim.tv_sec,
                                           file.st_ctim.tv_nsec);
    void *result;
    if (!g_hash_table_lookup_extended(cache, key, NULL, &result)) {
        result = GINT_TO_POINTER(contains_mpi(path));
        g_hash_table_insert(cache, g_steal_pointer(&key), result);
    }
    return result;
}
