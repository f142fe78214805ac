#include "learn/learner/self_memory.h"

#include "learn/learner/learner.h"

#include <dlfcn.h>
#include <errno.h>
#include <link.h>
#include <malloc.h>
#include <string.h>
#include <sys/uio.h>
#include <unistd.h>

enum { LOWEST_ADDRESS = 1 << 16, ADDRESS_BITS = 47, PAGE_BYTES = 4096, KNOWN_PAGES = 1 << 13 };

static struct page_status {
    uint64_t number;
    unsigned generation;
    bool readable;
} pages[KNOWN_PAGES];
static unsigned generation;
static struct address_range library_code, library_data;

void self_load(const char *path)
{
    if (!dlopen(path, RTLD_LAZY | RTLD_GLOBAL))
        fail("%s", dlerror());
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

void *self_required_symbol(const char *name)
{
    void *symbol = self_symbol(name);
    if (!symbol)
        fail("the library has no %s", name);
    return symbol;
}

static bool kernel_can_read(uint64_t address)
{
    char byte;
    return process_vm_readv(getpid(), &(struct iovec){ &byte, 1 }, 1, &(struct iovec){ (void *)address, 1 },
                            1, 0) == 1;
}

/* A search follows a few hundred thousand pointers, so the kernel is asked only once about each page. */
static bool is_readable(uint64_t address)
{
    if (address < LOWEST_ADDRESS || address >> ADDRESS_BITS)
        return false;
    uint64_t number = address / PAGE_BYTES;
    struct page_status *page = &pages[record_hash(number) % KNOWN_PAGES];
    if (page->number != number || page->generation != generation)
        *page = (struct page_status){ number, generation, kernel_can_read(address) };
    return page->readable;
}

void self_invalidate_pages(void)
{
    generation++;
}

static bool read_memory(uint64_t address, void *buffer, size_t size)
{
    for (uint64_t page = address; page - address < size; page = (page | (PAGE_BYTES - 1)) + 1)
        if (!is_readable(page))
            return false;
    return memcpy(buffer, (const void *)address, size);
}

/* Most of a library's globals point at its functions, and following those would page in all of its code. */
uint64_t peek(uint64_t address, size_t size)
{
    uint64_t number = 0;
    return !range_contains(library_code, address) && read_memory(address, &number, size) ? number : 0;
}

static int find_segments(struct dl_phdr_info *library, size_t size, void *anchor)
{
    (void)size;
    for (size_t i = 0; i < library->dlpi_phnum; i++) {
        const Elf64_Phdr *segment = &library->dlpi_phdr[i];
        struct address_range range = { library->dlpi_addr + segment->p_vaddr, segment->p_memsz };
        uint64_t padding = -range.start % sizeof(uint64_t);
        if (segment->p_type != PT_LOAD)
            continue;
        if (range_contains(range, (uint64_t)anchor))
            library_code = range;
        else if (library_code.size && (segment->p_flags & PF_W) && range.size > library_data.size + padding)
            library_data = (struct address_range){ range.start + padding, range.size - padding };
    }
    return library_code.size > 0;
}

struct address_range self_library_data(void)
{
    return library_data;
}

/* Like any executable, the learner has its own copies of the libc variables that it uses, such as
 * __environ. */
static int find_symbol(mqs_image *image, char *name, mqs_taddr_t *ret)
{
    (void)image;
    *ret = (mqs_taddr_t)(name[0] == '_' ? dlsym(RTLD_DEFAULT, name) : self_symbol(name));
    return *ret ? mqs_ok : mqs_no_information;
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

static const mqs_image_callbacks image_callbacks = { .mqs_find_symbol_fp = find_symbol,
                                                     .mqs_find_type_fp = find_type };
static const mqs_process_callbacks process_callbacks = { .mqs_fetch_data_fp = fetch_data };

const struct debuggee self = { .process_callbacks = &process_callbacks, .image_callbacks = &image_callbacks };

void self_init(void)
{
    dl_iterate_phdr(find_segments, self_symbol(MPI_ANCHOR));
    /* Freeing must not take away a page that is known to be readable. */
    mallopt(M_MMAP_MAX, 0);
    mallopt(M_TRIM_THRESHOLD, -1);
    if (!kernel_can_read((uint64_t)&generation))
        fail("cannot read its own memory: %s", strerror(errno));
}
