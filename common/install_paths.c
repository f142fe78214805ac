#include "common/install_paths.h"

#include "common/error.h"

/* The path that leads from BINDIR to `configured`, followed from `bin` instead. */
static char *relocate(const char *bin, const char *configured)
{
    g_autofree char *from = g_canonicalize_filename(BINDIR, "/");
    g_autofree char *to = g_canonicalize_filename(configured, "/");
    g_auto(GStrv) from_parts = g_strsplit(from, "/", -1);
    g_auto(GStrv) to_parts = g_strsplit(to, "/", -1);
    size_t shared = 0;
    while (from_parts[shared] && g_strcmp0(from_parts[shared], to_parts[shared]) == 0)
        shared++;
    g_autoptr(GString) path = g_string_new(".");
    for (size_t i = shared; from_parts[i]; i++)
        g_string_append(path, "/..");
    for (size_t i = shared; to_parts[i]; i++)
        g_string_append_printf(path, "/%s", to_parts[i]);
    return g_canonicalize_filename(path->str, bin);
}

char *install_find(enum install_dir dir, const char *name, GError **error)
{
    static const char *const configured[] = { BINDIR, PKGLIBDIR, PKGLIBEXECDIR };
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *bin = g_path_get_dirname(self);
    g_autofree char *installed = relocate(bin, configured[dir]);
    g_autofree char *built = g_build_filename(bin, dir == INSTALL_LIB ? ".libs" : NULL, NULL);
    const char *const places[] = { built, installed };
    for (size_t i = 0; i < G_N_ELEMENTS(places); i++) {
        g_autofree char *path = g_build_filename(places[i], name, NULL);
        if (g_file_test(path, G_FILE_TEST_IS_REGULAR))
            return g_steal_pointer(&path);
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s is missing from %s; install mpiwhy again", name,
                installed);
    return NULL;
}
