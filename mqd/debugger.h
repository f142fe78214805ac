/* Wrappers for the debugger's callbacks. The DLL gets all memory, symbols and types through them. */
#pragma once

#include "mqd/mqs.h"

#include <stdbool.h>
#include <stdint.h>

extern const mqs_basic_callbacks *debugger;

/* One rank, with the debugger's callbacks for it. */
struct debuggee {
    mqs_process *process;
    mqs_image *image;
    const mqs_process_callbacks *process_callbacks;
    const mqs_image_callbacks *image_callbacks;
};

/* Returns zeroed memory, or NULL. */
void *debugger_allocate(size_t size);
void debugger_free(void *memory);

/* Finds the address of a variable or a function. */
bool debuggee_symbol(const struct debuggee *debuggee, const char *name, uint64_t *ret);
mqs_type *debuggee_type(const struct debuggee *debuggee, const char *name);
int debuggee_field_offset(const struct debuggee *debuggee, mqs_type *type, const char *field);
int debuggee_type_size(const struct debuggee *debuggee, mqs_type *type);

bool debuggee_read(const struct debuggee *debuggee, uint64_t address, void *buffer, size_t size);

/* Truncates a longer string. The result always ends in a NUL. */
bool debuggee_read_string(const struct debuggee *debuggee, uint64_t address, char *buffer, size_t size);
