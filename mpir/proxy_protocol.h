/*
 * Between the starter and its scout, a child that reaches the job's other nodes. The scout's standard input
 * is a channel for the messages below. Orders and reports lie in a shared file, the slate, so that neither
 * side can block the other: a debugger may stop the starter at any moment, and the scout must then keep the
 * gates shut.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { PROXY_SHARED_FD = 3 }; /* its descriptor in the scout */

enum proxy_message {
    PROXY_FIND_RANKS, /* orders are on the slate. The scout sends this back once its report has replaced them
                       */
    PROXY_RELEASE, /* let the ranks go that were held at the last report */
};

/* The name of the gate to keep on each node, or none; the debugger's daemon, as in struct daemon. */
#define PROXY_REQUEST_FORMAT "(^ayu^aay)"
#define PROXY_REQUEST_TYPE "(ayuaay)"

/* A struct job_rank, in the order of its members, whether a gate still expects it, and its struct mpi_rank.
 */
#define PROXY_RANK_FORMAT "(iiiiib^ay^aybii)"
#define PROXY_RANKS_TYPE "a(iiiiibayaybii)"

/* The host and pid of a rank that is held in MPI_Abort, and its error code. */
#define PROXY_ABORT_FORMAT "(^ayii)"

/* Why there are no ranks, or nothing; whether the job's size is known; its ranks; those that abort. */
#define PROXY_REPLY_TYPE "(ayb" PROXY_RANKS_TYPE "a(ayii))"

/* Takes a floating value. */
bool proxy_file_write(int slate, GVariant *value);

/* What does not fit the type reads as zeros and empty lists. */
GVariant *proxy_file_read(int slate, const char *type);
