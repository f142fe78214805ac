#include "collect/core_proctable.h"

#include "common/array.h"
#include "common/error.h"
#include "common/printable.h"
#include "snapshot/schema.h"
#include "target/core.h"

enum { NAMED_FILES = 3 };

struct core_rank {
    struct process *process;
    const struct core *core;
    const char *world; /* interned; NULL where the launcher gives worlds no names */
    bool spawned;
    int rank, size; /* the size is 0 when unknown */
};

static const char *variable(const struct core *core, const char *name)
{
    return g_environ_getenv(core->environment, name);
}

static bool read_number(const struct core *core, const char *name, int least, int most, int *ret)
{
    gint64 number;
    if (!variable(core, name) ||
        !g_ascii_string_to_signed(variable(core, name), 10, least, most, &number, NULL))
        return false;
    *ret = (int)number;
    return true;
}

/* A job inherits the variables of the Slurm job that it was started in, so Slurm's come last. Returns why
 * there is no seat, or NULL. */
static const char *read_rank_env(struct core_rank *entry, bool is_alone)
{
    static const char unsaid[] = "does not say which rank it is";
    static const struct {
        const char *rank, *size, *job, *step;
    } launchers[] = {
        { "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE", "PMIX_NAMESPACE", "" },
        { "PMI_RANK", "PMI_SIZE", "PMI_JOBID", "" },
        { "PMI_ID", "", "", "" },
        { "PMIX_RANK", "SLURM_STEP_NUM_TASKS", "PMIX_NAMESPACE", "" },
        { "SLURM_PROCID", "SLURM_STEP_NUM_TASKS", "SLURM_JOB_ID", "SLURM_STEP_ID" },
    };
    const struct core *core = entry->core;
    entry->spawned = g_strcmp0(variable(core, "PMI_SPAWNED"), "1") == 0 || variable(core, "OMPI_PARENT_PORT");
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        if (!variable(core, launchers[i].rank))
            continue;
        g_autofree char *world =
            g_strjoin(".", variable(core, launchers[i].job), variable(core, launchers[i].step), NULL);
        entry->world = *world ? g_intern_string(world) : NULL;
        read_number(core, launchers[i].size, 1, G_MAXINT, &entry->size);
        if (!read_number(core, launchers[i].rank, 0, (entry->size ?: G_MAXINT) - 1, &entry->rank))
            return unsaid;
        return MAX(entry->size, entry->rank + 1) > SNAPSHOT_MAX_RANKS
                   ? "is of a job of more than 4194304 ranks, which is the limit"
                   : NULL;
    }
    entry->size = 1;
    return is_alone ? NULL : unsaid;
}

static const char *host_of(const struct core *core)
{
    return g_intern_string(variable(core, "PMIX_HOSTNAME") ?: variable(core, "MPIR_CVAR_CH3_INTERFACE_HOSTNAME")
                                                           ?: variable(core, "SLURMD_NODENAME"));
}

/* A wrapper script has its rank's environment too, and may have left a core. */
static bool has_mpi(struct process *process)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++)
        if (modules[i].keeps_queues && binary_owner(modules[i].binary) != OWNER_RECORDER)
            return true;
    return false;
}

static void free_process(void *process)
{
    if (process)
        process_free(process);
}

static void clear_core_rank(void *entry)
{
    free_process(((struct core_rank *)entry)->process);
}

/* Returns why the file is of no use, or NULL. */
static char *add_core(GArray *entries, const char *path, bool is_alone, struct binary_cache *cache)
{
    g_autoptr(GError) error = NULL;
    struct core_rank entry = { .process = process_open_core(cache, path, &error) };
    if (!entry.process)
        return g_strdup(error->message);
    entry.core = process_core(entry.process);
    const char *problem = has_mpi(entry.process) ? read_rank_env(&entry, is_alone) : "shows no MPI library";
    if (problem)
        process_free(entry.process);
    else
        g_array_append_val(entries, entry);
    return problem ? g_strjoin(" ", path, problem, NULL) : NULL;
}

static int compare_worlds(const struct core_rank *a, const struct core_rank *b)
{
    return (a->spawned - b->spawned) ?: g_strcmp0(a->world, b->world) ?: a->size - b->size;
}

static int compare_core_ranks(const void *a, const void *b)
{
    return compare_worlds(a, b) ?: ((const struct core_rank *)a)->rank - ((const struct core_rank *)b)->rank;
}

/* Ranks of two runs could look deadlocked together though neither run was. */
static bool check_one_job(const GArray *entries, const char **ret_mixed_runs_reason, GError **error)
{
    int64_t ranks = 0;
    for (guint i = 0; i < entries->len; i++) {
        const struct core_rank *entry = &g_array_index(entries, struct core_rank, i),
                               *before = i > 0 ? entry - 1 : NULL;
        bool same_world = before && compare_worlds(before, entry) == 0;
        ranks += same_world ? 0 : entry->size ?: entry->rank + 1;
        if (before &&
            (same_world ? before->rank == entry->rank : !entry->spawned || ranks > SNAPSHOT_MAX_RANKS)) {
            g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                        "%s and %s are cores of %s; give those of one run, one for each rank",
                        before->core->path, entry->core->path,
                        same_world ? "the same rank" : "different jobs");
            return false;
        }
        if (same_world && !entry->world &&
            (before->core->parent_pid != entry->core->parent_pid || entry->core->parent_pid <= 1 ||
             host_of(before->core) != host_of(entry->core)))
            *ret_mixed_runs_reason = g_intern_static_string(
                "nothing in the cores shows that they are of one run, so a deadlock cannot be proven");
    }
    return true;
}

static void add_vacancies(struct core_proctable *proctable, int world, guint first, int size)
{
    while (proctable->job->ranks->len < first + size) {
        struct job_rank rank = { RANK_UNREAD,
                                 .id = { world, (int)(proctable->job->ranks->len - first), .parent = -1 } };
        g_array_append_val(proctable->job->ranks, rank);
        g_ptr_array_add(proctable->processes, NULL);
    }
}

static void fill_table(struct core_proctable *proctable, const GArray *entries)
{
    int world = -1;
    guint first = 0;
    FOR_EACH (struct core_rank, entry, entries) {
        if (world < 0 || compare_worlds(entry - 1, entry) != 0) {
            world++;
            first = proctable->job->ranks->len;
        }
        proctable->job->size_known &= entry->size > 0;
        add_vacancies(proctable, world, first, entry->size ?: entry->rank + 1);
        struct job_rank *rank = &g_array_index(proctable->job->ranks, struct job_rank, first + entry->rank);
        rank->presence = RANK_PRESENT;
        rank->id.pid = entry->core->pid;
        rank->id.has_mpi = true;
        rank->id.host = host_of(entry->core);
        rank->id.executable = entry->core->executable;
        proctable->processes->pdata[first + entry->rank] = g_steal_pointer(&entry->process);
    }
}

static const char *format_problems(const char *opening, const GPtrArray *problems)
{
    g_autoptr(GString) text = g_string_new(opening);
    for (guint i = 0; i < MIN(problems->len, NAMED_FILES); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : ": ", (char *)problems->pdata[i]);
    if (problems->len > NAMED_FILES)
        g_string_append_printf(text, ", and %u more", problems->len - NAMED_FILES);
    return g_intern_string(text->str);
}

struct core_proctable *core_proctable_new(char *const *paths, struct binary_cache *cache, GError **error)
{
    g_autoptr(GArray) entries = g_array_new(FALSE, FALSE, sizeof(struct core_rank));
    g_array_set_clear_func(entries, clear_core_rank);
    g_autoptr(GPtrArray) problems = g_ptr_array_new_with_free_func(g_free);
    for (char *const *path = paths; *path; path++) {
        char *problem = add_core(entries, *path, !paths[1], cache);
        if (problem)
            g_ptr_array_add(problems, problem);
    }
    if (entries->len == 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s; give the ranks' whole cores, or one snapshot",
                    format_problems("no rank can be read", problems));
        return NULL;
    }
    for (guint i = 0; i < problems->len; i++)
        print_warning("%s; going on without it", (char *)problems->pdata[i]);
    g_array_sort(entries, compare_core_ranks);
    const char *mixed_runs_reason = NULL;
    if (!check_one_job(entries, &mixed_runs_reason, error))
        return NULL;
    struct core_proctable *proctable = g_new(struct core_proctable, 1);
    *proctable = (struct core_proctable){
        g_new(struct job, 1), g_ptr_array_new_with_free_func(free_process),
        format_problems(problems->len > 0 ? "no usable core was given" : "no core was given", problems),
        mixed_runs_reason
    };
    *proctable->job =
        (struct job){ .size_known = true, .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    fill_table(proctable, entries);
    return proctable;
}

void core_proctable_free(struct core_proctable *proctable)
{
    job_free(proctable->job);
    g_ptr_array_unref(proctable->processes);
    g_free(proctable);
}
