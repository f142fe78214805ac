#include "mqd/layout_cache.h"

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
enum { CHECKSUM_LINE_LENGTH = sizeof "checksum 0123456789abcdef\n" - 1, MAX_LINE_BYTES = 64 };

_Static_assert((LAYOUT_ITEM_COUNT + 4) * MAX_LINE_BYTES + CACHE_REASON_BYTES < CACHE_FILE_BYTES, "items fit");

bool layout_cache_path(const struct layout_key *key, char *buffer, size_t size)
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

void layout_cache_format(const struct cached_layout *entry, char text[CACHE_FILE_BYTES])
{
    char *end = text;
    end += sprintf(end, "libraries %#" PRIx64 "\n", entry->key.libraries);
    end += sprintf(end, "settings %#" PRIx64 "\n", entry->key.settings);
    if (entry->failure[0])
        end += sprintf(end, "expires %" PRId64 "\nfailure %.*s\n", entry->expires,
                       (int)strcspn(entry->failure, "\n"), entry->failure);
    for (enum layout_item item = NO_ITEM + 1; item < LAYOUT_ITEM_COUNT; item++)
        if (entry->layout.known[item])
            end +=
                sprintf(end, "%s %" PRId64 "\n", layout_item_name(item), (int64_t)entry->layout.value[item]);
    sprintf(end, CHECKSUM_LINE, layout_key_hash(0, text, end - text));
}

/* Items are written in order, so the search for each name starts after the `latest` one. */
static bool parse_line(char *line, enum layout_item *latest, struct cached_layout *entry)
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
        while (++*latest < LAYOUT_ITEM_COUNT && strcmp(name, layout_item_name(*latest)) != 0)
            continue;
        if (*latest == LAYOUT_ITEM_COUNT)
            return false;
        layout_set(&entry->layout, *latest, number);
    }
    return true;
}

bool layout_cache_parse(char *text, struct cached_layout *ret)
{
    size_t length = strlen(text);
    if (length <= CHECKSUM_LINE_LENGTH)
        return false;
    length -= CHECKSUM_LINE_LENGTH;
    char checksum[CHECKSUM_LINE_LENGTH + 1];
    snprintf(checksum, sizeof checksum, CHECKSUM_LINE, layout_key_hash(0, text, length));
    if (strcmp(text + length, checksum) != 0)
        return false;
    text[length - 1] = '\0';
    *ret = (struct cached_layout){ 0 };
    enum layout_item latest = NO_ITEM;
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

bool layout_cache_load(const struct layout_key *key, struct cached_layout *ret)
{
    char path[PATH_MAX], text[CACHE_FILE_BYTES];
    return layout_cache_path(key, path, sizeof path) && read_own_file(path, text) &&
           layout_cache_parse(text, ret) && memcmp(&ret->key, key, sizeof *key) == 0 &&
           (!ret->failure[0] || time(NULL) < ret->expires);
}
