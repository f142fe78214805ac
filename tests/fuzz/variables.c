/* The input picks a core of $MPIWHY_FUZZ_CORES. It damages the stack and the memory from which the variables
 * are read, and gives each local variable a location of its own making. */
#include "collect/symbolize.h"
#include "tests/fuzz/fuzz.h"
#include "variables/format_object.h"
#include "variables/globals.h"
#include "variables/read.h"

enum { MAX_VALUE_BYTES = 4096, OPERATION_BYTES = 3 };

/* Every four bytes of the input serve as both of these. */
struct damage {
    uint16_t spot;
    uint8_t byte, value;
};

struct operation {
    uint8_t atom;
    int8_t number;
    uint8_t shift, number2;
};

static struct core_rank {
    struct process *process;
    struct process_sample sample;
    struct thread thread;
} * ranks;
static size_t rank_count;
static struct snapshot *snapshot;
static const struct damage *damages, *damages_end;

bool __real_process_read(struct process *process, uint64_t address, void *buffer, size_t size);

/* The linker substitutes this for process_read(). A damage hits one of each 256 bytes. */
bool __wrap_process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    bool is_read = __real_process_read(process, address, buffer, size);
    for (const struct damage *damage = damages; is_read && damage < damages_end; damage++)
        if ((uint8_t)(damage->byte - address) < size)
            ((uint8_t *)buffer)[(uint8_t)(damage->byte - address)] = damage->value;
    return is_read;
}

static void open_cores(void)
{
    static struct binary_cache *cache;
    cache = binary_cache_new();
    snapshot = snapshot_new(0);
    SCOPED(symbolizer) *symbolizer = symbolizer_new(snapshot);
    g_auto(GStrv) paths = g_strsplit(g_getenv("MPIWHY_FUZZ_CORES"), ":", -1);
    rank_count = g_strv_length(paths);
    ranks = g_new0(struct core_rank, rank_count);
    for (struct core_rank *rank = ranks; rank < ranks + rank_count; rank++) {
        rank->process = process_open_core(cache, paths[rank - ranks], NULL);
        g_assert_nonnull(rank->process);
        rank->sample = process_sample_of_core(rank->process);
        rank->thread.stack = symbolize_stack(symbolizer, rank->process, NULL,
                                             &g_array_index(rank->sample.threads, struct thread_sample, 0));
    }
}

static void check(const struct variable *variable)
{
    g_assert(variable->kind == VARIABLE_OPTIMIZED_OUT || strlen(variable->value) < MAX_VALUE_BYTES);
}

static void read_by_name(const struct user_frames *frames, const GArray *declarations)
{
    static const char *const steps[] = { "", "[1]", "[1][2]", ".nx", "%depth(3)", "[0].coarser.spacing[2]" };
    FOR_EACH (const struct declaration, declaration, declarations) {
        for (size_t i = 0; i < G_N_ELEMENTS(steps); i++) {
            g_autofree char *text = g_strconcat(declaration->name, steps[i], NULL);
            SCOPED(variable_path) *path = variable_path_parse(text, NULL);
            struct variable variable = { 0 };
            if (path && variables_read_visible(frames, path, &variable))
                check(&variable);
        }
    }
}

static void read_at_location(const struct user_frame *user, const struct operation *operations, size_t count)
{
    Dwarf_Op *ops = g_new(Dwarf_Op, count);
    for (size_t i = 0; i < count; i++)
        ops[i] = (Dwarf_Op){ operations[i].atom, (uint64_t)operations[i].number << operations[i].shift % 64,
                             operations[i].number2, i * OPERATION_BYTES };
    FOR_EACH (const struct declaration, local, user->locals) {
        struct declaration moved = *local;
        moved.location = (struct dwarf_expression){ .ops = ops, .count = count };
        struct variable variable;
        format_object(object_of(&moved, user->frame), &variable);
        check(&variable);
    }
    g_free(ops);
}

static void damage_frames(const struct user_frames *frames, struct thread_copy *copy)
{
    const struct user_frame *first = &g_array_index(frames->list, struct user_frame, 0);
    uint64_t start = first->frame->unwound.registers.value[REGISTER_SP] - copy->start;
    uint64_t end = MIN(first[frames->list->len - 1].frame->unwound.cfa - copy->start, copy->size);
    for (const struct damage *damage = damages; damage < damages_end; damage++)
        copy->stack[start + damage->spot % (end - start)] = (char)damage->value;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (!ranks)
        open_cores();
    if (size == 0)
        return 0;
    const struct core_rank *rank = &ranks[data[0] % rank_count];
    struct thread_copy copy = *g_array_index(rank->sample.threads, struct thread_sample, 0).copy;
    g_autofree char *stack = g_memdup2(copy.stack, copy.size);
    copy.stack = stack;
    SCOPED(user_frames) *frames = user_frames_new(snapshot, rank->process);
    user_frames_add_thread(frames, &rank->thread, &copy);
    g_assert_cmpuint(frames->list->len, >, 1);

    size_t count = (size - 1) / sizeof(struct damage);
    g_autofree void *input = g_memdup2(data + 1, size - 1);
    damages = input;
    damages_end = count ? damages + count : damages;
    damage_frames(frames, &copy);
    g_autoptr(GArray) scalars = g_array_new(FALSE, FALSE, sizeof(struct variable));
    variables_read_scalars(frames, scalars);
    FOR_EACH (const struct variable, variable, scalars)
        check(variable);
    FOR_EACH (const struct user_frame, user, frames->list) {
        read_by_name(frames, user->locals);
        read_by_name(frames,
                     globals_of_unit(user->frame->unwound.code.binary, &user->frame->scopes->function));
        read_at_location(user, input, count);
    }
    damages = damages_end = NULL;
    return 0;
}
