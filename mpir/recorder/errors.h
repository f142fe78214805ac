/* Keeps the errors that a rank has met, as mpir/error_protocol.h describes. */
#pragma once

#include "mpir/error_protocol.h"
#include "mpir/recorder/abi.h"

extern HIDDEN struct recorded_errors recorded_errors;

/* Returns false if another thread, or the code that a signal has interrupted, is in an update. */
bool errors_begin_update(struct recorded_header *header);
void errors_end_update(struct recorded_header *header);

/* Notes that a call has failed, and returns `result`. `statuses` has `count` elements, which may be 0, or
 * `*done_count` unless that is NULL. */
COLD int errors_note_failed_call(int result, const char *call, uint64_t site, word statuses, int count,
                                 const int *done_count);
