/* Reads just enough x86-64 code to tell a live frame from the remains of an earlier one. */
#include "target/frame_pointer.h"

#include "target/binary_private.h"

#define ENDBR64 "\xf3\x0f\x1e\xfa"

static bool skip(const uint8_t **at, const char *bytes)
{
    if (memcmp(*at, bytes, strlen(bytes)) != 0)
        return false;
    *at += strlen(bytes);
    return true;
}

static int32_t operand(const uint8_t *at)
{
    int32_t value;
    memcpy(&value, at, sizeof value);
    return value;
}

/* Code comes from the binary's file, which costs no system call. */
static bool read_code(struct process *process, uint64_t address, uint8_t *ret, size_t size)
{
    struct code_address code = process_code_at(process, address);
    const char *bytes = code.binary ? binary_bytes_at(code.binary, code.offset, size) : NULL;
    return bytes ? memcpy(ret, bytes, size) != NULL : process_read(process, address, ret, size);
}

/* Where a PLT entry leads. Any other address leads to itself. */
static uint64_t through_plt(struct process *process, uint64_t address)
{
    uint8_t code[16];
    const uint8_t *at = code;
    if (!read_code(process, address, code, sizeof code))
        return 0;
    skip(&at, ENDBR64);
    skip(&at, "\xf2"); /* bnd */
    if (!skip(&at, "\xff\x25")) /* jmp *OFFSET(%rip) */
        return address;
    return process_read_word(process, address + (at - code) + sizeof(int32_t) + operand(at));
}

/* A signal handler returns to code that no call precedes: mov $SYS_rt_sigreturn,%rax; syscall. */
static bool returns_from_signal(struct process *process, uint64_t return_address)
{
    static const uint8_t restorer[] = { 0x48, 0xc7, 0xc0, 0x0f, 0, 0, 0, 0x0f, 0x05 };
    uint8_t code[sizeof restorer];
    return read_code(process, return_address, code, sizeof code) && memcmp(code, restorer, sizeof code) == 0;
}

enum call_evidence frame_pointer_call_evidence(struct process *process, uint64_t return_address,
                                               uint64_t function)
{
    uint8_t code[8];
    const uint8_t *end = code + sizeof code;
    if (!process_call_site(process, return_address).binary ||
        !read_code(process, return_address - sizeof code, code, sizeof code))
        return CALL_NONE;
    uint64_t target = return_address + operand(end - 4);
    if (end[-5] == 0xe8) /* call OFFSET */
        return through_plt(process, target) == function ? CALL_CERTAIN : CALL_POSSIBLE;
    if (end[-6] == 0xff && end[-5] == 0x15) /* call *OFFSET(%rip) */
        return process_read_word(process, target) == function ? CALL_CERTAIN : CALL_POSSIBLE;
    for (int length = 2; length <= 7; length++)
        if (end[-length] == 0xff && (end[1 - length] >> 3 & 7) == 2) /* any other indirect call */
            return CALL_POSSIBLE;
    return returns_from_signal(process, return_address) ? CALL_POSSIBLE : CALL_NONE;
}

uint64_t frame_pointer_min_distance(struct process *process, uint64_t function)
{
    uint8_t code[48];
    const uint8_t *at = code;
    if (!read_code(process, function, code, sizeof code))
        return 0;
    skip(&at, ENDBR64);
    if (!skip(&at, "\x55\x48\x89\xe5")) /* push %rbp; mov %rsp,%rbp */
        return 0;
    uint64_t distance = 0;
    while (at < code + 24 &&
           (skip(&at, "\x53") || skip(&at, "\x41\x54") || skip(&at, "\x41\x55") || skip(&at, "\x41\x56") ||
            skip(&at, "\x41\x57"))) /* push %rbx, or %r12 to %r15 */
        distance += sizeof(uint64_t);
    if (skip(&at, "\x48\x83\xec")) /* sub $BYTE,%rsp */
        return distance + MAX((int8_t)*at, 0);
    if (skip(&at, "\x48\x81\xec")) /* sub $WORD,%rsp */
        return distance + MAX(operand(at), 0);
    return distance;
}
