#include "python/place_frames.h"

#include "common/foreach.h"

enum { STEADY_TRIES = 32 };

static struct python_frame *frame_at(const GArray *frames, size_t index)
{
    return &g_array_index(frames, struct python_frame, index);
}

/* Returns how many of the outermost frames are at the same instruction in both. */
static size_t count_same(const GArray *a, const GArray *b)
{
    size_t count = 0;
    for (; a && b && count < MIN(a->len, b->len); count++) {
        const struct python_frame *left = frame_at(a, a->len - 1 - count),
                                  *right = frame_at(b, b->len - 1 - count);
        if (left->address != right->address || left->code != right->code || left->offset != right->offset)
            break;
    }
    return count;
}

static struct python_thread thread_of_state(const GArray *threads, uint64_t state)
{
    FOR_EACH (const struct python_thread, thread, threads)
        if (thread->state == state)
            return *thread;
    return (struct python_thread){ 0 };
}

/* A running thread changes its frames while they are read. So they are read until two copies have the same
 * callers, and the same innermost function. */
static GArray *read_steady_frames(struct python *python, const struct python_thread *thread,
                                  const GArray *before)
{
    g_autoptr(GArray) frames = g_array_copy(thread->frames);
    g_autoptr(GArray) earlier = before ? g_array_copy((GArray *)before) : NULL;
    for (int try = 0; try < STEADY_TRIES; try++) {
        if (frames && earlier && frames->len > 0 && frames->len == earlier->len &&
            count_same(frames, earlier) >= frames->len - 1 &&
            frame_at(frames, 0)->code == frame_at(earlier, 0)->code)
            return g_steal_pointer(&frames);
        g_clear_pointer(&earlier, g_array_unref);
        earlier = frames;
        frames = python_frames_read(python, thread->state);
    }
    return NULL;
}

static bool has_mpi_frame_before(const struct native_stack *native, size_t end)
{
    for (size_t i = 0; i < end; i++) {
        const struct binary *binary = native_frame(native, i)->code.binary;
        if (binary && (binary_owner(binary) == OWNER_MPI || binary_owner(binary) == OWNER_RECORDER))
            return true;
    }
    return false;
}

/* Goes inwards while each Python frame is known to make the call that the native stack shows. From the first
 * that is not, the Python frames replace the native ones. The diagnosis rests on MPI's frames, so if those
 * would be lost, this gives up instead. */
static bool reconcile(const struct python *python, const struct native_stack *native, const GArray *before,
                      struct python_stack *stack)
{
    const GArray *frames = stack->frames;
    size_t depth = native->frames->len, outer = depth, first_same = frames->len - count_same(frames, before);
    for (size_t i = frames->len; i-- > 0;) {
        const struct python_frame *frame = frame_at(frames, i);
        bool calls_native = i == 0 || frame_at(frames, i - 1)->native != frame->native;
        bool is_beyond_stack = frame->native == depth && outer == depth && !native->is_complete;
        bool is_located = frame->native < depth && frame->native <= outer;
        outer = is_located ? frame->native : outer;
        if (i >= first_same &&
            (is_beyond_stack ? i > 0
                             : is_located && (!calls_native || native_stack_confirms(python, native, frame))))
            continue;
        for (size_t inner = 0; inner <= i; inner++)
            frame_at(frames, inner)->native = outer;
        stack->first_native = outer;
        return outer < depth && !has_mpi_frame_before(native, outer);
    }
    return true;
}

/* The unwinder may have skipped native frames when it had to guess a frame pointer. A Python frame that thus
 * lacks its own goes inside its caller's. Returns whether none did. */
static bool put_in_order(const struct native_stack *native, const GArray *frames)
{
    size_t outer = native->frames->len;
    bool is_exact = !native->is_complete || frame_at(frames, frames->len - 1)->native < outer;
    for (size_t i = frames->len; i-- > 0;) {
        is_exact &= frame_at(frames, i)->native <= outer;
        outer = frame_at(frames, i)->native = MIN(frame_at(frames, i)->native, outer);
    }
    return is_exact;
}

struct python_stack *python_place_frames(struct python_sample *sample, const struct native_stack *native)
{
    const struct python_thread *thread =
        sample ? native_stack_find_thread(sample->python, native, sample->after) : NULL;
    if (!thread)
        return NULL;
    bool is_still = g_hash_table_contains(sample->still, GINT_TO_POINTER(native->thread->tid));
    struct python_thread before = thread_of_state(sample->before, thread->state);
    g_autoptr(GArray) frames =
        is_still ? g_array_copy(thread->frames) : read_steady_frames(sample->python, thread, before.frames);
    if (!frames)
        return NULL;
    native_stack_locate(sample->python, native, frames);
    struct python_stack stack = { .tid = native->thread->tid, .state = thread->state, .frames = frames };
    stack.handled = is_still || before.handled == thread->handled ? thread->handled : 0;
    if (!is_still && !reconcile(sample->python, native, before.frames, &stack))
        return NULL;
    stack.is_exact = put_in_order(native, frames);
    g_array_ref(frames);
    g_ptr_array_add(sample->stacks, g_memdup2(&stack, sizeof stack));
    return sample->stacks->pdata[sample->stacks->len - 1];
}
