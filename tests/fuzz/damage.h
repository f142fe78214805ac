/* Damages what process_read() returns, in a program that is linked with $(DAMAGE_LINK). */
#pragma once

#include <glib.h>
#include <stdint.h>

/* The second returns the spots that were read between the two. */
void damage_begin_noting(void);
GArray *damage_end_noting(void);

/* Between these, reads are damaged at those of the spots that the input picks. It must not be empty. */
void damage_begin(const GArray *spots, const uint8_t *input, size_t size);
void damage_end(void);
