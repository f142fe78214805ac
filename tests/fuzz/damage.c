#include "tests/fuzz/damage.h"

#include "target/process.h"

#include <string.h>

enum { WORD = 4, NEARBY_WORDS = 8, LONGEST_NOTED_READ = 4096 };
enum damage_kind { SETS_WORD, SETS_TWO_WORDS, ADDS_TO_BYTE, POINTS_ELSEWHERE, UNMAPS, DAMAGE_KINDS };

struct damage {
    uint16_t spot, other_spot;
    uint8_t kind, format_on;
    uint8_t value[8];
};

/* An address at which the undamaged job has nonzero data, or at which a read began. */
struct spot {
    const struct process *process;
    uint64_t address;
};

static GArray *noted;
static const GArray *job_spots;
static struct damage *damages, *damages_end;

bool __real_process_read(struct process *process, uint64_t address, void *buffer, size_t size);

static void note_read(const struct process *process, uint64_t address, const char *bytes, size_t size)
{
    for (size_t at = 0; at + WORD <= MIN(size, LONGEST_NOTED_READ); at += WORD)
        if (at == 0 || memcmp(bytes + at, "\0\0\0", WORD) != 0)
            g_array_append_vals(noted, &(struct spot){ process, address + at }, 1);
}

static const struct spot *spot_at(size_t number)
{
    return &g_array_index(job_spots, struct spot, number * job_spots->len / (UINT16_MAX + 1));
}

static bool apply(const struct damage *damage, uint64_t offset, uint8_t *buffer, size_t size)
{
    enum damage_kind kind = damage->kind % DAMAGE_KINDS;
    const void *value =
        kind == POINTS_ELSEWHERE ? (const void *)&spot_at(damage->other_spot)->address : damage->value;
    if (kind == ADDS_TO_BYTE)
        buffer[offset] += damage->value[0];
    else
        memcpy(buffer + offset, value, MIN(size - offset, kind == SETS_WORD ? WORD : 2 * WORD));
    return kind != UNMAPS;
}

/* The linker substitutes this for process_read(). */
bool __wrap_process_read(struct process *process, uint64_t address, void *buffer, size_t size)
{
    if (!__real_process_read(process, address, buffer, size))
        return false;
    if (noted)
        note_read(process, address, buffer, size);
    for (const struct damage *damage = damages; damage < damages_end; damage++) {
        const struct spot *spot = spot_at(damage->spot);
        uint64_t offset = spot->address + damage->format_on % NEARBY_WORDS * WORD - address;
        if (spot->process == process && offset < size && !apply(damage, offset, buffer, size))
            return false;
    }
    return true;
}

/* The real one calls process_read() within its own file, where the linker substitutes nothing. */
uint64_t __wrap_process_read_word(struct process *process, uint64_t address)
{
    uint64_t word;
    return __wrap_process_read(process, address, &word, sizeof word) ? word : 0;
}

void damage_begin_noting(void)
{
    noted = g_array_new(FALSE, FALSE, sizeof(struct spot));
}

GArray *damage_end_noting(void)
{
    return g_steal_pointer(&noted);
}

void damage_begin(const GArray *spots, const uint8_t *input, size_t size)
{
    job_spots = spots;
    damages = g_memdup2(input, size);
    damages_end = damages + size / sizeof *damages;
}

void damage_end(void)
{
    g_free(damages);
    damages = damages_end = NULL;
}
