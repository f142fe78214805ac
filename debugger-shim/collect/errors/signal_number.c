#include "collect/errors/signal_number.h"

#include "snapshot/rank_error.h"

#include <inttypes.h>
#include <sys/syscall.h>

enum { MAX_SIGNAL = 64, RESUME_FLAG = 1 << 16, CODE_BYTES = 16 };

enum trap {
    TRAP_DIVIDE = 0,
    TRAP_INVALID_OPCODE = 6,
    TRAP_STACK_SEGMENT = 12,
    TRAP_PROTECTION = 13,
    TRAP_PAGE = 14,
    TRAP_X87 = 16,
    TRAP_ALIGNMENT = 17,
    TRAP_SIMD = 19,
};

static uint64_t bit_of(int64_t number)
{
    return number >= 1 && number <= MAX_SIGNAL ? (uint64_t)1 << (number - 1) : 0;
}

/* A signal that a thread sends to itself, as raise does, arrives as the system call returns. */
static uint64_t sent_by_thread(struct process *process, const greg_t *registers)
{
    static const uint8_t load_number[] = { 0xb8, SYS_tgkill, 0, 0, 0 }, system_call[] = { 0x0f, 0x05 };
    uint8_t code[CODE_BYTES];
    bool is_after_tgkill =
        process_read(process, registers[REG_RIP] - sizeof code, code, sizeof code) &&
        memcmp(code + sizeof code - sizeof system_call, system_call, sizeof system_call) == 0 &&
        memmem(code, sizeof code, load_number, sizeof load_number);
    return is_after_tgkill && registers[REG_RAX] == 0 ? bit_of((int)registers[REG_RDX]) : 0;
}

static bool is_at_division(struct process *process, uint64_t pc)
{
    uint8_t code[4];
    if (!process_read(process, pc, code, sizeof code))
        return false;
    const uint8_t *at = code + (code[0] == 0x66);
    at += (*at & 0xf0) == 0x40;
    return (at[0] & 0xfe) == 0xf6 && (at[1] & 0x30) == 0x30;
}

/* The processor sets the resume flag for a fault. The trap number is that of the thread's last fault that
 * raised a signal, and 0 if there was none, so 0 needs more evidence. */
static uint64_t raised_by_fault(struct process *process, const greg_t *registers)
{
    if (!(registers[REG_EFL] & RESUME_FLAG))
        return 0;
    switch (registers[REG_TRAPNO]) {
    case TRAP_DIVIDE:
        return is_at_division(process, registers[REG_RIP]) ? bit_of(SIGFPE) : 0;
    case TRAP_X87:
    case TRAP_SIMD:
        return bit_of(SIGFPE);
    case TRAP_INVALID_OPCODE:
        return bit_of(SIGILL);
    case TRAP_STACK_SEGMENT:
    case TRAP_ALIGNMENT:
        return bit_of(SIGBUS);
    case TRAP_PROTECTION:
        return bit_of(SIGSEGV);
    case TRAP_PAGE:
        /* Only a mapping that exists can give SIGBUS, and the first page never does. */
        return bit_of(SIGSEGV) | ((uint64_t)registers[REG_CR2] >= 4096 ? bit_of(SIGBUS) : 0);
    default:
        return 0;
    }
}

/* Old data seldom passes for what the kernel writes, which ends in zeros. */
static uint64_t named_by_info(const siginfo_t *info)
{
    enum { USED_BYTES = 48, MAX_CODE = 16 };
    static const char zeros[sizeof *info - USED_BYTES];
    bool has_sender = info->si_code > 0 || info->si_code == SI_TIMER || info->si_pid > 0;
    bool has_code = info->si_code == SI_KERNEL || (info->si_code >= SI_TKILL && info->si_code < MAX_CODE);
    return info->si_errno == 0 && has_code && has_sender &&
                   memcmp((const char *)info + USED_BYTES, zeros, sizeof zeros) == 0
               ? bit_of(info->si_signo)
               : 0;
}

/* Returns the signals that it may be. The kernel blocks a signal while its handler runs, unless SA_NODEFER is
 * set, so each other clue must agree with the signals that have become blocked. */
static uint64_t candidates_of(struct process *process, const struct signal_frame *frame, uint64_t blocked,
                              bool is_in_abort)
{
    const greg_t *registers = frame->machine.gregs;
    uint64_t clues[] = { sent_by_thread(process, registers), is_in_abort ? bit_of(SIGABRT) : 0,
                         raised_by_fault(process, registers), named_by_info(&frame->info) };
    uint64_t candidates = (blocked & ~frame->blocked) ?: UINT64_MAX;
    for (size_t i = 0; i < G_N_ELEMENTS(clues); i++)
        candidates = (candidates & clues[i]) ?: candidates;
    return candidates;
}

static const char *meaning_of(int number, const greg_t *registers)
{
    if ((number == SIGSEGV || number == SIGBUS) && registers[REG_TRAPNO] == TRAP_PAGE &&
        (registers[REG_EFL] & RESUME_FLAG)) {
        g_autofree char *text =
            g_strdup_printf("invalid access to address 0x%" PRIx64, (uint64_t)registers[REG_CR2]);
        return g_intern_string(text);
    }
    return g_intern_string(number == SIGFPE   ? "arithmetic error"
                           : number == SIGILL ? "illegal instruction"
                                              : NULL);
}

struct signal_description signal_number_describe(struct process *process, const struct signal_frame *frame,
                                                 uint64_t blocked, bool is_in_abort)
{
    uint64_t candidates = candidates_of(process, frame, blocked, is_in_abort);
    if (candidates == (bit_of(SIGSEGV) | bit_of(SIGBUS)))
        return (struct signal_description){ g_intern_static_string("SIGSEGV or SIGBUS"),
                                            meaning_of(SIGSEGV, frame->machine.gregs) };
    if (__builtin_popcountll(candidates) != 1)
        return (struct signal_description){ 0 };
    int number = __builtin_ctzll(candidates) + 1;
    return (struct signal_description){ signal_name(number), meaning_of(number, frame->machine.gregs) };
}
