#include "tests/diagnose/mpi_model.h"

#include "common/foreach.h"

#include <string.h>

static bool matches(const struct line *receive, const struct line *send, int sender)
{
    return receive->comm == send->comm && (receive->peer == ANY || receive->peer == sender) &&
           (receive->tag == ANY || receive->tag == send->tag);
}

static void pair(struct model_state *model, int receiver, int receive, int sender, int send)
{
    model->ranks[receiver].requests[receive] = (struct request){ MATCHED, false, sender, send };
    struct request *sent = &model->ranks[sender].requests[send];
    *sent = (struct request){ MATCHED, sent->collected, receiver, receive };
}

static int find_unexpected(const struct program *program, const struct model_state *model, int rank, int line)
{
    const struct model_rank *process = &model->ranks[rank];
    for (int i = 0; i < process->unexpected_count; i++)
        if (matches(&program->lines[rank][line],
                    &program->lines[process->unexpected[i].rank][process->unexpected[i].line],
                    process->unexpected[i].rank))
            return i;
    return -1;
}

static void enter(const struct program *program, struct model_state *model, int rank)
{
    struct model_rank *process = &model->ranks[rank];
    enum call_type type = program->lines[rank][process->line].type;
    process->exited = type == EXIT;
    process->inside = type != EXIT;
    if (type > BCAST)
        return;
    process->requests[process->line].stage = POSTED;
    int found = type == RECEIVE ? find_unexpected(program, model, rank, process->line) : -1;
    if (found >= 0) {
        pair(model, rank, process->line, process->unexpected[found].rank, process->unexpected[found].line);
        memmove(&process->unexpected[found], &process->unexpected[found + 1],
                (process->unexpected_count-- - found) * sizeof *process->unexpected);
    }
}

static void arrive(const struct program *program, struct model_state *model, int sender, int send)
{
    const struct line *message = &program->lines[sender][send];
    struct model_rank *receiver = &model->ranks[message->peer];
    for (int i = 0; i < MAX_LINES && !receiver->exited; i++) {
        const struct line *receive = &program->lines[message->peer][i];
        if (receive->type == RECEIVE && receiver->requests[i].stage == POSTED &&
            matches(receive, message, sender)) {
            pair(model, message->peer, i, sender, send);
            return;
        }
    }
    model->ranks[sender].requests[send].stage = UNEXPECTED;
    receiver->unexpected[receiver->unexpected_count].rank = sender;
    receiver->unexpected[receiver->unexpected_count++].line = send;
}

/* Messages between two ranks do not overtake. */
static bool is_next_to_arrive(const struct program *program, const struct model_state *model, int rank,
                              int line)
{
    for (int i = 0; i < line; i++)
        if (is_send(&program->lines[rank][i]) &&
            program->lines[rank][i].peer == program->lines[rank][line].peer &&
            model->ranks[rank].requests[i].stage == POSTED)
            return false;
    return model->ranks[rank].requests[line].stage == POSTED;
}

static int count_entered(const struct program *program, const struct model_state *model, int rank,
                         int last_line, const struct line *like)
{
    int count = 0;
    for (int i = 0; i <= last_line; i++) {
        const struct line *line = &program->lines[rank][i];
        count += model->ranks[rank].requests[i].stage != UNSTARTED && line->type == like->type &&
                 line->comm == like->comm && line->nonblocking == like->nonblocking &&
                 (line->type == BARRIER || line->peer == like->peer);
    }
    return count;
}

/* As in real libraries, a collective pairs with the next of its own kind, whatever came between. */
static bool collective_is_complete(const struct program *program, const struct model_state *model, int rank,
                                   int index)
{
    const struct line *line = &program->lines[rank][index];
    int nth = count_entered(program, model, rank, index, line);
    for (int member = 0; member < comm_size(program, line->comm); member++)
        if ((line->type == BARRIER || line->synchronises || member == line->peer) &&
            count_entered(program, model, member, MAX_LINES - 1, line) < nth)
            return false;
    return true;
}

static bool is_complete(const struct program *program, const struct model_state *model, int rank, int index)
{
    const struct line *line = &program->lines[rank][index];
    enum stage stage = model->ranks[rank].requests[index].stage;
    if (line->type == BARRIER || line->type == BCAST)
        return collective_is_complete(program, model, rank, index);
    if (line->type == PROBE)
        return find_unexpected(program, model, rank, index) >= 0;
    /* Even an eager send may have to wait for a connection. */
    return line->type == BSEND ||
           stage >= (line->type == SEND && !line->synchronises ? UNEXPECTED : TRANSFERRED);
}

bool model_awaits(const struct program *program, const struct model_state *model, int rank, int line)
{
    const struct model_rank *process = &model->ranks[rank];
    const struct line *current = &program->lines[rank][process->line];
    if (!process->inside || process->requests[line].stage == UNSTARTED || process->requests[line].collected)
        return false;
    return current->type == WAIT_FOR_ALL || current->type == WAIT_FOR_ANY ||
           (line == process->line && !current->nonblocking);
}

static struct model_state *add_move(GArray *moves, const struct model_state *model, unsigned ranks)
{
    struct move move = { *model, ranks };
    g_array_append_val(moves, move);
    return &g_array_index(moves, struct move, moves->len - 1).after;
}

static void add_return(GArray *moves, const struct model_state *model, int rank, unsigned collected)
{
    struct model_rank *process = &add_move(moves, model, 1U << rank)->ranks[rank];
    for (int i = 0; i < MAX_LINES; i++)
        process->requests[i].collected |= collected >> i & 1;
    process->inside = false;
    process->line++;
}

static bool all_have_ended(const struct program *program, const struct model_state *model)
{
    for (int rank = 0; rank < program->size; rank++) {
        const struct model_rank *process = &model->ranks[rank];
        if (process->line + (process->inside || process->exited) < program->length[rank])
            return false;
    }
    return true;
}

static void add_returns(const struct program *program, const struct model_state *model, int rank,
                        GArray *moves)
{
    enum call_type type = program->lines[rank][model->ranks[rank].line].type;
    unsigned awaited = 0, over = 0;
    for (int i = 0; i < MAX_LINES; i++) {
        if (model_awaits(program, model, rank, i)) {
            awaited |= 1U << i;
            over |= (unsigned)is_complete(program, model, rank, i) << i;
        }
    }
    if (type == WAIT_FOR_ANY && awaited) {
        for (int i = 0; i < MAX_LINES; i++)
            if (over >> i & 1)
                add_return(moves, model, rank, 1U << i);
    } else if (type == FINALIZE ? all_have_ended(program, model) : over == awaited) {
        add_return(moves, model, rank, over);
    }
}

static void add_transfers(const struct program *program, const struct model_state *model, int rank,
                          GArray *moves)
{
    for (int i = 0; i < MAX_LINES; i++) {
        const struct line *line = &program->lines[rank][i];
        const struct request *request = &model->ranks[rank].requests[i];
        if (!is_send(line) || request->stage == UNSTARTED)
            continue;
        unsigned ends = 1U << rank | 1U << line->peer;
        if (is_next_to_arrive(program, model, rank, i)) {
            arrive(program, add_move(moves, model, ends), rank, i);
        } else if (request->stage == MATCHED) {
            struct model_state *after = add_move(moves, model, ends);
            after->ranks[rank].requests[i].stage = TRANSFERRED;
            after->ranks[line->peer].requests[request->partner_line].stage = TRANSFERRED;
        }
    }
}

GArray *model_moves(const struct program *program, const struct model_state *model)
{
    GArray *moves = g_array_new(FALSE, FALSE, sizeof(struct move));
    for (int rank = 0; rank < program->size; rank++) {
        const struct model_rank *process = &model->ranks[rank];
        add_transfers(program, model, rank, moves);
        if (process->inside)
            add_returns(program, model, rank, moves);
        else if (!process->exited && process->line < program->length[rank])
            enter(program, add_move(moves, model, 1U << rank), rank);
    }
    return moves;
}

static void visit(GHashTable *seen, GQueue *pending, const struct model_state *model)
{
    GBytes *state = g_bytes_new(model, sizeof *model);
    if (g_hash_table_contains(seen, state)) {
        g_bytes_unref(state);
        return;
    }
    g_hash_table_add(seen, state);
    g_queue_push_tail(pending, state);
}

unsigned model_ranks_that_can_go_on(const struct program *program, const struct model_state *start)
{
    g_autoptr(GHashTable) seen =
        g_hash_table_new_full(g_bytes_hash, g_bytes_equal, (GDestroyNotify)g_bytes_unref, NULL);
    GQueue pending = G_QUEUE_INIT;
    unsigned ranks = 0;
    visit(seen, &pending, start);
    for (GBytes *state; (state = g_queue_pop_tail(&pending));) {
        const struct model_state *model = g_bytes_get_data(state, NULL);
        for (int rank = 0; rank < program->size; rank++)
            ranks |= (unsigned)(model->ranks[rank].line != start->ranks[rank].line) << rank;
        g_autoptr(GArray) moves = model_moves(program, model);
        FOR_EACH (const struct move, move, moves)
            visit(seen, &pending, &move->after);
    }
    return ranks;
}
