#include "collect/core_proctable.h"

#include "common/array.h"
#include "common/error.h"
#include "common/printable.h"
#include "snapshot/schema.h"
#include "target/core.h"

enum { NAMED_FILES = 3 };

struct guest {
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
static const char *read_seat(struct guest *guest, bool is_alone)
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
    const struct core *core = guest->core;
    guest->spawned = g_strcmp0(variable(core, "PMI_SPAWNED"), "1") == 0 || variable(core, "OMPI_PARENT_PORT");
    for (size_t i = 0; i < G_N_ELEMENTS(launchers); i++) {
        if (!variable(core, launchers[i].rank))
            continue;
        g_autofree char *world =
            g_strjoin(".", variable(core, launchers[i].job), variable(core, launchers[i].step), NULL);
        guest->world = *world ? g_intern_string(world) : NULL;
        read_number(core, launchers[i].size, 1, G_MAXINT, &guest->size);
        if (!read_number(core, launchers[i].rank, 0, (guest->size ?: G_MAXINT) - 1, &guest->rank))
            return unsaid;
        return MAX(guest->size, guest->rank + 1) > SNAPSHOT_MAX_RANKS
                   ? "is of a job of more than 4194304 ranks, which is the limit"
                   : NULL;
    }
    guest->size = 1;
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

static void clear_guest(void *guest)
{
    free_process(((struct guest *)guest)->process);
}

/* Returns why the file is of no use, or NULL. */
static char *admit(GArray *guests, const char *path, bool is_alone, struct binary_cache *cache)
{
    g_autoptr(GError) error = NULL;
    struct guest guest = { .process = process_open_core(cache, path, &error) };
    if (!guest.process)
        return g_strdup(error->message);
    guest.core = process_core(guest.process);
    const char *fault = has_mpi(guest.process) ? read_seat(&guest, is_alone) : "shows no MPI library";
    if (fault)
        process_free(guest.process);
    else
        g_array_append_val(guests, guest);
    return fault ? g_strjoin(" ", path, fault, NULL) : NULL;
}

static int compare_worlds(const struct guest *a, const struct guest *b)
{
    return (a->spawned - b->spawned) ?: g_strcmp0(a->world, b->world) ?: a->size - b->size;
}

static int compare_guests(const void *a, const void *b)
{
    return compare_worlds(a, b) ?: ((const struct guest *)a)->rank - ((const struct guest *)b)->rank;
}

/* Ranks of two runs could look deadlocked together though neither run was. */
static bool check_one_job(const GArray *guests, const char **doubt_ret, GError **error)
{
    int64_t ranks = 0;
    for (guint i = 0; i < guests->len; i++) {
        const struct guest *guest = &g_array_index(guests, struct guest, i),
                           *before = i > 0 ? guest - 1 : NULL;
        bool same_world = before && compare_worlds(before, guest) == 0;
        ranks += same_world ? 0 : guest->size ?: guest->rank + 1;
        if (before &&
            (same_world ? before->rank == guest->rank : !guest->spawned || ranks > SNAPSHOT_MAX_RANKS)) {
            g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                        "%s and %s are cores of %s; give those of one run, one for each rank",
                        before->core->path, guest->core->path,
                        same_world ? "the same rank" : "different jobs");
            return false;
        }
        if (same_world && !guest->world &&
            (before->core->parent_pid != guest->core->parent_pid || guest->core->parent_pid <= 1 ||
             host_of(before->core) != host_of(guest->core)))
            *doubt_ret = g_intern_static_string(
                "nothing in the cores shows that they are of one run, so a deadlock cannot be proven");
    }
    return true;
}

static void add_vacancies(struct seating *seating, int world, guint first, int size)
{
    while (seating->job->ranks->len < first + size) {
        struct job_rank rank = { RANK_UNSEEN, world, (int)(seating->job->ranks->len - first), .parent = -1 };
        g_array_append_val(seating->job->ranks, rank);
        g_ptr_array_add(seating->processes, NULL);
    }
}

static void seat_guests(struct seating *seating, const GArray *guests)
{
    int world = -1;
    guint first = 0;
    FOR_EACH (struct guest, guest, guests) {
        if (world < 0 || compare_worlds(guest - 1, guest) != 0) {
            world++;
            first = seating->job->ranks->len;
        }
        seating->job->size_known &= guest->size > 0;
        add_vacancies(seating, world, first, guest->size ?: guest->rank + 1);
        struct job_rank *rank = &g_array_index(seating->job->ranks, struct job_rank, first + guest->rank);
        rank->presence = RANK_HERE;
        rank->pid = guest->core->pid;
        rank->has_mpi = true;
        rank->host = host_of(guest->core);
        rank->executable = guest->core->executable;
        seating->processes->pdata[first + guest->rank] = g_steal_pointer(&guest->process);
    }
}

static const char *list_faults(const char *opening, const GPtrArray *faults)
{
    g_autoptr(GString) text = g_string_new(opening);
    for (guint i = 0; i < MIN(faults->len, NAMED_FILES); i++)
        g_string_append_printf(text, "%s%s", i > 0 ? ", " : ": ", (char *)faults->pdata[i]);
    if (faults->len > NAMED_FILES)
        g_string_append_printf(text, ", and %u more", faults->len - NAMED_FILES);
    return g_intern_string(text->str);
}

struct seating *seating_new(char *const *paths, struct binary_cache *cache, GError **error)
{
    g_autoptr(GArray) guests = g_array_new(FALSE, FALSE, sizeof(struct guest));
    g_array_set_clear_func(guests, clear_guest);
    g_autoptr(GPtrArray) faults = g_ptr_array_new_with_free_func(g_free);
    for (char *const *path = paths; *path; path++) {
        char *fault = admit(guests, *path, !paths[1], cache);
        if (fault)
            g_ptr_array_add(faults, fault);
    }
    if (guests->len == 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s; give the ranks' whole cores, or one snapshot",
                    list_faults("no rank can be read", faults));
        return NULL;
    }
    for (guint i = 0; i < faults->len; i++)
        print_warning("%s; going on without it", (char *)faults->pdata[i]);
    g_array_sort(guests, compare_guests);
    const char *doubt = NULL;
    if (!check_one_job(guests, &doubt, error))
        return NULL;
    struct seating *seating = g_new(struct seating, 1);
    *seating = (struct seating){
        g_new(struct job, 1), g_ptr_array_new_with_free_func(free_process),
        list_faults(faults->len > 0 ? "no usable core was given" : "no core was given", faults), doubt
    };
    *seating->job =
        (struct job){ .size_known = true, .ranks = g_array_new(FALSE, FALSE, sizeof(struct job_rank)) };
    seat_guests(seating, guests);
    return seating;
}

void seating_free(struct seating *seating)
{
    job_free(seating->job);
    g_ptr_array_unref(seating->processes);
    g_free(seating);
}
