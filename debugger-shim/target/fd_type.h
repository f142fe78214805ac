/* Finds what kind of file a rank's descriptor is. That decides whether a short read or write was caused by
 * our stop, or would have been short anyway. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/stat.h>
#include <sys/types.h>

struct fd_type {
    pid_t tid;
    int number;
    char path[64];
    struct stat status; /* zeros when unknown */
};

struct fd_type fd_type_of(pid_t tid, uint64_t number);

/* False for a nonblocking pipe or socket, whose calls return short counts by themselves. */
bool fd_blocks_until_done(struct fd_type file);

/* False for a pipe, a terminal or a file in /proc, where a read returns whatever is there. */
bool fd_fills_reads(struct fd_type file);

/* SOCK_STREAM, SOCK_DGRAM for any type that keeps message boundaries, or 0 when unknown. */
int fd_socket_type(struct fd_type file);

/* The bytes for which a read waits: a stream socket's SO_RCVLOWAT, or a terminal's VMIN. 0 when unknown. */
int fd_min_read(struct fd_type file);

/* Whether a second receive with MSG_PEEK is known to begin where the first did. */
bool fd_peeks_from_start(struct fd_type file);
