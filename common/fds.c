#include "common/fds.h"

#include "common/foreach.h"
#include "common/procfs.h"

#include <unistd.h>

void close_fds_except(const int *kept, size_t count)
{
    g_autoptr(GArray) fds = procfs_own_fds();
    FOR_EACH (const int, fd, fds) {
        bool keep = false;
        for (size_t i = 0; i < count; i++)
            keep |= kept[i] == *fd;
        if (!keep)
            close(*fd);
    }
}
