#include "cli/help.h"

#include "cli/options.h"
#include "cli/suggest.h"
#include "common/error.h"

#define PID_TARGET \
    "TARGET names the job. It is the process id of `mpiwhy run`, of the launcher (such as mpiexec) or of " \
    "any rank, or slurm:JOB[.STEP]. "
#define LIVE_TARGET PID_TARGET "If you have only one job, you can leave it out."
#define ANY_TARGET LIVE_TARGET " It can also be a snapshot file, or the ranks' core files."
#define LOCAL_TARGET LIVE_TARGET " The job must have a process on this machine."

static const struct help_topic {
    const char *name, *arguments, *summary, *details, *examples;
} topics[] = {
    { "diagnose", "[TARGET]", "Say whether a job hangs, and why (the default command)",
      ANY_TARGET
      "\n\nThe report begins with `running`, `deadlock` (some ranks can never continue), `stalled` (no "
      "progress, but no proof of a deadlock) or `unknown`. The exit status is 0 for `running`, 1 for "
      "`deadlock` or `stalled`, and 2 for `unknown` or an error. --data needs --html.",
      "  mpiwhy                      # your only job\n"
      "  mpiwhy slurm:1234           # from a login node\n"
      "  mpiwhy --html 4711 > hang.html\n"
      "  mpiwhy core.*" },
    { "run", "[--] LAUNCHER [ARGUMENT...]", "Start a job, and report if it hangs",
      "LAUNCHER is your usual command, such as mpiexec or srun. mpiwhy loads a small library, the recorder, "
      "into each rank to keep track of its MPI calls. Only then can it prove a deadlock. Reports go to "
      "standard error.\n\n"
      "The exit status is the launcher's. It is 124 if --kill ended the job, 125 if mpiwhy itself fails, 126 "
      "if the launcher cannot be run, and 127 if it is not found.",
      "  mpiwhy run -- mpiexec -n 4 ./app\n"
      "  mpiwhy run --kill --timeout 600 --save hang.jsonl -- srun ./app" },
    { "watch", "[TARGET]", "Watch a job that is already running, and report if it hangs",
      LIVE_TARGET "\n\nThe command ends when the job ends or deadlocks. The exit status is 1 if the job was "
                  "deadlocked or stalled at that time, 0 if it was not, and 2 for an error.",
      "  mpiwhy watch 4711\n"
      "  mpiwhy watch --timeout 60 --events events.jsonl slurm:1234" },
    { "jobs", NULL, "List your MPI jobs on this machine, and your Slurm job steps",
      "The first column is the TARGET to give to other commands.",
      "  mpiwhy jobs\n"
      "  mpiwhy jobs --json" },
    { "ranks", "[TARGET]", "List a job's processes", ANY_TARGET,
      "  mpiwhy ranks 4711\n"
      "  mpiwhy ranks --json --ranks 0,4-7" },
    { "queues", "[TARGET]", "List pending sends and receives, and unreceived messages",
      ANY_TARGET "\n\nA queue that cannot be read is shown as unknown, with the reason.",
      "  mpiwhy queues\n"
      "  mpiwhy queues --data=16 --ranks 1 4711" },
    { "stacks", "[TARGET]", "Show the call stacks of all ranks, merged into one tree", ANY_TARGET,
      "  mpiwhy stacks\n"
      "  mpiwhy stacks --all --ranks 2 4711" },
    { "print", "NAME... [TARGET]", "Show the values that variables have on all ranks",
      "NAME is a variable of C, C++, Fortran or Python, or a part of one, such as grid.nx, grid%nx, 'x[3]' "
      "or "
      "'x(3)'. It is looked for in each rank's innermost function that has it, and then among the global and "
      "module variables. FUNCTION::NAME and MODULE::NAME choose another. Compiled code needs "
      "-g.\n\n" ANY_TARGET "\n\nThe exit status is 2 if no rank has one of the names.",
      "  mpiwhy print step dt\n"
      "  mpiwhy print main::i 'counts[2]' --ranks 0-3 4711" },
    { "snapshot", "[TARGET] -o FILE", "Save a job's state in a file, to examine later or elsewhere",
      ANY_TARGET "\n\nThe contents of messages are saved only with --data. The numbers in your functions' "
                 "variables are always saved, and strings and arrays only with --variable.",
      "  mpiwhy snapshot -o hang.jsonl 4711\n"
      "  mpiwhy hang.jsonl" },
    { "attach", "[TARGET]", "Let a parallel debugger attach to a running job",
      LOCAL_TARGET "\n\nThe command prints the process id to give to a debugger that uses the MPIR "
                   "interface. Ending the command leaves the job running.",
      "  mpiwhy attach 4711 &" },
    { "gdb", "[TARGET] [-- GDB-ARGUMENT...]", "Start gdb on a job, with extra commands for MPI",
      LOCAL_TARGET "\n\nIn gdb, `help mpi` lists the commands. With --args, gdb starts the job instead.",
      "  mpiwhy gdb 4711\n"
      "  mpiwhy gdb 4711 -- -batch -ex 'mpi queues'\n"
      "  mpiwhy gdb -- --args mpiwhy-run mpiexec -n 4 ./app" },
    { "learn", "[TARGET]", "Work out in advance how to read an MPI library's queues",
      "TARGET is a job, as for other commands, or a core file, a program or an MPI library.\n\n"
      "mpiwhy normally works out how the library stores its message queues on first use, and allows 15 "
      "seconds for that. If it runs out of time, use this command. The result is cached.",
      "  mpiwhy learn ./app\n"
      "  mpiwhy learn 4711" },
    { "help", "[COMMAND]", "Explain a command, with examples", "`man mpiwhy` shows the full manual.",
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
         "Find out why an MPI job hangs: which rank, which line, which message.\n\n"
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
                 "`man mpiwhy` the full manual.");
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
