/* The recorder's dynamic memory. With malloc, the program would be handed other blocks than without us, and
 * would find our clock readings and addresses in them. */
#pragma once

#include <stddef.h>

/* Zeroes, or NULL when there is no room. */
void *private_heap_alloc(size_t bytes);

/* Takes NULL. */
void private_heap_free(void *memory);

/* For the child of a fork, in which no other thread will ever give the lock back. */
void private_heap_reset_after_fork(void);
