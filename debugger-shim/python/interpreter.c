#include "python/interpreter.h"

#include "common/hash3.h"
#include "python/code.h"
#include "python/object.h"
#include "target/symbols.h"

#define NO_LINES ", so no Python lines are shown"

struct version {
    int major, minor;
    bool is_final;
};

uint64_t python_word(const struct python *python, uint64_t address)
{
    return process_read_word(python->process, address);
}

int32_t python_int32(const struct python *python, uint64_t address)
{
    int32_t value;
    return process_read(python->process, address, &value, sizeof value) ? value : 0;
}

uint8_t python_byte(const struct python *python, uint64_t address)
{
    uint8_t value;
    return process_read(python->process, address, &value, sizeof value) ? value : 0;
}

static uint64_t symbol_in(const struct module *module, const char *name)
{
    uint64_t address;
    return symbols_find(module->binary, name, &address) ? module->bias + address : 0;
}

/* An executable that refers to one of libpython's variables holds the copy that is used. */
uint64_t python_symbol(const struct python *python, const char *name)
{
    size_t count;
    return symbol_in(process_modules(python->process, &count), name) ?: symbol_in(python->module, name);
}

/* Other libraries are passed over by name, so that a job without Python has no more symbols read. */
static const struct module *find_module(const struct process *process)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++)
        if ((i == 0 || strstr(binary_path(modules[i].binary), "/libpython")) &&
            symbol_in(&modules[i], "Py_GetVersion"))
            return &modules[i];
    return NULL;
}

static bool parse_version(const struct python *python, uint64_t address, struct version *ret)
{
    if (address < python->module->start || address >= python->module->end)
        return false;
    g_autofree char *text = python_c_string(python, address);
    if (!text || !g_regex_match_simple("^[23]\\.\\d{1,2}\\.\\d+((a|b|rc)\\d+)?\\+?$", text, G_REGEX_RAW, 0))
        return false;
    *ret = (struct version){ text[0] - '0', (int)g_ascii_strtoll(text + 2, NULL, 10), !strpbrk(text, "abc") };
    return true;
}

/* Before 3.11 no symbol holds the version. Its text is an operand of an instruction in Py_GetVersion, as a
 * relative or an absolute address. */
static struct version read_version(const struct python *python)
{
    uint64_t symbol = python_symbol(python, "Py_Version");
    if (symbol) {
        uint32_t hex = python_int32(python, symbol);
        return (struct version){ (int)(hex >> 24), (int)(hex >> 16 & 0xff), (hex & 0xf0) == 0xf0 };
    }
    struct version version = { 0 };
    uint64_t function = symbol_in(python->module, "Py_GetVersion");
    char code[160];
    int32_t operand;
    bool is_read = process_read(python->process, function, code, sizeof code);
    for (size_t end = sizeof operand; is_read && end <= sizeof code; end++) {
        memcpy(&operand, code + end - sizeof operand, sizeof operand);
        if (parse_version(python, function + end + operand, &version) ||
            parse_version(python, operand, &version))
            break;
    }
    return version;
}

/* From 3.13, _PyRuntime begins with a table of offsets. These are indexes into it. */
struct offset_indexes {
    int interpreters, next, threads, sys_dict, current_frame, slots;
};
enum { OFFSETS_FREE_THREADED = 2, OFFSETS_COUNT = 64 };

static bool is_free_threaded(const struct python *python)
{
    return python->layout.minor >= 13 &&
           python_word(python, python->runtime + (uint64_t)OFFSETS_FREE_THREADED * PY_WORD) == 1;
}

/* Takes the offsets that differ between builds, and compares some others with ours. */
static bool read_own_offsets(struct python *python)
{
    static const struct offset_indexes in_3_13 = { 5, 8, 9, 12, 23, 32 }, in_3_14 = { 5, 8, 9, 13, 26, 35 };
    struct python_layout *layout = &python->layout;
    const struct offset_indexes *index = layout->minor == 13 ? &in_3_13 : &in_3_14;
    uint64_t offsets[OFFSETS_COUNT];
    if (!process_read(python->process, python->runtime, offsets, sizeof offsets) ||
        memcmp(offsets, "xdebugpy", PY_WORD) != 0)
        return false;
    layout->runtime.interpreters = offsets[index->interpreters];
    layout->interpreter.next = offsets[index->next];
    layout->interpreter.threads = offsets[index->threads];
    layout->interpreter.sys_dict = offsets[index->sys_dict];
    return offsets[index->current_frame] == layout->thread.frame &&
           offsets[index->slots] == layout->frame.slots;
}

/* A build that adds fields to every object, or to code objects, fails this. */
static bool has_expected_code_type(const struct python *python)
{
    g_autofree char *name = python_c_string(python, python_word(python, python->code_type + PY_TYPE_NAME));
    return g_strcmp0(name, "code") == 0 &&
           python_word(python, python->code_type + PY_TYPE_BASIC_SIZE) == python->layout.code.size;
}

/* Returns why the interpreter cannot be read, or NULL. */
static char *choose_layout(struct python *python)
{
    struct version version = read_version(python);
    const struct python_layout *layout = python_layout_of(version.major, version.minor);
    if (version.major == 0)
        return g_strdup("the version of Python could not be read" NO_LINES);
    if (!layout || !version.is_final)
        return g_strdup_printf("%sPython %d.%d is not supported" NO_LINES "; releases 3.9 to 3.14 are",
                               version.is_final ? "" : "a pre-release of ", version.major, version.minor);
    python->layout = *layout;
    python->runtime = python_symbol(python, "_PyRuntime");
    python->code_type = python_symbol(python, "PyCode_Type");
    python->none = python_symbol(python, "_Py_NoneStruct");
    python->true_ = python_symbol(python, "_Py_TrueStruct");
    python->false_ = python_symbol(python, "_Py_FalseStruct");
    if (is_free_threaded(python))
        return g_strdup("free-threaded Python is not supported" NO_LINES);
    if (!python->runtime || !has_expected_code_type(python) ||
        (layout->minor >= 13 && !read_own_offsets(python)))
        return g_strdup_printf("this build of Python 3.%d has an unknown layout" NO_LINES, layout->minor);
    return NULL;
}

struct python *python_new(struct process *process)
{
    const struct module *module = find_module(process);
    if (!module)
        return NULL;
    struct python *python = g_new(struct python, 1);
    *python = (struct python){ .process = process,
                               .module = module,
                               .codes = hash3_new(python_code_free),
                               .static_types = g_hash_table_new_full(NULL, NULL, NULL, g_free),
                               .paths = g_hash_table_new(NULL, NULL) };
    g_autofree char *unread_reason = choose_layout(python);
    python->unread_reason = g_intern_string(unread_reason);
    return python;
}

void python_free(struct python *python)
{
    g_hash_table_unref(python->codes);
    g_hash_table_unref(python->static_types);
    g_hash_table_unref(python->paths);
    g_free(python);
}
