#include "collect/resources/node_index.h"

#include "common/foreach.h"
#include "common/procfs.h"

struct node_index {
    GHashTable *open_files; /* by target */
    GHashTable *children; /* by the parent's pid */
    GHashTable *sockets; /* by network namespace */
};

struct node_index *node_index_new(void)
{
    struct node_index *index = g_new0(struct node_index, 1);
    index->sockets =
        g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_hash_table_unref);
    return index;
}

void node_index_free(struct node_index *index)
{
    g_clear_pointer(&index->open_files, g_hash_table_unref);
    g_clear_pointer(&index->children, g_hash_table_unref);
    g_hash_table_unref(index->sockets);
    g_free(index);
}

const char *open_file_info(struct open_file *file)
{
    return file->info = file->info ?: procfs_fd_info(file->pid, file->fd);
}

static void clear_open_file(void *file)
{
    g_free(((struct open_file *)file)->info);
}

static void add_open_files(GHashTable *open_files, pid_t pid)
{
    g_autoptr(GArray) fds = procfs_fds(pid);
    FOR_EACH (const int, fd, fds) {
        g_autofree char *target = procfs_fd_target(pid, *fd);
        if (!target)
            continue;
        GArray *files = g_hash_table_lookup(open_files, target);
        if (!files) {
            files = g_array_new(FALSE, FALSE, sizeof(struct open_file));
            g_array_set_clear_func(files, clear_open_file);
            g_hash_table_insert(open_files, g_steal_pointer(&target), files);
        }
        g_array_append_vals(files, &(struct open_file){ .pid = pid, .fd = *fd }, 1);
    }
}

const GArray *node_index_open_files(struct node_index *index, const char *target)
{
    if (!index->open_files) {
        index->open_files =
            g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
        g_autoptr(GArray) pids = procfs_processes();
        FOR_EACH (const pid_t, pid, pids)
            add_open_files(index->open_files, *pid);
    }
    return g_hash_table_lookup(index->open_files, target);
}

static void add_child(GHashTable *by_parent, pid_t pid)
{
    struct procfs_stat stat = procfs_stat(pid);
    if (procfs_state_is_ended(stat.state))
        return;
    GArray *children = g_hash_table_lookup(by_parent, GINT_TO_POINTER(stat.parent));
    if (!children)
        g_hash_table_insert(by_parent, GINT_TO_POINTER(stat.parent),
                            children = g_array_new(FALSE, FALSE, sizeof(pid_t)));
    g_array_append_val(children, pid);
}

const GArray *node_index_children(struct node_index *index, pid_t pid)
{
    if (!index->children) {
        index->children = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
        g_autoptr(GArray) pids = procfs_processes();
        FOR_EACH (const pid_t, other, pids)
            add_child(index->children, *other);
    }
    return g_hash_table_lookup(index->children, GINT_TO_POINTER(pid));
}

GHashTable *node_index_sockets(struct node_index *index, pid_t tid)
{
    g_autofree char *namespace = procfs_read_link(tid, "ns/net") ?: g_strdup("");
    GHashTable *table = g_hash_table_lookup(index->sockets, namespace);
    if (!table)
        g_hash_table_insert(index->sockets, g_steal_pointer(&namespace), table = socket_table_read(tid));
    return table;
}
