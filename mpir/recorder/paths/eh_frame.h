/* Finds the unwind instructions of a function in the loaded libraries. The recorder links only libc, so it
 * cannot use libdw, and libgcc's unwinder may call malloc and crashes on a damaged stack. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* Reading past the end gives zeros, and leaves `next` beyond `end`. */
struct eh_bytes {
    const uint8_t *next, *end;
};

uint64_t eh_read_fixed(struct eh_bytes *bytes, unsigned size);
uint64_t eh_read_unsigned(struct eh_bytes *bytes);
int64_t eh_read_signed(struct eh_bytes *bytes);

/* Splits off the next `size` bytes. */
struct eh_bytes eh_read_block(struct eh_bytes *bytes, uint64_t size);

struct eh_function {
    uintptr_t start;
    struct eh_bytes common, own; /* the instructions of the CIE and of the FDE */
    uint64_t code_alignment;
    int64_t data_alignment;
};

enum eh_result { EH_FOUND, EH_NOT_DESCRIBED, EH_NOT_A_RETURN_ADDRESS };

/* Finds the function that made a call. A signal's or a coroutine's first frame returns to no call. */
enum eh_result eh_find_caller(uintptr_t return_address, struct eh_function *ret);
