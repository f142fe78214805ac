/* Times the recorder's code for call paths alone, as a repeated collective runs it.
 *
 *   time_call_paths FRAMES   nanoseconds for each call, from 16 lines that lie that many frames above it */
#include "mpir/recorder/paths/call_path.h"
#include "mpir/recorder/paths/loaded_code.h"
#include "mpir/recorder/paths/path_log.h"
#include "mpir/recorder/paths/path_tree.h"
#include "mpir/recorder/stack_switch_stub.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"

#include <stdio.h>
#include <stdlib.h>
#include <time.h>

enum { SITES = 16, TURNS = 100, BLOCKS = 1001 };

#define FRAME __attribute__((noinline)) static
#define NO_TAIL_CALL() __asm__ volatile("")
#define FOUR_TIMES(statement) statement statement statement statement

/* The code for Python and for callbacks refers to these, and is not timed. */
mpiwhy_state_t recorder_state;
const char entry_points_start[1], entry_points_end[1];

const struct entry_frame *private_stack_find_call(__attribute__((unused)) uintptr_t callers_stack)
{
    return NULL;
}

void *lookup_global(__attribute__((unused)) const char *name)
{
    return NULL;
}

static bool is_recording;
static uint32_t last_path_number;

FRAME void collective(void)
{
    static struct path_log *log;
    static struct entry_frame frame;
    static uint64_t number;
    word *own = __builtin_frame_address(0);
    frame.preserved[1] = own[0];
    frame.return_address = __builtin_return_address(0);
    frame.callers_stack = own + 2;
    if (!is_recording)
        return;
    uint16_t path = call_path_find("MPI_Barrier", &frame);
    last_path_number = call_path_number(path);
    path_log_add(&log, 1, ++number, path);
}

FRAME void wrapper(long frames)
{
    if (frames > 1)
        wrapper(frames - 1);
    else
        collective();
    NO_TAIL_CALL();
}

static double now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (double)now.tv_sec * 1e9 + (double)now.tv_nsec;
}

static int note_library(struct dl_phdr_info *library, __attribute__((unused)) size_t size,
                        __attribute__((unused)) void *data)
{
    loaded_code_note(library);
    return 0;
}

int main(int argc, char **argv)
{
    dl_iterate_phdr(note_library, NULL);
    long frames = argc == 2 ? strtol(argv[1], NULL, 10) : 0;
    double least[2] = { 1e9, 1e9 };
    for (int block = 0; block < 2 * BLOCKS && frames > 1; block++) {
        is_recording = block % 2;
        double began = now_ns();
        for (volatile int turn = 0; turn < TURNS; turn++) {
            FOUR_TIMES(FOUR_TIMES(wrapper(frames - 1);))
        }
        double each = (now_ns() - began) / TURNS / SITES;
        least[is_recording] = each < least[is_recording] ? each : least[is_recording];
    }
    if (last_path_number != SITES || recorded_paths.node_count < frames) {
        fputs("usage: time_call_paths FRAMES, from 2 to 250\n", stderr);
        return 1;
    }
    printf("%.2f\n", least[1] - least[0]);
    return 0;
}
