#include "learn/learner/mpich.h"

#include <stdio.h>
#include <string.h>

enum { VERSION_BYTES = 8192, SMALLEST_OBJECT = 32, LARGEST_OBJECT = 16384 };
enum { ALLOCATOR_BYTES = 64 };

static uintptr_t int_type;

static void prepare(void)
{
    static const struct mpi_constants own_abi = { 0x44000000, 0x44000001, 0x4c00010d, -2, -1 };
    static const struct mpi_constants standard_abi = { 0x101, 0x102, 0x247, -1, -2 };
    bool standard = !self_symbol("MPIR_Dup_fn");
    mpi = standard ? standard_abi : own_abi;
    int_type = standard ? 0x209 : 0x4c000405;
}

static uint32_t handle_at(uint64_t object)
{
    return peek(object, sizeof(uint32_t));
}

/* If an array of objects with handles from `first` starts here, returns their size. Otherwise returns 0. */
static uint64_t array_stride(uint64_t array, uint32_t first)
{
    for (uint64_t size = SMALLEST_OBJECT; size < LARGEST_OBJECT && handle_at(array) == first; size += WORD)
        if (handle_at(array + size) == first + 1 && handle_at(array + 2 * size) == first + 2)
            return size;
    return 0;
}

/* The offset of a word with this value, or 0. */
static uint64_t find_word(uint64_t start, uint64_t size, uint64_t value)
{
    struct scan *scan = scan_self();
    for (uint64_t offset = 0; offset < size && !scan->damaged; offset += WORD)
        if (scan_number(scan, start + offset, WORD) == value)
            return offset;
    return 0;
}

bool learn_mpich_pool(const struct mpich_pool *pool)
{
    uint32_t first = mpich_handle(MPICH_DIRECT, pool->kind, 0);
    struct offset_search direct = search_globals();
    SEARCH_KEEP(&direct, array_stride(at, first));
    /* An object may hold a second copy of its handle. */
    uint64_t starts[2];
    size_t count = search_end(&direct, starts, 2);
    if (count != 1 && (count != 2 || starts[1] - starts[0] >= array_stride(starts[0], first)))
        return false;
    learn_value(pool->direct, starts[0]);
    learn_value(pool->size, array_stride(value_of(pool->direct), first));
    struct offset_search indirect = search_globals();
    SEARCH_KEEP(&indirect, !range_contains(self_library_data(), peek_word(at))); /* it is on the heap */
    SEARCH_KEEP(&indirect, array_stride(peek_word(peek_word(at)),
                                        mpich_handle(MPICH_INDIRECT, pool->kind, 0)) == value_of(pool->size));
    if (indirect.count > 1) /* the allocator also points at the static array, unless it skips a part of it */
        SEARCH_KEEP(&indirect, find_word(at, ALLOCATOR_BYTES, value_of(pool->direct)));
    return learn_if_unique(pool->indirect, &indirect);
}

uint64_t mpich_object_of(const struct mpich_pool *pool, uintptr_t handle)
{
    return handle > UINT32_MAX ? handle : mpich_object(scan_self(), pool, handle);
}

uint64_t mpich_comm_of(const struct test_comm *comm)
{
    return comm->handle == mpi.world ? value_of(MPICH_BUILTIN_COMMS)
                                     : mpich_object_of(&mpich_comms, comm->handle);
}

static void learn_datatypes(const struct test_pattern *pattern)
{
    if (!learn_mpich_pool(&mpich_datatypes))
        return;
    struct offset_search bytes = search_words(value_of(MPICH_DATATYPES_SIZE));
    FOR_EACH_OPERATION (pattern, operation)
        if (operation->strided && operation->datatype)
            search_value(&bytes, mpich_object_of(&mpich_datatypes, operation->datatype), operation->bytes);
    /* In the pattern's types, the counts of elements and of blocks equal the size. In this type they
     * differ. */
    enum { BLOCKS = 37 };
    uintptr_t type = 0;
    CALL_MPI(Type_vector, BLOCKS, 1, 2, int_type, &type);
    search_value(&bytes, mpich_object_of(&mpich_datatypes, type), BLOCKS * sizeof(int));
    learn_if_unique(MPICH_DATATYPE_BYTES, &bytes);
}

/* The address table has the number of ranks among its first ints, and then one large entry for each rank. */
static bool fits_addresses(uint64_t table, const uint64_t *endpoints)
{
    enum { LAST = TEST_RANKS - 1, HEAD_BYTES = 64, ENTRY_BYTES = 1 << 16 };
    bool has_count = false;
    for (uint64_t offset = 0; offset <= WORD; offset += sizeof(int))
        has_count |= peek(table + offset, sizeof(int)) == TEST_RANKS;
    if (!has_count)
        return false;
    uint64_t before = find_word(table, TEST_RANKS * ENTRY_BYTES, endpoints[LAST - 1]);
    uint64_t size = before ? find_word(table + before, ENTRY_BYTES, endpoints[LAST]) : 0;
    uint64_t first = before - (LAST - 1) * size;
    if (!size || first >= HEAD_BYTES)
        return false;
    learn_value(CH4_FIRST_ENDPOINT, first);
    learn_value(CH4_ADDRESS_SIZE, size);
    return true;
}

static void learn_ucx_pointers(const struct test_pattern *pattern, uint64_t worker)
{
    struct offset_search root = search_globals(), addresses = search_globals();
    search_value(&root, 0, worker);
    learn_unique(CH4_UCX_WORKER, &root);
    uint64_t endpoints[TEST_RANKS] = { 0 };
    FOR_EACH_OPERATION (pattern, operation)
        if (operation->posted.endpoint)
            endpoints[operation->peer] = operation->posted.endpoint;
    SEARCH_KEEP(&addresses, fits_addresses(peek_word(at), endpoints));
    /* Some versions keep a second pointer to the same table. */
    uint64_t pointers[2];
    size_t count = search_end(&addresses, pointers, 2);
    if (count == 1 || (count == 2 && peek_word(pointers[0]) == peek_word(pointers[1])))
        learn_value(CH4_ADDRESSES, pointers[0]);
}

static void learn(const struct test_pattern *pattern)
{
    static char version[VERSION_BYTES];
    int length;
    CALL_MPI(Get_library_version, version, &length);
    const char *line = strstr(version, "Device:");
    char device[4];
    bool ch3 = line && sscanf(line, "Device: %3s", device) == 1 && strcmp(device, "ch3") == 0;
    learn_mpich_comms(pattern, ch3);
    learn_datatypes(pattern);
    learn_mpich_requests(pattern, ch3);
    uint64_t worker = learn_ucx(pattern);
    if (worker)
        learn_ucx_pointers(pattern, worker);
}

const struct family_learner mpich_learner = { &mpich_family, TEST_RANKS, prepare, learn };
