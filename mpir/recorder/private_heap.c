#include "mpir/recorder/private_heap.h"

#include "mpir/recorder/compiler.h"

#include <pthread.h>
#include <string.h>
#include <sys/mman.h>

/* A small block is cut from a region, and is reused only for the same size. A large one has its own
 * mapping. */
enum { BLOCK_STEP = 32, LARGE_BLOCK_BYTES = 16 << 10, REGION_BYTES = 128 << 10 };

struct heap_block {
    size_t bytes;
    struct heap_block *next_free;
};

static pthread_mutex_t heap_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct heap_block *free_blocks[LARGE_BLOCK_BYTES / BLOCK_STEP];
static char *region;
static size_t region_bytes_left;

static void *map_zeroes(size_t bytes)
{
    void *mapping = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    return mapping == MAP_FAILED ? NULL : mapping;
}

static struct heap_block *take_small_block(size_t bytes)
{
    struct heap_block *block = free_blocks[bytes / BLOCK_STEP];
    if (block) {
        free_blocks[bytes / BLOCK_STEP] = block->next_free;
        return memset(block, 0, bytes);
    }
    if (region_bytes_left < bytes) {
        region = map_zeroes(REGION_BYTES);
        region_bytes_left = region ? REGION_BYTES : 0;
    }
    if (!region)
        return NULL;
    region_bytes_left -= bytes;
    return (struct heap_block *)(region + region_bytes_left);
}

NOINLINE void *private_heap_alloc(size_t bytes)
{
    bytes = (sizeof(struct heap_block) + bytes + BLOCK_STEP - 1) / BLOCK_STEP * BLOCK_STEP;
    struct heap_block *block;
    if (bytes >= LARGE_BLOCK_BYTES) {
        block = map_zeroes(bytes);
    } else {
        pthread_mutex_lock(&heap_mutex);
        block = take_small_block(bytes);
        pthread_mutex_unlock(&heap_mutex);
    }
    if (!block)
        return NULL;
    block->bytes = bytes;
    return block + 1;
}

void *private_heap_alloc_returnable(size_t bytes)
{
    return private_heap_alloc(bytes > LARGE_BLOCK_BYTES ? bytes : LARGE_BLOCK_BYTES);
}

NOINLINE void private_heap_free(void *memory)
{
    if (!memory)
        return;
    struct heap_block *block = (struct heap_block *)memory - 1;
    if (block->bytes >= LARGE_BLOCK_BYTES) {
        munmap(block, block->bytes);
        return;
    }
    pthread_mutex_lock(&heap_mutex);
    block->next_free = free_blocks[block->bytes / BLOCK_STEP];
    free_blocks[block->bytes / BLOCK_STEP] = block;
    pthread_mutex_unlock(&heap_mutex);
}

void private_heap_reset_after_fork(void)
{
    pthread_mutex_init(&heap_mutex, NULL);
}
