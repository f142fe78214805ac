/* The phrases that a diagnosis is told in. They last as long as the teller. */
#pragma once

#include "diagnose/diagnose.h"

struct teller {
    const struct scene *scene;
    GPtrArray *phrases;
};

struct teller *teller_new(const struct scene *scene);
void teller_free(struct teller *teller);
DEFINE_SCOPED(teller)

const char *say(struct teller *teller, const char *format, ...) G_GNUC_PRINTF(2, 3);

/* Takes over a string. NULL gives "". */
const char *say_taken(struct teller *teller, char *text);

/* "rank 3", "ranks 0,4-7". */
const char *say_ranks(struct teller *teller, const rankset *ranks);

/* The word that agrees with the number of ranks. */
const char *agree(const rankset *ranks, const char *one, const char *many);

/* "tag 7" or "any tag", and "rank 3" or "any rank". */
const char *say_tag(struct teller *teller, int tag);
const char *say_peer(struct teller *teller, int peer);

/* "3" or "any rank". */
const char *say_peer_briefly(struct teller *teller, int peer);

/* Its name, or else part of its id, as in `mpiwhy queues`. */
const char *say_context(struct teller *teller, const struct record_context *context);
const char *say_comm_of_need(struct teller *teller, const struct need *need);
const char *say_comm_of_message(struct teller *teller, const struct envelope *message);

const char *say_call(const struct wait *wait);

/* The calls that the ranks wait in: "MPI_Recv", "MPI_Recv and MPI_Send". */
const char *say_calls(struct teller *teller, const rankset *ranks);

/* "MPI_Send to 1, tag 7, 4 bytes, MPI_COMM_WORLD". `comm` stands for the communicator, and may be NULL. */
const char *say_transfer(struct teller *teller, const struct need *need, const char *call, bool names_peer,
                         const char *comm);

/* "MPI_Barrier #12 on MPI_COMM_WORLD". */
const char *say_collective(struct teller *teller, const struct need *need);

/* A party's call, with the arguments in which the parties differ: "MPI_Bcast with root 1". */
const char *say_party(struct teller *teller, const struct gathering *gathering, const struct party *party);
