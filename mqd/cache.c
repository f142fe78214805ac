#include "mqd/cache.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define CHECKSUM_LINE "checksum %016" PRIx64 "\n"
enum { CHECKSUM_LINE_LENGTH = sizeof "checksum 0123456789abcdef\n" - 1, LONGEST_FACT_LINE = 64 };

_Static_assert((FACT_COUNT + 4) * LONGEST_FACT_LINE + CACHE_REASON_BYTES < CACHE_FILE_BYTES, "facts fit");

bool cache_path(const struct cache_key *key, char *buffer, size_t size)
{
    const char *root = getenv("XDG_CACHE_HOME"), *below = "";
    if (!root || root[0] != '/') {
        root = getenv("HOME");
        below = "/.cache";
    }
    return root && root[0] == '/' &&
           (size_t)snprintf(buffer, size, "%s%s/mpiwhy/%016" PRIx64 "-%016" PRIx64 ".layout", root, below,
                            key->libraries, key->settings) < size;
}

void cache_format(const struct cache_entry *entry, char text[CACHE_FILE_BYTES])
{
    char *end = text;
    end += sprintf(end, "libraries %#" PRIx64 "\n", entry->key.libraries);
    end += sprintf(end, "settings %#" PRIx64 "\n", entry->key.settings);
    if (entry->failure[0])
        end += sprintf(end, "expires %" PRId64 "\nfailure %.*s\n", entry->expires,
                       (int)strcspn(entry->failure, "\n"), entry->failure);
    for (enum fact fact = NO_FACT + 1; fact < FACT_COUNT; fact++)
        if (entry->layout.known[fact])
            end += sprintf(end, "%s %" PRId64 "\n", fact_name(fact), (int64_t)entry->layout.value[fact]);
    sprintf(end, CHECKSUM_LINE, key_hash(0, text, end - text));
}

/* Facts are written in order, so the search for each goes on from the `latest`. */
static bool parse_line(char *line, enum fact *latest, struct cache_entry *entry)
{
    const char *name = strsep(&line, " ");
    if (!line)
        return false;
    uint64_t number = strtoull(line, NULL, 0);
    if (strcmp(name, "failure") == 0) {
        snprintf(entry->failure, sizeof entry->failure, "%s", line);
    } else if (strcmp(name, "expires") == 0) {
        entry->expires = (int64_t)number;
    } else if (strcmp(name, "libraries") == 0) {
        entry->key.libraries = number;
    } else if (strcmp(name, "settings") == 0) {
        entry->key.settings = number;
    } else {
        while (++*latest < FACT_COUNT && strcmp(name, fact_name(*latest)) != 0)
            continue;
        if (*latest == FACT_COUNT)
            return false;
        layout_set(&entry->layout, *latest, number);
    }
    return true;
}

bool cache_parse(char *text, struct cache_entry *ret)
{
    size_t length = strlen(text);
    if (length <= CHECKSUM_LINE_LENGTH)
        return false;
    length -= CHECKSUM_LINE_LENGTH;
    char checksum[CHECKSUM_LINE_LENGTH + 1];
    snprintf(checksum, sizeof checksum, CHECKSUM_LINE, key_hash(0, text, length));
    if (strcmp(text + length, checksum) != 0)
        return false;
    text[length - 1] = '\0';
    *ret = (struct cache_entry){ 0 };
    enum fact latest = NO_FACT;
    for (char *line; (line = strsep(&text, "\n"));)
        if (!parse_line(line, &latest, ret))
            return false;
    return true;
}

static bool read_own_file(const char *path, char text[CACHE_FILE_BYTES])
{
    int file = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (file < 0)
        return false;
    struct stat status;
    bool own = fstat(file, &status) == 0 && S_ISREG(status.st_mode) &&
               (status.st_uid == geteuid() || status.st_uid == 0);
    ssize_t length = own ? read(file, text, CACHE_FILE_BYTES - 1) : -1;
    close(file);
    if (length >= 0)
        text[length] = '\0';
    return length >= 0;
}

bool cache_load(const struct cache_key *key, struct cache_entry *ret)
{
    char path[PATH_MAX], text[CACHE_FILE_BYTES];
    return cache_path(key, path, sizeof path) && read_own_file(path, text) && cache_parse(text, ret) &&
           memcmp(&ret->key, key, sizeof *key) == 0 && (!ret->failure[0] || time(NULL) < ret->expires);
}
