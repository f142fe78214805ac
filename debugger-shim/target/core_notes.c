#include "target/core_notes.h"

#include <gelf.h>
#include <sys/procfs.h>

/* A note's contents need not be aligned, so they are copied out. */
static bool take(const char **at, const char *end, void *ret, size_t size)
{
    if ((size_t)(end - *at) < size)
        return false;
    memcpy(ret, *at, size);
    *at += size;
    return true;
}

static void read_process(struct core *core, const char *at, const char *end)
{
    struct elf_prpsinfo info;
    if (!take(&at, end, &info, sizeof info))
        return;
    core->pid = info.pr_pid;
    core->parent_pid = info.pr_ppid;
    core->uid = info.pr_uid;
}

static void read_thread(struct core *core, const char *at, const char *end)
{
    struct elf_prstatus status;
    struct user_regs_struct all;
    if (!take(&at, end, &status, sizeof status) || status.pr_pid <= 0)
        return;
    memcpy(&all, status.pr_reg, sizeof all);
    struct core_thread thread = { status.pr_pid, registers_from_kernel(&all), all.fs_base,
                                  status.pr_sighold };
    g_array_append_val(core->threads, thread);
}

static void read_auxv(struct core_auxv *auxv, const char *at, const char *end)
{
    for (Elf64_auxv_t item; take(&at, end, &item, sizeof item);) {
        if (item.a_type == AT_ENTRY)
            auxv->entry = item.a_un.a_val;
        else if (item.a_type == AT_SYSINFO_EHDR)
            auxv->vdso = item.a_un.a_val;
        else if (item.a_type == AT_RANDOM)
            auxv->random_bytes = item.a_un.a_val;
        else if (item.a_type == AT_EXECFN)
            auxv->program_name = item.a_un.a_val;
    }
}

/* A count and a page size, then the ranges, then their paths. */
static void read_files(struct core *core, const char *at, const char *end)
{
    uint64_t count, page_bytes;
    struct {
        uint64_t start, end, pages;
    } range;
    if (!take(&at, end, &count, sizeof count) || !take(&at, end, &page_bytes, sizeof page_bytes) ||
        count > (size_t)(end - at) / sizeof range)
        return;
    const char *path = at + count * sizeof range;
    for (; count > 0 && memchr(path, '\0', end - path) && take(&at, end, &range, sizeof range); count--) {
        struct mapping mapping = { range.start, range.end, range.pages * page_bytes,
                                   .path = g_intern_string(path) };
        g_array_append_val(core->maps, mapping);
        path += strlen(path) + 1;
    }
}

static int main_thread_first(const void *left, const void *right, void *pid)
{
    return (((const struct core_thread *)right)->tid == *(pid_t *)pid) -
           (((const struct core_thread *)left)->tid == *(pid_t *)pid);
}

void core_notes_read(struct core *core, Elf_Data *notes, struct core_auxv *auxv)
{
    GElf_Nhdr note;
    for (size_t next = 0, name, contents; (next = gelf_getnote(notes, next, &note, &name, &contents));) {
        const char *bytes = notes->d_buf, *at = bytes + contents, *end = at + note.n_descsz;
        if (note.n_namesz != sizeof "CORE" || memcmp(bytes + name, "CORE", sizeof "CORE") != 0)
            continue;
        if (note.n_type == NT_PRPSINFO)
            read_process(core, at, end);
        else if (note.n_type == NT_PRSTATUS)
            read_thread(core, at, end);
        else if (note.n_type == NT_AUXV)
            read_auxv(auxv, at, end);
        else if (note.n_type == NT_FILE)
            read_files(core, at, end);
    }
    g_array_sort_with_data(core->threads, main_thread_first, &core->pid);
}
