#include "cli/complete.h"

#include "cli/help.h"
#include "cli/options.h"
#include "common/array.h"
#include "scheduler/slurm/steps.h"

#define SLURM_PATIENCE_S 2.0

/* What the words before the one being typed have said. */
struct context {
    const struct command *command; /* NULL before the first argument */
    const struct argp_option *awaiting; /* its value is being typed */
    bool has_target, is_past_options;
};

static void offer(const char *typed, const char *start, const char *rest)
{
    g_autofree char *candidate = g_strconcat(start, rest, NULL);
    if (g_str_has_prefix(candidate, typed))
        puts(candidate);
}

static void offer_each(const char *typed, const char *start, const char *const *rests)
{
    for (; *rests; rests++)
        offer(typed, start, *rests);
}

/* `start` is the "--option=" that the typed word begins with, or empty. */
static void offer_values(const char *typed, const char *start, const struct argp_option *option)
{
    puts(g_strv_contains((const char *[]){ "FILE", "PATH", NULL }, option->arg ?: "") ? "files" : "words");
    if (g_str_equal(option->name, "color"))
        offer_each(typed, start, colour_choices);
    if (g_str_equal(option->name, "via"))
        offer_each(typed, start, (const char *[]){ "srun", "mpiexec", "ssh", NULL });
}

static void offer_options(const char *typed, const struct command *command)
{
    g_autoptr(GArray) options = options_for_command(command);
    const struct argp_option *option = strchr(typed, '=') ? options_find(options, typed) : NULL;
    if (option) {
        g_autofree char *start = g_strdup_printf("--%s=", option->name);
        offer_values(typed, start, option);
        return;
    }
    puts("words");
    FOR_EACH (const struct argp_option, each, options)
        offer(typed, "--", each->name);
}

/* Slurm's controller is asked only once its name is being typed. */
static void offer_jobs(const char *typed)
{
    g_autoptr(GPtrArray) jobs = job_list();
    if (g_str_has_prefix(typed, "sl"))
        steps_add_jobs(jobs, SLURM_PATIENCE_S);
    for (guint i = 0; i < jobs->len; i++)
        offer(typed, "", job_name(jobs->pdata[i]));
}

static void offer_arguments(const char *typed, const struct context *context)
{
    unsigned accepts = (context->command ?: commands)->accepts;
    bool takes_files = accepts & (TAKES_FILES | TAKES_PROGRAM) || context->is_past_options;
    puts(takes_files ? "files" : "words");
    if (context->has_target)
        return;
    g_autofree const char **names = help_command_names();
    if (!context->command || (accepts & TAKES_TOPIC))
        offer_each(typed, "", names);
    if (accepts & TAKES_TARGET)
        offer_jobs(typed);
}

static bool is_option(const char *word, const struct context *context)
{
    return word[0] == '-' && !context->is_past_options;
}

static bool begins_launcher(const char *word, const struct context *context)
{
    return context->command && (context->command->accepts & TAKES_LAUNCHER) && !context->awaiting &&
           !is_option(word, context);
}

static void take_word(struct context *context, const GArray *options, const char *word)
{
    if (context->awaiting) {
        context->awaiting = NULL;
    } else if (g_str_equal(word, "--")) {
        context->is_past_options = context->has_target = true;
    } else if (is_option(word, context)) {
        const struct argp_option *option = options_find(options, word);
        context->awaiting = option && option_needs_value(option) && !strchr(word, '=') ? option : NULL;
    } else if (!context->command && command_find(word)) {
        context->command = command_find(word);
    } else {
        context->command = context->command ?: commands;
        context->has_target = true;
    }
}

enum exit_status command_complete(const struct cli_args *args, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GArray) options = options_for_command(NULL);
    struct context context = { 0 };
    char **word = args->words;
    for (; word[1] && !begins_launcher(*word, &context); word++)
        take_word(&context, options, *word);
    if (begins_launcher(*word, &context))
        printf("command %td\n", word - args->words + 1);
    else if (context.awaiting)
        offer_values(*word, "", context.awaiting);
    else if (is_option(*word, &context))
        offer_options(*word, context.command ?: commands);
    else
        offer_arguments(*word, &context);
    return EXIT_OK;
}
