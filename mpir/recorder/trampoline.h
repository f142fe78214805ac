/* Exported functions that must leave no frame behind, which C cannot promise. */
#pragma once

#include "mpir/recorder/private_stack.h"

/* Calls `void *router(first argument, second argument, return address, %r11)` on the recorder's own stack,
 * and then jumps to the result with the caller's arguments and stack untouched. */
#define TRAMPOLINE_BODY(router) \
    "stack_enter\n" \
    "sub $48, %rsp\n" \
    "frame_is_at 48\n" \
    "mov %rdi, 0(%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp)\n" \
    "mov %rcx, 24(%rsp); mov %r8, 32(%rsp); mov %r9, 40(%rsp)\n" \
    "mov 48+.Lreturn_address(%rsp), %rdx; mov %r11, %rcx\n" \
    "call " #router "\n" \
    "mov 0(%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx\n" \
    "mov 24(%rsp), %rcx; mov 32(%rsp), %r8; mov 40(%rsp), %r9\n" \
    "add $48, %rsp\n" \
    "frame_is_at 0\n" \
    "stack_leave\n" \
    "jmp *%rax\n" \
    ".cfi_endproc\n"

/* Defines the global function `name`, which runs the assembly `prologue` and then the above. */
// clang-format off
#define TRAMPOLINE(name, router, prologue) \
    __asm__(".pushsection .text\n" \
            ".globl " #name "\n" \
            ".type " #name ", @function\n" \
            #name ":\n" prologue TRAMPOLINE_BODY(router) \
            ".size " #name ", . - " #name "\n" \
            ".popsection\n");
// clang-format on
