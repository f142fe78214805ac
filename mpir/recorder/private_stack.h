/* Gives the recorder stacks of its own. Real programs read uninitialized variables, and must find there what
 * they would find without the recorder. So we may leave no clock readings or addresses on their stacks, and
 * MPI must leave its own data in the usual places. */
#pragma once

#include "mpir/recorder/abi.h"

#define STACK_TEXT(number) STACK_QUOTED(number)
#define STACK_QUOTED(number) #number

/* Lies at the top of a stack, and describes the call that is using it. */
struct entry_frame {
    struct entry_frame *argument; /* itself, as the seventh argument of a wrapper */
    word *callers_stack; /* the stack pointer before the call, where the seventh argument is */
    void *return_address;
    void *forward; /* the entry point's instruction that calls `callee` */
    word own_stack; /* the stack pointer while MPI runs */
    word preserved[6]; /* the caller's %rbx, %rbp and %r12 to %r15 */
    word borrowed_rbx; /* see stack_switch_stub.c */
    void *callee;
    struct entry_frame *next;
    bool busy;
    bool in_place; /* no private stack was available, so this is on the caller's */
};

#define FRAME_CALLERS_STACK 8
#define FRAME_RETURN_ADDRESS 16
#define FRAME_FORWARD 24
#define FRAME_OWN_STACK 32
#define FRAME_PRESERVED 40
#define FRAME_BORROWED_RBX 88
#define FRAME_CALLEE 96
#define FRAME_NEXT 104
#define FRAME_BUSY 112
#define FRAME_IN_PLACE 113
#define FRAME_BYTES 120

_Static_assert(offsetof(struct entry_frame, callers_stack) == FRAME_CALLERS_STACK &&
                   offsetof(struct entry_frame, return_address) == FRAME_RETURN_ADDRESS &&
                   offsetof(struct entry_frame, forward) == FRAME_FORWARD &&
                   offsetof(struct entry_frame, own_stack) == FRAME_OWN_STACK &&
                   offsetof(struct entry_frame, preserved) == FRAME_PRESERVED &&
                   offsetof(struct entry_frame, borrowed_rbx) == FRAME_BORROWED_RBX &&
                   offsetof(struct entry_frame, callee) == FRAME_CALLEE &&
                   offsetof(struct entry_frame, next) == FRAME_NEXT &&
                   offsetof(struct entry_frame, busy) == FRAME_BUSY &&
                   offsetof(struct entry_frame, in_place) == FRAME_IN_PLACE &&
                   sizeof(struct entry_frame) == FRAME_BYTES,
               "as the assembly has them");

/* A frame's address has 17 bits that matter: it lies below 16 TB, at a multiple of 128 MB. */
#define FRAME_ALIGNMENT_BITS 27
#define FRAME_ADDRESS_BITS 44

/* The recorder uses the program's stacks until the first of these is called, and for ever after the
 * second. */
void private_stack_enable(void);
void private_stack_disable(void);

/* Returns the frame of this thread's call that has forwarded to MPI at this stack pointer, or NULL. */
const struct entry_frame *private_stack_find_call(uintptr_t callers_stack);

/* Returns the call's mark. While the call lasts, the word below that address is a return address into its
 * entry point, so intercept.c can tell when a longjmp has left it. */
static inline uintptr_t private_stack_mark(const struct entry_frame *frame)
{
    return UNLIKELY(frame->in_place) ? (uintptr_t)frame : (uintptr_t)frame->callers_stack;
}

/* `stack_enter` begins a function, and moves to a stack whose frame is then at %rsp. It changes %rax and
 * %r10. `stack_leave` moves back, and clears %r10 and %r11. */
// clang-format off
__asm__(".set .Lcallers_stack, " STACK_TEXT(FRAME_CALLERS_STACK) "\n"
        ".set .Lreturn_address, " STACK_TEXT(FRAME_RETURN_ADDRESS) "\n"
        ".set .Lforward, " STACK_TEXT(FRAME_FORWARD) "\n"
        ".set .Lown_stack, " STACK_TEXT(FRAME_OWN_STACK) "\n"
        ".set .Lpreserved, " STACK_TEXT(FRAME_PRESERVED) "\n"
        ".set .Lborrowed_rbx, " STACK_TEXT(FRAME_BORROWED_RBX) "\n"
        ".set .Lcallee, " STACK_TEXT(FRAME_CALLEE) "\n"
        ".set .Lnext, " STACK_TEXT(FRAME_NEXT) "\n"
        ".set .Lbusy, " STACK_TEXT(FRAME_BUSY) "\n"
        ".set .Lin_place, " STACK_TEXT(FRAME_IN_PLACE) "\n"
        ".set .Lframe_bytes, " STACK_TEXT(FRAME_BYTES) "\n"
        ".set .Lalignment_bits, " STACK_TEXT(FRAME_ALIGNMENT_BITS) "\n"
        ".set .Laddress_bits, " STACK_TEXT(FRAME_ADDRESS_BITS) "\n"

        /* Tells unwinders that the frame is at %rsp + offset. */
        ".macro frame_is_at offset\n"
        "    .cfi_escape 0x0f, 4, 0x77, (\\offset + .Lcallers_stack) | 128, 0, 0x06\n"
        "    .cfi_escape 0x10, 16, 3, 0x77, (\\offset + .Lreturn_address) | 128, 0\n"
        ".endm\n"

        ".macro stack_enter\n"
        "    .cfi_startproc\n"
        "    endbr64\n"
        "    mov stack_first@gottpoff(%rip), %rax\n"
        "    mov %fs:(%rax), %rax\n"
        "    and stack_mask(%rip), %rax\n"
        "    jz 8f\n"
        "    cmpb $0, .Lbusy(%rax)\n"
        "    je 9f\n"
        "8:  lea 9f(%rip), %r10\n"
        "    jmp stack_find\n"
        "9:  movb $1, .Lbusy(%rax)\n"
        "    lea 8(%rsp), %r10\n"
        "    mov %r10, .Lcallers_stack(%rax)\n"
        "    mov (%rsp), %r10\n"
        "    mov %r10, .Lreturn_address(%rax)\n"
        "    mov %rax, %rsp\n"
        "    frame_is_at 0\n"
        ".endm\n"

        ".macro stack_leave\n"
        "    mov %rsp, %r10\n"
        "    mov .Lcallers_stack(%rsp), %r11\n"
        "    lea -8(%r11), %rsp\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_offset %rip, -8\n"
        "    movb $0, .Lbusy(%r10)\n"
        "    xor %r10d, %r10d; xor %r11d, %r11d\n"
        ".endm\n");
// clang-format on
