#include "collect/core_proctable.h"

#include "common/error.h"
#include "common/foreach.h"
#include "common/printable.h"
#include "mpir/launchers/launcher.h"
#include "snapshot/schema.h"
#include "target/core.h"

enum { NAMED_FILES = 3 }; /* how many unusable files a message lists */

struct core_rank {
    struct process *process;
    const struct core *core;
    struct world_id world;
    int rank;
};

static const char *core_getenv(const struct core *core, const char *name)
{
    return name ? g_environ_getenv(core->environment, name) : NULL;
}

/* Returns -1 unless the variable is a number from `least` to `most`. */
static int read_number(const struct core *core, const char *name, int least, int most)
{
    gint64 number = -1;
    g_ascii_string_to_signed(core_getenv(core, name) ?: "", 10, least, most, &number, NULL);
    return (int)number;
}

static const struct rank_variables *find_rank_variables(const struct core *core)
{
    for (size_t i = 0; launchers[i]; i++)
        for (size_t j = 0; j < G_N_ELEMENTS(launchers[i]->rank_variables); j++)
            if (core_getenv(core, launchers[i]->rank_variables[j].rank))
                return &launchers[i]->rank_variables[j];
    return NULL;
}

static int listed_size(const struct core_rank *entry)
{
    return MAX(entry->world.size, entry->rank + 1);
}

/* Returns why the core's rank is unknown, or NULL. A single core with no rank is a job of one process. */
static const char *read_rank(struct core_rank *entry, bool is_alone)
{
    const struct core *core = entry->core;
    const struct rank_variables *names = find_rank_variables(core);
    entry->world = (struct world_id){ .spawned = launcher_env_is_spawned(core->environment), .size = 1 };
    entry->rank = is_alone ? 0 : -1;
    if (names) {
        g_autofree char *name =
            g_strjoin(".", core_getenv(core, names->world[0]), core_getenv(core, names->world[1]), NULL);
        int size = read_number(core, names->size, 1, G_MAXINT);
        entry->world.name = *name ? g_intern_string(name) : NULL;
        entry->world.size = size;
        entry->rank = read_number(core, names->rank, 0, (size > 0 ? size : G_MAXINT) - 1);
    }
    if (entry->rank < 0)
        return "does not say which rank it is";
    return listed_size(entry) > SNAPSHOT_MAX_RANKS
               ? "is from a job of more than 4194304 ranks, which is the limit"
               : NULL;
}

static const char *host_of(const struct core *core)
{
    const char *host = NULL;
    for (size_t i = 0; launchers[i] && !host; i++)
        host = core_getenv(core, launchers[i]->host_variable);
    return g_intern_string(host);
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

/* Returns why the file is unusable, or NULL. */
static char *add_core(GArray *entries, const char *path, bool is_alone, struct binary_cache *cache)
{
    g_autoptr(GError) error = NULL;
    struct core_rank entry = { .process = process_open_core(cache, path, &error) };
    if (!entry.process)
        return g_strdup(error->message);
    entry.core = process_core(entry.process);
    const char *problem = has_mpi(entry.process) ? read_rank(&entry, is_alone) : "shows no MPI library";
    if (problem)
        process_free(entry.process);
    else
        g_array_append_val(entries, entry);
    return problem ? g_strjoin(" ", path, problem, NULL) : NULL;
}

static int compare_worlds(const struct core_rank *a, const struct core_rank *b)
{
    return (a->world.spawned - b->world.spawned) ?: g_strcmp0(a->world.name, b->world.name) ?: a->world.size - b->world.size;
}

static int compare_core_ranks(const void *a, const void *b)
{
    return compare_worlds(a, b) ?: ((const struct core_rank *)a)->rank - ((const struct core_rank *)b)->rank;
}

/* Ranks from two runs could look deadlocked together, although neither run was. */
static bool check_one_job(const GArray *entries, const char **mixed_runs_reason_ret, GError **error)
{
    int64_t ranks = 0;
    for (guint i = 0; i < entries->len; i++) {
        const struct core_rank *entry = &g_array_index(entries, struct core_rank, i),
                               *before = i > 0 ? entry - 1 : NULL;
        bool same_world = before && compare_worlds(before, entry) == 0;
        ranks += same_world ? 0 : listed_size(entry);
        if (before && (same_world ? before->rank == entry->rank
                                  : !entry->world.spawned || ranks > SNAPSHOT_MAX_RANKS)) {
            g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                        "%s and %s are cores of %s; give those of one run, one for each rank",
                        before->core->path, entry->core->path,
                        same_world ? "the same rank" : "different jobs");
            return false;
        }
        if (same_world && !entry->world.name &&
            (before->core->parent_pid != entry->core->parent_pid || entry->core->parent_pid <= 1 ||
             host_of(before->core) != host_of(entry->core)))
            *mixed_runs_reason_ret = g_intern_static_string(
                "nothing in the cores shows that they are of one run, so a deadlock cannot be proven");
    }
    return true;
}

static void fill_table(struct core_proctable *proctable, const GArray *entries)
{
    g_autoptr(GPtrArray) worlds = worlds_new();
    struct world *world = NULL;
    guint first = 0;
    FOR_EACH (struct core_rank, entry, entries) {
        if (!world || !world_id_matches(&world->id, &entry->world)) {
            world = worlds_add(worlds, entry->world);
            first = proctable->processes->len;
        }
        proctable->job->size_known &= entry->world.size > 0;
        world_grow(world, listed_size(entry), RANK_UNREAD);
        const struct core *core = entry->core;
        struct rank_id id = { .world_rank = entry->rank,
                              .pid = core->pid,
                              .host = host_of(core),
                              .executable = core->executable,
                              .has_mpi = true };
        g_array_index(world->ranks, struct job_rank, entry->rank) =
            (struct job_rank){ RANK_PRESENT, .id = id };
        g_ptr_array_set_size(proctable->processes, (int)(first + world->ranks->len));
        proctable->processes->pdata[first + entry->rank] = g_steal_pointer(&entry->process);
    }
    for (guint i = 0; i < worlds->len; i++)
        job_add_world(proctable->job, worlds->pdata[i], (int)i, -1);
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
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s; give the ranks' complete cores, or one snapshot",
                    format_problems("no rank can be read", problems));
        return NULL;
    }
    FOR_EACH_PTR (const char, problem, problems)
        print_warning("%s; continuing without it", problem);
    g_array_sort(entries, compare_core_ranks);
    const char *mixed_runs_reason = NULL;
    if (!check_one_job(entries, &mixed_runs_reason, error))
        return NULL;
    struct core_proctable *proctable = g_new(struct core_proctable, 1);
    *proctable = (struct core_proctable){
        job_new_empty(NULL), g_ptr_array_new_with_free_func(free_process),
        format_problems(problems->len > 0 ? "no usable core was given" : "no core was given", problems),
        mixed_runs_reason
    };
    proctable->job->size_known = true;
    fill_table(proctable, entries);
    return proctable;
}

void core_proctable_free(struct core_proctable *proctable)
{
    job_free(proctable->job);
    g_ptr_array_unref(proctable->processes);
    g_free(proctable);
}
