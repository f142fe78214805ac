#include "target/consistent_read.h"

#include "mqd/record.h"

#include <glib.h>
#include <sys/mman.h>

enum { MAX_READS = 1 << 22 };

struct read_log {
    size_t count;
    struct logged_read {
        uint64_t address, size, hash;
    } reads[MAX_READS];
};

struct read_log *read_log_new(void)
{
    void *log = mmap(NULL, sizeof(struct read_log), PROT_READ | PROT_WRITE,
                     MAP_SHARED | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
    return log == MAP_FAILED ? NULL : log;
}

void read_log_free(struct read_log *log)
{
    munmap(log, sizeof *log);
}

static uint64_t hash_of(const char *bytes, size_t size)
{
    uint64_t hash = bytes != NULL;
    for (size_t at = 0; bytes && at < size; at += sizeof hash) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, MIN(sizeof word, size - at));
        hash = record_hash(hash ^ word);
    }
    return hash;
}

void read_log_add(struct read_log *log, uint64_t address, const void *bytes, size_t size)
{
    if (log->count < MAX_READS)
        log->reads[log->count++] = (struct logged_read){ address, size, hash_of(bytes, size) };
}

bool read_log_verify(const struct read_log *log, struct memory *memory)
{
    bool is_same = log->count < MAX_READS;
    memory_set_caching(memory, true);
    for (const struct logged_read *read = log->reads; is_same && read < log->reads + log->count; read++) {
        g_autofree char *bytes = g_try_malloc(MAX(read->size, 1));
        is_same = bytes && hash_of(memory_read(memory, read->address, bytes, read->size) ? bytes : NULL,
                                   read->size) == read->hash;
    }
    memory_set_caching(memory, false);
    return is_same;
}
