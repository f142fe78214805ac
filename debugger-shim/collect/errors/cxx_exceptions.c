#include "collect/errors/cxx_exceptions.h"

#include "collect/errors/cxx_globals.h"
#include "collect/errors/cxx_object.h"

enum { MAX_UNCAUGHT = 16, MAX_POINTERS = 4096, EXCEPTION_ALIGNMENT = 16, LOWEST_ADDRESS = 1 << 16 };

/* The run-time only counts the exceptions that are unwinding. But the frame that runs a destructor keeps a
 * pointer to its exception, to resume with, in a register or on the stack. */
struct search {
    struct process *process;
    GHashTable *seen;
    uint64_t sp;
    struct cxx_exception found; /* its object is 0 for none */
    bool is_ambiguous;
};

/* One that was caught earlier, and that a std::exception_ptr keeps alive, still has its count of handlers. */
static void consider(struct search *search, uint64_t pointer)
{
    struct cxx_exception exception;
    if (pointer % EXCEPTION_ALIGNMENT != 0 || pointer < LOWEST_ADDRESS || pointer >> 47 ||
        g_hash_table_size(search->seen) >= MAX_POINTERS || !g_hash_table_add(search->seen, (void *)pointer) ||
        !cxx_object_read(search->process, pointer, &exception) || exception.handler_count > 0 ||
        exception.handler_frame <= search->sp)
        return;
    search->is_ambiguous |= search->found.object && search->found.type != exception.type;
    search->found = search->found.object ? search->found : exception;
}

/* The recorder keeps one of the program's registers on its own stack, so this unwinding may read the rank. */
static void consider_registers(struct search *search, const struct thread_copy *copy)
{
    g_autoptr(GHashTable) extra_words = g_hash_table_new(NULL, NULL);
    struct thread_copy extended = *copy;
    extended.extra_words = extra_words;
    extended.extra_source = search->process;
    g_autoptr(GArray) frames = unwind_thread(search->process, &extended, &(bool){ false });
    FOR_EACH (const struct unwound_frame, frame, frames)
        for (int number = 0; number < REGISTER_PC; number++)
            if (registers_have(&frame->registers, number))
                consider(search, frame->registers.value[number]);
}

/* /proc shows no registers of a sleeping thread. But the unwinder has left the pointer below the stack's top.
 */
static void consider_unused_stack(struct search *search)
{
    enum { WORDS = 512, CHUNKS = 4 };
    uint64_t words[WORDS], at = search->sp & -sizeof *words;
    for (int chunk = 0;
         chunk < CHUNKS && process_read(search->process, at -= sizeof words, words, sizeof words); chunk++)
        for (int i = 0; i < WORDS; i++)
            consider(search, words[i]);
}

static bool find_unwinding(struct process *process, const struct thread_copy *copy, struct cxx_exception *ret)
{
    g_autoptr(GHashTable) seen = g_hash_table_new(NULL, NULL);
    struct search search = { process, seen, .sp = copy->registers.value[REGISTER_SP] };
    consider_registers(&search, copy);
    uint64_t word;
    for (uint64_t at = search.sp; at - copy->start < copy->size && thread_copy_read(copy, at, &word);
         at += sizeof word)
        consider(&search, word);
    if (!search.found.object)
        consider_unused_stack(&search);
    *ret = search.found;
    return search.found.object && !search.is_ambiguous;
}

/* An exception without a handler goes to std::terminate with the stack still as it was. */
static const struct stack *stack_of_throw(struct snapshot *snapshot, const struct stack *stack)
{
    for (size_t i = 0; i + 1 < stack->depth; i++)
        if (g_strcmp0(stack->frames[i]->function, "__cxa_throw") == 0)
            return snapshot_intern_stack(snapshot, stack->frames + i + 1, stack->depth - i - 1,
                                         stack->is_complete);
    return NULL;
}

static void add_error(struct process *process, const struct cxx_exception *exception, struct rank_error error,
                      GArray **errors)
{
    error.name = exception ? cxx_object_type_name(process, exception) : NULL;
    error.message = exception ? cxx_object_message(process, exception) : NULL;
    rank_errors_append(errors, &error);
}

/* The program, and any of its libraries, may be linked with a run-time of its own. */
static bool may_have_runtime(const struct module *module, const struct stack *stack)
{
    const char *path = binary_path(module->binary);
    if (binary_owner(module->binary) == OWNER_SYSTEM)
        return strstr(path, "c++");
    for (size_t i = 0; binary_owner(module->binary) == OWNER_PROGRAM && i < stack->depth; i++)
        if (stack->frames[i]->module == path)
            return true;
    return false;
}

void cxx_exceptions_read(struct snapshot *snapshot, struct process *process,
                         const struct thread_sample *thread, const struct stack *stack, GArray **errors)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (const struct module *module = modules; module < modules + count; module++) {
        struct cxx_globals globals;
        struct cxx_exception exception;
        if (!may_have_runtime(module, stack) || !cxx_globals_read(process, module, thread->tid, &globals))
            continue;
        struct rank_error error = { RANK_ERROR_CXX, .tid = thread->tid };
        if (globals.caught && cxx_object_read_header(process, globals.caught, &exception)) {
            error.stack = globals.uncaught_count == 0 ? stack_of_throw(snapshot, stack) : NULL;
            error.state = error.stack ? ERROR_UNCAUGHT : ERROR_HANDLING;
            add_error(process, &exception, error, errors);
        }
        error.state = ERROR_UNWINDING;
        if (globals.uncaught_count > 0 && globals.uncaught_count <= MAX_UNCAUGHT)
            add_error(process, find_unwinding(process, thread->copy, &exception) ? &exception : NULL, error,
                      errors);
    }
}
