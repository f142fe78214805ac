#include "common/python_lines.h"

#include "common/python_layout.h"

#include <stdbool.h>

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
        if ((offset -= (int64_t)((*at & 7) + 1) * PY_INSTRUCTION_BYTES) < 0)
            return form == NO_LINE ? 0 : line;
    }
    return 0;
}

int python_lines_find(int minor, const uint8_t *table, size_t size, int first_line, int64_t offset)
{
    int64_t line = first_line;
    if (offset >= 0 && minor == 9)
        line = line_in_3_9(table, table + size, line, offset);
    else if (offset >= 0 && minor == 10)
        line = line_in_3_10(table, table + size, line, offset);
    else if (offset >= 0)
        line = line_from_3_11(table, table + size, line, offset);
    return line > 0 && line <= INT32_MAX ? (int)line : 0;
}
