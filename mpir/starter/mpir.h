/* The starter's side of the MPIR process acquisition interface. Debuggers find these by name. */
#pragma once

#pragma GCC visibility push(default)

typedef struct {
    const char *host_name;
    const char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum { MPIR_NULL, MPIR_DEBUG_SPAWNED };

extern MPIR_PROCDESC *MPIR_proctable;
extern int MPIR_proctable_size;
extern volatile int MPIR_debug_state;
extern volatile int MPIR_being_debugged;

/* Only their presence counts. */
extern int MPIR_i_am_starter;
extern int MPIR_partial_attach_ok;

void MPIR_Breakpoint(void);

#pragma GCC visibility pop

/* Shows a table to debuggers, until it is withdrawn. */
void mpir_publish(MPIR_PROCDESC *table, int size);

/* Returns the table that was shown, if any. */
MPIR_PROCDESC *mpir_withdraw(void);
