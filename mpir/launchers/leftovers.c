#include "mpir/launchers/leftovers.h"

#include "common/foreach.h"
#include "common/procfs.h"
#include "mpir/launchers/job_key.h"
#include "mpir/launchers/uses_mpi.h"

#include <fcntl.h>
#include <unistd.h>

enum { MAX_LEFTOVERS = 1024, MAX_WORLD_SIZE = 1 << 22 };

struct leftover_search {
    struct job_root root;
    const GPtrArray *daemons;
    GHashTable *outputs; /* what the job's daemons and launcher read, as a writer's descriptor names it */
    GArray *found;
    bool has_rank; /* a rank is still running, although the script that started it has ended */
};

static bool can_write(struct proc *proc, int fd)
{
    return (procfs_file_flags(proc->live_tid, fd) & O_ACCMODE) != O_RDONLY;
}

/* Open MPI gives a rank a pseudo-terminal for its standard output. Returns NULL for any other descriptor. */
static char *terminal_behind(struct proc *proc, int fd, const char *object)
{
    static const char label[] = "tty-index:\t";
    g_autofree char *info = g_str_has_suffix(object, "/ptmx") ? procfs_fd_info(proc->live_tid, fd) : NULL;
    const char *index = info ? strstr(info, label) : NULL;
    return index ? g_strdup_printf("/dev/pts/%ld", strtol(index + strlen(label), NULL, 10)) : NULL;
}

static bool is_of_step(const struct launcher *launcher, struct proc *daemon, struct proc *proc)
{
    struct rank_env env;
    const char *key = job_key_of_daemon(launcher, daemon);
    return key && launcher->read_rank_env(daemon, proc, &env) &&
           g_strcmp0(key + strlen(launcher->name) + 1, env.world.name) == 0;
}

/* A scheduler's daemon belongs to root, so its descriptors cannot be read. It reads those pipes that the
 * step's processes have as their standard output or error, and that none of them reads. */
static void add_outputs_of_step(GHashTable *outputs, const struct launcher *launcher, struct proc *daemon)
{
    g_autoptr(GPtrArray) all = proc_all(daemon->table), read = g_ptr_array_new_with_free_func(g_free);
    FOR_EACH_PTR (struct proc, proc, all) {
        g_autoptr(GArray) fds = is_of_step(launcher, daemon, proc) ? procfs_fds(proc->live_tid) : NULL;
        FOR_EACH (const int, fd, fds) {
            g_autofree char *object = proc_descriptor(proc, *fd);
            if (!object || !g_str_has_prefix(object, "pipe:"))
                continue;
            if (!can_write(proc, *fd))
                g_ptr_array_add(read, g_steal_pointer(&object));
            else if (*fd == STDOUT_FILENO || *fd == STDERR_FILENO)
                g_hash_table_add(outputs, g_steal_pointer(&object));
        }
    }
    FOR_EACH_PTR (const char, object, read)
        g_hash_table_remove(outputs, object);
}

/* A process that has both ends of a pipe uses it to wake itself, and does not wait for its end. */
static void add_outputs(GHashTable *outputs, struct proc *reader)
{
    g_autoptr(GHashTable) written = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    g_autoptr(GPtrArray) read = g_ptr_array_new_with_free_func(g_free);
    g_autoptr(GArray) fds = procfs_fds(reader->live_tid);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *object = proc_descriptor(reader, *fd);
        char *terminal = object ? terminal_behind(reader, *fd, object) : NULL;
        if (terminal)
            g_ptr_array_add(read, terminal);
        else if (object && g_str_has_prefix(object, "pipe:") &&
                 (*fd == STDIN_FILENO || can_write(reader, *fd)))
            g_hash_table_add(written, g_steal_pointer(&object));
        else if (object && g_str_has_prefix(object, "pipe:"))
            g_ptr_array_add(read, g_steal_pointer(&object));
    }
    FOR_EACH_PTR (const char, object, read)
        if (!g_hash_table_contains(written, object))
            g_hash_table_add(outputs, g_strdup(object));
}

static GArray *held_fds(GHashTable *outputs, struct proc *proc)
{
    GArray *held = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) fds = procfs_fds(proc->live_tid);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *object = proc_descriptor(proc, *fd);
        if (object && g_hash_table_contains(outputs, object) && can_write(proc, *fd))
            g_array_append_vals(held, fd, 1);
    }
    return held;
}

/* What the launcher's own parent writes to is not the ranks' output. Open MPI's singleton, for one, starts a
 * daemon that reads such a pipe. */
static void remove_held(GHashTable *outputs, struct proc *parent)
{
    g_autoptr(GArray) fds = held_fds(outputs, parent);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *object = proc_descriptor(parent, *fd);
        g_hash_table_remove(outputs, object ?: "");
    }
}

/* Python's subprocess closes the socket through which a rank would reach Hydra. */
static bool may_be_rank(struct proc *proc)
{
    int pmi_fd = proc_getenv_number(proc, "PMI_FD");
    g_autofree char *object = pmi_fd >= 0 ? proc_descriptor(proc, pmi_fd) : NULL;
    return proc->has_execed && (pmi_fd < 0 || g_str_has_prefix(object ?: "", "socket:")) &&
           proc_maps_mpi(proc);
}

static void add_if_holder(struct leftover_search *search, struct proc *proc)
{
    g_autoptr(GArray) fds = held_fds(search->outputs, proc);
    if (fds->len == 0 || search->found->len == MAX_LEFTOVERS)
        return;
    struct leftover_process leftover = { proc, -1, -1, g_steal_pointer(&fds) };
    struct rank_env env;
    FOR_EACH_PTR (struct proc, daemon, search->daemons) {
        if (search->root.launcher->read_rank_env(daemon, proc, &env) && !env.world.spawned &&
            env.rank < env.world.size && env.world.size <= MAX_WORLD_SIZE) {
            leftover.rank = env.rank;
            leftover.world_size = env.world.size;
        }
    }
    search->has_rank |= leftover.rank >= 0 && may_be_rank(proc);
    g_array_append_val(search->found, leftover);
}

/* What the launcher or a daemon has started itself, such as ssh, is no leftover of a rank. */
static void search_family(struct leftover_search *search, struct proc *proc)
{
    if (proc->start_ticks < search->root.proc->start_ticks || proc == search->root.proc ||
        g_ptr_array_find((GPtrArray *)search->daemons, proc, NULL) ||
        proc_descends_from(search->root.proc, proc))
        return;
    add_if_holder(search, proc);
    FOR_EACH_PTR (struct proc, child, proc_children(proc))
        search_family(search, child);
}

static void clear_leftover(void *leftover)
{
    g_array_unref(((struct leftover_process *)leftover)->fds);
}

/* A process whose parent has ended is now the child of one of the launcher's ancestors. */
GArray *leftovers_find(struct job_root root, const GPtrArray *daemons)
{
    g_autoptr(GHashTable) outputs = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL);
    struct leftover_search search = { root, daemons, outputs,
                                      .found = g_array_new(FALSE, FALSE, sizeof(struct leftover_process)) };
    g_array_set_clear_func(search.found, clear_leftover);
    add_outputs(outputs, root.proc);
    FOR_EACH_PTR (struct proc, daemon, daemons) {
        if (root.launcher->steps)
            add_outputs_of_step(outputs, root.launcher, daemon);
        else
            add_outputs(outputs, daemon);
    }
    if (proc_parent(root.proc))
        remove_held(outputs, proc_parent(root.proc));
    for (struct proc *above = proc_parent(root.proc); above && g_hash_table_size(outputs) > 0;
         above = proc_parent(above))
        FOR_EACH_PTR (struct proc, child, proc_children(above))
            search_family(&search, child);
    if (search.has_rank)
        g_array_set_size(search.found, 0);
    return search.found;
}

void leftovers_list_ended_ranks(struct job *job, int world_size)
{
    g_autoptr(GPtrArray) worlds = worlds_new();
    struct world *world = worlds_add(worlds, (struct world_id){ .size = world_size });
    world_grow(world, CLAMP(world_size, 1, MAX_WORLD_SIZE), RANK_GONE_OR_LATE);
    g_array_set_size(job->ranks, 0);
    job->size_known = world_size > 0;
    job_add_world(job, world, 0, -1);
}
