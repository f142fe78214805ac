#include "collect/symbolize.h"

#include "common/hash3.h"
#include "python/locations.h"
#include "python/methods.h"
#include "python/place_frames.h"
#include "snapshot/library.h"
#include "snapshot/schema.h"
#include "target/callee.h"
#include "target/demangle.h"
#include "target/line_info.h"
#include "target/symbols.h"
#include "target/unwind.h"

struct symbolizer {
    struct snapshot *snapshot;
    GHashTable *by_address; /* of struct code_locations, by binary and offset */
};

/* An address has one location for each inlined call, and they are consecutive in the snapshot. */
struct code_locations {
    struct code_address address;
    uint64_t first;
    size_t count;
    bool knows_callee;
    struct callee callee;
};

struct symbolizer *symbolizer_new(struct snapshot *snapshot)
{
    struct symbolizer *symbolizer = g_new(struct symbolizer, 1);
    *symbolizer = (struct symbolizer){ snapshot, hash3_new(g_free) };
    return symbolizer;
}

void symbolizer_free(struct symbolizer *symbolizer)
{
    g_hash_table_unref(symbolizer->by_address);
    g_free(symbolizer);
}

/* Only the program's own frames get line numbers, which avoids opening the DWARF of MPI, libc and Python. */
static void add_locations(struct snapshot *snapshot, struct code_locations *code)
{
    struct code_address address = code->address;
    struct location location = { .owner = OWNER_PROGRAM, .offset = address.offset };
    code->first = snapshot->locations->len;
    code->count = 1;
    if (address.binary) {
        location.module = binary_path(address.binary);
        location.owner = binary_owner(address.binary);
    }
    if (!address.binary || location.owner != OWNER_PROGRAM ||
        g_strcmp0(location_interpreter(&location), "Python") == 0) {
        location.function = address.binary ? line_info_symbol(address) : NULL;
        snapshot_add_location(snapshot, location);
        return;
    }
    const struct source_location *sources = line_info_locations(address, &code->count);
    for (size_t i = 0; i < code->count; i++) {
        location.function = sources[i].function;
        location.file = sources[i].file;
        location.line = sources[i].line;
        location.module_mtime_ns = location.file ? binary_mtime_ns(address.binary) : 0;
        snapshot_add_location(snapshot, location);
    }
}

static struct code_locations *look_up(struct symbolizer *symbolizer, struct code_address address)
{
    struct code_locations *code =
        hash3_get(symbolizer->by_address, address.offset, (intptr_t)address.binary, 0);
    if (!code) {
        code = g_memdup2(&(struct code_locations){ .address = address }, sizeof *code);
        add_locations(symbolizer->snapshot, code);
        hash3_set(symbolizer->by_address, address.offset, (intptr_t)address.binary, 0, code);
    }
    return code;
}

/* Returns the location of a function that the user called and that ended with a tail call, or none. A
 * function of the same binary counts only if it is known as a library's. */
static struct location elided_library_frame(const struct location *inner, const struct callee *callee)
{
    struct location location = { .function = demangle(callee->name), .owner = OWNER_PROGRAM };
    bool is_missing = g_strcmp0(location.function, inner->function) != 0 &&
                      g_ascii_strncasecmp(callee->name, "mpi", 3) != 0 && !mpi_public_name(callee->name) &&
                      (callee->is_imported || location_library(&location));
    return is_missing ? location : (struct location){ 0 };
}

/* Returns a substitute for the frame of an MPI or library function that ended with a tail call, or NULL if
 * none is missing. */
static const struct location *find_elided_frame(struct symbolizer *symbolizer, const struct location *inner,
                                                struct code_locations *caller)
{
    const struct location *outer = snapshot_location(symbolizer->snapshot, caller->first);
    bool lacks_mpi_name =
        inner->owner == OWNER_MPI && outer->owner == OWNER_PROGRAM && !mpi_public_name(inner->function);
    bool leaves_user_code =
        (inner->owner == OWNER_MPI || inner->owner == OWNER_RECORDER || location_library(inner)) &&
        location_is_user_code(outer);
    if (!lacks_mpi_name && !leaves_user_code)
        return NULL;
    if (!caller->knows_callee)
        caller->callee = callee_of(caller->address);
    caller->knows_callee = true;
    struct location location = { .function = lacks_mpi_name ? mpi_public_name(caller->callee.name) : NULL,
                                 .module = inner->module,
                                 .owner = OWNER_MPI };
    if (!location.function && leaves_user_code && caller->callee.name)
        location = elided_library_frame(inner, &caller->callee);
    return location.function ? snapshot_location(symbolizer->snapshot,
                                                 snapshot_intern_location(symbolizer->snapshot, location))
                             : NULL;
}

static void add_native_frames(struct symbolizer *symbolizer, const struct native_stack *native, size_t first,
                              size_t end, GPtrArray *frames)
{
    for (size_t index = first; index < end; index++) {
        struct code_locations *code = look_up(symbolizer, native_frame(native, index)->code);
        const struct location *elided =
            frames->len > 0 ? find_elided_frame(symbolizer, frames->pdata[frames->len - 1], code) : NULL;
        if (elided)
            g_ptr_array_add(frames, (void *)elided);
        for (size_t i = 0; i < code->count; i++)
            g_ptr_array_add(frames, (void *)snapshot_location(symbolizer->snapshot, code->first + i));
    }
}

static void add_python_callee(struct symbolizer *symbolizer, const struct python *python,
                              const struct native_stack *native, size_t first,
                              const struct python_frame *caller, GPtrArray *frames)
{
    struct binary *binary;
    const char *name = python_methods_find_callee(python, native, first, caller, &binary);
    if (!name)
        return;
    struct location location = {
        .function = name, .module = binary_path(binary), .owner = binary_owner(binary), .is_python = true
    };
    uint64_t site = snapshot_intern_location(symbolizer->snapshot, location);
    g_ptr_array_add(frames, (void *)snapshot_location(symbolizer->snapshot, site));
}

/* Each Python frame goes just inside the native frame that evaluates it. Returns the index of the first
 * native frame that is left to add. */
static size_t add_python_frames(struct symbolizer *symbolizer, struct python *python,
                                const struct native_stack *native, const struct python_stack *stack,
                                GPtrArray *frames)
{
    size_t next = stack->first_native;
    FOR_EACH (struct python_frame, frame, stack->frames) {
        add_native_frames(symbolizer, native, next, frame->native, frames);
        if (stack->is_exact)
            add_python_callee(symbolizer, python, native, next, frame, frames);
        next = frame->native;
        frame->site = python_site(python, symbolizer->snapshot, frame->code,
                                  python_code_line(python, frame->code, frame->offset));
        g_ptr_array_add(frames, (void *)snapshot_location(symbolizer->snapshot, frame->site));
    }
    return next;
}

/* A program may have functions of its own with names like MPI's, such as opal_opacity. */
static bool is_in_static_mpi(const struct process *process, const struct location *frame)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    uint64_t address;
    return frame->owner == OWNER_PROGRAM && mpi_is_internal_name(frame->function) && count > 0 &&
           g_strcmp0(frame->module, binary_path(modules[0].binary)) == 0 &&
           (symbols_find(modules[0].binary, "PMPI_Init", &address) ||
            symbols_find(modules[0].binary, "PMPI_Init_thread", &address));
}

/* An MPI that is linked statically is part of the program's binary, so only its functions' names show it. The
 * frames that those have called are MPI's too, unless one is a line of the user's. */
static void mark_static_mpi(struct snapshot *snapshot, const struct process *process, GPtrArray *frames)
{
    size_t end = 0;
    for (size_t i = 0; i < frames->len; i++) {
        const struct location *frame = frames->pdata[i];
        if (is_in_static_mpi(process, frame))
            end = i + 1;
        else if (location_is_user_line(frame))
            break;
    }
    for (size_t i = 0; i < end; i++) {
        struct location frame = *(const struct location *)frames->pdata[i];
        if (frame.owner != OWNER_PROGRAM)
            continue;
        frame.owner = OWNER_MPI;
        frames->pdata[i] = (void *)snapshot_location(snapshot, snapshot_intern_location(snapshot, frame));
    }
}

const struct stack *symbolize_stack(struct symbolizer *symbolizer, struct process *process,
                                    struct python_sample *python, const struct thread_sample *thread)
{
    bool is_complete = false;
    g_autoptr(GArray) unwound = unwind_thread(process, thread->copy, &is_complete);
    struct native_stack native = { thread, unwound, is_complete };
    g_autoptr(GPtrArray) frames = g_ptr_array_new();
    const struct python_stack *stack = python_place_frames(python, &native);
    size_t next = stack ? add_python_frames(symbolizer, python->python, &native, stack, frames) : 0;
    add_native_frames(symbolizer, &native, next, unwound->len, frames);
    mark_static_mpi(symbolizer->snapshot, process, frames);
    return snapshot_intern_stack(symbolizer->snapshot, (const struct location *const *)frames->pdata,
                                 MIN(frames->len, SNAPSHOT_MAX_FRAMES),
                                 is_complete && frames->len <= SNAPSHOT_MAX_FRAMES);
}

void symbolize_frames(struct symbolizer *symbolizer, const struct python *python,
                      const struct native_stack *native, const GArray *python_frames, size_t end,
                      GPtrArray *frames)
{
    size_t next = 0;
    FOR_EACH (const struct python_frame, frame, python_frames) {
        add_native_frames(symbolizer, native, next, frame->native, frames);
        add_python_callee(symbolizer, python, native, next, frame, frames);
        next = frame->native;
        g_ptr_array_add(frames, (void *)snapshot_location(symbolizer->snapshot, frame->site));
    }
    add_native_frames(symbolizer, native, next, end, frames);
}

uint64_t symbolize_call_site(struct symbolizer *symbolizer, struct process *process, uint64_t return_address)
{
    if (!return_address)
        return 0;
    const struct code_locations *code = look_up(symbolizer, process_call_site(process, return_address));
    for (size_t i = 0; i < code->count; i++)
        if (location_is_user_line(snapshot_location(symbolizer->snapshot, code->first + i)))
            return code->first + i;
    return code->first;
}
