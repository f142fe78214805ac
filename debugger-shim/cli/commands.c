#include "cli/handover.h"
#include "cli/target.h"
#include "common/error.h"
#include "diagnose/reconcile.h"
#include "learn/learn.h"
#include "report/diagnosis.h"
#include "report/table.h"
#include "snapshot/collect.h"
#include "watch/observe.h"

static enum exit_status explain(const struct request *request, GError **error)
{
    SCOPED(job) *job = target_find(request, error);
    SCOPED(observation) *seen = job ? observe(job, &request->reader, error) : NULL;
    if (!seen)
        return EXIT_TROUBLE;
    report_diagnosis(seen->diagnosis, &request->report);
    enum verdict verdict = seen->diagnosis->verdict;
    return verdict == VERDICT_RUNNING ? EXIT_FINE : verdict == VERDICT_UNKNOWN ? EXIT_TROUBLE : EXIT_HUNG;
}

static enum exit_status jobs(const struct request *request, G_GNUC_UNUSED GError **error)
{
    g_autoptr(GPtrArray) found = job_list();
    report_jobs(found, &request->report);
    return EXIT_FINE;
}

/* Where the launcher does not say who spawned a world, the recorders may. */
static void ask_for_parents(struct job *job)
{
    bool some_unknown = false;
    FOR_EACH (const struct job_rank, rank, job->ranks)
        some_unknown |= job->starter_pid && rank->world > 0 && rank->parent < 0;
    SCOPED(binary_cache) *cache = binary_cache_new();
    SCOPED(snapshot) *snapshot =
        some_unknown ? collect(job, cache, &(struct collect_options){ .depth = COLLECT_STACKS }, NULL) : NULL;
    for (int i = 0; snapshot && i < snapshot_size(snapshot); i++)
        g_array_index(job->ranks, struct job_rank, i).parent = snapshot_rank(snapshot, i)->parent;
}

static enum exit_status ranks(const struct request *request, GError **error)
{
    SCOPED(job) *job = target_find(request, error);
    if (!job)
        return EXIT_TROUBLE;
    ask_for_parents(job);
    report_ranks(job, &request->report);
    return EXIT_FINE;
}

static struct snapshot *look(const struct request *request, enum collect_depth depth, GError **error)
{
    SCOPED(job) *job = target_find(request, error);
    if (!job)
        return NULL;
    /* One rank's unreceived messages are in the other ranks' ledgers. */
    bool needs_all = depth == COLLECT_ALL && job->starter_pid;
    const struct collect_options options = { depth, needs_all ? NULL : request->report.ranks,
                                             request->reader };
    SCOPED(binary_cache) *cache = binary_cache_new();
    return collect(job, cache, &options, error);
}

static enum exit_status queues(const struct request *request, GError **error)
{
    SCOPED(snapshot) *snapshot = look(request, COLLECT_ALL, error);
    if (!snapshot)
        return EXIT_TROUBLE;
    reconcile_queues(snapshot);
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
    SCOPED(job) *job = target_find(request, error);
    if (!job)
        return NULL;
    SCOPED(binary_cache) *cache = binary_cache_new();
    FOR_EACH (const struct job_rank, rank, job->ranks) {
        if (rank->has_mpi) {
            SCOPED(process) *process = process_open(cache, rank->pid, error);
            return process ? learn_ahead_for_process(process, request->reader.trust, error) : NULL;
        }
    }
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "no rank of job %d has loaded MPI yet; try again later",
                job->pid);
    return NULL;
}

static enum exit_status learn(const struct request *request, GError **error)
{
    bool is_file = request->target && !target_is_pid(request->target);
    g_autofree char *path =
        is_file ? learn_ahead_for_file(request->target, error) : learn_job(request, error);
    if (!path)
        return EXIT_TROUBLE;
    print_line(request->report.out, "The layout is in %s", path);
    return EXIT_FINE;
}

enum { LISTS_RANKS = TAKES_TARGET | TAKES_JSON | TAKES_RANKS };

const struct command commands[] = {
    { "diagnose", explain, TAKES_TARGET | TAKES_JSON | TAKES_DLL | TAKES_TRUST },
    { "run", command_run, TAKES_LAUNCHER },
    { "attach", command_attach, TAKES_TARGET },
    { "gdb", command_gdb, TAKES_TARGET | TAKES_WORDS },
    { "jobs", jobs, TAKES_JSON },
    { "ranks", ranks, LISTS_RANKS },
    { "queues", queues, LISTS_RANKS | TAKES_ALL | TAKES_DATA | TAKES_DLL | TAKES_TRUST },
    { "stacks", stacks, LISTS_RANKS | TAKES_ALL },
    { "learn", learn, TAKES_TARGET | TAKES_TRUST },
    { 0 },
};
