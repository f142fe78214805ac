/* Compares the diagnosis with an exhaustive search, in random states of random programs. */
#include "diagnose/deadlock.h"
#include "report/text/diagnosis.h"
#include "tests/diagnose/fake_job.h"
#include "tests/diagnose/random_program.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

enum { DEFAULT_SEEDS = 40000, SUBSET_ID = 2, LARGE_BYTES = 1 << 20 };

static const char *call_of(const struct line *line)
{
    static const char *const calls[][2] = {
        [SEND] = { "MPI_Send", "MPI_Isend" },
        [SSEND] = { "MPI_Ssend", "MPI_Issend" },
        [BSEND] = { "MPI_Bsend", "MPI_Ibsend" },
        [RECEIVE] = { "MPI_Recv", "MPI_Irecv" },
        [PROBE] = { "MPI_Probe" },
        [BARRIER] = { "MPI_Barrier", "MPI_Ibarrier" },
        [BCAST] = { "MPI_Bcast", "MPI_Ibcast" },
        [WAIT_FOR_ALL] = { "MPI_Waitall" },
        [WAIT_FOR_ANY] = { "MPI_Waitany" },
        [FINALIZE] = { "MPI_Finalize" },
    };
    return calls[line->type][line->nonblocking];
}

struct state {
    struct program program;
    struct model_state model;
    unsigned quiescent; /* a bit for each rank that has done all that it can */
};

static void record_line(struct snapshot *job, const struct state *state, int rank, int index)
{
    const struct line *line = &state->program.lines[rank][index];
    const struct request *request = &state->model.ranks[rank].requests[index];
    struct record_operation operation = fake_receive(line->comm, line->peer, line->tag);
    if (is_send(line)) {
        operation = fake_sent(job, rank, line->comm, line->peer, line->tag);
        operation.flags = line->type == SSEND   ? OPERATION_SYNCHRONOUS
                          : line->type == BSEND ? OPERATION_BUFFERED
                                                : 0;
        operation.bytes = line->synchronises ? LARGE_BYTES : operation.bytes;
    } else if (line->type == BARRIER || line->type == BCAST) {
        operation =
            fake_step(job, rank, line->comm, call_of(line), line->type == BCAST ? line->peer : RECORD_NONE);
    } else if (line->type == PROBE) {
        operation.kind = OPERATION_PROBE;
    } else if (request->collected) {
        fake_received(job, rank, line->comm, request->partner_rank,
                      state->program.lines[request->partner_rank][request->partner_line].tag);
    }
    operation.call = call_of(line);
    if (!request->collected)
        fake_pending(job, rank, operation, model_awaits(&state->program, &state->model, rank, index));
}

static void list_library_queues(struct snapshot *job, const struct state *state, int rank)
{
    const struct model_rank *process = &state->model.ranks[rank];
    snapshot_rank(job, rank)->queues.of[mqs_unexpected_messages].entries = queue_entries_new();
    snapshot_rank(job, rank)->queues.of[mqs_pending_receives].entries = queue_entries_new();
    for (int i = 0; i < process->unexpected_count; i++) {
        const struct line *send =
            &state->program.lines[process->unexpected[i].rank][process->unexpected[i].line];
        bool awaits_receiver = send->type == SSEND || (send->type == SEND && send->synchronises);
        fake_listed(job, rank, mqs_unexpected_messages, send->comm, process->unexpected[i].rank, send->tag)
            ->flags = awaits_receiver ? MQSX_AWAITS_RECEIVER : 0;
    }
    for (int i = 0; i < MAX_LINES; i++) {
        const struct line *line = &state->program.lines[rank][i];
        if (line->type == RECEIVE && process->requests[i].stage == POSTED)
            fake_listed(job, rank, mqs_pending_receives, line->comm, line->peer, line->tag);
    }
}

static void record_rank(struct snapshot *job, const struct state *state, int rank)
{
    const struct model_rank *process = &state->model.ranks[rank];
    if (rank < state->program.subset)
        fake_comm(job, rank, SUBSET_ID, 0, state->program.subset);
    for (int i = 0; i < MAX_LINES; i++)
        if (process->requests[i].stage != UNSTARTED)
            record_line(job, state, rank, i);
    if (process->line == state->program.length[rank])
        fake_process(job, rank)->phase = PHASE_FINALIZED;
    if (process->inside) {
        const struct line *line = &state->program.lines[rank][process->line];
        fake_enter(job, rank, call_of(line),
                   line->type == WAIT_FOR_ANY                    ? WAIT_ANY
                   : line->nonblocking || line->type == FINALIZE ? WAIT_NONE
                                                                 : WAIT_ALL);
    }
}

static struct snapshot *make_snapshot(const struct state *state, bool with_library)
{
    struct snapshot *job = fake_job(state->program.size);
    for (int rank = 0; rank < state->program.size; rank++) {
        record_rank(job, state, rank);
        if (with_library)
            list_library_queues(job, state, rank);
        if (state->model.ranks[rank].exited && rank % 2)
            fake_lose(job, rank, RANK_GONE);
        else if (state->model.ranks[rank].exited)
            fake_exit(job, rank);
    }
    return job;
}

/* Makes a random move among those that need no rank but the `allowed` ones. */
static bool step(GRand *rng, struct state *state, unsigned allowed)
{
    g_autoptr(GArray) moves = model_moves(&state->program, &state->model);
    int candidates = 0;
    FOR_EACH (const struct move, move, moves)
        if (!(move->ranks & ~allowed) && g_rand_int_range(rng, 0, ++candidates) == 0)
            state->model = move->after;
    return candidates > 0;
}

/* Time passes for some ranks: they do all that they can among themselves. So do those that have left MPI. */
static void run_until_quiescent(GRand *rng, struct state *state, unsigned ranks)
{
    for (state->quiescent = ranks;;) {
        for (int rank = 0; rank < state->program.size; rank++)
            if (state->model.ranks[rank].exited ||
                state->model.ranks[rank].line == state->program.length[rank])
                state->quiescent |= 1U << rank;
        if (!step(rng, state, state->quiescent))
            return;
    }
}

/* Also makes both reports, which must cope with every finding. */
static unsigned claimed_deadlocked(const struct state *state, const struct snapshot *job)
{
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    unsigned ranks = 0;
    FOR_EACH_RANK (rank, diagnosis->deadlocked)
        ranks |= 1U << rank;
    bool is_sane = (ranks != 0) == (diagnosis->verdict == VERDICT_DEADLOCK) && diagnosis->findings->len > 0 &&
                   g_array_index(diagnosis->findings, struct finding, 0).proven == (ranks != 0);
    FOR_EACH (const struct finding, finding, diagnosis->findings)
        is_sane &= finding->culprits->len > 0;
    if (!is_sane)
        ck_abort_msg("the findings do not fit the verdict%s", program_text(&state->program, &state->model));
    FILE *sink = fopen("/dev/null", "w");
    report_diagnosis(diagnosis, &(struct report_options){ sink, .json = ranks & 1 });
    fclose(sink);
    return ranks;
}

static int seeds(void)
{
    const char *wanted = getenv("MPIWHY_TEST_SEEDS");
    return wanted ? atoi(wanted) : DEFAULT_SEEDS;
}

START_TEST(no_rank_that_can_go_on_is_called_deadlocked)
{
    int claims = 0;
    for (int seed = 0; seed < seeds(); seed++) {
        g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
        struct state state = { .program = random_program(rng) };
        for (int steps = g_rand_int_range(rng, 0, 15 * state.program.size); steps > 0; steps--)
            step(rng, &state, ~0U);
        run_until_quiescent(rng, &state, g_rand_int(rng));
        SCOPED(snapshot) *job = make_snapshot(&state, g_rand_boolean(rng));
        if (g_rand_int_range(rng, 0, 10) == 0)
            fake_lose(job, g_rand_int_range(rng, 0, state.program.size), RANK_UNREAD);
        unsigned claimed = claimed_deadlocked(&state, job);
        claims += claimed != 0;
        unsigned wrong = claimed ? claimed & model_ranks_that_can_go_on(&state.program, &state.model) : 0;
        if (wrong)
            ck_abort_msg("seed %d: ranks %#x can go on; quiescent %#x%s", seed, wrong, state.quiescent,
                         program_text(&state.program, &state.model));
    }
    ck_assert_int_gt(claims, seeds() / 10);
}
END_TEST

static bool has_another_root(const struct program *program, const struct line *bcast)
{
    for (int rank = 0; rank < program->size; rank++)
        for (const struct line *line = program->lines[rank]; line < program->lines[rank] + MAX_LINES; line++)
            if (line->type == BCAST && line->comm == bcast->comm && line->peer == rank && rank != bcast->peer)
                return true;
    return false;
}

static bool has_two_nonblocking_kinds(const struct program *program, int comm)
{
    unsigned types = 0;
    for (int rank = 0; rank < program->size; rank++)
        for (const struct line *line = program->lines[rank]; line < program->lines[rank] + MAX_LINES; line++)
            types |= (unsigned)(line->nonblocking && line->comm == comm) << line->type;
    return (types >> BARRIER & 1) && (types >> BCAST & 1);
}

/* MPI may let a broadcast end once its root has entered, and the model has no queue that shows otherwise.
 * Unlike the model, real libraries may deliver another root's data, or pair two nonblocking kinds. */
static bool is_in_doubtful_collective(const struct state *state, int rank)
{
    for (int i = 0; i < MAX_LINES; i++) {
        const struct line *line = &state->program.lines[rank][i];
        if (!model_awaits(&state->program, &state->model, rank, i) || line->type < BARRIER)
            continue;
        if ((line->type == BCAST && (line->synchronises || has_another_root(&state->program, line))) ||
            (line->nonblocking && has_two_nonblocking_kinds(&state->program, line->comm)))
            return true;
    }
    return false;
}

START_TEST(every_rank_of_a_readable_deadlock_is_found)
{
    int deadlocks = 0;
    for (int seed = 0; seed < seeds(); seed++) {
        g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
        struct state state = { .program = random_program(rng) };
        run_until_quiescent(rng, &state, ~0U);
        unsigned stuck = 0;
        bool is_readable = true;
        for (int rank = 0; rank < state.program.size; rank++) {
            const struct model_rank *process = &state.model.ranks[rank];
            stuck |= (unsigned)(process->inside && state.program.lines[rank][process->line].type != FINALIZE)
                     << rank;
            is_readable &= !process->exited && !(process->inside && is_in_doubtful_collective(&state, rank));
        }
        deadlocks += stuck && is_readable;
        SCOPED(snapshot) *job = make_snapshot(&state, true);
        unsigned claimed = claimed_deadlocked(&state, job);
        if (is_readable ? claimed != stuck : (claimed & ~stuck) != 0)
            ck_abort_msg("seed %d: ranks %#x are stuck, not %#x%s", seed, stuck, claimed,
                         program_text(&state.program, &state.model));
    }
    ck_assert_int_gt(deadlocks, seeds() / 4);
}
END_TEST

/* As the watcher reads a job without stopping it: the blocked ranks alone, with no stacks and no queues. */
static bool is_suspected(const struct state *state)
{
    SCOPED(snapshot) *job = make_snapshot(state, false);
    for (int rank = 0; rank < state->program.size; rank++) {
        const struct model_rank *process = &state->model.ranks[rank];
        if (!process->exited && !process->inside && process->line < state->program.length[rank])
            fake_lose(job, rank, RANK_UNREAD);
        else if (!process->exited)
            fake_thread(job, rank)->stack = NULL;
    }
    return deadlock_is_possible(job);
}

START_TEST(the_watchers_precheck_suspects_every_deadlock_and_little_else)
{
    int healthy = 0, needless = 0;
    for (int seed = 0; seed < seeds() / 4; seed++) {
        g_autoptr(GRand) rng = g_rand_new_with_seed(seed);
        struct state state = { .program = random_program(rng) };
        for (int steps = g_rand_int_range(rng, 0, 15 * state.program.size); steps > 0; steps--)
            step(rng, &state, ~0U);
        run_until_quiescent(rng, &state, g_rand_int(rng));
        SCOPED(snapshot) *job = make_snapshot(&state, true);
        SCOPED(diagnosis) *diagnosis = diagnose(job);
        bool is_deadlock = diagnosis->verdict == VERDICT_DEADLOCK, suspected = is_suspected(&state);
        if (is_deadlock && !suspected)
            ck_abort_msg("seed %d: no suspicion%s", seed, program_text(&state.program, &state.model));
        healthy += !is_deadlock;
        needless += !is_deadlock && suspected;
    }
    ck_assert_int_lt(needless, healthy / 10);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_rank_that_can_go_on_is_called_deadlocked);
    tcase_add_test(tests, every_rank_of_a_readable_deadlock_is_found);
    tcase_add_test(tests, the_watchers_precheck_suspects_every_deadlock_and_little_else);
}
