/* Communicators whose members follow no pattern are listed by three of them, and diagnosed as any other. */
#include "snapshot/trim_groups.h"
#include "snapshot/validate.h"
#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

/* Cubing shuffles the ranks, since their number is a prime of the form 3n + 2. */
enum { RANKS = 503, SHUFFLED = WORLD + 1, ROOT = 100, FIRST_SIDE = 200 };

static int rank_at(int position)
{
    return position * position % RANKS * position % RANKS;
}

static GArray *shuffled_runs(int first_position)
{
    GArray *runs = g_array_new(FALSE, FALSE, sizeof(struct record_run));
    for (int n = 0; n < RANKS; n++)
        g_array_append_vals(runs, &(struct record_run){ rank_at((first_position + n) % RANKS), 1, 1 }, 1);
    return runs;
}

/* The positions from `split` on are the second side of an intercommunicator. */
static struct snapshot *shuffled_job(int split)
{
    struct snapshot *job = fake_job(RANKS);
    for (int position = 0; position < RANKS; position++) {
        int rank = rank_at(position), first = position < split ? 0 : split,
            size = position < split ? split : RANKS - split;
        g_autoptr(GArray) runs = shuffled_runs(first);
        fake_context(job, rank,
                     (struct record_context){ 2, .local_rank = position - first, .size = size,
                                              .remote_size = RANKS - size, .run_count = runs->len },
                     (const struct record_run *)runs->data);
        rank_queues_set_unknown(&snapshot_rank(job, rank)->queues, "unread");
        trim_groups(&snapshot_rank(job, rank)->queues);
        ck_assert_ptr_null(validate_rank(snapshot_rank(job, rank), RANKS));
    }
    return job;
}

static void broadcast(struct snapshot *job, int rank, int root_position)
{
    struct record_operation operation = fake_step(job, rank, SHUFFLED, "MPI_Bcast", rank_at(ROOT));
    fake_last_step(job, rank)->root = root_position;
    fake_block(job, rank, operation);
}

/* The root waits for a message, where the others wait for its broadcast. */
static struct snapshot *job_without_its_root(void)
{
    struct snapshot *job = shuffled_job(RANKS);
    for (int position = 0; position < RANKS; position++)
        if (position != ROOT)
            broadcast(job, rank_at(position), ROOT);
    fake_block(job, rank_at(ROOT), fake_receive(SHUFFLED, RECORD_ANY, 0));
    return job;
}

START_TEST(the_lists_are_linear_in_all)
{
    SCOPED(snapshot) *job = job_without_its_root();
    size_t runs = 0;
    FOR_EACH (const struct rank, rank, job->ranks)
        runs += rank->queues.record[RECORD_RUNS]->len;
    ck_assert_int_eq(runs, 4 * RANKS);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    const struct finding *finding = (const struct finding *)diagnosis->findings->data;
    ck_assert_int_eq(rankset_size(diagnosis->deadlocked), RANKS);
    ck_assert_int_eq(diagnosis->findings->len, 1);
    ck_assert_int_eq(rankset_size(finding->culprits) + rankset_size(finding->waiting), RANKS);
}
END_TEST

START_TEST(without_the_ranks_that_list_it_a_group_proves_nothing)
{
    SCOPED(snapshot) *job = job_without_its_root();
    const int listing_ranks[] = { 0, RANKS / 2, RANKS - 1 };
    for (size_t i = 0; i < G_N_ELEMENTS(listing_ranks); i++)
        fake_lose(job, rank_at(listing_ranks[i]), RANK_UNREAD);
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    ck_assert_int_eq(diagnosis->verdict, VERDICT_UNKNOWN);
}
END_TEST

/* Each side counts positions from its own first member. */
START_TEST(both_sides_find_the_root)
{
    SCOPED(snapshot) *job = shuffled_job(FIRST_SIDE);
    for (int position = 0; position < RANKS; position++)
        broadcast(job, rank_at(position), position < FIRST_SIDE ? ROOT : RANKS - FIRST_SIDE + ROOT);
    SCOPED(wait_state) *state = wait_state_new(job);
    const struct collective *collective =
        collective_find(state, 0, rank_context(snapshot_rank(job, 0), SHUFFLED), 1);
    ck_assert_int_eq(collective->call_groups->len, 1);
    ck_assert_int_eq(g_array_index(collective->call_groups, struct call_group, 0).step.root, rank_at(ROOT));
}
END_TEST

/* Without the recorder, the library's list of members is trimmed in the same way. */
START_TEST(a_wildcard_waits_for_the_kept_members)
{
    SCOPED(snapshot) *job = fake_job(2 * RANKS);
    for (int position = 0; position < RANKS; position++) {
        int rank = rank_at(position);
        struct rank_queues *queues = &snapshot_rank(job, rank)->queues;
        fake_enter(job, rank, "MPI_Recv", WAIT_ALL);
        fake_listed(job, rank, mqs_pending_receives, WORLD, RECORD_ANY, 0);
        fake_process(job, rank)->main_thread = 0;
        queues->comms = g_array_append_vals(
            queue_comms_new(), &(struct queue_comm){ 1, "shuffled", position, RANKS, shuffled_runs(0) }, 1);
        trim_groups(queues);
    }
    SCOPED(wait_state) *state = wait_state_new(job);
    size_t awaited = 0;
    FOR_EACH_DEP (dep, &state->ranks[rank_at(ROOT)])
        awaited += rankset_size(dep->awaited);
    ck_assert_ptr_null(
        g_array_index(snapshot_rank(job, rank_at(ROOT))->queues.comms, struct queue_comm, 0).members);
    ck_assert_int_eq(awaited, RANKS);
}
END_TEST

/* Sets up one rank of a job in which nearly all are blocked. `at` gives the rank at each position. */
static void set_up_rank(struct snapshot *job, int (*at)(int), int split, int position, int seed)
{
    uint64_t of_job = record_hash(seed), own = record_hash(of_job + position);
    int rank = at(position), other = (int)(record_hash(own) % RANKS);
    bool is_odd = own % (RANKS / 2) == 0;
    enum { WILDCARD, BARRIER, BROADCAST, NAMED, COMPUTES, LOST, PARTS };
    int part = is_odd ? (int)(own / RANKS % PARTS) : (int)((of_job >> 8 * (position < split)) % NAMED);
    if (part == WILDCARD || part == NAMED) {
        fake_block(job, rank, fake_receive(SHUFFLED, part == NAMED ? at(other) : RECORD_ANY, 0));
    } else if (part == BARRIER) {
        fake_block(job, rank, fake_step(job, rank, SHUFFLED, "MPI_Barrier", RECORD_NONE));
    } else if (part == BROADCAST) {
        fake_block(job, rank, fake_step(job, rank, SHUFFLED, "MPI_Bcast", at(ROOT)));
        fake_last_step(job, rank)->root = position < split ? ROOT : RANKS - split + ROOT;
    } else if (part == LOST) {
        fake_lose(job, rank, RANK_UNREAD);
    }
}

static int in_order(int position)
{
    return position;
}

static struct snapshot *ordered_job(int split)
{
    struct snapshot *job = fake_job(RANKS);
    const struct record_run sides[] = { { 0, 1, split }, { split, 1, RANKS - split }, { 0, 1, split } };
    for (int rank = 0; rank < RANKS; rank++) {
        const struct record_run *own = &sides[rank >= split];
        fake_context(job, rank,
                     (struct record_context){ 2, .local_rank = rank - own->first, .size = own->count,
                                              .remote_size = RANKS - own->count,
                                              .run_count = 1 + (split < RANKS) },
                     own);
    }
    return job;
}

START_TEST(shuffling_the_members_changes_no_proof)
{
    enum { SEEDS = 30 };
    int split = _i ? FIRST_SIDE : RANKS, deadlocks = 0;
    for (int seed = 0; seed < SEEDS; seed++) {
        SCOPED(snapshot) *ordered = ordered_job(split), *shuffled = shuffled_job(split);
        for (int position = 0; position < RANKS; position++) {
            set_up_rank(ordered, in_order, split, position, seed);
            set_up_rank(shuffled, rank_at, split, position, seed);
        }
        SCOPED(diagnosis) *expected = diagnose(ordered), *found = diagnose(shuffled);
        g_autoptr(rankset) deadlocked = rankset_new();
        FOR_EACH_RANK (position, expected->deadlocked)
            rankset_add(deadlocked, rank_at(position));
        ck_assert_msg(rankset_equal(deadlocked, found->deadlocked), "seed %d", seed);
        deadlocks += deadlocked->len > 0;
    }
    ck_assert(deadlocks > 0 && deadlocks < SEEDS);
}
END_TEST

START_TEST(members_that_made_it_at_different_lines_get_their_own)
{
    SCOPED(snapshot) *job = fake_job(3);
    for (int rank = 0; rank < 3; rank++) {
        uint64_t site =
            snapshot_add_location(job, (struct location){ "main", "app.c", "/app", .line = 70 + rank });
        int comm = fake_context(job, rank,
                                (struct record_context){ 2, .local_rank = rank, .size = 3, .run_count = 1,
                                                         .call = "MPI_Comm_split", .site = site },
                                &(struct record_run){ 0, 1, 3 });
        fake_block(job, rank, fake_receive(comm, RECORD_ANY, 0));
    }
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    g_autofree char *report = fake_report(diagnosis, true);
    ck_assert_msg(g_regex_match_simple("\"made\", \"ranks\": \\[2\\][^}]* \"line\": 72", report, 0, 0), "%s",
                  report);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_lists_are_linear_in_all);
    tcase_add_test(tests, without_the_ranks_that_list_it_a_group_proves_nothing);
    tcase_add_test(tests, both_sides_find_the_root);
    tcase_add_loop_test(tests, shuffling_the_members_changes_no_proof, 0, 2);
    tcase_add_test(tests, members_that_made_it_at_different_lines_get_their_own);
    tcase_add_test(tests, a_wildcard_waits_for_the_kept_members);
}
