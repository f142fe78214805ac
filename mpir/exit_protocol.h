/*
 * The format of the last record of a rank that has exited. The starter owns a memfd, and each rank on its
 * node that has the recorder appends to it once: a header, the rows of each table in the order of
 * mqd/record.h, the call paths of mpir/path_protocol.h, and strings.
 *
 * The rows are as in the recorder, with three changes. A `context` is an index, and a `call` is an offset
 * into the strings. A call site has the offset of its binary's path in the bits above EXIT_SITE_BITS, and the
 * address within that file below. Offset 0 means none.
 */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

/* The value is "PID.FD.UNIQUE", which is also the name of the memfd. In a list, only the first counts. */
#define EXIT_RECORDS_VARIABLE "MPIWHY_EXIT_RECORDS"

enum { EXIT_RECORD_MAX_BYTES = 1 << 20, EXIT_FILE_MAX_BYTES = 64 << 20 };
enum { EXIT_ANCESTORS = 12, EXIT_TABLES = 6, EXIT_SITE_BITS = 40, EXIT_PATH_BYTES = 64 };

struct exit_ancestor {
    int64_t pid;
    uint64_t start_ticks;
    char name[16];
};

struct exit_header {
    uint64_t size; /* with the header; a multiple of 8 */
    uint64_t checksum; /* of all that follows it */
    uint64_t version; /* RECORD_VERSION */
    uint64_t world; /* exit_hash_world() */
    struct exit_ancestor ancestors[EXIT_ANCESTORS]; /* from the parent up */
    struct {
        uint32_t count, row_size;
    } tables[EXIT_TABLES]; /* each is padded to a multiple of 8 bytes */
    uint64_t path_bytes;
};

static inline size_t exit_padded(size_t size)
{
    return (size + 7) & ~(size_t)7;
}

static inline uint64_t exit_hash(uint64_t hash, const void *bytes, size_t size)
{
    for (size_t i = 0; i < size; i++)
        hash = (hash ^ ((const unsigned char *)bytes)[i]) * 0x100000001b3U;
    return hash;
}

static inline uint64_t exit_checksum(const struct exit_header *header)
{
    return exit_hash(1, &header->version, header->size - 2 * sizeof(uint64_t));
}

/* Distinguishes the worlds that one daemon starts, by a rank's initial environment. */
static inline uint64_t exit_hash_world(char *const *environment)
{
    static const char *const names[] = { "PMIX_NAMESPACE=", "PMI_SPAWNED=", "PMI_JOBID=", "PMI_SIZE=" };
    uint64_t hash = 0;
    for (; *environment; environment++)
        for (size_t i = 0; i < sizeof names / sizeof *names; i++)
            if (strncmp(*environment, names[i], strlen(names[i])) == 0)
                hash += exit_hash(1, *environment, strlen(*environment));
    return hash;
}

/* Gives the path of the file that the variable names. On another node, or once the starter has exited, that
 * path leads to another file or to none, and this returns false. */
static inline bool exit_find_file(const char *value, char path_ret[EXIT_PATH_BYTES])
{
    int pid_length = (int)strspn(value, "0123456789"), length = (int)strcspn(value, ":");
    if (value[pid_length] != '.')
        return false;
    const char *descriptor = value + pid_length + 1;
    snprintf(path_ret, EXIT_PATH_BYTES, "/proc/%.*s/fd/%.*s", pid_length, value,
             (int)strspn(descriptor, "0123456789"), descriptor);
    char expected[128], found[sizeof expected] = "";
    snprintf(expected, sizeof expected, "/memfd:%.*s (deleted)", length, value);
    return readlink(path_ret, found, sizeof found - 1) > 0 && strcmp(found, expected) == 0;
}
