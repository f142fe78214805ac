/* A branch, as its node tells of it. */
#pragma once

#include "mpir/launchers/local_job.h"
#include "mpir/launchers/worlds.h"

#define ACCOUNT_WORLD_FORM "(ayayaybbiiia(iiii))"
#define ACCOUNT_FORM "(ibbbiayaya(aybbaay)aaya" ACCOUNT_WORLD_FORM ")"

struct account_rank {
    gint32 world_rank, pid, has_mpi;
    gint32 executable; /* an index into the account's */
};

/* Texts are interned. */
struct account_world {
    const char *id; /* alike on all nodes */
    int twin; /* how many worlds before it on this node have its id, as those without names can */
    struct seat seat; /* but for `rank` and `local_size` */
    bool is_countable; /* a rank that no node has can be taken for absent */
    const struct account_rank *ranks;
    size_t rank_count;
};

struct account {
    pid_t launcher_pid; /* 0 unless it runs on that node */
    bool prepared, is_thorough, is_counted;
    int node_count;
    const char *allocation, *allocated_nodes;
    GArray *leads;
    GPtrArray *executables;
    GArray *worlds; /* of struct account_world */
    GVariant *source;
};

/* Floating. */
GVariant *account_encode(const struct branch *branch);

/* NULL for one whose numbers are out of bounds. */
struct account *account_decode(GVariant *encoded);
void account_free(struct account *account);

/* Interned. */
const char *account_world_id(const struct seat *seat);

/* The `twin` of a branch's world. */
int account_twin(const struct branch *branch, guint world);
