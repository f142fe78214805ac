/* Steps that make and free communicators. `new` is the slot of the result. */
#include "interpreter.h"

#include <stdint.h>
#include <unistd.h>

enum { MOST_RANKS = 4, MORE_THAN_ARE_REMEMBERED = 40 };

static MPI_Comm *result_of(const char *line)
{
    return &comms[number(line, "new")];
}

/* Returns how many ranks a mask has. */
static int list_ranks(int mask, int *ranks)
{
    int count = 0;
    for (int rank = 0; rank < MOST_RANKS; rank++)
        if (mask >> rank & 1)
            ranks[count++] = rank;
    return count;
}

MPI_Group group_of(MPI_Comm comm, int mask)
{
    int ranks[MOST_RANKS], count = list_ranks(mask, ranks);
    MPI_Group all, some;
    MPI_Comm_group(comm, &all);
    MPI_Group_incl(all, count, ranks, &some);
    MPI_Group_free(&all);
    return some;
}

static void duplicate(const char *line)
{
    MPI_Comm_dup(comm_of(line), result_of(line));
}

static void split(const char *line)
{
    MPI_Comm_split(comm_of(line), number(line, "colour"), number(line, "key"), result_of(line));
}

static void create_group(const char *line)
{
    MPI_Group group = group_of(comm_of(line), number(line, "members"));
    MPI_Comm_create_group(comm_of(line), group, number(line, "tag"), result_of(line));
    MPI_Group_free(&group);
}

static void create_graph(const char *line)
{
    static const int weights[MOST_RANKS] = { 1, 1, 1, 1 };
    int sources[MOST_RANKS], source_count = list_ranks(number(line, "sources"), sources);
    int targets[MOST_RANKS], target_count = list_ranks(number(line, "targets"), targets);
    MPI_Dist_graph_create_adjacent(comm_of(line), source_count, sources, weights, target_count, targets,
                                   weights, MPI_INFO_NULL, 0, result_of(line));
}

static void create_intercomm(const char *line)
{
    MPI_Intercomm_create(comm_of(line), 0, comms[number(line, "parent")], number(line, "leader"),
                         number(line, "tag"), result_of(line));
}

static void merge(const char *line)
{
    MPI_Intercomm_merge(comm_of(line), number(line, "high"), result_of(line));
}

static void free_communicator(const char *line)
{
    MPI_Comm_free(&comms[number(line, "comm")]);
}

/* So that the recorder reuses what it kept of freed communicators. */
static void make_and_free_many(const char *line)
{
    for (int i = 0; i < MORE_THAN_ARE_REMEMBERED; i++) {
        MPI_Comm own;
        /* MPICH 4.0 never returns from a dup of MPI_COMM_SELF in some callbacks of MPI_Finalize. */
        MPI_Comm_split(MPI_COMM_SELF, 0, 0, &own);
        MPI_Comm_free(&own);
    }
}

/* Each sleeps in a tail call, which leaves no frame. */
static int copy_slowly(MPI_Comm comm, int key, void *extra, void *value, void *copy, int *is_copied)
{
    *is_copied = 0;
    return usleep((uintptr_t)value);
}

static int delete_slowly(MPI_Comm comm, int key, void *value, void *extra)
{
    return usleep((uintptr_t)value);
}

static void set_slow_attribute(const char *line)
{
    int key;
    MPI_Comm_create_keyval(copy_slowly, delete_slowly, &key, NULL);
    MPI_Comm_set_attr(comm_of(line), key, (void *)(1000 * (uintptr_t)number(line, "ms")));
}

const struct step communicator_steps[] = { { "dup", duplicate },
                                           { "split", split },
                                           { "create_group", create_group },
                                           { "graph", create_graph },
                                           { "intercomm", create_intercomm },
                                           { "merge", merge },
                                           { "free", free_communicator },
                                           { "forget", make_and_free_many },
                                           { "attribute", set_slow_attribute },
                                           { 0 } };
