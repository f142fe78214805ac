/* Makes one process table of the nodes' accounts, and one snapshot of their parts. It starts no process. */
#pragma once

#include "cluster/node_reply.h"
#include "snapshot/snapshot.h"

/* A machine that has answered at some time, or a host that never has. */
struct member {
    const char *name; /* interned, and no other member's */
    const char *unreachable_reason; /* why it has not answered this time, or NULL */
    struct node_reply *reply; /* its latest; NULL before the first */
    GVariant *result; /* of the question that it last answered */
    bool is_expected; /* it can be one of an account's `node_count` */
};

/* Takes in an answer of REPLY_TYPE, or fails and changes nothing. The results are interned. */
bool member_accept_reply(struct member *member, GBytes *answer, const char **ret_machine,
                         const char **ret_name);
void member_clear(struct member *member);

/* It remembers on which node each rank was last seen. */
struct proctable_merger;

/* `first_world_name`, unless NULL, picks one of the jobs under a persistent launcher. */
struct proctable_merger *proctable_merger_new(const char *first_world_name);
void proctable_merger_free(struct proctable_merger *merger);
DEFINE_SCOPED(proctable_merger)

/* Replaces the job's ranks, which may leave it none. Those of `here`, which may be NULL, are RANK_PRESENT.
 * The array is of struct member. */
bool proctable_merge(struct proctable_merger *merger, const GPtrArray *members, const struct member *here,
                     struct job *job, GError **error);

/* Of the last call, in WORLD_TABLE_TYPE. The roll owns it. */
GVariant *proctable_merger_world_table(const struct proctable_merger *merger);

/* The job's table, with the silent nodes and their ranks marked. */
struct snapshot *snapshot_merge_unread(const GPtrArray *members, const struct job *job);

/* That, with the members' results merged into it as parts. A member whose part is refused falls silent.
 * collect_finish() is yet to come. */
struct snapshot *snapshot_merge_parts(const GPtrArray *members, const struct job *job);
