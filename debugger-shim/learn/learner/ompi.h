/* Shared by the files that learn Open MPI's layout. There is one rank, which sends to itself. Handles are
 * addresses. */
#pragma once

#include "learn/learner/learner.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/ompi.h"

/* The address of an exported global. Fails if there is none. */
uint64_t ompi_global(const char *name);

/* The size of an object that has a heap allocation to itself. */
uint64_t ompi_size_of(uint64_t object);

/* Whether an object is of the class with this address. */
bool ompi_is_a(uint64_t object, uint64_t class_address);

/* The first item of the opal_list_t at this address, or 0 if it is empty or not a list. */
uint64_t ompi_first_item(uint64_t list);

void learn_ompi_comms(const struct test_pattern *pattern);
void learn_ob1_requests(const struct test_pattern *pattern);
void learn_ob1_queues(const struct test_pattern *pattern);
