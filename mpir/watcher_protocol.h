/* What the starter and its watcher tell each other: one int a packet, over the watcher's standard input. */
#pragma once

/* As /proc/PID/comm gives it. What runs below this process is no part of the job. */
#define WATCHER_NAME "mpiwhy-watcher"

enum watcher_message {
    /* From the starter. Any value that is not negative is the job's exit status, and the last message. */
    WATCHER_GOT_SIGTERM = -1,
    WATCHER_GOT_SIGUSR1 = -2,

    /* From the watcher. */
    WATCHER_KILL_JOB = -3,
    WATCHER_FLUSHING = -4, /* its last message: it has nothing left to do but wait for its reader */
};
