/* Ends what is left of a job among this process's descendants, and nothing else. */
#pragma once

#include <sys/types.h>

enum job_end {
    END_ORDERLY, /* the launcher has ended its ranks; what they left running on purpose stays */
    END_ABRUPT, /* the launcher or the starter was killed */
    END_KILLED, /* by --kill, which kills the ranks of every node, so the launcher will exit by itself */
};

/* Returns when they are all gone. `command`, unless it is 0, is a child that ends too, whatever it runs. */
void kill_descendants(enum job_end end, pid_t command);
