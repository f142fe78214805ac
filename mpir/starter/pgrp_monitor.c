#include "mpir/starter/pgrp_monitor.h"

#include "mpir/starter/fork_helper.h"

#include <sys/prctl.h>
#include <sys/wait.h>
#include <unistd.h>

#define NOBODY (-1)
#define ANSWER_MS 100

/* Linux signals a group's newest member first, so a signal is pending here before the starter can ask. */
static _Noreturn void answer_questions(int channel)
{
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    helper_become("mpiwhy-witness", channel);
    for (int number; int_socket_receive(channel, &number);) {
        sigset_t asked;
        sigemptyset(&asked);
        sigaddset(&asked, number);
        siginfo_t info;
        int_socket_send(channel,
                        sigtimedwait(&asked, &info, &(struct timespec){ 0 }) < 0 ? NOBODY : info.si_pid);
    }
    _exit(0);
}

bool witness_start(struct witness *ret, GError **error)
{
    ret->pid = helper_fork(&ret->channel, error);
    if (ret->pid == 0)
        answer_questions(ret->channel);
    return ret->pid > 0;
}

static bool ask(const struct witness *witness, struct caught_signal signal)
{
    if (!int_socket_send(witness->channel, signal.number))
        return false;
    /* The group may have been stopped, and the starter alone continued. */
    while (poll(&(struct pollfd){ .fd = witness->channel, .events = POLLIN }, 1, ANSWER_MS) == 0)
        kill(witness->pid, SIGCONT);
    int sender;
    return int_socket_receive(witness->channel, &sender) && sender == signal.sender;
}

bool witness_saw(const struct witness *witness, struct caught_signal signal)
{
    if (!ask(witness, signal))
        return false;
    /* A repeat that came before the answer has merged with the first in the witness, so it must here too. */
    while (signal.number < SIGRTMIN && !signal_is_overtaken(signal.number) && signal_discard(signal.number))
        ask(witness, signal);
    return true;
}

void witness_end(const struct witness *witness)
{
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, 0);
}
