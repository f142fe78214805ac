#include "target/cgroup_freezer.h"

#include "common/procfs.h"

static const struct freezer {
    const char *controller; /* as in /proc/PID/cgroup, where version 2 names none */
    const char *mount;
    const char *file;
    const char *when_frozen;
} freezers[] = {
    { "::", "/sys/fs/cgroup", "cgroup.events", "frozen 1" },
    { "::", "/sys/fs/cgroup/unified", "cgroup.events", "frozen 1" },
    { ":freezer:", "/sys/fs/cgroup/freezer", "freezer.state", "FROZEN" },
};

static bool has_frozen(const struct freezer *freezer, const char *memberships)
{
    const char *at = strstr(memberships, freezer->controller);
    if (!at)
        return false;
    at += strlen(freezer->controller);
    g_autofree char *group = g_strndup(at, strcspn(at, "\n"));
    g_autofree char *path = g_build_filename(freezer->mount, group, freezer->file, NULL), *state = NULL;
    return g_file_get_contents(path, &state, NULL, NULL) && strstr(state, freezer->when_frozen);
}

bool cgroup_is_frozen(pid_t pid)
{
    g_autofree char *memberships = procfs_read(pid, "cgroup");
    for (size_t i = 0; memberships && i < G_N_ELEMENTS(freezers); i++)
        if (has_frozen(&freezers[i], memberships))
            return true;
    return false;
}
