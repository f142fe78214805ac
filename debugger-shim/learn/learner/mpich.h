/* Shared by the files that learn MPICH's layout. */
#pragma once

#include "learn/learner/learner.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/mpich.h"

/* The pool must have outgrown its static array. Returns false if the pool was not found. */
bool learn_mpich_pool(const struct mpich_pool *pool);

/* The address of the object behind a handle, in MPICH's own ABI or the standard one. */
uint64_t mpich_object_of(const struct mpich_pool *pool, uintptr_t handle);
uint64_t mpich_comm_of(const struct test_comm *comm);

void learn_mpich_comms(const struct test_pattern *pattern, bool ch3);
void learn_mpich_requests(const struct test_pattern *pattern, bool ch3);
