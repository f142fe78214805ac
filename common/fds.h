/* Closes the file descriptors that a forked child has inherited. */
#pragma once

#include <stddef.h>

/* Otherwise a pipe would stay open after the launcher has closed it. */
void close_fds_except(const int *kept, size_t count);
