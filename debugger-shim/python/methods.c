#include "python/methods.h"

#include "common/foreach.h"
#include "python/object.h"
#include "target/binary_private.h"
#include "target/cfi.h"
#include "target/jumps.h"
#include "target/symbols.h"

enum { MAX_DATA_BYTES = 64 << 20, MAX_METHODS = 1 << 16 };

struct python_methods {
    GHashTable *by_binary; /* of GArray of struct method_code */
};

/* A native function in which a method may be found running. */
struct method_code {
    uint64_t start; /* as the ELF file gives it, as is the next */
    uint64_t name;
    bool is_entry; /* false for one that the method jumps to */
};

struct method_def {
    uint64_t name, function, flags, doc;
};

struct python_methods *python_methods_new(void)
{
    struct python_methods *methods = g_new(struct python_methods, 1);
    methods->by_binary = g_hash_table_new_full(NULL, NULL, NULL, (GDestroyNotify)g_array_unref);
    return methods;
}

void python_methods_free(struct python_methods *methods)
{
    g_hash_table_unref(methods->by_binary);
    g_free(methods);
}

static bool is_in(const struct module *module, uint64_t address)
{
    return address >= module->start && address < module->end;
}

static bool is_method_def(const struct module *module, const struct method_def *def)
{
    enum { VARARGS = 1, KEYWORDS = 2, NOARGS = 4, ONE = 8, BINDING = 0x70, FASTCALL = 0x80, METHOD = 0x200 };
    uint64_t convention = def->flags & ~(uint64_t)(BINDING | KEYWORDS | METHOD);
    return (convention == VARARGS || convention == NOARGS || convention == ONE || convention == FASTCALL) &&
           is_in(module, def->name) && is_in(module, def->function) && (!def->doc || is_in(module, def->doc));
}

/* The interpreter's own methods jump to functions that everything else calls too, so those are left out. */
static void add_method(const struct python *python, const struct module *module, const struct method_def *def,
                       GArray *table)
{
    struct method_code entry = { def->function - module->bias, def->name - module->bias, true };
    g_array_append_val(table, entry);
    g_autoptr(GArray) jumps =
        module == python->module ? NULL : jumps_out_of(python->process, module, entry.start);
    FOR_EACH (const uint64_t, start, jumps)
        g_array_append_vals(table, &(struct method_code){ *start, entry.name, false }, 1);
}

static void add_segment(const struct python *python, const struct module *module, const Elf64_Phdr *segment,
                        GArray *table)
{
    size_t count = MIN(segment->p_filesz, MAX_DATA_BYTES) / PY_WORD;
    g_autofree uint64_t *words = g_new(uint64_t, count + 1);
    if (!process_read(python->process, (module->bias + segment->p_vaddr) / PY_WORD * PY_WORD, words,
                      count * PY_WORD))
        return;
    struct method_def def;
    for (size_t i = 0; i + sizeof def / PY_WORD <= count && table->len < MAX_METHODS; i++) {
        memcpy(&def, words + i, sizeof def);
        if (is_method_def(module, &def))
            add_method(python, module, &def, table);
    }
}

/* A program that embeds Python may define methods too. */
static bool may_have_methods(const struct python *python, const struct module *module)
{
    size_t count;
    g_autofree char *file = g_path_get_basename(binary_path(module->binary));
    g_autofree char *init = g_strdup_printf("PyInit_%.*s", (int)strcspn(file, "."), file);
    uint64_t address;
    return module == python->module || module == process_modules(python->process, &count) ||
           symbols_find(module->binary, init, &address);
}

static const GArray *table_of(struct python_methods *methods, const struct python *python,
                              const struct unwound_frame *frame)
{
    GArray *table = g_hash_table_lookup(methods->by_binary, frame->code.binary);
    if (table)
        return table;
    table = g_array_new(FALSE, FALSE, sizeof(struct method_code));
    g_hash_table_insert(methods->by_binary, frame->code.binary, table);
    size_t count;
    const struct module *module = process_modules(python->process, &count);
    while (module->binary != frame->code.binary)
        module++;
    if (!may_have_methods(python, module))
        return table;
    const Elf64_Phdr *segments = binary_segments(module->binary, &count);
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_W))
            add_segment(python, module, &segments[i], table);
    return table;
}

/* Python calls a method through its pointer, so a direct call is one from C. */
static bool is_called_directly(const struct python *python, const struct unwound_frame *caller,
                               uint64_t function)
{
    enum { CALL = 0xe8, CALL_BYTES = 5 };
    uint64_t pc = caller->registers.value[REGISTER_PC];
    return python_byte(python, pc - CALL_BYTES) == CALL &&
           pc + python_int32(python, pc - sizeof(int32_t)) == function;
}

/* One function may serve several names, or be reached by a jump or through other compiled code. Then a name
 * counts only if the calling code uses it, and no other. */
static const char *name_of(const struct python *python, const GArray *table, uint64_t start, uint64_t bias,
                           const struct python_code *caller, bool is_first_compiled)
{
    const char *only = NULL, *used = NULL;
    bool is_certain = is_first_compiled;
    FOR_EACH (const struct method_code, method, table) {
        g_autofree char *text = method->start == start ? python_c_string(python, bias + method->name) : NULL;
        if (!text || !*text)
            continue;
        const char *name = g_intern_string(text);
        is_certain &= method->is_entry && (!only || only == name);
        only = name;
        if (name == used || !python_code_uses_name(python, caller, name))
            continue;
        if (used)
            return NULL;
        used = name;
    }
    return is_certain ? only : used;
}

const char *python_methods_find_callee(struct python_methods *methods, const struct python *python,
                                       const struct native_stack *stack, size_t first,
                                       const struct python_frame *caller, struct binary **binary_ret)
{
    bool is_first_compiled = true;
    for (size_t i = caller->native; i < stack->frames->len && i-- > first;) {
        const struct unwound_frame *frame = native_frame(stack, i);
        if (!frame->code.binary || binary_owner(frame->code.binary) != OWNER_PROGRAM)
            break;
        uint64_t start = cfi_function_start(frame->code);
        const char *name = is_called_directly(python, frame + 1, frame->bias + start)
                               ? NULL
                               : name_of(python, table_of(methods, python, frame), start, frame->bias,
                                         caller->code, is_first_compiled);
        *binary_ret = frame->code.binary;
        if (name)
            return name;
        is_first_compiled &= frame->code.binary == python->module->binary;
    }
    return NULL;
}
