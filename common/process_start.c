#include "common/process_start.h"

#include "common/procfs.h"
#include "common/timed_file.h"

#include <time.h>
#include <unistd.h>

uint64_t process_start_ns(pid_t pid)
{
    struct timespec now, since_boot;
    clock_gettime(CLOCK_REALTIME, &now);
    clock_gettime(CLOCK_BOOTTIME, &since_boot);
    return timespec_ns(now) - timespec_ns(since_boot) +
           (procfs_stat(pid).start_ticks + 1) * (UINT64_C(1000000000) / sysconf(_SC_CLK_TCK));
}
