/* Asks the kernel about a Unix socket, since /proc does not say which socket is at its other end. */
#pragma once

#include <stdint.h>

struct unix_socket {
    const char *path; /* interned; NULL for a socket without one */
    uint64_t peer; /* an inode, or 0 */
    int state; /* such as TCP_LISTEN; 0 when unknown */
};

/* Returns zeros for any other socket, and for one of another network namespace. */
struct unix_socket unix_socket_read(uint64_t inode);
