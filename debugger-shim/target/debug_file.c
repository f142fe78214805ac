#include "target/debug_file.h"

#include <glib.h>
#include <stdbool.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* What libdw's search by name would meet. */
struct candidates {
    bool has_any;
    bool has_special_file; /* libdw would wait for ever to open a FIFO */
};

static void try_name(struct candidates *found, const char *directory, const char *subdirectory,
                     const char *name)
{
    g_autofree char *path = g_build_filename(directory, subdirectory, name, NULL);
    if (!g_file_test(path, G_FILE_TEST_EXISTS))
        return;
    found->has_any = true;
    found->has_special_file |= !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
}

/* Under /usr/lib/debug, libdw also tries the directory with its first parts left off. */
static void try_all(struct candidates *found, const char *path, const char *link)
{
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *debug_name = link ? g_strdup(link) : g_strconcat(name, ".debug", NULL);
    found->has_any |= strchr(debug_name, '/') != NULL;
    try_name(found, directory, "", debug_name);
    try_name(found, directory, "", ".dwz");
    try_name(found, directory, ".debug", "");
    try_name(found, directory, ".debug", debug_name);
    try_name(found, directory, ".debug", name);
    for (const char *rest = directory; rest; rest = *rest ? strchr(rest + 1, '/') ?: "" : NULL) {
        try_name(found, DEBUG_DIRECTORY, rest, debug_name);
        if (!link)
            try_name(found, DEBUG_DIRECTORY, rest, name);
    }
}

int debug_file_find(Dwfl_Module *module, void **user_data, const char *name, Dwarf_Addr base,
                    const char *path, const char *link, GElf_Word checksum, char **path_ret)
{
    const unsigned char *build_id;
    GElf_Addr address;
    /* Without a build id or a debug link, libdw would take any file of a likely name, even a stale one. */
    if (!link && dwfl_module_build_id(module, &build_id, &address) <= 0)
        return -1;
    g_autofree char *real_path = realpath(path, NULL);
    struct candidates found = { 0 };
    try_all(&found, path, link);
    if (real_path && !g_str_equal(real_path, path))
        try_all(&found, real_path, link);
    /* When its search by name fails, libdw loads the debuginfod client even if no server is set. With its
     * network libraries, that takes a tenth of a whole diagnosis. */
    bool could_succeed = found.has_any || *(g_getenv("DEBUGINFOD_URLS") ?: "");
    return (found.has_special_file || !could_succeed ? dwfl_build_id_find_debuginfo
                                                     : dwfl_standard_find_debuginfo)(
        module, user_data, name, base, path, link, checksum, path_ret);
}
