/* What an MPI function does, for a rank in which only its name can be seen. */
#pragma once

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
