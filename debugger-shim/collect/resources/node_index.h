/* Finds the other processes on this node that a rank's wait involves. Each table is built when it is first
 * needed, and serves one inspection.
 *
 * It reads only links and text in /proc. Opening a FIFO would wake the rank that waits for it, and a stat
 * would hang where the file system does. */
#pragma once

#include "common/cleanup.h"
#include "common/socket_table.h"

struct node_index;

struct node_index *node_index_new(void);
void node_index_free(struct node_index *index);
DEFINE_SCOPED(node_index)

/* One process's descriptor. */
struct open_file {
    pid_t pid;
    int fd;
    char *info; /* see open_file_info() */
};

/* Returns the struct open_file that have this target, or NULL. It lacks the processes that we may not read.
 */
const GArray *node_index_open_files(struct node_index *index, const char *target);

/* As procfs_fd_info(), but the index owns the text. */
const char *open_file_info(struct open_file *file);

/* Returns the pids of the children that have not ended, or NULL. */
const GArray *node_index_children(struct node_index *index, pid_t pid);

/* Returns the socket table of the thread's network namespace. */
GHashTable *node_index_sockets(struct node_index *index, pid_t tid);
