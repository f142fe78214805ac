/* All that the starter does for a debugger, whether it launched the job or attached to it. */
#pragma once

#include "mpir/starter/colaunch.h"
#include "mpir/starter/rank_discovery.h"
#include "mpir/starter/signals.h"

struct mpir_session {
    struct hold_server hold_server;
    struct mpir_events events;
    struct rank_discovery discovery;
    struct colaunch colaunch;
    bool was_traced; /* at any time */
    pid_t leader; /* of the job that was announced last */
    bool has_aborted; /* since that job was announced */
};

/* Why mpir_session_wait() returned. */
struct wakeup {
    struct caught_signal signal;
    bool is_readable; /* of `descriptor`, not of the other one */
    bool job_has_ended;
};

/* Returns a new name for the hold socket of a job that is about to be launched. The caller frees it. */
char *mpir_session_hold_name(void);

/* Ranks that start after this are held if a debugger is there. `hold_name` may be NULL. */
void mpir_session_init(struct mpir_session *session, const char *hold_name);

/* Does what is due, then sleeps until there may be more to do or either descriptor is readable. */
struct wakeup mpir_session_wait(struct mpir_session *session, int descriptor, int other_descriptor);

/* Raises the abort event if the launcher's wait status shows a failure that no MPI_Abort has reported. */
void mpir_session_report_end(struct mpir_session *session, int status);
