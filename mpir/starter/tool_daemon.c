#include "mpir/starter/tool_daemon.h"

#include "mpir/starter/signals.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

static void prepare(void *unused G_GNUC_UNUSED)
{
    /* The debugger's Ctrl-C goes to our group, and must not end the daemon. */
    setpgid(0, 0);
    signals_restore();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

bool tool_daemon_start(struct tool_daemon *daemon, int output, GError **error)
{
    if (daemon->started == daemon->serial)
        return true;
    daemon->started = daemon->serial;
    pid_t pid;
    if (!g_spawn_async_with_fds(NULL, daemon->words, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                                prepare, NULL, &pid, -1, output, output, error)) {
        g_prefix_error(error, "cannot start the debugger's daemon on %s; check MPIR_executable_path: ",
                       g_get_host_name());
        return false;
    }
    daemon->pids = daemon->pids ?: g_array_new(FALSE, FALSE, sizeof(pid_t));
    g_array_append_val(daemon->pids, pid);
    return true;
}

void tool_daemon_reap(struct tool_daemon *daemon)
{
    for (guint i = daemon->pids ? daemon->pids->len : 0; i-- > 0;)
        if (waitpid(g_array_index(daemon->pids, pid_t, i), NULL, WNOHANG) != 0)
            g_array_remove_index(daemon->pids, i);
}
