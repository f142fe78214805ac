#include "mqs_host/isolated_dll.h"

#include "mqs_host/iterate.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <unistd.h>

enum { CPU_LIMIT_MS = 2000, WALL_LIMIT_MS = 6000, MAX_ITEMS = 1 << 20, EXTRA_MEMORY_BYTES = 1 << 30 };

/* The job is held while we wait, so a DLL that has run out of time once gets less for the other ranks. */
enum { SLOW_DLL_DIVISOR = 8 };
static const char *slow_dll;

static void send_item(struct listing_item *item, void *stream)
{
    fwrite(item, sizeof *item, 1, stream);
}

static void limit_self(int cpu_ms)
{
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t timer;
    sigemptyset(&timer);
    sigaddset(&timer, SIGPROF);
    sigprocmask(SIG_UNBLOCK, &timer, NULL);
    struct itimerval cpu = { .it_value = { cpu_ms / 1000, cpu_ms % 1000 * 1000 } };
    setitimer(ITIMER_PROF, &cpu, NULL);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0, 0 });
    g_autofree char *pages = NULL;
    if (g_file_get_contents("/proc/self/statm", &pages, NULL, NULL)) {
        rlim_t bytes = strtoull(pages, NULL, 10) * getpagesize() + EXTRA_MEMORY_BYTES;
        setrlimit(RLIMIT_AS, &(struct rlimit){ bytes, bytes });
    }
    /* What a DLL prints must not end up in our report. */
    int nowhere = open("/dev/null", O_RDWR);
    for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
        dup2(nowhere, fd);
}

static G_NORETURN void run_child(const char *path, struct process *process, int world_rank, int fd)
{
    FILE *stream = fdopen(fd, "w");
    g_autoptr(GError) error = NULL;
    const struct dll *dll = dll_load(path, &error);
    struct session *session = dll ? session_new(dll, process, world_rank, &error) : NULL;
    if (session)
        iterate_queues(session, iterate_update(session), send_item, stream);
    else
        items_fail(error->message, send_item, stream);
    fflush(stream);
    _exit(0);
}

enum child_outcome { OUTCOME_ENDED, OUTCOME_CUT_OFF, OUTCOME_LATE, OUTCOME_TOO_LONG };

static enum child_outcome receive_items(int fd, int64_t deadline, struct listing *listing)
{
    struct listing_item item;
    size_t have = 0;
    for (size_t count = 0; !listing->ended && !listing->damaged;) {
        int64_t left_ms = (deadline - g_get_monotonic_time()) / 1000;
        if (left_ms <= 0)
            return OUTCOME_LATE;
        if (poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, (int)left_ms) <= 0)
            continue;
        ssize_t got = read(fd, (char *)&item + have, sizeof item - have);
        if (got <= 0)
            return OUTCOME_CUT_OFF;
        have = (have + got) % sizeof item;
        if (have > 0)
            continue;
        if (++count > MAX_ITEMS)
            return OUTCOME_TOO_LONG;
        if (item.kind == ITEM_ENTRY)
            item.entry.detail.call = NULL; /* it points into the child */
        listing_add(&item, listing);
    }
    return listing->damaged ? OUTCOME_CUT_OFF : OUTCOME_ENDED;
}

static char *explain(const char *path, enum child_outcome outcome, int status)
{
    if (outcome == OUTCOME_TOO_LONG)
        return g_strdup_printf("%s was stopped, because its list did not end", path);
    if (outcome == OUTCOME_LATE)
        return g_strdup_printf("%s was stopped, because it took too long", path);
    if (WIFSIGNALED(status) && WTERMSIG(status) != SIGKILL)
        return g_strdup_printf("%s crashed: %s", path, g_strsignal(WTERMSIG(status)));
    return g_strdup_printf("%s broke off before it had listed the queues", path);
}

void isolated_dll_list_queues(const char *path, int world_rank, struct listing *listing)
{
    int divisor = slow_dll == g_intern_string(path) ? SLOW_DLL_DIVISOR : 1;
    int ends[2] = { -1, -1 }, status = 0;
    pid_t parent = getpid(), child = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (child == 0) {
        if (prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 || getppid() != parent)
            _exit(1);
        limit_self(CPU_LIMIT_MS / divisor);
        run_child(path, listing->process, world_rank, ends[1]);
    }
    g_autofree char *why = child < 0 ? g_strdup_printf("cannot start %s: %s", path, g_strerror(errno)) : NULL;
    close(ends[1]);
    if (child > 0) {
        enum child_outcome outcome =
            receive_items(ends[0], g_get_monotonic_time() + WALL_LIMIT_MS * 1000 / divisor, listing);
        kill(child, SIGKILL);
        TEMP_FAILURE_RETRY(waitpid(child, &status, 0));
        if (outcome == OUTCOME_CUT_OFF && WIFSIGNALED(status) && WTERMSIG(status) == SIGPROF)
            outcome = OUTCOME_LATE;
        if (outcome == OUTCOME_LATE || outcome == OUTCOME_TOO_LONG)
            slow_dll = g_intern_string(path);
        if (outcome != OUTCOME_ENDED)
            why = explain(path, outcome, status);
    }
    close(ends[0]);
    if (why)
        listing_fail(listing, why);
}
