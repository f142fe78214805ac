#include "mpir/starter/watcher_client.h"

#include "common/printable.h"
#include "mpir/starter/fork_helper.h"
#include "mpir/watcher_protocol.h"

#include <errno.h>
#include <poll.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum { LAST_WORDS_MS = 2000 };

/* Its own session keeps the terminal's signals from it. The rest stay blocked until it can handle them. */
static _Noreturn void run_watcher(char **words, int channel)
{
    setsid();
    if (dup2(channel, STDIN_FILENO) >= 0)
        execv(words[0], words);
    print_warning("cannot run %s: %s", words[0], g_strerror(errno));
    _exit(EXIT_STARTER_FAILED);
}

void watchdog_start(struct watchdog *watchdog, const char *command)
{
    *watchdog = (struct watchdog){ .is_wanted = command != NULL, .channel = -1 };
    if (!command)
        return;
    g_autoptr(GError) error = NULL;
    g_auto(GStrv) words = NULL;
    int channel;
    pid_t pid = g_shell_parse_argv(command, NULL, &words, &error) ? helper_fork(&channel, &error) : -1;
    if (pid == 0)
        run_watcher(words, channel);
    if (pid < 0)
        print_warning("the job runs unwatched: %s", error->message);
    else
        *watchdog = (struct watchdog){ .is_wanted = true, .pid = pid, .channel = channel };
}

static void tell(const struct watchdog *watchdog, int message)
{
    if (watchdog->pid)
        send(watchdog->channel, &message, sizeof message, MSG_NOSIGNAL | MSG_DONTWAIT);
}

/* One that was stopped in the middle of a look would keep the ranks stopped too. */
static void continue_if_stopped(const struct watchdog *watchdog)
{
    siginfo_t child = { 0 };
    if (watchdog->pid && waitid(P_PID, watchdog->pid, &child, WSTOPPED | WNOHANG) == 0 && child.si_pid)
        kill(watchdog->pid, SIGCONT);
}

bool watchdog_takes_signal(struct watchdog *watchdog, int number)
{
    if (number == SIGCHLD)
        continue_if_stopped(watchdog);
    if (number == SIGTERM || number == SIGUSR1)
        tell(watchdog, number == SIGTERM ? WATCHER_GOT_SIGTERM : WATCHER_GOT_SIGUSR1);
    if (number == SIGUSR1 && watchdog->is_wanted && !watchdog->pid)
        print_warning("got SIGUSR1, but the watcher has ended; try `mpiwhy %d`", getpid());
    return number == SIGUSR1 && watchdog->is_wanted;
}

static bool has_news(const struct watchdog *watchdog, int timeout_ms)
{
    return watchdog->pid &&
           poll(&(struct pollfd){ .fd = watchdog->channel, .events = POLLIN }, 1, timeout_ms) > 0;
}

/* Its death is not awaited, since it may be stuck in a file system. */
static void dismiss(struct watchdog *watchdog)
{
    if (waitpid(watchdog->pid, NULL, WNOHANG) == 0)
        kill(watchdog->pid, SIGKILL);
    close(watchdog->channel);
    watchdog->pid = 0;
    watchdog->channel = -1;
}

bool watchdog_read(struct watchdog *watchdog)
{
    int message;
    if (!has_news(watchdog, 0))
        return false;
    if (int_socket_receive(watchdog->channel, &message))
        return watchdog->has_killed = true;
    dismiss(watchdog);
    print_warning("the watcher has ended; the job goes on unwatched");
    return false;
}

void watchdog_end(struct watchdog *watchdog, int status)
{
    if (!watchdog->pid)
        return;
    tell(watchdog, WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status));
    for (int message; has_news(watchdog, LAST_WORDS_MS) && int_socket_receive(watchdog->channel, &message);)
        if (message == WATCHER_LINGERS)
            return;
    dismiss(watchdog);
}
