#include "target/core_binaries.h"

#include "mqd/record.h"

#include <fcntl.h>
#include <gelf.h>
#include <sys/stat.h>
#include <unistd.h>

/* Cores keep this much of each binary, so that it can be recognised. */
union first_page {
    Elf64_Ehdr header;
    char bytes[CORE_PAGE_BYTES];
};

/* A core records no inodes, so its binaries are cached under these made-up devices and a hash. */
#define DEVICE_OF_FILES UINT64_MAX
#define DEVICE_OF_IMAGES (UINT64_MAX - 1)

static struct file_id id_of(uint64_t device, const char *path, const union first_page *page)
{
    g_autoptr(GBytes) bytes = g_bytes_new_static(page, sizeof *page);
    return (struct file_id){ device, record_hash((uintptr_t)path) ^ g_bytes_hash(bytes) };
}

/* Makes a binary from the headers in the core, which are enough to locate it. The vDSO is there in full. */
static struct binary *open_image(struct binary_cache *cache, const struct core *core,
                                 const struct mapping *head, const union first_page *page)
{
    const char *path = maps_strip_deleted(head->path);
    struct file_id id = id_of(DEVICE_OF_IMAGES, path, page);
    struct binary *known = binary_cache_find(cache, id);
    if (known)
        return known;
    bool is_vdso = path[0] != '/';
    size_t size = is_vdso ? CLAMP(head->end - head->start, sizeof *page, CORE_MAX_VDSO_BYTES) : sizeof *page;
    Elf64_Ehdr *image = g_malloc0(size);
    core_read_some(core, head->start, image, size);
    if (!is_vdso)
        image->e_shoff = image->e_shnum = image->e_shstrndx = 0;
    return binary_cache_add_image(cache, id, path, image, size);
}

static bool has_build_id(const struct binary *image)
{
    size_t count;
    const Elf64_Phdr *segments = binary_segments(image, &count);
    for (const Elf64_Phdr *segment = segments; segment < segments + count; segment++) {
        Elf_Data *notes =
            segment->p_type != PT_NOTE
                ? NULL
                : elf_getdata_rawchunk(image->elf, (int64_t)segment->p_offset, segment->p_filesz, ELF_T_NHDR);
        GElf_Nhdr note;
        for (size_t next = 0, name, contents; (next = gelf_getnote(notes, next, &note, &name, &contents));)
            if (note.n_type == NT_GNU_BUILD_ID)
                return true;
    }
    return false;
}

static bool is_later(struct timespec a, struct timespec b)
{
    return a.tv_sec != b.tv_sec ? a.tv_sec > b.tv_sec : a.tv_nsec > b.tv_nsec;
}

/* Without a build id, two builds that differ only in their lines can begin alike. Then the file must not have
 * been touched since it was mapped. */
static struct binary *open_file(struct binary_cache *cache, const struct core *core,
                                const struct mapping *head, const struct binary *image,
                                const union first_page *page)
{
    struct stat status;
    if (stat(image->path, &status) != 0 || !S_ISREG(status.st_mode) ||
        (!has_build_id(image) && (head->path != image->path || is_later(status.st_ctim, core->written))))
        return NULL;
    struct file_id id = id_of(DEVICE_OF_FILES, image->path, page);
    struct binary *known = binary_cache_find(cache, id);
    int fd = known ? -1 : open(image->path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return known;
    union first_page on_disk = { 0 };
    if (pread(fd, &on_disk, sizeof on_disk, 0) > 0 && memcmp(on_disk.bytes, page->bytes, sizeof *page) == 0)
        return binary_cache_add_file(cache, id, image->path, fd);
    close(fd);
    return NULL;
}

/* NULL for a file that is mapped as mere data, in one piece. */
static const struct mapping *find_code(const struct core *core, const struct mapping *head,
                                       const struct binary *image, uint64_t *bias_ret)
{
    size_t count;
    const Elf64_Phdr *segments = binary_segments(image, &count), *text = NULL;
    for (size_t i = count; i-- > 0;) {
        if (segments[i].p_type != PT_LOAD)
            continue;
        *bias_ret = head->start + segments[i].p_offset - segments[i].p_vaddr;
        text = segments[i].p_flags & PF_X ? &segments[i] : text;
    }
    const struct mapping *end = (const struct mapping *)core->maps->data + core->maps->len;
    bool in_pieces = head->path[0] != '/' || (head + 1 < end && head[1].path == head->path);
    for (const struct mapping *part = head; text && in_pieces && part < end && part->path == head->path;
         part++) {
        uint64_t within = *bias_ret + text->p_vaddr - part->start;
        if (within < part->end - part->start && part->offset + within == text->p_offset)
            return part;
    }
    return NULL;
}

/* Writable segments are left out, or a variable's initial value would be taken for its last one. */
static void add_read_only_segments(struct core *core, const struct binary *binary, uint64_t bias)
{
    size_t count, length = 0;
    const Elf64_Phdr *segments = binary_segments(binary, &count);
    const char *bytes = elf_rawfile(binary->elf, &length);
    for (const Elf64_Phdr *segment = segments; bytes && segment < segments + count; segment++)
        if (segment->p_type == PT_LOAD && !(segment->p_flags & PF_W) && segment->p_offset < length)
            core_add_extent(core->constant,
                            (struct core_extent){ bias + segment->p_vaddr,
                                                  MIN(segment->p_filesz, length - segment->p_offset),
                                                  bytes + segment->p_offset });
}

struct binary *core_open_binary(struct binary_cache *cache, struct core *core, const struct mapping *head,
                                const struct mapping **code_ret)
{
    union first_page page;
    if (head->offset != 0 || core_read_some(core, head->start, &page, sizeof page) != sizeof page ||
        memcmp(page.bytes, ELFMAG, SELFMAG) != 0)
        return NULL;
    uint64_t bias = 0;
    struct binary *image = open_image(cache, core, head, &page);
    *code_ret = image ? find_code(core, head, image, &bias) : NULL;
    if (!*code_ret || image->path[0] != '/')
        return *code_ret ? image : NULL;
    struct binary *file = open_file(cache, core, head, image, &page);
    if (file) {
        add_read_only_segments(core, file, bias);
    } else if (!core->unread_reason) {
        g_autofree char *unread_reason = g_strdup_printf(
            "%s is missing or has changed since the core was written, so its code has no names or lines",
            image->path);
        core->unread_reason = g_intern_string(unread_reason);
    }
    return file ?: image;
}
