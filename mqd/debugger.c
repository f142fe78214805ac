#include "mqd/debugger.h"

#include <limits.h>
#include <stdlib.h>
#include <string.h>

enum { STRING_PIECE_BYTES = 256 }; /* divides a page */

/* For the programs that have this code built in. As a DLL it is given the debugger's before anything else. */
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

bool target_symbol(const struct target *target, const char *name, uint64_t *ret)
{
    mqs_taddr_t address = 0;
    const mqs_image_callbacks *callbacks = target->image_callbacks;
    if (callbacks->mqs_find_symbol_fp(target->image, (char *)name, &address) != mqs_ok &&
        callbacks->mqs_find_function_fp(target->image, (char *)name, mqs_lang_c, &address) != mqs_ok)
        return false;
    *ret = address;
    return true;
}

mqs_type *target_type(const struct target *target, const char *name)
{
    return target->image_callbacks->mqs_find_type_fp(target->image, (char *)name, mqs_lang_c);
}

int target_field_offset(const struct target *target, mqs_type *type, const char *field)
{
    return target->image_callbacks->mqs_field_offset_fp(type, (char *)field);
}

int target_type_size(const struct target *target, mqs_type *type)
{
    return target->image_callbacks->mqs_sizeof_fp(type);
}

bool target_read(const struct target *target, uint64_t address, void *buffer, size_t size)
{
    return size <= INT_MAX && target->process_callbacks->mqs_fetch_data_fp(target->process, address,
                                                                           (int)size, buffer) == mqs_ok;
}

bool target_read_string(const struct target *target, uint64_t address, char *buffer, size_t size)
{
    buffer[size - 1] = '\0';
    for (size_t done = 0; done < size - 1;) {
        /* The page after the string's end may be unmapped. */
        size_t piece = STRING_PIECE_BYTES - (address + done) % STRING_PIECE_BYTES;
        if (piece > size - 1 - done)
            piece = size - 1 - done;
        if (!target_read(target, address + done, buffer + done, piece))
            return false;
        if (memchr(buffer + done, '\0', piece))
            break;
        done += piece;
    }
    return true;
}
