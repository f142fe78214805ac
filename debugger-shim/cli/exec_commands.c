#include "cli/exec_commands.h"

#include "cli/target.h"
#include "common/error.h"
#include "common/foreach.h"
#include "common/install_paths.h"
#include "target/trusted_code.h"
#include "watch/main.h"

#include <errno.h>
#include <unistd.h>

/* Both lists are NULL-terminated, and `more` may be NULL. */
static void exec_program(const char *const *first, char *const *more, const char *advice, GError **error)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    for (; *first; first++)
        g_ptr_array_add(command, (char *)*first);
    for (; more && *more; more++)
        g_ptr_array_add(command, *more);
    g_ptr_array_add(command, NULL);
    execvp(command->pdata[0], (char **)command->pdata);
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot run %s: %s; %s", (char *)command->pdata[0],
                g_strerror(errno), advice);
}

/* `more` may be NULL. */
static void exec_starter(const char *option, const char *more, char *const *words, GError **error)
{
    g_autofree char *starter = install_find(INSTALL_BIN, "mpiwhy-run", error);
    if (starter)
        exec_program((const char *[]){ starter, option, more, NULL }, words, "install mpiwhy again", error);
}

/* Returns the option that makes the starter run `mpiwhy watch` as its child, with the options of `run`. */
static char *watcher_option(const struct cli_args *args, GError **error)
{
    g_autofree char *self = g_file_read_link("/proc/self/exe", error);
    if (!self)
        return NULL;
    g_autofree char *program = g_shell_quote(self);
    GString *option = g_string_new(NULL);
    g_string_printf(option, "--watcher=%s watch --for-starter", program);
    for (char **word = args->arguments; word != args->words; word++) {
        g_autofree char *quoted = g_shell_quote(*word);
        if (*word != args->command_word)
            g_string_append_printf(option, " %s", quoted);
    }
    return g_string_free(option, FALSE);
}

enum exit_status command_run(const struct cli_args *args, GError **error)
{
    g_autofree char *option = watch_check_files(&args->watch, error) ? watcher_option(args, error) : NULL;
    if (option)
        exec_starter(option, "--", args->words, error);
    return EXIT_STARTER_FAILED;
}

enum exit_status command_attach(const struct cli_args *args, GError **error)
{
    SCOPED(job) *job = target_find(args, error);
    g_autofree char *option = job ? g_strdup_printf("--attach=%d", job->pid) : NULL;
    if (option)
        exec_starter(option, NULL, NULL, error);
    return EXIT_ERROR;
}

static bool gdb_starts_the_job(const struct cli_args *args)
{
    return args->words && g_strv_contains((const char *const *)args->words, "--args");
}

static bool is_trusted(const struct job *job)
{
    FOR_EACH (const struct job_rank, rank, job->ranks)
        if (rank->presence == RANK_PRESENT && !trusted_code_has_trusted_owner(rank->id.pid))
            return false;
    return trusted_code_has_trusted_owner(job->pid);
}

enum exit_status command_gdb(const struct cli_args *args, GError **error)
{
    bool attaches = args->target || !gdb_starts_the_job(args);
    SCOPED(job) *job = attaches ? target_find(args, error) : NULL;
    if (attaches && !job)
        return EXIT_ERROR;
    g_autofree char *pid_option = job ? g_strdup_printf("--pid=%d", job->pid) : NULL;
    /* Many .gdbinit files declare every path safe, and another user's program can bring scripts for gdb. */
    const char *no_auto_load =
        job && !args->reader.trust && !is_trusted(job) ? "-iex=set auto-load off" : NULL;
    g_autofree char *extension = install_find(INSTALL_LIBEXEC, "mpiwhy-gdb.py", error);
    if (extension)
        exec_program((const char *[]){ "gdb", "-q", "-ix", extension, pid_option, no_auto_load, NULL },
                     args->words, "install gdb", error);
    return EXIT_ERROR;
}
