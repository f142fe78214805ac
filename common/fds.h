/* What a child of the starter inherits, and the channel between the two. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* Closes all else that was inherited, so that a pipe closes when the launcher closes it. */
void close_descriptors_except(const int *kept, size_t count);

/* Both give false when the other side is gone. */
bool channel_send(int channel, int value);
bool channel_receive(int channel, int *ret);
