#include "mpir/launchers/job.h"

#include "common/error.h"
#include "common/foreach.h"
#include "mpir/launchers/job_key.h"
#include "mpir/launchers/job_root.h"
#include "mpir/launchers/leftovers.h"
#include "mpir/launchers/local_job.h"
#include "mpir/launchers/rank_search.h"
#include "mpir/launchers/uses_mpi.h"

#include <unistd.h>

void job_free(struct job *job)
{
    g_array_unref(job->ranks);
    g_clear_pointer(&job->local_job, local_job_free);
    g_free(job);
}

struct job *job_new_empty(const char *launcher)
{
    struct job *job = g_new(struct job, 1);
    *job = (struct job){ .launcher = launcher, .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    return job;
}

const char *job_name(const struct job *job)
{
    g_autofree char *pid = g_strdup_printf("%d", job->pid);
    return job->scheduler_id ?: g_intern_string(pid);
}

/* Each finds more than the one before it. */
enum scope { THIS_NODE, ALL_NODES, WITH_LEFTOVERS };

static struct job *job_new(struct job_root root, GPtrArray *worlds, enum scope scope)
{
    struct proc *starter = job_root_starter(root);
    g_autoptr(GArray) started = starter ? job_roots_of(starter) : NULL;
    struct job *job = job_new_empty(root.launcher ? root.launcher->name : "none");
    job->pid = started && started->len == 1 ? starter->pid : root.proc->pid;
    job->starter_pid = starter ? starter->pid : 0;
    job->launcher_pid = root.launcher ? root.proc->pid : 0;
    job->local_job = scope >= ALL_NODES ? local_job_of(root, worlds) : NULL;
    job->has_recorder = job->local_job ? job->local_job->has_recorder : starter != NULL;
    return job;
}

void job_add_world(struct job *job, const struct world *world, int number, int parent)
{
    FOR_EACH (const struct job_rank, found, world->ranks) {
        struct job_rank rank = *found;
        rank.id.world = number;
        rank.id.parent = parent;
        g_array_append_val(job->ranks, rank);
    }
}

static void add_first_world(struct job *job, const struct world *world)
{
    job->size_known = world->id.size > 0;
    job->first_world_name = world->id.name;
    job_add_world(job, world, 0, -1);
}

static pid_t first_pid(const struct job *job)
{
    FOR_EACH (const struct job_rank, rank, job->ranks)
        if (rank->id.pid)
            return rank->id.pid;
    return job->pid;
}

/* Lists the ended ranks, and returns true, if the launcher still waits for a process. */
static bool has_leftovers(struct job *job, struct job_root root)
{
    g_autoptr(GPtrArray) daemons = rank_search_daemons(root, job_key_of_root(root.launcher, root.proc));
    g_autoptr(GArray) leftovers = leftovers_find(root, daemons);
    int world_size = -1;
    FOR_EACH (const struct leftover_process, leftover, leftovers)
        world_size = MAX(world_size, leftover->world_size);
    if (leftovers->len > 0)
        leftovers_list_ended_ranks(job, world_size);
    return leftovers->len > 0;
}

static void add_jobs(GPtrArray *jobs, struct job_root root, enum scope scope)
{
    if (!root.launcher) {
        struct job *job = job_new(root, NULL, THIS_NODE);
        struct job_rank rank = job_rank_of_proc(root.proc, 0, true);
        g_array_append_val(job->ranks, rank);
        job->size_known = true;
        g_ptr_array_add(jobs, job);
        return;
    }
    g_autoptr(GPtrArray) worlds = rank_search(root, job_key_of_root(root.launcher, root.proc), NULL);
    g_autoptr(GPtrArray) ordered = g_ptr_array_new();
    FOR_EACH_PTR (struct world, world, worlds)
        if (!world->id.spawned)
            g_ptr_array_add(ordered, world);
    if (ordered->len > 1) {
        /* A persistent launcher does not show which world spawned which, so each counts as a job. */
        FOR_EACH_PTR (struct world, world, worlds) {
            struct job *job = job_new(root, worlds, scope);
            add_first_world(job, world);
            job->pid = first_pid(job);
            g_ptr_array_add(jobs, job);
        }
        return;
    }
    struct job *job = job_new(root, worlds, scope);
    if (ordered->len > 0)
        add_first_world(job, ordered->pdata[0]);
    int number = 1;
    FOR_EACH_PTR (struct world, world, worlds) {
        if (!world->id.spawned)
            continue;
        g_ptr_array_add(ordered, world);
        job_add_world(job, world, number++, worlds_find_parent(ordered, ordered->len - 1));
    }
    if (worlds->len > 0 || job->local_job || (scope == WITH_LEFTOVERS && has_leftovers(job, root)))
        g_ptr_array_add(jobs, job);
    else
        job_free(job);
}

static bool has_related_rank(const struct job *job, struct proc *proc)
{
    FOR_EACH (const struct job_rank, listed, job->ranks) {
        struct proc *rank = proc_get(proc->table, listed->id.pid);
        if (rank && (proc_descends_from(proc, rank) || proc_descends_from(rank, proc)))
            return true;
    }
    return false;
}

/* If the user may execute a program but not read it, the kernel hides its process even from that user. */
static struct proc *find_unreadable(struct proc *proc)
{
    g_autoptr(GPtrArray) all = proc_all(proc->table);
    FOR_EACH_PTR (struct proc, other, all)
        if (other->denied && other->uid == getuid() && proc_descends_from(other, proc))
            return other;
    return NULL;
}

static void set_no_job_error(struct proc *proc, bool has_launcher, GError **error)
{
    struct proc *unreadable = has_launcher ? find_unreadable(proc) : NULL;
    if (proc->denied && proc->pid != 1)
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED,
                    "no permission to inspect process %d; run mpiwhy as the job's owner or as root",
                    proc->pid);
    else if (unreadable)
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "the job of process %d has no ranks that you may inspect; make the program of process %d "
                    "readable, and not setuid",
                    proc->pid, unreadable->pid);
    else if (has_launcher)
        g_set_error(
            error, MPIWHY_ERROR, ERROR_GONE,
            "the job of process %d has no ranks on this machine; try again if it is starting, or name "
            "a rank on the node where it runs",
            proc->pid);
    else
        g_set_error(error, MPIWHY_ERROR, ERROR_NOT_A_JOB,
                    "process %d (%s) is not part of an MPI job; `mpiwhy jobs` lists yours", proc->pid,
                    proc->name);
}

static void set_several_jobs_error(struct proc *proc, const GPtrArray *jobs, GError **error)
{
    g_autoptr(GString) pids = g_string_new(NULL);
    for (guint i = 0; i < jobs->len; i++)
        g_string_append_printf(pids, "%s%d", i ? ", " : "", ((struct job *)jobs->pdata[i])->pid);
    g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "process %d runs %u MPI jobs; name one of them: %s",
                proc->pid, jobs->len, pids->str);
}

static struct job *find_job(pid_t pid, enum scope scope, GError **error)
{
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, pid);
    if (!proc) {
        g_set_error(error, MPIWHY_ERROR, ERROR_GONE,
                    "there is no process %d, or it has ended; `mpiwhy jobs` lists your MPI jobs", pid);
        return NULL;
    }
    proc = job_root_resolve_attached(proc);
    g_autoptr(GArray) roots = job_roots_of(proc);
    g_autoptr(GPtrArray) jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    FOR_EACH (const struct job_root, root, roots)
        add_jobs(jobs, *root, scope);
    /* Among the jobs of a persistent launcher, a rank or its relative names only its own. */
    for (guint i = jobs->len; i-- > 0 && jobs->len > 1 && roots->len == 1;)
        if (!launcher_of(proc, NULL) && !has_related_rank(jobs->pdata[i], proc))
            g_ptr_array_remove_index(jobs, i);
    if (jobs->len == 1)
        return g_ptr_array_steal_index(jobs, 0);
    if (jobs->len == 0)
        set_no_job_error(proc, roots->len > 0, error);
    else
        set_several_jobs_error(proc, jobs, error);
    return NULL;
}

struct job *job_find(pid_t pid, GError **error)
{
    return find_job(pid, THIS_NODE, error);
}

struct job *job_find_multinode(pid_t pid, GError **error)
{
    return find_job(pid, ALL_NODES, error);
}

struct job *job_find_to_inspect(pid_t pid, GError **error)
{
    return find_job(pid, WITH_LEFTOVERS, error);
}

/* A general-purpose launcher alone does not show that there is an MPI job. */
static bool indicates_job(struct proc *proc)
{
    const struct launcher *launcher = launcher_of(proc, NULL);
    return launcher ? !launcher->general_purpose : proc_maps_mpi(proc);
}

/* The learner and the commands that start agents look like jobs, but are mpiwhy's own. */
static bool is_our_helper(struct proc *proc)
{
    return proc_getenv_number(proc, "MPIWHY_LEARNING") == 1 || proc_getenv(proc, AGENT_VARIABLE);
}

GPtrArray *job_list(void)
{
    SCOPED(proc_table) *table = proc_table_new();
    g_autoptr(GPtrArray) all = proc_all(table);
    g_autoptr(GHashTable) launcher_by_root = g_hash_table_new(NULL, NULL);
    FOR_EACH_PTR (struct proc, proc, all) {
        if (proc->uid != getuid() || !indicates_job(proc) || is_our_helper(proc))
            continue;
        struct job_root root = job_root_above(proc);
        if (root.proc && !is_our_helper(root.proc))
            g_hash_table_insert(launcher_by_root, root.proc, (void *)root.launcher);
    }
    GPtrArray *jobs = g_ptr_array_new_with_free_func((GDestroyNotify)job_free);
    g_autoptr(GHashTable) keys = g_hash_table_new(NULL, NULL);
    FOR_EACH_PTR (struct proc, proc, all) {
        void *launcher;
        if (!g_hash_table_lookup_extended(launcher_by_root, proc, NULL, &launcher))
            continue;
        /* A job whose launcher is on another node may have several daemons here, but is listed once. */
        const char *key = launcher ? job_key_of_root(launcher, proc) : NULL;
        if (!key || g_hash_table_add(keys, (void *)key))
            add_jobs(jobs, (struct job_root){ proc, launcher }, WITH_LEFTOVERS);
    }
    return jobs;
}
