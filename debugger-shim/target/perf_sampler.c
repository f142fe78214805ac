#include "target/perf_sampler.h"

#include <asm/perf_regs.h>
#include <linux/perf_event.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

/* A sample's size has 16 bits, so one fits in the ring, which follows a page of bookkeeping. */
enum { PERIOD_NS = 50000, PAGE_BYTES = 4096, RING_BYTES = 64 << 10, STACK_BYTES = RING_BYTES - 512 };

/* In the kernel's order, each with its number in DWARF. */
static const int sampled[REGISTER_COUNT][2] = {
    { PERF_REG_X86_AX, 0 },           { PERF_REG_X86_BX, 3 },           { PERF_REG_X86_CX, 2 },
    { PERF_REG_X86_DX, 1 },           { PERF_REG_X86_SI, 4 },           { PERF_REG_X86_DI, 5 },
    { PERF_REG_X86_BP, REGISTER_BP }, { PERF_REG_X86_SP, REGISTER_SP }, { PERF_REG_X86_IP, REGISTER_PC },
    { PERF_REG_X86_R8, 8 },           { PERF_REG_X86_R9, 9 },           { PERF_REG_X86_R10, 10 },
    { PERF_REG_X86_R11, 11 },         { PERF_REG_X86_R12, 12 },         { PERF_REG_X86_R13, 13 },
    { PERF_REG_X86_R14, 14 },         { PERF_REG_X86_R15, 15 },
};

struct sample_record {
    struct perf_event_header header;
    uint64_t abi;
    uint64_t registers[REGISTER_COUNT];
    uint64_t stack_room;
    char stack[STACK_BYTES];
    uint64_t stack_size;
};

struct perf_sampler {
    int fd;
    struct perf_event_mmap_page *page;
};

struct perf_sampler *perf_sampler_new(pid_t tid)
{
    struct perf_event_attr event = { .type = PERF_TYPE_SOFTWARE,
                                     .size = sizeof event,
                                     .config = PERF_COUNT_SW_CPU_CLOCK,
                                     .sample_period = PERIOD_NS,
                                     .sample_type = PERF_SAMPLE_REGS_USER | PERF_SAMPLE_STACK_USER,
                                     .disabled = true,
                                     .exclude_kernel = true,
                                     .exclude_hv = true,
                                     .sample_stack_user = STACK_BYTES };
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        event.sample_regs_user |= (uint64_t)1 << sampled[i][0];
    int fd = (int)syscall(SYS_perf_event_open, &event, tid, -1, -1, PERF_FLAG_FD_CLOEXEC);
    if (fd < 0)
        return NULL;
    struct perf_sampler *sampler = g_new(struct perf_sampler, 1);
    *sampler = (struct perf_sampler){ fd, mmap(NULL, PAGE_BYTES + RING_BYTES, PROT_READ | PROT_WRITE,
                                               MAP_SHARED, fd, 0) };
    if (sampler->page == MAP_FAILED || ioctl(fd, PERF_EVENT_IOC_REFRESH, 1) != 0)
        g_clear_pointer(&sampler, perf_sampler_free);
    return sampler;
}

void perf_sampler_free(struct perf_sampler *sampler)
{
    if (sampler->page != MAP_FAILED)
        munmap(sampler->page, PAGE_BYTES + RING_BYTES);
    close(sampler->fd);
    g_free(sampler);
}

static struct thread_copy *copy_of(const struct sample_record *record)
{
    struct thread_copy *copy = g_new0(struct thread_copy, 1);
    for (size_t i = 0; i < REGISTER_COUNT; i++)
        registers_set(&copy->registers, sampled[i][1], record->registers[i]);
    copy->start = copy->registers.value[REGISTER_SP];
    copy->size = MIN(record->stack_size, STACK_BYTES);
    copy->stack = g_memdup2(record->stack, copy->size);
    return copy;
}

struct thread_copy *perf_sampler_take(const struct perf_sampler *sampler)
{
    uint64_t head = MIN(__atomic_load_n(&sampler->page->data_head, __ATOMIC_ACQUIRE), RING_BYTES);
    /* Notes of throttling may come first. */
    for (uint64_t at = 0; at + sizeof(struct sample_record) <= head;) {
        const struct sample_record *record = (const void *)((const char *)sampler->page + PAGE_BYTES + at);
        if (record->header.type == PERF_RECORD_SAMPLE && record->header.size == sizeof *record)
            return copy_of(record);
        at += MAX(record->header.size, sizeof record->header);
    }
    return NULL;
}

uint64_t perf_sampler_cpu_ns(const struct perf_sampler *sampler)
{
    uint64_t count;
    return read(sampler->fd, &count, sizeof count) == sizeof count ? count : 0;
}
