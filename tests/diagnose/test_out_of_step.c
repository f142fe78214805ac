/* Where ranks went out of step, on histories that are written out. A letter is an MPI_Allreduce at a line of
 * its own, `B` a barrier, and `-` an exchange of messages. `*` makes the letter before it a billion calls. */
#include "diagnose/out_of_step.h"
#include "tests/diagnose/fake_history.h"
#include "tests/unit/unit.h"

#define BILLION UINT64_C(1000000000)

static GArray *plan_of(struct snapshot *job, const char *letters)
{
    GArray *plan = g_array_new(FALSE, FALSE, sizeof(struct planned_call));
    for (const char *letter = letters; *letter; letter++) {
        const char *call = *letter == 'B' ? "MPI_Barrier" : *letter == '-' ? "MPI_Recv" : "MPI_Allreduce";
        struct planned_call planned = plan_call(job, call, (int[]){ *letter, 0 });
        if (letter[1] == '*') {
            planned.times = BILLION;
            letter++;
        }
        planned.path = *letter == '?' ? NULL : planned.path;
        g_array_append_val(plan, planned);
    }
    return plan;
}

/* Rank 0 makes the first calls, and all other ranks the second. */
static struct snapshot *job_of(int size, const char *of_first, const char *of_others, uint64_t forgotten)
{
    struct snapshot *job = fake_job(size);
    g_autoptr(GArray) first = plan_of(job, of_first), others = plan_of(job, of_others);
    g_autofree GArray **plans = g_new(GArray *, size);
    for (int rank = 0; rank < size; rank++)
        plans[rank] = rank == 0 ? first : others;
    fake_run_to_hang(job, plans, forgotten);
    return job;
}

static const struct finding *first_finding(const struct diagnosis *diagnosis)
{
    return &g_array_index(diagnosis->findings, struct finding, 0);
}

static const struct { // NOLINT(clang-analyzer-optin.performance.Padding)
    int size;
    const char *first, *others;
    enum step_fault fault;
    uint64_t number;
    char line; /* of the call that one side made alone; 0 if the report may not be sure of it */
    const char *culprits;
    enum blame blame;
} faults[] = {
    { 3, "chchcmhchch", "chchchchch", STEP_EXTRA_CALL, 6, 'm', "0", BLAME_CERTAIN },
    { 3, "chchchcchch", "chchchchchch", STEP_SKIPPED_CALL, 8, 'h', "0", BLAME_CERTAIN },
    { 100000, "chchcmhchch", "chchchchch", STEP_EXTRA_CALL, 6, 'm', "0", BLAME_CERTAIN },
    /* In the set-up before a loop. */
    { 3, "mchch", "chch", STEP_EXTRA_CALL, 1, 'm', "0", BLAME_LIKELY },
    { 3, "mxyzxyz", "xyzxyz", STEP_EXTRA_CALL, 1, 'm', "0", BLAME_CERTAIN },
    { 3, "d*nd*", "d*d*", STEP_EXTRA_CALL, BILLION + 1, 'n', "0", BLAME_LIKELY },
    /* The hang comes at the next exchange of messages. */
    { 3, "ch-ch-cmh-", "ch-ch-ch-", STEP_EXTRA_CALL, 6, 'm', "0", BLAME_LIKELY },
    /* A root enters one collective from a line of its own, before and after the fault. */
    { 3, "crhcrhcrmhcrh", "cwhcwhcwhcwh", STEP_EXTRA_CALL, 9, 'm', "0", BLAME_CERTAIN },
    /* It happens again and again, or the ranks part for good soon after. */
    { 3, "chcmhchcmhchcmhch", "chchchchchchch", STEP_EXTRA_CALL, 4, 'm', "0", BLAME_CERTAIN },
    { 3, "xyzxyzxmyzxyzxyq", "xyzxyzxyzxyzxyzxB", STEP_EXTRA_CALL, 8, 'm', "0", BLAME_CERTAIN },
    /* Several calls, and passes of a loop. */
    { 3, "xyzxyzxmnoyzxyzxyz", "xyzxyzxyzxyzxyz", STEP_EXTRA_CALL, 8, 'm', "0", BLAME_CERTAIN },
    { 3, "xyzxyzdddddxyzxyz", "xyzxyzdddxyzxyz", STEP_EXTRA_CALL, 10, 'd', "0", BLAME_LIKELY },
    /* Most ranks break a long-standing rule; but a call that is new may be one that most were right to make.
     */
    { 3, "chchchchchchchchchch", "chchchchchchchchcch", STEP_SKIPPED_CALL, 18, 'h', "1-2", BLAME_LIKELY },
    { 3, "chchchchch", "chchcmhchch", STEP_SKIPPED_CALL, 6, 'm', "0", BLAME_LIKELY },
    /* Of two ranks, only the calls so far can show which is wrong. */
    { 2, "chchcmhchch", "chchchchch", STEP_EXTRA_CALL, 6, 'm', "0", BLAME_LIKELY },
    { 2, "xyzxmyzxyz", "xyzxyzxyz", STEP_EXTRA_CALL, 5, 'm', "0-1", BLAME_NOBODY },
};

START_TEST(the_first_wrong_collective_is_found)
{
    SCOPED(snapshot) *job = job_of(faults[_i].size, faults[_i].first, faults[_i].others, 0);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    const struct finding *finding = first_finding(diagnosis);
    ck_assert_str_eq(cause_name(finding->cause), "out-of-step");
    const struct out_of_step *found = finding->out_of_step;
    ck_assert_uint_eq(found->number, faults[_i].number);
    ck_assert_int_eq(found->fault, faults[_i].fault);
    const struct stack *path = g_array_index(found->sides[0].paths, struct step_path, 0).path;
    ck_assert(!faults[_i].line || (!found->is_place_unsure && path->frames[1]->line == faults[_i].line));
    g_autofree char *culprits = rankset_format(finding->culprits);
    ck_assert_str_eq(culprits, faults[_i].culprits);
    ck_assert_int_eq(finding->blame, faults[_i].blame);
}
END_TEST

/* In each of these the only mistake is at the hang itself. */
static const char *const in_step[][2] = {
    { "rrrrrr", "wwwww" }, /* a root and its workers */
    { "xrsxrsxrsx", "xvwxvwxvw" },
    { "r*x", "w*" },
    { "rwrwrwr", "wrwrwr" }, /* each is the root in turn */
    { "rsvwrsvwr", "vwrsvwrs" },
    { "ffefffeffff", "fffefefffe" }, /* the line depends on the rank's own data */
    { "f-f-e-f-f-f-ff",
      "f-f-f-f-f-f-f-" }, /* ranks that exchange messages cannot have been shifted for long */
    { "dd?ddd", "ddddd" }, /* a path is unknown */
    { "dddddd", "ddddd" },
};

START_TEST(different_lines_alone_accuse_nobody)
{
    SCOPED(snapshot) *job = job_of(2 + _i % 2, in_step[_i / 2][0], in_step[_i / 2][1], 0);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    ck_assert_ptr_null(first_finding(diagnosis)->out_of_step);
}
END_TEST

/* Rank 1 once entered a collective from a line of its own. Rank 0 has got its messages in every step since.
 */
START_TEST(a_wait_that_any_rank_has_got_through_speaks_against_a_shift)
{
    SCOPED(snapshot) *job = fake_job(3);
    g_autoptr(GArray) waiter = plan_of(job, "f-f-f-f-f-f-"), own_line = plan_of(job, "f-f-e-f-f-ff"),
                      other = plan_of(job, "f-f-f-f-f-ff");
    fake_run_to_hang(job, (GArray *[]){ waiter, own_line, other }, 0);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    ck_assert_ptr_null(first_finding(diagnosis)->out_of_step);
}
END_TEST

START_TEST(thin_evidence_comes_with_the_other_reading)
{
    SCOPED(snapshot) *job = job_of(3, _i ? "chchcmhchch" : "ddmddd", _i ? "chchchchch" : "ddddd", 0);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    ck_assert_ptr_nonnull(first_finding(diagnosis)->out_of_step);
    ck_assert_int_eq(!strstr(report, "meant to be one collective"), _i);
}
END_TEST

START_TEST(only_a_later_call_has_happened_again)
{
    SCOPED(snapshot) *job =
        job_of(3, _i ? "xyzxyzxmyzxmyzxyz" : "xyzxyzxyzxmmy", _i ? "xyzxyzxyzxyzxyz" : "xyzxyzxyzxyzB", 0);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    ck_assert_int_eq(first_finding(diagnosis)->out_of_step->is_repeated, _i);
}
END_TEST

START_TEST(without_evidence_neither_side_is_marked)
{
    SCOPED(snapshot) *job = job_of(3, "dddddd", "ddddd", 0);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, false);
    ck_assert_ptr_nonnull(strstr(report, "deadlock: rank 0 has made more collective calls than ranks 1-2"));
    ck_assert_ptr_null(strstr(report, "cause)"));
}
END_TEST

static const struct {
    const char *first, *others;
    uint64_t forgotten;
} unsure[] = {
    { "xyzxmyzxyzxyzxyzxyz", "xyzxyzxyzxyzxyzxyz", 7 }, /* the mistake is forgotten */
    { "xyzxyzmrxyzxyz", "xyzxyzwxyzxyz", 0 }, /* m or r may be the partner of w */
    { "xyzxyz?xyzxyz", "xyzxyzxyzxyz", 0 }, /* the extra call's path is unknown */
};

START_TEST(no_line_is_given_as_the_mistake_if_another_may_be)
{
    SCOPED(snapshot) *job = job_of(3, unsure[_i].first, unsure[_i].others, unsure[_i].forgotten);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    const struct out_of_step *found = first_finding(diagnosis)->out_of_step;
    ck_assert(!found || found->is_place_unsure || found->fault == STEP_CALLS_DIFFER);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_first_wrong_collective_is_found, 0, G_N_ELEMENTS(faults));
    tcase_add_loop_test(tests, different_lines_alone_accuse_nobody, 0, 2 * G_N_ELEMENTS(in_step));
    tcase_add_test(tests, a_wait_that_any_rank_has_got_through_speaks_against_a_shift);
    tcase_add_loop_test(tests, thin_evidence_comes_with_the_other_reading, 0, 2);
    tcase_add_loop_test(tests, only_a_later_call_has_happened_again, 0, 2);
    tcase_add_test(tests, without_evidence_neither_side_is_marked);
    tcase_add_loop_test(tests, no_line_is_given_as_the_mistake_if_another_may_be, 0, G_N_ELEMENTS(unsure));
}
