#include "mpir/starter/colaunch.h"

#include "common/printable.h"
#include "mpir/starter/mpir.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

/* A pipe's path in /proc opens like a FIFO, and disappears however we exit. We keep the write end open, so
 * that the read end never reports the end of the file. */
void colaunch_init(struct colaunch *colaunch)
{
    int ends[2];
    *colaunch = (struct colaunch){ .fifo = -1 };
    if (pipe2(ends, O_CLOEXEC | O_NONBLOCK) != 0) {
        print_warning("debuggers get no MPIR_attach_fifo: cannot make a pipe: %s", g_strerror(errno));
        return;
    }
    colaunch->fifo = ends[0];
    snprintf(MPIR_attach_fifo, sizeof MPIR_attach_fifo, "/proc/%d/fd/%d", getpid(), ends[1]);
}

static GStrv daemon_words(void)
{
    GPtrArray *words = g_ptr_array_new();
    g_ptr_array_add(words, g_strndup(MPIR_executable_path, sizeof MPIR_executable_path));
    for (size_t at = 0; at < sizeof MPIR_server_arguments && MPIR_server_arguments[at];) {
        char *word = g_strndup(MPIR_server_arguments + at, sizeof MPIR_server_arguments - at);
        at += strlen(word) + 1;
        g_ptr_array_add(words, word);
    }
    g_ptr_array_add(words, NULL);
    return (GStrv)g_ptr_array_free(words, FALSE);
}

bool colaunch_is_wanted(void)
{
    return MPIR_being_debugged && MPIR_executable_path[0];
}

bool colaunch_read_request(struct colaunch *colaunch)
{
    tool_daemon_reap(&colaunch->daemon);
    /* The bytes mean nothing. They only wake us to read the variables. */
    char bytes[64];
    while (read(colaunch->fifo, bytes, sizeof bytes) > 0)
        continue;
    if (!colaunch_is_wanted())
        return false;
    g_strfreev(colaunch->daemon.words);
    colaunch->daemon.words = daemon_words();
    colaunch->daemon.serial++;
    MPIR_executable_path[0] = '\0';
    return true;
}
