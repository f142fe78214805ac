/* What a core's notes say about the process, its threads and its files. */
#pragma once

#include "target/core.h"

/* Addresses from the auxiliary vector. */
struct core_auxv {
    uint64_t entry;
    uint64_t vdso;
    uint64_t random_bytes;
    uint64_t program_name;
};

/* `notes` may be NULL. */
void core_notes_read(struct core *core, Elf_Data *notes, struct core_auxv *auxv);
