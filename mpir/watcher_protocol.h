/* The messages between the starter and its watcher: one int in each packet, on the watcher's stdin. */
#pragma once

/* The watcher's name in /proc/PID/comm. Its descendants are not part of the job. */
#define WATCHER_NAME "mpiwhy-watcher"

enum watcher_message {
    /* From the starter. Any value that is not negative is the job's exit status, and the last message. */
    WATCHER_GOT_SIGTERM = -1,
    WATCHER_GOT_SIGUSR1 = -2,

    /* From the watcher. */
    WATCHER_KILL_JOB = -3,
    WATCHER_FLUSHING = -4, /* the last message: the watcher now only waits for its output to be read */
};
