/* Makes one process table of the nodes' accounts, and one snapshot of their parts. It starts no process. */
#pragma once

#include "cluster/node_reply.h"
#include "snapshot/snapshot.h"

/* A machine that has answered at some time, or a host that never has. */
struct member {
    const char *name; /* interned, and no other member's */
    const char *silence; /* why it has not answered this time, or NULL */
    struct account *account; /* its latest; NULL before the first */
    GVariant *result; /* of the question that it last answered */
    bool is_expected; /* it can be one of an account's `node_count` */
};

/* Takes in an answer of ANSWER_FORM, or fails and changes nothing. The results are interned. */
bool member_hear(struct member *member, GBytes *answer, const char **ret_machine, const char **ret_name);
void member_clear(struct member *member);

/* It remembers on which node each rank was last seen. */
struct roll;

/* `first_world`, unless NULL, picks one of the jobs under a persistent launcher. */
struct roll *roll_new(const char *first_world);
void roll_free(struct roll *roll);
DEFINE_SCOPED(roll)

/* Replaces the job's ranks, which may leave it none. Those of `here`, which may be NULL, are RANK_HERE. The
 * array is of struct member. */
bool roll_call(struct roll *roll, const GPtrArray *members, const struct member *here, struct job *job,
               GError **error);

/* Of the last call, in LAYOUT_FORM. The roll owns it. */
GVariant *roll_layout(const struct roll *roll);

/* The job's table, with the silent nodes and their ranks marked. */
struct snapshot *roll_table(const GPtrArray *members, const struct job *job);

/* That, with the members' results merged into it as parts. A member whose part is refused falls silent.
 * collect_conclude() is yet to come. */
struct snapshot *roll_merge(const GPtrArray *members, const struct job *job);
