/* Names one process for good, by its pid and the time at which it started. It needs no pidfd, which Linux
 * lacks before 5.3 and which containers may refuse. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct process_id {
    pid_t pid; /* 0 for none, which counts as ended */
    guint64 start_ticks;
};

/* Of the process that has the pid now. */
struct process_id process_id_of(pid_t pid);

/* Reaped or not. */
bool process_id_has_ended(struct process_id id);

/* Returns whether it has ended within the time. */
bool process_id_wait(struct process_id id, int timeout_ms);

/* False, with errno set, if the process is there and cannot be signalled. */
bool process_id_signal(struct process_id id, int number);
