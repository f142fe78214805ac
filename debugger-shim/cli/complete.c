#include "cli/complete.h"

#include "cli/help.h"
#include "cli/options.h"
#include "cli/target.h"
#include "common/foreach.h"
#include "scheduler/scheduler.h"

#define SCHEDULER_TIMEOUT_S 2.0

/* What the earlier words on the command line mean for the word that is being typed. */
struct completion_state {
    const struct command *command; /* NULL before the first argument */
    const struct argp_option *pending_option; /* its value is being typed */
    bool has_target, has_name, is_past_options;
};

static void offer_candidate(const char *typed, const char *prefix, const char *suffix)
{
    g_autofree char *candidate = g_strconcat(prefix, suffix, NULL);
    if (g_str_has_prefix(candidate, typed))
        puts(candidate);
}

static void offer_each(const char *typed, const char *prefix, const char *const *suffixes)
{
    for (; *suffixes; suffixes++)
        offer_candidate(typed, prefix, *suffixes);
}

/* `prefix` is the "--option=" that the typed word begins with, or empty. */
static void offer_values(const char *typed, const char *prefix, const struct argp_option *option)
{
    puts(g_strv_contains((const char *[]){ "FILE", "PATH", NULL }, option->arg ?: "") ? "files" : "words");
    if (g_str_equal(option->name, "color"))
        offer_each(typed, prefix, colour_choices);
    if (g_str_equal(option->name, "via")) {
        for (size_t i = 0; schedulers[i]; i++)
            offer_candidate(typed, prefix, schedulers[i]->launch_command);
        offer_each(typed, prefix, (const char *[]){ "mpiexec", "ssh", NULL });
    }
}

static void offer_options(const char *typed, const struct command *command)
{
    g_autoptr(GArray) options = options_for_command(command);
    const struct argp_option *option = strchr(typed, '=') ? options_find(options, typed) : NULL;
    if (option) {
        g_autofree char *prefix = g_strdup_printf("--%s=", option->name);
        offer_values(typed, prefix, option);
        return;
    }
    puts("words");
    FOR_EACH (const struct argp_option, each, options)
        offer_candidate(typed, "--", each->name);
}

/* A scheduler is asked only once the first two letters of its name have been typed. */
static void offer_jobs(const char *typed)
{
    g_autoptr(GPtrArray) jobs = job_list();
    for (size_t i = 0; schedulers[i]; i++)
        if (strncmp(typed, schedulers[i]->name, 2) == 0)
            schedulers[i]->add_jobs(jobs, SCHEDULER_TIMEOUT_S);
    FOR_EACH_PTR (const struct job, job, jobs)
        offer_candidate(typed, "", job_name(job));
}

static void offer_arguments(const char *typed, const struct completion_state *state)
{
    unsigned accepts = (state->command ?: commands)->accepts;
    if ((accepts & TAKES_NAMES) && !state->has_name) {
        puts("words");
        return;
    }
    bool takes_files = accepts & (TAKES_FILES | TAKES_PROGRAM) || state->is_past_options;
    puts(takes_files ? "files" : "words");
    if (state->has_target)
        return;
    g_autofree const char **names = help_command_names();
    if (!state->command || (accepts & TAKES_TOPIC))
        offer_each(typed, "", names);
    if (accepts & TAKES_TARGET)
        offer_jobs(typed);
}

static bool is_option(const char *word, const struct completion_state *state)
{
    return word[0] == '-' && !state->is_past_options;
}

static bool begins_launcher(const char *word, const struct completion_state *state)
{
    return state->command && (state->command->accepts & TAKES_LAUNCHER) && !state->pending_option &&
           !is_option(word, state);
}

static void parse_word(struct completion_state *state, const GArray *options, const char *word)
{
    if (state->pending_option) {
        state->pending_option = NULL;
    } else if (g_str_equal(word, "--")) {
        state->is_past_options = state->has_target = true;
    } else if (is_option(word, state)) {
        const struct argp_option *option = options_find(options, word);
        state->pending_option = option && option_needs_value(option) && !strchr(word, '=') ? option : NULL;
    } else if (!state->command && command_find(word)) {
        state->command = command_find(word);
    } else if (state->command && (state->command->accepts & TAKES_NAMES) && !target_is_likely(word)) {
        state->has_name = true;
    } else {
        state->command = state->command ?: commands;
        state->has_target = true;
    }
}

enum exit_status command_complete(const struct cli_args *args, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) options = options_for_command(NULL);
    struct completion_state state = { 0 };
    char **word = args->words;
    for (; word[1] && !begins_launcher(*word, &state); word++)
        parse_word(&state, options, *word);
    if (begins_launcher(*word, &state))
        printf("command %td\n", word - args->words + 1);
    else if (state.pending_option)
        offer_values(*word, "", state.pending_option);
    else if (is_option(*word, &state))
        offer_options(*word, state.command ?: commands);
    else
        offer_arguments(*word, &state);
    return EXIT_OK;
}
