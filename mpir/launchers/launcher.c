#include "mpir/launchers/launcher.h"

/* Each NAME stands for the NAME_launcher that NAME.c defines. A job inherits the variables of the scheduler's
 * job in which it was started, and a core file is read by the first match, so schedulers come last. */
#define LAUNCHERS(X) X(openmpi) X(hydra) X(slurm)

#define DECLARE(name) extern const struct launcher name##_launcher;
#define ADDRESS(name) &name##_launcher,
LAUNCHERS(DECLARE)
const struct launcher *const launchers[] = { LAUNCHERS(ADDRESS) NULL };

const struct launcher *launcher_of(struct proc *proc, unsigned *ret_roles)
{
    for (size_t i = 0; launchers[i]; i++) {
        unsigned roles = launchers[i]->roles(proc);
        /* prted does its work in a fork. A fork that is about to become a rank has no threads. */
        bool may_be_fork = roles == ROLE_DAEMON && proc->is_threaded && !launchers[i]->general_purpose;
        if (roles == ROLE_NONE || (proc_is_fork(proc) && !may_be_fork))
            continue;
        if (ret_roles)
            *ret_roles = roles;
        return launchers[i];
    }
    return NULL;
}

unsigned launcher_roles(const struct launcher *launcher, struct proc *proc)
{
    unsigned roles = ROLE_NONE;
    return launcher_of(proc, &roles) == launcher ? roles : ROLE_NONE;
}

struct proc *launcher_process_above(struct proc *proc)
{
    while (proc && !launcher_of(proc, NULL))
        proc = proc_parent(proc);
    return proc;
}

bool launcher_has_pmi_address(struct proc *proc)
{
    return proc_getenv(proc, "PMI_FD") || proc_getenv(proc, "PMI_PORT") ||
           proc_getenv(proc, "PMIX_SERVER_URI2");
}

bool launcher_env_is_spawned(GStrv environment)
{
    return g_strcmp0(g_environ_getenv(environment, "PMI_SPAWNED"), "1") == 0 ||
           g_environ_getenv(environment, "OMPI_PARENT_PORT");
}
