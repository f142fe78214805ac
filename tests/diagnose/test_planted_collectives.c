/* Seeded programs with irregular and rank-dependent collectives. One rank makes an extra one, or skips one,
 * at a random step and call path. The report must lead to that line, and blame no other. */
#include "diagnose/out_of_step.h"
#include "report/text/evidence.h"
#include "tests/diagnose/fake_history.h"
#include "tests/unit/unit.h"

#include <stdio.h>
#include <stdlib.h>

enum { DEFAULT_SEEDS = 2000, MAX_RANKS = 6, MAX_DEPTH = 8, FUNCTIONS = 4, LINES_OF_A_STATEMENT = 3 };
enum { WRAPPER_LINE = 1, FIRST_LINE = 10 };

enum kind { PLAIN, FIXED_ROOT, ROTATING_ROOT, BY_OWN_DATA, HALO, FUNCTION_CALL, SOMETIMES, LOOP, KIND_COUNT };
enum fault { SKIPPED, TWICE, FROM_NEW_LINE, FAULT_COUNT };

/* A collective has a line for the root, one for the others, and one for a planted call before it. */
struct statement {
    enum kind kind;
    int line;
    const char *call;
    bool is_wrapped;
    int percent;
    GArray *body; /* of struct statement */
};

struct program {
    GRand *random;
    int size, steps, next_line;
    GPtrArray *bodies;
    GArray *functions[FUNCTIONS];
};

static int pick(const struct program *program, int count)
{
    return g_rand_int_range(program->random, 0, count);
}

/* In half the programs nearly all are reductions, which lets ranks run on for long after a fault. */
static const char *random_collective(const struct program *program)
{
    static const char *const calls[] = { "MPI_Barrier", "MPI_Allgather", "MPI_Allreduce" };
    int choice = pick(program, program->steps % 2 ? 4 : 200);
    return calls[MIN(choice, 2)];
}

static GArray *random_body(struct program *program, int callable, int depth)
{
    GArray *body = g_array_new(FALSE, FALSE, sizeof(struct statement));
    g_ptr_array_add(program->bodies, body);
    for (int count = 1 + pick(program, depth == 0 ? 5 : 2); count > 0; count--) {
        enum kind kind = pick(program, 3) == 0 ? PLAIN : pick(program, depth < 2 ? KIND_COUNT : SOMETIMES);
        if ((kind == FUNCTION_CALL && callable == 0) || (kind == HALO && program->steps % 4 > 1))
            kind = PLAIN;
        struct statement statement = { kind, program->next_line, random_collective(program), pick(program, 2),
                                       .percent = 5 + pick(program, 90) };
        program->next_line += LINES_OF_A_STATEMENT;
        if (kind >= FUNCTION_CALL)
            statement.body = kind == FUNCTION_CALL ? program->functions[pick(program, callable)]
                                                   : random_body(program, callable, depth + 1);
        g_array_append_val(body, statement);
    }
    return body;
}

struct run {
    const struct program *program;
    struct snapshot *job;
    int rank, step, passes;
    int lines[MAX_DEPTH + 3]; /* the callers, from `top` on */
    int top;
    GArray *plan;
    int places, planted_at; /* the collectives so far, and the one with the fault; -1 for none */
    enum fault fault;
    const struct stack
        *planted[2]; /* the fault's path; for a skipped call, that of the root and the others' */
};

static struct planned_call call_from(struct run *run, const struct statement *statement, int line)
{
    run->lines[run->top - 1] = line;
    run->lines[run->top - 2] = WRAPPER_LINE + (int)(g_str_hash(statement->call) % (FIRST_LINE - 1));
    return plan_call(run->job, statement->call, run->lines + run->top - 1 - statement->is_wrapped);
}

static void run_collective(struct run *run, const struct statement *statement, uint64_t chance)
{
    bool is_root = statement->kind == FIXED_ROOT      ? run->rank == 0
                   : statement->kind == ROTATING_ROOT ? run->rank == run->step % run->program->size
                   : statement->kind == BY_OWN_DATA
                       ? (int)(record_hash(chance + run->rank) % 100) < statement->percent
                       : false;
    struct planned_call own = call_from(run, statement, statement->line + is_root);
    if (run->places++ == run->planted_at) {
        struct statement other = { .call = random_collective(run->program),
                                   .is_wrapped = pick(run->program, 2) };
        struct planned_call extra =
            run->fault == FROM_NEW_LINE ? call_from(run, &other, statement->line + 2) : own;
        run->planted[0] = extra.path;
        if (run->fault == SKIPPED) {
            run->planted[1] = call_from(run, statement, statement->line + !is_root).path;
            return;
        }
        g_array_append_val(run->plan, extra);
    }
    g_array_append_val(run->plan, own);
}

static void run_body(struct run *run, const GArray *body)
{
    FOR_EACH (const struct statement, statement, body) {
        uint64_t chance = record_hash(++run->passes);
        int times = statement->kind == LOOP        ? 1 + (int)(chance % 4)
                    : statement->kind == SOMETIMES ? (int)(chance % 100) < statement->percent
                                                   : 1;
        if (statement->kind == HALO) {
            struct planned_call halo =
                call_from(run, &(struct statement){ .call = "MPI_Recv" }, statement->line);
            g_array_append_val(run->plan, halo);
        } else if (!statement->body) {
            run_collective(run, statement, chance);
        } else if (statement->kind == FUNCTION_CALL) {
            run->lines[--run->top] = statement->line;
            run_body(run, statement->body);
            run->top++;
        } else {
            while (times-- > 0)
                run_body(run, statement->body);
        }
    }
}

static struct run run_rank(struct run run, const GArray *step)
{
    run.top = G_N_ELEMENTS(run.lines) - 1;
    run.plan = g_array_new(FALSE, FALSE, sizeof(struct planned_call));
    for (; run.step < run.program->steps; run.step++)
        run_body(&run, step);
    return run;
}

static bool is_planted(struct formatter *fmt, const struct run *strayed, const struct call_path *path)
{
    for (size_t i = 0; i < G_N_ELEMENTS(strayed->planted) && strayed->planted[i]; i++)
        if (path == call_paths_get(fmt->paths, strayed->planted[i], stack_user_location(strayed->planted[i])))
            return true;
    return false;
}

struct tally {
    int planted, named, named_late, wrong_line, wrong_rank;
};

/* The report gives a line as the mistake when it says that a call there was extra or was skipped. */
static void judge(struct tally *tally, const struct run *strayed, int seed)
{
    SCOPED(diagnosis) *diagnosis = diagnose(strayed->job);
    SCOPED(formatter) *fmt = formatter_new(diagnosis->state);
    const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, 0);
    const struct out_of_step *found = finding->out_of_step;
    g_autoptr(GArray) rows = evidence_brief(fmt, finding);
    bool is_named = false, is_given = false;
    FOR_EACH (const struct evidence, row, rows) {
        bool has_it = row->path && is_planted(fmt, strayed, row->path);
        is_named |= has_it;
        is_given |= has_it && found && row->kind == EVIDENCE_OUT_OF_STEP &&
                    rankset_overlaps(row->ranks, found->sides[0].ranks);
    }
    bool is_wrong_line = found && out_of_step_names_call(found) && !is_given;
    bool is_wrong_rank =
        found && finding->blame == BLAME_CERTAIN && !rankset_has(finding->culprits, strayed->rank);
    if (is_wrong_line || is_wrong_rank) {
        g_autofree char *report = fake_report(diagnosis, false);
        printf("seed %d has fault %d at line %d of rank %d, but:\n%s\n", seed, strayed->fault,
               strayed->planted[0]->frames[1 + (strayed->planted[0]->frames[1]->line < FIRST_LINE)]->line,
               strayed->rank, report);
    }
    *tally = (struct tally){ tally->planted + 1, tally->named + is_named,
                             tally->named_late + (is_named && found && found->calls_since > 0),
                             tally->wrong_line + is_wrong_line, tally->wrong_rank + is_wrong_rank };
}

static void try_seed(struct tally *tally, int seed)
{
    g_autoptr(GRand) random = g_rand_new_with_seed(seed);
    g_autoptr(GPtrArray) bodies = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref),
                         plans = g_ptr_array_new_with_free_func((GDestroyNotify)g_array_unref);
    struct program program = { random, .next_line = FIRST_LINE, .bodies = bodies };
    program.size = 2 + pick(&program, MAX_RANKS - 1);
    program.steps = 5 + pick(&program, 40);
    for (int i = 0; i < FUNCTIONS; i++)
        program.functions[i] = random_body(&program, i, 1);
    const GArray *step = random_body(&program, FUNCTIONS, 0);
    SCOPED(snapshot) *job = fake_job(program.size);
    struct run correct = { &program, job, .planted_at = -1 }, strayed = correct;
    int places = 0;
    for (; correct.rank < program.size; correct.rank++) {
        struct run run = run_rank(correct, step);
        g_ptr_array_add(plans, run.plan);
        places = run.places;
    }
    if (places < 2)
        return;
    strayed.rank = pick(&program, program.size);
    strayed.planted_at = pick(&program, places);
    strayed.fault = pick(&program, FAULT_COUNT);
    strayed = run_rank(strayed, step);
    g_array_unref(plans->pdata[strayed.rank]);
    plans->pdata[strayed.rank] = strayed.plan;
    fake_run_to_hang(job, (GArray **)plans->pdata, 0);
    judge(tally, &strayed, seed);
}

START_TEST(a_planted_collective_is_named_and_no_other_line_is_blamed)
{
    const char *wanted = getenv("MPIWHY_TEST_SEEDS");
    struct tally tally = { 0 };
    for (int seed = 0; seed < (wanted ? atoi(wanted) : DEFAULT_SEEDS); seed++)
        try_seed(&tally, seed);
    printf("%d planted, %d named (%d of them before the hang), %d wrong lines, %d wrong ranks\n",
           tally.planted, tally.named, tally.named_late, tally.wrong_line, tally.wrong_rank);
    fflush(stdout);
    ck_assert_int_eq(tally.wrong_line, 0);
    ck_assert_int_eq(tally.wrong_rank, 0);
    ck_assert_int_ge(tally.named, tally.planted * 95 / 100);
    ck_assert_int_ge(tally.named_late, tally.planted / 3);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_planted_collective_is_named_and_no_other_line_is_blamed);
}
