#include "target/debug_file.h"

#include <glib.h>
#include <stdbool.h>

#define DEBUG_ROOT "/usr/lib/debug"

/* libdw would wait for ever to open a FIFO. */
static bool exists(const char *root, const char *directory, const char *name)
{
    g_autofree char *path = g_build_filename(root, directory, name, NULL);
    return g_file_test(path, G_FILE_TEST_IS_REGULAR);
}

static bool exists_by_build_id(const unsigned char *build_id, int length)
{
    g_autoptr(GString) name = g_string_new(NULL);
    for (int i = 0; i < length; i++)
        g_string_append_printf(name, i == 0 ? "%02x/" : "%02x", build_id[i]);
    return exists(DEBUG_ROOT, ".build-id", g_string_append(name, ".debug")->str);
}

static bool exists_apart(const char *directory, const char *name)
{
    bool found = exists(directory, ".debug", name) || exists(DEBUG_ROOT, "", name);
    for (const char *tail = directory; tail && !found; tail = strchr(tail + 1, '/'))
        found = exists(DEBUG_ROOT, tail, name);
    return found;
}

/* Whether any of the places where libdw looks by name has a file. */
static bool exists_by_name(const char *path, const char *link)
{
    g_autofree char *real = realpath(path, NULL);
    if (real && !g_str_equal(real, path) && exists_by_name(real, link))
        return true;
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *debug_name = link ? g_strdup(link) : g_strconcat(name, ".debug", NULL);
    return exists(directory, "", debug_name) || exists_apart(directory, debug_name) ||
           (!link && exists_apart(directory, name));
}

/* libdw asks a second time for the file in which dwz put what several binaries share. */
static bool has_dwarf_already(Dwfl_Module *module)
{
    Dwarf_Addr bias;
    dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
    return bias != (Dwarf_Addr)-1;
}

int debug_file_find(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word checksum, char **path_ret)
{
    const unsigned char *build_id;
    GElf_Addr address;
    int length = dwfl_module_build_id(module, &build_id, &address);
    /* Without a build-id or a debug link, libdw would take any file of a likely name, even a stale one. */
    if (!link && length <= 0)
        return -1;
    /* When it finds no file, libdw loads debuginfod's client even with no server to ask, and that pulls in
     * some 35 libraries. */
    const char *servers = g_getenv("DEBUGINFOD_URLS");
    bool may_exist = (servers && *servers) || has_dwarf_already(module) ||
                     (length > 0 && exists_by_build_id(build_id, length)) || exists_by_name(path, link);
    return may_exist
               ? dwfl_standard_find_debuginfo(module, user_data, name, base, path, link, checksum, path_ret)
               : -1;
}
