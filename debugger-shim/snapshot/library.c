#include "snapshot/library.h"

#include <fnmatch.h>
#include <limits.h>

#define PYTHON_PACKAGE(names) "*@(-packages|.egg|/lib)/@(" names ")/*"

enum { MPI4PY };

/* A name that a user might give to a library, directory or function of their own must not match. */
// clang-format off
static const struct library libraries[] = {
    [MPI4PY] = {
        .path = "@(" PYTHON_PACKAGE("mpi4py") "|*/mpi4py/@(*.so|futures/*))",
        .help = "every rank of the communicator must make each collective call, such as gather, bcast or "
                "reduce, in the same order; keep it out of `if rank == 0`, even if only the root needs the "
                "result",
    },
    {
        .module = "libhdf5*(?(_)@(hl|fortran|cpp|f90cstub|openmpi|mpich|serial|parallel*|debug))[.-]*",
        .path = "@(" PYTHON_PACKAGE("h5py") "|*/h5py/@(*.so|_hl/*)|@(*[hH][dD][fF]5*|*.)/src/H5*)",
        .function = "@(H5+([A-Z])_[_a-z]*|H5[ADFG]@(create|open|close|flush|read|write)?([12]))",
        .help = "in parallel HDF5 all ranks must create, open, resize and close each file, group, dataset "
                "and attribute, and join each collective read or write, even with no data; the call that "
                "some left out may be an earlier one",
        .is_collective = true,
    },
    {
        .module = "lib?(p)netcdf?(f|_c++?(4))?(_@(mpi|pnetcdf|parallel*|gnu*|intel*|cray*))[.-]*",
        .path = "@(" PYTHON_PACKAGE("netCDF4|pnetcdf") "|*net[cC][dD][fF]*/@(lib@(dispatch|src?([4p])|hdf5)/*"
                "|fortran/@(nf_|netcdf)*|src/@(dispatchers|drivers|binding)/*))",
        .function = "@(NC4_*|ncmpi?(o)_*|?(p)netcdf::nf90*|nc_@(create_par|open_par|enddef|sync|close))",
        .help = "in parallel NetCDF all ranks must create, open and close a file, make the same definitions "
                "and attributes, and join each collective put or get, even with a count of 0; the call that "
                "some left out may be an earlier one",
        .is_collective = true,
    },
    {
        .module = "lib?(cray)@(petsc|slepc)?(sys|vec|mat|dm|ksp|snes|ts|tao)?(64)"
                  "?(_@(real|complex|gnu|intel)*)[.-]*",
        .path = "@(" PYTHON_PACKAGE("petsc4py|slepc4py") "|*/include/petsc*.h|*@(petsc|PETSc)*/src/"
                "@(sys|vec|mat|dm|ksp|snes|ts|tao)/?(*/)@(interface|impls|utils|objects|fileio|logging)/*)",
        .function = "@(Petsc@(SF|Comm|Layout|Viewer|Finalize)*|@(Vec@(Norm|Dot|View)_MPI|Mat*_MPI*AIJ))",
        .help = "most PETSc calls are collective, such as norms, products, assembly, solves and views; every "
                "rank of the object's communicator must make them in the same order, even if only one prints "
                "the result",
        .is_collective = true,
    },
    /* The rest only give way to the user's lines. */
    {
        .module = "lib@(HYPRE|scalapack?(-*)|fftw3?([fl])_mpi|parmetis|ptscotch|[sdcz]mumps|mumps_common"
                  "|superlu_dist|p4est|zoltan|?(trilinos_)@(teuchos*|[te]petra)|sundials_*|adios2_*|cgns"
                  "|pio[cf]|esmf|boost_*|mkl_*)[.-]*",
        .path = "@(*/include/@(c++|boost|eigen3|Eigen)/*|*/lib/@(gcc|clang)/*|*/ompi/mpi/cxx/*)",
    },
    { .path = "@(<frozen *|*/lib?(64)/python3.+([0-9t])/!(@(site|dist)-packages/*))" },
    { .path = PYTHON_PACKAGE("numpy|scipy|pandas|xarray|h5netcdf|dask|distributed|numba|torch|jax|mpi4jax"
                             "|horovod|schwimmbad|tqdm|click|IPython|ipykernel|_pytest|pluggy") },
};
// clang-format on

enum field { MODULE, PATH, FUNCTION, FIELD_COUNT };

static bool matches(const char *pattern, const char *text)
{
    return pattern && text && strnlen(text, PATH_MAX) < PATH_MAX && fnmatch(pattern, text, FNM_EXTMATCH) == 0;
}

static const struct library *match_library(enum field field, const char *text)
{
    const char *slash = field == MODULE ? strrchr(text, '/') : NULL;
    for (const struct library *library = libraries; library < libraries + G_N_ELEMENTS(libraries);
         library++) {
        const char *patterns[FIELD_COUNT] = { library->module, library->path, library->function };
        if (matches(patterns[field], slash ? slash + 1 : text))
            return library;
    }
    return NULL;
}

/* The result is cached, because matching is slow and every rank asks about the same few names. */
static const struct library *find_library(enum field field, const char *text)
{
    static _Thread_local GHashTable *caches[FIELD_COUNT];
    GHashTable *cache = caches[field] = caches[field] ?: g_hash_table_new(NULL, NULL);
    void *library = NULL;
    if (text && !g_hash_table_lookup_extended(cache, text, NULL, &library)) {
        library = (void *)match_library(field, text);
        g_hash_table_insert(cache, (void *)text, library);
    }
    return library;
}

const struct library *location_library(const struct location *location)
{
    if (!location || location->owner != OWNER_PROGRAM)
        return NULL;
    return find_library(MODULE, location->module)
               ?: find_library(PATH, location->module)
               ?: location->file ? find_library(PATH, location->file)
                                 : find_library(FUNCTION, location->function);
}

bool library_is_mpi4py(const struct library *library)
{
    return library == &libraries[MPI4PY];
}

bool location_is_installed(const struct location *location)
{
    static const char *const marks[] = { "/site-packages/", "/dist-packages/", "/spack-stage",
                                         "/easybuild/" };
    for (size_t i = 0; location && location->file && i < G_N_ELEMENTS(marks); i++)
        if (strstr(location->file, marks[i]))
            return true;
    return false;
}

/* A generic Fortran interface stands for one function for each rank and type of its arguments. */
static void cut_specific_suffix(GString *name)
{
    static const char *const generics[] = { "nf90_put_var",    "nf90_get_var", "nf90mpi_put_var",
                                            "nf90mpi_get_var", "h5dwrite",     "h5dread",
                                            "h5awrite",        "h5aread" };
    for (size_t i = 0; i < G_N_ELEMENTS(generics); i++) {
        if (g_str_has_prefix(name->str, generics[i]) && name->str[strlen(generics[i])] == '_') {
            const char *suffix = generics[i][0] == 'h'                 ? "_f"
                                 : g_str_has_suffix(name->str, "_all") ? "_all"
                                                                       : "";
            g_string_append(g_string_assign(name, generics[i]), suffix);
        }
    }
}

static GString *without_template_arguments(const char *function)
{
    GString *name = g_string_new(NULL);
    bool is_operator = strstr(function, "operator") != NULL;
    for (int depth = 0; *function; function++) {
        depth += *function == '<';
        if (depth <= 0 || is_operator)
            g_string_append_c(name, *function);
        depth -= *function == '>';
    }
    return name;
}

const char *library_written_name(const char *function)
{
    if (!function || !g_ascii_isalpha(function[0]))
        return NULL;
    g_autoptr(GString) name = without_template_arguments(function);
    if (matches("@(?(p)netcdf|h5?([a-z])?(_*))::*", name->str))
        g_string_erase(name, 0, strstr(name->str, "::") + strlen("::") - name->str);
    /* A Fortran compiler appends these to an external name. */
    while (name->len > 1 && name->str[name->len - 1] == '_')
        g_string_truncate(name, name->len - 1);
    cut_specific_suffix(name);
    return g_intern_string(name->str);
}

/* Between a line of Python and the library lie the interpreter's frames, decorators and built-in functions
 * such as next. */
static bool is_python_glue(const struct location *frame)
{
    if (!frame->is_python)
        return !location_library(frame) || location_interpreter(frame);
    return (location_interpreter(frame) && !location_library(frame)) ||
           g_strcmp0(frame->function, "wrapper") == 0 || g_strcmp0(frame->function, "__exit__") == 0;
}

const struct location *stack_library_entry(const struct stack *stack, size_t first, size_t caller)
{
    bool from_python = caller < stack->depth &&
                       (stack->frames[caller]->is_python || location_interpreter(stack->frames[caller]));
    bool is_in_special_method = false;
    for (size_t i = caller; i-- > first;) {
        const struct location *frame = stack->frames[i];
        /* A profiler's MPI_Recv is no library call. */
        if (frame->owner != OWNER_PROGRAM || mpi_public_name(frame->function) ||
            (from_python && is_python_glue(frame)))
            continue;
        bool has_name = library_written_name(frame->function) != NULL;
        /* The helpers of a method such as __init__ say less than the C function that it ends in. */
        is_in_special_method |= frame->is_python && !has_name;
        if (has_name && !(frame->is_python && is_in_special_method))
            return frame;
    }
    return NULL;
}

struct library_call stack_library_call(const struct stack *stack)
{
    const struct location *user = stack_user_location(stack);
    if (!user)
        return (struct library_call){ 0 };
    struct library_call call = { 0 };
    size_t caller = 0;
    for (; stack->frames[caller] != user; caller++) {
        const struct library *library = location_library(stack->frames[caller]);
        call.library = library && library->help ? library : call.library;
    }
    const struct location *entry = stack_library_entry(stack, 0, caller);
    call.name = entry ? library_written_name(entry->function) : NULL;
    return call;
}
