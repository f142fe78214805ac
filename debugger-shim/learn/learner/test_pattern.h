/* A test pattern is a set of communicators and of pending operations, each with its own tag and size. */
#pragma once

#include "learn/learner/ucx.h"

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* With several ranks, the observer shares a node with its neighbour, and the others are on a second one. */
enum { TEST_RANKS = 4, NEIGHBOUR = 0, OBSERVER = 1 };
enum { TEST_COMMS = 8, TEST_OPERATIONS = 400, SIGNATURE_BYTES = 16 };

/* This is large enough for an MPI_Status of any ABI. */
extern uint64_t ignored_status[8];

/* Handles of any ABI fit in a word. */
extern struct mpi_constants {
    uintptr_t world, self, byte;
    int any_source, any_tag;
} mpi;

/* Calls an MPI function whose arguments are no wider than a word. An error ends the learner. */
#define CALL_MPI(name, ...) end_call(#name, ((int (*)())begin_call("PMPI_" #name))(__VA_ARGS__))
void *begin_call(const char *name);
void end_call(const char *name, int result);

struct test_group {
    int size;
    int members[TEST_RANKS]; /* world ranks */
};

struct test_comm {
    uintptr_t handle; /* 0 on a rank that is no member */
    char name[32];
    int rank; /* the observer's */
    bool inter;
    struct test_group local, peers; /* as the observer sees them */
};

/* A receive of the observer's, or a message to or from it. A message to itself is a send and unexpected. */
struct test_operation {
    const struct test_comm *comm;
    bool is_receive, is_send, is_unexpected;
    bool synchronous;
    bool large; /* beyond any eager limit */
    bool strided; /* one element of a datatype with holes, not MPI_BYTEs */
    int local_peer, peer, tag; /* or RECORD_ANY */
    int bytes;
    unsigned char *buffer; /* a message starts with a signature, which is derived from its tag */
    uintptr_t datatype, request;
    struct ucx_call posted, probed; /* the call to UCX that starting it, or probing for it, caused */
};

static inline bool is_eager(const struct test_operation *message)
{
    return !message->synchronous && !message->large;
}

struct test_pattern {
    int world_size;
    size_t comm_count, count;
    struct test_comm comms[TEST_COMMS];
    struct test_operation operations[TEST_OPERATIONS];
};

#define FOR_EACH_COMM(pattern, comm) \
    for (const struct test_comm *(comm) = (pattern)->comms; \
         (comm) < (pattern)->comms + (pattern)->comm_count; (comm)++)
#define FOR_EACH_OPERATION(pattern, operation) \
    for (const struct test_operation *(operation) = (pattern)->operations; \
         (operation) < (pattern)->operations + (pattern)->count; (operation)++)

/* Every rank calls these. The first returns once each message has arrived, and the second receives the
 * messages, cancels the receives and frees the communicators. */
void test_pattern_set_up(struct test_pattern *pattern, int number, int rank, int world_size);
void test_pattern_tear_down(struct test_pattern *pattern, int rank);

/* Whether the message's signature is at this address. */
bool has_signature(const struct test_operation *operation, uint64_t address);
