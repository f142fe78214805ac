/* Which scheduler a target, a job key or an environment belongs to. */
#include "scheduler/scheduler.h"
#include "tests/unit/unit.h"

START_TEST(a_target_is_the_name_and_a_colon)
{
    ck_assert_str_eq(scheduler_of("slurm:12.0")->name, "slurm");
    ck_assert_ptr_null(scheduler_of("slurm"));
    ck_assert_ptr_null(scheduler_of("slurm-12.out"));
    ck_assert_ptr_null(scheduler_of("slurm 12"));
    ck_assert_ptr_null(scheduler_of(NULL));
}
END_TEST

START_TEST(only_the_key_of_a_schedulers_launcher_has_a_target)
{
    ck_assert_str_eq(scheduler_target_of_key("slurm 12.batch"), "slurm:12.batch");
    ck_assert_ptr_null(scheduler_target_of_key("hydra node1:35679"));
}
END_TEST

START_TEST(a_job_id_begins_with_a_digit)
{
    char *both[] = { "PBS_JOBID=7.server", "SLURM_JOB_ID=12", NULL };
    char *pbs[] = { "SLURM_JOB_ID=none", "PBS_JOBID=7.server", NULL };
    ck_assert_str_eq(scheduler_job_id(both), "12");
    ck_assert_str_eq(scheduler_job_id(pbs), "7.server");
    ck_assert_ptr_null(scheduler_job_id((char *[]){ NULL }));
}
END_TEST

/* The id comes from the job's environment, which may be another user's. */
START_TEST(a_job_id_adds_no_option_to_srun)
{
    g_autofree char *line =
        scheduler_named("slurm")->format_launch_options("slurm:1 --prolog='x+2 -y", "a,b", 2);
    g_auto(GStrv) words = NULL;
    ck_assert(g_shell_parse_argv(line, NULL, &words, NULL));
    ck_assert(g_strv_contains((const char *const *)words, "--jobid=1 --prolog='x"));
    ck_assert(g_strv_contains((const char *const *)words, "--het-group=2"));
    ck_assert(!g_strv_contains((const char *const *)words, "-y"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_target_is_the_name_and_a_colon);
    tcase_add_test(tests, only_the_key_of_a_schedulers_launcher_has_a_target);
    tcase_add_test(tests, a_job_id_begins_with_a_digit);
    tcase_add_test(tests, a_job_id_adds_no_option_to_srun);
}
