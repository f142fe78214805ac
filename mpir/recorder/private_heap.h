/* Allocates the recorder's memory. If we used malloc, the program would get other blocks than it does without
 * the recorder, and would find our clock readings and addresses in them. */
#pragma once

#include <stddef.h>

/* Returns zeroed memory, or NULL when there is no room. */
void *private_heap_alloc(size_t bytes);

/* The same, for a block whose pages go back to the kernel when it is freed. */
void *private_heap_alloc_returnable(size_t bytes);

/* Accepts NULL. */
void private_heap_free(void *memory);

/* Call it in the child of a fork, where no other thread will ever release the lock. */
void private_heap_reset_after_fork(void);
