/* no_perf COMMAND...: runs it without perf_event_open, as an ordinary user is on Debian's own kernels. */
#include "seccomp.h"

int main(int argc, char **argv)
{
    return run_without(SYS_perf_event_open, SYS_perf_event_open, argv);
}
