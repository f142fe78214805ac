/* Any other launcher that speaks PMI or PMIx. It is recognised only by the variables of its children. */
#include "common/foreach.h"
#include "mpir/launchers/launcher.h"

static bool read_variables(struct proc *proc, struct rank_env *ret)
{
    int pmix_rank = proc_getenv_number(proc, "PMIX_RANK");
    *ret = (struct rank_env){
        .world.name = g_intern_string(proc_getenv(proc, "PMIX_NAMESPACE")),
        .world.spawned = launcher_env_is_spawned(proc_environment(proc)),
        .rank = pmix_rank >= 0 ? pmix_rank : proc_getenv_number(proc, "PMI_RANK"),
        .world.size =
            MAX(proc_getenv_number(proc, "PMI_SIZE"), proc_getenv_number(proc, "OMPI_COMM_WORLD_SIZE")),
        .local_size = -1,
    };
    openmpi_read_parent(proc, &ret->world);
    return ret->rank >= 0;
}

static bool generic_read_rank_env(struct proc *daemon, struct proc *proc, struct rank_env *ret)
{
    struct rank_env own;
    if (!read_variables(proc, ret))
        return false;
    bool inherited = read_variables(daemon, &own) && own.world.name == ret->world.name &&
                     own.rank == ret->rank && own.world.size == ret->world.size;
    return !inherited;
}

/* A rank number alone may be left over from an outer job. It counts only along with a PMI address, or with a
 * sibling that has a different number. A fork of another program is an orphan that has been adopted. */
static unsigned generic_roles(struct proc *proc)
{
    if (proc->pid == 1)
        return ROLE_NONE;
    int other_rank = -1;
    FOR_EACH_PTR (struct proc, child, proc_children(proc)) {
        struct rank_env env;
        if (launcher_of(child, NULL) || (!child->has_execed && !proc_is_fork(child)) ||
            !generic_read_rank_env(proc, child, &env))
            continue;
        if (launcher_has_pmi_address(child) || (other_rank >= 0 && other_rank != env.rank))
            return ROLE_LAUNCHER | ROLE_DAEMON;
        other_rank = env.rank;
    }
    return ROLE_NONE;
}

const struct launcher generic_launcher = {
    .name = "generic",
    .general_purpose = true,
    .roles = generic_roles,
    .read_rank_env = generic_read_rank_env,
};
