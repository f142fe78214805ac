/* mpiwhy-run: runs a launcher as if it had been run directly, and tells debuggers where the ranks are. */
#include "common/text.h"
#include "mpir/starter/helper.h"
#include "mpir/starter/keeper.h"
#include "mpir/starter/preload.h"
#include "mpir/starter/proctable.h"
#include "mpir/starter/witness.h"

#include <argp.h>
#include <stdlib.h>
#include <unistd.h>

const char *argp_program_version = "mpiwhy-run " PACKAGE_VERSION;

static char **parse_arguments(int argc, char **argv)
{
    static const struct argp argp = {
        .args_doc = "[--] LAUNCHER [ARGUMENT...]",
        .doc =
            "Start an MPI job so that mpiwhy and debuggers can look into it.\v"
            "Examples:\n"
            "  mpiwhy-run mpiexec -n 4 ./app\n"
            "  gdb --args mpiwhy-run mpiexec -n 4 ./app\n\n"
            "The exit status is the launcher's; 125 if mpiwhy-run itself fails, 126 if the launcher cannot "
            "be run, and 127 if it is not found.",
    };
    int first;
    argp_err_exit_status = EXIT_STARTER_FAILED;
    argp_parse(&argp, argc, argv, ARGP_IN_ORDER, &first, NULL);
    if (first >= argc) {
        text_complain("no launcher was given; try `mpiwhy-run mpiexec -n 4 ./app`");
        exit(EXIT_STARTER_FAILED);
    }
    return argv + first;
}

static void forward(const struct keeper *keeper, const struct witness *witness, struct caught_signal signal)
{
    if (signal.number == SIGCHLD || signal.sender == getpid())
        return;
    /* The keeper's SIGCONT may have merged with one to the group. */
    bool to_group = witness_saw(witness, signal) || signal.sender == keeper->pid;
    if (!signal_is_overtaken(signal.number))
        keeper_forward(keeper, signal.number, to_group);
}

static void serve_until_end(struct keeper *keeper, const struct witness *witness)
{
    struct proctable table = { .job_end = -1 };
    proctable_begin(&table);
    for (;;) {
        struct timespec pause;
        const struct timespec *timeout = proctable_update(&table, &pause);
        struct pollfd ends[] = { { .fd = keeper->channel, .events = POLLIN },
                                 { .fd = table.job_end, .events = POLLIN } };
        struct caught_signal signal = signals_poll(ends, G_N_ELEMENTS(ends), timeout);
        if (signal.number)
            forward(keeper, witness, signal);
        if (ends[0].revents) {
            if (!keeper_read(keeper))
                return;
            signals_stop_with(WSTOPSIG(keeper->status), keeper->launcher_pid);
        }
        if (ends[1].revents)
            proctable_begin(&table);
    }
}

static bool run(const struct command *command, int *ret_status, GError **error)
{
    /* In this order, the launcher is there to get any signal that the witness gets. */
    struct keeper keeper;
    struct witness witness;
    if (!keeper_start(command, &keeper, error) || !witness_start(&witness, error))
        return false;
    keeper_release(&keeper);
    const int kept[] = { STDERR_FILENO, keeper.channel, witness.channel };
    close_descriptors_except(kept, G_N_ELEMENTS(kept));
    serve_until_end(&keeper, &witness);
    witness_end(&witness);
    *ret_status = keeper.status;
    return keeper_finish(&keeper, error);
}

int main(int argc, char **argv)
{
    char **words = parse_arguments(argc, argv);
    signals_take_over();
    SCOPED(command) *command = preload_command(words);
    g_autoptr(GError) error = NULL;
    int status;
    if (run(command, &status, &error))
        exit_like(status);
    text_complain("%s", error->message);
    return EXIT_STARTER_FAILED;
}
