/* What a child of the starter inherits, and the channel between the two. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Closes all else that was inherited, so that a pipe closes when the launcher closes it. */
void close_fds_except(const int *kept, size_t count);

/* Both give false when the other side is gone. */
bool int_socket_send(int socket, int value);
bool int_socket_receive(int socket, int *ret);
