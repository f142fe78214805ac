/*
 * The protocol between the starter and the MPIR proxy, its child that reaches the job's other nodes. The
 * proxy's standard input is a socket for the messages below. Requests and replies are passed in a shared
 * file, so that neither side can block the other: a debugger may stop the starter at any moment, and the
 * proxy must then go on holding the ranks.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { PROXY_SHARED_FD = 3 }; /* the shared file's descriptor in the proxy */

enum proxy_message {
    PROXY_FIND_RANKS, /* the file has a request. The proxy echoes this once its reply has replaced that */
    PROXY_RELEASE, /* release the ranks that were held at the last reply */
};

/* A request has the name of the hold socket for each node, or "", and a tool_daemon's serial and words. */
#define PROXY_REQUEST_FORMAT "(^ayu^aay)"
#define PROXY_REQUEST_TYPE "(ayuaay)"

/* A rank has its presence, its rank_id, whether its node is about to hold it, and its mpi_rank. */
#define PROXY_RANK_FORMAT "(iiiiib^ay^aybii)"
#define PROXY_RANKS_TYPE "a(iiiiibayaybii)"

/* The host and pid of a rank that is held in MPI_Abort, and its error code. */
#define PROXY_ABORT_FORMAT "(^ayii)"

/* A reply has why no rank was found, or ""; whether the size is known; the ranks; and those that abort. */
#define PROXY_REPLY_TYPE "(ayb" PROXY_RANKS_TYPE "a(ayii))"

/* Consumes a floating value. */
bool proxy_file_write(int fd, GVariant *value);

/* Data that does not fit the type is read as zeros and empty lists. */
GVariant *proxy_file_read(int fd, const char *type);
