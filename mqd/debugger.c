#include "mqd/debugger.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { STRING_PIECE_BYTES = 256 }; /* divides a page */

/* mpiwhy and the learner link this code, and use malloc. In the DLL, the debugger's callbacks replace it. */
static const mqs_basic_callbacks own_allocator = { .mqs_malloc_fp = malloc, .mqs_free_fp = free };

const mqs_basic_callbacks *debugger = &own_allocator;

void *debugger_allocate(size_t size)
{
    void *memory = debugger->mqs_malloc_fp(size);
    return memory ? memset(memory, 0, size) : NULL;
}

void debugger_free(void *memory)
{
    if (memory)
        debugger->mqs_free_fp(memory);
}

bool debuggee_symbol(const struct debuggee *debuggee, const char *name, uint64_t *ret)
{
    mqs_taddr_t address = 0;
    const mqs_image_callbacks *callbacks = debuggee->image_callbacks;
    if (callbacks->mqs_find_symbol_fp(debuggee->image, (char *)name, &address) != mqs_ok &&
        (!callbacks->mqs_find_function_fp ||
         callbacks->mqs_find_function_fp(debuggee->image, (char *)name, mqs_lang_c, &address) != mqs_ok))
        return false;
    *ret = address;
    return true;
}

mqs_type *debuggee_type(const struct debuggee *debuggee, const char *name)
{
    return debuggee->image_callbacks->mqs_find_type_fp(debuggee->image, (char *)name, mqs_lang_c);
}

int debuggee_field_offset(const struct debuggee *debuggee, mqs_type *type, const char *field)
{
    return debuggee->image_callbacks->mqs_field_offset_fp(type, (char *)field);
}

int debuggee_type_size(const struct debuggee *debuggee, mqs_type *type)
{
    return debuggee->image_callbacks->mqs_sizeof_fp(type);
}

bool debuggee_read(const struct debuggee *debuggee, uint64_t address, void *buffer, size_t size)
{
    return size <= INT_MAX && debuggee->process_callbacks->mqs_fetch_data_fp(debuggee->process, address,
                                                                             (int)size, buffer) == mqs_ok;
}

bool debuggee_read_string(const struct debuggee *debuggee, uint64_t address, char *buffer, size_t size)
{
    buffer[size - 1] = '\0';
    for (size_t done = 0; done < size - 1;) {
        /* The page after the string's end may be unmapped. */
        size_t piece = STRING_PIECE_BYTES - (address + done) % STRING_PIECE_BYTES;
        if (piece > size - 1 - done)
            piece = size - 1 - done;
        if (!debuggee_read(debuggee, address + done, buffer + done, piece))
            return false;
        if (memchr(buffer + done, '\0', piece))
            break;
        done += piece;
    }
    return true;
}
