/* Preloaded into mpiwhy, this adds a byte to the file `stops` for each thread that mpiwhy attaches to. */
#include <dlfcn.h>
#include <fcntl.h>
#include <linux/ptrace.h>
#include <stdlib.h>
#include <unistd.h>

long ptrace(int request, pid_t thread, void *address, void *data)
{
    typeof(ptrace) *real = dlsym(RTLD_NEXT, "ptrace");
    long result = real(request, thread, address, data);
    const char *path = getenv("STOPS_FILE");
    int file = request == PTRACE_SEIZE && result == 0 && path ? open(path, O_WRONLY | O_APPEND) : -1;
    if (file >= 0 && (write(file, "s", 1) != 1 || close(file) != 0))
        abort();
    return result;
}
