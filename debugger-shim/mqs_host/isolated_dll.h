/* Runs someone else's DLL in a child, so that its crash or endless loop costs one rank's queues only. */
#pragma once

#include "mqs_host/listing.h"

/* Ends the listing, or fails it. */
void isolated_dll_list_queues(const char *path, int world_rank, struct listing *listing);
