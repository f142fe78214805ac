/* Sends one int in each packet between a process and its child, over a SOCK_SEQPACKET socket pair. */
#pragma once

#include <stdbool.h>

/* Both return false when the other side is gone. */
bool int_socket_send(int socket, int value);
bool int_socket_receive(int socket, int *ret);
