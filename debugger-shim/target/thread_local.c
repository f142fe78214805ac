#include "target/thread_local.h"

#include "common/foreach.h"
#include "target/binary_private.h"
#include "target/core.h"

#include <gelf.h>
#include <sys/syscall.h>
#include <unistd.h>

enum { WORD = sizeof(uint64_t), EXECUTABLE_NUMBER = 1 };

/* Only a stopped thread shows its %fs. But the kernel tells where any thread's list of robust mutexes is,
 * which glibc keeps in the thread's descriptor. That begins at the thread pointer, and twice holds its own
 * address. */
uint64_t thread_local_pointer(struct process *process, pid_t tid)
{
    enum { ALIGNMENT = 32, USUAL_OFFSET = 0x2e0, MAX_OFFSET = 0x800 };
    if (process_core(process)) {
        FOR_EACH (const struct core_thread, thread, process_core(process)->threads)
            if (thread->tid == tid)
                return thread->pointer;
        return 0;
    }
    uint64_t list = 0, words[3];
    size_t size;
    if (syscall(SYS_get_robust_list, tid, &list, &size) != 0 || !list)
        return 0;
    for (uint64_t offset = USUAL_OFFSET; offset < USUAL_OFFSET + MAX_OFFSET; offset += ALIGNMENT) {
        uint64_t at = (list & -ALIGNMENT) - offset % MAX_OFFSET;
        if (process_read(process, at, words, sizeof words) && words[0] == at && words[2] == at)
            return at;
    }
    return 0;
}

static uint64_t numbered_block(struct process *process, uint64_t pointer, uint64_t module)
{
    uint64_t vector = process_read_word(process, pointer + WORD);
    if (module == 0 || module > process_read_word(process, vector - 2 * WORD))
        return 0;
    uint64_t block = process_read_word(process, vector + module * 2 * WORD);
    return block != UINT64_MAX ? block : 0;
}

uint64_t thread_local_by_index(struct process *process, uint64_t pointer, uint64_t index)
{
    uint64_t block = numbered_block(process, pointer, process_read_word(process, index));
    return block ? block + process_read_word(process, index + WORD) : 0;
}

/* A descriptor's argument is a negative offset from the thread pointer, or the address of an index. */
uint64_t thread_local_by_descriptor(struct process *process, uint64_t pointer, uint64_t descriptor)
{
    int64_t argument = (int64_t)process_read_word(process, descriptor + WORD);
    return argument < 0 ? pointer + argument : thread_local_by_index(process, pointer, argument);
}

static bool is_for_own_variable(const GElf_Rela *relocation, Elf_Data *symbols, GElf_Sym *symbol_ret)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info), index = GELF_R_SYM(relocation->r_info);
    return (type == R_X86_64_DTPMOD64 || type == R_X86_64_TPOFF64 || type == R_X86_64_TLSDESC) &&
           gelf_getsym(symbols, (int)index, symbol_ret) && (index == 0 || symbol_ret->st_shndx != SHN_UNDEF);
}

static uint64_t block_by_relocation(struct process *process, uint64_t pointer, uint64_t slot,
                                    const GElf_Rela *relocation, const GElf_Sym *symbol)
{
    uint64_t type = GELF_R_TYPE(relocation->r_info), word = process_read_word(process, slot);
    if (type == R_X86_64_DTPMOD64)
        return numbered_block(process, pointer, word);
    uint64_t address =
        type == R_X86_64_TPOFF64 ? pointer + word : thread_local_by_descriptor(process, pointer, slot);
    return address ? address - symbol->st_value - relocation->r_addend : 0;
}

/* The dynamic linker has told the library where its variables are, in the slots of its relocations. */
static uint64_t block_of_library(struct process *process, uint64_t pointer, const struct module *module)
{
    Elf *elf = module->binary->elf;
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        GElf_Shdr header;
        if (!gelf_getshdr(section, &header) || header.sh_type != SHT_RELA)
            continue;
        Elf_Data *data = elf_getdata(section, NULL);
        Elf_Data *symbols = elf_getdata(elf_getscn(elf, header.sh_link), NULL);
        GElf_Rela relocation;
        GElf_Sym symbol;
        for (int i = 0; gelf_getrela(data, i, &relocation); i++)
            if (is_for_own_variable(&relocation, symbols, &symbol))
                return block_by_relocation(process, pointer, module->bias + relocation.r_offset, &relocation,
                                           &symbol);
    }
    return 0;
}

uint64_t thread_local_block(struct process *process, pid_t tid, const struct binary *binary)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    uint64_t pointer = thread_local_pointer(process, tid);
    for (size_t i = 0; pointer && i < count; i++)
        if (modules[i].binary == binary)
            return i == 0 ? numbered_block(process, pointer, EXECUTABLE_NUMBER)
                          : block_of_library(process, pointer, &modules[i]);
    return 0;
}
