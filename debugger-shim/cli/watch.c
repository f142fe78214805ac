/* One thread looks at the job. The main one answers signals and the starter, so no look can delay those. */
#include "cli/watch.h"

#include "cli/target.h"
#include "common/error.h"
#include "common/fds.h"
#include "common/int_socket.h"
#include "common/printable.h"
#include "mpir/launchers/proc_tree.h"
#include "mpir/launchers/process_id.h"
#include "mpir/watcher_protocol.h"
#include "snapshot/file.h"
#include "watch/async_output.h"
#include "watch/kill_job.h"
#include "watch/sibling_jobs.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A look that has hung may be holding the ranks, and only our exit would release them. */
enum { LONGEST_LOOK_S = 120, NODE_TIMEOUTS_IN_A_LOOK = 4 };
enum { LAUNCH_PATIENCE_US = 1000000, LAUNCH_PAUSE_MS = 100 };
enum { READER_PATIENCE_US = 500000, NO_JOB_PATIENCE_US = 10000000 };

struct watch_process {
    const struct cli_args *args;
    struct live_job *first_live_job;
    const char *name;
    pid_t pid; /* 0 for a job that is not on this machine */
    struct process_id job_process; /* none under the starter, and for a job that is not on this machine */
    int starter; /* the channel to it, or -1 */
    struct watch_loop loop;
    gint64 printed_us;
    gint64 began_us;
    bool has_found_job, has_told_no_job, has_checked_kill;
    const char *killed; /* what --kill has done, or NULL */
    bool kill_has_failed;
};

bool watch_check_files(const struct watch_options *options, GError **error)
{
    return (!options->save || snapshot_check_path(options->save, error)) &&
           (!options->events || event_sink_check_path(options->events, error));
}

static volatile sig_atomic_t is_in_haste;

static void hasten(G_GNUC_UNUSED int number)
{
    is_in_haste = true;
}

static bool is_ignored(int number)
{
    struct sigaction inherited;
    return sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
}

/* The report may be all that is left of the job, so it waits for its reader. The starter does not. */
static bool await_reader(const struct watch_process *process)
{
    bool is_read = async_output_wait(READER_PATIENCE_US);
    if (!is_read && !is_in_haste && process->starter >= 0)
        int_socket_send(process->starter, WATCHER_FLUSHING);
    while (!is_read && !is_in_haste)
        is_read = async_output_wait(READER_PATIENCE_US);
    if (!is_read)
        print_warning("some of the report was never read");
    return is_read && !async_output_has_failed();
}

static _Noreturn void finish(struct watch_process *process, const char *message, int job_status, bool failed)
{
    /* The main loop answers no signal from here on. */
    static const int endings[] = { SIGTERM, SIGINT, SIGHUP };
    for (size_t i = 0; i < G_N_ELEMENTS(endings); i++)
        if (!is_ignored(endings[i]))
            signal(endings[i], hasten);
    g_mutex_lock(&process->loop.acting);
    enum verdict verdict = notifier_end(process->loop.notifier, process->killed ?: message, job_status);
    bool is_delivered = await_reader(process);
    /* The other threads may be using what exit() would take down. */
    _exit(failed || process->kill_has_failed || !is_delivered ? EXIT_ERROR : (int)exit_status_of(verdict));
}

/* The job lives on, and a look may be holding it, so no reader is awaited. */
static _Noreturn void break_off(struct watch_process *process, const char *why, bool failed)
{
    is_in_haste = true;
    finish(process, why, -1, failed);
}

static _Noreturn void fail(struct watch_process *process, const char *why)
{
    print_warning("%s", why);
    break_off(process, why, true);
}

/* The user counts on --kill, so it is tried out with signal 0. A node that does not answer is told of anyway.
 */
static void check_kill(struct watch_process *process, struct live_job *live_job)
{
    g_autoptr(GError) error = NULL;
    if (!process->args->watch.kill || process->has_checked_kill ||
        live_job_get_job(live_job)->ranks->len == 0)
        return;
    process->has_checked_kill = true;
    if (!live_job_signal(live_job, 0, &error) && error->code == ERROR_DENIED)
        print_warning("--kill will not be able to end the job: %s; run mpiwhy as the job's owner",
                      error->message);
}

/* The command may start its job out of our sight, as sbatch, ssh and docker do. */
static void check_for_no_job(struct watch_process *process)
{
    const struct watch_options *options = &process->args->watch;
    bool is_counted_on = options->kill || options->timeout || options->save || options->events;
    if (!is_counted_on || process->has_found_job || process->has_told_no_job ||
        g_get_monotonic_time() - process->began_us < NO_JOB_PATIENCE_US)
        return;
    process->has_told_no_job = true;
    print_warning("nothing is watched yet, since the command has started no MPI job here; if it starts one "
                  "elsewhere, put `mpiwhy run` directly before that launcher");
}

static struct live_job *open_job(void *data, GError **error)
{
    struct watch_process *process = data;
    GError *failure = NULL;
    struct live_job *live_job = g_steal_pointer(&process->first_live_job)
                                    ?: live_job_open(process->pid, &process->args->remote, &failure);
    process->has_found_job |= live_job || failure->code != ERROR_NOT_A_JOB;
    check_for_no_job(process);
    if (live_job)
        check_kill(process, live_job);
    if (sibling_jobs_note(&process->loop.siblings, live_job ? live_job_get_job(live_job) : NULL, failure) &&
        failure)
        failure->code = ERROR_NOT_A_JOB;
    if (failure)
        g_propagate_error(error, failure);
    return live_job;
}

static bool may_reopen(void *data)
{
    const struct watch_process *process = data;
    return process->starter >= 0 || !process_id_has_ended(process->job_process);
}

static bool has_seen_end(const struct watch_process *process)
{
    return process->job_process.pid && process_id_has_ended(process->job_process);
}

static void tell_failed_kill(const GError *error)
{
    print_warning("--kill could not end all of the job: %s; end what is left yourself", error->message);
}

static void kill_watched_job(struct watch_process *process)
{
    struct live_job *live_job = process->loop.watched->live_job;
    g_autoptr(GError) error = NULL;
    g_mutex_lock(&process->loop.acting);
    /* Had the job ended, its pid could be another job's by now. */
    if (!has_seen_end(process)) {
        print_warning("ending the job, as --kill asks");
        if (process->starter < 0)
            kill_job(live_job, &error);
        else if (int_socket_send(process->starter, WATCHER_KILL_JOB))
            live_job_signal(live_job, SIGKILL, &error);
        if (error)
            tell_failed_kill(error);
        process->kill_has_failed = error;
        process->killed = error ? "--kill could not end all of the job" : "--kill ended the job";
    }
    g_mutex_unlock(&process->loop.acting);
}

/* The starter would end the script's other jobs too, and they may be healthy. */
static bool kill_one_of_several(struct watch_process *process)
{
    if (!sibling_jobs_exist(&process->loop.siblings))
        return false;
    print_warning("ending that job, as --kill asks; the script's other jobs go on");
    g_autoptr(GError) error = NULL;
    if (!kill_job(process->loop.watched->live_job, &error))
        tell_failed_kill(error);
    g_clear_pointer(&process->loop.watched, watched_job_free);
    return true;
}

static void *watch(void *data)
{
    struct watch_process *process = data;
    g_autoptr(GError) error = NULL;
    enum watch_outcome outcome;
    do
        outcome = watch_loop_run(&process->loop, &error);
    while (outcome == WATCH_MUST_KILL && kill_one_of_several(process));
    if (outcome == WATCH_FAILED)
        fail(process, error->message);
    if (outcome == WATCH_MUST_KILL)
        kill_watched_job(process);
    if (process->starter < 0)
        finish(process, outcome == WATCH_JOB_ENDED ? "the job has ended" : "the job is deadlocked", -1,
               false);
    return NULL;
}

static gboolean on_beat(void *data)
{
    struct watch_process *process = data;
    if (has_seen_end(process))
        finish(process, "the job has ended", -1, false);
    double patience =
        LONGEST_LOOK_S + NODE_TIMEOUTS_IN_A_LOOK * remote_options_timeout(&process->args->remote);
    if (heartbeat_beat(&process->loop.heartbeat) > patience)
        fail(process, "a look at the job has hung, so the watch ends");
    notifier_flush(process->loop.notifier);
    return G_SOURCE_CONTINUE;
}

static gboolean on_sigusr1(void *data)
{
    watch_loop_request_inspection(&((struct watch_process *)data)->loop);
    return G_SOURCE_CONTINUE;
}

static gboolean on_interrupt(void *data)
{
    break_off(data, "the watch was ended by a signal", false);
}

/* A batch system sends it both to the starter and to us. */
static gboolean on_sigterm(void *data)
{
    struct watch_process *process = data;
    if (g_get_monotonic_time() - process->printed_us > G_TIME_SPAN_SECOND)
        notifier_print_latest(process->loop.notifier, "got SIGTERM");
    process->printed_us = g_get_monotonic_time();
    return process->starter >= 0 ? G_SOURCE_CONTINUE : on_interrupt(process);
}

static gboolean on_starter(int channel, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    int message;
    if (!int_socket_receive(channel, &message))
        finish(data, "the starter was killed", -1, false);
    if (message >= 0)
        finish(data, "the job has ended", message, false);
    return message == WATCHER_GOT_SIGTERM ? on_sigterm(data) : on_sigusr1(data);
}

static void handle_unless_ignored(int number, GSourceFunc handler, struct watch_process *process)
{
    if (!is_ignored(number))
        g_unix_signal_add(number, handler, process);
}

static _Noreturn void serve(struct watch_process *process)
{
    g_unix_signal_add(SIGTERM, on_sigterm, process);
    g_unix_signal_add(SIGUSR1, on_sigusr1, process);
    handle_unless_ignored(SIGINT, on_interrupt, process);
    handle_unless_ignored(SIGHUP, on_interrupt, process);
    g_timeout_add(HEARTBEAT_MS, on_beat, process);
    if (process->starter >= 0)
        g_unix_fd_add(process->starter, G_IO_IN, on_starter, process);
    sigset_t blocked;
    sigemptyset(&blocked);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    g_thread_unref(g_thread_new("looks", watch, process));
    /* The other thread knows when a stop would leave the ranks held. */
    sigaddset(&blocked, SIGTSTP);
    sigaddset(&blocked, SIGTTIN);
    sigaddset(&blocked, SIGTTOU);
    pthread_sigmask(SIG_SETMASK, &blocked, NULL);
    for (;;)
        g_main_context_iteration(NULL, TRUE);
}

/* The batch system's number for the job, else its pid. */
static int64_t job_id_of(const struct watch_process *process)
{
    static const char *const variables[] = { "SLURM_JOB_ID", "PBS_JOBID", "LSB_JOBID" };
    if (!target_is_pid(process->name))
        return g_ascii_strtoll(process->name + strcspn(process->name, "0123456789"), NULL, 10);
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, process->pid);
    for (size_t i = 0; proc && i < G_N_ELEMENTS(variables); i++) {
        const char *value = proc_getenv(proc, variables[i]);
        if (value && g_ascii_isdigit(value[0]))
            return g_ascii_strtoll(value, NULL, 10);
    }
    return process->pid;
}

/* So that `mpiexec ... & mpiwhy watch $!` works, a job gets time to start its ranks. */
static struct live_job *await_job(pid_t pid, const struct remote_options *remote, GError **error)
{
    struct process_id process = process_id_of(pid);
    gint64 began_us = g_get_monotonic_time();
    g_autoptr(GError) failure = NULL;
    struct live_job *live_job;
    while (!(live_job = live_job_open(pid, remote, &failure))) {
        bool may_start =
            failure->code == ERROR_GONE ||
            (failure->code == ERROR_NOT_A_JOB && g_get_monotonic_time() - began_us < LAUNCH_PATIENCE_US);
        if (!may_start || process_id_wait(process, LAUNCH_PAUSE_MS)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            break;
        }
        g_clear_error(&failure);
    }
    return live_job;
}

static bool find_job(struct watch_process *process, GError **error)
{
    const struct cli_args *args = process->args;
    if (args->for_starter) {
        process->pid = getppid();
        process->name = g_strdup_printf("%d", process->pid);
        return true;
    }
    guint64 pid;
    bool is_pid = args->target && g_ascii_string_to_unsigned(args->target, 10, 1, G_MAXINT, &pid, NULL);
    process->first_live_job = is_pid ? await_job((pid_t)pid, &args->remote, error) : target_open(args, error);
    if (!process->first_live_job)
        return false;
    process->pid = live_job_get_job(process->first_live_job)->pid;
    process->name = job_name(live_job_get_job(process->first_live_job));
    process->job_process = process_id_of(process->pid);
    return true;
}

static void fill_standard_descriptors(void)
{
    for (int descriptor = STDIN_FILENO; descriptor <= STDERR_FILENO; descriptor++)
        if (fcntl(descriptor, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

/* Whoever reads the job's other pipes must not have to wait for us. */
static void drop_inheritance(struct watch_process *process, const struct event_sink *sink)
{
    process->starter = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
    const int kept[] = { STDERR_FILENO, process->starter, sink ? event_sink_fd(sink) : -1 };
    close_fds_except(kept, G_N_ELEMENTS(kept));
    fill_standard_descriptors();
}

/* Until serve() has a handler for it. */
static void defer(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

enum exit_status command_watch(const struct cli_args *args, GError **error)
{
    static struct watch_process process;
    process = (struct watch_process){ .args = args, .starter = -1, .began_us = g_get_monotonic_time() };
    const struct watch_options *options = &args->watch;
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    defer(SIGUSR1);
    fill_standard_descriptors();
    if (args->for_starter)
        prctl(PR_SET_NAME, WATCHER_NAME);
    else if (!watch_check_files(options, error))
        return EXIT_ERROR;
    struct event_sink *sink = NULL;
    if (!find_job(&process, error) || (options->events && !(sink = event_sink_open(options->events, error))))
        return EXIT_ERROR;
    if (args->for_starter)
        drop_inheritance(&process, sink);
    const struct watch_plan plan = { .options = *options,
                                     .reader = args->reader,
                                     .starter = args->for_starter ? process.pid : 0,
                                     .outlasts_trouble = args->for_starter,
                                     .open = open_job,
                                     .may_reopen = may_reopen,
                                     .data = &process };
    /* Once the start is told, so must the end be. */
    defer(SIGTERM);
    defer(SIGINT);
    defer(SIGHUP);
    bool colour = colour_is_enabled(args->for_starter ? stderr : stdout, args->colour);
    async_output_start();
    FILE *out = args->for_starter ? stderr : stdout;
    watch_loop_init(&process.loop, &plan, notifier_new(out, colour, sink, process.name, job_id_of(&process)));
    serve(&process);
}
