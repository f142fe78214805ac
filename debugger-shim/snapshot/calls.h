/* What an MPI function does, for a rank in which only its name can be seen. */
#pragma once

enum call_kind {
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
};

/* `name` may be NULL. */
enum call_kind call_kind_of(const char *name);
