#include "target/binary_private.h"

#include "target/debug_file.h"
#include "target/debug_info.h"
#include "target/lookup_cache.h"
#include "target/symbol_index.h"

#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static guint hash_id(const void *id)
{
    return ((const struct file_id *)id)->inode;
}

static gboolean equal_ids(const void *a, const void *b)
{
    return memcmp(a, b, sizeof(struct file_id)) == 0;
}

static void binary_free(void *object)
{
    struct binary *binary = object;
    g_clear_pointer(&binary->symbols, symbol_index_free);
    g_clear_pointer(&binary->debug_symbols, symbol_index_free);
    g_clear_pointer(&binary->functions, g_array_unref);
    g_clear_pointer(&binary->function_names, g_hash_table_unref);
    g_clear_pointer(&binary->frame_rules, g_hash_table_unref);
    g_datalist_clear(&binary->attachments);
    g_clear_pointer(&binary->unit_ranges, g_array_unref);
    g_clear_pointer(&binary->locations, g_hash_table_unref);
    g_clear_pointer(&binary->type_names, g_hash_table_unref);
    g_clear_pointer(&binary->type_tags, g_hash_table_unref);
    g_clear_pointer(&binary->exported_symbols, symbol_index_free);
    dwarf_cfi_end(binary->cfi);
    dwfl_end(binary->dwfl);
    elf_end(binary->elf);
    if (binary->fd >= 0)
        close(binary->fd);
    g_free(binary->image);
    g_free(binary);
}

struct binary_cache *binary_cache_new(void)
{
    elf_version(EV_CURRENT);
    struct binary_cache *cache = g_new(struct binary_cache, 1);
    cache->binaries = g_hash_table_new_full(hash_id, equal_ids, NULL, binary_free);
    cache->lookups =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, lookup_cache_free);
    return cache;
}

void binary_cache_free(struct binary_cache *cache)
{
    g_hash_table_unref(cache->lookups);
    g_hash_table_unref(cache->binaries);
    g_free(cache);
}

static struct timespec modification_time(int fd)
{
    struct stat status;
    return fd >= 0 && fstat(fd, &status) == 0 ? status.st_mtim : (struct timespec){ 0 };
}

static gboolean is_overwritten(G_GNUC_UNUSED void *id, void *data, G_GNUC_UNUSED void *nothing)
{
    const struct binary *binary = data;
    struct timespec now = modification_time(binary->fd);
    return now.tv_sec != binary->modified.tv_sec || now.tv_nsec != binary->modified.tv_nsec;
}

bool binary_cache_is_stale(const struct binary_cache *cache)
{
    return g_hash_table_find(cache->binaries, is_overwritten, NULL);
}

struct binary *binary_cache_find(struct binary_cache *cache, struct file_id id)
{
    return g_hash_table_lookup(cache->binaries, &id);
}

static struct binary *add(struct binary_cache *cache, const char *path, struct binary parts)
{
    struct binary *binary = g_memdup2(&parts, sizeof parts);
    const Elf64_Ehdr *header = elf64_getehdr(binary->elf);
    if (!header || header->e_machine != EM_X86_64) {
        binary_free(binary);
        return NULL;
    }
    binary->path = g_intern_string(path);
    binary->modified = modification_time(binary->fd);
    binary_classify(binary);
    g_hash_table_insert(cache->binaries, &binary->id, binary);
    return binary;
}

struct binary *binary_cache_add_file(struct binary_cache *cache, struct file_id id, const char *path, int fd)
{
    return add(cache, path,
               (struct binary){ .id = id, .fd = fd, .elf = elf_begin(fd, ELF_C_READ_MMAP, NULL) });
}

struct binary *binary_cache_add_image(struct binary_cache *cache, struct file_id id, const char *path,
                                      void *image, size_t size)
{
    return add(cache, path,
               (struct binary){ .id = id, .fd = -1, .image = image, .elf = elf_memory(image, size) });
}

struct binary *binary_open(struct binary_cache *cache, const char *path)
{
    struct stat status;
    if (stat(path, &status) != 0 || !S_ISREG(status.st_mode))
        return NULL;
    struct file_id id = { status.st_dev, status.st_ino };
    struct binary *known = binary_cache_find(cache, id);
    int fd = known ? -1 : open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
    return fd >= 0 ? binary_cache_add_file(cache, id, path, fd) : known;
}

uint64_t binary_mtime_ns(const struct binary *binary)
{
    return binary->modified.tv_sec * UINT64_C(1000000000) + binary->modified.tv_nsec;
}

const char *binary_path(const struct binary *binary)
{
    return binary->path;
}

enum code_owner binary_owner(const struct binary *binary)
{
    return binary->owner;
}

GData **binary_attachments(struct binary *binary)
{
    return &binary->attachments;
}

const Elf64_Phdr *binary_segments(const struct binary *binary, size_t *count_ret)
{
    const Elf64_Phdr *segments = elf64_getphdr(binary->elf);
    if (!segments || elf_getphdrnum(binary->elf, count_ret) != 0)
        *count_ret = 0;
    return segments;
}

const char *binary_bytes_at(const struct binary *binary, uint64_t address, size_t size)
{
    size_t count, file_size;
    const Elf64_Phdr *segments = binary_segments(binary, &count);
    const char *file = elf_rawfile(binary->elf, &file_size);
    for (size_t i = 0; file && i < count; i++) {
        uint64_t inside = address - segments[i].p_vaddr, offset = segments[i].p_offset + inside;
        if (segments[i].p_type == PT_LOAD && inside < segments[i].p_filesz && offset < file_size &&
            size <= file_size - offset)
            return file + offset;
    }
    return NULL;
}

Dwarf *binary_dwarf(struct binary *binary)
{
    static const Dwfl_Callbacks callbacks = { .find_debuginfo = debug_file_find };
    if (binary->dwfl || binary->fd < 0)
        return binary->dwarf;
    binary->dwfl = dwfl_begin(&callbacks);
    int fd = fcntl(binary->fd, F_DUPFD_CLOEXEC, 0);
    if (fd < 0)
        return NULL;
    binary->module = dwfl_report_elf(binary->dwfl, binary->path, binary->path, fd, 0, true);
    dwfl_report_end(binary->dwfl, NULL, NULL);
    if (binary->module)
        binary->dwarf = dwfl_module_getdwarf(binary->module, &binary->dwarf_bias);
    else
        close(fd);
    return binary->dwarf;
}

Dwarf *binary_debug_info(struct binary *binary, uint64_t *bias_ret)
{
    Dwarf *dwarf = binary_dwarf(binary);
    *bias_ret = binary->dwarf_bias;
    return dwarf;
}

GHashTable *binary_table(struct binary *binary, const char *name, GDestroyNotify free_value)
{
    GHashTable *table = g_datalist_get_data(&binary->attachments, name);
    if (!table) {
        table = g_hash_table_new_full(NULL, NULL, NULL, free_value);
        g_datalist_set_data_full(&binary->attachments, name, table, (GDestroyNotify)g_hash_table_unref);
    }
    return table;
}
