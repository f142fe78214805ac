/* Learns UCX's layout from the calls that the MPI library makes to it, which the learner intercepts. */
#pragma once

#include <stdint.h>

/* How many bytes of a worker, and of the start of a smaller object, are searched. */
enum { UCX_WORKER_BYTES = 8192, UCX_HEADER_BYTES = 128 };

struct test_pattern;

struct ucx_call {
    uint64_t worker; /* of a receive or a probe */
    uint64_t endpoint; /* of a send */
    uint64_t handle; /* the end of the request, or the descriptor that a probe found; 0 for none */
    uint64_t tag, mask;
};

extern struct ucx_call last_ucx_call;

/* Returns the worker. Returns 0, and learns nothing, if the pattern's receives did not go through UCX. */
uint64_t learn_ucx(const struct test_pattern *pattern);

/* The part of learn_ucx that concerns unexpected messages. */
void learn_ucx_unexpected(const struct test_pattern *pattern, uint64_t worker);
