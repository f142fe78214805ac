#include "learn/learn.h"

#include "common/error.h"
#include "common/printable.h"
#include "common/subprocess.h"
#include "learn/run_learner.h"
#include "mqd/source_table.h"
#include "target/trusted_code.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <unistd.h>

#define LOADER "/lib64/ld-linux-x86-64.so.2"

enum { INSPECTION_TIMEOUT_MS = 15000, COMMAND_TIMEOUT_MS = 60000 };

/* A failure is cached, or every inspection of every rank would repeat it. A timeout may only mean that the
 * machine was busy, so it is retried sooner. */
enum { TIMEOUT_CACHED_S = 60, FAILURE_CACHED_S = 3600 };

struct learn_request {
    GPtrArray *libraries;
    GPtrArray *variables;
    const char *mpi_library;
    bool has_key; /* the key comes from a rank; otherwise the learner computes it */
    struct layout_key key;
};

static void add_variable(const char *variable, void *variables)
{
    if (learner_wants_variable(variable))
        g_ptr_array_add(variables, g_strdup(variable));
}

/* Only writing reveals a full disk or quota. A layout that cannot be saved would be learned for every
 * rank. */
static bool has_free_space(const char *directory)
{
    static const char filling[CACHE_FILE_BYTES];
    g_autofree char *path = g_build_filename(directory, ".trial-XXXXXX", NULL);
    int fd = g_mkstemp(path);
    if (fd < 0)
        return false;
    unlink(path);
    errno = ENOSPC; /* for a short write, which sets none */
    bool written = write(fd, filling, sizeof filling) == sizeof filling;
    return close(fd) == 0 && written;
}

static bool prepare_cache(GError **error)
{
    char path[PATH_MAX];
    if (!layout_cache_path(&(struct layout_key){ 0 }, path, sizeof path)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "there is no place for a learned layout; set HOME or XDG_CACHE_HOME");
        return false;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0700) == 0 && has_free_space(directory))
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "cannot keep a learned layout in %s: %s; set XDG_CACHE_HOME", directory, g_strerror(errno));
    return false;
}

/* The file is replaced atomically, so concurrent runs do no harm. */
static char *store(const struct cached_layout *entry, GError **error)
{
    char path[PATH_MAX], text[CACHE_FILE_BYTES];
    layout_cache_path(&entry->key, path, sizeof path);
    layout_cache_format(entry, text);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error)
               ? g_strdup(path)
               : NULL;
}

static void cache_failure(const struct learn_request *request, const char *message, int seconds)
{
    struct cached_layout entry;
    if (!request->has_key || (layout_cache_load(&request->key, &entry) && !entry.failure[0]))
        return;
    entry = (struct cached_layout){ .key = request->key, .expires = time(NULL) + seconds };
    g_strlcpy(entry.failure, message, sizeof entry.failure);
    g_free(store(&entry, NULL));
}

static char *learn(const struct learn_request *request, int timeout_ms, GError **error)
{
    if (!prepare_cache(error))
        return NULL;
    g_autofree char *name = g_path_get_basename(request->mpi_library);
    print_warning("learning where %s keeps its queues; this is needed only once", name);
    struct cached_layout entry;
    enum learner_outcome outcome =
        learner_run(request->libraries, request->variables, timeout_ms, &entry, error);
    if (outcome == LEARNER_NOT_STARTED)
        return NULL;
    if (request->has_key && !entry.failure[0] && entry.key.libraries != request->key.libraries)
        strcpy(entry.failure, "the libraries on disk are not the ones that the job runs");
    if (!entry.failure[0]) {
        entry.key = request->has_key ? request->key : entry.key;
        return store(&entry, error);
    }
    /* On a full disk the learner may fail without a useful reason. */
    bool disk_full = !has_free_space(g_get_tmp_dir());
    if (disk_full)
        g_snprintf(entry.failure, sizeof entry.failure, "%s: %s", g_get_tmp_dir(), g_strerror(errno));
    g_autofree char *message =
        g_strdup_printf("cannot learn the layout of %.60s: %.160s; %s", name, entry.failure,
                        disk_full ? "set TMPDIR"
                        : outcome == LEARNER_TIMED_OUT && timeout_ms < COMMAND_TIMEOUT_MS
                            ? "`mpiwhy learn` waits longer"
                            : "install its debug info, or use `mpiwhy run`");
    cache_failure(request, message,
                  disk_full || outcome == LEARNER_TIMED_OUT ? TIMEOUT_CACHED_S : FAILURE_CACHED_S);
    g_set_error_literal(error, MPIWHY_ERROR, ERROR_FAILED, message);
    return NULL;
}

/* The learner runs the MPI library and all that it loads. The rank has loaded the same files. */
static bool trust_libraries(struct process *process, GError **error)
{
    size_t count;
    const struct module *modules = process_modules(process, &count);
    for (size_t i = 0; i < count; i++) {
        const char *path = binary_path(modules[i].binary);
        if (binary_owner(modules[i].binary) == OWNER_MPI && !trusted_code_check(process, path, error))
            return false;
    }
    return true;
}

static int find_symbol(mqs_image *image, char *name, mqs_taddr_t *ret)
{
    return process_find_symbol((struct process *)image, name, ret) ? mqs_ok : mqs_no_information;
}

static int fetch_data(mqs_process *process, mqs_taddr_t address, int size, void *buffer)
{
    return process_read((struct process *)process, address, buffer, size) ? mqs_ok : mqs_no_information;
}

/* The file that defines a function, or NULL. */
static const char *find_library(struct process *process, const char *anchor)
{
    uint64_t address;
    struct binary *binary =
        process_find_symbol(process, anchor, &address) ? process_code_at(process, address).binary : NULL;
    return binary ? binary_path(binary) : NULL;
}

static char *learn_from_process(struct process *process, bool trust, int timeout_ms, GError **error)
{
    g_autoptr(GPtrArray) libraries = g_ptr_array_new(), variables = g_ptr_array_new_with_free_func(g_free);
    struct learn_request request = { libraries, .variables = variables };
    const char *anchors[MAX_ANCHORS];
    layout_key_list_anchors(anchors);
    for (const char **anchor = anchors; *anchor; anchor++) {
        const char *path = find_library(process, *anchor);
        if (path && !trust && !trusted_code_check(process, path, error))
            return NULL;
        if (path)
            g_ptr_array_add(libraries, (char *)path);
    }
    request.mpi_library = find_library(process, MPI_ANCHOR);

    /* The DLL's own code computes the key, so that the DLL will find the file. */
    struct debuggee debuggee = { (mqs_process *)process, (mqs_image *)process,
                                 &(mqs_process_callbacks){ .mqs_fetch_data_fp = fetch_data },
                                 &(mqs_image_callbacks){ .mqs_find_symbol_fp = find_symbol } };
    request.has_key = request.mpi_library && layout_key_compute(&debuggee, &request.key);
    if (!request.has_key || !layout_key_visit_environment(&debuggee, add_variable, variables)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "process %d has no shared MPI library to learn",
                    process_pid(process));
        return NULL;
    }
    return trust || trust_libraries(process, error) ? learn(&request, timeout_ms, error) : NULL;
}

bool learn_layout_on_demand(struct process *process, bool trust, GError **error)
{
    g_autofree char *path = learn_from_process(process, trust, INSPECTION_TIMEOUT_MS, error);
    return path;
}

char *learn_layout_for_process(struct process *process, bool trust, GError **error)
{
    return learn_from_process(process, trust, COMMAND_TIMEOUT_MS, error);
}

/* The dynamic loader lists the libraries that a file would load, without running any of them. */
static bool find_libraries(const char *path, struct learn_request *request, GError **error)
{
    const char *command[] = { LOADER, "--list", path, NULL };
    SCOPED(subprocess_result) *loader =
        subprocess_run(&(struct subprocess){ command, .timeout_ms = COMMAND_TIMEOUT_MS }, error);
    if (!loader)
        return false;
    g_autoptr(GRegex) line =
        g_regex_new("^\\s*(\\S+?)\\.so\\S* => (.+) \\(0x", G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, loader->output->str, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1), *found = g_match_info_fetch(match, 2);
        g_autofree char *absolute = g_canonicalize_filename(found, NULL);
        if (fnmatch("libmpi?(ch|_abi)", name, FNM_EXTMATCH) == 0)
            request->mpi_library = g_intern_string(absolute);
        FOR_EACH_SOURCE (source)
            if (source->library && fnmatch(source->library, name, FNM_EXTMATCH) == 0)
                g_ptr_array_add(request->libraries, (char *)g_intern_string(absolute));
    }
    g_autofree char *name = g_path_get_basename(path);
    if (!request->mpi_library && g_str_has_prefix(name, "libmpi"))
        request->mpi_library = path;
    if (loader->wait_status != 0)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s; name a job, an MPI library or an MPI program",
                    g_strstrip(loader->errors->str));
    else if (!request->mpi_library)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "%s is not linked with MPI; name its MPI library instead", path);
    else
        g_ptr_array_add(request->libraries, (char *)request->mpi_library);
    return loader->wait_status == 0 && request->mpi_library;
}

char *learn_layout_for_file(const char *path, GError **error)
{
    g_autoptr(GPtrArray) libraries = g_ptr_array_new(), variables = g_ptr_array_new_with_free_func(g_free);
    struct learn_request request = { libraries, .variables = variables };
    g_auto(GStrv) environment = g_get_environ();
    for (char **variable = environment; *variable; variable++)
        add_variable(*variable, variables);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return find_libraries(absolute, &request, error) ? learn(&request, COMMAND_TIMEOUT_MS, error) : NULL;
}
