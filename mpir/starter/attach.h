/* The starter for a running job. It is not the job's parent, so its exit cannot end the job. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Serves debuggers until the job has ended. `target` is the pid of one of its processes. */
bool attach_serve(const char *target, GError **error);
