/* The errors that the recorder keeps in a rank's memory, for mpiwhy to read. A change of layout needs a new
 * symbol, since a running job may have the recorder of another version. */
#pragma once

#include <stdint.h>

#define RECORDED_ERRORS_SYMBOL "mpiwhy_errors_1"

/* A struct timespec that says when the process started, which a core file does not. It is not exported. */
#define RECORDED_START_SYMBOL "mpiwhy_started"

enum { RECORDED_FRAMES = 32, RECORDED_NAME_BYTES = 128, RECORDED_TEXT_BYTES = 512 };

/* Each ABI has its own numbers for the error classes. */
enum error_numbering { NUMBERING_MPICH, NUMBERING_OPEN_MPI, NUMBERING_STANDARD, NUMBERING_COUNT };

/* `updates` is incremented as an update begins and ends, so it is 0 until the first error. `progress` is the
 * rank's count of completed operations at the time of the latest error. */
struct recorded_header {
    uint32_t updates;
    int32_t tid;
    uint64_t progress;
};

struct recorded_failure {
    char call[RECORDED_NAME_BYTES]; /* empty for none */
    uint64_t site;
    int32_t numbering;
    int32_t error_class; /* or the code, if its class is unknown */
};

/* One failure often makes the next calls fail too. These are the first and the last of the latest such run.
 */
struct recorded_mpi_errors {
    struct recorded_header header;
    struct recorded_failure first, last;
};

struct recorded_frame {
    char file[RECORDED_TEXT_BYTES];
    char function[RECORDED_NAME_BYTES];
    int32_t line;
};

/* An uncaught Python exception. The nth frame from the outermost is at n % RECORDED_FRAMES. */
struct recorded_exception {
    struct recorded_header header;
    char type[RECORDED_NAME_BYTES];
    char message[RECORDED_TEXT_BYTES];
    uint32_t depth;
    struct recorded_frame frames[RECORDED_FRAMES];
};

struct recorded_errors {
    struct recorded_mpi_errors mpi;
    struct recorded_exception python;
};
