#include "mpir/starter/watcher_client.h"

#include "common/printable.h"
#include "mpir/starter/fork_helper.h"
#include "mpir/watcher_protocol.h"

#include <errno.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { EXIT_TIMEOUT_MS = 2000 };

/* A new session keeps the terminal's signals away. The others stay blocked until it can handle them. */
static _Noreturn void run_watcher(char **words, int channel)
{
    setsid();
    if (dup2(channel, STDIN_FILENO) >= 0)
        execv(words[0], words);
    print_warning("cannot run %s: %s", words[0], g_strerror(errno));
    _exit(EXIT_STARTER_FAILED);
}

void watcher_client_start(struct watcher_client *watcher, const char *command)
{
    *watcher = (struct watcher_client){ .is_wanted = command != NULL, .channel = -1 };
    if (!command)
        return;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;
    int channel;
    pid_t pid = g_shell_parse_argv(command, NULL, &words, &error) ? fork_helper(&channel, &error) : -1;
    if (pid == 0)
        run_watcher(words, channel);
    if (pid < 0)
        print_warning("the job runs unwatched: %s", error->message);
    else
        *watcher = (struct watcher_client){ .is_wanted = true, .pid = pid, .channel = channel };
}

static void send_message(const struct watcher_client *watcher, int message)
{
    if (watcher->pid)
        send(watcher->channel, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* A watcher that was stopped during an inspection would keep the ranks stopped too. */
static void continue_if_stopped(const struct watcher_client *watcher)
{
    siginfo_t child = { 0 };
    if (watcher->pid && waitid(P_PID, watcher->pid, &child, WSTOPPED | WNOHANG) == 0 && child.si_pid)
        kill(watcher->pid, SIGCONT);
}

bool watcher_client_takes_signal(struct watcher_client *watcher, int number)
{
    if (number == SIGCHLD)
        continue_if_stopped(watcher);
    if (number == SIGTERM || number == SIGUSR1)
        send_message(watcher, number == SIGTERM ? WATCHER_GOT_SIGTERM : WATCHER_GOT_SIGUSR1);
    if (number == SIGUSR1 && watcher->is_wanted && !watcher->pid)
        print_warning("got SIGUSR1, but the watcher has ended; try `mpiwhy %d`", getpid());
    return number == SIGUSR1 && watcher->is_wanted;
}

/* This does not wait for the watcher to die, since it may be stuck in a file system. */
static void kill_watcher(struct watcher_client *watcher)
{
    if (waitpid(watcher->pid, NULL, WNOHANG) == 0)
        kill(watcher->pid, SIGKILL);
    close(watcher->channel);
    watcher->pid = 0;
    watcher->channel = -1;
}

bool watcher_client_read(struct watcher_client *watcher)
{
    int message;
    if (!watcher->pid || !fork_helper_is_readable(watcher->channel, 0))
        return false;
    if (int_socket_receive(watcher->channel, &message))
        return watcher->has_killed = true;
    kill_watcher(watcher);
    print_warning("the watcher has ended; the job goes on unwatched");
    return false;
}

void watcher_client_finish(struct watcher_client *watcher, int status)
{
    if (!watcher->pid)
        return;
    send_message(watcher, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    for (int message; fork_helper_is_readable(watcher->channel, EXIT_TIMEOUT_MS) &&
                      int_socket_receive(watcher->channel, &message);)
        if (message == WATCHER_FLUSHING)
            return;
    kill_watcher(watcher);
}
