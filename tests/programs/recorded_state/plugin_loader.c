/* plugin_loader (HOW LIBRARY)...: opens each library, calls its `enter` if it is asked to, and says what the
 * record's flags are at the end. HOW is a list of words. */
#include "own_record.h"

#include <dlfcn.h>
#include <string.h>

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2) {
        const char *how = argv[i];
        int mode = (strstr(how, "now") ? RTLD_NOW : RTLD_LAZY) | (strstr(how, "deep") ? RTLD_DEEPBIND : 0);
        void *library =
            strstr(how, "apart") ? dlmopen(LM_ID_NEWLM, argv[i + 1], mode) : dlopen(argv[i + 1], mode);
        if (!library)
            return say("%s", dlerror()), 1;
        if (strstr(how, "enter"))
            ((void (*)(void))dlsym(library, "enter"))();
        if (strstr(how, "close"))
            dlclose(library);
    }
    say_flags("end");
    return 0;
}
