#include "mpir/recorder/paths/eh_frame.h"

#include "mpir/recorder/paths/loaded_code.h"

#include <string.h>

/* The encodings of pointers that linkers use on x86-64. */
enum { UDATA4 = 0x03, SDATA4 = 0x0b, SIZE_BITS = 0x07, PC_RELATIVE = 0x10, DATA_RELATIVE = 0x30 };
enum { LONGEST_CALL_BYTES = 7 };

uint64_t eh_read_fixed(struct eh_bytes *bytes, unsigned size)
{
    struct eh_bytes block = eh_read_block(bytes, size);
    uint64_t value = 0;
    memcpy(&value, block.next, block.end - block.next);
    return value;
}

static uint64_t read_leb128(struct eh_bytes *bytes, bool is_signed)
{
    uint64_t value = 0, byte = 0x80;
    unsigned shift = 0;
    for (; (byte & 0x80) && shift < 64; shift += 7) {
        byte = eh_read_fixed(bytes, 1);
        value |= (byte & 0x7f) << shift;
    }
    return is_signed && shift < 64 && (byte & 0x40) ? value | UINT64_MAX << shift : value;
}

uint64_t eh_read_unsigned(struct eh_bytes *bytes)
{
    return read_leb128(bytes, false);
}

int64_t eh_read_signed(struct eh_bytes *bytes)
{
    return (int64_t)read_leb128(bytes, true);
}

struct eh_bytes eh_read_block(struct eh_bytes *bytes, uint64_t size)
{
    bool fits = bytes->next <= bytes->end && size <= (uint64_t)(bytes->end - bytes->next);
    const uint8_t *start = bytes->next;
    bytes->next = fits ? start + size : bytes->end + 1;
    return (struct eh_bytes){ start, fits ? start + size : start };
}

/* Returns the bytes from an address to the end of its segment, or none. */
static struct eh_bytes bytes_at(const struct dl_phdr_info *library, uintptr_t address, uint32_t flags)
{
    for (const Elf64_Phdr *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum;
         part++) {
        uintptr_t start = library->dlpi_addr + part->p_vaddr;
        if (part->p_type == PT_LOAD && (part->p_flags & flags) == flags && address - start < part->p_memsz)
            return (struct eh_bytes){ (const uint8_t *)address, (const uint8_t *)start + part->p_memsz };
    }
    return (struct eh_bytes){ (const uint8_t *)address, (const uint8_t *)address };
}

/* Returns the contents of a CIE or an FDE. */
static struct eh_bytes entry_at(const struct dl_phdr_info *library, uintptr_t address)
{
    struct eh_bytes rest = bytes_at(library, address, PF_R);
    return eh_read_block(&rest, eh_read_fixed(&rest, 4));
}

/* Returns the address of the last FDE that starts at or before `pc`, from the sorted table in .eh_frame_hdr,
 * or 0. It stores where that function starts. */
static uintptr_t search_table(const struct dl_phdr_info *library, uintptr_t pc, uintptr_t *start_ret)
{
    static const uint8_t usual[] = { 1, PC_RELATIVE | SDATA4, UDATA4, DATA_RELATIVE | SDATA4 };
    uintptr_t header = 0;
    for (const Elf64_Phdr *part = library->dlpi_phdr; part < library->dlpi_phdr + library->dlpi_phnum; part++)
        header = part->p_type == PT_GNU_EH_FRAME ? library->dlpi_addr + part->p_vaddr : header;
    struct eh_bytes bytes = bytes_at(library, header, PF_R);
    uint64_t format = header ? eh_read_fixed(&bytes, 8) : 0;
    if (memcmp(&format, usual, sizeof usual) != 0)
        return 0;
    const struct {
        int32_t start, entry;
    } * rows;
    struct eh_bytes table = eh_read_block(&bytes, eh_read_fixed(&bytes, 4) * sizeof *rows);
    rows = (const void *)table.next;
    size_t low = 0;
    for (size_t high = (table.end - table.next) / sizeof *rows; low < high;) {
        size_t middle = (low + high) / 2;
        if (header + rows[middle].start <= pc)
            low = middle + 1;
        else
            high = middle;
    }
    *start_ret = low ? header + rows[low - 1].start : 0;
    return low ? header + rows[low - 1].entry : 0;
}

/* Returns 0 for an encoding that has no fixed size. */
static unsigned pointer_size(uint64_t encoding)
{
    static const uint8_t sizes[SIZE_BITS + 1] = { 8, 0, 2, 4, 8 };
    return sizes[encoding & SIZE_BITS];
}

/* Returns the size of the addresses in the CIE's FDEs, or 0 if the CIE is not understood. */
static unsigned read_cie(struct eh_bytes cie, struct eh_function *ret)
{
    uint64_t id = eh_read_fixed(&cie, 4), version = eh_read_fixed(&cie, 1);
    const uint8_t *letter = cie.next;
    while (eh_read_fixed(&cie, 1) != 0)
        continue;
    ret->code_alignment = eh_read_unsigned(&cie);
    ret->data_alignment = eh_read_signed(&cie);
    eh_read_unsigned(&cie); /* the return address's column */
    struct eh_bytes data = eh_read_block(&cie, eh_read_unsigned(&cie));
    ret->common = cie;
    if (id != 0 || version > 3 || cie.next > cie.end || *letter++ != 'z')
        return 0;
    unsigned size = sizeof(uintptr_t);
    for (; *letter; letter++) {
        unsigned next_size = pointer_size(eh_read_fixed(&data, 1));
        if (*letter == 'R')
            size = next_size;
        else if (*letter == 'P' && next_size)
            eh_read_block(&data, next_size);
        else if (*letter != 'L')
            return 0;
    }
    return size;
}

static bool read_fde(const struct dl_phdr_info *library, uintptr_t pc, struct eh_function *ret)
{
    uintptr_t address = search_table(library, pc, &ret->start);
    if (!address)
        return false;
    struct eh_bytes fde = entry_at(library, address);
    uintptr_t cie = (uintptr_t)fde.next;
    cie -= eh_read_fixed(&fde, 4);
    unsigned size = read_cie(entry_at(library, cie), ret);
    eh_read_block(&fde, size);
    uint64_t length = eh_read_fixed(&fde, size);
    eh_read_block(&fde, eh_read_unsigned(&fde));
    ret->own = fde;
    return pc - ret->start < length && fde.next <= fde.end;
}

/* Returns the length of an indirect call that begins here, or 0. */
static int indirect_call_bytes(const uint8_t *code, int room)
{
    enum { OPCODE = 0xff, CALL = 2, HAS_INDEX = 4, NO_BASE = 5 };
    if (code[0] != OPCODE || (code[1] >> 3 & 7) != CALL)
        return 0;
    int mode = code[1] >> 6, base = code[1] & 7;
    bool has_index = mode != 3 && base == HAS_INDEX;
    base = has_index && room > 2 ? code[2] & 7 : base;
    return 2 + has_index + (mode == 1 ? 1 : mode == 2 || (mode == 0 && base == NO_BASE) ? 4 : 0);
}

static bool follows_call(const uint8_t *code)
{
    enum { DIRECT_CALL = 0xe8, DIRECT_CALL_BYTES = 5 };
    bool follows = code[-DIRECT_CALL_BYTES] == DIRECT_CALL;
    for (int length = 2; length <= LONGEST_CALL_BYTES; length++)
        follows |= indirect_call_bytes(code - length, length) == length;
    return follows;
}

enum eh_result eh_find_caller(uintptr_t return_address, struct eh_function *ret)
{
    struct dl_phdr_info library;
    if (!loaded_code_find(return_address - 1, &library))
        return EH_NOT_A_RETURN_ADDRESS;
    struct eh_bytes code = bytes_at(&library, return_address - LONGEST_CALL_BYTES, PF_R | PF_X);
    if (code.end - code.next < LONGEST_CALL_BYTES || !follows_call(code.next + LONGEST_CALL_BYTES))
        return EH_NOT_A_RETURN_ADDRESS;
    return read_fde(&library, return_address - 1, ret) ? EH_FOUND : EH_NOT_DESCRIBED;
}
