#include "mpir/recorder/paths/readable.h"

#include <errno.h>
#include <linux/futex.h>
#include <sys/syscall.h>
#include <unistd.h>

uintptr_t readable_pages[2][READABLE_SLOTS];

/* This futex operation reads the word, and wakes and moves no thread. Sandboxes allow it, as they may not
 * allow process_vm_readv. */
bool is_readable_now(uintptr_t address)
{
    int programs_errno = errno;
    bool can =
        syscall(SYS_futex, address, FUTEX_CMP_REQUEUE_PRIVATE, 0, 0L, address, 0) >= 0 || errno == EAGAIN;
    errno = programs_errno;
    return can;
}

COLD bool readable_confirm(uintptr_t address)
{
    uintptr_t page = readable_last_word(address);
    size_t slot = address / READABLE_PAGE_BYTES % READABLE_SLOTS;
    if (address % sizeof(uintptr_t) != 0 || address < READABLE_PAGE_BYTES)
        return false;
    if (readable_pages[1][slot] == page)
        return true;
    if (!is_readable_now(address))
        return false;
    readable_pages[1][slot] = readable_pages[0][slot];
    readable_pages[0][slot] = page;
    return true;
}
