/* What an MPI function does, for a rank in which only its name can be seen. */
#pragma once

#include "mpir/recorder/traits.h"

#include <stdbool.h>

enum call_kind {
    CALL_LOCAL, /* any call that the recorder leaves alone */
    CALL_OTHER,
    CALL_SEND,
    CALL_RECEIVE,
    CALL_SEND_RECEIVE,
    CALL_PROBE,
    CALL_WAIT_ALL,
    CALL_WAIT_ANY,
    CALL_POLL,
    CALL_COLLECTIVE,
    CALL_INIT,
    CALL_FINALIZE,
    CALL_END_SESSION,
};

/* NULL gives CALL_OTHER. */
enum call_kind call_kind_of(const char *name);

/* Of enum call_trait; 0 for NULL, and for a call that the recorder leaves alone. */
unsigned call_traits_of(const char *name);

/* A collective that makes and frees no communicator, window or file. */
bool call_only_moves_data(const char *name);

/* It returns a request that is active at once. */
bool call_is_nonblocking(const char *name);

bool call_is_on_window(const char *name);
