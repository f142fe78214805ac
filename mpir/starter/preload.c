#include "mpir/starter/preload.h"

#include "common/error.h"
#include "common/install_paths.h"
#include "common/printable.h"
#include "mpir/exit_protocol.h"
#include "mpir/hold_protocol.h"

#include <sys/stat.h>
#include <unistd.h>

/* LD_PRELOAD has no quoting, and launchers pass it through shells and lists of their own. */
static bool can_preload(const char *path)
{
    return is_shell_safe(path) && !strchr(path, ':');
}

static bool make_private_directory(const char *path)
{
    struct stat status;
    return g_mkdir_with_parents(path, 0700) == 0 && lstat(path, &status) == 0 && S_ISDIR(status.st_mode) &&
           status.st_uid == geteuid() && !(status.st_mode & (S_IWGRP | S_IWOTH));
}

static bool make_link(const char *link, const char *target)
{
    if (symlink(target, link) == 0)
        return true;
    g_autofree char *existing = g_file_read_link(link, NULL);
    return g_strcmp0(existing, target) == 0;
}

/* The link is to the whole directory, because the recorder names the queue library that lies beside it. */
static char *plain_path_to(const char *recorder, GError **error)
{
    g_autofree char *directory = g_path_get_dirname(recorder);
    g_autofree char *name = g_compute_checksum_for_string(G_CHECKSUM_SHA1, directory, -1);
    g_autofree char *links = g_build_filename(g_get_user_cache_dir(), "mpiwhy", "links", NULL);
    g_autofree char *link = g_build_filename(links, name, NULL);
    if (g_path_is_absolute(link) && can_preload(link) && make_private_directory(links) &&
        make_link(link, directory))
        return g_build_filename(link, RECORDER_LIBRARY, NULL);
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "LD_PRELOAD cannot hold the path %s, and no link to it can be kept in %s; install mpiwhy, or "
                "point XDG_CACHE_HOME, at a path without spaces or punctuation",
                recorder, links);
    return NULL;
}

static char *find_recorder(GError **error)
{
    g_autofree char *recorder = install_find(INSTALL_LIB, RECORDER_LIBRARY, error);
    if (!recorder || can_preload(recorder))
        return g_steal_pointer(&recorder);
    return plain_path_to(recorder, error);
}

struct command_edit *preload_command(char *const *words, const char *hold_name, const char *exit_file_name)
{
    static struct env_addition additions[5];
    g_autoptr(GError) error = NULL;
    g_autofree char *recorder = find_recorder(&error);
    if (recorder) {
        additions[0] = (struct env_addition){ "LD_PRELOAD", g_intern_string(recorder) };
        /* AddressSanitizer otherwise refuses to run behind any preload. */
        additions[1] = (struct env_addition){ "ASAN_OPTIONS", "verify_asan_link_order=0" };
        additions[2] = (struct env_addition){ HOLD_VARIABLE, hold_name };
        if (exit_file_name)
            additions[3] = (struct env_addition){ EXIT_RECORDS_VARIABLE, exit_file_name };
    } else {
        print_warning("the job runs without the recorder: %s", error->message);
    }
    return command_edit_new(words, additions);
}
