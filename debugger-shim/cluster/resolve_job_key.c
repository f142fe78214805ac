#include "cluster/resolve_job_key.h"

#include "common/error.h"
#include "scheduler/scheduler.h"

#include <string.h>

/* Maps the key of each MPI job that the nodes know to the target of its step. */
static GHashTable *ask_for_mpi_jobs(struct node_set *set)
{
    GHashTable *steps = g_hash_table_new(NULL, NULL);
    g_autoptr(GList) results = g_hash_table_get_values(node_set_broadcast(set, AGENT_FIND_JOBS, NULL));
    for (const GList *result = results; result; result = result->next) {
        for (gsize i = 0; result->data && i < g_variant_n_children(result->data); i++) {
            const char *key, *step;
            g_variant_get_child(result->data, i, "(&s&s)", &key, &step);
            const char *known = g_hash_table_lookup(steps, g_intern_string(key));
            if (!known || strcmp(step, known) < 0)
                g_hash_table_insert(steps, (void *)g_intern_string(key), (void *)g_intern_string(step));
        }
    }
    return steps;
}

static void set_several_jobs_error(GHashTable *steps, const char *target, GError **error)
{
    g_autoptr(GList) names = g_list_sort(g_hash_table_get_values(steps), (GCompareFunc)strverscmp);
    g_autoptr(GString) list = g_string_new(names->data);
    bool shares_steps = false;
    for (const GList *name = names->next; name; name = name->next) {
        if (name->data == name->prev->data)
            shares_steps = true;
        else
            g_string_append_printf(list, ", %s", (const char *)name->data);
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "%s runs %u MPI jobs; name one %s%s", target,
                g_hash_table_size(steps),
                shares_steps ? "by a pid on its node. They are in " : "of them: ", list->str);
}

static bool select_only_job(struct node_set *set, const char *target, GError **error)
{
    g_autoptr(GHashTable) steps = ask_for_mpi_jobs(set);
    g_autoptr(GList) keys = g_hash_table_get_keys(steps);
    if (keys && keys->next)
        set_several_jobs_error(steps, target, error);
    else if (keys)
        set->job_key = keys->data;
    else if (node_set_check_complete(set, error))
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "no process of %s has loaded MPI; try again if it is starting", target);
    return g_hash_table_size(steps) == 1;
}

bool resolve_job_key(struct node_set *set, const struct job *job, const char **allocation_ret, GError **error)
{
    const struct local_job *local = job->local_job;
    set->job_key = local ? local->key : NULL;
    if (set->job_key)
        return true;
    const struct scheduler *scheduler =
        local ? scheduler_named(local->launcher->name) : scheduler_of(job->scheduler_id);
    if (!scheduler) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "cannot identify job %s on its other nodes; try again if it is starting", job_name(job));
        return false;
    }
    struct allocation allocation;
    if (!(local ? scheduler->resolve_launcher(job->launcher_pid, set->timeout, &allocation, error)
                : scheduler->resolve(job->scheduler_id, set->timeout, &allocation, error)))
        return false;
    *allocation_ret = allocation.id;
    set->job_key = allocation.job_key;
    node_set_add_allocation(set, allocation.id, allocation.node_list);
    return local || select_only_job(set, job_name(job), error);
}
