/* Runs a vendor's DLL in a child process, so that a crash or an endless loop loses only one rank's queues. */
#pragma once

#include "mqs_host/queue_builder.h"

/* Completes the listing, or marks its queues as unknown. */
void isolated_dll_list_queues(const char *path, int world_rank, struct queue_builder *builder);
