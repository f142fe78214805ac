#include "cli/handover.h"

#include "cli/target.h"
#include "common/error.h"
#include "common/install.h"

#include <errno.h>
#include <unistd.h>

/* Both lists end at NULL, and `more` may be NULL. */
static void become(const char *const *first, char *const *more, const char *cure, GError **error)
{
    g_autoptr(GPtrArray) command = g_ptr_array_new();
    for (; *first; first++)
        g_ptr_array_add(command, (char *)*first);
    for (; more && *more; more++)
        g_ptr_array_add(command, *more);
    g_ptr_array_add(command, NULL);
    execvp(command->pdata[0], (char **)command->pdata);
    g_set_error(error, MPIWHY_ERROR, ERROR_FAILED, "cannot run %s: %s; %s", (char *)command->pdata[0],
                g_strerror(errno), cure);
}

static void become_starter(const char *option, char *const *words, GError **error)
{
    g_autofree char *starter = install_find(INSTALL_BIN, "mpiwhy-run", error);
    if (starter)
        become((const char *[]){ starter, option, NULL }, words, "install mpiwhy again", error);
}

enum exit_status command_run(const struct request *request, GError **error)
{
    become_starter("--", request->words, error);
    return EXIT_STARTER_FAILED;
}

enum exit_status command_attach(const struct request *request, GError **error)
{
    SCOPED(job) *job = target_find(request, error);
    g_autofree char *option = job ? g_strdup_printf("--attach=%d", job->pid) : NULL;
    if (option)
        become_starter(option, NULL, error);
    return EXIT_TROUBLE;
}

static bool gdb_starts_the_job(const struct request *request)
{
    return request->words && g_strv_contains((const char *const *)request->words, "--args");
}

/* The option that attaches gdb to the job. */
static char *gdb_attachment(const struct request *request, GError **error)
{
    SCOPED(job) *job = target_find(request, error);
    return job ? g_strdup_printf("--pid=%d", job->pid) : NULL;
}

enum exit_status command_gdb(const struct request *request, GError **error)
{
    bool attaches = request->target || !gdb_starts_the_job(request);
    g_autofree char *attachment = attaches ? gdb_attachment(request, error) : NULL;
    if (attaches && !attachment)
        return EXIT_TROUBLE;
    g_autofree char *extension = install_find(INSTALL_LIBEXEC, "mpiwhy-gdb.py", error);
    if (extension)
        become((const char *[]){ "gdb", "-q", "-ix", extension, attachment, NULL }, request->words,
               "install gdb", error);
    return EXIT_TROUBLE;
}
