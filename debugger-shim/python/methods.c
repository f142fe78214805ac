#include "python/methods.h"

#include "common/foreach.h"
#include "python/object.h"
#include "target/cfi.h"
#include "target/jumps.h"
#include "target/symbols.h"

enum { MAX_DATA_BYTES = 64 << 20, MAX_METHODS = 1 << 16 };

/* A native function in which a method may be found running. */
struct method_code {
    uint64_t start; /* as the ELF file gives it, as is the next */
    uint64_t name;
    bool is_entry; /* false for one that the method jumps to */
};

struct method_def {
    uint64_t name, function, flags, doc;
};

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
    g_autoptr(GArray) jumps = module == python->module ? NULL : jumps_out_of(module->binary, entry.start);
    FOR_EACH (const uint64_t, start, jumps)
        g_array_append_vals(table, &(struct method_code){ *start, entry.name, false }, 1);
}

/* The segment is read in pieces, because fresh memory for all of it would cost more than the reading. */
static bool add_segment(const struct python *python, const struct module *module, const Elf64_Phdr *segment,
                        GArray *table)
{
    enum { DEF_WORDS = sizeof(struct method_def) / PY_WORD, PIECE_WORDS = 8192 };
    uint64_t start = (module->bias + segment->p_vaddr) / PY_WORD * PY_WORD;
    size_t total = MIN(segment->p_filesz, MAX_DATA_BYTES) / PY_WORD;
    uint64_t words[PIECE_WORDS];
    for (size_t first = 0; first + DEF_WORDS <= total; first += PIECE_WORDS - (DEF_WORDS - 1)) {
        size_t count = MIN(total - first, PIECE_WORDS);
        if (!process_read(python->process, start + first * PY_WORD, words, count * PY_WORD))
            return false;
        struct method_def def;
        for (size_t i = 0; i + DEF_WORDS <= count && table->len < MAX_METHODS; i++) {
            memcpy(&def, words + i, sizeof def);
            if (is_method_def(module, &def))
                add_method(python, module, &def, table);
        }
    }
    return true;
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

/* The table serves all ranks, so one whose memory cannot be read leaves it to the next. */
static const GArray *table_of(const struct python *python, struct binary *binary)
{
    static const char key[] = "Python methods";
    const GArray *known = g_datalist_get_data(binary_attachments(binary), key);
    if (known)
        return known;
    g_autoptr(GArray) table = g_array_new(FALSE, FALSE, sizeof(struct method_code));
    size_t count;
    const struct module *module = process_modules(python->process, &count);
    while (module->binary != binary)
        module++;
    const Elf64_Phdr *segments = binary_segments(binary, &count);
    count = may_have_methods(python, module) ? count : 0;
    for (size_t i = 0; i < count; i++)
        if (segments[i].p_type == PT_LOAD && (segments[i].p_flags & PF_W) &&
            !add_segment(python, module, &segments[i], table))
            return NULL;
    g_datalist_set_data_full(binary_attachments(binary), key, table, (GDestroyNotify)g_array_unref);
    return g_steal_pointer(&table);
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

/* Returns the one of the names that the code uses, or NULL. */
static const char *only_used_name(const struct python *python, const GPtrArray *names,
                                  const struct python_code *code)
{
    const char *used = NULL;
    FOR_EACH_PTR (const char, name, names) {
        if (!python_code_uses_name(python, code, name))
            continue;
        if (used)
            return NULL;
        used = name;
    }
    return used;
}

/* One function may serve several names, or be reached by a jump or through other compiled code. Then a name
 * counts only if the calling code uses it, and no other. */
static const char *name_of(const struct python *python, const struct unwound_frame *frame, uint64_t start,
                           const struct python_code *caller, bool is_first_compiled)
{
    const GArray *table = table_of(python, frame->code.binary);
    g_autoptr(GPtrArray) names = g_ptr_array_new();
    bool is_certain = is_first_compiled;
    FOR_EACH (const struct method_code, method, table) {
        g_autofree char *name =
            method->start == start ? python_c_string(python, frame->bias + method->name) : NULL;
        if (!name || !*name)
            continue;
        is_certain &= method->is_entry;
        if (!g_ptr_array_find(names, g_intern_string(name), NULL))
            g_ptr_array_add(names, (char *)g_intern_string(name));
    }
    return is_certain && names->len == 1 ? names->pdata[0] : only_used_name(python, names, caller);
}

const char *python_methods_find_callee(const struct python *python, const struct native_stack *stack,
                                       size_t first, const struct python_frame *caller,
                                       struct binary **binary_ret)
{
    bool is_first_compiled = true;
    for (size_t i = caller->native; i < stack->frames->len && i-- > first;) {
        const struct unwound_frame *frame = native_frame(stack, i);
        if (!frame->code.binary || binary_owner(frame->code.binary) != OWNER_PROGRAM)
            break;
        uint64_t start = cfi_function_start(frame->code);
        const char *name = is_called_directly(python, frame + 1, frame->bias + start)
                               ? NULL
                               : name_of(python, frame, start, caller->code, is_first_compiled);
        *binary_ret = frame->code.binary;
        if (name)
            return name;
        is_first_compiled &= frame->code.binary == python->module->binary;
    }
    return NULL;
}
