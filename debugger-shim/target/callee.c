#include "target/callee.h"

#include "target/binary_private.h"
#include "target/symbols.h"

#include <gelf.h>
#include <string.h>

enum { DISPLACEMENT_BYTES = 4 };

static const char direct_call[] = "\xe8", indirect_call[] = "\xff\x15";

/* The target of the instruction at `address`, if that is `opcode` followed by a displacement; else 0. */
static uint64_t operand_of(const struct binary *binary, uint64_t address, const char *opcode)
{
    size_t length = strlen(opcode);
    const char *code = binary_bytes_at(binary, address, length + DISPLACEMENT_BYTES);
    if (!code || memcmp(code, opcode, length) != 0)
        return 0;
    int32_t displacement;
    memcpy(&displacement, code + length, sizeof displacement);
    return address + length + DISPLACEMENT_BYTES + displacement;
}

/* The slot of the global offset table that the call goes through, directly or by a stub. */
static uint64_t slot_of(struct code_address call)
{
    static const char *const stub_jumps[] = { "\xff\x25", "\xf3\x0f\x1e\xfa\xff\x25",
                                              "\xf3\x0f\x1e\xfa\xf2\xff\x25" };
    uint64_t displacement = call.offset + 1 - DISPLACEMENT_BYTES;
    uint64_t slot = operand_of(call.binary, displacement - strlen(indirect_call), indirect_call);
    uint64_t stub = operand_of(call.binary, displacement - strlen(direct_call), direct_call);
    for (size_t i = 0; stub && !slot && i < G_N_ELEMENTS(stub_jumps); i++)
        slot = operand_of(call.binary, stub, stub_jumps[i]);
    return slot;
}

static const char *symbol_name(Elf *elf, size_t table, size_t index)
{
    Elf_Scn *section = elf_getscn(elf, table);
    GElf_Shdr header;
    GElf_Sym symbol;
    bool found =
        gelf_getshdr(section, &header) && gelf_getsym(elf_getdata(section, NULL), (int)index, &symbol);
    return found ? elf_strptr(elf, header.sh_link, symbol.st_name) : NULL;
}

static const char *imported_callee(struct code_address call)
{
    uint64_t slot = slot_of(call);
    for (Elf_Scn *section = NULL; slot && (section = elf_nextscn(call.binary->elf, section));) {
        GElf_Shdr header;
        Elf_Data *data =
            gelf_getshdr(section, &header) && header.sh_type == SHT_RELA ? elf_getdata(section, NULL) : NULL;
        GElf_Rela relocation;
        for (int i = 0; data && gelf_getrela(data, i, &relocation); i++)
            if (relocation.r_offset == slot)
                return g_intern_string(
                    symbol_name(call.binary->elf, header.sh_link, GELF_R_SYM(relocation.r_info)));
    }
    return NULL;
}

/* Other instructions may look like a direct call, but they hardly point at the start of a function. */
static const char *local_callee(struct code_address call)
{
    uint64_t target =
        operand_of(call.binary, call.offset + 1 - DISPLACEMENT_BYTES - strlen(direct_call), direct_call);
    const char *name = target ? symbols_function_at(call.binary, target) : NULL;
    return name && name != symbols_function_at(call.binary, target - 1) ? g_intern_string(name) : NULL;
}

struct callee callee_of(struct code_address call)
{
    if (!call.binary)
        return (struct callee){ 0 };
    const char *imported = imported_callee(call);
    return (struct callee){ imported ?: local_callee(call), imported != NULL };
}

uint64_t callee_address(struct code_address call)
{
    uint64_t displacement = call.offset + 1 - DISPLACEMENT_BYTES;
    return slot_of(call) ?: operand_of(call.binary, displacement - strlen(direct_call), direct_call);
}
