#include "collect/mpi_names.h"

#include "common/procfs.h"
#include "target/symbols.h"

/* Each MPI names itself in its files. One that is based on another may name that too, so it comes first. */
static const char *search_name(pid_t pid, const char *path)
{
    static const char *const names[][2] = { { "Intel(R) MPI", "Intel MPI" },
                                            { "CRAY MPICH", "Cray MPICH" },
                                            { "MVAPICH", "MVAPICH" },
                                            { "Open MPI", "Open MPI" },
                                            { "MPICH", "MPICH" } };
    g_autofree char *seen_by_process = g_strdup_printf("/proc/%d/root%s", pid, path);
    g_autoptr(GMappedFile) file = g_mapped_file_new(pid ? seen_by_process : path, FALSE, NULL);
    const char *contents = file ? g_mapped_file_get_contents(file) : NULL;
    for (size_t i = 0; contents && i < G_N_ELEMENTS(names); i++)
        if (memmem(contents, g_mapped_file_get_length(file), names[i][0], strlen(names[i][0])))
            return g_intern_static_string(names[i][1]);
    return NULL;
}

/* `path` is interned. `pid` is 0 for a core, whose files are looked for on this machine. */
static const char *name_in_file(pid_t pid, const char *path)
{
    static GHashTable *names;
    names = names ?: g_hash_table_new(NULL, NULL);
    if (!g_hash_table_contains(names, path))
        g_hash_table_insert(names, (void *)path, (void *)search_name(pid, path));
    return g_hash_table_lookup(names, path);
}

static struct binary *find_library(struct process *process)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++)
        if (binary_owner(modules[i].binary) == OWNER_MPI &&
            symbols_find_exported(modules[i].binary, "PMPI_Comm_rank", &(uint64_t){ 0 }))
            return modules[i].binary;
    return NULL;
}

void mpi_names_read_library(struct rank *rank, struct process *process)
{
    struct binary *library = find_library(process);
    if (!library)
        return;
    rank->mpi_library = binary_path(library);
    rank->mpi_name = name_in_file(process_core(process) ? 0 : rank->id.pid, rank->mpi_library);
}

bool mpi_names_has_loaded(struct process *process, const char *name)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++)
        if (strstr(binary_path(modules[i].binary), name))
            return true;
    return false;
}

/* Open MPI and its launcher speak only PMIx. Hydra speaks only PMI, and MPICH needs libpmix for PMIx. */
bool mpi_names_cannot_reach_launcher(struct process *process)
{
    struct binary *library = process_core(process) ? NULL : find_library(process);
    if (!library)
        return false;
    g_auto(GStrv) variables = procfs_read_strings(process_pid(process), "environ");
    bool offers_pmi = g_environ_getenv(variables, "PMI_FD") || g_environ_getenv(variables, "PMI_PORT");
    if (symbols_find_exported(library, "ompi_mpi_comm_world", &(uint64_t){ 0 }))
        return offers_pmi && g_environ_getenv(variables, "MPI_LOCALNRANKS") &&
               !g_environ_getenv(variables, "PMIX_NAMESPACE");
    return !offers_pmi && g_environ_getenv(variables, "OMPI_COMM_WORLD_SIZE") &&
           symbols_find_exported(library, "MPIR_Err_create_code", &(uint64_t){ 0 }) &&
           !mpi_names_has_loaded(process, "libpmi");
}

void mpi_names_read_launcher(struct snapshot *snapshot, const struct job *job)
{
    g_autofree char *path = job->launcher_pid ? procfs_read_link(job->launcher_pid, "exe") : NULL;
    g_auto(GStrv) words = path ? procfs_read_strings(job->launcher_pid, "cmdline") : NULL;
    g_autofree char *command = words && words[0] ? g_path_get_basename(words[0]) : NULL;
    struct launcher_id *launcher = &snapshot->launcher;
    *launcher = (struct launcher_id){ g_intern_string(job->launcher), g_intern_string(command),
                                      .path = g_intern_string(path) };
    if (g_strcmp0(job->launcher, "openmpi") == 0)
        launcher->mpi_name = g_intern_static_string("Open MPI");
    else if (g_strcmp0(job->launcher, "hydra") == 0 && path)
        launcher->mpi_name = name_in_file(job->launcher_pid, launcher->path);
}
