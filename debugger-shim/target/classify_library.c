/* Decides from a library's name whether it belongs to MPI, the system or the program. An unknown library
 * counts as the program's, which can only prevent a verdict of `deadlock`. */
#include "common/install_paths.h"
#include "mqd/source_table.h"
#include "target/binary_private.h"

#include <fnmatch.h>

/* Patterns are for a name without its ".so" and version. */
static const struct library_class {
    enum code_owner owner;
    bool keeps_queues;
    const char *pattern;
} classes[] = {
    { OWNER_MPI, true, "libmpi?(ch)?(_abi|_cray|_gnu*|_intel*|_nvidia*|_ibm)" },
    { OWNER_MPI, true, "@(libopen-pal|mca_pml_*)" },
    { OWNER_MPI, false, "@(libmpi?(ch)@(fort|cxx|f90)?(_*)|libfmpich|libmpl|libopa)" },
    { OWNER_MPI, false, "libmpi_@(mpifh|usempi*|cxx|java|f77|f90)" },
    { OWNER_MPI, false, "@(libopen-?(o)rte|libprrte|libompitrace|?(lib|pmix_|libpmix_)mca_*)" },
    { OWNER_MPI, false, "@(libpmi?(x|2)|libuc[mc]|libuc[cmst]_*|libucx_*|libhcoll)" },
    { OWNER_MPI, false, "@(libfabric|lib*-fi|libpsm2|libpsm_infinipath|libinfinipath|libcxi|libxpmem)" },
    { OWNER_MPI, false, "@(libibverbs|librdmacm|libmlx[45]|libefa|lib*-rdmav+([0-9]))" },
    { OWNER_SYSTEM, false, "@(ld|ld-linux-x86-64|lib@(c|m|mvec|dl|rt|pthread|util|resolv|nss_*))" },
    { OWNER_SYSTEM, false, "lib@(gcc_s|stdc++|c++|c++abi|unwind|atomic|gfortran|quadmath|gomp|omp|iomp5)" },
    { OWNER_SYSTEM, false, "lib@([almt]san|hwasan|ubsan|clang_rt.*|ifcore*|intlc|flang*)" },
    /* MPI loads these, but a program may use them too, so they must not mark a thread as MPI's. */
    { OWNER_SYSTEM, false, "lib@(event?(_*)|ev|hwloc|numa|udev|nl|nl-route|z|xml2|munge|ltdl)" },
};

/* "libevent_core-2.1.so.7" gives "libevent_core". Python wheels put a hash where that has a version. */
static char *library_stem(const char *name)
{
    const char *suffix = strstr(name, ".so");
    if (!suffix || (suffix[3] && suffix[3] != '.'))
        return NULL;
    char *stem = g_strndup(name, suffix - name);
    char *dash = strrchr(stem, '-');
    if (dash && !g_str_has_prefix(stem, "ld-linux") && !dash[1 + strspn(dash + 1, "0123456789abcdef.")])
        *dash = '\0';
    return stem;
}

static bool matches(const char *pattern, const char *stem)
{
    return pattern && stem && fnmatch(pattern, stem, FNM_EXTMATCH) == 0;
}

void binary_classify(struct binary *binary)
{
    g_autofree char *name = g_path_get_basename(binary->path);
    g_autofree char *stem = library_stem(name);
    binary->owner = OWNER_PROGRAM;
    if (g_str_equal(name, RECORDER_LIBRARY)) {
        binary->owner = OWNER_RECORDER;
        binary->keeps_queues = true;
    } else if (g_str_equal(binary->path, "[vdso]")) {
        binary->owner = OWNER_SYSTEM;
    }
    FOR_EACH_SOURCE (source) {
        if (matches(source->library, stem) || matches(source->helper_libraries, stem)) {
            binary->owner = OWNER_MPI;
            binary->keeps_queues = true;
        }
    }
    for (size_t i = 0; binary->owner == OWNER_PROGRAM && i < G_N_ELEMENTS(classes); i++) {
        if (matches(classes[i].pattern, stem)) {
            binary->owner = classes[i].owner;
            binary->keeps_queues = classes[i].keeps_queues;
        }
    }
}
