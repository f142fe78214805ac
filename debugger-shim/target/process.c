#include "target/process.h"

#include "common/error.h"
#include "common/foreach.h"
#include "common/procfs.h"
#include "target/consistent_read.h"
#include "target/core_binaries.h"
#include "target/lookup_cache.h"
#include "target/ptrace_denied.h"
#include "target/symbols.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

struct process {
    pid_t pid;
    struct memory memory;
    GArray *maps;
    const char *executable; /* interned; NULL for a core */
    GArray *modules;
    struct lookup_cache *lookups;
    struct read_log *read_log; /* NULL unless reads are being checked */
    uint64_t start_time; /* 0 when unknown */
    int memory_fd; /* stays with the address space that it was opened on; -1 for a core */
};

static void open_memory(struct process *process, pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/mem", tid);
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    process->memory_fd = open(path, O_RDONLY | O_CLOEXEC);
    process->memory.tid = tid;
}

/* A main thread that has exited has no memory, though the process lives on in its other threads. */
static bool read_maps(struct process *process, GError **error)
{
    g_autoptr(GArray) tids = procfs_threads(process->pid);
    for (size_t i = 0; i < tids->len; i++) {
        open_memory(process, g_array_index(tids, pid_t, i));
        g_autoptr(GArray) maps = maps_read(process->memory.tid);
        bool denied = !maps && errno != ENOENT && errno != ESRCH;
        if (denied && errno != EACCES && errno != EPERM) {
            g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot read the mappings of process %d: %s",
                        process->pid, g_strerror(errno));
            return false;
        }
        if (maps && maps->len > 0) {
            char byte;
            errno = 0;
            memory_read_some(&process->memory, g_array_index(maps, struct mapping, 0).start, &byte, 1);
            denied = errno == EPERM;
            if (!denied) {
                process->maps = g_steal_pointer(&maps);
                return true;
            }
        }
        if (denied && !procfs_has_ended(process->memory.tid)) {
            g_set_error_literal(error, MPIWHY_ERROR, ERROR_DENIED, ptrace_denied_reason(process->pid));
            return false;
        }
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_GONE, "process %d has ended", process->pid);
    return false;
}

/* An MPI library that is linked into the program, or has an unknown name, is recognised by its symbols. */
static bool keeps_queues(struct binary *binary)
{
    uint64_t address;
    if (binary->owner == OWNER_PROGRAM && !binary->searched_for_mpi)
        binary->keeps_queues =
            symbols_find(binary, "PMPI_Init", &address) || symbols_find(binary, "MPIR_dll_name", &address);
    binary->searched_for_mpi = true;
    return binary->keeps_queues;
}

static bool locate_module(struct binary *binary, const struct mapping *code, struct module *ret)
{
    size_t count;
    const Elf64_Phdr *segments = binary_segments(binary, &count), *mapped = NULL;
    uint64_t low = UINT64_MAX, high = 0;
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        if (segment->p_type != PT_LOAD)
            continue;
        low = MIN(low, segment->p_vaddr);
        high = MAX(high, segment->p_vaddr + segment->p_memsz);
        if (!mapped && (segment->p_flags & PF_X) && code->offset < segment->p_offset + segment->p_filesz &&
            segment->p_offset < code->offset + (code->end - code->start))
            mapped = segment;
    }
    if (!mapped)
        return false;
    uint64_t bias = code->start - code->offset + mapped->p_offset - mapped->p_vaddr;
    *ret = (struct module){ binary, bias, bias + low, bias + high, keeps_queues(binary) };
    return true;
}

static int search_order(const struct module *module, const char *executable)
{
    static const int order[] = {
        [OWNER_RECORDER] = 1, [OWNER_MPI] = 2, [OWNER_SYSTEM] = 3, [OWNER_PROGRAM] = 3
    };
    return module->binary->path == executable ? 0 : order[module->binary->owner];
}

static int compare_modules(const void *a, const void *b, void *executable)
{
    return search_order(a, executable) - search_order(b, executable);
}

void process_find_modules(struct process *process, struct binary_cache *cache)
{
    const char *executable = process->executable;
    struct module module = { 0 };
    for (size_t i = 0; i < process->maps->len; i++) {
        const struct mapping *code = &g_array_index(process->maps, struct mapping, i);
        if (!code->path || code->start < module.end)
            continue;
        struct binary *binary = maps_open_binary(cache, &process->memory, process->maps, code);
        if (!binary || !locate_module(binary, code, &module))
            continue;
        if (code->path == executable)
            executable = binary->path; /* another rank may have reached the same file by another name */
        g_array_append_val(process->modules, module);
    }
    g_array_sort_with_data(process->modules, compare_modules, (char *)executable);
    process->lookups = lookup_cache_get(cache, process->modules);
}

struct process *process_open_mappings(pid_t pid, GError **error)
{
    struct process *process = g_new(struct process, 1);
    *process = (struct process){ .pid = pid,
                                 .modules = g_array_new(FALSE, FALSE, sizeof(struct module)),
                                 .start_time = procfs_stat(pid).start_ticks,
                                 .memory_fd = -1 };
    if (!read_maps(process, error)) {
        process_free(process);
        return NULL;
    }
    g_autofree char *path = procfs_read_link(process->memory.tid, "exe");
    process->executable = maps_strip_deleted(path);
    return process;
}

struct process *process_open(struct binary_cache *cache, pid_t pid, GError **error)
{
    struct process *process = process_open_mappings(pid, error);
    if (process)
        process_find_modules(process, cache);
    return process;
}

bool process_is_different(const struct process *a, const struct process *b)
{
    return a->start_time && b->start_time && a->start_time != b->start_time;
}

bool process_is_unchanged(const struct process *process)
{
    char byte;
    uint64_t address =
        process->modules->len > 0 ? g_array_index(process->modules, struct module, 0).start : 0;
    if (pread(process->memory_fd, &byte, 1, (off_t)address) != 1 ||
        memory_read_some(&process->memory, address, &byte, 1) != 1)
        return false;
    return maps_headers_match(&process->memory, process->modules);
}

/* While the address space exists, a read returns a byte or an error, never 0. */
bool process_has_exited_or_execed(const struct process *process)
{
    char byte;
    return pread(process->memory_fd, &byte, 1, 0) == 0;
}

struct process *process_open_core(struct binary_cache *cache, const char *path, GError **error)
{
    struct core *core = core_open(path, error);
    if (!core)
        return NULL;
    struct process process = { .pid = core->pid,
                               .memory.core = core,
                               .maps = g_array_ref(core->maps),
                               .modules = g_array_new(FALSE, FALSE, sizeof(struct module)),
                               .memory_fd = -1 };
    struct module module = { 0 };
    FOR_EACH (const struct mapping, head, core->maps) {
        const struct mapping *code;
        struct binary *binary = head->start >= module.end ? core_open_binary(cache, core, head, &code) : NULL;
        if (binary && locate_module(binary, code, &module))
            g_array_append_val(process.modules, module);
    }
    g_array_sort_with_data(process.modules, compare_modules, (char *)core->executable);
    process.lookups = lookup_cache_get(cache, process.modules);
    return g_memdup2(&process, sizeof process);
}

const struct core *process_core(const struct process *process)
{
    return process->memory.core;
}

void process_free(struct process *process)
{
    g_clear_pointer(&process->memory.core, core_free);
    if (process->memory_fd >= 0)
        close(process->memory_fd);
    g_clear_pointer(&process->maps, g_array_unref);
    g_array_unref(process->modules);
    g_free(process);
}

pid_t process_pid(const struct process *process)
{
    return process->pid;
}

int process_memory_fd(const struct process *process)
{
    return process->memory_fd;
}

struct memory *process_memory(struct process *process)
{
    return &process->memory;
}

bool process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    bool is_read = memory_read(&process->memory, address, buffer, size);
    if (process->read_log)
        read_log_add(process->read_log, address, is_read ? buffer : NULL, size);
    return is_read;
}

uint64_t process_read_word(struct process *process, uint64_t address)
{
    uint64_t word;
    return process_read(process, address, &word, sizeof word) ? word : 0;
}

size_t process_read_scattered(struct process *process, const struct iovec *pieces, size_t count, void *buffer)
{
    size_t read_count = memory_read_scattered(&process->memory, pieces, count, buffer);
    const char *bytes = buffer;
    for (size_t i = 0; process->read_log && i < read_count; bytes += pieces[i++].iov_len)
        read_log_add(process->read_log, (uintptr_t)pieces[i].iov_base, bytes, pieces[i].iov_len);
    return read_count;
}

void process_begin_checked_reads(struct process *process)
{
    process->read_log = read_log_new();
}

bool process_end_checked_reads(struct process *process)
{
    bool is_same = process->read_log && read_log_verify(process->read_log, &process->memory);
    g_clear_pointer(&process->read_log, read_log_free);
    return is_same;
}

const struct module *process_modules(const struct process *process, size_t *count_ret)
{
    *count_ret = process->modules->len;
    return (const struct module *)process->modules->data;
}

bool process_find_symbol(struct process *process, const char *name, uint64_t *ret)
{
    uint64_t address;
    int module = lookup_cache_find_symbol(process->lookups, process->modules, name, &address);
    if (module >= 0)
        *ret = g_array_index(process->modules, struct module, module).bias + address;
    return module >= 0;
}

struct lookup_cache *process_lookup_cache(const struct process *process)
{
    return process->lookups;
}

bool process_has_recorder(struct process *process)
{
    uint64_t address;
    return process_find_symbol(process, "mpiwhy_state", &address);
}

struct code_address process_code_at(struct process *process, uint64_t address)
{
    for (size_t i = 0; i < process->modules->len; i++) {
        const struct module *module = &g_array_index(process->modules, struct module, i);
        if (address >= module->start && address < module->end)
            return (struct code_address){ module->binary, address - module->bias };
    }
    return (struct code_address){ NULL, address };
}

struct code_address process_call_site(struct process *process, uint64_t return_address)
{
    return process_code_at(process, return_address - 1);
}

static int compare_with_mapping(const void *key, const void *element)
{
    uint64_t address = *(const uint64_t *)key;
    const struct mapping *mapping = element;
    return address < mapping->start ? -1 : address >= mapping->end;
}

uint64_t process_mapping_end(const struct process *process, uint64_t address)
{
    const struct mapping *mapping =
        bsearch(&address, process->maps->data, process->maps->len, sizeof *mapping, compare_with_mapping);
    return mapping ? mapping->end : 0;
}
