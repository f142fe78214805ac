#include "target/compile_unit.h"

#include "common/timed_file.h"
#include "target/debug_info.h"

#include <dwarf.h>

enum { LARGEST_FILE = 16 << 20 };

static const char *producer_of(Dwarf_Die function)
{
    Dwarf_Die unit;
    Dwarf_Attribute attribute;
    return dwarf_formstring(dwarf_attr(dwarf_diecu(&function, &unit, NULL, NULL), DW_AT_producer, &attribute))
               ?: "";
}

bool compile_unit_is_by(Dwarf_Die function, const char *compiler)
{
    return g_str_has_prefix(producer_of(function), compiler);
}

/* gcc lists its options, unless it was told not to. clang describes calls only when it optimizes. */
bool compile_unit_is_unoptimized(Dwarf_Die function)
{
    const char *producer = producer_of(function), *level = g_strrstr(producer, " -O");
    if (level || strstr(producer, " -g"))
        return !level || level[strlen(" -O")] == '0';
    return !g_str_has_prefix(producer, "GNU") && !dwarf_hasattr(&function, DW_AT_call_all_calls) &&
           !dwarf_hasattr(&function, DW_AT_GNU_all_call_sites);
}

static GPtrArray *read_lines(const struct binary *binary, const char *path)
{
    GPtrArray *lines = g_ptr_array_new_with_free_func(g_free);
    struct stat status;
    g_autoptr(GString) text = *path == '/' ? timed_file_read_end(path, LARGEST_FILE, &status) : NULL;
    if (!text || status.st_size > LARGEST_FILE || timed_file_changed_ns(&status) > binary_mtime_ns(binary))
        return lines;
    for (char *rest = text->str, *line; (line = strsep(&rest, "\n"));)
        g_ptr_array_add(lines, g_strdup(line));
    return lines;
}

const GPtrArray *compile_unit_source(struct binary *binary, const char *path)
{
    GHashTable *files = binary_table(binary, "sources", (GDestroyNotify)g_ptr_array_unref);
    path = g_intern_string(path ?: "");
    if (!g_hash_table_contains(files, path))
        g_hash_table_insert(files, (void *)path, read_lines(binary, path));
    const GPtrArray *lines = g_hash_table_lookup(files, path);
    return lines->len > 0 ? lines : NULL;
}
