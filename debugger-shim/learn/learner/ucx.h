/* Learns UCX's layout from the calls that the MPI library makes to it, which the learner intercepts. */
#pragma once

#include <stdint.h>

/* How far into a worker, and into the head of a smaller object, a search goes. */
enum { UCX_WORKER_BYTES = 8192, UCX_HEADER_BYTES = 128 };

struct test_pattern;

struct ucx_call {
    uint64_t worker; /* of a receive or a probe */
    uint64_t endpoint; /* of a send */
    uint64_t handle; /* the end of the request, or the descriptor that a probe found; 0 for none */
    uint64_t tag, mask;
};

extern struct ucx_call last_ucx_call;

/* Returns the worker, or 0, having learned nothing, when the scene's receives did not go through UCX. */
uint64_t learn_ucx(const struct test_pattern *pattern);

/* The part of that which concerns unexpected messages. */
void learn_ucx_unexpected(const struct test_pattern *pattern, uint64_t worker);
