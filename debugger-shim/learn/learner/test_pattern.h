/* A scene is a set of communicators and of pending operations, each with a tag and a size of its own. */
#pragma once

#include "learn/learner/ucx.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With several ranks, the observer shares a node with its neighbour, and the others are on a second one. */
enum { SCENE_RANKS = 4, NEIGHBOUR = 0, OBSERVER = 1 };
enum { SCENE_COMMS = 8, SCENE_OPERATIONS = 400, PATTERN_BYTES = 16 };

/* Room for an MPI_Status of any ABI. */
enum { STATUS_WORDS = 8 };

/* Handles of any ABI fit in a word. */
extern struct mpi {
    uintptr_t world, self, byte;
    int any_source, any_tag;
} mpi;

/* Calls an MPI function with arguments that are no wider than a word, and gives up if it fails. */
#define CALL_MPI(name, ...) end_call(#name, ((int (*)())begin_call("PMPI_" #name))(__VA_ARGS__))
void *begin_call(const char *name);
void end_call(const char *name, int result);

void *mpi_function(const char *name);

struct scene_group {
    int size;
    int members[SCENE_RANKS]; /* world ranks */
};

struct scene_comm {
    uintptr_t handle; /* 0 on a rank that is no member */
    char name[32];
    int rank; /* the observer's */
    bool inter;
    struct scene_group local, peers; /* as the observer sees them */
};

/* A receive of the observer's, or a message to or from it. A message to itself is both. */
struct scene_operation {
    const struct scene_comm *comm;
    bool is_receive, is_send, is_unexpected;
    bool synchronous;
    bool large; /* beyond any eager limit */
    bool strided; /* one element of a datatype with holes, not MPI_BYTEs */
    int local_peer, peer, tag; /* or RECORD_ANY */
    int bytes;
    unsigned char *buffer; /* a message starts with PATTERN_BYTES that follow from its tag */
    uintptr_t datatype, request;
    struct ucx_call posted, probed; /* what UCX was asked when it was started, and when it was probed for */
};

static inline bool scene_ends_alone(const struct scene_operation *message)
{
    return !message->synchronous && !message->large;
}

struct scene {
    int world_size;
    size_t comm_count, count;
    struct scene_comm comms[SCENE_COMMS];
    struct scene_operation operations[SCENE_OPERATIONS];
};

#define FOR_EACH_COMM(scene, comm) \
    for (const struct scene_comm *(comm) = (scene)->comms; (comm) < (scene)->comms + (scene)->comm_count; \
         (comm)++)
#define FOR_EACH_OPERATION(scene, operation) \
    for (const struct scene_operation *(operation) = (scene)->operations; \
         (operation) < (scene)->operations + (scene)->count; (operation)++)

/* Every rank calls these. The first returns once each message has arrived, and the second receives the
 * messages, cancels the receives and frees the communicators. */
void scene_set_up(struct scene *scene, int number, int rank, int world_size);
void scene_take_down(struct scene *scene, int rank);

/* Whether a message's first bytes lie at this address. */
bool scene_has_contents(const struct scene_operation *operation, uint64_t address);
