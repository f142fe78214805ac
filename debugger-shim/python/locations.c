#include "python/locations.h"

#include "common/procfs.h"
#include "common/timed_file.h"
#include "python/source_stamp.h"
#include "target/core.h"

/* A live rank may be in a container, which has files of its own. */
static char *path_from_here(const struct python *python, const char *path)
{
    return process_core(python->process)
               ? g_strdup(path)
               : g_strdup_printf("/proc/%d/root%s", process_pid(python->process), path);
}

static bool stat_source(const struct python *python, const char *path, struct stat *ret)
{
    g_autofree char *seen = path_from_here(python, path);
    return timed_file_stat(seen, ret, NULL) && S_ISREG(ret->st_mode);
}

static char *file_in(const struct python *python, const char *directory, const char *file, struct stat *ret)
{
    g_autofree char *path = directory && *directory == '/' ? g_build_filename(directory, file, NULL) : NULL;
    return path && stat_source(python, path, ret) ? g_steal_pointer(&path) : NULL;
}

/* The rank may have changed its directory since it read the file. So the name stays relative if it could
 * mean two files. */
static char *resolve_relative(const struct python *python, const char *file)
{
    const struct core *core = process_core(python->process);
    pid_t pid = process_pid(python->process);
    g_auto(GStrv) environment = core ? g_strdupv(core->environment) : procfs_read_strings(pid, "environ");
    g_autofree char *directory = core ? NULL : procfs_read_link(pid, "cwd");
    struct stat now, first;
    g_autofree char *in_current = file_in(python, directory, file, &now);
    g_autofree char *in_first = file_in(python, g_environ_getenv(environment, "PWD"), file, &first);
    if (in_current && in_first && (now.st_dev != first.st_dev || now.st_ino != first.st_ino))
        return g_strdup(file);
    return g_strdup(in_current ?: in_first ?: file);
}

/* Names such as "<string>" are no files. ".." is kept, because it may follow a symbolic link. */
static const char *absolute_path(const struct python *python, const char *file)
{
    g_autofree char *path = *file == '/' || *file == '<' ? g_strdup(file) : resolve_relative(python, file);
    g_autofree char *plain =
        *path == '/' && !strstr(path, "/../") ? g_canonicalize_filename(path, NULL) : NULL;
    return g_intern_string(plain ?: path);
}

uint64_t python_site(struct python *python, struct snapshot *snapshot, const struct python_code *code,
                     int line)
{
    const char *path = g_hash_table_lookup(python->paths, code->file);
    if (!path) {
        path = absolute_path(python, code->file);
        g_hash_table_insert(python->paths, (char *)code->file, (char *)path);
    }
    size_t known = snapshot->locations->len;
    uint64_t site = snapshot_intern_location(snapshot, (struct location){ .function = code->function,
                                                                          .file = path,
                                                                          .line = line,
                                                                          .owner = OWNER_PROGRAM,
                                                                          .is_python = true });
    if (site >= known) {
        g_autofree char *seen = path_from_here(python, path);
        source_stamp(snapshot->locations->pdata[site], seen, source_stamp_start_ns(python->process));
    }
    return site;
}
