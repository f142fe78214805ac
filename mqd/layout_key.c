#include "mqd/layout_key.h"

#include "mqd/sources/ompi.h"

#include <fnmatch.h>
#include <link.h>
#include <string.h>

enum { FIRST_PAGE_BYTES = 4096, UNWIND_INDEX_BYTES = 1 << 15 };
enum { MAX_VARIABLES = 1 << 16, VARIABLE_BYTES = 1 << 14 };

void layout_key_list_anchors(const char *ret[MAX_ANCHORS])
{
    FOR_EACH_SOURCE (source)
        if (source->anchor)
            *ret++ = source->anchor;
    *ret++ = MPI_ANCHOR;
    FOR_EACH_SOURCE (source)
        if (source->pml_component)
            *ret++ = source->pml_component;
    *ret = NULL;
}

static const char *const settings[] = { "MPIR_CVAR_*", "MPICH_*", (OMPI_PML_SETTING "*"), NULL };

/* These settings change no layout. They differ between ranks, act only at build time, or would make the
 * learner wait, miss a protocol or a path, take the job's ports or overwrite its files. */
static const char *const irrelevant[] = { "*_HOSTNAME=*",      "*_PORT_RANGE=*",
                                          "*DEBUG_HOLD=*",     "UCX_LOG_*",
                                          "UCX_STATS_*",       "UCX_PROFILE_*",
                                          "UCX_MEMTRACK_*",    "UCX_VFS_*",
                                          "UCX_RNDV_THRESH=*", "*_EAGER_MAX_MSG_SIZE=*",
                                          "*_VCIS=*",          "UCX_HANDLE_ERRORS=*",
                                          "MPICH_DBG*",        "MPICH_[CF][C79]*",
                                          "MPICH_CXX*",        "UCX_TLS=*",
                                          "UCX_NET_DEVICES=*", "UCX_MEM_*",
                                          "*_IFACE=*",         "MPI*_NO*LOCAL=*",
                                          "MPI*_CLIQUES=*",    NULL };

static bool matches_any(const char *const *patterns, const char *variable)
{
    while (*patterns && fnmatch(*patterns, variable, 0) != 0)
        patterns++;
    return *patterns;
}

bool layout_key_is_setting(const char *variable)
{
    bool is_setting = matches_any(settings, variable);
    FOR_EACH_SOURCE (source)
        is_setting |= source->settings && fnmatch(source->settings, variable, 0) == 0;
    return is_setting && !matches_any(irrelevant, variable);
}

uint64_t layout_key_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t done = 0; done < size; done += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, (const char *)bytes + done, size - done < sizeof word ? size - done : sizeof word);
        hash = record_hash(hash ^ word);
    }
    return record_hash(hash + size);
}

bool layout_key_visit_environment(const struct debuggee *debuggee,
                                  void (*visit)(const char *variable, void *data), void *data)
{
    struct scan scan = { .debuggee = debuggee };
    uint64_t address;
    if (!debuggee_symbol(debuggee, "__environ", &address))
        return false;
    uint64_t array = scan_number(&scan, address, sizeof array), text;
    for (size_t i = 0; array && (text = scan_number(&scan, array + i * sizeof text, sizeof text)); i++) {
        char variable[VARIABLE_BYTES];
        if (!debuggee_read_string(debuggee, text, variable, sizeof variable) || i == MAX_VARIABLES)
            return false;
        if (strncmp(variable, OMPI_PML_SETTING, strlen(OMPI_PML_SETTING)) != 0)
            visit(variable, data);
    }
    /* Open MPI may have taken its pml from a file or from the hardware, so its choice is what counts. */
    const struct queue_source *selected = ompi_selected_pml(debuggee);
    if (selected)
        visit(selected->pml_setting, data);
    return !scan.damaged;
}

static void add_setting(const char *variable, void *sum)
{
    if (layout_key_is_setting(variable))
        *(uint64_t *)sum += layout_key_hash(0, variable, strlen(variable));
}

/* The interface gives a DLL no list of libraries, so this reads the dynamic loader's list for debuggers. */
static uint64_t library_base(struct scan *scan, uint64_t address)
{
    uint64_t rendezvous, base = 0;
    if (!debuggee_symbol(scan->debuggee, "_r_debug", &rendezvous))
        return 0;
    struct list_guard guard = { 0 };
    uint64_t map = scan_number(scan, rendezvous + offsetof(struct r_debug, r_map), sizeof map);
    while (map && scan_step(scan, &guard, map)) {
        uint64_t start = scan_number(scan, map + offsetof(struct link_map, l_addr), sizeof start);
        if (start <= address && start > base)
            base = start;
        map = scan_number(scan, map + offsetof(struct link_map, l_next), sizeof map);
    }
    return scan->damaged ? 0 : base;
}

union first_page {
    Elf64_Ehdr header;
    char bytes[FIRST_PAGE_BYTES];
};

static bool read_first_page(const struct debuggee *debuggee, uint64_t base, union first_page *ret)
{
    return base && debuggee_read(debuggee, base, ret, sizeof *ret) && memcmp(ret, ELFMAG, SELFMAG) == 0 &&
           ret->header.e_phoff <= sizeof *ret &&
           ret->header.e_phnum * sizeof(Elf64_Phdr) <= sizeof *ret - ret->header.e_phoff;
}

static Elf64_Phdr segment_at(const union first_page *page, size_t index)
{
    Elf64_Phdr segment;
    memcpy(&segment, page->bytes + page->header.e_phoff + index * sizeof segment, sizeof segment);
    return segment;
}

static bool has_offset(const union first_page *page, uint64_t offset)
{
    for (size_t i = 0; page->header.e_type == ET_DYN && i < page->header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(page, i);
        if (segment.p_type == PT_LOAD && offset - segment.p_vaddr < segment.p_memsz)
            return true;
    }
    return false;
}

/* Returns the base of the library that has the address, or 0. The loader's list is scattered over the heap,
 * and slow to read. So this first tries `*offset`, where the address lay in the previous rank's library. */
static uint64_t find_library(struct scan *scan, uint64_t address, _Atomic uint64_t *offset,
                             union first_page *page_ret)
{
    uint64_t base = address - *offset;
    if (base % FIRST_PAGE_BYTES == 0 && read_first_page(scan->debuggee, base, page_ret) &&
        has_offset(page_ret, address - base))
        return base;
    base = library_base(scan, address);
    *offset = address - base;
    return read_first_page(scan->debuggee, base, page_ret) ? base : 0;
}

/* The first page has the size of every segment, and the build id if there is one. The index of the
 * unwind tables has the address of every function, so its end moves with any change to the code. */
static bool hash_library(struct scan *scan, uint64_t address, _Atomic uint64_t *offset, uint64_t *hash)
{
    union first_page page;
    uint64_t base = find_library(scan, address, offset, &page);
    if (!base)
        return false;
    *hash = layout_key_hash(*hash, &page, sizeof page);
    for (size_t i = 0; i < page.header.e_phnum; i++) {
        Elf64_Phdr segment = segment_at(&page, i);
        if (segment.p_type != PT_GNU_EH_FRAME)
            continue;
        char end[UNWIND_INDEX_BYTES];
        size_t size = segment.p_memsz < sizeof end ? segment.p_memsz : sizeof end;
        if (!debuggee_read(scan->debuggee, base + segment.p_vaddr + segment.p_memsz - size, end, size))
            return false;
        *hash = layout_key_hash(*hash, end, size);
    }
    return true;
}

bool layout_key_compute(const struct debuggee *debuggee, struct layout_key *ret)
{
    struct layout_key key = { .libraries = LAYOUT_VERSION };
    for (enum layout_item item = NO_ITEM + 1; item < LAYOUT_ITEM_COUNT; item++)
        key.libraries =
            layout_key_hash(key.libraries, layout_item_name(item), strlen(layout_item_name(item)));
    struct scan scan = { .debuggee = debuggee };
    const char *anchors[MAX_ANCHORS];
    layout_key_list_anchors(anchors);
    static _Atomic uint64_t offsets[MAX_ANCHORS];
    for (size_t i = 0; anchors[i]; i++) {
        uint64_t address;
        if (debuggee_symbol(debuggee, anchors[i], &address) &&
            !hash_library(&scan, address, &offsets[i], &key.libraries))
            return false;
    }
    if (!layout_key_visit_environment(debuggee, add_setting, &key.settings))
        return false;
    *ret = key;
    return true;
}
