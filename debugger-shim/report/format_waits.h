/* Formats the pieces of a diagnosis: ranks, calls, communicators and so on. Every string belongs to the
 * formatter and is freed with it, so calls can be nested freely. */
#pragma once

#include "diagnose/diagnose.h"
#include "report/call_path.h"

struct formatter {
    const struct wait_state *state;
    GPtrArray *strings;
    struct call_paths *paths;
    GHashTable *comm_names, *comm_name_uses; /* for comm_names.c: names by id, and counts by name */
};

struct formatter *formatter_new(const struct wait_state *state);
void formatter_free(struct formatter *fmt);
DEFINE_SCOPED(formatter)

/* Takes ownership of a string. NULL gives "". */
const char *fmt_take(struct formatter *fmt, char *text);
#define fmt_printf(fmt, ...) fmt_take(fmt, g_strdup_printf(__VA_ARGS__))

/* "rank 3", "ranks 0,4-7". */
const char *fmt_ranks(struct formatter *fmt, const rankset *ranks);

/* Returns `one` for a single rank, and `many` otherwise. */
const char *fmt_plural(const rankset *ranks, const char *one, const char *many);

/* "tag 7" or "any tag", and "rank 3" or "any rank". */
const char *fmt_tag(struct formatter *fmt, int tag);
const char *fmt_peer(struct formatter *fmt, int peer);

/* The call as the user wrote it, such as MPI_Recv or H5Fclose, or else "an MPI call". */
const char *fmt_call(const struct wait *wait);

/* The same for a recorded call path. */
const char *fmt_path_call(const struct stack *path);

/* The calls that the ranks wait in: "MPI_Recv", "MPI_Recv and MPI_Send". */
const char *fmt_calls(struct formatter *fmt, const rankset *ranks);

/* "MPI_Send to rank 1, tag 7, 4 bytes, on MPI_COMM_WORLD". `comm`, unless NULL, replaces the last name. */
const char *fmt_p2p(struct formatter *fmt, const struct dependency *dep, const char *call, bool names_peer,
                    const char *comm);

/* "MPI_Barrier (collective #12 on MPI_COMM_WORLD)", or "VecDot (MPI_Allreduce, collective #12 on ...)". */
const char *fmt_collective(struct formatter *fmt, const struct dependency *dep);

/* The wait that has this dependency, or NULL for a receive that is only posted. */
const struct wait *fmt_wait_of(const struct formatter *fmt, const struct dependency *dep);

/* A group's call, with the argument in which the groups differ: "MPI_Bcast with root 1". */
const char *fmt_call_group(struct formatter *fmt, const struct collective *collective,
                           const struct call_group *call_group);

/* "rank 1 waits for tag 8 from rank 0". */
const char *fmt_receive_clause(struct formatter *fmt, const struct dependency *receive);

/* "ranks 1-3 wait for it in MPI_Barrier". */
const char *fmt_waiters_clause(struct formatter *fmt, const struct finding *finding);

/* How to resume the ranks, or NULL if the first is not stopped. */
const char *fmt_help_if_stopped(const struct formatter *fmt, const rankset *ranks);
