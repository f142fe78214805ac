#include "tests/diagnose/random_program.h"

#include <string.h>

/* The last two lines are kept for a wait and the end. */
enum { BODY_LINES = MAX_LINES - 2, TAGS = 2 };

static int random_below(GRand *rng, int limit)
{
    return g_rand_int_range(rng, 0, limit);
}

static bool one_in(GRand *rng, int chances)
{
    return random_below(rng, chances) == 0;
}

static void append(struct program *program, int rank, struct line line)
{
    if (program->length[rank] < BODY_LINES)
        program->lines[rank][program->length[rank]++] = line;
}

static void add_message(GRand *rng, struct program *program, int comm)
{
    int size = comm_size(program, comm), from = random_below(rng, size), to = random_below(rng, size),
        tag = random_below(rng, TAGS);
    enum call_type type = one_in(rng, 2) ? SEND : one_in(rng, 3) ? BSEND : SSEND;
    append(program, from, (struct line){ type, one_in(rng, 2), comm, to, tag, one_in(rng, 2) });
    struct line receive = {
        RECEIVE, one_in(rng, 2), comm, one_in(rng, 4) ? ANY : from, one_in(rng, 4) ? ANY : tag, false
    };
    if (one_in(rng, 8))
        append(program, to, (struct line){ PROBE, false, comm, receive.peer, receive.tag, false });
    append(program, to, receive);
}

static void add_event(GRand *rng, struct program *program)
{
    int comm = one_in(rng, 4), size = comm_size(program, comm);
    if (one_in(rng, 4)) {
        struct line line = {
            one_in(rng, 2) ? BARRIER : BCAST, one_in(rng, 4), comm, random_below(rng, size), 0, one_in(rng, 2)
        };
        for (int rank = 0; rank < size; rank++)
            append(program, rank, line);
    } else if (one_in(rng, 5)) {
        append(program, random_below(rng, size),
               (struct line){ .type = one_in(rng, 2) ? WAIT_FOR_ALL : WAIT_FOR_ANY });
    } else {
        add_message(rng, program, comm);
    }
}

static void add_mistake(GRand *rng, struct program *program)
{
    int rank = random_below(rng, program->size), *length = &program->length[rank];
    if (*length == 0)
        return;
    struct line *line = &program->lines[rank][random_below(rng, *length)],
                *other = &program->lines[rank][random_below(rng, *length)], old = *line;
    switch (random_below(rng, 4)) {
    case 0:
        memmove(line, line + 1, (&program->lines[rank][--*length] - line) * sizeof *line);
        break;
    case 1:
        *line = *other;
        *other = old;
        break;
    case 2:
        line->tag = random_below(rng, TAGS + 1);
        break;
    default:
        line->peer = random_below(rng, comm_size(program, line->comm));
    }
}

struct program random_program(GRand *rng)
{
    struct program program = { .size = 2 + random_below(rng, MAX_RANKS - 1) };
    program.subset = 2 + random_below(rng, program.size - 1);
    for (int events = 2 + random_below(rng, 2 * program.size); events > 0; events--)
        add_event(rng, &program);
    for (int mistakes = random_below(rng, 3); mistakes > 0; mistakes--)
        add_mistake(rng, &program);
    for (int rank = 0; rank < program.size; rank++) {
        program.lines[rank][program.length[rank]++] = (struct line){ .type = WAIT_FOR_ALL };
        program.lines[rank][program.length[rank]++] =
            (struct line){ .type = one_in(rng, 20) ? EXIT : FINALIZE };
    }
    return program;
}

char *program_text(const struct program *program, const struct model_state *model)
{
    static const char *const types[] = { "send",  "ssend",   "bsend",   "recv",     "probe", "barrier",
                                         "bcast", "waitall", "waitany", "finalize", "exit" };
    GString *text = g_string_new(NULL);
    for (int rank = 0; rank < program->size; rank++) {
        g_string_append_printf(text, "\n%d:", rank);
        for (int i = 0; i < program->length[rank]; i++) {
            const struct line *line = &program->lines[rank][i];
            const char *mark = i != model->ranks[rank].line ? "" : model->ranks[rank].inside ? "IN " : "AT ";
            g_string_append_printf(text, " %s%s%s", mark, line->nonblocking ? "i" : "", types[line->type]);
            if (line->type <= BCAST)
                g_string_append_printf(text, "(c%d p%d t%d%s)", line->comm, line->peer, line->tag,
                                       line->synchronises ? " sync" : "");
        }
    }
    return g_string_free(text, FALSE);
}
