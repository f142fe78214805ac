#include "learn/run_learner.h"

#include "common/install_paths.h"

#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

#define LEARNER "mpiwhy-learner"
#define LOG_NAME "learner.log"

enum { EXIT_TIMEOUT_MS = 150, OPEN_DIRECTORIES = 16, ATTEMPTS = 3 };

bool learner_wants_variable(const char *variable)
{
    static const char *const prefixes[] = { "LD_LIBRARY_PATH=", "OPAL_PREFIX=", "OPAL_LIBDIR=",
                                            "FI_PROVIDER" };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(variable, prefixes[i]))
            return true;
    return layout_key_is_setting(variable);
}

/* Nothing else is passed on, because a launcher's variables would tie the learner to someone's job. */
static GStrv environment_for(const GPtrArray *variables, const char *directory)
{
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    for (size_t i = 0; i < variables->len; i++)
        g_strv_builder_add(builder, variables->pdata[i]);
    GStrv environment = g_strv_builder_end(builder);
    environment = g_environ_setenv(environment, "MPIWHY_LEARNING", "1", true);
    environment = g_environ_setenv(environment, "HOME", g_get_home_dir(), true);
    environment = g_environ_setenv(environment, "PATH", "/usr/bin:/bin", true);
    return g_environ_setenv(environment, "TMPDIR", directory, true);
}

/* In a session of its own, one signal reaches all its ranks, and the scheduler gives it a share of the
 * CPUs on which the job spins. */
static void set_up_child(void *parent)
{
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    int log = open(LOG_NAME, O_WRONLY | O_CREAT | O_APPEND | O_TRUNC | O_CLOEXEC, 0600);
    if (setsid() < 0 || dup2(log, STDERR_FILENO) < 0 || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
        getppid() != GPOINTER_TO_INT(parent))
        _exit(EXIT_FAILURE);
}

static int64_t deadline_in(int milliseconds)
{
    return g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
}

/* Reads to a NUL or to the end. False when time ran out first. */
static bool read_text(int pipe, int64_t deadline, char text[CACHE_FILE_BYTES])
{
    for (size_t length = 0;;) {
        int64_t left_ms = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
        int ready = poll(&(struct pollfd){ .fd = pipe, .events = POLLIN }, 1, (int)MAX(left_ms, 0));
        if (ready < 0 && errno == EINTR)
            continue;
        if (ready <= 0)
            return false;
        ssize_t got = read(pipe, text + length, CACHE_FILE_BYTES - 1 - length);
        length += MAX(got, 0);
        text[length] = '\0';
        if (got <= 0 || strlen(text) < length)
            return true;
    }
}

/* Every rank holds the pipe, so its end shows that all are gone. */
static void end_learner(pid_t pid, int pipe)
{
    char rest[CACHE_FILE_BYTES];
    kill(-pid, SIGKILL);
    while (read_text(pipe, deadline_in(EXIT_TIMEOUT_MS), rest) && rest[0])
        continue;
    close(pipe);
    while (waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

static void read_failure_from_log(const char *directory, struct cached_layout *entry)
{
    g_autofree char *path = g_build_filename(directory, LOG_NAME, NULL);
    g_autofree char *log = NULL;
    char *said = g_file_get_contents(path, &log, NULL, NULL) ? g_strchug(log) : "";
    *entry = (struct cached_layout){ 0 };
    g_snprintf(entry->failure, sizeof entry->failure, "a small job on it ended early%s%.*s",
               *said ? ": " : "", (int)strcspn(said, "\n"), said);
}

static int remove_file(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                       struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

static enum learner_outcome run_in(const char *directory, GStrv command, const GPtrArray *variables,
                                   int64_t deadline, struct cached_layout *ret, GError **error)
{
    g_auto(GStrv) environment = environment_for(variables, directory);
    GPid pid;
    int pipe;
    if (!g_spawn_async_with_pipes(directory, command, environment, G_SPAWN_DO_NOT_REAP_CHILD, set_up_child,
                                  GINT_TO_POINTER(getpid()), &pid, NULL, &pipe, NULL, error))
        return LEARNER_NOT_STARTED;
    char text[CACHE_FILE_BYTES];
    bool in_time = read_text(pipe, deadline, text);
    end_learner(pid, pipe);
    if (!in_time)
        return LEARNER_TIMED_OUT;
    if (!layout_cache_parse(text, ret))
        read_failure_from_log(directory, ret);
    return LEARNER_FINISHED;
}

enum learner_outcome learner_run(const GPtrArray *libraries, const GPtrArray *variables, int timeout_ms,
                                 struct cached_layout *ret, GError **error)
{
    g_autofree char *program = install_find(INSTALL_LIBEXEC, LEARNER, error);
    g_autofree char *directory = program ? g_dir_make_tmp("mpiwhy-learn-XXXXXX", error) : NULL;
    if (!directory)
        return LEARNER_NOT_STARTED;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    for (size_t i = 0; i < libraries->len; i++)
        g_strv_builder_add(builder, libraries->pdata[i]);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    /* Chance contents of memory can make a search ambiguous, and the next run has others. */
    int64_t deadline = deadline_in(timeout_ms - EXIT_TIMEOUT_MS);
    enum learner_outcome outcome;
    int attempts = 0;
    do
        outcome = run_in(directory, command, variables, deadline, ret, error);
    while (outcome == LEARNER_FINISHED && ret->failure[0] && ++attempts < ATTEMPTS);
    if (outcome == LEARNER_TIMED_OUT && attempts == 0) {
        *ret = (struct cached_layout){ 0 };
        g_snprintf(ret->failure, sizeof ret->failure, "a small job on it took more than %d s",
                   timeout_ms / 1000);
    }
    nftw(directory, remove_file, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    return outcome;
}
