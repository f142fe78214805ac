#include "cli/help.h"

#include "cli/options.h"
#include "cli/suggest.h"
#include "common/error.h"

#define LIVE_TARGET \
    "TARGET is the pid of a job's starter, its launcher or any rank, or slurm:JOB[.STEP]. Left out, it is " \
    "your only job."
#define ANY_TARGET \
    "TARGET is the pid of a job's starter, its launcher or any rank; slurm:JOB[.STEP]; a snapshot file; or " \
    "the ranks' core files. Left out, it is your only job."
#define LOCAL_TARGET LIVE_TARGET " The job needs a process on this machine."

static const struct help_topic {
    const char *name, *arguments, *summary, *details, *examples;
} topics[] = {
    { "diagnose", "[TARGET]", "Print the verdict and its causes (the default)",
      ANY_TARGET "\n\nThe exit status is 0 for `running`, 1 for `deadlock` or `stalled`, and 2 for `unknown` "
                 "or a failure. --data needs --html.",
      "  mpiwhy                      # your only job\n"
      "  mpiwhy slurm:1234           # from a login node\n"
      "  mpiwhy --html 4711 > hang.html\n"
      "  mpiwhy core.*" },
    { "run", "[--] LAUNCHER [ARGUMENT...]", "Start a job with the recorder, and watch it",
      "Only such a job can be proven to be deadlocked. Reports go to standard error.\n\n"
      "The exit status is the launcher's; 124 if --kill ended the job, 125 if mpiwhy itself fails, 126 if "
      "the launcher cannot be run, and 127 if it is not found.",
      "  mpiwhy run -- mpiexec -n 4 ./app\n"
      "  mpiwhy run --kill --timeout 600 --save hang.jsonl -- srun ./app" },
    { "watch", "[TARGET]", "Report a running job's hang when it happens",
      LIVE_TARGET "\n\nIt ends with the job, or at a deadlock. The exit status is 1 if a deadlock or a stall "
                  "stood then, 0 if not, and 2 for a failure.",
      "  mpiwhy watch 4711\n"
      "  mpiwhy watch --timeout 60 --events events.jsonl slurm:1234" },
    { "jobs", NULL, "List your MPI jobs on this machine, and your Slurm steps",
      "The first column is the TARGET to give to other commands.",
      "  mpiwhy jobs\n"
      "  mpiwhy jobs --json" },
    { "ranks", "[TARGET]", "List a job's processes", ANY_TARGET,
      "  mpiwhy ranks 4711\n"
      "  mpiwhy ranks --json --ranks 0,4-7" },
    { "queues", "[TARGET]", "List pending sends and receives, and unexpected messages",
      ANY_TARGET "\n\nA queue that cannot be read is shown as unknown, with the reason.",
      "  mpiwhy queues\n"
      "  mpiwhy queues --data=16 --ranks 1 4711" },
    { "stacks", "[TARGET]", "Merge all stacks into one tree", ANY_TARGET,
      "  mpiwhy stacks\n"
      "  mpiwhy stacks --all --ranks 2 4711" },
    { "snapshot", "[TARGET] -o FILE", "Save a job in one file, to report on later or elsewhere",
      ANY_TARGET "\n\nThe contents of messages are saved only with --data.",
      "  mpiwhy snapshot -o hang.jsonl 4711\n"
      "  mpiwhy hang.jsonl" },
    { "attach", "[TARGET]", "Become the MPIR starter of a running job",
      LOCAL_TARGET "\n\nIt prints the pid to give to a debugger. Ending it leaves the job running.",
      "  mpiwhy attach 4711 &" },
    { "gdb", "[TARGET] [-- GDB-ARGUMENT...]", "Start gdb on a job, with the mpi commands loaded",
      LOCAL_TARGET "\n\nIn gdb, `help mpi` lists the commands. With --args, gdb starts the job instead.",
      "  mpiwhy gdb 4711\n"
      "  mpiwhy gdb 4711 -- -batch -ex 'mpi queues'\n"
      "  mpiwhy gdb -- --args mpiwhy-run mpiexec -n 4 ./app" },
    { "learn", "[TARGET]", "Learn in advance where an MPI library keeps its queues",
      "TARGET is a job, as for other commands, or a core, a program or an MPI library.\n\n"
      "A look learns by itself when it must, but gives up after 15 seconds.",
      "  mpiwhy learn ./app\n"
      "  mpiwhy learn 4711" },
    { "help", "[COMMAND]", "Explain a command, with examples", "`man mpiwhy` is the whole manual.",
      "  mpiwhy help run" },
};

const char **help_command_names(void)
{
    const char **names = g_new0(const char *, G_N_ELEMENTS(topics) + 1);
    for (size_t i = 0; i < G_N_ELEMENTS(topics); i++)
        names[i] = topics[i].name;
    return names;
}

static void print_overview(void)
{
    puts("Usage: mpiwhy [COMMAND] [OPTION...] [TARGET]\n"
         "Tell why an MPI job hangs: which rank, which line, which message.\n\n"
         "Commands:");
    for (size_t i = 0; i < G_N_ELEMENTS(topics); i++)
        printf("  %-10s %s\n", topics[i].name, topics[i].summary);
    g_autofree char *rest =
        g_strdup("\n" ANY_TARGET "\n\n"
                 "Examples:\n"
                 "  mpiwhy run -- mpiexec -n 4 ./app   # start a job; a deadlock is reported\n"
                 "  mpiwhy                             # ask why your only job hangs\n"
                 "  mpiwhy --json 4711                 # one of several jobs, as JSON\n"
                 "  mpiwhy run --kill -- srun ./app    # end the job if it deadlocks\n\n"
                 "`mpiwhy COMMAND --help` gives a command's options, `mpiwhy --version` the version, and "
                 "`man mpiwhy` the whole manual.");
    argp_help(&(struct argp){ .doc = rest }, stdout, ARGP_HELP_PRE_DOC, "mpiwhy");
}

static void print_topic(const struct help_topic *topic, const struct command *command)
{
    g_autoptr(GArray) options = options_for_command(command);
    g_autofree char *name = g_strconcat("mpiwhy ", topic->name, NULL);
    g_autofree char *text =
        g_strdup_printf("%s.\v%s\n\nExamples:\n%s", topic->summary, topic->details, topic->examples);
    const struct argp argp = { .options = (struct argp_option *)options->data,
                               .args_doc = topic->arguments,
                               .doc = text };
    argp_help(&argp, stdout, ARGP_HELP_SHORT_USAGE | ARGP_HELP_LONG | ARGP_HELP_DOC, name);
}

void help_print(const struct command *command)
{
    for (size_t i = 0; command && i < G_N_ELEMENTS(topics); i++) {
        if (g_str_equal(topics[i].name, command->name)) {
            print_topic(&topics[i], command);
            return;
        }
    }
    print_overview();
}

enum exit_status command_help(const struct cli_args *args, GError **error)
{
    const struct command *command = args->target ? command_find(args->target) : NULL;
    if (args->target && !command) {
        g_autofree char *advice = suggest_command(args->target);
        g_set_error(error, MPIWHY_ERROR, ERROR_USAGE, "'%s' is not a command; %s", args->target,
                    advice ?: "`mpiwhy --help` lists them");
        return EXIT_ERROR;
    }
    help_print(command);
    return EXIT_OK;
}
