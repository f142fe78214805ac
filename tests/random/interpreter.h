/* An MPI program that runs a script from generator.py. Each line is `RANK THREAD STEP NAME=VALUE...`. */
#pragma once

#include <mpi.h>
#include <stdbool.h>

enum { SLOTS = 512 }; /* for each kind of thing that a script numbers */

struct step {
    const char *name;
    void (*run)(const char *line);
};

/* Each list ends with an empty entry. */
extern const struct step message_steps[], collective_steps[], communicator_steps[], window_steps[],
    file_steps[], thread_steps[];
extern MPI_Comm comms[SLOTS];

/* 0 for a name that the line lacks. */
int number(const char *line, const char *name);
bool is_kind(const char *line, const char *kind);
MPI_Comm comm_of(const char *line);
int rank_in(MPI_Comm comm);
int size_of(MPI_Comm comm);
MPI_Group group_of(MPI_Comm comm, int mask);
_Noreturn void fail(const char *line, const char *what);

static inline void require(bool holds, const char *line, const char *what)
{
    if (!holds)
        fail(line, what);
}

/* Runs the steps that this rank's script has left for a thread. */
void run_thread(int thread);

/* Data that its receiver can check. `stride` is 2 for the slow datatype, which takes every other byte. */
unsigned char *new_buffer(long bytes);
unsigned char pattern(int key, long index);
void fill(unsigned char *data, long bytes, int stride, int key);
void check(const char *line, const unsigned char *data, long bytes, int key);
int stride_of(const char *line);
MPI_Datatype type_of(const char *line);

/* A nonblocking operation, whose `finish` checks the result. */
struct operation {
    MPI_Request request;
    const char *line;
    void (*finish)(struct operation *operation, const MPI_Status *status);
    void *data;
};

extern struct operation operations[SLOTS];

/* The operation that the line's `request` names. */
struct operation *begin_operation(const char *line, void (*finish)(struct operation *, const MPI_Status *),
                                  void *data);
void wait_for_requests(const char *line);
