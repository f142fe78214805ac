#include "mpir/launchers/launcher.h"

const struct launcher *const launchers[] = { &hydra_launcher, &openmpi_launcher, &slurm_launcher, NULL };

const struct launcher *launcher_of(struct proc *proc, unsigned *ret_roles)
{
    for (size_t i = 0; launchers[i]; i++) {
        unsigned roles = launchers[i]->roles(proc);
        /* prted does its work in a fork. One that is about to become a rank has no threads. */
        if (roles == ROLE_NONE || (proc_is_fork(proc) && !(roles == ROLE_DAEMON && proc->is_threaded &&
                                                           !launchers[i]->general_purpose)))
            continue;
        if (ret_roles)
            *ret_roles = roles;
        return launchers[i];
    }
    return NULL;
}

bool launcher_has_pmi_address(struct proc *proc)
{
    return proc_getenv(proc, "PMI_FD") || proc_getenv(proc, "PMI_PORT") ||
           proc_getenv(proc, "PMIX_SERVER_URI2");
}
