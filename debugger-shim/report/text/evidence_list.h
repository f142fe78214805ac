/* Collects the rows of a finding's evidence. It is for the evidence_*.c files alone. */
#pragma once

#include "report/text/evidence.h"

struct evidence_list {
    struct formatter *fmt;
    const struct wait_state *state;
    const struct finding *finding;
    GArray *rows; /* of struct evidence; their sets of ranks are unsorted until the end */
    GHashTable *by_text; /* the number of each shared row, from 1 */
};

/* Returns an empty array of struct evidence that frees their ranks. */
GArray *evidence_rows_new(void);

struct evidence_list evidence_list_begin(struct formatter *fmt, const struct finding *finding);
/* Returns the rows, sorted by kind. */
GArray *evidence_list_end(struct evidence_list *list);

/* Both return the ranks of a row like `model`. The second adds the row only if none reads the same. */
rankset *evidence_list_add(struct evidence_list *list, struct evidence model);
rankset *evidence_list_share(struct evidence_list *list, struct evidence model);

/* What the ranks are doing now. */
void evidence_add_present(struct evidence_list *list, const rankset *ranks);

/* Where the ranks of a running job were caught, and the calls of the loops in which ranks have stayed. */
void evidence_add_positions(struct evidence_list *list, const rankset *left_out);
void evidence_add_loops(struct evidence_list *list, const rankset *ranks);

/* What a rank's threads outside MPI are doing. */
void evidence_add_outside(struct evidence_list *list, int rank);

/* Returns a new set: these ranks, and those that hold what the culprits wait for outside MPI. */
rankset *evidence_with_holders(const struct evidence_list *list, const rankset *ranks);

/* The parts of the fault that lie in the past, such as an error or a message, and the culprits' last calls.
 */
void evidence_add_past(struct evidence_list *list);

/* What the job's surroundings show, for a cause that concerns the whole job. */
void evidence_add_environment(struct evidence_list *list);

/* Adds a row that says where an unnamed context was created. */
void evidence_add_creation(struct evidence_list *list, const rankset *ranks,
                           const struct record_context *context);
