/* A library whose exit handler is older than the recorder's, and so runs after it. */
#include <stdlib.h>

void (*late_call)(void);

static void run_late_call(int status, void *unused)
{
    if (late_call)
        late_call();
}

__attribute__((constructor)) static void register_early(void)
{
    on_exit(run_late_call, NULL);
}
