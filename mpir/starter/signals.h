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

/* Brings back the mask and the ignored signals that the starter inherited. */
void signals_restore(void);

/* poll for input, which also ends when a signal is caught, or a debugger has stopped and resumed us. */
struct caught_signal signals_poll(struct pollfd *descriptors, nfds_t count, int timeout_ms);

/* Takes a pending signal away. False if there was none. */
bool signals_discard(int number);

bool signals_is_pending(int number);

/* Of stops and SIGCONT, only the latest counts. Whether this is one, and another has arrived since. */
bool signals_is_superseded(int number);

/* Stops this process with a job-control signal, unless `stopped` has been continued in the meantime. */
void signals_stop_with(int number, pid_t stopped);

/* Ends this process in the way that a wait status tells. */
_Noreturn void signals_exit_like(int status);
