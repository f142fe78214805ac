#include "learn/probe/self.h"

#include "learn/probe/probe.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <link.h>
#include <string.h>
#include <unistd.h>

enum { LOWEST_ADDRESS = 1 << 16 };

static int memory = -1;
static uint64_t data_start, data_end;

void self_load(const char *path)
{
    if (!dlopen(path, RTLD_LAZY | RTLD_GLOBAL))
        give_up("%s", dlerror());
}

/* Plug-ins are often loaded privately, so the global scope is not enough. */
void *self_symbol(const char *name)
{
    void *symbol = dlsym(RTLD_NEXT, name);
    for (const struct link_map *map = _r_debug.r_map->l_next; map && !symbol; map = map->l_next) {
        void *library = dlopen(map->l_name, RTLD_LAZY | RTLD_NOLOAD);
        if (library) {
            symbol = dlsym(library, name);
            dlclose(library);
        }
    }
    return symbol;
}

static bool read_memory(uint64_t address, void *buffer, size_t size)
{
    if (address >= data_start && address < data_end && size <= data_end - address)
        return memcpy(buffer, (const void *)address, size);
    return address >= LOWEST_ADDRESS && pread(memory, buffer, size, (off_t)address) == (ssize_t)size;
}

uint64_t peek(uint64_t address, size_t size)
{
    uint64_t number = 0;
    return read_memory(address, &number, size) ? number : 0;
}

static int find_data(struct dl_phdr_info *library, size_t size, void *anchor)
{
    (void)size;
    bool has_anchor = false;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &library->dlpi_phdr[i];
        uint64_t start = library->dlpi_addr + segment->p_vaddr;
        has_anchor |= segment->p_type == PT_LOAD && (uint64_t)anchor - start < segment->p_memsz;
        if (has_anchor && segment->p_type == PT_LOAD && (segment->p_flags & PF_W) &&
            segment->p_memsz > data_end - data_start) {
            data_start = (start + 7) & ~(uint64_t)7;
            data_end = start + segment->p_memsz;
        }
    }
    return has_anchor;
}

void self_library_data(uint64_t *start_ret, uint64_t *end_ret)
{
    if (!data_end)
        dl_iterate_phdr(find_data, self_symbol(MPI_ANCHOR));
    *start_ret = data_start;
    *end_ret = data_end;
}

/* The learner holds the copies of libc's variables that it uses, as any executable does. */
static int find_symbol(mqs_image *image, char *name, mqs_taddr_t *ret)
{
    (void)image;
    *ret = (mqs_taddr_t)(name[0] == '_' ? dlsym(RTLD_DEFAULT, name) : self_symbol(name));
    return *ret ? mqs_ok : mqs_no_information;
}

static int find_function(mqs_image *image, char *name, mqs_lang_code language, mqs_taddr_t *ret)
{
    (void)language;
    return find_symbol(image, name, ret);
}

static mqs_type *find_type(mqs_image *image, char *name, mqs_lang_code language)
{
    (void)image, (void)name, (void)language;
    return NULL;
}

static int fetch_data(mqs_process *process, mqs_taddr_t address, int size, void *buffer)
{
    (void)process;
    return read_memory(address, buffer, size) ? mqs_ok : mqs_no_information;
}

static const mqs_image_callbacks image_callbacks = {
    .mqs_find_function_fp = find_function,
    .mqs_find_symbol_fp = find_symbol,
    .mqs_find_type_fp = find_type,
};
static const mqs_process_callbacks process_callbacks = { .mqs_fetch_data_fp = fetch_data };

const struct target self = { .process_callbacks = &process_callbacks, .image_callbacks = &image_callbacks };

void self_open(void)
{
    memory = open("/proc/self/mem", O_RDONLY | O_CLOEXEC);
    if (memory < 0)
        give_up("cannot open /proc/self/mem: %s", strerror(errno));
}
