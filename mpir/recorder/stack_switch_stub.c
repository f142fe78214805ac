/* While MPI runs, our return address replaces the program's on its stack. So we borrow %rbx to tell unwinders
 * two things: the program's return address, in the low 47 bits, and the entry frame, which has the program's
 * own %rbx. A copy of the program's stack is then enough to find the caller. */
#include "mpir/recorder/stack_switch_stub.h"

HIDDEN int call_on_callers_stack(word, word, word, word, word, word, struct entry_frame *frame);

/* The MPI function pushes %rbx, and so may a function that it calls before it has changed the register. */
enum { SEARCHED_WORDS = 32 };

static word *searched_words(const struct entry_frame *frame)
{
    return frame->callers_stack - 1 - SEARCHED_WORDS;
}

NOINLINE uint32_t entry_point_find_rbx(const struct entry_frame *frame)
{
    uint32_t places = 0;
#pragma GCC unroll 32
    for (int i = 0; i < SEARCHED_WORDS; i++)
        if (UNLIKELY(searched_words(frame)[i] == frame->borrowed_rbx))
            places |= 1U << i;
    return places;
}

void entry_point_put_back_rbx(const struct entry_frame *frame, uint64_t places)
{
    word *words = searched_words(frame), borrowed = frame->borrowed_rbx, original = frame->preserved[0];
    for (; places; places &= places - 1)
        if (LIKELY(words[__builtin_ctzl(places)] == borrowed))
            words[__builtin_ctzl(places)] = original;
}

int entry_point_forward(word a, word b, word c, word d, word e, word f, struct entry_frame *frame, void *next)
{
    enum { FRAME_BITS = FRAME_ADDRESS_BITS - FRAME_ALIGNMENT_BITS };
    word return_address = (word)frame->return_address << FRAME_BITS >> FRAME_BITS;
    frame->borrowed_rbx = return_address | (word)frame << (64 - FRAME_ADDRESS_BITS);
    frame->callee = next;
    return call_on_callers_stack(a, b, c, d, e, f, frame);
}

// clang-format off
__asm__(".set .Lcode_bits, 64 - (.Laddress_bits - .Lalignment_bits)\n"

        ".macro caller_is_in_rbx\n"
        /* %rip = %rbx & ((1 << code_bits) - 1) */
        "    .cfi_escape 0x16, 16, 9, 0x73, 0, 0x31, 0x08, .Lcode_bits, 0x24, 0x31, 0x1c, 0x1a\n"
        /* %rbx = *((%rbx >> code_bits << alignment_bits) + preserved) */
        "    .cfi_escape 0x10, 3, 10, 0x73, 0, 0x08, .Lcode_bits, 0x25\n"
        "    .cfi_escape 0x08, .Lalignment_bits, 0x24, 0x23, .Lpreserved\n"
        ".endm\n"

        ".pushsection .text\n"
        ".type call_on_callers_stack, @function\n"
        ".p2align 4\n"
        "call_on_callers_stack:\n"
        "    .cfi_startproc\n"
        "    .irp register, rbx, rbp, r12, r13, r14, r15\n"
        "        push %\\register\n"
        "        .cfi_adjust_cfa_offset 8\n"
        "        .cfi_rel_offset %\\register, 0\n"
        "    .endr\n"
        "    mov 56(%rsp), %rax\n"
        "    mov %rsp, .Lown_stack(%rax)\n"
        "    mov .Lborrowed_rbx(%rax), %rbx; mov .Lpreserved+8(%rax), %rbp\n"
        "    mov .Lpreserved+16(%rax), %r12; mov .Lpreserved+24(%rax), %r13\n"
        "    mov .Lpreserved+32(%rax), %r14; mov .Lpreserved+40(%rax), %r15\n"
        "    mov .Lforward(%rax), %r10; mov .Lcallee(%rax), %r11\n"
        "    mov .Lcallers_stack(%rax), %rsp\n"
        "    .cfi_remember_state\n"
        "    .cfi_def_cfa %rsp, 0\n"
        "    .irp register, rbp, r12, r13, r14, r15\n"
        "        .cfi_restore %\\register\n"
        "    .endr\n"
        "    caller_is_in_rbx\n"
        "    xor %eax, %eax\n"
        "    notrack jmp *%r10\n"
        ".Lreturned:\n"
        "    mov %rbx, %r10; shr $.Lcode_bits, %r10; shl $.Lalignment_bits, %r10\n"
        "    mov .Lreturn_address(%r10), %rcx\n"
        "    mov %rcx, -8(%rsp)\n"
        "    mov .Lown_stack(%r10), %rsp\n"
        "    .cfi_restore_state\n"
        "    .irp register, r15, r14, r13, r12, rbp, rbx\n"
        "        pop %\\register\n"
        "        .cfi_adjust_cfa_offset -8\n"
        "        .cfi_restore %\\register\n"
        "    .endr\n"
        "    ret\n"
        "    .cfi_endproc\n"
        ".size call_on_callers_stack, . - call_on_callers_stack\n"
        ".popsection\n"

        ".pushsection .text.entry_points, \"ax\", @progbits\n"
        ".globl entry_points_start, entry_points_end\n"
        ".hidden entry_points_start, entry_points_end\n"
        "entry_points_start:\n"
        ".subsection 2\n"
        "entry_points_end:\n"
        ".popsection\n"

        ".macro entry_point symbol, wrapper\n"
        "    .pushsection .text.entry_points, 1\n"
        "    .globl \\symbol\n"
        "    .type \\symbol, @function\n"
        "    .p2align 4\n"
        "\\symbol:\n"
        "    stack_enter\n"
        "    mov %rsp, (%rsp)\n"
        "    lea forward_\\symbol(%rip), %rax\n"
        "    mov %rax, .Lforward(%rsp)\n"
        "    mov %rbx, .Lpreserved(%rsp); mov %rbp, .Lpreserved+8(%rsp)\n"
        "    mov %r12, .Lpreserved+16(%rsp); mov %r13, .Lpreserved+24(%rsp)\n"
        "    mov %r14, .Lpreserved+32(%rsp); mov %r15, .Lpreserved+40(%rsp)\n"
        "    call \\wrapper\n"
        "    stack_leave\n"
        /* Clears our values from these, since the program may push them, as lazy binding does. */
        "    xor %ecx, %ecx; xor %edx, %edx; xor %esi, %esi; xor %edi, %edi; xor %r8d, %r8d; xor %r9d, %r9d\n"
        "    ret\n"
        "    .cfi_endproc\n"

        /* Unwinders go from MPI to `forward`, to these bytes, which never run, to the program. None of those
         * frames has a size, and unwinders disagree about such frames. libgcc tells frames apart by their CFA, so
         * needs one that is not %rsp. libunwind 1.6 takes the CFA for %rsp, whatever the rule. So `forward` has
         * an odd CFA, which shows here what kind the unwinder is. */
        "    .cfi_startproc\n"
        /* libunwind comes here last, as it can catch an exception only where it can store a return address. */
        "    .cfi_def_cfa %rsp, 0\n"
        /* %rip = *(%r11 + return_address) */
        "    .cfi_escape 0x10, 16, 2, 0x7b, .Lreturn_address\n"
        "    int3; int3\n"
        /* CFA = %rsp + 8 - 9 * (%rsp & 1), and %rsp = %rsp & -2 */
        "    .cfi_escape 0x0f, 9, 0x77, 8, 0x77, 0, 0x31, 0x1a, 0x39, 0x1e, 0x1c\n"
        "    .cfi_escape 0x16, 7, 5, 0x77, 0, 0x09, -2, 0x1a\n"
        "    caller_is_in_rbx\n"
        /* %r11 = %rbx >> code_bits << alignment_bits */
        "    .cfi_escape 0x16, 11, 8, 0x73, 0, 0x08, .Lcode_bits, 0x25, 0x08, .Lalignment_bits, 0x24\n"
        /* %rip = (%rsp & 1) * (%rip - 2) + (%rsp + 1 & 1) * (%rbx & ((1 << code_bits) - 1)) */
        "    .cfi_escape 0x16, 16, 22, 0x77, 0, 0x31, 0x1a, 0x80, 0x7e, 0x1e, 0x77, 1, 0x31, 0x1a\n"
        "    .cfi_escape 0x73, 0, 0x31, 0x08, .Lcode_bits, 0x24, 0x31, 0x1c, 0x1a, 0x1e, 0x22\n"
        "    int3; int3\n"
        "    .cfi_endproc\n"
        "    .size \\symbol, . - \\symbol\n"

        "    .type forward_\\symbol, @function\n"
        "forward_\\symbol:\n"
        "    .cfi_startproc\n"
        "    .cfi_def_cfa %rsp, 0\n"
        "    caller_is_in_rbx\n"
        /* call *%r11, in whose last byte a return address is looked up. */
        "    .byte 0x41, 0xff\n"
        "    .cfi_remember_state\n"
        "    .cfi_def_cfa %rsp, 1\n"
        "    .cfi_same_value %rbx\n"
        /* %rsp = %rsp, and %rip = %rip - 4 */
        "    .cfi_escape 0x16, 7, 2, 0x77, 0\n"
        "    .cfi_escape 0x16, 16, 2, 0x80, 0x7c\n"
        "    .byte 0xd3\n"
        "    .cfi_restore_state\n"
        "    jmp .Lreturned\n"
        "    .cfi_endproc\n"
        "    .size forward_\\symbol, . - forward_\\symbol\n"
        "    .popsection\n"
        ".endm\n");
// clang-format on
