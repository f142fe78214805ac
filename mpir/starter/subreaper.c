#include "mpir/starter/subreaper.h"

#include "common/error.h"
#include "common/printable.h"
#include "mpir/starter/fork_helper.h"
#include "mpir/starter/kill_descendants.h"
#include "mpir/starter/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOST (-1)

/* A request from the starter is a signal to forward, negated if it went to the whole group.
 * SIGKILL cannot be caught, so it stands for another request. */
enum { REQUEST_END_JOB = SIGKILL };

/* A request to stop the starter says which of the launcher's stops it answers. */
static int stop_request(uint16_t stops)
{
    return NSIG + stops;
}

/* What the subreaper knows about the launcher. */
struct launcher_child {
    pid_t starter;
    pid_t group; /* the starter's */
    pid_t launcher;
    bool stopped;
    uint16_t stops; /* how many it has reported */
    bool was_sent_stop;
};

static void leave_terminal(void)
{
    setpgid(0, 0);
    if (tcgetpgrp(STDIN_FILENO) < 0)
        return;
    close(STDIN_FILENO);
    open("/dev/null", O_RDONLY);
}

static _Noreturn void run_launcher(const struct command_edit *command, int channel, pid_t subreaper)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int group;
    if (getppid() != subreaper || !int_socket_receive(channel, &group))
        _exit(EXIT_STARTER_FAILED);
    if (group == LAUNCHER_IN_BACKGROUND)
        leave_terminal();
    signals_restore();
    char **words = (char **)command->words->pdata;
    execvpe(words[0], words, command->environment);
    /* One unreadable directory in PATH turns "not found" into EACCES. */
    bool missing = errno == ENOENT || (errno == EACCES && !strchr(words[0], '/'));
    print_warning("cannot run %s: %s; %s", words[0], g_strerror(missing ? ENOENT : errno),
                  missing ? "check the launcher's name and your PATH"
                          : "name a launcher that you may execute");
    _exit(missing ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static void signal_starter_if_launcher_stopped(const struct launcher_child *child, int signal)
{
    if (child->stopped && getppid() == child->starter)
        kill(child->starter, signal);
}

static void handle_request(struct launcher_child *child, int request)
{
    if (request >= stop_request(0)) {
        /* After a later stop, the starter may have a SIGCONT to forward, which SIGSTOP would discard. */
        if (request == stop_request(child->stops))
            signal_starter_if_launcher_stopped(child, SIGSTOP);
        return;
    }
    /* The stop that we forwarded may have arrived after the group's SIGCONT, which was meant to end it. */
    if (request == -SIGCONT && child->was_sent_stop)
        kill(child->launcher, SIGCONT);
    if (abs(request) == SIGCONT)
        child->was_sent_stop = false;
    if (request > 0) {
        child->was_sent_stop |= request == SIGTSTP || request == SIGTTIN || request == SIGTTOU;
        kill(child->launcher, request);
        return;
    }
    /* A launcher such as timeout makes a group of its own. Run directly, it would have led the starter's
     * group and got the signal. */
    if (child->group == child->starter && getpgid(child->launcher) == child->launcher)
        killpg(child->launcher, -request);
}

/* The user's shell watches the starter, which therefore stops and continues with the launcher. */
static void mirror_stop_state(struct launcher_child *child, int channel, int status)
{
    if (WIFSTOPPED(status))
        int_socket_send(channel, status);
    else
        signal_starter_if_launcher_stopped(child, SIGCONT);
    child->stopped = WIFSTOPPED(status);
    child->stops += child->stopped;
}

enum wait_result { LAUNCHER_ENDED, STARTER_DIED, STARTER_ASKED_FOR_END };

static enum wait_result wait_for_launcher(struct launcher_child *child, int channel, int *ret_status)
{
    for (;;) {
        struct pollfd starter = { .fd = channel, .events = POLLIN };
        signals_poll(&starter, 1, -1);
        for (pid_t pid; (pid = waitpid(-1, ret_status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
            if (pid != child->launcher)
                continue;
            mirror_stop_state(child, channel, *ret_status);
            if (WIFEXITED(*ret_status) || WIFSIGNALED(*ret_status))
                return LAUNCHER_ENDED;
        }
        int request;
        if (!starter.revents)
            continue;
        if (!int_socket_receive(channel, &request))
            return STARTER_DIED;
        if (request == REQUEST_END_JOB)
            return STARTER_ASKED_FOR_END;
        handle_request(child, request);
    }
}

static _Noreturn void run_subreaper(const struct command_edit *command, int channel, pid_t starter)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autoptr(GError) error = NULL;
    pid_t self = getpid();
    int launcher_channel, group, status;
    struct launcher_child child = { .starter = starter,
                                    .group = getpgrp(),
                                    .launcher = fork_helper(&launcher_channel, &error) };
    if (child.launcher == 0)
        run_launcher(command, launcher_channel, self);
    if (child.launcher < 0) {
        print_warning("%s", error->message);
        _exit(EXIT_STARTER_FAILED);
    }
    setsid();
    if (!int_socket_send(channel, child.launcher) || !int_socket_receive(channel, &group))
        _exit(EXIT_STARTER_FAILED);
    int_socket_send(launcher_channel, group);
    fork_helper_disown("mpiwhy-keeper", channel);
    enum wait_result result = wait_for_launcher(&child, channel, &status);
    if (result == LAUNCHER_ENDED) {
        /* A script reports a launcher that was killed as 128 plus the signal. */
        kill_descendants(WIFEXITED(status) && WEXITSTATUS(status) < 128 ? END_ORDERLY : END_ABRUPT, 0);
        int_socket_send(channel, status);
    } else {
        kill_descendants(result == STARTER_DIED ? END_ABRUPT : END_KILLED, child.launcher);
    }
    _exit(0);
}

bool subreaper_start(const struct command_edit *command, struct subreaper *ret, GError **error)
{
    /* If the subreaper is killed, its orphans come to us. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t self = getpid();
    ret->stops = 0;
    ret->pid = fork_helper(&ret->channel, error);
    if (ret->pid == 0)
        run_subreaper(command, ret->channel, self);
    if (ret->pid < 0)
        return false;
    if (int_socket_receive(ret->channel, &ret->launcher_pid))
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "the launcher was not started");
    return false;
}

void subreaper_run_launcher(const struct subreaper *subreaper, enum launcher_group group)
{
    int_socket_send(subreaper->channel, group);
}

void subreaper_forward(const struct subreaper *subreaper, int signal, bool to_group)
{
    int_socket_send(subreaper->channel, to_group ? -signal : signal);
}

/* Stopping would discard a pending SIGCONT that has yet to be forwarded. SIGSTOP cannot be kept pending like
 * other stop signals, so the subreaper sends it: only it can order it with the SIGCONT that follows. */
void subreaper_stop_with_launcher(const struct subreaper *subreaper)
{
    if (signals_is_pending(SIGCONT))
        return;
    if (WSTOPSIG(subreaper->status) == SIGSTOP)
        int_socket_send(subreaper->channel, stop_request(subreaper->stops));
    else
        signals_stop_with(WSTOPSIG(subreaper->status), subreaper->launcher_pid);
}

void subreaper_end_job(const struct subreaper *subreaper)
{
    int_socket_send(subreaper->channel, REQUEST_END_JOB);
}

bool subreaper_read(struct subreaper *subreaper)
{
    if (!int_socket_receive(subreaper->channel, &subreaper->status))
        subreaper->status = LOST;
    bool has_stopped = subreaper->status != LOST && WIFSTOPPED(subreaper->status);
    subreaper->stops += has_stopped;
    return has_stopped;
}

bool subreaper_finish(const struct subreaper *subreaper, GError **error)
{
    waitpid(subreaper->pid, NULL, 0);
    if (subreaper->status != LOST)
        return true;
    kill_descendants(END_ABRUPT, 0);
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "the job was ended because mpiwhy-keeper (process %d) was killed; send signals to mpiwhy-run",
                subreaper->pid);
    return false;
}
