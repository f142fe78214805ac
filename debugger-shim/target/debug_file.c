#include "target/debug_file.h"

#include <glib.h>
#include <stdbool.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

static bool is_special_file(const char *directory, const char *subdirectory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, subdirectory, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS) &&
           !g_file_test(path, G_FILE_TEST_IS_REGULAR | G_FILE_TEST_IS_DIR);
}

/* libdw tries these names beside the binary, and would wait for ever to open a FIFO. */
static bool search_could_block(const char *path, const char *link)
{
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *debug_name = link ? g_strdup(link) : g_strconcat(name, ".debug", NULL);
    return is_special_file(directory, "", debug_name) || is_special_file(directory, ".debug", debug_name) ||
           is_special_file(directory, ".debug", name);
}

static bool exists(const char *directory, const char *subdirectory, const char *name)
{
    g_autofree char *path = g_build_filename(directory, subdirectory, name, NULL);
    return g_file_test(path, G_FILE_TEST_EXISTS);
}

/* Under /usr/lib/debug, libdw also tries the directory with its first parts left off. */
static bool search_could_succeed(const char *path, const char *link)
{
    g_autofree char *directory = g_path_get_dirname(path), *name = g_path_get_basename(path);
    g_autofree char *debug_name = link ? g_strdup(link) : g_strconcat(name, ".debug", NULL);
    bool has_file = strchr(debug_name, '/') || exists(directory, "", debug_name) ||
                    exists(directory, "", ".debug") || exists(directory, "", ".dwz") ||
                    exists(DEBUG_DIRECTORY, "", debug_name) || (!link && exists(DEBUG_DIRECTORY, "", name));
    for (const char *rest = directory; rest && !has_file; rest = strchr(rest + 1, '/'))
        has_file =
            exists(DEBUG_DIRECTORY, rest, debug_name) || (!link && exists(DEBUG_DIRECTORY, rest, name));
    return has_file;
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
    bool could_block = search_could_block(path, link) || (real_path && search_could_block(real_path, link));
    /* When its search by name fails, libdw loads the debuginfod client even if no server is set. With its
     * network libraries, that takes a tenth of a whole diagnosis. */
    bool could_succeed = *(g_getenv("DEBUGINFOD_URLS") ?: "") || search_could_succeed(path, link) ||
                         (real_path && search_could_succeed(real_path, link));
    return (could_block || !could_succeed ? dwfl_build_id_find_debuginfo : dwfl_standard_find_debuginfo)(
        module, user_data, name, base, path, link, checksum, path_ret);
}
