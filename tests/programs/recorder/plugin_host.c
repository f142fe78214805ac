/* plugin_host LIBRARY FUNCTION...: opens each library privately, then calls each one's function. */
#include <dlfcn.h>
#include <stdio.h>

int main(int argc, char **argv)
{
    for (int i = 1; i + 1 < argc; i += 2)
        if (!dlopen(argv[i], RTLD_NOW | RTLD_LOCAL))
            return puts(dlerror()), 1;
    for (int i = 1; i + 1 < argc; i += 2)
        ((void (*)(void))dlsym(dlopen(argv[i], RTLD_NOW | RTLD_LOCAL), argv[i + 1]))();
    return 0;
}
