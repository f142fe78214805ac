#include "learn/run_learner.h"

#include "common/install_paths.h"
#include "common/subprocess.h"

#include <ftw.h>
#include <stdio.h>

enum { OPEN_DIRECTORIES = 16, ATTEMPTS = 3 };

bool learner_wants_variable(const char *variable)
{
    static const char *const prefixes[] = { "LD_LIBRARY_PATH=", "OPAL_PREFIX=", "OPAL_LIBDIR=",
                                            "FI_PROVIDER" };
    for (size_t i = 0; i < G_N_ELEMENTS(prefixes); i++)
        if (g_str_has_prefix(variable, prefixes[i]))
            return true;
    return layout_key_is_setting(variable);
}

/* Nothing else is passed on, because a launcher's variables would make the learner join someone's job. */
static GStrv build_environment(const GPtrArray *variables, const char *directory)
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

/* The learner ends its result with a NUL. */
static bool has_result(GString *output, void *data G_GNUC_UNUSED)
{
    return strlen(output->str) < output->len;
}

static enum learner_outcome run_once(const struct subprocess *learner, struct cached_layout *ret,
                                     GError **error)
{
    SCOPED(subprocess_result) *result = subprocess_run(learner, error);
    if (!result || result->timed_out)
        return result ? LEARNER_TIMED_OUT : LEARNER_NOT_STARTED;
    if (!layout_cache_parse(result->output->str, ret)) {
        const char *errors = g_strchug(result->errors->str);
        *ret = (struct cached_layout){ 0 };
        g_snprintf(ret->failure, sizeof ret->failure, "a small job on it ended early%s%.*s",
                   *errors ? ": " : "", (int)strcspn(errors, "\n"), errors);
    }
    return LEARNER_FINISHED;
}

static int remove_file(const char *path, const struct stat *status G_GNUC_UNUSED, int type G_GNUC_UNUSED,
                       struct FTW *walk G_GNUC_UNUSED)
{
    return remove(path);
}

enum learner_outcome learner_run(const GPtrArray *libraries, const GPtrArray *variables, int timeout_ms,
                                 struct cached_layout *ret, GError **error)
{
    g_autofree char *program = install_find(INSTALL_LIBEXEC, "mpiwhy-learner", error);
    g_autofree char *directory = program ? g_dir_make_tmp("mpiwhy-learn-XXXXXX", error) : NULL;
    if (!directory)
        return LEARNER_NOT_STARTED;
    g_autoptr(GStrvBuilder) builder = g_strv_builder_new();
    g_strv_builder_add(builder, program);
    for (size_t i = 0; i < libraries->len; i++)
        g_strv_builder_add(builder, libraries->pdata[i]);
    g_auto(GStrv) command = g_strv_builder_end(builder);
    g_auto(GStrv) environment = build_environment(variables, directory);
    /* In its own session, Linux gives it a fair share of the CPUs on which the job spins. */
    struct subprocess learner = { (const char **)command, environment, directory, .own_session = true,
                                  .has_enough = has_result };

    /* A timeout keeps this reason, or that of the failed attempt before it. */
    *ret = (struct cached_layout){ 0 };
    g_snprintf(ret->failure, sizeof ret->failure, "a small job on it took more than %d s", timeout_ms / 1000);

    /* Leftover values in memory can make a search ambiguous by chance, so a failure is tried again. */
    int64_t deadline = g_get_monotonic_time() + timeout_ms * G_TIME_SPAN_MILLISECOND;
    enum learner_outcome outcome = LEARNER_FINISHED;
    for (int i = 0; i < ATTEMPTS && outcome == LEARNER_FINISHED && ret->failure[0]; i++) {
        learner.timeout_ms = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
        outcome = run_once(&learner, ret, error);
    }
    nftw(directory, remove_file, OPEN_DIRECTORIES, FTW_DEPTH | FTW_PHYS);
    return outcome;
}
