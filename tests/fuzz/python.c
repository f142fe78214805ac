/* The input picks a core of $MPIWHY_FUZZ_CORES, each of tests/programs/python/objects.py, and damages the
 * memory that is read of its interpreter. */
#include "collect/symbolize.h"
#include "python/exceptions.h"
#include "python/variables.h"
#include "tests/fuzz/damage.h"
#include "tests/fuzz/fuzz.h"

enum { MAX_VALUE_BYTES = 4096, RUNNING_FROM = 192 };

static struct core_rank {
    struct process_sample sample;
    GArray *spots;
} * ranks;
static size_t rank_count;

static void check_text(const char *text)
{
    g_assert(text && strlen(text) < MAX_VALUE_BYTES && g_utf8_validate(text, -1, NULL));
}

static void read_variables(struct python *python, const struct python_stack *stack,
                           const struct python_frame *frame, GArray *variables)
{
    static const char *const names[] = { "nested",  "nested[-1][3]",   "cycle",          "wide",
                                         "data",    "long_list",       "grid",           "grid[2][1]",
                                         "point.y", "self.mesh.width", "with_dict.added" };
    python_frame_scalars(python, stack, frame, PYTHON_LOCALS, variables);
    python_frame_scalars(python, stack, frame, PYTHON_GLOBALS, variables);
    for (size_t i = 0; i < G_N_ELEMENTS(names); i++) {
        SCOPED(variable_path) *path = variable_path_parse(names[i], NULL);
        struct variable variable;
        if (python_frame_find(python, stack, frame, PYTHON_LOCALS, path, &variable))
            g_array_append_val(variables, variable);
    }
}

/* Returns whether it found frames, variables and an exception. */
static bool read_rank(const struct process_sample *native, bool is_running)
{
    SCOPED(snapshot) *snapshot = snapshot_new(0);
    SCOPED(symbolizer) *symbolizer = symbolizer_new(snapshot);
    struct python_sample *sample = python_sample_new(native->process);
    python_sample_copy(sample, false);
    if (!is_running)
        python_sample_check(sample, native, NULL);
    const struct thread_sample *thread = &g_array_index(native->threads, struct thread_sample, 0);
    symbolize_stack(symbolizer, native->process, sample, thread);

    g_autoptr(GArray) variables = g_array_new(FALSE, FALSE, sizeof(struct variable));
    const struct python_stack *stack = python_sample_stack(sample, thread->tid);
    const GArray *frames = stack ? stack->frames : NULL;
    FOR_EACH (const struct python_frame, frame, frames)
        read_variables(sample->python, stack, frame, variables);
    FOR_EACH (const struct variable, variable, variables)
        check_text(variable->value);
    struct rank_error error = { 0 };
    bool has_error = python_handled_exception(sample, snapshot, thread->tid, &error) |
                     python_uncaught_exception(sample, snapshot, &error);
    check_text(error.message ?: "");
    python_sample_free(sample);
    return variables->len > 0 && has_error && error.stack;
}

static void open_cores(void)
{
    static struct binary_cache *cache;
    cache = binary_cache_new();
    g_auto(GStrv) paths = g_strsplit(g_getenv("MPIWHY_FUZZ_CORES"), ":", -1);
    rank_count = g_strv_length(paths);
    ranks = g_new0(struct core_rank, rank_count);
    for (size_t i = 0; i < rank_count; i++) {
        struct process *process = process_open_core(cache, paths[i], NULL);
        g_assert_nonnull(process);
        ranks[i].sample = process_sample_of_core(process);
        damage_begin_noting();
        bool has_everything = read_rank(&ranks[i].sample, false);
        ranks[i].spots = damage_end_noting();
        g_assert(has_everything);
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!ranks)
        open_cores();
    if (size < sizeof(uint16_t))
        return 0;
    const struct core_rank *rank = &ranks[data[0] % rank_count];
    damage_begin(rank->spots, data + 1, size - 1);
    read_rank(&rank->sample, data[0] >= RUNNING_FROM);
    damage_end();
    return 0;
}
