/* Errors are GErrors whose message is one line for the user: the cause, then what to do. */
#pragma once

#include <glib.h>

#define MPIWHY_ERROR (mpiwhy_error_quark())
GQuark mpiwhy_error_quark(void);

enum error_kind {
    ERROR_FAILED,
    ERROR_USAGE,
    ERROR_GONE, /* the process or job does not exist, or no longer */
    ERROR_DENIED,
    ERROR_NOT_A_JOB,
};
