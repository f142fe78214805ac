/* Entry points that must leave no frame behind, which C cannot promise. */
#pragma once

/* Assembly that calls `void *router(first argument, second argument, return address, %r11)`, then jumps
 * to the result with the caller's arguments and stack untouched. */
#define TRAMPOLINE_BODY(router) \
    ".cfi_startproc\n" \
    "endbr64\n" \
    "sub $56, %rsp\n" \
    ".cfi_adjust_cfa_offset 56\n" \
    "mov %rdi, 0(%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp)\n" \
    "mov %rcx, 24(%rsp); mov %r8, 32(%rsp); mov %r9, 40(%rsp)\n" \
    "mov 56(%rsp), %rdx; mov %r11, %rcx\n" \
    "call " #router "\n" \
    "mov 0(%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx\n" \
    "mov 24(%rsp), %rcx; mov 32(%rsp), %r8; mov 40(%rsp), %r9\n" \
    "add $56, %rsp\n" \
    ".cfi_adjust_cfa_offset -56\n" \
    "jmp *%rax\n" \
    ".cfi_endproc\n"
