/* The interface to batch schedulers. A scheduler's jobs and steps are named as the user names them in a
 * TARGET: the scheduler's name, a colon and an id, such as "slurm:12.0". Each operation waits at most
 * `timeout` seconds for each command that it runs. All strings are interned. */
#pragma once

#include "common/node.h"
#include "mpir/launchers/job.h"
#include "scheduler/host_pid.h"

/* A running job or step. */
struct allocation {
    const char *id; /* of the whole job, as in struct node */
    const char *node_list; /* in the scheduler's own notation */
    const char *job_key; /* selects the job's or the step's processes; see mpir/launchers/job_key.h */
    struct host_pid launcher; /* of a step; unknown for a job */
};

struct scheduler {
    const char *name; /* also the name of its struct launcher */
    const char *title; /* for messages */
    const char *job_id_variable, *node_name_variable; /* in the environment of a job's processes */

    /* Adds the user's running steps to an array of this machine's jobs, unless they are in it already. It
     * adds nothing where the scheduler is not installed. */
    void (*add_jobs)(GPtrArray *jobs, double timeout);
    bool (*resolve)(const char *target, double timeout, struct allocation *ret, GError **error);
    /* Finds the step that the scheduler's own launcher runs, given its pid on this machine. */
    bool (*resolve_launcher)(pid_t pid, double timeout, struct allocation *ret, GError **error);
    /* Appends a struct node, with its address and allocation, for each node of an allocation. */
    bool (*list_nodes)(const char *id, const char *node_list, double timeout, GArray *nodes, GError **error);
    /* Returns false also if the scheduler does not answer. */
    bool (*has_ended)(const char *id, double timeout);
    /* Returns the path of the file that gets the error output of a target's batch script, or NULL. */
    const char *(*find_log)(const char *target, double timeout);
    /* Runs on a node. Maps the key of each MPI job that has a process there inside `target` to the target of
     * its step. If nodes disagree about a job's step, the one that sorts first is shown to the user. */
    GHashTable *(*find_mpi_jobs)(const char *target);

    /* The command that starts agents inside an allocation, and must pass its input on to all of them. */
    const char *launch_command;
    /* Its shell-quoted options for one process on each of `count` comma-separated hosts, newly allocated. */
    char *(*format_launch_options)(const char *id, const char *hosts, guint count);
    /* These three are regular expressions. The first matches the variables to hide from the command. */
    const char *hidden_variable_pattern;
    /* A line of its stderr which says that it was not allowed to start anything. */
    const char *refusal_pattern;
    /* A line which says that one agent has ended. Group 1 is the host. Group 2 is empty if it was killed. */
    const char *agent_failure_pattern;
};

/* The list ends with NULL. */
extern const struct scheduler *const schedulers[];

/* The scheduler that a target or an allocation's id names. NULL if it names none, or is NULL. */
const struct scheduler *scheduler_of(const char *target);

/* Turns a job key such as "slurm 12.0" into a target. NULL unless a scheduler launched the job. */
const char *scheduler_target_of_key(const char *key);

/* The scheduler whose own launcher has this name, or NULL. */
const struct scheduler *scheduler_named(const char *name);

/* The batch job's id in an environment, which begins with a digit; or NULL. It is not a copy. */
const char *scheduler_job_id(GStrv environment);

/* Whether an environment belongs to a job of a scheduler that is not in the list. */
bool scheduler_is_unsupported(GStrv environment);

/* A copy of our environment for a scheduler's command, without the variables that match a pattern. */
GStrv scheduler_environment_without(const char *pattern);
