#include "target/core.h"

#include "common/error.h"
#include "common/foreach.h"
#include "target/core_notes.h"

#include <errno.h>
#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

enum { MAX_ENVIRONMENT_BYTES = 8 << 20, MAX_SEGMENTS = 1 << 22, MAX_NOTE_BYTES = 256 << 20 };

static const char cut_off[] = "is cut off";

bool core_is_core_file(const char *path)
{
    int fd = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    if (fd < 0)
        return false;
    /* A file that ends within its header is judged by the part that it has. */
    Elf64_Ehdr header = { .e_ident = ELFMAG, .e_type = ET_CORE };
    bool is_core = read(fd, &header, sizeof header) > 0 && memcmp(header.e_ident, ELFMAG, SELFMAG) == 0 &&
                   header.e_type == ET_CORE;
    close(fd);
    return is_core;
}

static guint first_after(const GArray *extents, uint64_t address)
{
    guint low = 0, high = extents->len;
    while (low < high) {
        guint middle = (low + high) / 2;
        if (g_array_index(extents, struct core_extent, middle).start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

void core_add_extent(GArray *extents, struct core_extent extent)
{
    if (extent.size > 0)
        g_array_insert_val(extents, first_after(extents, extent.start), extent);
}

static const struct core_extent *extent_at(const GArray *extents, uint64_t address)
{
    guint after = first_after(extents, address);
    const struct core_extent *extent =
        after > 0 ? &g_array_index(extents, struct core_extent, after - 1) : NULL;
    return extent && address - extent->start < extent->size ? extent : NULL;
}

size_t core_read_some(const struct core *core, uint64_t address, void *buffer, size_t size)
{
    size_t done = 0;
    while (done < size) {
        uint64_t at = address + done;
        const struct core_extent *extent = extent_at(core->dumped, at) ?: extent_at(core->constant, at);
        if (!extent)
            break;
        size_t count = MIN(size - done, extent->size - (at - extent->start));
        memcpy((char *)buffer + done, extent->bytes + (at - extent->start), count);
        done += count;
    }
    return done;
}

static int compare_extents(const void *left, const void *right)
{
    uint64_t a = ((const struct core_extent *)left)->start, b = ((const struct core_extent *)right)->start;
    return (a > b) - (a < b);
}

/* Returns why the segments cannot be read, or NULL. `complete_ret` is false for a truncated file. */
static const char *read_segments(struct core *core, Elf *elf, struct core_auxv *auxv, bool *complete_ret)
{
    const char *contents = g_mapped_file_get_contents(core->file);
    size_t length = g_mapped_file_get_length(core->file), count = 0;
    if (elf_getphdrnum(elf, &count) != 0 || count == 0)
        return cut_off;
    if (count > MAX_SEGMENTS)
        return "has more than 4194304 segments, which is the limit";
    *complete_ret = true;
    bool has_notes = false; /* the kernel and gcore write one segment of them */
    for (size_t i = 0; i < count; i++) {
        GElf_Phdr segment;
        if (!gelf_getphdr(elf, (int)i, &segment))
            return cut_off;
        size_t offset = MIN(segment.p_offset, length), size = MIN(segment.p_filesz, length - offset);
        *complete_ret &= size == segment.p_filesz;
        if (segment.p_type == PT_LOAD && size > 0)
            g_array_append_vals(core->dumped,
                                &(struct core_extent){ segment.p_vaddr, size, contents + offset }, 1);
        if (segment.p_type != PT_NOTE || size < segment.p_filesz || has_notes)
            continue;
        if (size > MAX_NOTE_BYTES)
            return "has more than 256 MB of notes, which is the limit";
        core_notes_read(core, elf_getdata_rawchunk(elf, (int64_t)offset, size, ELF_T_NHDR), auxv);
        has_notes = true;
    }
    g_array_sort(core->dumped, compare_extents);
    return NULL;
}

/* The kernel puts the arguments and then the environment between AT_RANDOM and AT_EXECFN. Going backwards
 * lets a variable win over an argument that looks like one. */
static bool read_environment(struct core *core, const struct core_auxv *auxv)
{
    uint64_t size = auxv->program_name - auxv->random_bytes;
    if (size == 0 || size > MAX_ENVIRONMENT_BYTES)
        return false;
    g_autoptr(GArray) bytes = g_array_set_size(g_array_new(TRUE, TRUE, 1), size);
    char *strings = bytes->data;
    if (core_read_some(core, auxv->random_bytes, strings, size) != size)
        return false;
    g_autoptr(GStrvBuilder) variables = g_strv_builder_new();
    for (size_t i = size; i > 0; i--)
        if (strings[i - 1] == '\0' && strchr(strings + i, '='))
            g_strv_builder_add(variables, strings + i);
    core->environment = g_strv_builder_end(variables);
    return true;
}

static void name_mappings(struct core *core, const struct core_auxv *auxv)
{
    FOR_EACH (const struct mapping, mapping, core->maps)
        if (auxv->entry >= mapping->start && auxv->entry < mapping->end)
            core->executable = maps_strip_deleted(mapping->path);
    const struct core_extent *vdso = extent_at(core->dumped, auxv->vdso);
    if (!vdso || vdso->size > CORE_MAX_VDSO_BYTES)
        return;
    struct mapping mapping = { vdso->start, vdso->start + vdso->size,
                               .path = g_intern_static_string("[vdso]") };
    guint place = 0;
    while (place < core->maps->len && g_array_index(core->maps, struct mapping, place).start < mapping.start)
        place++;
    g_array_insert_val(core->maps, place, mapping);
}

/* Returns why the core cannot be used, or NULL. */
static const char *read_core(struct core *core)
{
    if (g_mapped_file_get_length(core->file) < sizeof(Elf64_Ehdr))
        return cut_off;
    Elf *elf = elf_memory(g_mapped_file_get_contents(core->file), g_mapped_file_get_length(core->file));
    const Elf64_Ehdr *header = elf64_getehdr(elf);
    struct core_auxv auxv = { 0 };
    bool is_complete = false;
    const char *problem = header && header->e_machine == EM_X86_64
                              ? read_segments(core, elf, &auxv, &is_complete)
                              : "is not the core of an x86-64 process";
    elf_end(elf);
    if (problem)
        return problem;
    if (core->pid <= 0 || core->threads->len == 0 || !read_environment(core, &auxv))
        return is_complete ? "lacks the process's threads or its stack" : cut_off;
    name_mappings(core, &auxv);
    g_autofree char *unread_reason =
        is_complete ? NULL : g_strdup_printf("its core %s is cut off", core->path);
    core->unread_reason = g_intern_string(unread_reason);
    return NULL;
}

static bool load(struct core *core, GError **error)
{
    struct stat status;
    if (stat(core->path, &status) != 0 || access(core->path, R_OK) != 0) {
        g_set_error(error, MPIWHY_ERROR, ERROR_DENIED, "%s cannot be read: %s", core->path,
                    g_strerror(errno));
        return false;
    }
    core->file_owner = status.st_uid;
    core->written = status.st_mtim;
    const char *problem = core_is_core_file(core->path) ? NULL
                          : status.st_size == 0         ? "is empty"
                                                        : "is not a core";
    if (!problem) {
        core->file = g_mapped_file_new(core->path, FALSE, error);
        if (!core->file)
            return false;
        problem = read_core(core);
    }
    if (problem)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s %s", core->path, problem);
    return !problem;
}

struct core *core_open(const char *path, GError **error)
{
    struct core *core = g_new(struct core, 1);
    *core = (struct core){ .path = g_intern_string(path),
                           .threads = g_array_new(FALSE, FALSE, sizeof(struct core_thread)),
                           .maps = g_array_new(FALSE, FALSE, sizeof(struct mapping)),
                           .dumped = g_array_new(FALSE, FALSE, sizeof(struct core_extent)),
                           .constant = g_array_new(FALSE, FALSE, sizeof(struct core_extent)) };
    if (load(core, error))
        return core;
    core_free(core);
    return NULL;
}

void core_free(struct core *core)
{
    g_strfreev(core->environment);
    g_array_unref(core->threads);
    g_array_unref(core->maps);
    g_array_unref(core->dumped);
    g_array_unref(core->constant);
    g_clear_pointer(&core->file, g_mapped_file_unref);
    g_free(core);
}
