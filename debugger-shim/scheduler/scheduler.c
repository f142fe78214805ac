#include "scheduler/scheduler.h"

extern const struct scheduler slurm_scheduler;

const struct scheduler *const schedulers[] = { &slurm_scheduler, NULL };

/* PBS and LSF are recognised only by their job ids. */
static const char *const unsupported_job_id_variables[] = { "PBS_JOBID", "LSB_JOBID", NULL };

/* The scheduler whose name `text` begins with, followed by `separator`. */
static const struct scheduler *find_by_prefix(const char *text, char separator)
{
    for (size_t i = 0; text && schedulers[i]; i++)
        if (g_str_has_prefix(text, schedulers[i]->name) && text[strlen(schedulers[i]->name)] == separator)
            return schedulers[i];
    return NULL;
}

const struct scheduler *scheduler_of(const char *target)
{
    return find_by_prefix(target, ':');
}

const struct scheduler *scheduler_named(const char *name)
{
    return find_by_prefix(name, '\0');
}

const char *scheduler_target_of_key(const char *key)
{
    g_autofree char *target = find_by_prefix(key, ' ') ? g_strdelimit(g_strdup(key), " ", ':') : NULL;
    return g_intern_string(target);
}

static const char *read_job_id(GStrv environment, const char *variable)
{
    const char *value = g_environ_getenv(environment, variable);
    return value && g_ascii_isdigit(*value) ? value : NULL;
}

const char *scheduler_job_id(GStrv environment)
{
    const char *id = NULL;
    for (size_t i = 0; !id && schedulers[i]; i++)
        id = read_job_id(environment, schedulers[i]->job_id_variable);
    for (size_t i = 0; !id && unsupported_job_id_variables[i]; i++)
        id = read_job_id(environment, unsupported_job_id_variables[i]);
    return id;
}

bool scheduler_is_unsupported(GStrv environment)
{
    for (size_t i = 0; unsupported_job_id_variables[i]; i++)
        if (g_environ_getenv(environment, unsupported_job_id_variables[i]))
            return true;
    return false;
}

GStrv scheduler_environment_without(const char *pattern)
{
    g_autoptr(GStrvBuilder) kept = g_strv_builder_new();
    g_auto(GStrv) all = g_get_environ();
    for (char **variable = all; *variable; variable++)
        if (!g_regex_match_simple(pattern, *variable, G_REGEX_RAW, 0))
            g_strv_builder_add(kept, *variable);
    return g_strv_builder_end(kept);
}
