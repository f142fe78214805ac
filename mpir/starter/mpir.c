/* Always compiled with -g and without optimisation, so that no store or call here is moved or dropped. */
#include "mpir/starter/mpir.h"

#include <stddef.h>

MPIR_PROCDESC *MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_debug_state;
volatile int MPIR_being_debugged;
int MPIR_i_am_starter;
int MPIR_partial_attach_ok;

void MPIR_Breakpoint(void)
{
}

/* A debugger may attach between any two statements, and goes by the size. */
void mpir_publish(MPIR_PROCDESC *table, int size)
{
    MPIR_proctable = table;
    MPIR_proctable_size = size;
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    MPIR_Breakpoint();
}

MPIR_PROCDESC *mpir_withdraw(void)
{
    MPIR_PROCDESC *table = MPIR_proctable;
    MPIR_debug_state = MPIR_NULL;
    MPIR_proctable_size = 0;
    MPIR_proctable = NULL;
    return table;
}
