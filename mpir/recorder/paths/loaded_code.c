/* Nothing tells us when a library is unloaded, so an entry counts only while its headers are still there.
 * That check also rejects an entry that is being written. */
#include "mpir/recorder/paths/loaded_code.h"

#include "mpir/recorder/paths/readable.h"
#include "mqd/record.h"

enum { MAX_LIBRARIES = 4096 };

struct library {
    uintptr_t base;
    const Elf64_Phdr *headers;
    uint32_t header_count;
    uint32_t checksum;
    uintptr_t start, end; /* of its code */
};

static struct library libraries[MAX_LIBRARIES];
static _Atomic size_t library_count;

static uint32_t checksum_of(const struct library *library)
{
    uint64_t sum = record_hash(library->base) ^ (uintptr_t)library->headers;
    for (const Elf64_Phdr *part = library->headers; part < library->headers + library->header_count; part++)
        sum = record_hash(record_hash(sum + part->p_vaddr) + part->p_memsz);
    return sum;
}

void loaded_code_note(const struct dl_phdr_info *library)
{
    struct library fresh = { library->dlpi_addr, library->dlpi_phdr, library->dlpi_phnum,
                             .start = UINTPTR_MAX };
    for (const Elf64_Phdr *part = fresh.headers; part < fresh.headers + fresh.header_count; part++) {
        if (part->p_type != PT_LOAD || !(part->p_flags & PF_X))
            continue;
        if (fresh.start == UINTPTR_MAX)
            fresh.start = fresh.base + part->p_vaddr;
        fresh.end = fresh.base + part->p_vaddr + part->p_memsz;
    }
    fresh.checksum = checksum_of(&fresh);
    /* It takes the place of one that was at its address before. */
    size_t i = 0;
    while (i < library_count && (libraries[i].end <= fresh.start || fresh.end <= libraries[i].start))
        i++;
    if (!fresh.end || i == MAX_LIBRARIES)
        return;
    libraries[i] = fresh;
    library_count += i == library_count;
}

static bool is_loaded(const struct library *library)
{
    return is_readable_now((uintptr_t)library->headers) &&
           is_readable_now((uintptr_t)(library->headers + library->header_count) - sizeof(uintptr_t)) &&
           checksum_of(library) == library->checksum;
}

bool loaded_code_find(uintptr_t address, struct dl_phdr_info *ret)
{
    for (size_t i = 0, count = library_count; i < count; i++) {
        struct library library = libraries[i];
        fence_for_readers();
        if (library.start <= address && address < library.end && is_loaded(&library)) {
            *ret = (struct dl_phdr_info){ .dlpi_addr = library.base,
                                          .dlpi_phdr = library.headers,
                                          .dlpi_phnum = library.header_count };
            return true;
        }
    }
    return false;
}
