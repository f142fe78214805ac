#include "mpir/starter/pgrp_monitor.h"

#include "mpir/starter/fork_helper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define REPLY_TIMEOUT_MS 100

/* Linux signals a group's newest member first, so a signal is pending here before the starter can ask. */
static _Noreturn void run_monitor(int channel)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    fork_helper_disown("mpiwhy-witness", channel);
    for (int number; int_socket_receive(channel, &number);)
        int_socket_send(channel, signals_take_pending(number));
    _exit(0);
}

bool pgrp_monitor_start(struct pgrp_monitor *ret, GError **error)
{
    ret->pid = fork_helper(&ret->channel, error);
    if (ret->pid == 0)
        run_monitor(ret->channel);
    return ret->pid > 0;
}

static bool ask(const struct pgrp_monitor *monitor, struct caught_signal signal)
{
    if (!int_socket_send(monitor->channel, signal.number))
        return false;
    /* The group may have been stopped, and the starter alone continued. */
    while (!fork_helper_is_readable(monitor->channel, REPLY_TIMEOUT_MS))
        kill(monitor->pid, SIGCONT);
    int sender;
    return int_socket_receive(monitor->channel, &sender) && sender == signal.sender;
}

bool pgrp_monitor_got_signal(const struct pgrp_monitor *monitor, struct caught_signal signal)
{
    if (!ask(monitor, signal))
        return false;
    /* A repeat that came before the reply has merged with the first in the monitor, so merge it here too. */
    while (signal.number < SIGRTMIN && !signals_is_superseded(signal.number) &&
           signals_take_pending(signal.number) != SIGNAL_NOT_PENDING)
        ask(monitor, signal);
    return true;
}

void pgrp_monitor_stop(const struct pgrp_monitor *monitor)
{
    kill(monitor->pid, SIGKILL);
    waitpid(monitor->pid, NULL, 0);
}
