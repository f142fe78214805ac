#include "variables/slot_accesses.h"

#include "target/cfi.h"

enum {
    MAX_FUNCTION_BYTES = 1 << 20,
    MAX_PUSHED_BYTES = 1024,
    MAX_BYTES_WITHOUT_LINE = 32,
    PADDING = 8,
    LEA = 0x8d,
    MOV = 0x89
};

struct access {
    Dwarf_Addr pc;
    int32_t offset; /* from the register */
    uint8_t base; /* REGISTER_SP or REGISTER_BP */
    uint8_t size; /* at least this many bytes are stored; 0 if only the address is taken */
};

static bool is_one_of(uint8_t byte, const char *bytes)
{
    return byte && strchr(bytes, byte);
}

static bool is_wide(const uint8_t *opcode)
{
    return (opcode[-1] & 0xf8) == 0x48;
}

/* SSE and AVX name the size in a prefix, which AVX packs into the byte before the opcode. */
static uint8_t vector_store_size(const uint8_t *opcode)
{
    bool is_sse = opcode[-1] == 0x0f, is_avx = opcode[-2] == 0xc5 || opcode[-3] == 0xc4;
    uint8_t prefix = !is_sse                  ? (uint8_t) "\0\x66\xf3\xf2"[opcode[-1] & 3]
                     : opcode[-2] >> 4 == 0x4 ? opcode[-3]
                                              : opcode[-2];
    if (!is_sse && !is_avx)
        return 0;
    if (*opcode == 0x7e) /* movd */
        return prefix == 0x66 ? 4 : 0;
    if (is_one_of(*opcode, "\x13\x17\xd6") || (*opcode == 0x11 && prefix == 0xf2))
        return 8;
    if (*opcode == 0x11 && prefix == 0xf3)
        return 4;
    return !is_one_of(*opcode, "\x11\x29\x7f") ? 0 : !is_sse && (opcode[-1] & 4) ? 32 : 16;
}

/* Moves and arithmetic with memory as their target. The byte after the opcode picks some operations. */
static uint8_t store_size(const uint8_t *opcode)
{
    int operation = opcode[1] >> 3 & 7;
    bool is_store = is_one_of(*opcode, "\x88\x89\xc6\xc7\x01\x09\x21\x29\x31\xc1\xd1\xd3") ||
                    (is_one_of(*opcode, "\x80\x81\x83") && operation != 7) ||
                    (is_one_of(*opcode, "\xfe\xff") && operation <= 1) ||
                    (is_one_of(*opcode, "\xf7\xd9\xdd") && operation >> 1 == 1) ||
                    (*opcode == 0xdb && operation == 7) || (opcode[-1] == 0x0f && *opcode >> 4 == 0x9);
    return vector_store_size(opcode) ?: !is_store ? 0 : is_wide(opcode) ? 8 : 1;
}

/* Reads OFFSET(%rsp) or OFFSET(%rbp) after the opcode, and also `mov %rsp, REGISTER`. */
static bool decode(const uint8_t *opcode, struct access *ret)
{
    int mode = opcode[1] >> 6, memory = opcode[1] & 7;
    *ret = (struct access){ .base = memory == 5 ? REGISTER_BP : REGISTER_SP };
    if (*opcode == MOV && is_wide(opcode) && (opcode[1] & 0xf8) == 0xe0) {
        ret->base = REGISTER_SP;
        return !(opcode[-1] & 4);
    }
    bool is_sp = memory == 4 && opcode[2] == 0x24, is_bp = memory == 5 && mode != 0;
    if (mode == 3 || !(is_sp || is_bp))
        return false;
    const uint8_t *offset = opcode + 2 + is_sp;
    if (mode == 1)
        ret->offset = *offset - (*offset & 0x80) * 2;
    else if (mode == 2)
        memcpy(&ret->offset, offset, sizeof ret->offset);
    ret->size = store_size(opcode);
    return ret->size > 0 || *opcode == LEA;
}

GArray *slot_accesses_find(const struct stack_frame *frame)
{
    GArray *accesses = g_array_new(FALSE, FALSE, sizeof(struct access));
    uint64_t budget = MAX_FUNCTION_BYTES;
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0;
         (at = dwarf_ranges(&frame->scopes->function, at, &base, &start, &end)) > 0 && end - start < budget;
         budget -= end - start + 1) {
        g_autofree uint8_t *code = g_malloc0(end - start + PADDING + PADDING);
        if (!process_read(frame->context.process, start + frame->context.bias, code + PADDING, end - start))
            continue;
        struct access access;
        for (Dwarf_Addr pc = start; pc < end; pc++) {
            if (decode(code + PADDING + (pc - start), &access)) {
                access.pc = pc;
                g_array_append_val(accesses, access);
            }
        }
    }
    return accesses;
}

/* Pushed arguments move the stack pointer. The unwind rules say by how much it differs at the access. */
static uint64_t stack_pointer_at(const struct stack_frame *frame, Dwarf_Addr pc)
{
    struct registers registers = frame->unwound.registers;
    uint64_t now = registers.value[REGISTER_SP], cfa = 0;
    cfi_step((struct code_address){ frame->unwound.code.binary, pc + frame->scopes->dwarf_bias },
             frame->context.copy, &registers, &cfa);
    return now + frame->unwound.cfa - cfa;
}

static bool reaches(const struct stack_frame *frame, const struct access *access, uint64_t address)
{
    uint64_t now = frame->unwound.registers.value[access->base], distance = address - now - access->offset;
    if (access->base == REGISTER_BP)
        return frame_has_frame_pointer(frame) && distance < MAX(access->size, 1);
    return distance + MAX_PUSHED_BYTES < MAX_PUSHED_BYTES + MAX_PUSHED_BYTES &&
           address - stack_pointer_at(frame, access->pc) - access->offset < MAX(access->size, 1);
}

GArray *slot_accesses_of(const struct stack_frame *frame, const GArray *accesses, uint64_t address,
                         bool *has_address_ret)
{
    GArray *lines = g_array_new(FALSE, FALSE, sizeof(int));
    Dwarf_Die unit = { 0 };
    dwarf_diecu(&frame->scopes->function, &unit, NULL, NULL);
    *has_address_ret = false;
    FOR_EACH (const struct access, access, accesses) {
        int line = 0;
        if (!reaches(frame, access, address))
            continue;
        *has_address_ret |= access->size == 0;
        /* clang gives no line to a store that it has moved, but leaves it before the rest of its statement.
         */
        for (int i = 0; i < MAX_BYTES_WITHOUT_LINE && line == 0; i++)
            dwarf_lineno(dwarf_getsrc_die(&unit, access->pc + i), &line);
        if (access->size > 0)
            g_array_append_val(lines, line);
    }
    return lines;
}
