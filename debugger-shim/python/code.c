#include "python/code.h"

#include "common/hash3.h"
#include "python/object.h"

enum { MAX_CODE_HEADER_BYTES = 256, MAX_COPIED_BYTES = 32 << 20, MAX_NAMES = 4096, INSTRUCTION_BYTES = 2 };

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
        code.size = python_word_in(header, PY_OBJECT_SIZE) * INSTRUCTION_BYTES;
        code.prologue =
            (int64_t)(int32_t)python_word_in(header, layout->code.first_traceable) * INSTRUCTION_BYTES;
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

/* In 3.9, each pair of bytes gives the distance to the start of the next line, and the change of line. */
static int64_t line_in_3_9(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; end - at >= 2 && (offset -= at[0]) >= 0; at += 2)
        line += (int8_t)at[1];
    return line;
}

/* In 3.10, each pair gives the length of a range of instructions, and the change of line at its start. */
static int64_t line_in_3_10(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    for (; end - at >= 2; at += 2) {
        bool has_line = (int8_t)at[1] != INT8_MIN;
        line += has_line ? (int8_t)at[1] : 0;
        if ((offset -= at[0]) < 0)
            return has_line ? line : 0;
    }
    return 0;
}

static int64_t signed_varint(const uint8_t *at, const uint8_t *end)
{
    enum { BITS = 6, MORE = 1 << BITS };
    int64_t value = 0;
    for (int shift = 0; at < end && shift < 32; shift += BITS) {
        value |= (int64_t)(*at & (MORE - 1)) << shift;
        if (!(*at++ & MORE))
            break;
    }
    return value & 1 ? -(value >> 1) : value >> 1;
}

/* From 3.11, an entry begins with the only byte that has its top bit set. That gives the entry's form, and
 * the number of instructions that it covers. */
static int64_t line_from_3_11(const uint8_t *at, const uint8_t *end, int64_t line, int64_t offset)
{
    enum { STARTS_ENTRY = 0x80, SAME_LINE = 10, NO_COLUMNS = 13, NO_LINE = 15 };
    for (; at < end; at++) {
        if (!(*at & STARTS_ENTRY))
            continue;
        int form = *at >> 3 & 15;
        if (form >= SAME_LINE && form != NO_LINE)
            line += form < NO_COLUMNS ? form - SAME_LINE : signed_varint(at + 1, end);
        if ((offset -= (int64_t)((*at & 7) + 1) * INSTRUCTION_BYTES) < 0)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

int python_code_line(const struct python *python, const struct python_code *code, int64_t offset)
{
    size_t size;
    const uint8_t *table = g_bytes_get_data(code->line_table, &size);
    int64_t line = code->first_line;
    if (offset >= 0 && python->layout.minor == 9)
        line = line_in_3_9(table, table + size, line, offset);
    else if (offset >= 0 && python->layout.minor == 10)
        line = line_in_3_10(table, table + size, line, offset);
    else if (offset >= 0)
        line = line_from_3_11(table, table + size, line, offset);
    return line > 0 && line <= INT32_MAX ? (int)line : 0;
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
