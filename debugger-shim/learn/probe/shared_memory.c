/* MPICH removes its shared memory only in MPI_Finalize, which the learner may never reach. The learner
 * exports these, so that the memory lies in its working directory, which mpiwhy removes. */
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

int shm_open(const char *name, int flags, mode_t mode)
{
    return open(name + strspn(name, "/"), flags | O_CLOEXEC | O_NOFOLLOW, mode);
}

int shm_unlink(const char *name)
{
    return unlink(name + strspn(name, "/"));
}
