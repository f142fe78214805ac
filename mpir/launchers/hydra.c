/* Hydra, the launcher of MPICH and its derivatives. */
#include "mpir/launchers/launcher.h"

static unsigned hydra_roles(struct proc *proc)
{
    if (g_str_equal(proc->name, "mpiexec.hydra"))
        return ROLE_LAUNCHER;
    return g_str_equal(proc->name, "hydra_pmi_proxy") ? ROLE_DAEMON : ROLE_NONE;
}

static bool hydra_read_seat(struct proc *daemon, struct proc *proc, struct seat *ret)
{
    /* Under -pmi-port, any PMI_RANK and PMI_SIZE are left over from another job. */
    g_autofree char *pmi_port = proc_option(daemon, "--pmi-port");
    bool by_port = g_strcmp0(pmi_port, "1") == 0;
    g_autofree char *group = proc_option(daemon, "--pgid");
    /* MPICH 5 starts spawned worlds under the first world's proxy, and gives them no names. */
    bool spawned = proc_getenv_number(proc, "PMI_SPAWNED") == 1 || (group && !g_str_equal(group, "0"));
    *ret = (struct seat){
        .world = g_intern_string(group),
        .spawned = spawned,
        .rank = proc_getenv_number(proc, by_port ? "PMI_ID" : "PMI_RANK"),
        .size = by_port ? -1 : proc_getenv_number(proc, "PMI_SIZE"),
        .local_size = spawned ? -1 : proc_getenv_number(proc, "MPI_LOCALNRANKS"),
    };
    return ret->rank >= 0;
}

const struct launcher hydra_launcher = {
    .name = "hydra",
    .roles = hydra_roles,
    .read_seat = hydra_read_seat,
};
