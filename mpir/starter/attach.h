/* The starter for a job that is already running. It is no parent of the job, so its end cannot be the job's.
 */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* Serves debuggers until the job of the process whose pid is `target` has ended. */
bool attach_serve(const char *target, GError **error);
