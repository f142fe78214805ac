/* The input picks a rank of $MPIWHY_FUZZ_JOBS that has met an error. It damages either the stack, with its
 * signal frames, or the other memory from which C++ exceptions and the recorder's errors are read. */
#include "collect/errors/read_errors.h"
#include "target/thread_copy.h"
#include "tests/fuzz/cores.h"
#include "tests/fuzz/damage.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_TEXT_BYTES = 1024, MAX_ERRORS = 16, PIECE_BYTES = 4096 };

struct subject {
    struct rank_reading reading;
    GArray *memory_spots, *stack_spots;
};

static GArray *subjects;

static struct thread_copy *main_copy(const struct rank_reading *reading)
{
    return g_array_index(reading->sample.threads, struct thread_sample, 0).copy;
}

static void copy_stack_again(const struct rank_reading *reading)
{
    struct thread_copy *copy = main_copy(reading);
    for (size_t at = 0; at < copy->size; at += PIECE_BYTES)
        process_read(reading->process, copy->start + at, copy->stack + at, MIN(PIECE_BYTES, copy->size - at));
}

/* Returns how many errors there are. */
static guint read_and_check(const struct rank_reading *reading)
{
    SCOPED(snapshot) *snapshot = snapshot_new(0);
    SCOPED(symbolizer) *symbolizer = symbolizer_new(snapshot);
    read_errors(reading, symbolizer, snapshot);
    g_autoptr(GArray) errors = g_steal_pointer(&reading->rank->errors);
    FOR_EACH (const struct rank_error, error, errors) {
        g_assert(errors->len <= MAX_ERRORS && error->tid >= 0);
        g_assert(strlen(error->name ?: "") < MAX_TEXT_BYTES && strlen(error->message ?: "") < MAX_TEXT_BYTES);
        g_assert(!error->stack || error->stack->depth > 0);
    }
    return errors ? errors->len : 0;
}

static void add_subject(struct rank *rank, struct process *process)
{
    struct subject subject = { .reading = { .rank = rank,
                                            .process = process,
                                            .python = python_sample_new(process),
                                            .sample = process_sample_of_core(process) } };
    g_clear_pointer(&rank->errors, g_array_unref);
    damage_begin_noting();
    g_assert_cmpuint(read_and_check(&subject.reading), >, 0);
    subject.memory_spots = damage_end_noting();
    damage_begin_noting();
    copy_stack_again(&subject.reading);
    subject.stack_spots = damage_end_noting();
    g_array_append_val(subjects, subject);
}

static void find_subjects(void)
{
    static GPtrArray *snapshots;
    snapshots = g_ptr_array_new();
    subjects = g_array_new(FALSE, FALSE, sizeof(struct subject));
    for (size_t job = 0; job < cores_job_count(); job++) {
        struct snapshot *snapshot = cores_inspect(job, COLLECT_ALL);
        g_ptr_array_add(snapshots, snapshot);
        guint before = subjects->len;
        for (int rank = 0; rank < snapshot_size(snapshot); rank++)
            if (snapshot_rank(snapshot, rank)->errors)
                add_subject(snapshot_rank(snapshot, rank), cores_process(job, rank));
        g_assert_cmpuint(subjects->len, >, before);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!subjects)
        find_subjects();
    if (size < sizeof(uint16_t))
        return 0;
    const struct subject *subject = &g_array_index(subjects, struct subject, data[0] / 2 % subjects->len);
    damage_begin(data[0] % 2 ? subject->stack_spots : subject->memory_spots, data + 1, size - 1);
    copy_stack_again(&subject->reading);
    read_and_check(&subject->reading);
    damage_end();
    return 0;
}
