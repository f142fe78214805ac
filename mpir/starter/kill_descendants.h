/* Ends what is left of a job among this process's descendants, and nothing else. */
#pragma once

#include <sys/types.h>

enum job_end {
    END_ORDERLY, /* the launcher has dealt with its ranks; what they left running on purpose is spared */
    END_ABRUPT,
    END_KILLED, /* abrupt, with every node's ranks killed, so the launcher will end by itself */
};

/* `command`, unless 0, is a child that ends too, whatever it runs. Returns when all are gone. */
void kill_descendants(enum job_end end, pid_t command);
