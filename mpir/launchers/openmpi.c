/* Open MPI's launchers: ORTE up to version 4, PRRTE from version 5. */
#include "mpir/launchers/launcher.h"

static unsigned openmpi_roles(struct proc *proc)
{
    static const char *const launchers[] = { "orterun", "prte", "prterun", NULL };
    static const char *const daemons[] = { "orted", "prted", NULL };
    if (g_strv_contains(launchers, proc->name))
        return ROLE_LAUNCHER | ROLE_DAEMON;
    return g_strv_contains(daemons, proc->name) ? ROLE_DAEMON : ROLE_NONE;
}

/* A variable that the daemon has too was inherited from the job in which this one was started. */
static bool was_set_for(struct proc *daemon, struct proc *proc, const char *name)
{
    const char *value = proc_getenv(proc, name);
    return value && g_strcmp0(value, proc_getenv(daemon, name)) != 0;
}

static bool openmpi_read_seat(struct proc *daemon, struct proc *proc, struct seat *ret)
{
    if (!was_set_for(daemon, proc, "PMIX_NAMESPACE"))
        return false;
    *ret = (struct seat){
        .world = g_intern_string(proc_getenv(proc, "PMIX_NAMESPACE")),
        .spawned = was_set_for(daemon, proc, "OMPI_PARENT_PORT"),
        .rank = proc_getenv_number(proc, "PMIX_RANK"),
        .size = proc_getenv_number(proc, "OMPI_COMM_WORLD_SIZE"),
        .local_size = proc_getenv_number(proc, "OMPI_COMM_WORLD_LOCAL_SIZE"),
    };
    return ret->rank >= 0;
}

const struct launcher openmpi_launcher = {
    .name = "openmpi",
    .roles = openmpi_roles,
    .read_seat = openmpi_read_seat,
};
