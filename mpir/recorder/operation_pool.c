#include "mpir/recorder/operation_pool.h"

#include "mpir/recorder/private_heap.h"

enum { MAX_OPERATIONS = 1 << 20, SHELVES = 512, MAX_SPARES = 2 * SHELVES };

static struct operation *shelves[SHELVES]; /* each a stack, through `sibling` */
static size_t allocated_count;
static int room_for_spares = MAX_SPARES;

struct operation **spares_shelf(uint64_t site, uint32_t variant)
{
    return &shelves[(((uint32_t)site * 0x61c88647U >> 16) + variant) % SHELVES];
}

struct operation *spares_take_top(struct operation **shelf)
{
    struct operation *operation = *shelf;
    *shelf = operation->sibling;
    room_for_spares++;
    return operation;
}

/* Other shelves are raided only when they are well stocked, so the search is short. */
COLD static struct operation *find_elsewhere(void)
{
    static size_t raided;
    int spare_count = MAX_SPARES - room_for_spares;
    if (spare_count >= SHELVES || (spare_count > 0 && allocated_count == MAX_OPERATIONS)) {
        while (!shelves[raided])
            raided = (raided + 1) % SHELVES;
        return spares_take_top(&shelves[raided]);
    }
    struct operation *operation =
        allocated_count < MAX_OPERATIONS ? private_heap_alloc(sizeof *operation) : NULL;
    allocated_count += operation != NULL;
    return operation;
}

struct operation *spares_take(struct operation **shelf)
{
    struct operation *operation = *shelf ? spares_take_top(shelf) : find_elsewhere();
    if (operation)
        operation->shelf = shelf;
    return operation;
}

COLD static void free_operation(struct operation *operation)
{
    private_heap_free(operation);
    room_for_spares++;
    allocated_count--;
}

void spares_put_back(struct operation *operation)
{
    if (--room_for_spares < 0) {
        free_operation(operation);
        return;
    }
    operation->sibling = *operation->shelf;
    *operation->shelf = operation;
}
