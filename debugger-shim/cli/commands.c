#include "cli/complete.h"
#include "cli/exec_commands.h"
#include "cli/help.h"
#include "cli/output_format.h"
#include "cli/target.h"
#include "cli/watch.h"
#include "cluster/agent_main.h"
#include "cluster/mpir_proxy.h"
#include "common/error.h"
#include "diagnose/fill_queues.h"
#include "inspect/until_verdict.h"
#include "learn/learn.h"
#include "report/table.h"
#include "snapshot/file.h"
#include "target/core.h"

static struct observation *observe_target(const struct request *request, struct collect_options options,
                                          GError **error)
{
    if (request->files) {
        options.depth = COLLECT_ALL;
        struct snapshot *snapshot = target_load(request, &options, error);
        return snapshot ? observation_new(snapshot) : NULL;
    }
    SCOPED(live_job) *live_job = target_open(request, error);
    return live_job ? observe(live_job, options, error) : NULL;
}

static enum exit_status explain(const struct request *request, GError **error)
{
    SCOPED(observation) *seen = observe_target(request, form_collect_options(request), error);
    if (!seen)
        return EXIT_TROUBLE;
    form_print(request, seen);
    return exit_status_of(seen->diagnosis->verdict);
}

/* The file gets the last of the looks that a diagnosis takes, and so the same verdict. */
static enum exit_status save(const struct request *request, GError **error)
{
    /* As `-o core.*` would have it. */
    if (core_is_core_file(request->output)) {
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE,
                    "%s is a core, so it was left alone; give -o a new file", request->output);
        return EXIT_TROUBLE;
    }
    const struct collect_options options = { .depth = COLLECT_ALL, .reader = request->reader };
    SCOPED(observation) *seen = observe_target(request, options, error);
    return seen && snapshot_save(seen->snapshot, request->output, error) ? EXIT_FINE : EXIT_TROUBLE;
}

static enum exit_status jobs(const struct request *request, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) found = target_list(request);
    report_jobs(found, &request->report);
    return EXIT_FINE;
}

/* Where the launcher does not say who spawned a world, the recorders may. */
static struct snapshot *list_ranks(const struct request *request, GError **error)
{
    const struct collect_options options = { .depth = COLLECT_STACKS };
    if (request->files)
        return target_load(request, &options, error);
    SCOPED(live_job) *live_job = target_open(request, error);
    if (!live_job)
        return NULL;
    const struct job *job = live_job_get_job(live_job);
    bool lacks_parent = false;
    FOR_EACH (const struct job_rank, rank, job->ranks)
        lacks_parent |= job->has_recorder && rank->id.world > 0 && rank->id.parent < 0;
    return (lacks_parent ? live_job_inspect(live_job, &options, NULL) : NULL)
               ?: live_job_list_ranks(live_job, error);
}

static enum exit_status ranks(const struct request *request, GError **error)
{
    SCOPED(snapshot) *snapshot = list_ranks(request, error);
    if (!snapshot)
        return EXIT_TROUBLE;
    report_ranks(snapshot, &request->report);
    return EXIT_FINE;
}

static struct snapshot *look(const struct request *request, enum collect_depth depth, GError **error)
{
    if (request->files)
        return target_load(request, &(struct collect_options){ depth, NULL, request->reader }, error);
    SCOPED(live_job) *live_job = target_open(request, error);
    if (!live_job)
        return NULL;
    /* One rank's unreceived messages are in the other ranks' ledgers. */
    bool needs_all = depth == COLLECT_ALL && live_job_get_job(live_job)->has_recorder;
    const struct collect_options options = { depth, needs_all ? NULL : request->report.ranks,
                                             request->reader };
    return live_job_inspect(live_job, &options, error);
}

static enum exit_status queues(const struct request *request, GError **error)
{
    SCOPED(snapshot) *snapshot = look(request, COLLECT_ALL, error);
    if (!snapshot)
        return EXIT_TROUBLE;
    fill_queues_from_counts(snapshot);
    report_queues(snapshot, &request->report);
    return EXIT_FINE;
}

static enum exit_status stacks(const struct request *request, GError **error)
{
    SCOPED(snapshot) *snapshot = look(request, COLLECT_STACKS, error);
    if (!snapshot)
        return EXIT_TROUBLE;
    report_stacks(snapshot, &request->report);
    return EXIT_FINE;
}

static char *learn_job(const struct request *request, GError **error)
{
    SCOPED(live_job) *live_job = target_open(request, error);
    return live_job ? live_job_learn(live_job, request->reader.trust, error) : NULL;
}

static char *learn_file(const struct request *request, GError **error)
{
    if (!core_is_core_file(request->target))
        return learn_layout_for_file(request->target, error);
    SCOPED(binary_cache) *cache = binary_cache_new();
    SCOPED(process) *process = process_open_core(cache, request->target, error);
    return process ? learn_layout_for_process(process, request->reader.trust, error) : NULL;
}

static enum exit_status learn(const struct request *request, GError **error)
{
    bool is_file = request->target && !target_is_live(request->target);
    g_autofree char *path = is_file ? learn_file(request, error) : learn_job(request, error);
    if (!path)
        return EXIT_TROUBLE;
    print_line(request->report.out, "The layout is in %s", path);
    return EXIT_FINE;
}

static enum exit_status mpir_proxy(const struct request *request, GError **error)
{
    return mpir_proxy_serve(request->target, &request->remote, error) ? EXIT_FINE : EXIT_TROUBLE;
}

static enum exit_status agent(const struct request *request, GError **error)
{
    return agent_main(request->words, error) ? EXIT_FINE : EXIT_TROUBLE;
}

enum {
    TAKES_ANY_TARGET = TAKES_TARGET | TAKES_FILES,
    DRAWS = TAKES_DOT | TAKES_HTML | TAKES_NO_SOURCE | TAKES_DATA,
    WATCHES = TAKES_TIMEOUT | TAKES_KILL | TAKES_SAVE | TAKES_EVENTS | TAKES_COLOUR,
    REPORTS = TAKES_JSON | TAKES_COLOUR,
    LISTS_RANKS = TAKES_ANY_TARGET | REPORTS | TAKES_RANKS
};

const struct command commands[] = {
    { "diagnose", explain, TAKES_ANY_TARGET | TAKES_COST | DRAWS | REPORTS | TAKES_DLL | TAKES_TRUST },
    { "run", command_run, TAKES_LAUNCHER | WATCHES },
    { "watch", command_watch, TAKES_TARGET | WATCHES | TAKES_DLL | TAKES_TRUST | TAKES_FOR_STARTER },
    { "attach", command_attach, TAKES_TARGET },
    { "gdb", command_gdb, TAKES_TRUST | TAKES_TARGET | TAKES_WORDS },
    { "jobs", jobs, REPORTS },
    { "ranks", ranks, LISTS_RANKS },
    { "queues", queues, LISTS_RANKS | TAKES_ALL | TAKES_DATA | TAKES_DLL | TAKES_TRUST },
    { "stacks", stacks, LISTS_RANKS | TAKES_ALL },
    { "snapshot", save, TAKES_ANY_TARGET | TAKES_OUTPUT | TAKES_DATA | TAKES_DLL | TAKES_TRUST },
    { "learn", learn, TAKES_TARGET | TAKES_PROGRAM | TAKES_TRUST },
    { "help", command_help, TAKES_TOPIC },
    { "complete", command_complete, TAKES_LAUNCHER },
    { "agent", agent, TAKES_LAUNCHER },
    { "mpir-proxy", mpir_proxy, TAKES_TARGET },
    { 0 },
};

const struct command *command_named(const char *name)
{
    for (const struct command *command = commands; command->name; command++)
        if (g_str_equal(command->name, name))
            return command;
    return NULL;
}
