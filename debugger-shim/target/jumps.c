#include "target/jumps.h"

#include "common/foreach.h"
#include "target/binary_private.h"
#include "target/cfi.h"

#include <emmintrin.h>

enum { MAX_FUNCTION_BYTES = 256 << 10, JUMP = 0xe9, TWO_BYTE_OPCODE = 0x0f, CONDITIONAL_JUMP = 0x80 };

bool jumps_reach(const GArray *jumps, uint64_t function)
{
    FOR_EACH (const uint64_t, target, jumps)
        if (*target == function)
            return true;
    return false;
}

/* Returns the offset of the next opcode of a jump with a 32-bit distance, or `end`. Most bytes are passed
 * over 16 at a time. */
static size_t next_jump(const uint8_t *code, size_t at, size_t end)
{
    for (; at < end; at++) {
        uint8_t __attribute__((vector_size(16))) bytes, before;
        for (; at > 0 && at + sizeof bytes < end; at += sizeof bytes) {
            memcpy(&bytes, code + at, sizeof bytes);
            memcpy(&before, code + at - 1, sizeof before);
            unsigned found =
                _mm_movemask_epi8((__m128i)((bytes == JUMP) | ((before == TWO_BYTE_OPCODE) &
                                                               ((bytes & 0xf0) == CONDITIONAL_JUMP))));
            if (found)
                return at + __builtin_ctz(found);
        }
        if (code[at] == JUMP ||
            (at > 0 && code[at - 1] == TWO_BYTE_OPCODE && (code[at] & 0xf0) == CONDITIONAL_JUMP))
            break;
    }
    return at;
}

GArray *jumps_out_of(struct binary *binary, uint64_t start)
{
    GArray *jumps = g_array_new(FALSE, FALSE, sizeof(uint64_t));
    uint64_t end = cfi_next_function((struct code_address){ binary, start });
    size_t size = end > start ? MIN(end - start, MAX_FUNCTION_BYTES) : 0;
    const uint8_t *code = (const uint8_t *)binary_bytes_at(binary, start, size);
    if (!code)
        return jumps;
    int32_t distance;
    size_t last = size - MIN(size, sizeof distance);
    for (size_t at = 0; (at = next_jump(code, at, last)) < last; at++) {
        memcpy(&distance, code + at + 1, sizeof distance);
        struct code_address target = { binary, start + at + 1 + sizeof distance + distance };
        uint64_t function =
            target.offset - start >= size && cfi_next_function(target) ? cfi_function_start(target) : 0;
        if (function && !jumps_reach(jumps, function))
            g_array_append_val(jumps, function);
    }
    return jumps;
}
