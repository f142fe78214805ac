#include "collect/errors/cxx_globals.h"

#include "target/symbols.h"
#include "target/thread_local.h"

enum { CODE_BYTES = 64, WORD = sizeof(uint64_t) };

/* The instructions that compilers and linkers make of that function. */
enum action { SKIP, RETURN, USE_INDEX, USE_DESCRIPTOR, USE_POINTER, ADD };

static const struct instruction {
    const char *start;
    size_t start_bytes, operand_bytes;
    enum action action;
} instructions[] = {
#define INSTRUCTION(start, operand_bytes, action) \
    { \
        start, sizeof(start) - 1, operand_bytes, action \
    }
    INSTRUCTION("\xf3\x0f\x1e\xfa", 0, SKIP), /* endbr64 */
    INSTRUCTION("\x48\x83\xec", 1, SKIP), /* sub $n, %rsp */
    INSTRUCTION("\x48\x83\xc4", 1, SKIP), /* add $n, %rsp */
    INSTRUCTION("\x48\x89\xe5", 0, SKIP), /* mov %rsp, %rbp */
    INSTRUCTION("\x50", 0, SKIP), /* push %rax */
    INSTRUCTION("\x55", 0, SKIP), /* push %rbp */
    INSTRUCTION("\x59", 0, SKIP), /* pop %rcx */
    INSTRUCTION("\x5a", 0, SKIP), /* pop %rdx */
    INSTRUCTION("\x5d", 0, SKIP), /* pop %rbp */
    INSTRUCTION("\x66", 0, SKIP), /* padding */
    INSTRUCTION("\xe8", 4, SKIP), /* call __tls_get_addr */
    INSTRUCTION("\x48\xe8", 4, SKIP),
    INSTRUCTION("\x67\xe8", 4, SKIP),
    INSTRUCTION("\xff\x15", 4, SKIP),
    INSTRUCTION("\xff\x10", 0, SKIP), /* call *(%rax), for a descriptor */
    INSTRUCTION("\x64\x48\x03\x04\x25", 4, SKIP), /* add %fs:0, %rax, after that */
    INSTRUCTION("\x48\x8d\x3d", 4, USE_INDEX), /* lea index(%rip), %rdi */
    INSTRUCTION("\x48\x8d\x05", 4, USE_DESCRIPTOR), /* lea descriptor(%rip), %rax */
    INSTRUCTION("\x64\x48\x8b\x04\x25", 4, USE_POINTER), /* mov %fs:0, %rax */
    INSTRUCTION("\x48\x05", 4, ADD), /* add $n, %rax */
    INSTRUCTION("\x48\x8d\x80", 4, ADD), /* lea n(%rax), %rax */
    INSTRUCTION("\xc3", 0, RETURN),
#undef INSTRUCTION
};

static const struct instruction *decode(const uint8_t *code, size_t size)
{
    for (const struct instruction *known = instructions; known < instructions + G_N_ELEMENTS(instructions);
         known++)
        if (size >= known->start_bytes + known->operand_bytes &&
            memcmp(code, known->start, known->start_bytes) == 0)
            return known;
    return NULL;
}

/* Returns what the function would, or 0 if it has any other instruction. */
static uint64_t evaluate(struct process *process, uint64_t function, uint64_t pointer)
{
    uint8_t code[CODE_BYTES];
    if (!pointer || !process_read(process, function, code, sizeof code))
        return 0;
    uint64_t result = 0;
    size_t at = 0;
    for (const struct instruction *known; (known = decode(code + at, sizeof code - at));) {
        int32_t operand = 0;
        memcpy(&operand, code + at + known->start_bytes, known->operand_bytes);
        at += known->start_bytes + known->operand_bytes;
        if (known->action == RETURN)
            return result;
        if (known->action == USE_INDEX)
            result = thread_local_by_index(process, pointer, function + at + operand);
        else if (known->action == USE_DESCRIPTOR)
            result = thread_local_by_descriptor(process, pointer, function + at + operand);
        else if (known->action == USE_POINTER)
            result = pointer;
        else if (known->action == ADD && result)
            result += operand;
    }
    return 0;
}

/* libc++abi may instead call pthread_once and pthread_getspecific. glibc keeps the values of the first keys
 * in the thread's descriptor, each after a sequence number. */
static uint64_t evaluate_with_key(struct process *process, uint64_t function, uint64_t pointer)
{
    enum { ONCE_DONE = 2, FIRST_KEYS = 32, FIRST_VALUES_OFFSET = 0x310 };
    uint8_t code[CODE_BYTES];
    if (!pointer || !process_read(process, function, code, sizeof code))
        return 0;
    uint32_t values[2]; /* of the once flag and of the key */
    static const char *const loads[] = { "\x48\x8d\x3d", "\x8b\x3d" }; /* into %rdi, relative to %rip */
    const uint8_t *at = code, *last = code + sizeof code - sizeof(int32_t);
    for (size_t i = 0; i < G_N_ELEMENTS(loads); i++) {
        if (!(at = memmem(at, last - at, loads[i], strlen(loads[i]))))
            return 0;
        int32_t offset;
        memcpy(&offset, at += strlen(loads[i]), sizeof offset);
        if (!process_read(process, function + (at - code) + sizeof offset + offset, &values[i],
                          sizeof values[i]))
            return 0;
    }
    return values[0] == ONCE_DONE && values[1] < FIRST_KEYS
               ? process_read_word(process,
                                   pointer + FIRST_VALUES_OFFSET + (2 * (uint64_t)values[1] + 1) * WORD)
               : 0;
}

bool cxx_globals_read(struct process *process, const struct module *module, pid_t tid,
                      struct cxx_globals *ret)
{
    uint64_t function;
    if (!symbols_find(module->binary, "__cxa_get_globals", &function))
        return false;
    uint64_t pointer = thread_local_pointer(process, tid);
    uint64_t address = evaluate(process, module->bias + function, pointer)
                           ?: evaluate_with_key(process, module->bias + function, pointer);
    return address && process_read(process, address, ret, sizeof *ret);
}
