#include "learn/learn.h"

#include "common/error.h"
#include "common/printable.h"
#include "learn/process_target.h"
#include "learn/run_learner.h"
#include "target/trusted_code.h"

#include <errno.h>
#include <limits.h>
#include <unistd.h>

#define LOADER "/lib64/ld-linux-x86-64.so.2"

enum { LOOK_PATIENCE_MS = 15000, AHEAD_PATIENCE_MS = 60000 };

/* A failure is kept, or every look at every rank would pay for it. A busy machine is soon tried again. */
enum { TIMEOUT_KEPT_S = 60, FAILURE_KEPT_S = 3600 };

struct lesson {
    GPtrArray *libraries;
    GPtrArray *variables;
    const char *mpi_library;
    bool has_key; /* of a rank; otherwise the learner's own is used */
    struct cache_key key;
};

static struct lesson lesson_new(void)
{
    return (struct lesson){ .libraries = g_ptr_array_new(),
                            .variables = g_ptr_array_new_with_free_func(g_free) };
}

static void lesson_clear(struct lesson *lesson)
{
    g_ptr_array_unref(lesson->libraries);
    g_ptr_array_unref(lesson->variables);
}

#define SCOPED_LESSON __attribute__((cleanup(lesson_clear))) struct lesson

static void add_variable(const char *variable, void *lesson)
{
    if (learner_wants_variable(variable))
        g_ptr_array_add(((struct lesson *)lesson)->variables, g_strdup(variable));
}

/* Only writing shows a full disk or quota, and a layout that is not kept would be learned for every rank. */
static bool has_room(const char *directory)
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
    if (!cache_path(&(struct cache_key){ 0 }, path, sizeof path)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "there is no place for a learned layout; set HOME or XDG_CACHE_HOME");
        return false;
    }
    g_autofree char *directory = g_path_get_dirname(path);
    if (g_mkdir_with_parents(directory, 0700) == 0 && has_room(directory))
        return true;
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                "cannot keep a learned layout in %s: %s; set XDG_CACHE_HOME", directory, g_strerror(errno));
    return false;
}

/* The file is replaced in one step, so runs at the same time do no harm. */
static char *store(const struct cache_entry *entry, GError **error)
{
    char path[PATH_MAX], text[CACHE_FILE_BYTES];
    cache_path(&entry->key, path, sizeof path);
    cache_format(entry, text);
    return g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_CONSISTENT, 0600, error)
               ? g_strdup(path)
               : NULL;
}

static void keep_failure(const struct lesson *lesson, const char *message, int seconds)
{
    struct cache_entry entry;
    if (!lesson->has_key || (cache_load(&lesson->key, &entry) && !entry.failure[0]))
        return;
    entry = (struct cache_entry){ .key = lesson->key, .expires = time(NULL) + seconds };
    g_strlcpy(entry.failure, message, sizeof entry.failure);
    g_free(store(&entry, NULL));
}

static char *learn(const struct lesson *lesson, int patience_ms, GError **error)
{
    if (!prepare_cache(error))
        return NULL;
    g_autofree char *name = g_path_get_basename(lesson->mpi_library);
    print_warning("learning where %s keeps its queues; later looks will not need to", name);
    struct cache_entry entry;
    enum learner_outcome outcome =
        learner_run(lesson->libraries, lesson->variables, patience_ms, &entry, error);
    if (outcome == LEARNER_NOT_STARTED)
        return NULL;
    if (lesson->has_key && !entry.failure[0] && entry.key.libraries != lesson->key.libraries)
        strcpy(entry.failure, "the libraries on disk are not the ones that the job runs");
    if (!entry.failure[0]) {
        entry.key = lesson->has_key ? lesson->key : entry.key;
        return store(&entry, error);
    }
    /* On a full disk the learner cannot even log why it failed. */
    bool lacks_room = !has_room(g_get_tmp_dir());
    if (lacks_room)
        g_snprintf(entry.failure, sizeof entry.failure, "%s: %s", g_get_tmp_dir(), g_strerror(errno));
    g_autofree char *message =
        g_strdup_printf("cannot learn the layout of %.60s: %.160s; %s", name, entry.failure,
                        lacks_room ? "set TMPDIR"
                        : outcome == LEARNER_TIMED_OUT && patience_ms < AHEAD_PATIENCE_MS
                            ? "`mpiwhy learn` waits longer"
                            : "install its debug info, or use `mpiwhy run`");
    keep_failure(lesson, message,
                 lacks_room || outcome == LEARNER_TIMED_OUT ? TIMEOUT_KEPT_S : FAILURE_KEPT_S);
    g_set_error_literal(error, MPIWHY_ERROR, ERROR_FAILED, message);
    return NULL;
}

/* The learner runs the MPI library and all that it pulls in, which is all in the rank too. */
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

static char *learn_from_process(struct process *process, bool trust, int patience_ms, GError **error)
{
    struct target target = process_target(process);
    SCOPED_LESSON lesson = lesson_new();
    for (const char *const *anchor = key_anchors; *anchor; anchor++) {
        uint64_t address;
        struct binary *binary =
            process_find_symbol(process, *anchor, &address) ? process_code_at(process, address).binary : NULL;
        if (binary && !trust && !trusted_code_check(process, binary_path(binary), error))
            return NULL;
        if (binary)
            g_ptr_array_add(lesson.libraries, (char *)binary_path(binary));
        if (binary && strcmp(*anchor, MPI_ANCHOR) == 0)
            lesson.mpi_library = binary_path(binary);
    }
    lesson.has_key = lesson.mpi_library && cache_key_of(&target, &lesson.key);
    if (!lesson.has_key || !key_visit_environment(&target, add_variable, &lesson)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "process %d has no shared MPI library to learn",
                    process_pid(process));
        return NULL;
    }
    return trust || trust_libraries(process, error) ? learn(&lesson, patience_ms, error) : NULL;
}

bool learn_layout(struct process *process, bool trust, GError **error)
{
    g_autofree char *path = learn_from_process(process, trust, LOOK_PATIENCE_MS, error);
    return path;
}

char *learn_ahead_for_process(struct process *process, bool trust, GError **error)
{
    return learn_from_process(process, trust, AHEAD_PATIENCE_MS, error);
}

/* The loader lists what a file would load, and runs none of it. */
static bool find_libraries(const char *path, struct lesson *lesson, GError **error)
{
    const char *command[] = { LOADER, "--list", path, NULL };
    g_autofree char *listing = NULL, *complaint = NULL;
    int status;
    if (!g_spawn_sync(NULL, (char **)command, NULL, G_SPAWN_DEFAULT, NULL, NULL, &listing, &complaint,
                      &status, error))
        return false;
    g_autoptr(GRegex) line = g_regex_new("^\\s*lib(ucp|mpi|mpich|mpi_abi)\\.so\\S* => (.+) \\(0x",
                                         G_REGEX_MULTILINE | G_REGEX_RAW, 0, NULL);
    g_autoptr(GMatchInfo) match = NULL;
    for (g_regex_match(line, listing, 0, &match); g_match_info_matches(match);
         g_match_info_next(match, NULL)) {
        g_autofree char *name = g_match_info_fetch(match, 1), *found = g_match_info_fetch(match, 2);
        g_autofree char *absolute = g_canonicalize_filename(found, NULL);
        if (strcmp(name, "ucp") == 0)
            g_ptr_array_add(lesson->libraries, (char *)g_intern_string(absolute));
        else
            lesson->mpi_library = g_intern_string(absolute);
    }
    g_autofree char *name = g_path_get_basename(path);
    if (!lesson->mpi_library && g_str_has_prefix(name, "libmpi"))
        lesson->mpi_library = path;
    if (status != 0)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "%s; name a job, an MPI library or an MPI program",
                    g_strstrip(complaint));
    else if (!lesson->mpi_library)
        g_set_error(error, MPIWHY_ERROR, ERROR_FAILED,
                    "%s is not linked with MPI; name its MPI library instead", path);
    else
        g_ptr_array_add(lesson->libraries, (char *)lesson->mpi_library);
    return status == 0 && lesson->mpi_library;
}

char *learn_ahead_for_file(const char *path, GError **error)
{
    SCOPED_LESSON lesson = lesson_new();
    g_auto(GStrv) environment = g_get_environ();
    for (char **variable = environment; *variable; variable++)
        add_variable(*variable, &lesson);
    g_autofree char *absolute = g_canonicalize_filename(path, NULL);
    return find_libraries(absolute, &lesson, error) ? learn(&lesson, AHEAD_PATIENCE_MS, error) : NULL;
}
