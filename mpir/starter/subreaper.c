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

struct charge {
    pid_t starter;
    pid_t group; /* the starter's */
    pid_t launcher;
    bool stopped;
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

static _Noreturn void run_launcher(const struct command *command, int channel, pid_t keeper)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    int place;
    if (getppid() != keeper || !int_socket_receive(channel, &place))
        _exit(EXIT_STARTER_FAILED);
    if (place == LAUNCHER_IN_BACKGROUND)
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

static void signal_starter_if_launcher_stopped(const struct charge *charge, int signal)
{
    if (charge->stopped && getppid() == charge->starter)
        kill(charge->starter, signal);
}

/* A request is a signal's number, negated if it went to the group. SIGSTOP is for the starter itself. */
static void deliver(struct charge *charge, int request)
{
    if (request == SIGSTOP) {
        signal_starter_if_launcher_stopped(charge, SIGSTOP);
        return;
    }
    /* Our stop may have arrived after the group's SIGCONT, which was meant to end it. */
    if (request == -SIGCONT && charge->was_sent_stop)
        kill(charge->launcher, SIGCONT);
    if (abs(request) == SIGCONT)
        charge->was_sent_stop = false;
    if (request > 0) {
        charge->was_sent_stop |= request == SIGTSTP || request == SIGTTIN || request == SIGTTOU;
        kill(charge->launcher, request);
        return;
    }
    /* A launcher such as timeout makes a group of its own. In the starter's place, it would have led this
     * one. */
    if (charge->group == charge->starter && getpgid(charge->launcher) == charge->launcher)
        killpg(charge->launcher, -request);
}

/* The user's shell watches the starter, which therefore stops and continues with the launcher. */
static void mirror(struct charge *charge, int channel, int status)
{
    if (WIFSTOPPED(status))
        int_socket_send(channel, status);
    else
        signal_starter_if_launcher_stopped(charge, SIGCONT);
    charge->stopped = WIFSTOPPED(status);
}

enum outcome { LAUNCHER_ENDED, STARTER_DIED, STARTER_ASKED_FOR_END };

static enum outcome wait_for_launcher(struct charge *charge, int channel, int *ret_status)
{
    for (;;) {
        struct pollfd starter = { .fd = channel, .events = POLLIN };
        signals_poll(&starter, 1, -1);
        for (pid_t pid; (pid = waitpid(-1, ret_status, WNOHANG | WUNTRACED | WCONTINUED)) > 0;) {
            if (pid != charge->launcher)
                continue;
            mirror(charge, channel, *ret_status);
            if (WIFEXITED(*ret_status) || WIFSIGNALED(*ret_status))
                return LAUNCHER_ENDED;
        }
        int request;
        if (!starter.revents)
            continue;
        if (!int_socket_receive(channel, &request))
            return STARTER_DIED;
        if (request == SIGKILL)
            return STARTER_ASKED_FOR_END;
        deliver(charge, request);
    }
}

static _Noreturn void keep(const struct command *command, int channel, pid_t starter)
{
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    g_autoptr(GError) error = NULL;
    pid_t self = getpid();
    int gate, place, status;
    struct charge charge = { .starter = starter, .group = getpgrp(), .launcher = helper_fork(&gate, &error) };
    if (charge.launcher == 0)
        run_launcher(command, gate, self);
    if (charge.launcher < 0) {
        print_warning("%s", error->message);
        _exit(EXIT_STARTER_FAILED);
    }
    setsid();
    if (!int_socket_send(channel, charge.launcher) || !int_socket_receive(channel, &place))
        _exit(EXIT_STARTER_FAILED);
    int_socket_send(gate, place);
    helper_become("mpiwhy-keeper", channel);
    enum outcome outcome = wait_for_launcher(&charge, channel, &status);
    if (outcome == LAUNCHER_ENDED) {
        /* A script reports a launcher that was killed as 128 plus the signal. */
        sweep(WIFEXITED(status) && WEXITSTATUS(status) < 128 ? END_ORDERLY : END_ABRUPT, 0);
        int_socket_send(channel, status);
    } else {
        sweep(outcome == STARTER_DIED ? END_ABRUPT : END_ON_PURPOSE, charge.launcher);
    }
    _exit(0);
}

bool keeper_start(const struct command *command, struct keeper *ret, GError **error)
{
    /* Should the keeper be killed, its orphans come to us. */
    prctl(PR_SET_CHILD_SUBREAPER, 1);
    pid_t self = getpid();
    ret->pid = helper_fork(&ret->channel, error);
    if (ret->pid == 0)
        keep(command, ret->channel, self);
    if (ret->pid < 0)
        return false;
    if (int_socket_receive(ret->channel, &ret->launcher_pid))
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "the launcher was not started");
    return false;
}

void keeper_release(const struct keeper *keeper, enum launcher_place place)
{
    int_socket_send(keeper->channel, place);
}

void keeper_forward(const struct keeper *keeper, int signal, bool to_group)
{
    int_socket_send(keeper->channel, to_group ? -signal : signal);
}

/* A stop discards a SIGCONT that is yet to be passed on, so SIGSTOP waits until we ask for it. It cannot be
 * held pending like the others, and only the keeper can order it with the SIGCONT that ends it. */
void keeper_stop_with_launcher(const struct keeper *keeper)
{
    if (signal_is_pending(SIGCONT))
        return;
    if (WSTOPSIG(keeper->status) == SIGSTOP)
        int_socket_send(keeper->channel, SIGSTOP);
    else
        signals_stop_with(WSTOPSIG(keeper->status), keeper->launcher_pid);
}

void keeper_end_job(const struct keeper *keeper)
{
    int_socket_send(keeper->channel, SIGKILL);
}

bool keeper_read(struct keeper *keeper)
{
    if (!int_socket_receive(keeper->channel, &keeper->status))
        keeper->status = LOST;
    return keeper->status != LOST && WIFSTOPPED(keeper->status);
}

bool keeper_finish(const struct keeper *keeper, GError **error)
{
    waitpid(keeper->pid, NULL, 0);
    if (keeper->status != LOST)
        return true;
    sweep(END_ABRUPT, 0);
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "the job was ended because mpiwhy-keeper (process %d) was killed; send signals to mpiwhy-run",
                keeper->pid);
    return false;
}
