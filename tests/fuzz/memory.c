/* The input picks a real job, and damages the memory that is read from its ranks. */
#include "anomaly/detector.h"
#include "diagnose/wait_state.h"
#include "snapshot/validate.h"
#include "tests/fuzz/cores.h"
#include "tests/fuzz/fuzz.h"

#include <string.h>

enum { WORD = 4, NEARBY_WORDS = 8, LONGEST_NOTED_READ = 4096 };
/* The reports take longer than the DLL, so only some inputs go on to them. */
enum { EXHAUSTIVE_FROM = 192 };
enum damage_kind { SETS_WORD, SETS_TWO_WORDS, ADDS_TO_BYTE, POINTS_ELSEWHERE, UNMAPS, DAMAGE_KINDS };

struct damage {
    uint16_t spot, other_spot;
    uint8_t kind, format_on;
    uint8_t value[8];
};

/* An address at which the undamaged job has nonzero data, or at which a read began. */
struct spot {
    const struct process *process;
    uint64_t address;
};

static GArray *spots[UINT8_MAX + 1], *noted, *job_spots;
static const struct damage *damages, *damages_end;

bool __real_process_read(struct process *process, uint64_t address, void *buffer, size_t size);

static void note_read(const struct process *process, uint64_t address, const char *bytes, size_t size)
{
    for (size_t at = 0; at + WORD <= MIN(size, LONGEST_NOTED_READ); at += WORD)
        if (at == 0 || memcmp(bytes + at, "\0\0\0", WORD) != 0)
            g_array_append_vals(noted, &(struct spot){ process, address + at }, 1);
}

static const struct spot *spot_at(size_t number)
{
    return &g_array_index(job_spots, struct spot, number * job_spots->len / (UINT16_MAX + 1));
}

static bool apply(const struct damage *damage, uint64_t offset, uint8_t *buffer, size_t size)
{
    enum damage_kind kind = damage->kind % DAMAGE_KINDS;
    const void *value =
        kind == POINTS_ELSEWHERE ? (const void *)&spot_at(damage->other_spot)->address : damage->value;
    if (kind == ADDS_TO_BYTE)
        buffer[offset] += damage->value[0];
    else
        memcpy(buffer + offset, value, MIN(size - offset, kind == SETS_WORD ? WORD : 2 * WORD));
    return kind != UNMAPS;
}

/* The linker substitutes this for process_read(). */
bool __wrap_process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    if (!__real_process_read(process, address, buffer, size))
        return false;
    if (noted)
        note_read(process, address, buffer, size);
    for (const struct damage *damage = damages; damage < damages_end; damage++) {
        const struct spot *spot = spot_at(damage->spot);
        uint64_t offset = spot->address + damage->format_on % NEARBY_WORDS * WORD - address;
        if (spot->process == process && offset < size && !apply(damage, offset, buffer, size))
            return false;
    }
    return true;
}

static GArray *find_spots(size_t job)
{
    noted = g_array_new(FALSE, FALSE, sizeof(struct spot));
    snapshot_free(cores_inspect(job, COLLECT_PROGRESS));
    SCOPED(snapshot) *undamaged = cores_inspect(job, COLLECT_ALL);
    FOR_EACH (const struct rank, rank, undamaged->ranks)
        g_assert_nonnull(rank->queues.of[mqs_unexpected_messages].entries);
    return g_steal_pointer(&noted);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(uint16_t))
        return 0;
    size_t job = data[0] % cores_job_count();
    job_spots = spots[job] = spots[job] ?: find_spots(job);
    g_autofree struct damage *copy = g_memdup2(data + 1, size - 1);
    damages = copy;
    damages_end = copy + (size - 1) / sizeof *copy;
    bool is_exhaustive = data[0] >= EXHAUSTIVE_FROM;
    SCOPED(snapshot) *progress = is_exhaustive ? cores_inspect(job, COLLECT_PROGRESS) : NULL;
    SCOPED(snapshot) *damaged = cores_inspect(job, COLLECT_ALL);
    damages = damages_end = NULL;
    FOR_EACH (const struct rank, rank, damaged->ranks)
        g_assert_cmpstr(validate_rank(rank, snapshot_size(damaged)), ==, NULL);
    if (is_exhaustive) {
        SCOPED(wait_state) *wait_state = wait_state_new(damaged);
        anomaly_detector_run_once(progress, damaged, wait_state);
        run_all_reports(damaged);
    }
    return 0;
}
