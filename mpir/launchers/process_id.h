/* Identifies a process by its pid and its start time, which together are never reused. It needs no pidfd,
 * which Linux lacks before 5.3 and which containers may refuse. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <sys/types.h>

struct process_id {
    pid_t pid; /* 0 for none, which counts as ended */
    guint64 start_ticks;
};

/* Identifies the process that has the pid now. */
struct process_id process_id_of(pid_t pid);

/* A process that has not been reaped yet has ended too. */
bool process_id_has_ended(struct process_id id);

/* Waits for the process to end. Returns false on a timeout. */
bool process_id_wait(struct process_id id, int timeout_ms);

/* Returns false, with errno set, if the process exists and cannot be signalled. */
bool process_id_signal(struct process_id id, int number);
