/* Maintains the flag PROCESS_CALLBACKS_PENDING. It is needed because a callback may leave no frame, so a
 * stack does not always show that one is running. */
#pragma once

/* Call it right after MPI_Init, before the program can have set an attribute. It calls MPI. */
void callbacks_set_last_attributes(void);

/* Put these around a call in which MPI may delete the attributes of its predefined communicators. */
void callbacks_begin_finalize(void);
void callbacks_end_finalize(void);

/* Notes that, from now on, MPI may call the program's poll function within any call. */
void callbacks_note_progress_hook(void);
