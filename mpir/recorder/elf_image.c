#include "mpir/recorder/elf_image.h"

#include "mpir/recorder/symbol_names.h"

#include <sys/mman.h>
#include <unistd.h>

/* The loader has added the base already, unless the dynamic section is read-only. */
static const void *address_in(const struct elf_image *image, const Elf64_Dyn *entry)
{
    uintptr_t address = entry->d_un.d_ptr, base = image->info->dlpi_addr;
    return (const void *)(address < base ? base + address : address);
}

static void read_dynamic_entry(struct elf_image *image, const Elf64_Dyn *entry)
{
    switch (entry->d_tag) {
    case DT_SYMTAB:
        image->symbols = address_in(image, entry);
        break;
    case DT_STRTAB:
        image->names = address_in(image, entry);
        break;
    case DT_GNU_HASH:
        image->gnu_hash = address_in(image, entry);
        break;
    case DT_HASH:
        image->sysv_hash = address_in(image, entry);
        break;
    case DT_RELA:
        image->data.rows = address_in(image, entry);
        break;
    case DT_RELASZ:
        image->data.count = entry->d_un.d_val / sizeof(Elf64_Rela);
        break;
    case DT_RELACOUNT:
        image->data.first = entry->d_un.d_val; /* those name no symbol */
        break;
    case DT_JMPREL:
        image->calls.rows = address_in(image, entry);
        break;
    case DT_PLTRELSZ:
        image->calls.count = entry->d_un.d_val / sizeof(Elf64_Rela);
        break;
    default:
        break;
    }
}

struct elf_image elf_image_read(const struct dl_phdr_info *info)
{
    struct elf_image image = { .info = info };
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++)
        if (header->p_type == PT_DYNAMIC)
            for (const Elf64_Dyn *entry = (const void *)(info->dlpi_addr + header->p_vaddr);
                 entry->d_tag != DT_NULL; entry++)
                read_dynamic_entry(&image, entry);
    return image.symbols && image.names ? image : (struct elf_image){ .info = info };
}

static const Elf64_Rela *relocation_at(const struct elf_image *image, size_t position)
{
    size_t data_count = image->data.rows ? image->data.count - image->data.first : 0;
    if (position < data_count)
        return &image->data.rows[image->data.first + position];
    position -= data_count;
    return image->calls.rows && position < image->calls.count ? &image->calls.rows[position] : NULL;
}

bool elf_image_next_import(const struct elf_image *image, size_t *position, struct import *ret)
{
    for (const Elf64_Rela *row; (row = relocation_at(image, (*position)++));) {
        const Elf64_Sym *symbol = &image->symbols[ELF64_R_SYM(row->r_info)];
        unsigned type = ELF64_R_TYPE(row->r_info);
        if ((type == R_X86_64_JUMP_SLOT || type == R_X86_64_GLOB_DAT || type == R_X86_64_64) &&
            symbol->st_shndx == SHN_UNDEF) {
            *ret = (struct import){ .name = image->names + symbol->st_name,
                                    .slot = (void **)(image->info->dlpi_addr + row->r_offset),
                                    .is_weak = ELF64_ST_BIND(symbol->st_info) == STB_WEAK,
                                    .is_call = type == R_X86_64_JUMP_SLOT };
            return true;
        }
    }
    return false;
}

static bool is_definition(const struct elf_image *image, uint32_t index, const char *name)
{
    const Elf64_Sym *symbol = &image->symbols[index];
    return symbol->st_shndx != SHN_UNDEF && name_equals(image->names + symbol->st_name, name);
}

static bool is_in_gnu_table(const struct elf_image *image, const char *name)
{
    const struct {
        uint32_t bucket_count, first_symbol, filter_words, filter_shift;
        uint64_t filter[];
    } *table = (const void *)image->gnu_hash;
    const uint32_t *buckets = (const uint32_t *)(table->filter + table->filter_words);
    const uint32_t *chains = buckets + table->bucket_count;
    uint32_t hash = 5381;
    for (const char *letter = name; *letter; letter++)
        hash = hash * 33 + (unsigned char)*letter;
    for (uint32_t index = table->bucket_count ? buckets[hash % table->bucket_count] : 0; index; index++) {
        if (is_definition(image, index, name))
            return true;
        if (chains[index - table->first_symbol] & 1)
            break;
    }
    return false;
}

bool elf_image_defines(const struct elf_image *image, const char *name)
{
    if (image->gnu_hash)
        return is_in_gnu_table(image, name);
    for (uint32_t index = 0; image->sysv_hash && index < image->sysv_hash[1]; index++)
        if (is_definition(image, index, name))
            return true;
    return false;
}

bool elf_image_set_slot(const struct elf_image *image, void **slot, void *value)
{
    const struct dl_phdr_info *info = image->info;
    uintptr_t page_bytes = getpagesize(), page = (uintptr_t)slot & -page_bytes;
    bool is_data = false, is_read_only = false;
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        uintptr_t start = info->dlpi_addr + header->p_vaddr, end = start + header->p_memsz;
        if (header->p_type == PT_LOAD && (header->p_flags & PF_W))
            is_data |= (uintptr_t)slot >= start && (uintptr_t)slot < end;
        else if (header->p_type == PT_GNU_RELRO)
            is_read_only |= page >= (start & -page_bytes) && page + page_bytes <= end;
    }
    if (!is_data || (is_read_only && mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0))
        return false;
    *slot = value;
    if (is_read_only)
        mprotect((void *)page, page_bytes, PROT_READ);
    return true;
}
