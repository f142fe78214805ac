/* The parts of learning MPICH. */
#pragma once

#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/mpich.h"

/* The scene must have outgrown the pool's static array. Returns false if it was not found. */
bool learn_mpich_pool(const struct mpich_pool *pool);

/* The object behind a handle of either ABI. */
uint64_t mpich_object_of(const struct mpich_pool *pool, uintptr_t handle);
uint64_t mpich_comm_of(const struct test_comm *comm);

void learn_mpich_comms(const struct test_pattern *pattern, bool ch3);
void learn_mpich_requests(const struct test_pattern *pattern, bool ch3);
