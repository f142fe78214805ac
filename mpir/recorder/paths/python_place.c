#include "mpir/recorder/paths/python_place.h"

#include "common/python_lines.h"
#include "mpir/recorder/paths/path_tree.h"

#include <string.h>

enum { MAX_TEXT_BYTES = 4096, MAX_UTF8_BYTES = 4 };

static uintptr_t field(uintptr_t object, size_t offset)
{
    uintptr_t word;
    memcpy(&word, (const char *)object + offset, sizeof word);
    return word;
}

static size_t put_utf8(char *out, uint32_t character)
{
    static const uint8_t marks[] = { 0x00, 0xc0, 0xe0, 0xf0 };
    size_t more = (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
    out[0] = (char)(marks[more] | character >> 6 * more);
    for (size_t i = 1; i <= more; i++)
        out[i] = (char)(0x80 | (character >> 6 * (more - i) & 0x3f));
    return 1 + more;
}

static uint16_t add_str(const struct python_layout *layout, uintptr_t str)
{
    static char text[MAX_TEXT_BYTES + MAX_UTF8_BYTES + 1];
    uint8_t state = field(str, STR_STATE);
    size_t width = state >> STR_KIND_SHIFT & 7, size = 0;
    if (width != 1 && width != 2 && width != 4)
        return 0;
    uintptr_t data = !(state & STR_IS_COMPACT) ? field(str, layout->str.compact_data)
                     : state & STR_IS_ASCII    ? str + layout->str.ascii_data
                                               : str + layout->str.compact_data;
    for (size_t i = 0; i < field(str, PY_OBJECT_SIZE) && size < MAX_TEXT_BYTES; i++) {
        uint32_t character = 0;
        for (size_t byte = 0; byte < width; byte++)
            character |= (uint32_t)((const uint8_t *)data)[i * width + byte] << 8 * byte;
        size += put_utf8(text + size, character);
    }
    text[size] = '\0';
    return path_tree_add_text(text);
}

struct python_place python_place_of(const struct python_layout *layout, uintptr_t code, uintptr_t instruction)
{
    int64_t offset = layout->minor >= 11
                         ? (int64_t)(instruction - code - layout->code.size)
                         : (int64_t)(int32_t)instruction * (layout->minor == 10 ? PY_INSTRUCTION_BYTES : 1);
    if (layout->minor >= 11 &&
        offset / PY_INSTRUCTION_BYTES < (int32_t)field(code, layout->code.first_traceable))
        return (struct python_place){ .is_in_prologue = true };
    uintptr_t table = field(code, layout->code.line_table);
    union path_python_key where = {
        .file = add_str(layout, field(code, layout->code.file)),
        .function = add_str(layout, field(code, layout->code.name)),
        .line = python_lines_find(layout->minor, (const uint8_t *)table + PY_BYTES_DATA,
                                  field(table, PY_OBJECT_SIZE), (int32_t)field(code, layout->code.first_line),
                                  offset),
    };
    return (struct python_place){ .where.key = where.file && where.function ? where.key : 0 };
}
