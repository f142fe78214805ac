/* Turns places in Python code into a snapshot's locations, which equal places on all ranks share. */
#pragma once

#include "python/code.h"
#include "snapshot/snapshot.h"

/* Returns the index of the location. It looks at the source file, so no rank should be stopped meanwhile. */
uint64_t python_site(struct python *python, struct snapshot *snapshot, const struct python_code *code,
                     int line);
