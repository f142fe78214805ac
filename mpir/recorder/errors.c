#include "mpir/recorder/errors.h"

#include "mpir/recorder/state.h"

#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

struct recorded_errors recorded_errors;
extern EXPORTED struct recorded_errors exported_errors __asm__(RECORDED_ERRORS_SYMBOL)
    __attribute__((alias("recorded_errors")));

bool errors_begin_update(struct recorded_header *header)
{
    uint32_t even = __atomic_load_n(&header->updates, __ATOMIC_RELAXED) & ~1U;
    return __atomic_compare_exchange_n(&header->updates, &even, even + 1, false, __ATOMIC_ACQUIRE,
                                       __ATOMIC_RELAXED);
}

void errors_end_update(struct recorded_header *header)
{
    header->tid = (int32_t)syscall(SYS_gettid);
    header->progress = recorder_state.row.progress;
    __atomic_fetch_add(&header->updates, 1, __ATOMIC_RELEASE);
}

/* MPI_Error_class would abort the job for a code that one of the program's callbacks has made up. MPICH keeps
 * the class in the low bits of its own codes, and Open MPI's codes are classes. */
static int class_of(int code)
{
    enum { MPICH_CLASS_BITS = 0x7f, MPICH_FIRST_USER_CODE = 1 << 30 };
    return abi.codes_are_classes || code < 0 || code >= MPICH_FIRST_USER_CODE ? code
                                                                              : code & MPICH_CLASS_BITS;
}

/* In a status, the error follows the source and the tag. */
static int class_in_statuses(word statuses, int count)
{
    for (int i = 0; statuses && statuses != abi.status_ignore && i < count; i++) {
        const int *source = (const int *)(statuses + i * abi.status_bytes + abi.status_source_offset);
        if (source[2] != MPI_SUCCEEDED && class_of(source[2]) != abi.error_pending)
            return class_of(source[2]);
    }
    return abi.error_in_status;
}

int errors_note_failed_call(int result, const char *call, uint64_t site, word statuses, int count,
                            const int *done_count)
{
    struct recorded_mpi_errors *errors = &recorded_errors.mpi;
    if (!errors_begin_update(&errors->header))
        return result;
    /* The previous failure itself has counted as one operation. */
    bool follows_failure =
        errors->first.call[0] && recorder_state.row.progress - errors->header.progress <= 1;
    struct recorded_failure *failure = follows_failure ? &errors->last : &errors->first;
    errors->last.call[0] = '\0';
    strncpy(failure->call, call, sizeof failure->call - 1);
    failure->site = site;
    failure->numbering = abi.error_numbering;
    failure->error_class = class_of(result) == abi.error_in_status
                               ? class_in_statuses(statuses, done_count ? *done_count : count)
                               : class_of(result);
    errors_end_update(&errors->header);
    return result;
}
