/*
 * Between the starter and its scout, a child that reaches the job's other nodes. The scout's standard input
 * is a channel for the messages below. Orders and reports lie in a shared file, the slate, so that neither
 * side can block the other: a debugger may stop the starter at any moment, and the scout must then keep the
 * gates shut.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

enum { SCOUT_SLATE = 3 }; /* its descriptor in the scout */

enum scout_message {
    SCOUT_LOOK, /* orders are on the slate. The scout sends this back once its report has replaced them */
    SCOUT_RELEASE, /* let the ranks go that were held at the last report */
};

/* The name of the gate to keep on each node, or none; the debugger's daemon, as in struct daemon. */
#define SCOUT_ORDERS "(^ayu^aay)"
#define SCOUT_ORDERS_TYPE "(ayuaay)"

/* A struct job_rank, in the order of its members, whether a gate still expects it, and its struct mpi_rank.
 */
#define SCOUT_RANK "(iiiiib^ay^aybii)"
#define SCOUT_RANKS_TYPE "a(iiiiibayaybii)"

/* The host and pid of a rank that is held in MPI_Abort, and its error code. */
#define SCOUT_ABORT "(^ayii)"

/* Why there are no ranks, or nothing; whether the job's size is known; its ranks; those that abort. */
#define SCOUT_REPORT_TYPE "(ayb" SCOUT_RANKS_TYPE "a(ayii))"

/* Takes a floating value. */
bool slate_write(int slate, GVariant *value);

/* What does not fit the type reads as zeros and empty lists. */
GVariant *slate_read(int slate, const char *type);
