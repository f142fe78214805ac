#include "cli/complete.h"
#include "cli/exec_commands.h"
#include "cli/help.h"
#include "cli/output_format.h"
#include "cli/target.h"
#include "cluster/agent_main.h"
#include "cluster/mpir_proxy.h"
#include "common/error.h"
#include "diagnose/fill_queues.h"
#include "inspect/until_verdict.h"
#include "learn/learn.h"
#include "report/table.h"
#include "report/text/listings.h"
#include "snapshot/file.h"
#include "target/core.h"
#include "watch/main.h"

#include <unistd.h>

static struct diagnosed_snapshot *diagnose_target(const struct cli_args *args, struct collect_options options,
                                                  GError **error)
{
    if (args->files) {
        options.depth = COLLECT_ALL;
        struct snapshot *snapshot = target_load(args, &options, error);
        return snapshot ? diagnosed_snapshot_new(snapshot) : NULL;
    }
    SCOPED(live_job) *live_job = target_open(args, error);
    return live_job ? inspect_job(live_job, options, error) : NULL;
}

static enum exit_status command_diagnose(const struct cli_args *args, GError **error)
{
    SCOPED(diagnosed_snapshot) *result = diagnose_target(args, output_format_collect_options(args), error);
    if (!result)
        return EXIT_ERROR;
    output_format_print(args, result);
    return exit_status_of(result->diagnosis->verdict);
}

/* The file gets the last of the looks that a diagnosis takes, and so the same verdict. */
static enum exit_status command_snapshot(const struct cli_args *args, GError **error)
{
    /* As `-o core.*` would have it. */
    if (core_is_core_file(args->output)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "%s is a core, so it was left alone; give -o a new file", args->output);
        return EXIT_ERROR;
    }
    const struct collect_options options = { .depth = COLLECT_ALL, .reader = args->reader };
    SCOPED(diagnosed_snapshot) *result = diagnose_target(args, options, error);
    return result && snapshot_save(result->snapshot, args->output, error) ? EXIT_OK : EXIT_ERROR;
}

static enum exit_status command_watch(const struct cli_args *args, GError **error)
{
    struct watch_options options = args->watch;
    options.starter = args->for_starter ? getppid() : 0;
    options.colour = args->colour;
    options.reader = args->reader;
    options.remote = args->remote;
    if (!watch_prepare(&options, error))
        return EXIT_ERROR;
    guint64 pid;
    bool is_pid = args->target && g_ascii_string_to_unsigned(args->target, 10, 1, G_MAXINT, &pid, NULL);
    struct live_job *live_job = args->for_starter ? NULL
                                : is_pid          ? watch_wait_for_job((pid_t)pid, &args->remote, error)
                                                  : target_open(args, error);
    if (live_job || args->for_starter)
        watch_main(&options, live_job, error);
    return EXIT_ERROR;
}

static enum exit_status command_jobs(const struct cli_args *args, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) found = target_list(args);
    report_jobs(found, &args->report);
    return EXIT_OK;
}

/* Where the launcher does not say who spawned a world, the recorders may. */
static struct snapshot *list_ranks(const struct cli_args *args, GError **error)
{
    const struct collect_options options = { .depth = COLLECT_STACKS };
    if (args->files)
        return target_load(args, &options, error);
    SCOPED(live_job) *live_job = target_open(args, error);
    if (!live_job)
        return NULL;
    const struct job *job = live_job_get_job(live_job);
    bool lacks_parent = false;
    FOR_EACH (const struct job_rank, rank, job->ranks)
        lacks_parent |= job->has_recorder && rank->id.world > 0 && rank->id.parent < 0;
    return (lacks_parent ? live_job_inspect(live_job, &options, NULL) : NULL)
               ?: live_job_list_ranks(live_job, error);
}

static enum exit_status command_ranks(const struct cli_args *args, GError **error)
{
    SCOPED(snapshot) *snapshot = list_ranks(args, error);
    if (!snapshot)
        return EXIT_ERROR;
    report_ranks(snapshot, &args->report);
    return EXIT_OK;
}

static struct snapshot *take_snapshot(const struct cli_args *args, enum collect_depth depth, GError **error)
{
    if (args->files)
        return target_load(args, &(struct collect_options){ depth, NULL, args->reader }, error);
    SCOPED(live_job) *live_job = target_open(args, error);
    if (!live_job)
        return NULL;
    /* One rank's unreceived messages are in the other ranks' ledgers. */
    bool needs_all = depth == COLLECT_ALL && live_job_get_job(live_job)->has_recorder;
    const struct collect_options options = { depth, needs_all ? NULL : args->report.ranks, args->reader };
    return live_job_inspect(live_job, &options, error);
}

static enum exit_status command_queues(const struct cli_args *args, GError **error)
{
    SCOPED(snapshot) *snapshot = take_snapshot(args, COLLECT_ALL, error);
    if (!snapshot)
        return EXIT_ERROR;
    fill_queues_from_counts(snapshot);
    report_queues(snapshot, &args->report);
    return EXIT_OK;
}

static enum exit_status command_stacks(const struct cli_args *args, GError **error)
{
    SCOPED(snapshot) *snapshot = take_snapshot(args, COLLECT_STACKS, error);
    if (!snapshot)
        return EXIT_ERROR;
    report_stacks(snapshot, &args->report);
    return EXIT_OK;
}

static char *learn_job(const struct cli_args *args, GError **error)
{
    SCOPED(live_job) *live_job = target_open(args, error);
    return live_job ? live_job_learn(live_job, args->reader.trust, error) : NULL;
}

static char *learn_file(const struct cli_args *args, GError **error)
{
    if (!core_is_core_file(args->target))
        return learn_layout_for_file(args->target, error);
    SCOPED(binary_cache) *cache = binary_cache_new();
    SCOPED(process) *process = process_open_core(cache, args->target, error);
    return process ? learn_layout_for_process(process, args->reader.trust, error) : NULL;
}

static enum exit_status command_learn(const struct cli_args *args, GError **error)
{
    bool is_file = args->target && !target_is_live(args->target);
    g_autofree char *path = is_file ? learn_file(args, error) : learn_job(args, error);
    if (!path)
        return EXIT_ERROR;
    print_line(args->report.out, "The layout is in %s", path);
    return EXIT_OK;
}

static enum exit_status mpir_proxy(const struct cli_args *args, GError **error)
{
    return mpir_proxy_serve(args->target, &args->remote, error) ? EXIT_OK : EXIT_ERROR;
}

static enum exit_status command_agent(const struct cli_args *args, GError **error)
{
    return agent_main(args->words, error) ? EXIT_OK : EXIT_ERROR;
}

enum {
    TAKES_ANY_TARGET = TAKES_TARGET | TAKES_FILES,
    GRAPHICAL_OPTIONS = TAKES_DOT | TAKES_HTML | TAKES_NO_SOURCE | TAKES_DATA,
    WATCHER_OPTIONS = TAKES_TIMEOUT | TAKES_KILL | TAKES_SAVE | TAKES_EVENTS | TAKES_COLOUR,
    REPORT_OPTIONS = TAKES_JSON | TAKES_COLOUR,
    LISTING_OPTIONS = TAKES_ANY_TARGET | REPORT_OPTIONS | TAKES_RANKS
};

const struct command commands[] = {
    { "diagnose", command_diagnose,
      TAKES_ANY_TARGET | TAKES_COST | GRAPHICAL_OPTIONS | REPORT_OPTIONS | TAKES_DLL | TAKES_TRUST },
    { "run", command_run, TAKES_LAUNCHER | WATCHER_OPTIONS },
    { "watch", command_watch, TAKES_TARGET | WATCHER_OPTIONS | TAKES_DLL | TAKES_TRUST | TAKES_FOR_STARTER },
    { "attach", command_attach, TAKES_TARGET },
    { "gdb", command_gdb, TAKES_TRUST | TAKES_TARGET | TAKES_WORDS },
    { "jobs", command_jobs, REPORT_OPTIONS },
    { "ranks", command_ranks, LISTING_OPTIONS },
    { "queues", command_queues, LISTING_OPTIONS | TAKES_ALL | TAKES_DATA | TAKES_DLL | TAKES_TRUST },
    { "stacks", command_stacks, LISTING_OPTIONS | TAKES_ALL },
    { "snapshot", command_snapshot, TAKES_ANY_TARGET | TAKES_OUTPUT | TAKES_DATA | TAKES_DLL | TAKES_TRUST },
    { "learn", command_learn, TAKES_TARGET | TAKES_PROGRAM | TAKES_TRUST },
    { "help", command_help, TAKES_TOPIC },
    { "complete", command_complete, TAKES_LAUNCHER },
    { "agent", command_agent, TAKES_LAUNCHER },
    { "mpir-proxy", mpir_proxy, TAKES_TARGET },
    { 0 },
};

const struct command *command_find(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}
