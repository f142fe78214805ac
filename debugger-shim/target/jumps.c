#include "target/jumps.h"

#include "common/foreach.h"
#include "target/binary_private.h"
#include "target/cfi.h"

enum { MAX_FUNCTION_BYTES = 256 << 10, JUMP = 0xe9, TWO_BYTE_OPCODE = 0x0f, CONDITIONAL_JUMP = 0x80 };

bool jumps_reach(const GArray *jumps, uint64_t function)
{
    FOR_EACH (const uint64_t, target, jumps)
        if (*target == function)
            return true;
    return false;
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
    for (size_t at = 0; at + sizeof distance < size; at++) {
        if (code[at] != JUMP &&
            !(at > 0 && code[at - 1] == TWO_BYTE_OPCODE && (code[at] & 0xf0) == CONDITIONAL_JUMP))
            continue;
        memcpy(&distance, code + at + 1, sizeof distance);
        struct code_address target = { binary, start + at + 1 + sizeof distance + distance };
        uint64_t function =
            target.offset - start >= size && cfi_next_function(target) ? cfi_function_start(target) : 0;
        if (function && !jumps_reach(jumps, function))
            g_array_append_val(jumps, function);
    }
    return jumps;
}
