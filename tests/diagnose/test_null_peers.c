/* In a halo exchange on a grid with edges, a send to MPI_PROC_NULL is blamed only if it is the mistake. */

#include "tests/diagnose/fake_job.h"
#include "tests/unit/unit.h"

enum { DIRECTIONS = 4, ROUNDS = 3 };
enum style { OWN_TAGS = 1 << 0, OWN_LINES = 1 << 1, STYLES = 4 };

struct halo {
    int width, height;
    enum style style;
    int culprit, direction, round; /* of the send that goes wrong */
    bool is_skipped; /* or else it goes to MPI_PROC_NULL */
};

static int neighbor(const struct halo *halo, int rank, int direction)
{
    int x = rank % halo->width + (direction == 1) - (direction == 0),
        y = rank / halo->width + (direction == 3) - (direction == 2);
    return x < 0 || x >= halo->width || y < 0 || y >= halo->height ? RECORD_NONE : y * halo->width + x;
}

static int tag_of(const struct halo *halo, int direction)
{
    return halo->style & OWN_TAGS ? direction : 0;
}

static void add_send(struct snapshot *job, const struct halo *halo, int rank, int direction, int peer)
{
    int tag = tag_of(halo, direction);
    struct record_past_call past = { WORLD,
                                     OPERATION_SEND,
                                     peer,
                                     tag,
                                     1,
                                     "MPI_Isend",
                                     .site = 100 + (halo->style & OWN_LINES ? direction : 0) };
    struct recorder_table **record = snapshot_rank(job, rank)->queues.record;
    recorder_table_append(&record[RECORD_PAST_CALLS], RECORD_PAST_CALLS, &past, 1);
    if (peer < 0)
        return;
    fake_sent(job, rank, WORLD, peer, tag);
    fake_received(job, peer, WORLD, rank, tag);
    FOR_EACH (struct record_send, send, record[RECORD_SENDS])
        send->site = send->peer == peer && send->tag == tag ? past.site : send->site;
}

static bool is_null_peer_blamed(const struct halo *halo)
{
    int size = halo->width * halo->height, waiter = neighbor(halo, halo->culprit, halo->direction);
    SCOPED(snapshot) *job = fake_job(size);
    for (int send = 0; send < (halo->round + 1) * DIRECTIONS; send++) {
        for (int rank = 0; rank < size; rank++) {
            bool is_wrong = rank == halo->culprit && send == halo->round * DIRECTIONS + halo->direction;
            if (!is_wrong || !halo->is_skipped)
                add_send(job, halo, rank, send % DIRECTIONS,
                         is_wrong ? RECORD_NONE : neighbor(halo, rank, send % DIRECTIONS));
        }
    }
    for (int rank = 0; rank < size; rank++)
        fake_block(job, rank,
                   rank == waiter ? fake_receive(WORLD, halo->culprit, tag_of(halo, halo->direction))
                                  : fake_step(job, rank, WORLD, "MPI_Barrier", RECORD_NONE));
    SCOPED(diagnosis) *diagnosis = diagnose(job);
    const struct finding *finding = &g_array_index(diagnosis->findings, struct finding, 0);
    return finding->cause == CAUSE_NULL_PEER && rankset_first(finding->culprits) == halo->culprit;
}

/* If all directions share a line and a tag, or if only two ranks share a tag, the two faults can look alike.
 * Then only the skipped send is tried. */
START_TEST(only_a_wrong_null_peer_is_blamed)
{
    static const int grids[][2] = { { 2, 1 }, { 3, 1 }, { 4, 1 }, { 2, 2 }, { 3, 3 }, { 4, 3 } };
    struct halo halo = { grids[_i / STYLES][0], grids[_i / STYLES][1], .style = _i % STYLES };
    for (int fault = 0; fault < halo.width * halo.height * DIRECTIONS * ROUNDS * 2; fault++) {
        halo.is_skipped = fault % 2;
        halo.round = fault / 2 % ROUNDS;
        halo.direction = fault / 2 / ROUNDS % DIRECTIONS;
        halo.culprit = fault / 2 / ROUNDS / DIRECTIONS;
        bool looks_alike = halo.style == 0 || (halo.style == OWN_LINES && halo.width * halo.height == 2);
        if (neighbor(&halo, halo.culprit, halo.direction) < 0 || (!halo.is_skipped && looks_alike))
            continue;
        ck_assert_msg(is_null_peer_blamed(&halo) != halo.is_skipped,
                      "%dx%d, style %d: rank %d, direction %d, round %d, skipped %d", halo.width, halo.height,
                      halo.style, halo.culprit, halo.direction, halo.round, halo.is_skipped);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, only_a_wrong_null_peer_is_blamed, 0, 6 * STYLES);
}
