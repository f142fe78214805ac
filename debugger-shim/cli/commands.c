/* The table of commands, and those of them that need no file of their own. */
#include "cli/complete.h"
#include "cli/exec_commands.h"
#include "cli/help.h"
#include "cli/target.h"
#include "cluster/agent_main.h"
#include "cluster/mpir_proxy.h"
#include "common/error.h"
#include "common/printable.h"
#include "diagnose/infer_queues.h"
#include "inspect/until_verdict.h"
#include "learn/learn.h"
#include "report/graph/dot.h"
#include "report/html/page.h"
#include "report/table.h"
#include "report/text/diagnosis.h"
#include "report/text/listings.h"
#include "report/text/variables.h"
#include "snapshot/file.h"
#include "target/core.h"
#include "watch/main.h"

#include <unistd.h>

static const char *const *variables_of(const struct cli_args *args)
{
    return args->variables ? (const char *const *)args->variables->pdata : NULL;
}

static struct diagnosed_snapshot *diagnose_target(const struct cli_args *args, struct collect_options options,
                                                  GError **error)
{
    if (args->files) {
        options.depth = COLLECT_ALL;
        struct snapshot *snapshot = target_load(args, &options, error);
        return snapshot ? diagnosed_snapshot_new(snapshot) : NULL;
    }
    struct live_job *live_job = target_open(args, error);
    if (!live_job)
        return NULL;
    struct diagnosed_snapshot *result = inspect_job(live_job, options, error);
    live_job_free_before_exit(live_job);
    return result;
}

/* The names of source files come from the binaries of a job or a core file, but a snapshot's author may have
 * chosen any. */
static enum source_policy source_policy(const struct cli_args *args)
{
    if (args->given & OPT_NO_SOURCE)
        return SOURCE_NONE;
    bool is_snapshot = args->files && !args->files->pdata[1] && !core_is_core_file(args->target);
    return is_snapshot && !args->reader.trust ? SOURCE_IF_VERIFIED : SOURCE_TRUSTED;
}

static enum exit_status command_diagnose(const struct cli_args *args, GError **error)
{
    enum { SHOWN_DATA_BYTES = 16 };
    /* The HTML page lists every queue. People share it, so it has message contents only with --data. */
    bool is_html = args->given & OPT_HTML;
    struct collect_options options = { is_html ? COLLECT_ALL : COLLECT_QUEUES, .reader = args->reader };
    if (!is_html)
        options.reader.data_bytes = SHOWN_DATA_BYTES;
    SCOPED(diagnosed_snapshot) *result = diagnose_target(args, options, error);
    if (!result)
        return EXIT_ERROR;
    struct report_options report = args->report;
    report.sources = source_policy(args);
    if (is_html)
        report_html(result->snapshot, result->diagnosis, report.sources, report.out);
    else if (args->given & OPT_DOT)
        report_dot(result->diagnosis, report.out);
    else
        report_diagnosis(result->diagnosis, &report);
    return exit_status_of(result->diagnosis->verdict);
}

/* This inspects as `diagnose` does and saves the last snapshot, so the file gives the same verdict. */
static enum exit_status command_snapshot(const struct cli_args *args, GError **error)
{
    /* A command such as `mpiwhy snapshot -o core.*` would overwrite the first core file. */
    if (core_is_core_file(args->output)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "%s is a core, so it was left alone; give -o a new file", args->output);
        return EXIT_ERROR;
    }
    const struct collect_options options = { COLLECT_ALL, NULL, args->reader, variables_of(args) };
    SCOPED(diagnosed_snapshot) *result = diagnose_target(args, options, error);
    /* The job may be gone before a second try, so a mistyped name does not keep the rest from being saved. */
    g_autoptr(GError) missing = NULL;
    if (result && args->variables &&
        !variables_check_found(result->snapshot, options.variables, &args->report, &missing))
        print_warning("%s", missing->message);
    return result && snapshot_save(result->snapshot, args->output, error) ? EXIT_OK : EXIT_ERROR;
}

static enum exit_status command_watch(const struct cli_args *args, GError **error)
{
    struct watch_options options = args->watch;
    options.starter = args->given & OPT_FOR_STARTER ? getppid() : 0;
    options.colour = args->colour;
    options.reader = args->reader;
    options.remote = args->remote;
    if (!watch_prepare(&options, error))
        return EXIT_ERROR;
    guint64 pid;
    bool is_pid = args->target && g_ascii_string_to_unsigned(args->target, 10, 1, G_MAXINT, &pid, NULL);
    struct live_job *live_job = options.starter ? NULL
                                : is_pid        ? watch_wait_for_job((pid_t)pid, &args->remote, error)
                                                : target_open(args, error);
    if (live_job || options.starter)
        watch_main(&options, live_job, error);
    return EXIT_ERROR;
}

static enum exit_status command_jobs(const struct cli_args *args, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) found = target_list(args);
    report_jobs(found, &args->report);
    return EXIT_OK;
}

/* If the launcher does not say which rank spawned a world, the recorders may know. */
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
        return target_load(args, &(struct collect_options){ depth, NULL, args->reader, variables_of(args) },
                           error);
    SCOPED(live_job) *live_job = target_open(args, error);
    if (!live_job)
        return NULL;
    /* Finding one rank's unreceived messages takes the message counts of all ranks. */
    bool needs_all = depth == COLLECT_ALL && live_job_get_job(live_job)->has_recorder;
    const struct collect_options options = { depth, needs_all ? NULL : args->report.ranks, args->reader,
                                             variables_of(args) };
    return live_job_inspect(live_job, &options, error);
}

static enum exit_status command_queues(const struct cli_args *args, GError **error)
{
    SCOPED(snapshot) *snapshot = take_snapshot(args, COLLECT_ALL, error);
    if (!snapshot)
        return EXIT_ERROR;
    infer_queues_from_counts(snapshot);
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

static enum exit_status command_print(const struct cli_args *args, GError **error)
{
    SCOPED(snapshot) *snapshot = take_snapshot(args, COLLECT_STACKS, error);
    if (!snapshot)
        return EXIT_ERROR;
    report_variables(snapshot, variables_of(args), &args->report);
    fflush(args->report.out);
    return variables_check_found(snapshot, variables_of(args), &args->report, error) ? EXIT_OK : EXIT_ERROR;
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

static enum exit_status command_mpir_proxy(const struct cli_args *args, GError **error)
{
    return mpir_proxy_serve(args->target, &args->remote, error) ? EXIT_OK : EXIT_ERROR;
}

static enum exit_status command_agent(const struct cli_args *args, GError **error)
{
    return agent_main(args->words, error) ? EXIT_OK : EXIT_ERROR;
}

enum {
    TAKES_ANY_TARGET = TAKES_TARGET | TAKES_FILES,
    GRAPHICAL_OPTIONS = OPT_DOT | OPT_HTML | OPT_NO_SOURCE | OPT_DATA,
    WATCHER_OPTIONS = OPT_TIMEOUT | OPT_KILL | OPT_SAVE | OPT_EVENTS | OPT_COLOUR,
    REPORT_OPTIONS = OPT_JSON | OPT_COLOUR,
    LISTING_OPTIONS = TAKES_ANY_TARGET | REPORT_OPTIONS | OPT_RANKS
};

const struct command commands[] = {
    { "diagnose", command_diagnose,
      TAKES_ANY_TARGET | OPT_COST | GRAPHICAL_OPTIONS | REPORT_OPTIONS | OPT_DLL | OPT_TRUST },
    { "run", command_run, TAKES_LAUNCHER | WATCHER_OPTIONS },
    { "watch", command_watch, TAKES_TARGET | WATCHER_OPTIONS | OPT_DLL | OPT_TRUST | OPT_FOR_STARTER },
    { "attach", command_attach, TAKES_TARGET },
    { "gdb", command_gdb, OPT_TRUST | TAKES_TARGET | TAKES_WORDS },
    { "jobs", command_jobs, REPORT_OPTIONS },
    { "ranks", command_ranks, LISTING_OPTIONS },
    { "queues", command_queues, LISTING_OPTIONS | OPT_ALL | OPT_DATA | OPT_DLL | OPT_TRUST },
    { "stacks", command_stacks, LISTING_OPTIONS | OPT_ALL },
    { "print", command_print, LISTING_OPTIONS | TAKES_NAMES },
    { "snapshot", command_snapshot,
      TAKES_ANY_TARGET | OPT_OUTPUT | OPT_DATA | OPT_VARIABLE | OPT_DLL | OPT_TRUST },
    { "learn", command_learn, TAKES_TARGET | TAKES_PROGRAM | OPT_TRUST },
    { "help", command_help, TAKES_TOPIC },
    { "complete", command_complete, TAKES_LAUNCHER },
    { "agent", command_agent, TAKES_LAUNCHER },
    { "mpir-proxy", command_mpir_proxy, TAKES_TARGET },
    { 0 },
};

const struct command *command_find(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}
