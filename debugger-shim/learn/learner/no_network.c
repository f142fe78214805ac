#include "learn/learner/no_network.h"

#include <fcntl.h>
#include <netinet/in.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* None of these settings may be part of a cache key; see `irrelevant` in mqd/layout_key.c. */
void no_network_init(void)
{
    static const char *const settings[][2] = {
        { "UCX_TLS", "self,sm" },
        { "MPIR_CVAR_CH3_INTERFACE_HOSTNAME", "127.0.0.1" },
        { "FI_TCP_IFACE", "lo" },
        { "FI_SOCKETS_IFACE", "lo" },
        /* UCX would wait 50 ms for each function of libc that it hooks. */
        { "UCX_MEM_MMAP_HOOK_MODE", "none" },
        /* hwloc would read every PCI device, and connect to X servers in search of GPUs. */
        { "HWLOC_COMPONENTS", "no_os,stop" },
        { "HWLOC_PLUGINS_PATH", "/dev/null" },
    };
    for (size_t i = 0; i < sizeof settings / sizeof *settings; i++)
        setenv(settings[i][0], settings[i][1], 1);
}

/* The learner exports the functions below, so that libraries call them instead of libc's. */

/* MPICH's ch3 has no setting that keeps it from listening on every interface. */
int bind(int socket, __CONST_SOCKADDR_ARG address, socklen_t size)
{
    struct sockaddr_in loopback;
    const struct sockaddr_in *wanted = address.__sockaddr_in__;
    if (size >= sizeof loopback && wanted->sin_family == AF_INET && wanted->sin_addr.s_addr == INADDR_ANY) {
        loopback = *wanted;
        loopback.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
        return (int)syscall(SYS_bind, socket, &loopback, sizeof loopback);
    }
    return (int)syscall(SYS_bind, socket, wanted, size);
}

/* MPICH removes its shared memory only in MPI_Finalize, which the learner never reaches. So the files go into
 * the working directory, which mpiwhy removes. */
int shm_open(const char *name, int flags, mode_t mode)
{
    return open(name + strspn(name, "/"), flags | O_CLOEXEC | O_NOFOLLOW, mode);
}

int shm_unlink(const char *name)
{
    return unlink(name + strspn(name, "/"));
}
