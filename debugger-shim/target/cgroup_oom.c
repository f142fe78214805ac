#include "target/cgroup_oom.h"

#include "common/procfs.h"

static uint64_t read_count(const char *directory, const char *name)
{
    static const char label[] = "\noom_kill ";
    g_autofree char *path = g_build_filename(directory, name, NULL), *text = NULL;
    const char *line = g_file_get_contents(path, &text, NULL, NULL) ? strstr(text, label) : NULL;
    return line ? g_ascii_strtoull(line + strlen(label), NULL, 10) : 0;
}

/* Version 1 counts a kill only in the victim's own cgroup. */
static uint64_t read_version_1(const char *directory, bool adds_children)
{
    uint64_t count = read_count(directory, "memory.oom_control");
    g_autoptr(GDir) children = adds_children ? g_dir_open(directory, 0, NULL) : NULL;
    for (const char *name; children && (name = g_dir_read_name(children));) {
        g_autofree char *child = g_build_filename(directory, name, NULL);
        count += read_count(child, "memory.oom_control");
    }
    return count;
}

/* Slurm gives each task a cgroup of its own, inside that of the step. */
static uint64_t read_cgroup(const char *group, bool is_version_1)
{
    g_autofree char *own =
        g_build_filename(is_version_1 ? "/sys/fs/cgroup/memory" : "/sys/fs/cgroup", group, NULL);
    bool is_task = g_str_has_prefix(strrchr(own, '/'), "/task_");
    g_autofree char *directory = is_task ? g_path_get_dirname(own) : g_strdup(own);
    return is_version_1 ? read_version_1(directory, is_task) : read_count(directory, "memory.events");
}

uint64_t cgroup_oom_kills(pid_t pid)
{
    g_autofree char *memberships = procfs_read(pid, "cgroup");
    g_auto(GStrv) lines = g_strsplit(memberships ?: "", "\n", -1);
    uint64_t count = 0;
    for (char **line = lines; *line; line++) {
        g_auto(GStrv) parts = g_strsplit(*line, ":", 3);
        if (g_strv_length(parts) == 3 && (!parts[1][0] || g_str_equal(parts[1], "memory")))
            count += read_cgroup(parts[2], parts[1][0]);
    }
    return count;
}
