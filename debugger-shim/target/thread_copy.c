#include "target/thread_copy.h"

#include "target/memory.h"

enum { MAX_STACK_BYTES = 256 << 10, RED_ZONE_BYTES = 128, RECORDER_STACK_ADDRESS_BITS = 44 };

struct registers registers_from_kernel(const struct user_regs_struct *all)
{
    return (struct registers){
        .value = { all->rax, all->rdx, all->rcx, all->rbx, all->rsi, all->rdi, all->rbp, all->rsp, all->r8,
                   all->r9, all->r10, all->r11, all->r12, all->r13, all->r14, all->r15, all->rip },
        .known = (1U << REGISTER_COUNT) - 1,
    };
}

/* On an alternate stack, the kernel has saved that stack's bounds, and then the interrupted registers. */
static bool is_on_alternate_stack(const struct thread_copy *copy, uint64_t sp)
{
    enum { ALIGNMENT = 16, KNOWN_FLAGS = 7 };
    struct {
        uint64_t flags, link, base, stack_flags, size;
    } saved;
    for (size_t at = -copy->start % ALIGNMENT; at + sizeof saved <= copy->size; at += ALIGNMENT) {
        memcpy(&saved, copy->stack + at, sizeof saved);
        if (sp - saved.base < saved.size && copy->start + at - saved.base < saved.size &&
            saved.size < UINT32_MAX && saved.flags <= KNOWN_FLAGS && saved.link == 0)
            return true;
    }
    return false;
}

struct thread_copy *thread_copy_new(struct process *process, const struct registers *registers)
{
    struct thread_copy *copy = g_new0(struct thread_copy, 1);
    uint64_t sp = registers->value[REGISTER_SP];
    uint64_t end = process_mapping_end(process, sp);
    copy->registers = *registers;
    copy->start = sp - RED_ZONE_BYTES;
    size_t wanted = end ? MIN(end - copy->start, MAX_STACK_BYTES) : MAX_STACK_BYTES;
    copy->stack = g_malloc(wanted);
    copy->size = memory_read_some(process_memory(process), copy->start, copy->stack, wanted);
    if (copy->size == 0) {
        copy->start = sp; /* the red zone lies in a page that the thread has not touched yet */
        copy->size = memory_read_some(process_memory(process), sp, copy->stack, wanted);
    }
    copy->stack = g_realloc(copy->stack, copy->size);
    /* The recorder's own stacks lie far below the program's, which have their callers. */
    copy->is_truncated = copy->size == MAX_STACK_BYTES || sp >> RECORDER_STACK_ADDRESS_BITS == 0 ||
                         is_on_alternate_stack(copy, sp);
    return copy;
}

void thread_copy_free(struct thread_copy *copy)
{
    g_clear_pointer(&copy->extra_words, g_hash_table_unref);
    g_clear_pointer(&copy->frames, g_array_unref);
    g_free(copy->stack);
    g_free(copy);
}

bool thread_copy_read(const struct thread_copy *copy, uint64_t address, uint64_t *ret)
{
    if (copy->size >= sizeof *ret && address - copy->start <= copy->size - sizeof *ret) {
        memcpy(ret, copy->stack + (address - copy->start), sizeof *ret);
        return true;
    }
    if (copy->extra_source && process_read(copy->extra_source, address, ret, sizeof *ret))
        g_hash_table_insert(copy->extra_words, (void *)address, (void *)*ret);
    void *word;
    if (!copy->extra_words || !g_hash_table_lookup_extended(copy->extra_words, (void *)address, NULL, &word))
        return false;
    *ret = (uint64_t)word;
    return true;
}
