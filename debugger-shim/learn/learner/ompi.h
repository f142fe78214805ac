/* What the parts that learn Open MPI share. Its one rank sends to itself, and its handles are addresses. */
#pragma once

#include "learn/learner/learner.h"
#include "learn/learner/offset_search.h"
#include "learn/learner/test_pattern.h"
#include "mqd/sources/ompi.h"

enum { GLOBAL_BYTES = 512 };

/* The address of an exported global. Gives up without it. */
uint64_t ompi_global(const char *name);

/* The size of an object that lies alone on the heap. */
uint64_t ompi_size_of(uint64_t object);

/* Whether an object is of the class with this address. */
bool ompi_is_a(uint64_t object, uint64_t class_address);

/* The first item of an opal_list_t at this address. 0 if it is empty, or is no list. */
uint64_t ompi_first_item(uint64_t list);

void learn_ompi_comms(const struct test_pattern *pattern);
void learn_ob1_requests(const struct test_pattern *pattern);
void learn_ob1_queues(const struct test_pattern *pattern);
