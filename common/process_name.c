#include "common/process_name.h"

#include "common/procfs.h"

#include <fnmatch.h>

enum { MAX_COMMAND_BYTES = 64 };

static char *last_part(const char *path)
{
    g_autofree char *word = g_strndup(path, strcspn(path, " "));
    g_autofree char *name = g_path_get_basename(word);
    return g_strndup(name, MAX_COMMAND_BYTES);
}

/* Arguments may hold passwords, so only an interpreter's script is kept. Reading them takes a lock that a
 * process in an uninterruptible sleep may hold. */
const char *process_name_of(pid_t pid)
{
    struct procfs_stat stat = procfs_stat(pid);
    g_auto(GStrv) words = stat.state == 'D' ? NULL : procfs_read_strings(pid, "cmdline");
    if (!words || !words[0] || !*words[0])
        return *stat.name ? g_intern_string(stat.name) : NULL;
    g_autofree char *program = last_part(words[0]);
    if (!words[1] || *words[1] == '-' ||
        fnmatch("@(?(ba|da|z|k|c|tc)sh|python*([0-9.])|perl|ruby|julia|Rscript)", program, FNM_EXTMATCH) != 0)
        return g_intern_string(program);
    g_autofree char *script = last_part(words[1]), *both = g_strjoin(" ", program, script, NULL);
    return g_intern_string(both);
}
