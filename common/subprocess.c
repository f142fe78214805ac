#include "common/subprocess.h"

#include "common/error.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

enum { READ_BYTES = 1 << 16, MAX_ERROR_BYTES = 1 << 16, KILL_TIMEOUT_MS = 150, EXIT_POLL_MS = 1 };
enum { OUTPUT_PIPE, ERROR_PIPE, PIPE_COUNT };

struct child_setup {
    pid_t parent;
    bool own_session;
};

static void set_up_child(void *data)
{
    const struct child_setup *setup = data;
    if ((setup->own_session && setsid() < 0) || prctl(PR_SET_PDEATHSIG, SIGKILL) != 0 ||
        getppid() != setup->parent)
        _exit(EXIT_FAILURE);
    setrlimit(RLIMIT_CORE, &(struct rlimit){ 0 });
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
}

static void set_up_command(void *setup)
{
    set_up_child(setup);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

static pid_t fork_function(const struct subprocess *child, int *output_fd, GError **error)
{
    int ends[2] = { -1, -1 };
    struct child_setup setup = { .parent = getpid() };
    pid_t pid = pipe2(ends, O_CLOEXEC) == 0 ? fork() : -1;
    if (pid == 0) {
        set_up_child(&setup);
        int null_fd = open("/dev/null", O_RDWR);
        for (int fd = STDIN_FILENO; fd <= STDERR_FILENO; fd++)
            dup2(null_fd, fd);
        child->function(ends[1], child->data);
        _exit(EXIT_SUCCESS);
    }
    if (pid < 0) {
        g_set_error_literal(error, MPIWHY_ERROR, ERROR_FAILED, g_strerror(errno));
        close(ends[0]);
    }
    close(ends[1]);
    *output_fd = ends[0];
    return pid;
}

static int64_t deadline_in(int64_t milliseconds)
{
    return g_get_monotonic_time() + milliseconds * G_TIME_SPAN_MILLISECOND;
}

/* Waits for the pipes, and reads each at most once. False when the deadline has passed. */
static bool read_pipes(struct pollfd *pipes, int64_t deadline, struct subprocess_result *result)
{
    int64_t left_ms = (deadline - g_get_monotonic_time()) / G_TIME_SPAN_MILLISECOND;
    /* Once the output has ended, the caller polls for the child's exit. */
    int wait_ms = (int)MIN(left_ms, pipes[OUTPUT_PIPE].fd >= 0 ? INT_MAX : EXIT_POLL_MS);
    int ready = left_ms > 0 ? poll(pipes, PIPE_COUNT, wait_ms) : 0;
    for (int i = 0; ready > 0 && i < PIPE_COUNT; i++) {
        char bytes[READ_BYTES];
        if (!pipes[i].revents)
            continue;
        ssize_t length = TEMP_FAILURE_RETRY(read(pipes[i].fd, bytes, sizeof bytes));
        if (length <= 0) {
            close(pipes[i].fd);
            pipes[i].fd = -1;
        } else if (i == OUTPUT_PIPE || result->errors->len < MAX_ERROR_BYTES) {
            g_string_append_len(i == OUTPUT_PIPE ? result->output : result->errors, bytes, length);
        }
    }
    return left_ms > 0;
}

static bool any_is_open(const struct pollfd *pipes)
{
    return pipes[OUTPUT_PIPE].fd >= 0 || pipes[ERROR_PIPE].fd >= 0;
}

/* The child is not reaped yet, so that its pid cannot be reused before its group is killed. */
static bool has_exited(pid_t pid)
{
    siginfo_t exited = { 0 };
    return waitid(P_PID, pid, &exited, WEXITED | WNOHANG | WNOWAIT) != 0 || exited.si_pid;
}

/* Returns false if time ran out. A command's status is waited for, but a function is done when its output
 * ends. A command that has exited was in time, even if a daemon that it started still holds the pipes. */
static bool collect(const struct subprocess *child, pid_t pid, struct pollfd *pipes,
                    struct subprocess_result *result)
{
    int64_t deadline = deadline_in(child->timeout_ms);
    while (pipes[OUTPUT_PIPE].fd >= 0 || (child->command && !has_exited(pid))) {
        size_t earlier = result->output->len;
        if (!read_pipes(pipes, deadline, result))
            return child->command && has_exited(pid);
        if (child->has_enough && result->output->len > earlier &&
            child->has_enough(result->output, child->data))
            break;
    }
    return true;
}

/* While SIGCHLD is ignored, as we may have inherited, the kernel discards exit statuses. */
static void stop_ignoring_sigchld(void)
{
    struct sigaction action;
    if (sigaction(SIGCHLD, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        signal(SIGCHLD, SIG_DFL);
}

struct subprocess_result *subprocess_run(const struct subprocess *child, GError **error)
{
    stop_ignoring_sigchld();
    struct pollfd pipes[PIPE_COUNT] = { { -1, POLLIN, 0 }, { -1, POLLIN, 0 } };
    pid_t pid = child->function ? fork_function(child, &pipes[OUTPUT_PIPE].fd, error) : -1;
    if (child->command)
        g_spawn_async_with_pipes(child->directory, (char **)child->command, child->environment,
                                 G_SPAWN_SEARCH_PATH | G_SPAWN_DO_NOT_REAP_CHILD, set_up_command,
                                 &(struct child_setup){ getpid(), child->own_session }, &pid, NULL,
                                 &pipes[OUTPUT_PIPE].fd, &pipes[ERROR_PIPE].fd, error);
    if (pid <= 0)
        return NULL;
    struct subprocess_result *result = g_new(struct subprocess_result, 1);
    *result = (struct subprocess_result){ .output = g_string_new(NULL), .errors = g_string_new(NULL) };
    result->timed_out = !collect(child, pid, pipes, result);
    kill(child->own_session ? -pid : pid, SIGKILL);
    /* The child's own children hold the pipes too, so the pipes' end shows that all are gone. */
    for (int64_t deadline = deadline_in(KILL_TIMEOUT_MS);
         any_is_open(pipes) && read_pipes(pipes, deadline, result);)
        continue;
    for (int i = 0; i < PIPE_COUNT; i++)
        if (pipes[i].fd >= 0)
            close(pipes[i].fd);
    TEMP_FAILURE_RETRY(waitpid(pid, &result->wait_status, 0));
    return result;
}

void subprocess_result_free(struct subprocess_result *result)
{
    g_string_free(result->output, TRUE);
    g_string_free(result->errors, TRUE);
    g_free(result);
}
