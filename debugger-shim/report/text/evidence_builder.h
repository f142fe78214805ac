/* Where one finding's evidence is gathered. Ranks of which the same is said share a line. */
#pragma once

#include "report/text/evidence.h"

struct evidence_builder {
    struct formatter *fmt;
    const struct finding *finding;
    GArray *lines; /* of struct evidence; their ranks are piled up, and settled at the end */
    GHashTable *by_text; /* a line's number, from 1 */
};

/* A line that is not shared. Valid until the next is added. */
struct evidence *builder_add_line(struct evidence_builder *builder, enum evidence_kind kind, const char *what,
                                  const struct location *location);

/* The ranks of the line that says this, which is added if there is none. */
rankset *builder_ranks(struct evidence_builder *builder, enum evidence_kind kind, const char *what,
                       const struct location *location);
void builder_add_rank(struct evidence_builder *builder, int rank, enum evidence_kind kind, const char *what,
                      const struct location *location);

/* The ranks of the line that says where a context without a name was made. NULL for another context.
 * `name` stands for it, and may be NULL. */
rankset *builder_makers(struct evidence_builder *builder, const struct record_context *context,
                        const char *name);

/* What the fault consists of, where that is not the call that a rank is in now. */
void evidence_add_fault(struct evidence_builder *builder);

/* What each of the ranks is doing now. */
void evidence_add_states(struct evidence_builder *builder, const rankset *involved);

/* The culprits' last calls. */
void evidence_add_history(struct evidence_builder *builder);
