/* A thread's registers and stack, as they were at one moment. */
#pragma once

#include "target/process.h"

#include <sys/user.h>

/* Numbered as in DWARF. */
enum { REGISTER_BP = 6, REGISTER_SP = 7, REGISTER_PC = 16, REGISTER_COUNT };

struct registers {
    uint64_t value[REGISTER_COUNT];
    uint32_t known; /* a bit for each */
};

static inline bool registers_have(const struct registers *registers, uint64_t number)
{
    return number < REGISTER_COUNT && registers->known >> number & 1;
}

static inline void registers_set(struct registers *registers, int number, uint64_t value)
{
    registers->value[number] = value;
    registers->known |= 1U << number;
}

struct registers registers_from_kernel(const struct user_regs_struct *all);

struct thread_copy {
    struct registers registers;
    uint64_t start;
    size_t size;
    char *stack;
    bool is_truncated; /* the stack goes on past the copy */
    GHashTable *extra_words; /* address to value: what unwinding needs from past the copy; or NULL */
    struct process *extra_source; /* set only while those words are being gathered */
    GArray *frames; /* what unwind_thread() has made of it, or NULL */
    bool has_all_frames;
};

struct thread_copy *thread_copy_new(struct process *process, const struct registers *registers);
void thread_copy_free(struct thread_copy *copy);

bool thread_copy_read(const struct thread_copy *copy, uint64_t address, uint64_t *ret);
