/* The starter's side of the MPIR process acquisition interface. Debuggers find these by name. */
#pragma once

#pragma GCC visibility push(default)

typedef struct {
    const char *host_name;
    const char *executable_name;
    int pid;
} MPIR_PROCDESC;

enum { MPIR_NULL, MPIR_DEBUG_SPAWNED, MPIR_DEBUG_ABORTING };

extern MPIR_PROCDESC *MPIR_proctable;
extern int MPIR_proctable_size;
extern volatile int MPIR_debug_state;
extern const char *MPIR_debug_abort_string;
extern char MPIR_attach_fifo[256];

/* The debugger writes these. */
extern volatile int MPIR_being_debugged;
extern char MPIR_executable_path[256];
extern char MPIR_server_arguments[1024];

/* Debuggers only check that these exist. */
extern int MPIR_i_am_starter;
extern int MPIR_partial_attach_ok;

void MPIR_Breakpoint(void);

/* Our addition: the spawned worlds. Ranks are numbered through MPIR_proctable and on through this table. */
typedef struct {
    const char *host_name;
    const char *executable_name;
    int pid;
    int world;
    int world_rank;
    int parent;
} MPIWHY_SPAWNDESC;

extern MPIWHY_SPAWNDESC *MPIWHY_spawntable;
extern int MPIWHY_spawntable_size;
extern int MPIWHY_spawntable_first_new;

void MPIWHY_Spawn_breakpoint(void);

#pragma GCC visibility pop

/* Each publishes a table, which may be empty, and returns the one that it replaces. */
MPIR_PROCDESC *mpir_set_proctable(MPIR_PROCDESC *table, int size);
MPIWHY_SPAWNDESC *mpir_set_spawntable(MPIWHY_SPAWNDESC *table, int size);

/* The events. Each returns when the debugger, if there is one, has resumed this process. */
void mpir_raise_launch(void);
void mpir_raise_spawn(int first_new);
void mpir_raise_abort(const char *reason);
