/* mpiwhy-run: runs a launcher as if it had been run directly, and tells debuggers where the ranks are. */
#include "common/printable.h"
#include "mpir/starter/attach.h"
#include "mpir/starter/exit_file.h"
#include "mpir/starter/fork_helper.h"
#include "mpir/starter/mpir_session.h"
#include "mpir/starter/pgrp_monitor.h"
#include "mpir/starter/preload.h"
#include "mpir/starter/subreaper.h"
#include "mpir/starter/watcher_client.h"

#include <argp.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

const char *argp_program_version = "mpiwhy-run " PACKAGE_VERSION;

enum { EXIT_ATTACH_FAILED = 2, EXIT_KILLED = 124, OPTION_ATTACH = 256, OPTION_WATCHER };

struct arguments {
    const char *attach_to;
    const char *watcher;
    char **words;
};

static error_t parse_option(int key, char *value, struct argp_state *state)
{
    struct arguments *arguments = state->input;
    if (key == OPTION_WATCHER) {
        arguments->watcher = value;
    } else if (key == OPTION_ATTACH) {
        arguments->attach_to = value;
        argp_err_exit_status = EXIT_ATTACH_FAILED;
    } else if (key == 'h') {
        argp_state_help(state, stdout, ARGP_HELP_STD_HELP);
    } else {
        return ARGP_ERR_UNKNOWN;
    }
    return 0;
}

static struct arguments parse_arguments(int argc, char **argv)
{
    static const struct argp_option options[] = {
        { .name = "attach",
          .key = OPTION_ATTACH,
          .arg = "PID",
          .doc = "Let debuggers find a running job's ranks" },
        { .name = "watcher", .key = OPTION_WATCHER, .arg = "COMMAND", .flags = OPTION_HIDDEN },
        { .key = 'h', .flags = OPTION_HIDDEN },
        { 0 },
    };
    static const struct argp argp = {
        .options = options,
        .parser = parse_option,
        .args_doc = "[--] LAUNCHER [ARGUMENT...]\n--attach=PID",
        .doc =
            "Start an MPI job so that mpiwhy and debuggers can inspect it.\v"
            "To have the job watched as well, use `mpiwhy run`.\n\n"
            "The exit status is the launcher's; 125 if mpiwhy-run itself fails, 126 if the launcher cannot "
            "be run, and 127 if it is not found. With --attach it is 0 when the job has ended, or 2.\n\n"
            "Examples:\n"
            "  mpiwhy-run mpiexec -n 4 ./app\n"
            "  gdb --args mpiwhy-run mpiexec -n 4 ./app\n"
            "  mpiwhy-run --attach=4711",
    };
    int first;
    struct arguments arguments = { 0 };
    argp_err_exit_status = EXIT_STARTER_FAILED;
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, &first, &arguments);
    arguments.words = argv + first;
    if (arguments.attach_to && first < argc)
        print_warning("--attach starts nothing; leave out '%s'", argv[first]);
    else if (!arguments.attach_to && first >= argc)
        print_warning("no launcher was given; try `mpiwhy-run mpiexec -n 4 ./app`");
    else
        return arguments;
    exit(argp_err_exit_status);
}

static void forward_signal(const struct subreaper *subreaper, const struct pgrp_monitor *monitor,
                           struct caught_signal signal)
{
    if (signal.number == SIGCHLD || signal.sender == getpid())
        return;
    /* The subreaper's SIGCONT may have merged with one to the group. */
    bool to_group = pgrp_monitor_got_signal(monitor, signal) || signal.sender == subreaper->pid;
    if (!signals_is_superseded(signal.number))
        subreaper_forward(subreaper, signal.number, to_group);
}

static void serve_until_end(struct mpir_session *session, struct subreaper *subreaper,
                            const struct pgrp_monitor *monitor, struct watcher_client *watcher,
                            const struct exit_file *exit_file)
{
    for (;;) {
        struct wakeup wakeup = mpir_session_wait(session, subreaper->channel, watcher->channel);
        if (watcher_client_read(watcher))
            subreaper_end_job(subreaper);
        if (wakeup.signal.number && !watcher_client_takes_signal(watcher, wakeup.signal.number))
            forward_signal(subreaper, monitor, wakeup.signal);
        if (wakeup.is_readable) {
            if (!subreaper_read(subreaper))
                return;
            subreaper_stop_with_launcher(subreaper);
        }
        if (wakeup.job_has_ended) {
            rank_discovery_restart(&session->discovery);
            exit_file_make_room(exit_file);
        }
    }
}

static bool run(const struct arguments *arguments, int *ret_status, GError **error)
{
    signals_catch_all();
    g_autofree char *hold_name = mpir_session_hold_name();
    struct exit_file exit_file = exit_file_open();
    SCOPED(command_edit) *command = preload_command(arguments->words, hold_name, exit_file.name);
    /* The launcher is forked first, so that it gets every signal that the monitor gets. */
    struct subreaper subreaper;
    struct pgrp_monitor monitor;
    if (!subreaper_start(command, &subreaper, error) || !pgrp_monitor_start(&monitor, error))
        return false;
    struct watcher_client watcher;
    watcher_client_start(&watcher, arguments->watcher);
    const int kept[] = { STDERR_FILENO, subreaper.channel, monitor.channel, watcher.channel,
                         exit_file.descriptor };
    close_fds_except(kept, G_N_ELEMENTS(kept));
    static struct mpir_session session; /* the MPIR tables point into it until we exit */
    mpir_session_init(&session, hold_name);
    /* A debugger gives its program a group of its own; a tracer such as strace does not. */
    bool is_debugged = session.was_traced && getpgrp() == getpid();
    subreaper_run_launcher(&subreaper, is_debugged ? LAUNCHER_IN_BACKGROUND : LAUNCHER_IN_OUR_GROUP);
    serve_until_end(&session, &subreaper, &monitor, &watcher, &exit_file);
    pgrp_monitor_stop(&monitor);
    if (watcher.has_killed)
        subreaper.status = W_EXITCODE(EXIT_KILLED, 0);
    bool has_status = subreaper_finish(&subreaper, error);
    watcher_client_finish(&watcher, has_status ? subreaper.status : W_EXITCODE(EXIT_STARTER_FAILED, 0));
    if (!has_status)
        return false;
    mpir_session_report_end(&session, subreaper.status);
    *ret_status = subreaper.status;
    return true;
}

int main(int argc, char **argv)
{
    struct arguments arguments = parse_arguments(argc, argv);
    g_autoptr(GError) error = NULL;
    int status = 0;
    if (arguments.attach_to ? attach_serve(arguments.attach_to, &error) : run(&arguments, &status, &error))
        signals_exit_like(status);
    print_warning("%s", error->message);
    return arguments.attach_to ? EXIT_ATTACH_FAILED : EXIT_STARTER_FAILED;
}
