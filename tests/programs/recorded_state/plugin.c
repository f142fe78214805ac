/* Imports the function IMPORTS and never calls it. `enter` looks up the name LOOKS_UP. */
#include "own_record.h"

#include <dlfcn.h>

#ifdef IMPORTS
int IMPORTS(void);

int unused(void)
{
    return IMPORTS();
}
#endif

#ifdef PROBES
__attribute__((weak)) int PROBES(void);
#endif

__attribute__((constructor)) static void load(void)
{
#ifdef PROBES
    say("probe: %d", !!PROBES);
#endif
    say_flags("constructor");
}

void enter(void)
{
#ifdef LOOKS_UP
    say("found: %d", !!dlsym(RTLD_DEFAULT, LOOKS_UP));
#endif
}
