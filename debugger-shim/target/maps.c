#include "target/maps.h"

#include "target/process.h"

#include <fcntl.h>
#include <stdio.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <sys/uio.h>
#include <unistd.h>

enum { MAPS_BUFFER_BYTES = 8192, HEAD_BYTES = 1024, HEADS_AT_ONCE = 64, MAX_IMAGE_BYTES = 256 << 20 };

const char *maps_strip_deleted(const char *path)
{
    bool deleted = path && g_str_has_suffix(path, " (deleted)");
    g_autofree char *plain = deleted ? g_strndup(path, strrchr(path, ' ') - path) : NULL;
    return g_intern_string(plain ?: path);
}

/* Advances past the number and the character after it. With strtoull, parsing would cost as much as reading.
 */
static uint64_t take_number(char **at, int base)
{
    uint64_t number = 0;
    for (char digit; g_ascii_isxdigit(digit = *(*at)++);)
        number = number * base + (digit <= '9' ? digit - '0' : digit - 'a' + 10);
    return number;
}

/* "START-END PERMISSIONS OFFSET MAJOR:MINOR INODE PATH" */
static struct mapping parse_mapping(char *at)
{
    struct mapping mapping = { .start = take_number(&at, 16) };
    mapping.end = take_number(&at, 16);
    mapping.executable = at[2] == 'x';
    at += strlen("rwxp ");
    mapping.offset = take_number(&at, 16);
    unsigned major = take_number(&at, 16);
    unsigned minor = take_number(&at, 16);
    mapping.file = (struct file_id){ makedev(major, minor), take_number(&at, 10) };
    if (!mapping.executable)
        return mapping;
    at += strspn(at, " ");
    at[strcspn(at, "\n")] = '\0';
    if (at[0] == '/' || g_str_equal(at, "[vdso]"))
        mapping.path = maps_strip_deleted(at);
    return mapping;
}

GArray *maps_read(pid_t tid)
{
    char path[32];
    snprintf(path, sizeof path, "/proc/%d/maps", tid);
    FILE *file = fopen(path, "re");
    if (!file)
        return NULL;
    char buffer[MAPS_BUFFER_BYTES];
    setvbuf(file, buffer, _IOFBF, sizeof buffer);
    GArray *maps = g_array_new(FALSE, FALSE, sizeof(struct mapping));
    char *line = NULL;
    for (size_t room = 0; getline(&line, &room, file) > 0 && strchr(line, '\n');) {
        struct mapping mapping = parse_mapping(line);
        g_array_append_val(maps, mapping);
    }
    free(line);
    fclose(file);
    return maps;
}

static bool same_file(const struct mapping *a, const struct mapping *b)
{
    return a->file.device == b->file.device && a->file.inode == b->file.inode;
}

/* The mapping of the start of the file that `code` maps. */
static const struct mapping *find_head(const GArray *maps, const struct mapping *code)
{
    for (size_t i = code - (const struct mapping *)maps->data + 1; i-- > 0;) {
        const struct mapping *mapping = &g_array_index(maps, struct mapping, i);
        if (mapping->offset == 0 && same_file(mapping, code))
            return mapping;
    }
    return NULL;
}

/* Btrfs and overlayfs report one device in maps and another in stat, so then the contents are compared. */
static int open_if_mapped(const char *path, struct file_id id, const char head[HEAD_BYTES])
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return -1;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    if (fd < 0)
        return -1;
    char bytes[HEAD_BYTES];
    if (fstat(fd, &status) == 0 && status.st_ino == id.inode &&
        (status.st_dev == id.device ||
         (pread(fd, bytes, HEAD_BYTES, 0) == HEAD_BYTES && memcmp(bytes, head, HEAD_BYTES) == 0)))
        return fd;
    close(fd);
    return -1;
}

static int open_mapped_file(pid_t tid, const struct mapping *code, const char head[HEAD_BYTES])
{
    g_autofree char *in_its_root = g_strdup_printf("/proc/%d/root%s", tid, code->path);
    g_autofree char *executable = g_strdup_printf("/proc/%d/exe", tid);
    g_autofree char *for_root_only =
        g_strdup_printf("/proc/%d/map_files/%lx-%lx", tid, code->start, code->end);
    const char *const paths[] = { in_its_root, code->path, executable, for_root_only };
    int fd = -1;
    for (size_t i = 0; fd < 0 && i < G_N_ELEMENTS(paths); i++)
        fd = open_if_mapped(paths[i], code->file, head);
    return fd;
}

/* For a file that cannot be opened: its mapped parts are enough to unwind through it. The vDSO is mapped in
 * full, with its symbols. */
static struct binary *copy_image(struct binary_cache *cache, const struct memory *memory,
                                 const struct mapping *head, const struct mapping *code, const GArray *maps)
{
    const struct mapping *end = (const struct mapping *)maps->data + maps->len;
    g_autoptr(GByteArray) image = g_byte_array_new();
    for (const struct mapping *part = head; part < end && same_file(part, head); part++) {
        size_t have = image->len, size = part->offset + (part->end - part->start);
        if (size > MAX_IMAGE_BYTES || (part > head && (part->offset == 0 || !head->file.inode)))
            break;
        if (size <= have)
            continue;
        g_byte_array_set_size(image, size);
        memset(image->data + have, 0, size - have);
        size_t from = MAX(have, part->offset);
        memory_read_some(memory, part->start + from - part->offset, image->data + from, size - from);
    }
    size_t size = image->len;
    if (size < sizeof(Elf64_Ehdr))
        return NULL;
    Elf64_Ehdr *header = (Elf64_Ehdr *)g_byte_array_steal(image, NULL);
    if (code->file.inode)
        header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
    return binary_cache_add_image(cache, code->file, code->path, header, size);
}

struct binary *maps_open_binary(struct binary_cache *cache, const struct memory *memory, const GArray *maps,
                                const struct mapping *code)
{
    struct binary *known = binary_cache_find(cache, code->file);
    if (known)
        return known;
    const struct mapping *head = find_head(maps, code);
    char bytes[HEAD_BYTES];
    if (!head || memory_read_some(memory, head->start, bytes, HEAD_BYTES) != HEAD_BYTES ||
        memcmp(bytes, ELFMAG, SELFMAG) != 0)
        return NULL;
    int fd = code->file.inode ? open_mapped_file(memory->tid, code, bytes) : -1;
    return fd >= 0 ? binary_cache_add_file(cache, code->file, code->path, fd)
                   : copy_image(cache, memory, head, code, maps);
}

/* The first module is the executable, which stays. One call reads many others. */
bool maps_headers_match(const struct memory *memory, const GArray *modules)
{
    struct iovec remote[HEADS_AT_ONCE];
    const char *files[HEADS_AT_ONCE];
    char heads[HEADS_AT_ONCE][HEAD_BYTES];
    for (guint next = 1; next < modules->len;) {
        size_t count = 0, size;
        for (; next < modules->len && count < HEADS_AT_ONCE; next++) {
            const struct module *module = &g_array_index(modules, struct module, next);
            files[count] = elf_rawfile(module->binary->elf, &size);
            if (module->binary->owner == OWNER_PROGRAM && files[count] && size >= HEAD_BYTES)
                remote[count++] = (struct iovec){ (void *)module->start, HEAD_BYTES };
        }
        struct iovec local = { heads, count * HEAD_BYTES };
        if (process_vm_readv(memory->tid, &local, 1, remote, count, 0) != (ssize_t)local.iov_len)
            return false;
        /* An image that was copied from memory has a header of our making. */
        for (size_t i = 0, skipped = sizeof(Elf64_Ehdr); i < count; i++)
            if (memcmp(heads[i] + skipped, files[i] + skipped, HEAD_BYTES - skipped) != 0)
                return false;
    }
    return true;
}
