#include "mqs_host/isolated_dll.h"

#include "common/procfs.h"
#include "common/subprocess.h"
#include "mqs_host/iterate.h"

#include <stdio.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CPU_LIMIT_MS = 2000, WALL_LIMIT_MS = 6000, MAX_ITEMS = 1 << 20, EXTRA_MEMORY_BYTES = 1 << 30 };

/* The job is stopped while we wait, so a DLL that has timed out once gets less time for the other ranks. */
enum { SLOW_DLL_DIVISOR = 8 };
static const char *slow_dll;

struct dll_run {
    const char *path;
    int world_rank;
    int cpu_ms;
    struct queue_builder *builder;
    size_t item_count;
};

static void limit_resources(int cpu_ms)
{
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
    setitimer(ITIMER_PROF, &(struct itimerval){ .it_value = { cpu_ms / 1000, cpu_ms % 1000 * 1000 } }, NULL);
    g_autofree char *pages = procfs_read(getpid(), "statm");
    if (pages) {
        rlim_t bytes = strtoull(pages, NULL, 10) * getpagesize() + EXTRA_MEMORY_BYTES;
        setrlimit(RLIMIT_AS, &(struct rlimit){ bytes, bytes });
    }
}

static void send_item(struct queue_builder_item *item, void *stream)
{
    fwrite(item, sizeof *item, 1, stream);
}

static void run_child(int fd, void *data)
{
    const struct dll_run *run = data;
    limit_resources(run->cpu_ms);
    FILE *stream = fdopen(fd, "w");
    g_autoptr(GError) error = NULL;
    const struct dll *dll = dll_load(run->path, &error);
    struct session *session = dll ? session_new(dll, run->builder->process, run->world_rank, &error) : NULL;
    if (session)
        iterate_queues(session, iterate_update(session), send_item, stream);
    else
        queue_builder_send_failure(error->message, send_item, stream);
    fflush(stream);
}

/* Takes the complete items out of the child's output. Returns true when no more are wanted. */
static bool receive_items(GString *output, void *data)
{
    struct dll_run *run = data;
    struct queue_builder_item item;
    size_t used = 0;
    for (; output->len - used >= sizeof item; used += sizeof item) {
        if (++run->item_count > MAX_ITEMS)
            return true;
        memcpy(&item, output->str + used, sizeof item);
        if (item.kind == ITEM_ENTRY)
            item.entry.detail.call = NULL; /* it points into the child */
        queue_builder_add(&item, run->builder);
        if (run->builder->ended || run->builder->damaged)
            return true;
    }
    g_string_erase(output, 0, (gssize)used);
    return false;
}

static char *explain_failure(const struct dll_run *run, const struct subprocess_result *result)
{
    int signal = WIFSIGNALED(result->wait_status) ? WTERMSIG(result->wait_status) : 0;
    if (run->item_count > MAX_ITEMS || result->timed_out || signal == SIGPROF) {
        slow_dll = g_intern_string(run->path);
        return g_strdup_printf("%s was stopped, because %s", run->path,
                               run->item_count > MAX_ITEMS ? "its list did not end" : "it took too long");
    }
    if (signal && signal != SIGKILL)
        return g_strdup_printf("%s crashed: %s", run->path, g_strsignal(signal));
    return g_strdup_printf("%s ended before it had listed the queues", run->path);
}

void isolated_dll_list_queues(const char *path, int world_rank, struct queue_builder *builder)
{
    int divisor = slow_dll == g_intern_string(path) ? SLOW_DLL_DIVISOR : 1;
    struct dll_run run = { path, world_rank, CPU_LIMIT_MS / divisor, .builder = builder };
    struct subprocess child = { .function = run_child, receive_items, &run, WALL_LIMIT_MS / divisor };
    g_autoptr(GError) error = NULL;
    SCOPED(subprocess_result) *result = subprocess_run(&child, &error);
    if (builder->ended)
        return;
    g_autofree char *why =
        result ? explain_failure(&run, result) : g_strdup_printf("cannot start %s: %s", path, error->message);
    queue_builder_fail(builder, why);
}
