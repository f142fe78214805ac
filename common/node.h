/* A machine on which a job runs. The launchers find out how to reach it, the cluster layer adds what it has
 * replied, and a snapshot lists those that were unreachable. All strings are interned. */
#pragma once

#include <stdbool.h>

struct node {
    const char *name; /* for reports: its address at first, and its own host name once it has replied */
    const char *unreachable_reason; /* why it did not reply to the last request; NULL if it did */

    const char *address; /* the host name or IP address that the job uses for it, not yet validated */
    const char *shell; /* the job's remote shell command, quoted and without the host; NULL if unknown */
    const char *allocation; /* the scheduler's job that has the node, such as "slurm:12"; or NULL */
    bool is_untrusted; /* another user's process chose `shell` */
    bool is_launcher_host; /* the launcher runs there, though the address may be an alias */

    bool is_expected; /* it can be one of the machines that the launcher counts in `node_count` */
    struct node_reply *reply; /* the latest, even if the node is unreachable now; NULL before the first */
};
