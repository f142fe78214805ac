#include "tests/diagnose/machine.h"

#include "common/array.h"

#include <string.h>

static bool matches(const struct line *receive, const struct line *send, int sender)
{
    return receive->comm == send->comm && (receive->peer == ANY || receive->peer == sender) &&
           (receive->tag == ANY || receive->tag == send->tag);
}

static void pair(struct machine *machine, int receiver, int receive, int sender, int send)
{
    machine->ranks[receiver].requests[receive] = (struct request){ MATCHED, false, sender, send };
    struct request *sent = &machine->ranks[sender].requests[send];
    *sent = (struct request){ MATCHED, sent->collected, receiver, receive };
}

static int find_unexpected(const struct program *program, const struct machine *machine, int rank, int line)
{
    const struct runner *runner = &machine->ranks[rank];
    for (int i = 0; i < runner->unexpected_count; i++)
        if (matches(&program->lines[rank][line],
                    &program->lines[runner->unexpected[i].rank][runner->unexpected[i].line],
                    runner->unexpected[i].rank))
            return i;
    return -1;
}

static void enter(const struct program *program, struct machine *machine, int rank)
{
    struct runner *runner = &machine->ranks[rank];
    enum verb verb = program->lines[rank][runner->line].verb;
    runner->exited = verb == EXIT;
    runner->inside = verb != EXIT;
    if (verb > BCAST)
        return;
    runner->requests[runner->line].stage = POSTED;
    int found = verb == RECEIVE ? find_unexpected(program, machine, rank, runner->line) : -1;
    if (found >= 0) {
        pair(machine, rank, runner->line, runner->unexpected[found].rank, runner->unexpected[found].line);
        memmove(&runner->unexpected[found], &runner->unexpected[found + 1],
                (runner->unexpected_count-- - found) * sizeof *runner->unexpected);
    }
}

static void arrive(const struct program *program, struct machine *machine, int sender, int send)
{
    const struct line *message = &program->lines[sender][send];
    struct runner *receiver = &machine->ranks[message->peer];
    for (int i = 0; i < MAX_LINES && !receiver->exited; i++) {
        const struct line *receive = &program->lines[message->peer][i];
        if (receive->verb == RECEIVE && receiver->requests[i].stage == POSTED &&
            matches(receive, message, sender)) {
            pair(machine, message->peer, i, sender, send);
            return;
        }
    }
    machine->ranks[sender].requests[send].stage = UNEXPECTED;
    receiver->unexpected[receiver->unexpected_count].rank = sender;
    receiver->unexpected[receiver->unexpected_count++].line = send;
}

/* Messages between two ranks do not overtake. */
static bool is_next_to_arrive(const struct program *program, const struct machine *machine, int rank,
                              int line)
{
    for (int i = 0; i < line; i++)
        if (is_send(&program->lines[rank][i]) &&
            program->lines[rank][i].peer == program->lines[rank][line].peer &&
            machine->ranks[rank].requests[i].stage == POSTED)
            return false;
    return machine->ranks[rank].requests[line].stage == POSTED;
}

static int count_entered(const struct program *program, const struct machine *machine, int rank,
                         int last_line, const struct line *like)
{
    int count = 0;
    for (int i = 0; i <= last_line; i++) {
        const struct line *line = &program->lines[rank][i];
        count += machine->ranks[rank].requests[i].stage != UNSTARTED && line->verb == like->verb &&
                 line->comm == like->comm && line->nonblocking == like->nonblocking &&
                 (line->verb == BARRIER || line->peer == like->peer);
    }
    return count;
}

/* As in real libraries, a collective pairs with the next of its own kind, whatever came between. */
static bool collective_is_over(const struct program *program, const struct machine *machine, int rank,
                               int index)
{
    const struct line *line = &program->lines[rank][index];
    int nth = count_entered(program, machine, rank, index, line);
    for (int member = 0; member < comm_size(program, line->comm); member++)
        if ((line->verb == BARRIER || line->synchronises || member == line->peer) &&
            count_entered(program, machine, member, MAX_LINES - 1, line) < nth)
            return false;
    return true;
}

static bool is_over(const struct program *program, const struct machine *machine, int rank, int index)
{
    const struct line *line = &program->lines[rank][index];
    enum stage stage = machine->ranks[rank].requests[index].stage;
    if (line->verb == BARRIER || line->verb == BCAST)
        return collective_is_over(program, machine, rank, index);
    if (line->verb == PROBE)
        return find_unexpected(program, machine, rank, index) >= 0;
    /* Even an eager send may have to wait for a connection. */
    return line->verb == BSEND ||
           stage >= (line->verb == SEND && !line->synchronises ? UNEXPECTED : TRANSFERRED);
}

bool machine_awaits(const struct program *program, const struct machine *machine, int rank, int line)
{
    const struct runner *runner = &machine->ranks[rank];
    const struct line *current = &program->lines[rank][runner->line];
    if (!runner->inside || runner->requests[line].stage == UNSTARTED || runner->requests[line].collected)
        return false;
    return current->verb == WAIT_FOR_ALL || current->verb == WAIT_FOR_ANY ||
           (line == runner->line && !current->nonblocking);
}

static struct machine *add_move(GArray *moves, const struct machine *machine, unsigned ranks)
{
    struct move move = { *machine, ranks };
    g_array_append_val(moves, move);
    return &g_array_index(moves, struct move, moves->len - 1).after;
}

static void add_return(GArray *moves, const struct machine *machine, int rank, unsigned collected)
{
    struct runner *runner = &add_move(moves, machine, 1U << rank)->ranks[rank];
    for (int i = 0; i < MAX_LINES; i++)
        runner->requests[i].collected |= collected >> i & 1;
    runner->inside = false;
    runner->line++;
}

static bool all_have_ended(const struct program *program, const struct machine *machine)
{
    for (int rank = 0; rank < program->size; rank++) {
        const struct runner *runner = &machine->ranks[rank];
        if (runner->line + (runner->inside || runner->exited) < program->length[rank])
            return false;
    }
    return true;
}

static void add_returns(const struct program *program, const struct machine *machine, int rank, GArray *moves)
{
    enum verb verb = program->lines[rank][machine->ranks[rank].line].verb;
    unsigned awaited = 0, over = 0;
    for (int i = 0; i < MAX_LINES; i++) {
        if (machine_awaits(program, machine, rank, i)) {
            awaited |= 1U << i;
            over |= (unsigned)is_over(program, machine, rank, i) << i;
        }
    }
    if (verb == WAIT_FOR_ANY && awaited) {
        for (int i = 0; i < MAX_LINES; i++)
            if (over >> i & 1)
                add_return(moves, machine, rank, 1U << i);
    } else if (verb == FINALIZE ? all_have_ended(program, machine) : over == awaited) {
        add_return(moves, machine, rank, over);
    }
}

static void add_transfers(const struct program *program, const struct machine *machine, int rank,
                          GArray *moves)
{
    for (int i = 0; i < MAX_LINES; i++) {
        const struct line *line = &program->lines[rank][i];
        const struct request *request = &machine->ranks[rank].requests[i];
        if (!is_send(line) || request->stage == UNSTARTED)
            continue;
        unsigned ends = 1U << rank | 1U << line->peer;
        if (is_next_to_arrive(program, machine, rank, i)) {
            arrive(program, add_move(moves, machine, ends), rank, i);
        } else if (request->stage == MATCHED) {
            struct machine *after = add_move(moves, machine, ends);
            after->ranks[rank].requests[i].stage = TRANSFERRED;
            after->ranks[line->peer].requests[request->partner_line].stage = TRANSFERRED;
        }
    }
}

GArray *machine_moves(const struct program *program, const struct machine *machine)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    for (int rank = 0; rank < program->size; rank++) {
        const struct runner *runner = &machine->ranks[rank];
        add_transfers(program, machine, rank, moves);
        if (runner->inside)
            add_returns(program, machine, rank, moves);
        else if (!runner->exited && runner->line < program->length[rank])
            enter(program, add_move(moves, machine, 1U << rank), rank);
    }
    return moves;
}

static void visit(GHashTable *seen, GQueue *pending, const struct machine *machine)
{
    GBytes *state = g_bytes_new(machine, sizeof *machine);
    if (g_hash_table_contains(seen, state)) {
        g_bytes_unref(state);
        return;
    }
    g_hash_table_add(seen, state);
    g_queue_push_tail(pending, state);
}

unsigned machine_ranks_that_can_go_on(const struct program *program, const struct machine *start)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    GQueue pending = G_QUEUE_INIT;
    unsigned ranks = 0;
    visit(seen, &pending, start);
    for (GBytes *state; (state = g_queue_pop_tail(&pending));) {
        const struct machine *machine = g_bytes_get_data(state, NULL);
        for (int rank = 0; rank < program->size; rank++)
            ranks |= (unsigned)(machine->ranks[rank].line != start->ranks[rank].line) << rank;
        g_autoptr(GArray) moves = machine_moves(program, machine);
        FOR_EACH (const struct move, move, moves)
            visit(seen, &pending, &move->after);
    }
    return ranks;
}
