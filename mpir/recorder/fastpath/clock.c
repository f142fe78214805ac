#include "mpir/recorder/fastpath/clock.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <unistd.h>

static const struct timespec never = { .tv_sec = -1 };

const struct timespec *clock_kernel_copy = &never;
_Atomic uint64_t clock_latest;

uint64_t clock_read(void)
{
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC_COARSE, &time);
    uint64_t now = clock_nanoseconds(&time);
    atomic_store_explicit(&clock_latest, now, memory_order_relaxed);
    return now;
}

/* Only the first page of the mapping is sure to be readable: it is the one that the vDSO reads. */
static const char *find_vvar_page(void)
{
    FILE *maps = getauxval(AT_SYSINFO_EHDR) ? fopen("/proc/self/maps", "re") : NULL;
    if (!maps)
        return NULL;
    uintptr_t start = 0;
    char *line = NULL;
    for (size_t room = 0; !start && getline(&line, &room, maps) > 0;)
        if (strstr(line, " [vvar]\n") && !strchr(line, '/'))
            start = strtoul(line, NULL, 16);
    free(line);
    fclose(maps);
    return (const char *)start;
}

static const struct timespec *find_in(const char *page, struct timespec wanted)
{
    const char *last = page + getpagesize() - sizeof wanted;
    for (const char *place = page; place <= last; place += _Alignof(struct timespec)) {
        const struct timespec *time = (const struct timespec *)place;
        if (time->tv_sec == wanted.tv_sec && time->tv_nsec == wanted.tv_nsec)
            return time;
    }
    return NULL;
}

void clock_init(void)
{
    enum { ATTEMPTS = 3 }; /* the clock may tick during one */
    const char *page = find_vvar_page();
    for (int attempt = 0; page && attempt < ATTEMPTS && clock_kernel_copy == &never; attempt++) {
        struct timespec now;
        clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
        const struct timespec *found = find_in(page, now);
        if (found)
            clock_kernel_copy = found;
    }
}
