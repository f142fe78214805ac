/* A small model of MPI, written from the standard and sharing nothing with the diagnosis. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

enum { MAX_RANKS = 4, MAX_LINES = 8, COMMS = 2, ANY = -1 };

enum call_type {
    SEND,
    SSEND,
    BSEND,
    RECEIVE,
    PROBE,
    BARRIER,
    BCAST,
    WAIT_FOR_ALL,
    WAIT_FOR_ANY,
    FINALIZE,
    EXIT
};

struct line {
    enum call_type type;
    bool nonblocking;
    int comm, peer, tag; /* a broadcast's peer is its root */

    /* A choice that MPI leaves to the library: the send waits for its receive, or the broadcast for all. */
    bool synchronises;
};

/* Communicator 0 has every rank, and communicator 1 the first `subset`. A wait covers all open requests. */
struct program {
    int size, subset;
    int length[MAX_RANKS];
    struct line lines[MAX_RANKS][MAX_LINES];
};

enum stage { UNSTARTED, POSTED, UNEXPECTED, MATCHED, TRANSFERRED }; /* a POSTED send is in flight */

struct request {
    uint8_t stage;
    bool collected; /* the program has seen it complete */
    uint8_t partner_rank, partner_line;
};

struct model_state {
    struct model_rank {
        uint8_t line;
        bool inside, exited;
        struct request requests[MAX_LINES];
        uint8_t unexpected_count;
        struct {
            uint8_t rank, line;
        } unexpected[MAX_RANKS * MAX_LINES];
    } ranks[MAX_RANKS];
};

struct move {
    struct model_state after;
    unsigned ranks; /* a bit for each rank whose library must run for it */
};

static inline int comm_size(const struct program *program, int comm)
{
    return comm ? program->subset : program->size;
}

static inline bool is_send(const struct line *line)
{
    return line->type <= BSEND;
}

/* Whether the call that the rank is inside covers the request of that line. */
bool model_awaits(const struct program *program, const struct model_state *model, int rank, int line);

/* Of struct move: all that can happen next. */
GArray *model_moves(const struct program *program, const struct model_state *model);

/* By exhaustive search: a bit for each rank that can ever get past the line that it is at. */
unsigned model_ranks_that_can_go_on(const struct program *program, const struct model_state *start);
