/* All that the starter does for a debugger, whether it launched the job or attached to it. */
#pragma once

#include "mpir/starter/colaunch.h"
#include "mpir/starter/rank_discovery.h"
#include "mpir/starter/signals.h"

struct service {
    struct gate gate;
    struct roster roster;
    struct lookout lookout;
    struct colaunch colaunch;
    bool was_traced;
    pid_t leader; /* of the job that was announced last */
    bool has_aborted; /* since that job was announced */
};

struct wakeup {
    struct caught_signal signal;
    bool is_readable;
    bool job_has_ended;
};

/* For a job that is about to be launched. The caller frees it. */
char *service_name_gate(void);

/* Ranks that start after this are held if a debugger is there. `gate_name` may be NULL. */
void service_init(struct service *service, const char *gate_name);

/* Does what is due, then sleeps until there may be more to do, or a descriptor is readable. The wakeup
 * tells only of the first. */
struct wakeup service_wait(struct service *service, int descriptor, int other_descriptor);

/* Raises the abort event if the launcher's wait status shows a failure that no rank has announced. */
void service_report_end(struct service *service, int status);
