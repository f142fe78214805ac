#include "mpir/starter/colaunch.h"

#include "common/text.h"
#include "mpir/starter/mpir.h"
#include "mpir/starter/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

/* A pipe's name in /proc opens like any FIFO, and is gone however we end. Our own write end keeps it armed.
 */
void colaunch_init(struct colaunch *colaunch)
{
    int ends[2];
    *colaunch = (struct colaunch){ -1, g_array_new(FALSE, FALSE, sizeof(pid_t)) };
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        text_complain("debuggers get no MPIR_attach_fifo: cannot make a pipe: %s", g_strerror(errno));
        return;
    }
    colaunch->fifo = ends[0];
    snprintf(MPIR_attach_fifo, sizeof MPIR_attach_fifo, "/proc/%d/fd/%d", getpid(), ends[1]);
}

static void prepare_daemon(void *unused G_GNUC_UNUSED)
{
    /* The debugger's Ctrl-C goes to our group, and our standard output is closed. */
    setpgid(0, 0);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    signals_restore();
    prctl(PR_SET_PDEATHSIG, SIGTERM);
}

static void start_daemon(struct colaunch *colaunch)
{
    g_autoptr(GPtrArray) words = g_ptr_array_new_with_free_func(g_free);
    g_ptr_array_add(words, g_strndup(MPIR_executable_path, sizeof MPIR_executable_path));
    for (size_t at = 0; at < sizeof MPIR_server_arguments && MPIR_server_arguments[at];) {
        char *word = g_strndup(MPIR_server_arguments + at, sizeof MPIR_server_arguments - at);
        at += strlen(word) + 1;
        g_ptr_array_add(words, word);
    }
    g_ptr_array_add(words, NULL);
    g_autoptr(GError) error = NULL;
    pid_t pid;
    if (g_spawn_async(NULL, (char **)words->pdata, NULL, G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD,
                      prepare_daemon, NULL, &pid, &error))
        g_array_append_val(colaunch->daemons, pid);
    else
        text_complain("cannot start the debugger's daemon: %s; check MPIR_executable_path", error->message);
}

static void reap_daemons(struct colaunch *colaunch)
{
    for (guint i = colaunch->daemons->len; i-- > 0;) {
        if (waitpid(g_array_index(colaunch->daemons, pid_t, i), NULL, WNOHANG) != 0)
            g_array_remove_index(colaunch->daemons, i);
    }
}

bool colaunch_is_wanted(void)
{
    return MPIR_being_debugged && MPIR_executable_path[0];
}

bool colaunch_serve(struct colaunch *colaunch)
{
    reap_daemons(colaunch);
    /* No byte asks for more than a look at the variables. */
    char bytes[64];
    while (read(colaunch->fifo, bytes, sizeof bytes) > 0)
        continue;
    if (!colaunch_is_wanted())
        return false;
    start_daemon(colaunch);
    MPIR_executable_path[0] = '\0';
    return true;
}
