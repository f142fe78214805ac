/* The input picks a real job, and is a cached layout by which to read it. No mutation would pass the
 * checksum, so that is added here. */
#include "mqd/layout_cache.h"
#include "tests/fuzz/cores.h"
#include "tests/fuzz/fuzz.h"

#include <inttypes.h>
#include <limits.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    if (size == 0)
        return 0;
    g_autofree char *text = g_strndup((const char *)data + 1, size - 1), *scratch = g_strdup(text);
    g_autofree char *file =
        g_strdup_printf("%schecksum %016" PRIx64 "\n", text, layout_key_hash(0, text, strlen(text)));
    g_autofree char *parsed = g_strdup(file);
    struct cached_layout entry;
    layout_cache_parse(scratch, &entry);
    char path[PATH_MAX];
    if (!layout_cache_parse(parsed, &entry) || !layout_cache_path(&entry.key, path, sizeof path))
        return 0;
    g_assert(g_file_set_contents_full(path, file, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
    SCOPED(snapshot) *scan = cores_inspect(data[0], COLLECT_ALL);
    unlink(path);
    run_all_reports(scan);
    return 0;
}
