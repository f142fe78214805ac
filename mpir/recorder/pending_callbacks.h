/* Keeps PROCESS_CALLBACKS_PENDING. A callback may leave no frame, so stacks cannot tell that one runs. */
#pragma once

/* Right after MPI_Init, before the program can have set an attribute. Calls MPI. */
void callbacks_set_last_attributes(void);

/* Around a call in which MPI may delete the attributes of its predefined communicators. */
void callbacks_begin_finalize(void);
void callbacks_end_finalize(void);

/* MPI may call the program's poll function within any call from now on. */
void callbacks_note_progress_hook(void);
