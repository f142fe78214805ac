#include "collect/ended_ranks.h"

#include "collect/read_rank.h"
#include "common/process_name.h"
#include "common/procfs.h"
#include "mpir/launchers/leftovers.h"
#include "mpir/launchers/rank_search.h"
#include "mpir/launchers/uses_mpi.h"
#include "snapshot/environment.h"
#include "target/cgroup_oom.h"

#include <sys/wait.h>
#include <unistd.h>

enum { LISTED_FDS = 4 };

static char *describe_fds(const GArray *fds)
{
    bool has_output = false, has_errors = false;
    g_autoptr(GString) numbers = g_string_new(NULL);
    for (guint i = 0; i < fds->len; i++) {
        int fd = g_array_index(fds, int, i);
        has_output |= fd == STDOUT_FILENO;
        has_errors |= fd == STDERR_FILENO;
        if (i <= LISTED_FDS)
            g_string_append_printf(numbers, i == LISTED_FDS ? ", ..." : i > 0 ? ", %d" : "%d", fd);
    }
    if (has_output || has_errors)
        return g_strconcat(has_output ? "standard output" : "", has_output && has_errors ? " and " : "",
                           has_errors ? "standard error" : "", NULL);
    return g_strdup_printf("%s %s", fds->len > 1 ? "descriptors" : "descriptor", numbers->str);
}

static GVariant *read_leftovers(struct job_root root, const GPtrArray *daemons)
{
    GVariantBuilder list = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("a(iiibayay)"));
    g_autoptr(GArray) leftovers = leftovers_find(root, daemons);
    FOR_EACH (const struct leftover_process, leftover, leftovers) {
        g_autofree char *holds = describe_fds(leftover->fds);
        g_variant_builder_add(&list, "(iiib^ay^ay)", leftover->proc->pid, leftover->rank,
                              leftover->world_size, !leftover->proc->has_execed,
                              process_name_of(leftover->proc->live_tid) ?: "unknown", holds);
    }
    return g_variant_builder_end(&list);
}

/* A zombie has no environment left, so it counts as a rank only if it has the name of one that still runs.
 * That leaves out wrapper scripts, whose status is not the rank's. */
static void add_zombies(GVariantBuilder *statuses, struct proc *daemon, pid_t *running_rank_ret)
{
    g_autoptr(GHashTable) names = g_hash_table_new(NULL, NULL);
    FOR_EACH_PTR (struct proc, child, proc_children(daemon)) {
        if (proc_maps_mpi(child)) {
            g_hash_table_add(names, (void *)g_intern_string(procfs_stat(child->pid).name));
            *running_rank_ret = child->pid;
        }
    }
    g_autoptr(GArray) zombies = proc_ended_children(daemon);
    FOR_EACH (const int, pid, zombies) {
        struct procfs_stat stat = procfs_stat(*pid);
        /* The kernel shows a status of 0 to those who may not read it. */
        bool is_readable = stat.wait_status != 0 || procfs_status(*pid).uids[1] == geteuid();
        if (stat.state == 'Z' && is_readable && g_hash_table_contains(names, g_intern_string(stat.name)))
            g_variant_builder_add(statuses, "i", stat.wait_status);
    }
}

GVariant *ended_ranks_read(struct job_root root, const char *key)
{
    g_autoptr(GPtrArray) daemons = rank_search_daemons(root, key);
    GVariantBuilder statuses = G_VARIANT_BUILDER_INIT(G_VARIANT_TYPE("ai"));
    pid_t in_cgroup = 0;
    FOR_EACH_PTR (struct proc, daemon, daemons) {
        in_cgroup = in_cgroup ?: daemon->pid;
        add_zombies(&statuses, daemon, &in_cgroup);
    }
    return g_variant_new("(@a(iiibayay)ait)", read_leftovers(root, daemons), &statuses,
                         (guint64)(in_cgroup ? cgroup_oom_kills(in_cgroup) : 0));
}

static int compare_leftovers(const void *left, const void *right)
{
    const struct leftover *a = left, *b = right;
    return a->rank != b->rank ? a->rank - b->rank : g_strcmp0(a->host, b->host);
}

static GArray *parse_leftovers(GHashTable *results, int *world_size_ret)
{
    GArray *leftovers = g_array_new(FALSE, FALSE, sizeof(struct leftover));
    *world_size_ret = -1;
    GHashTableIter each;
    g_hash_table_iter_init(&each, results);
    for (void *host, *result; g_hash_table_iter_next(&each, &host, &result);) {
        if (!result)
            continue;
        g_autoptr(GVariantIter) list = NULL;
        g_variant_get_child(result, 0, "a*", &list);
        const char *command, *holds;
        for (int pid, rank, size, is_fork;
             g_variant_iter_next(list, "(iiib^&ay^&ay)", &pid, &rank, &size, &is_fork, &command, &holds);) {
            const struct leftover leftover = {
                host, MAX(pid, 0), MAX(rank, -1), g_intern_string(command), g_intern_string(holds), is_fork
            };
            g_array_append_val(leftovers, leftover);
            *world_size_ret = MAX(*world_size_ret, size);
        }
    }
    g_array_sort(leftovers, compare_leftovers); /* stable */
    return leftovers;
}

bool ended_ranks_have_leftovers(GHashTable *results, int *world_size_ret)
{
    g_autoptr(GArray) leftovers = parse_leftovers(results, world_size_ret);
    return leftovers->len > 0;
}

static void attach_leftovers(struct snapshot *snapshot, GHashTable *results)
{
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        if (!rank_lacks_process(rank))
            return;
    int world_size;
    g_autoptr(GArray) leftovers = parse_leftovers(results, &world_size);
    if (leftovers->len == 0)
        return;
    FOR_EACH (struct leftover, leftover, leftovers)
        leftover->rank = leftover->rank < snapshot_size(snapshot) ? leftover->rank : -1;
    FOR_EACH (struct rank, rank, snapshot->ranks)
        rank_mark_gone(rank);
    snapshot->leftovers = g_steal_pointer(&leftovers);
}

/* Nothing shows which zombie was which rank. So the status is known only if every rank without a process has
 * a zombie, and all of those have the same. */
static void attach_statuses(struct snapshot *snapshot, const GArray *statuses)
{
    guint missing = 0;
    FOR_EACH (const struct rank, rank, snapshot->ranks)
        missing += rank_lacks_process(rank);
    if (missing == 0 || missing != statuses->len)
        return;
    int status = g_array_index(statuses, int, 0);
    FOR_EACH (const int, other, statuses)
        if (*other != status)
            return;
    FOR_EACH (struct rank, rank, snapshot->ranks) {
        if (rank->presence == RANK_GONE_OR_LATE)
            rank_mark_gone(rank);
        if (rank->presence == RANK_GONE) {
            rank->ending = WIFSIGNALED(status) ? ENDING_SIGNAL : ENDING_STATUS;
            rank->ending_number = WIFSIGNALED(status) ? WTERMSIG(status) : WEXITSTATUS(status);
        }
    }
}

void ended_ranks_attach(struct snapshot *snapshot, GHashTable *results)
{
    g_autoptr(GArray) statuses = g_array_new(FALSE, FALSE, sizeof(int));
    g_autoptr(GArray) oom_kills = g_array_new(FALSE, FALSE, sizeof(struct oom_kills));
    GHashTableIter each;
    g_hash_table_iter_init(&each, results);
    for (void *host, *result; g_hash_table_iter_next(&each, &host, &result);) {
        if (!result)
            continue;
        g_autoptr(GVariantIter) zombies = NULL;
        struct oom_kills kills = { .host = host };
        g_variant_get(result, "(*ait)", NULL, &zombies, &kills.count);
        for (int status; g_variant_iter_next(zombies, "i", &status);)
            g_array_append_val(statuses, status);
        if (kills.count > 0)
            g_array_append_val(oom_kills, kills);
    }
    snapshot->oom_kills = oom_kills->len > 0 ? g_steal_pointer(&oom_kills) : NULL;
    attach_statuses(snapshot, statuses);
    attach_leftovers(snapshot, results);
}
