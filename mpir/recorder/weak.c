#include "mpir/recorder/weak.h"

#include "mpir/recorder/lookup.h"

#include <link.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

struct library {
    uintptr_t base;
    const Elf64_Sym *symbols;
    const char *names;
    const Elf64_Rela *relocations;
    size_t relocation_count;
    size_t position; /* of the next relocation to look at */
    uintptr_t relro_start, relro_end;
};

static size_t libraries_seen;
static unsigned long long unloads_seen;
static atomic_flag busy = ATOMIC_FLAG_INIT;
static atomic_bool started;

/* The loader has added the base already, unless the dynamic section is read-only. */
static const void *address_in(const struct library *library, const Elf64_Dyn *entry)
{
    uintptr_t address = entry->d_un.d_ptr;
    return (const void *)(address < library->base ? library->base + address : address);
}

static void read_dynamic_section(struct library *library, const Elf64_Dyn *entry)
{
    for (; entry->d_tag != DT_NULL; entry++) {
        if (entry->d_tag == DT_SYMTAB)
            library->symbols = address_in(library, entry);
        else if (entry->d_tag == DT_STRTAB)
            library->names = address_in(library, entry);
        else if (entry->d_tag == DT_RELA)
            library->relocations = address_in(library, entry);
        else if (entry->d_tag == DT_RELASZ)
            library->relocation_count = entry->d_un.d_val / sizeof(Elf64_Rela);
        else if (entry->d_tag == DT_RELACOUNT)
            library->position = entry->d_un.d_val; /* those name no symbol */
    }
}

static struct library describe(const struct dl_phdr_info *info)
{
    struct library library = { .base = info->dlpi_addr };
    for (const Elf64_Phdr *header = info->dlpi_phdr; header < info->dlpi_phdr + info->dlpi_phnum; header++) {
        if (header->p_type == PT_DYNAMIC)
            read_dynamic_section(&library, (const Elf64_Dyn *)(library.base + header->p_vaddr));
        if (header->p_type == PT_GNU_RELRO) {
            library.relro_start = library.base + header->p_vaddr;
            library.relro_end = library.relro_start + header->p_memsz;
        }
    }
    return library;
}

/* Moves to the next weak reference to a name of MPI, and gives that name. */
static const char *seek_reference(struct library *library)
{
    if (!library->relocations || !library->symbols || !library->names)
        return NULL;
    for (; library->position < library->relocation_count; library->position++) {
        Elf64_Xword info = library->relocations[library->position].r_info;
        const Elf64_Sym *symbol = &library->symbols[ELF64_R_SYM(info)];
        if ((ELF64_R_TYPE(info) == R_X86_64_GLOB_DAT || ELF64_R_TYPE(info) == R_X86_64_64) &&
            ELF64_ST_BIND(symbol->st_info) == STB_WEAK && symbol->st_shndx == SHN_UNDEF &&
            lookup_is_mpi_name(library->names + symbol->st_name))
            return library->names + symbol->st_name;
    }
    return NULL;
}

static void clear_slot(const struct library *library, void **slot)
{
    uintptr_t page_bytes = getpagesize(), page = (uintptr_t)slot & -page_bytes;
    bool read_only = (uintptr_t)slot >= library->relro_start && page + page_bytes <= library->relro_end;
    if (mprotect((void *)page, page_bytes, PROT_READ | PROT_WRITE) != 0)
        return;
    *slot = NULL;
    if (read_only)
        mprotect((void *)page, page_bytes, PROT_READ);
}

struct search {
    size_t index;
    struct library found;
};

static int find_new_library_with_references(struct dl_phdr_info *info, size_t size, void *data)
{
    (void)size;
    struct search *search = data;
    if (info->dlpi_subs != unloads_seen)
        libraries_seen = 0;
    unloads_seen = info->dlpi_subs;
    if (search->index++ < libraries_seen)
        return 0;
    libraries_seen++;
    search->found = describe(info);
    return seek_reference(&search->found) != NULL;
}

void weak_references_restore(void)
{
    if (!started || atomic_flag_test_and_set(&busy))
        return;
    /* A lookup within dl_iterate_phdr can deadlock against another thread. */
    for (struct search search;
         search.index = 0, dl_iterate_phdr(find_new_library_with_references, &search);) {
        struct library *library = &search.found;
        for (const char *name; (name = seek_reference(library)); library->position++) {
            void **slot = (void **)(library->base + library->relocations[library->position].r_offset);
            if (lookup_is_ours(*slot) && !lookup_next(name))
                clear_slot(library, slot);
        }
    }
    atomic_flag_clear(&busy);
}

/* Sanitizers and allocators call dlsym earlier than this, when little else works. */
__attribute__((constructor)) static void restore_at_start(void)
{
    started = true;
    weak_references_restore();
}
