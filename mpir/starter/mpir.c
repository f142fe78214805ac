/* Always compiled with -g and without optimisation, so that no store or call here is moved or dropped. */
#include "mpir/starter/mpir.h"

#include <setjmp.h>
#include <signal.h>
#include <stddef.h>

MPIR_PROCDESC *MPIR_proctable;
int MPIR_proctable_size;
volatile int MPIR_debug_state;
const char *MPIR_debug_abort_string;
char MPIR_attach_fifo[256];
volatile int MPIR_being_debugged;
char MPIR_executable_path[256];
char MPIR_server_arguments[1024];
int MPIR_i_am_starter;
int MPIR_partial_attach_ok;

MPIWHY_SPAWNDESC *MPIWHY_spawntable;
int MPIWHY_spawntable_size;
int MPIWHY_spawntable_first_new;

void MPIR_Breakpoint(void)
{
}

void MPIWHY_Spawn_breakpoint(void)
{
}

/* A debugger may attach between any two statements, so the size never exceeds that of the table. */
MPIR_PROCDESC *mpir_set_proctable(MPIR_PROCDESC *table, int size)
{
    MPIR_PROCDESC *before = MPIR_proctable;
    MPIR_debug_state = MPIR_NULL;
    MPIR_proctable_size = 0;
    MPIR_proctable = table;
    MPIR_proctable_size = size;
    return before;
}

MPIWHY_SPAWNDESC *mpir_set_spawntable(MPIWHY_SPAWNDESC *table, int size)
{
    MPIWHY_SPAWNDESC *before = MPIWHY_spawntable;
    if (size < MPIWHY_spawntable_size)
        MPIWHY_spawntable_size = size;
    MPIWHY_spawntable = table;
    MPIWHY_spawntable_size = size;
    return before;
}

static sigjmp_buf past_breakpoint;

static void skip_breakpoint(int number)
{
    siglongjmp(past_breakpoint, number);
}

/* A debugger that was killed leaves its breakpoint in our code, and dying of SIGTRAP would end the job. */
static void call_breakpoint(void (*breakpoint)(void))
{
    struct sigaction usual_action;
    sigset_t trap, usual_mask;
    sigemptyset(&trap);
    sigaddset(&trap, SIGTRAP);
    sigprocmask(SIG_BLOCK, &trap, &usual_mask);
    sigaction(SIGTRAP, &(struct sigaction){ .sa_handler = skip_breakpoint }, &usual_action);
    if (sigsetjmp(past_breakpoint, 0) == 0) {
        sigprocmask(SIG_UNBLOCK, &trap, NULL);
        breakpoint();
    }
    sigprocmask(SIG_SETMASK, &usual_mask, NULL);
    sigaction(SIGTRAP, &usual_action, NULL);
}

void mpir_raise_launch(void)
{
    MPIR_debug_state = MPIR_DEBUG_SPAWNED;
    call_breakpoint(MPIR_Breakpoint);
}

void mpir_raise_spawn(int first_new)
{
    MPIWHY_spawntable_first_new = first_new;
    call_breakpoint(MPIWHY_Spawn_breakpoint);
}

void mpir_raise_abort(const char *reason)
{
    MPIR_debug_abort_string = reason;
    MPIR_debug_state = MPIR_DEBUG_ABORTING;
    call_breakpoint(MPIR_Breakpoint);
}
