/* The cache keeps ranks open, and must still notice what happens to them. The ranks here are shells. */
#include "collect/collect.h"
#include "target/symbols.h"
#include "tests/unit/unit.h"

#include <dlfcn.h>
#include <glib/gstdio.h>
#include <linux/sched.h>
#include <signal.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum { RANKS = 2 };

static struct job job;
static struct rank_cache *rank_cache;
static int to_rank[RANKS], from_rank[RANKS];

static pid_t pid_of(int rank)
{
    return g_array_index(job.ranks, struct job_rank, rank).id.pid;
}

/* Returns once the rank has printed a byte. */
static void send_line(int rank, const char *line)
{
    char answer;
    ck_assert_int_eq(write(to_rank[rank], line, strlen(line)), strlen(line));
    ck_assert_int_eq(read(from_rank[rank], &answer, 1), 1);
}

static const struct rank *check_progress(int rank)
{
    static struct snapshot *latest;
    g_clear_pointer(&latest, snapshot_free);
    latest = collect(&job, NULL, rank_cache, &(struct collect_options){ .depth = COLLECT_PROGRESS });
    return snapshot_rank(latest, rank);
}

/* The ranks end with the test, when their input does. */
static void start_job(void)
{
    job = (struct job){ .ranks = g_array_new(FALSE, TRUE, sizeof(struct job_rank)), .size_known = true };
    for (int i = 0; i < RANKS; i++) {
        struct job_rank rank = { .id.world_rank = i, .id.parent = -1 };
        ck_assert(g_spawn_async_with_pipes(NULL, (char *[]){ "/bin/sh", NULL }, NULL,
                                           G_SPAWN_DO_NOT_REAP_CHILD, NULL, NULL, &rank.id.pid, &to_rank[i],
                                           &from_rank[i], NULL, NULL));
        g_array_append_val(job.ranks, rank);
        send_line(i, "echo\n");
    }
    rank_cache = rank_cache_new();
    ck_assert_int_eq(check_progress(0)->presence, RANK_PRESENT);
}

static void wait_for_rank(int rank, int event)
{
    siginfo_t info;
    ck_assert_int_eq(waitid(P_PID, pid_of(rank), &info, event), 0);
}

static struct process *cached_process(int rank)
{
    check_progress(rank);
    return rank_cache_open(rank_cache, &g_array_index(job.ranks, struct job_rank, rank), NULL)->process;
}

START_TEST(queues_are_unknown)
{
    const struct rank *rank = check_progress(0);
    for (int op_class = 0; op_class < QUEUE_CLASSES; op_class++)
        ck_assert(!rank->queues.of[op_class].entries && rank->queues.of[op_class].unread_reason);
}
END_TEST

START_TEST(a_rank_that_exited_is_gone_reaped_or_not)
{
    kill(pid_of(1), SIGKILL);
    wait_for_rank(1, WEXITED | WNOWAIT);
    ck_assert_int_eq(check_progress(1)->presence, RANK_GONE);
    wait_for_rank(1, WEXITED);
    ck_assert_int_eq(check_progress(1)->presence, RANK_GONE);
    ck_assert_int_eq(check_progress(0)->presence, RANK_PRESENT);
}
END_TEST

START_TEST(a_rank_is_opened_again_only_after_an_exec)
{
    const struct process *first = cached_process(0);
    ck_assert_ptr_eq(cached_process(0), first);
    send_line(0, "exec /bin/sh -c 'echo; read line'\n");
    ck_assert(!process_is_unchanged(first));
    ck_assert(process_is_unchanged(cached_process(0)));
}
END_TEST

START_TEST(stopped_and_traced_ranks_are_recognised)
{
    ck_assert_int_eq(ptrace(PTRACE_SEIZE, pid_of(0), NULL, NULL), 0);
    ck_assert(check_progress(0)->traced && !rank_is_stopped(check_progress(0)));
    ptrace(PTRACE_INTERRUPT, pid_of(0), NULL, NULL);
    wait_for_rank(0, WSTOPPED);
    ck_assert(rank_is_stopped(check_progress(0)));
    kill(pid_of(1), SIGSTOP);
    wait_for_rank(1, WSTOPPED);
    bool is_recognised = rank_is_stopped(check_progress(1)) && !check_progress(1)->traced;
    kill(pid_of(1), SIGCONT);
    ck_assert(is_recognised);
}
END_TEST

START_TEST(a_pid_that_is_used_again_is_not_the_rank)
{
    pid_t pid = pid_of(1);
    kill(pid, SIGKILL);
    wait_for_rank(1, WEXITED);
    g_usleep(2 * G_USEC_PER_SEC / sysconf(_SC_CLK_TCK)); /* start times are in ticks */
    struct clone_args same_pid = { .exit_signal = SIGCHLD, .set_tid = (uintptr_t)&pid, .set_tid_size = 1 };
    long started = syscall(SYS_clone3, &same_pid, sizeof same_pid);
    if (started == 0)
        _exit(pause());
    if (started < 0)
        return; /* only root may choose a pid */
    enum rank_presence first = check_progress(1)->presence, second = check_progress(1)->presence;
    kill(pid, SIGKILL);
    ck_assert(first == RANK_GONE && second == RANK_GONE);
}
END_TEST

/* Writes a copy of the library that has the symbol. */
static void install(const char *symbol, const char *path, GFileSetContentsFlags how)
{
    Dl_info library;
    g_autofree char *bytes = NULL;
    size_t size = 0;
    ck_assert(dladdr(dlsym(RTLD_DEFAULT, symbol), &library) &&
              g_file_get_contents(library.dli_fname, &bytes, &size, NULL) &&
              g_file_set_contents_full(path, bytes, (gssize)size, how, 0700, NULL));
}

static bool plugin_has(const char *path, const char *symbol)
{
    size_t count;
    uint64_t address;
    const struct module *modules = process_modules(cached_process(0), &count);
    for (size_t i = 0; i < count; i++)
        if (g_str_equal(binary_path(modules[i].binary), path))
            return symbols_find(modules[i].binary, symbol, &address);
    return false;
}

/* In place and by rename. The rank is this process. */
START_TEST(a_plugin_that_is_rebuilt_is_read_again)
{
    static const char *const symbols[] = { "elf_version", "dwarf_begin" };
    g_autofree char *directory = g_dir_make_tmp(NULL, NULL),
                    *path = g_build_filename(directory, "a.so", NULL);
    g_array_index(job.ranks, struct job_rank, 0).id.pid = getpid();
    for (int build = 0; build < 2; build++) {
        install(symbols[build], path, _i ? G_FILE_SET_CONTENTS_CONSISTENT : G_FILE_SET_CONTENTS_NONE);
        void *plugin = dlopen(path, RTLD_LAZY);
        ck_assert(plugin && plugin_has(path, symbols[build]) && !plugin_has(path, symbols[!build]));
        dlclose(plugin);
    }
    g_unlink(path);
    g_rmdir(directory);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_checked_fixture(tests, start_job, NULL);
    tcase_add_test(tests, queues_are_unknown);
    tcase_add_test(tests, a_rank_that_exited_is_gone_reaped_or_not);
    tcase_add_test(tests, a_rank_is_opened_again_only_after_an_exec);
    tcase_add_test(tests, a_pid_that_is_used_again_is_not_the_rank);
    tcase_add_loop_test(tests, a_plugin_that_is_rebuilt_is_read_again, 0, 2);
    tcase_add_test(tests, stopped_and_traced_ranks_are_recognised);
}
