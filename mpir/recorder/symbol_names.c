#include "mpir/recorder/symbol_names.h"

#include <stddef.h>

/* These two return what follows the prefix, or NULL. */
static const char *after(const char *text, const char *prefix)
{
    while (*prefix && *text == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

static const char *after_any_case(const char *text, const char *prefix)
{
    while (*prefix && (*text >= 'A' && *text <= 'Z' ? *text - 'A' + 'a' : *text) == *prefix)
        text++, prefix++;
    return *prefix ? NULL : text;
}

bool name_equals(const char *name, const char *other)
{
    const char *rest = after(name, other);
    return rest && !*rest;
}

/* MPICH's mpi_f08 puts an r after the pmpi or pmpix. */
static const char *after_mpi(const char *name)
{
    name = after_any_case(name + (*name == 'p' || *name == 'P'), "mpi");
    if (!name)
        return NULL;
    name += *name == 'x' || *name == 'X';
    return after(name + (*name == 'r'), "_");
}

bool name_is_c_call(const char *name)
{
    const char *call = after_mpi(name);
    return call && *name < 'a' && call[0] && call[1] >= 'a';
}

bool name_is_binding(const char *name)
{
    return (after_mpi(name) && *name >= 'a') || after(name, "_ZN3MPI") || after(name, "_ZNK3MPI");
}

bool name_is_in_capitals(const char *name)
{
    const char *call = after_mpi(name);
    return call && *name < 'a' && call[0] && call[1] >= 'A' && call[1] <= 'Z';
}

bool name_is_revoke(const char *name)
{
    const char *call = after_mpi(name);
    return call && after_any_case(call, "comm_revoke");
}

static const char *file_of(const char *path)
{
    const char *file = path;
    for (; *path; path++)
        if (*path == '/')
            file = path + 1;
    return file;
}

bool path_may_be_mpi(const char *path)
{
    return after(file_of(path), "libmpi") || after(file_of(path), "libfmpich");
}

bool path_is_mpi_component(const char *path)
{
    return after(file_of(path), "mca_") || after(file_of(path), "libmca_");
}
