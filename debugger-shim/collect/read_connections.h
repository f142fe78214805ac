/* Reads the ranks' TCP connections whose other end does not answer, and the ports on which the ranks listen.
 * It stops no rank. */
#pragma once

#include "collect/read_rank.h"

/* `readings` is of struct rank_reading. Their stacks must have been unwound. */
void read_connections(const GArray *readings);
