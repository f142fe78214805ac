/* The input picks a real job, and damages the memory that is read from its ranks. */
#include "anomaly/detector.h"
#include "diagnose/wait_state.h"
#include "snapshot/validate.h"
#include "tests/fuzz/cores.h"
#include "tests/fuzz/damage.h"
#include "tests/fuzz/fuzz.h"

/* The reports take longer than the DLL, so only some inputs go on to them. */
enum { EXHAUSTIVE_FROM = 192 };

static GArray *spots[UINT8_MAX + 1];

static GArray *find_spots(size_t job)
{
    damage_begin_noting();
    snapshot_free(cores_inspect(job, COLLECT_PROGRESS));
    SCOPED(snapshot) *undamaged = cores_inspect(job, COLLECT_ALL);
    FOR_EACH (const struct rank, rank, undamaged->ranks)
        g_assert_nonnull(rank->queues.of[mqs_unexpected_messages].entries);
    return damage_end_noting();
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size < sizeof(uint16_t))
        return 0;
    size_t job = data[0] % cores_job_count();
    spots[job] = spots[job] ?: find_spots(job);
    damage_begin(spots[job], data + 1, size - 1);
    bool is_exhaustive = data[0] >= EXHAUSTIVE_FROM;
    SCOPED(snapshot) *progress = is_exhaustive ? cores_inspect(job, COLLECT_PROGRESS) : NULL;
    SCOPED(snapshot) *damaged = cores_inspect(job, COLLECT_ALL);
    damage_end();
    FOR_EACH (const struct rank, rank, damaged->ranks)
        g_assert_cmpstr(validate_rank(rank, snapshot_size(damaged)), ==, NULL);
    if (is_exhaustive) {
        SCOPED(wait_state) *wait_state = wait_state_new(damaged);
        anomaly_detector_run_once(progress, damaged, wait_state);
        run_all_reports(damaged);
    }
    return 0;
}
