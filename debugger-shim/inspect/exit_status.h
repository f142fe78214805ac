/* The exit statuses of mpiwhy. */
#pragma once

#include "diagnose/diagnose.h"

/* `mpiwhy run` passes on the launcher's status, so its own failures have one that launchers seldom use. */
enum exit_status { EXIT_OK, EXIT_HUNG, EXIT_ERROR, EXIT_STARTER_FAILED = 125 };

static inline enum exit_status exit_status_of(enum verdict verdict)
{
    return verdict == VERDICT_RUNNING ? EXIT_OK : verdict == VERDICT_UNKNOWN ? EXIT_ERROR : EXIT_HUNG;
}
