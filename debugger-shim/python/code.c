#include "python/code.h"

#include "common/hash3.h"
#include "common/python_lines.h"
#include "python/object.h"

enum { MAX_CODE_HEADER_BYTES = 256, MAX_COPIED_BYTES = 32 << 20, MAX_NAMES = 4096 };

void python_code_free(void *data)
{
    struct python_code *code = data;
    g_clear_pointer(&code->line_table, g_bytes_unref);
    g_free(code);
}

static struct python_code *copy_code(struct python *python, uint64_t address, const char *header)
{
    const struct python_layout *layout = &python->layout;
    struct python_code code = {
        .address = address,
        .file = python_name(python, python_word_in(header, layout->code.file)),
        .function = python_name(python, python_word_in(header, layout->code.name)),
        .first_line = (int32_t)python_word_in(header, layout->code.first_line),
        .line_table = python_bytes(python, python_word_in(header, layout->code.line_table),
                                   MAX_COPIED_BYTES - python->code_bytes),
    };
    python->code_bytes += code.line_table ? g_bytes_get_size(code.line_table) : 0;
    if (layout->code.bytecode) {
        uint64_t bytes = python_word_in(header, layout->code.bytecode);
        code.bytecode = bytes + PY_BYTES_DATA;
        code.size = python_word(python, bytes + PY_OBJECT_SIZE);
    } else {
        code.bytecode = address + layout->code.size;
        code.size = python_word_in(header, PY_OBJECT_SIZE) * PY_INSTRUCTION_BYTES;
        code.prologue =
            (int64_t)(int32_t)python_word_in(header, layout->code.first_traceable) * PY_INSTRUCTION_BYTES;
    }
    return g_memdup2(&code, sizeof code);
}

/* The address alone is no key, because a code object may have been freed and another made in its place. */
const struct python_code *python_code_read(struct python *python, uint64_t address)
{
    const struct python_layout *layout = &python->layout;
    char header[MAX_CODE_HEADER_BYTES];
    if (!process_read(python->process, address, header, layout->code.size) ||
        python_word_in(header, PY_OBJECT_TYPE) != python->code_type)
        return NULL;
    int64_t names =
        (int64_t)(python_word_in(header, layout->code.file) * 31 + python_word_in(header, layout->code.name));
    int64_t lines = (int64_t)(python_word_in(header, layout->code.line_table) * 31 +
                              (uint32_t)python_word_in(header, layout->code.first_line));
    struct python_code *code = hash3_get(python->codes, address, names, lines);
    if (!code) {
        code = copy_code(python, address, header);
        hash3_set(python->codes, address, names, lines, code);
    }
    return code->file && code->function && code->line_table ? code : NULL;
}

int python_code_line(const struct python *python, const struct python_code *code, int64_t offset)
{
    size_t size;
    const uint8_t *table = g_bytes_get_data(code->line_table, &size);
    return python_lines_find(python->layout.minor, table, size, code->first_line, offset);
}

bool python_code_uses_name(const struct python *python, const struct python_code *code, const char *name)
{
    uint64_t names = python_word(python, code->address + python->layout.code.names);
    uint64_t count = MIN(python_sequence_length(python, names), MAX_NAMES);
    for (uint64_t i = 0; i < count; i++)
        if (python_str_equals(python, python_sequence_item(python, names, i), name))
            return true;
    return false;
}
