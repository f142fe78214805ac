/* What an MPI function does, looked up by its name in the recorder's table of calls. */
#pragma once

#include "mpir/recorder/traits.h"

#include <stdbool.h>

/* What the call waits for. It matters most without the recorder, when the name is all that we have. */
enum call_kind {
    CALL_LOCAL, /* any call that is not in the table */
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

struct call_info {
    enum call_kind kind;
    unsigned traits; /* of enum call_trait */
    bool only_moves_data; /* a collective that creates and frees no communicator, window or file */
    bool is_nonblocking; /* it returns a request that is active at once */
    bool is_blocking_barrier;
    bool is_on_window;
    bool opens_exposure_epoch;
    bool frees_comm, closes_file;
    bool connects_leaders; /* it creates an intercommunicator through one leader on each side */
    bool needs_no_comm; /* it creates a communicator from groups alone */
};

/* NULL gives CALL_OTHER, with no traits. */
const struct call_info *call_info_of(const char *name);

static inline enum call_kind call_kind_of(const char *name)
{
    return call_info_of(name)->kind;
}
