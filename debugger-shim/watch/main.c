/* A second thread runs the loop that inspects the job. The main thread answers signals and the starter, so
 * that no inspection can delay those. Either thread may end the process. */
#include "watch/main.h"

#include "common/error.h"
#include "common/fds.h"
#include "common/int_socket.h"
#include "common/printable.h"
#include "inspect/exit_status.h"
#include "mpir/launchers/proc_tree.h"
#include "mpir/watcher_protocol.h"
#include "scheduler/scheduler.h"
#include "snapshot/file.h"
#include "watch/async_output.h"
#include "watch/kill_job.h"
#include "watch/loop.h"
#include "watch/next_command.h"
#include "watch/sibling_jobs.h"

#include <fcntl.h>
#include <glib-unix.h>
#include <sys/prctl.h>
#include <unistd.h>

/* An inspection that hangs may have stopped the ranks, and only our exit would resume them. */
enum { INSPECTION_TIMEOUT_S = 120, NODE_TIMEOUTS_PER_INSPECTION = 4 };
enum { LAUNCH_TIMEOUT_US = 1000000, LAUNCH_POLL_MS = 100, READER_TIMEOUT_US = 500000 };

static struct watch_process {
    struct watch_loop loop;
    int starter_socket; /* -1 under `mpiwhy watch` */
    gint64 sigterm_us; /* when the latest SIGTERM came */
    const char *kill_message; /* what --kill has done, or NULL */
    bool kill_has_failed;
    volatile sig_atomic_t must_exit_now;
} watcher = { .starter_socket = -1 };

static const int termination_signals[] = { SIGTERM, SIGINT, SIGHUP };

static bool is_ignored(int number)
{
    struct sigaction inherited;
    return sigaction(number, NULL, &inherited) == 0 && inherited.sa_handler == SIG_IGN;
}

static void block_signal(int number)
{
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
}

static void on_signal_during_exit(G_GNUC_UNUSED int number)
{
    watcher.must_exit_now = true;
}

/* The report may be all that is left of the job, so we wait for its reader. The starter need not wait too. */
static bool wait_for_reader(void)
{
    bool is_read = async_output_wait(READER_TIMEOUT_US);
    if (!is_read && !watcher.must_exit_now && watcher.starter_socket >= 0)
        int_socket_send(watcher.starter_socket, WATCHER_FLUSHING);
    while (!is_read && !watcher.must_exit_now)
        is_read = async_output_wait(READER_TIMEOUT_US);
    if (!is_read)
        print_warning("some of the report was never read");
    return is_read && !async_output_has_failed();
}

static _Noreturn void finish(const char *message, int job_status, bool has_failed)
{
    /* From here on, GLib's main loop no longer handles signals. */
    for (size_t i = 0; i < G_N_ELEMENTS(termination_signals); i++)
        if (!is_ignored(termination_signals[i]))
            signal(termination_signals[i], on_signal_during_exit);
    g_mutex_lock(&watcher.loop.exit_lock);
    enum verdict verdict = notifier_end(watcher.kill_message ?: message, job_status);
    bool has_ended = watcher.kill_message ? !watcher.kill_has_failed : job_status >= 0;
    if (has_ended && (verdict != VERDICT_RUNNING || (watcher.sigterm_us && watcher.loop.has_saved)))
        next_command_print_for_ended_job(&watcher.loop);
    bool is_delivered = wait_for_reader();
    /* exit() would destroy what the other threads may be using. */
    _exit(has_failed || watcher.kill_has_failed || !is_delivered ? EXIT_ERROR : (int)exit_status_of(verdict));
}

/* The job goes on, and an inspection may have stopped its ranks, so this does not wait for a slow reader. */
static _Noreturn void finish_now(const char *message, bool has_failed)
{
    if (has_failed)
        print_warning("%s", message);
    watcher.must_exit_now = true;
    finish(message, -1, has_failed);
}

static bool job_has_ended(void)
{
    return watcher.loop.process.pid && process_id_has_ended(watcher.loop.process);
}

static void *run_loop(G_GNUC_UNUSED void *data)
{
    struct watch_loop *loop = &watcher.loop;
    g_autoptr(GError) error = NULL;
    enum watch_outcome outcome;
    while ((outcome = watch_loop_run(loop, &error)) == WATCH_MUST_KILL &&
           sibling_jobs_exist(loop->options.starter)) {
        /* The starter is left out of this, since it would also end the other jobs, which may be healthy. */
        print_warning("ending that job, as --kill asks; the script's other jobs go on");
        kill_job(loop->watched->live_job, -1);
        g_clear_pointer(&loop->watched, watched_job_free);
    }
    if (outcome == WATCH_FAILED)
        finish_now(error->message, true);
    g_mutex_lock(&loop->exit_lock);
    /* If the job has ended, its pid may be another job's by now. */
    if (outcome == WATCH_MUST_KILL && !job_has_ended()) {
        print_warning("ending the job, as --kill asks");
        watcher.kill_has_failed = !kill_job(loop->watched->live_job, watcher.starter_socket);
        watcher.kill_message =
            watcher.kill_has_failed ? "--kill could not end all of the job" : "--kill ended the job";
    }
    g_mutex_unlock(&loop->exit_lock);
    if (watcher.starter_socket < 0)
        finish(outcome == WATCH_JOB_ENDED ? "the job has ended" : "the job is deadlocked", -1, false);
    return NULL;
}

static gboolean on_heartbeat(G_GNUC_UNUSED void *data)
{
    if (job_has_ended())
        finish("the job has ended", -1, false);
    double node_timeout = remote_options_timeout(&watcher.loop.options.remote);
    if (heartbeat_beat() > INSPECTION_TIMEOUT_S + NODE_TIMEOUTS_PER_INSPECTION * node_timeout)
        finish_now("inspecting the job has taken too long, so mpiwhy no longer watches it", true);
    notifier_flush();
    return G_SOURCE_CONTINUE;
}

static gboolean on_sigusr1(G_GNUC_UNUSED void *data)
{
    if (g_async_queue_length(watcher.loop.requests) <= 0)
        g_async_queue_push(watcher.loop.requests, &watcher);
    return G_SOURCE_CONTINUE;
}

static gboolean on_interrupt(G_GNUC_UNUSED void *data)
{
    finish_now("the watch was ended by a signal", false);
}

/* A scheduler sends SIGTERM both to us and to the starter, which passes it on. One report is enough. */
static gboolean on_sigterm(void *data)
{
    if (g_get_monotonic_time() - watcher.sigterm_us > G_TIME_SPAN_SECOND)
        notifier_print_latest("got SIGTERM");
    watcher.sigterm_us = g_get_monotonic_time();
    return watcher.starter_socket >= 0 ? G_SOURCE_CONTINUE : on_interrupt(data);
}

static gboolean on_starter_message(int socket, G_GNUC_UNUSED GIOCondition condition, void *data)
{
    int message;
    if (!int_socket_receive(socket, &message))
        finish("`mpiwhy run` was killed", -1, false);
    if (message >= 0)
        finish("the job has ended", message, false);
    return message == WATCHER_GOT_SIGTERM ? on_sigterm(data) : on_sigusr1(data);
}

static _Noreturn void run_main_loop(void)
{
    g_unix_signal_add(SIGTERM, on_sigterm, NULL);
    g_unix_signal_add(SIGUSR1, on_sigusr1, NULL);
    if (!is_ignored(SIGINT))
        g_unix_signal_add(SIGINT, on_interrupt, NULL);
    if (!is_ignored(SIGHUP))
        g_unix_signal_add(SIGHUP, on_interrupt, NULL);
    g_timeout_add(HEARTBEAT_MS, on_heartbeat, NULL);
    if (watcher.starter_socket >= 0)
        g_unix_fd_add(watcher.starter_socket, G_IO_IN, on_starter_message, NULL);
    sigset_t none;
    sigemptyset(&none);
    pthread_sigmask(SIG_SETMASK, &none, NULL);
    g_thread_unref(g_thread_new("watch-loop", run_loop, NULL));
    /* Only the other thread knows when suspending us would leave the ranks stopped, so it takes these. */
    block_signal(SIGTSTP);
    block_signal(SIGTTIN);
    block_signal(SIGTTOU);
    for (;;)
        g_main_context_iteration(NULL, TRUE);
}

/* Returns the scheduler's number for the job, or else its pid. */
static int64_t event_job_id(const struct job *job, pid_t pid)
{
    if (job && job->scheduler_id)
        return g_ascii_strtoll(job->scheduler_id + strcspn(job->scheduler_id, "0123456789"), NULL, 10);
    SCOPED(proc_table) *table = proc_table_new();
    struct proc *proc = proc_get(table, pid);
    const char *id = proc ? scheduler_job_id(proc_environment(proc)) : NULL;
    return id ? g_ascii_strtoll(id, NULL, 10) : pid;
}

/* Otherwise a file that we open could take the number of a closed standard stream. */
static void fill_standard_fds(void)
{
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDONLY);
}

bool watch_check_files(const struct watch_options *options, GError **error)
{
    return (!options->save || snapshot_check_path(options->save, error)) &&
           (!options->events || event_sink_check_path(options->events, error));
}

bool watch_prepare(const struct watch_options *options, GError **error)
{
    signal(SIGPIPE, SIG_IGN);
    signal(SIGXFSZ, SIG_IGN);
    block_signal(SIGUSR1);
    fill_standard_fds();
    if (options->starter)
        prctl(PR_SET_NAME, WATCHER_NAME);
    return options->starter || watch_check_files(options, error);
}

struct live_job *watch_wait_for_job(pid_t pid, const struct remote_options *remote, GError **error)
{
    struct process_id process = process_id_of(pid);
    for (gint64 deadline_us = g_get_monotonic_time() + LAUNCH_TIMEOUT_US;;) {
        g_autoptr(GError) failure = NULL;
        struct live_job *live_job = live_job_open(pid, remote, &failure);
        if (live_job)
            return live_job;
        bool may_start = failure->code == ERROR_GONE ||
                         (failure->code == ERROR_NOT_A_JOB && g_get_monotonic_time() < deadline_us);
        if (!may_start || process_id_wait(process, LAUNCH_POLL_MS)) {
            g_propagate_error(error, g_steal_pointer(&failure));
            return NULL;
        }
    }
}

void watch_main(const struct watch_options *options, struct live_job *live_job, GError **error)
{
    const struct job *job = live_job ? live_job_get_job(live_job) : NULL;
    struct watch_loop *loop = &watcher.loop;
    *loop = (struct watch_loop){ .options = *options,
                                 .first_job = live_job,
                                 .pid = job ? job->pid : options->starter,
                                 .process = job ? process_id_of(job->pid) : (struct process_id){ 0 },
                                 .requests = g_async_queue_new() };
    struct event_sink *sink = NULL;
    if (options->events && !(sink = event_sink_open(options->events, error)))
        return;
    if (options->starter) {
        /* Close the job's other pipes, so that their readers do not have to wait for our exit. */
        watcher.starter_socket = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1);
        const int kept[] = { STDERR_FILENO, watcher.starter_socket, sink ? event_sink_fd(sink) : -1 };
        close_fds_except(kept, G_N_ELEMENTS(kept));
        fill_standard_fds();
    }
    /* A `start` event must be followed by an `end`, so these signals wait until they have handlers. */
    for (size_t i = 0; i < G_N_ELEMENTS(termination_signals); i++)
        block_signal(termination_signals[i]);
    bool colour = colour_is_enabled(options->starter ? stderr : stdout, options->colour);
    async_output_start();
    const char *name = job ? job_name(job) : g_strdup_printf("%d", loop->pid);
    notifier_start(options->starter ? stderr : stdout, colour, sink, name, event_job_id(job, loop->pid));
    run_main_loop();
}
