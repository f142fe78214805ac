#include "target/trusted_code.h"

#include "common/error.h"
#include "common/procfs.h"
#include "target/core.h"

#include <errno.h>
#include <sys/stat.h>
#include <unistd.h>

static bool is_trusted_user(uid_t uid)
{
    return uid == 0 || uid == geteuid();
}

/* The real, effective, saved and file-system users all count. */
bool trusted_code_has_trusted_owner(pid_t pid)
{
    struct process_status status = procfs_status(pid);
    for (size_t i = 0; i < G_N_ELEMENTS(status.uids); i++)
        if (!is_trusted_user(status.uids[i]))
            return false;
    return status.pid != 0;
}

/* A core says whatever its file's owner wants. */
static bool is_trusted_process(const struct process *process)
{
    const struct core *core = process_core(process);
    return core ? is_trusted_user(core->uid) && is_trusted_user(core->file_owner)
                : trusted_code_has_trusted_owner(process_pid(process));
}

static bool is_trusted_file(const char *path)
{
    struct stat status;
    if (lstat(path, &status) != 0 || !is_trusted_user(status.st_uid))
        return false;
    bool sticky = S_ISDIR(status.st_mode) && (status.st_mode & S_ISVTX);
    return !(status.st_mode & S_IWOTH) || S_ISLNK(status.st_mode) || sticky;
}

/* The first of a path and its ancestors that someone else could change, or NULL. */
static char *find_untrusted(const char *path)
{
    char *part = g_strdup(path);
    while (is_trusted_file(part)) {
        char *slash = strrchr(part, '/');
        if (!slash || slash == part) {
            g_free(part);
            return NULL;
        }
        *slash = '\0';
    }
    return part;
}

bool trusted_code_check(const struct process *process, const char *path, GError **error)
{
    if (!is_trusted_process(process)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED,
                    "%s was not loaded, because another user's process chose it; --trust allows that", path);
        return false;
    }
    g_autofree char *real = realpath(path, NULL);
    if (!real) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot find %s: %s", path, g_strerror(errno));
        return false;
    }
    g_autofree char *untrusted = find_untrusted(path);
    if (!untrusted && !g_str_equal(real, path))
        untrusted = find_untrusted(real);
    if (untrusted)
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED,
                    "%s was not loaded, because another user can change %s; --trust allows that", path,
                    untrusted);
    return !untrusted;
}
