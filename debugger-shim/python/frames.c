#include "python/frames.h"

#include "python/object.h"
#include "target/memory.h"

enum { MAX_INTERPRETERS = 256, MAX_THREADS = 4096, MAX_THREAD_FRAMES = 1 << 14, MAX_FRAMES = 1 << 16 };

enum { MAX_FRAME_HEADER_BYTES = 112, RECENT_CODES = 61 };

struct chain {
    struct python *python;
    GArray *frames;
    guint anchored; /* how many of them have their `c_stack` */
    uint64_t c_frame;
    const struct python_code *recent[RECENT_CODES]; /* so that a deep recursion does not prolong a stop */
};

static bool parse_frame(struct chain *chain, uint64_t address, const char *header, struct python_frame *ret)
{
    const struct python_layout *layout = &chain->python->layout;
    uint64_t code_address = python_untag(chain->python, python_word_in(header, layout->frame.code));
    const struct python_code **recent = &chain->recent[code_address % RECENT_CODES];
    if (!*recent || (*recent)->address != code_address)
        *recent = python_code_read(chain->python, code_address);
    const struct python_code *code = *recent;
    if (!code)
        return false;
    uint64_t instruction = python_word_in(header, layout->frame.instruction);
    *ret = (struct python_frame){ .address = address,
                                  .code = code,
                                  .globals = python_word_in(header, layout->frame.globals) };
    if (layout->minor >= 11)
        ret->offset = (int64_t)(instruction - code->bytecode);
    else
        ret->offset = (int64_t)(int32_t)instruction * (layout->minor == 10 ? 2 : 1);
    /* A frame that has not begun is one instruction before the first. */
    return ret->offset < 0 ? ret->offset >= -2 : (uint64_t)ret->offset < code->size;
}

static void end_native_frame(struct chain *chain, uint64_t c_stack)
{
    while (chain->anchored < chain->frames->len)
        g_array_index(chain->frames, struct python_frame, chain->anchored++).c_stack = c_stack;
}

/* The evaluation loop marks where it was entered. In 3.10 that is at every frame, in 3.11 at a frame with a
 * flag, and from 3.12 at a frame of its own, which lies on the C stack. */
static bool add_frame(struct chain *chain, uint64_t address, const char *header)
{
    struct python *python = chain->python;
    const struct python_layout *layout = &python->layout;
    int owner = layout->frame.owner ? (uint8_t)header[layout->frame.owner] : 0;
    if (layout->minor >= 12 && owner >= OWNED_BY_C_STACK) {
        end_native_frame(chain, address);
        return true;
    }
    struct python_frame frame;
    if (!parse_frame(chain, address, header, &frame))
        return false;
    if (layout->minor < 11 || owner == OWNED_BY_GENERATOR || frame.offset >= frame.code->prologue)
        g_array_append_val(chain->frames, frame);
    if (layout->minor == 9) {
        end_native_frame(chain, 0);
    } else if (layout->minor == 10 || (layout->minor == 11 && header[layout->frame.is_entry])) {
        end_native_frame(chain, chain->c_frame);
        chain->c_frame = python_word(python, chain->c_frame + layout->c_frame.previous);
    }
    return true;
}

/* Each frame uses up one of `*budget`. A cycle is found when it returns to the frame that was saved at the
 * last power of two. */
static GArray *read_chain(struct python *python, uint64_t state, size_t *budget)
{
    const struct python_layout *layout = &python->layout;
    g_autoptr(GArray) frames = g_array_new(FALSE, FALSE, sizeof(struct python_frame));
    struct chain chain = { .python = python, .frames = frames };
    chain.c_frame = layout->thread.c_frame ? python_word(python, state + layout->thread.c_frame) : 0;
    uint64_t address = python_word(python, layout->thread.frame ? state + layout->thread.frame
                                                                : chain.c_frame + layout->c_frame.frame);
    char header[MAX_FRAME_HEADER_BYTES];
    for (uint64_t count = 1, saved = 0; address; count++, --*budget) {
        if (address == saved || count > MAX_THREAD_FRAMES || *budget == 0 ||
            !process_read(python->process, address, header, MIN(layout->frame.slots, sizeof header)) ||
            !add_frame(&chain, address, header))
            return NULL;
        saved = count & (count - 1) ? saved : address;
        address = python_word_in(header, layout->frame.previous);
    }
    return chain.anchored == frames->len ? g_steal_pointer(&frames) : NULL;
}

GArray *python_frames_read(struct python *python, uint64_t state)
{
    memory_set_caching(process_memory(python->process), true);
    GArray *frames = read_chain(python, state, &(size_t){ MAX_FRAMES });
    memory_set_caching(process_memory(python->process), false);
    return frames;
}

/* The thread and each generator that it is running have an entry, and the innermost exception counts. */
uint64_t python_handled_read(const struct python *python, uint64_t state)
{
    enum { MAX_ENTRIES = 256 };
    uint64_t value = python->layout.minor >= 11 ? 0 : PY_WORD,
             next = python->layout.minor >= 11 ? PY_WORD : 3 * PY_WORD;
    uint64_t entry = python_word(python, state + python->layout.thread.handled);
    for (int i = 0; entry && i < MAX_ENTRIES; i++, entry = python_word(python, entry + next)) {
        uint64_t exception = python_word(python, entry + value);
        if (exception && exception != python->none)
            return exception;
    }
    return 0;
}

static void clear_thread(void *thread)
{
    g_clear_pointer(&((struct python_thread *)thread)->frames, g_array_unref);
}

GArray *python_threads_read(struct python *python, size_t max_frames)
{
    const struct python_layout *layout = &python->layout;
    GArray *threads = g_array_new(FALSE, FALSE, sizeof(struct python_thread));
    g_array_set_clear_func(threads, clear_thread);
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    size_t budget = max_frames ?: MAX_FRAMES;
    memory_set_caching(process_memory(python->process), true);
    uint64_t interpreter = python_word(python, python->runtime + layout->runtime.interpreters);
    for (int i = 0; interpreter && i < MAX_INTERPRETERS; i++) {
        uint64_t state = python_word(python, interpreter + layout->interpreter.threads);
        while (state && threads->len < MAX_THREADS && g_hash_table_add(seen, (void *)state) &&
               python_word(python, state + PY_THREAD_INTERPRETER) == interpreter) {
            struct python_thread thread = { state, read_chain(python, state, &budget),
                                            python_handled_read(python, state) };
            g_array_append_val(threads, thread);
            state = python_word(python, state + PY_THREAD_NEXT);
        }
        interpreter = python_word(python, interpreter + layout->interpreter.next);
    }
    memory_set_caching(process_memory(python->process), false);
    if (max_frames && budget == 0)
        g_clear_pointer(&threads, g_array_unref);
    return threads;
}
