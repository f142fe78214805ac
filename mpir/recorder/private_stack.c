/* Each call in progress has its own stack. A thread keeps its stacks for reuse until it ends. */
#include "mpir/recorder/private_stack.h"

#include <pthread.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* The program's signal handlers run on these stacks too, so they grow like the main thread's, up to `ulimit
 * -s`. */
#define STACK_BYTES 0x100000
#define TOP_BYTES 0x1000
#define STACK_FLAGS \
    (MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE | MAP_STACK | MAP_GROWSDOWN | MAP_FIXED_NOREPLACE)

/* A call that a longjmp has left looks like one in a suspended coroutine, so it keeps its stack. This bounds
 * how many a thread can lose. */
#define MAX_STACKS 16

/* Stacks are mapped in turn at fixed places between 3 and 4 TB. That is clear of the heap and of MAP_32BIT
 * mappings. It is also below the program's stacks, as debuggers and longjmp's check expect. */
#define FIRST_PLACE 0x6001
#define PLACES 0x2000

__attribute__((used)) static unsigned stack_turn;
__attribute__((used)) _Atomic uintptr_t stack_mask; /* all ones while they may be used */
static atomic_bool is_forbidden;
__attribute__((used)) THREAD_LOCAL struct entry_frame *stack_first;
__attribute__((used)) static THREAD_LOCAL int stack_count;
static pthread_key_t stack_key;
static atomic_bool has_stack_key;

void private_stack_enable(void)
{
    stack_mask = is_forbidden ? 0 : UINTPTR_MAX;
}

void private_stack_disable(void)
{
    is_forbidden = true;
    stack_mask = 0;
}

/* A call that a longjmp has left may have had the same stack pointer. */
const struct entry_frame *private_stack_find_call(uintptr_t callers_stack)
{
    const struct entry_frame *found = NULL;
    for (const struct entry_frame *frame = stack_first; frame; frame = frame->next) {
        if (!frame->busy || (uintptr_t)frame->callers_stack != callers_stack)
            continue;
        if (found)
            return NULL;
        found = frame;
    }
    return found;
}

static void unmap_stacks(void *unused)
{
    (void)unused;
    struct entry_frame *frame = __atomic_exchange_n(&stack_first, NULL, __ATOMIC_SEQ_CST);
    for (struct entry_frame *next; frame; frame = next) {
        next = frame->next;
        if (!frame->busy)
            syscall(SYS_munmap, (char *)frame + TOP_BYTES - STACK_BYTES, STACK_BYTES);
    }
}

__attribute__((constructor)) static void create_stack_key(void)
{
    has_stack_key = pthread_key_create(&stack_key, unmap_stacks) == 0;
}

/* Runs on the new stack. */
__attribute__((used)) static void adopt_stack(struct entry_frame *frame)
{
    frame->busy = true;
    frame->next = stack_first;
    fence_for_signals();
    stack_first = frame;
    if (has_stack_key)
        pthread_setspecific(stack_key, frame);
}

enum { RUNNING_ON_VALGRIND = 0x1001 };
__attribute__((used)) static const word valgrind_request[6] = { RUNNING_ON_VALGRIND };

/* Jumps to %r10 with an idle frame in %rax, and keeps the other registers but for %xmm8 to %xmm15. It has no
 * stack to work on until it has mapped one. */
// clang-format off
__asm__(".pushsection .text\n"
        ".globl stack_find\n"
        ".hidden stack_find\n"
        ".type stack_find, @function\n"
        "stack_find:\n"
        "    .cfi_startproc\n"
        "    cmpq $0, stack_mask(%rip)\n"
        "    jne 2f\n"
        "    jmp 3f\n"
        "1:  cmpb $0, .Lbusy(%rax)\n"
        "    je 4f\n"
        "    mov .Lnext(%rax), %rax\n"
        "2:  test %rax, %rax\n"
        "    jnz 1b\n"
        "    mov stack_count@gottpoff(%rip), %rax\n"
        "    cmpl $" STACK_TEXT(MAX_STACKS) ", %fs:(%rax)\n"
        "    jae 3f\n"
        "    incl %fs:(%rax)\n"

        "    movq %rdi, %xmm8; movq %rsi, %xmm9; movq %rdx, %xmm10; movq %rcx, %xmm11\n"
        "    movq %r8, %xmm12; movq %r9, %xmm13; movq %r10, %xmm14; movq %r11, %xmm15\n"
        /* Valgrind cannot unwind through %rbx. It answers this with 1, where a processor does nothing. */
        "    lea valgrind_request(%rip), %rax\n"
        "    xor %edx, %edx\n"
        "    rol $3, %rdi; rol $13, %rdi; rol $61, %rdi; rol $51, %rdi; xchg %rbx, %rbx\n"
        "    test %edx, %edx\n"
        "    jnz 5f\n"
        "    mov $1, %edi\n"
        "    lock xadd %edi, stack_turn(%rip)\n"
        "    and $" STACK_TEXT(PLACES) " - 1, %edi\n"
        "    add $" STACK_TEXT(FIRST_PLACE) ", %edi\n"
        "    shl $.Lalignment_bits, %rdi\n"
        "    sub $" STACK_TEXT(STACK_BYTES) " - " STACK_TEXT(TOP_BYTES) ", %rdi\n"
        "    mov $" STACK_TEXT(STACK_BYTES) ", %esi\n"
        "    mov $" STACK_TEXT((PROT_READ | PROT_WRITE)) ", %edx\n"
        "    mov $" STACK_TEXT(STACK_FLAGS) ", %r10d\n"
        "    mov $-1, %r8\n"
        "    xor %r9d, %r9d\n"
        "    mov $" STACK_TEXT(SYS_mmap) ", %eax\n"
        "    syscall\n"
        "    cmp %rax, %rdi\n"
        "5:  movq %xmm8, %rdi; movq %xmm9, %rsi; movq %xmm10, %rdx; movq %xmm11, %rcx\n"
        "    movq %xmm12, %r8; movq %xmm13, %r9; movq %xmm14, %r10; movq %xmm15, %r11\n"
        "    jne 3f\n"

        "    add $" STACK_TEXT(STACK_BYTES) " - " STACK_TEXT(TOP_BYTES) ", %rax\n"
        "    mov %rsp, .Lown_stack(%rax)\n"
        "    mov %rsp, .Lcallers_stack(%rax)\n"
        "    addq $8, .Lcallers_stack(%rax)\n"
        "    movq (%rsp), %xmm9; movq %xmm9, .Lreturn_address(%rax)\n"
        "    lea -64(%rax), %rsp\n"
        "    frame_is_at 64\n"
        "    mov %rdi, 0(%rsp); mov %rsi, 8(%rsp); mov %rdx, 16(%rsp); mov %rcx, 24(%rsp)\n"
        "    mov %r8, 32(%rsp); mov %r9, 40(%rsp); mov %r10, 48(%rsp); mov %r11, 56(%rsp)\n"
        "    mov %rax, %rdi\n"
        "    call adopt_stack\n"
        "    mov 0(%rsp), %rdi; mov 8(%rsp), %rsi; mov 16(%rsp), %rdx; mov 24(%rsp), %rcx\n"
        "    mov 32(%rsp), %r8; mov 40(%rsp), %r9; mov 48(%rsp), %r10; mov 56(%rsp), %r11\n"
        "    lea 64(%rsp), %rax\n"
        "    mov .Lown_stack(%rax), %rsp\n"
        "    .cfi_def_cfa %rsp, 8\n"
        "    .cfi_offset %rip, -8\n"
        "    jmp 4f\n"

        /* Within the red zone, and aligned for a call. */
        "3:  lea -.Lframe_bytes(%rsp), %rax\n"
        "    and $-16, %rax\n"
        "    movb $1, .Lin_place(%rax)\n"
        "4:  notrack jmp *%r10\n"
        "    .cfi_endproc\n"
        ".size stack_find, . - stack_find\n"
        ".popsection\n");
// clang-format on
