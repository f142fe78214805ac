/* Each handler records one family of calls, forwards the call, and returns its result. */
#pragma once

#include "mpir/recorder/call.h"

typedef int handler(struct call *call);

/* init_finalize.c */
handler on_init, on_finalize, on_abort, on_session_init, on_session_finalize, on_set_name, on_type_free;

/* messages.c */
handler on_message, on_probe, on_partitioned, on_partition_ready, on_attach, on_buffer_wait, on_opaque;

/* completion.c */
handler on_wait_all, on_wait_any, on_wait_some, on_parrived, on_start, on_cancel, on_request_free;

/* collectives.c */
handler on_collective, on_split_begin, on_split_end;

/* constructors.c */
handler on_construct, on_construct_from_group, on_intercomm_create, on_free;

/* windows.c */
handler on_lock, on_unlock, on_flush, on_access, on_win_post, on_win_start, on_win_complete, on_win_wait;
