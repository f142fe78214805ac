#include "mpir/recorder/paths/python_path.h"

#include "common/python_layout.h"
#include "mpir/recorder/paths/path_tree.h"
#include "mpir/recorder/paths/python_place.h"
#include "mpir/recorder/paths/readable.h"
#include "mpir/recorder/state.h"
#include "mpir/recorder/symbol_lookup.h"

#include <limits.h>
#include <pthread.h>
#include <string.h>

enum { SITE_BITS = 10, SITE_SLOTS = 1 << SITE_BITS, SITE_PROBES = 8 };

/* What is known of one instruction of a code object. That may be freed and another put at its address, so the
 * site is good only until the interpreter makes or starts new code. */
struct python_site {
    uintptr_t code;
    uint32_t instruction;
    uint32_t generation;
    struct python_place place;
};

static struct python_layout layout;
static uintptr_t code_type, interpreter_list, interpreter;
static pthread_key_t thread_key;
bool python_path_has_thread_key;

static struct python_site sites[SITE_SLOTS];
static _Atomic uint32_t generation = 1;

/* Before 3.11 no symbol holds the version, but each release has added functions. */
static int find_minor_version(void)
{
    const unsigned long *version = lookup_global("Py_Version");
    if (version)
        return *version >> 24 == 3 && (*version & 0xf0) == 0xf0 ? (int)(*version >> 16 & 0xff) : 0;
    return lookup_global("Py_NewRef") ? 10 : lookup_global("PyFrame_GetCode") ? 9 : 0;
}

void python_path_find_interpreter(void)
{
    enum { OFFSET_OF_INTERPRETERS = 5 }; /* in the table with which _PyRuntime begins, from 3.13 */
    const uintptr_t *runtime = lookup_global("_PyRuntime");
    const char *type = runtime ? lookup_global("PyCode_Type") : NULL;
    const struct python_layout *known = type ? python_layout_of(3, find_minor_version()) : NULL;
    if (!known || *(const uintptr_t *)(type + PY_TYPE_BASIC_SIZE) != known->code.size)
        return;
    layout = *known;
    code_type = (uintptr_t)type;
    interpreter_list = (uintptr_t)runtime + (layout.runtime.interpreters ?: runtime[OFFSET_OF_INTERPRETERS]);
}

/* The events are compile, code.__new__, exec, function.__new__, marshal.load and marshal.loads. */
void python_path_note_event(const char *event)
{
    if (event[0] == 'c' ? event[1] == 'o' : event[0] == 'e' || event[0] == 'f' || event[0] == 'm')
        generation++;
}

static uintptr_t state_under(pthread_key_t key, uintptr_t owner)
{
    uintptr_t state = (uintptr_t)pthread_getspecific(key);
    return state && readable_word(state + PY_THREAD_INTERPRETER) == owner ? state : 0;
}

/* glibc gives NULL for a key that is not in use. The interpreter made its own before any extension's. The
 * program may have unmapped what another key points to, or the interpreter itself. */
void python_path_find_thread_key(void)
{
    uintptr_t newest =
        interpreter_list && is_readable_now(interpreter_list) ? readable_word(interpreter_list) : 0;
    if (!newest || (python_path_has_thread_key && state_under(thread_key, interpreter)))
        return;
    for (pthread_key_t key = 0; key < PTHREAD_KEYS_MAX; key++) {
        uintptr_t value = (uintptr_t)pthread_getspecific(key);
        if (value && is_readable_now(value + PY_THREAD_INTERPRETER) && state_under(key, newest)) {
            thread_key = key;
            interpreter = newest;
            python_path_has_thread_key = true;
            return;
        }
    }
}

static bool is_site_of(const struct python_site *site, uintptr_t code, uint32_t instruction)
{
    return site->code == code && site->instruction == instruction;
}

COLD static const struct python_place *fill_site(struct python_site *site, uintptr_t code,
                                                 uintptr_t instruction, uint32_t now)
{
    if (readable_word(code + PY_OBJECT_TYPE) != code_type)
        return NULL;
    *site = (struct python_site){ code, instruction, now, python_place_of(&layout, code, instruction) };
    return &site->place;
}

static const struct python_place *find_place(uintptr_t frame, uint32_t now)
{
    enum { TAG_BITS = 3 };
    uintptr_t code = *(const uintptr_t *)(frame + layout.frame.code) & ~(uintptr_t)TAG_BITS;
    uintptr_t instruction = *(const uintptr_t *)(frame + layout.frame.instruction);
    size_t first = (code + (instruction << 32)) * 0x9e3779b97f4a7c15U >> (64 - SITE_BITS);
    struct python_site *site = &sites[first];
    for (size_t i = 1; UNLIKELY(!is_site_of(site, code, instruction)) && site->code && i < SITE_PROBES; i++)
        site = &sites[(first + i) % SITE_SLOTS];
    return LIKELY(is_site_of(site, code, instruction) && site->generation == now)
               ? &site->place
               : fill_site(site, code, instruction, now);
}

/* Returns the frame's node, `parent` for a frame that has not begun to run, or 0. */
static size_t follow_frame(size_t parent, const struct python_place *place, bool is_entry)
{
    if (UNLIKELY(!place || !place->where.key))
        return place && place->is_in_prologue ? parent : 0;
    union path_python_key where = place->where;
    where.is_entry = is_entry;
    return path_tree_find(parent, where.key)
               ?: path_tree_add(parent, (struct path_node){ .key = where.key, .kind = PATH_PYTHON_FRAME });
}

/* Returns 0 unless the fields that we use can be read. They all come before the slots. */
static uintptr_t frame_at(uintptr_t link)
{
    uintptr_t frame = *(const uintptr_t *)link;
    return frame && is_readable(frame) && is_readable(frame + layout.frame.slots - PY_WORD) ? frame : 0;
}

/* From 3.12, the evaluation loop begins with a frame of its own, which has no code of the program's. */
static bool is_on_c_stack(uintptr_t frame)
{
    return layout.minor >= 12 && frame && *(const uint8_t *)(frame + layout.frame.owner) >= OWNED_BY_C_STACK;
}

size_t python_path_follow(size_t id)
{
    uintptr_t state = state_under(thread_key, interpreter);
    if (!state)
        return id;
    uintptr_t link = layout.thread.frame
                         ? state + layout.thread.frame
                         : readable_word(state + layout.thread.c_frame) + layout.c_frame.frame;
    /* Without the audit hook, nothing tells of new code. */
    uint32_t now = recorder_state.row.flags & PROCESS_WATCHES_PYTHON ? generation : ++generation;
    uintptr_t frame = is_readable(link) ? frame_at(link) : 0;
    for (int depth = 0; frame && id && depth < PATH_MAX_PYTHON_FRAMES; depth++) {
        uintptr_t caller = frame_at(frame + layout.frame.previous);
        bool is_entry = layout.minor == 11 ? *(const uint8_t *)(frame + layout.frame.is_entry)
                                           : layout.minor < 11 || is_on_c_stack(caller);
        if (!is_on_c_stack(frame))
            id = follow_frame(id, find_place(frame, now), is_entry);
        frame = caller;
    }
    return id;
}
