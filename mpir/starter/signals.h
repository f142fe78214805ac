/* The starter catches every signal on the launcher's behalf. Outside signals_poll, all are blocked. */
#pragma once

#include <poll.h>
#include <signal.h>
#include <stdbool.h>

struct caught_signal {
    int number; /* 0 for none */
    pid_t sender; /* 0 for the kernel */
};

void signals_catch_all(void);

/* Restores the mask and the ignored signals that the starter inherited. */
void signals_restore(void);

/* Polls for input. It also returns when a signal is caught, or a debugger has stopped and resumed us. */
struct caught_signal signals_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms);

/* Removes a pending signal, and returns its sender or SIGNAL_NOT_PENDING. */
enum { SIGNAL_NOT_PENDING = -1 };
pid_t signals_take_pending(int number);

bool signals_is_pending(int number);

/* Whether this is a job-control signal and a newer one is pending. Among those, only the latest counts. */
bool signals_is_superseded(int number);

/* Stops this process with a job-control signal, unless `stopped` has been continued in the meantime. */
void signals_stop_with(int number, pid_t stopped);

/* Ends this process with the exit code or the signal of a wait status. */
_Noreturn void signals_exit_like(int status);
